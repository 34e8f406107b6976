//! What the API promises to programs other than `yuctl`.

use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use futures::TryStreamExt;
use futures::future::join_all;
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::transport::Channel;
use tonic::{Code, Status};
use tonic_prost::ProstCodec;
use yu_proto::v1::run_service_client::RunServiceClient;
use yu_proto::v1::session_service_client::SessionServiceClient;
use yu_proto::v1::setup_service_client::SetupServiceClient;
use yu_proto::v1::ship_service_client::ShipServiceClient;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{
    Caller, DiagnoseRequest, GetConfigurationRequest, ListRunsRequest, ListSessionsRequest, LoginRequest,
    RunOptions, ShipRequest, SteerRequest, SubmitRequest, WatchRequest,
};
use yu_proto::{MAX_MESSAGE_BYTES, Problem};
use yu_tests::fake::Turn;
use yu_tests::scene::{KEY, Launch, Scene};

use crate::{PLAIN, assert_ends, assert_holds, play, play_with, run_id};

fn caller(scene: &Scene) -> Caller {
    let command = scene.yuctl(&[]);
    let variables = command
        .get_envs()
        .map(|(name, value)| (name.to_str().unwrap().into(), value.unwrap().as_bytes().into()));
    Caller {
        directory: scene.work.to_str().unwrap().into(),
        environment: variables.collect(),
        ..Caller::default()
    }
}

pub fn submission(scene: &Scene, task: &str) -> SubmitRequest {
    SubmitRequest { task: task.into(), caller: Some(caller(scene)), ..SubmitRequest::default() }
}

pub async fn submit(channel: &Channel, request: SubmitRequest) -> Result<String, Status> {
    Ok(RunServiceClient::new(channel.clone()).submit(request).await?.into_inner().started.unwrap().run)
}

/// The numbers of a run's events after `after_seq`, up to its result.
async fn watch(channel: &Channel, run: &str, after_seq: u64) -> Vec<u64> {
    let request = WatchRequest { run: run.into(), after_seq, deltas: false };
    let stream = RunServiceClient::new(channel.clone()).watch(request).await.unwrap().into_inner();
    let seq = |item| if let Some(Item::Event(event)) = item { event.seq } else { panic!("{item:?}") };
    stream.map_ok(|response| seq(response.item)).try_collect().await.unwrap()
}

#[test]
fn one_idempotency_key_starts_one_run_also_in_a_race_and_across_a_restart() {
    let scene = Scene::folder(PLAIN);
    let script = scene.script([]);
    let request = SubmitRequest { idempotency_key: "job-1".into(), ..submission(&scene, script.task()) };
    let (runtime, channel) = scene.connect();
    let runs = runtime.block_on(join_all((0..8).map(|_| submit(&channel, request.clone()))));
    let runs = Vec::from_iter(runs.into_iter().map(Result::unwrap));
    assert_eq!(runs, [runs[0].as_str(); 8]);
    runtime.block_on(watch(&channel, &runs[0], 0));

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let (runtime, channel) = scene.connect();
    assert_eq!(runtime.block_on(submit(&channel, request.clone())).unwrap(), runs[0]);
    let other = SubmitRequest { task: "Fix something else.".into(), ..request };
    assert_eq!(runtime.block_on(submit(&channel, other)).unwrap_err().code(), Code::AlreadyExists);
    assert_eq!(script.requests().len(), 1);
}

#[test]
fn a_repeated_request_to_ship_starts_one_shipment() {
    let scene = Scene::repository(PLAIN);
    let request = ShipRequest {
        task: scene.script([]).task().into(),
        caller: Some(caller(&scene)),
        repo: scene.work.to_str().unwrap().into(),
        no_pr: true,
        idempotency_key: "job-1".into(),
        ..ShipRequest::default()
    };
    let (runtime, channel) = scene.connect();
    let ship = || {
        runtime.block_on(ShipServiceClient::new(channel.clone()).ship(request.clone())).unwrap().into_inner()
    };
    assert_eq!(ship(), ship());
}

#[test]
fn a_stream_resumes_after_any_event() {
    let scene = Scene::folder(PLAIN);
    let (output, _) = play(&scene, [Turn::read("a.txt")]);
    let (runtime, channel) = scene.connect();
    let last = output.last()["seq"].as_u64().unwrap();
    for after in 0..=last {
        assert_eq!(
            runtime.block_on(watch(&channel, &run_id(&output), after)),
            Vec::from_iter(after + 1..=last)
        );
    }
}

#[test]
fn pages_hold_each_item_once_while_others_are_added() {
    let scene = Scene::folder(PLAIN);
    let add = || play(&scene, []).0.last();
    let made = [add(), add(), add()];
    let ids = |field| Vec::from_iter(made.iter().map(|result| result[field].as_str().unwrap()));
    let (runtime, channel) = scene.connect();

    let runs = |page_token| {
        let request = ListRunsRequest { ended: 100, page_size: 2, page_token };
        runtime
            .block_on(RunServiceClient::new(channel.clone()).list_runs(request))
            .map(tonic::Response::into_inner)
    };
    let first = runs(String::new()).unwrap();
    let second = runs(first.next_page_token).unwrap();
    assert_eq!(Vec::from_iter(first.runs.iter().chain(&second.runs).map(|run| &run.run)), ids("run"));
    assert_eq!(second.next_page_token, "");

    let sessions = |page_token| {
        let request = ListSessionsRequest { page_size: 2, page_token, ..Default::default() };
        runtime
            .block_on(SessionServiceClient::new(channel.clone()).list_sessions(request))
            .unwrap()
            .into_inner()
    };
    let first = sessions(String::new());
    add();
    let second = sessions(first.next_page_token.clone());
    let listed = first.sessions.iter().chain(&second.sessions).rev().map(|session| &session.session);
    assert_eq!(Vec::from_iter(listed), ids("session"));
    assert_eq!(runs(first.next_page_token).unwrap_err().code(), Code::InvalidArgument);
}

#[test]
fn a_refusal_has_a_standard_code_and_a_hint() {
    let scene = Scene::folder(PLAIN);
    let ended = run_id(&play(&scene, []).0);
    let (runtime, channel) = scene.connect();
    let steer = |run: &str| {
        let request = SteerRequest { run: run.into(), text: "Use tabs.".into() };
        runtime.block_on(RunServiceClient::new(channel.clone()).steer(request)).unwrap_err()
    };
    let refuse = |request| runtime.block_on(submit(&channel, request)).unwrap_err();
    let given =
        |file: &str| refuse(SubmitRequest { files: vec![file.into()], ..submission(&scene, "Fix it.") });
    let options = Some(RunOptions { agent: Some("x".repeat(100_000)), ..RunOptions::default() });
    for (status, code) in [
        (steer("nothing"), Code::NotFound),
        (steer(&ended), Code::FailedPrecondition),
        (refuse(submission(&scene, " ")), Code::InvalidArgument),
        (refuse(SubmitRequest { options, ..submission(&scene, "Fix it.") }), Code::InvalidArgument),
        (given("b.txt"), Code::NotFound),
        (given("../home"), Code::InvalidArgument),
    ] {
        let problem = Problem::from(status);
        assert!(problem.code == code && problem.hint.is_some(), "expected {code:?} and a hint: {problem:?}");
    }
    let nobody = Problem::from(refuse(SubmitRequest { caller: None, ..submission(&scene, "Fix it.") }));
    assert_holds(&nobody.hint.unwrap(), &["`directory`", "`caller`"]);
}

#[test]
fn oversized_messages_and_noise_leave_a_run_unharmed() {
    let scene = Scene::folder(PLAIN);
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();

    let (runtime, channel) = scene.connect();
    let huge = submission(&scene, &"x".repeat(MAX_MESSAGE_BYTES));
    assert_eq!(runtime.block_on(submit(&channel, huge)).unwrap_err().code(), Code::OutOfRange);
    let mut random = fastrand::Rng::with_seed(9);
    for opening in ["", "GET / HTTP/1.1\r\n\r\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"].repeat(10) {
        let noise = Vec::from_iter(opening.bytes().chain((0..200).map(|_| random.u8(..))));
        let mut socket = UnixStream::connect(scene.paths().socket()).unwrap();
        socket.write_all(&noise).unwrap();
        let _ = socket.shutdown(std::net::Shutdown::Write);
        let _ = socket.read_to_end(&mut Vec::new());
    }

    script.end_with([]);
    assert_ends(&client.wait(), 0, "answered", "finished");
    assert_eq!(script.requests().len(), 1);
}

/// The code with which a method begins to answer any message. A plain value is sent as field 1.
async fn code<M: Message + 'static>(channel: &Channel, path: &str, message: M) -> Code {
    let mut client = tonic::client::Grpc::new(channel.clone());
    client.ready().await.unwrap();
    let codec = ProstCodec::<M, ()>::default();
    let answer = client.server_streaming(tonic::Request::new(message), path.parse().unwrap(), codec).await;
    answer.map_or_else(|status| status.code(), |_| Code::Ok)
}

#[test]
fn every_method_is_served_and_survives_empty_and_malformed_requests() {
    let scene = Scene::folder(PLAIN);
    let (runtime, channel) = scene.connect();
    let files = FileDescriptorSet::decode(yu_proto::DESCRIPTORS).unwrap().file;
    let paths = files.iter().flat_map(|file| &file.service).flat_map(|service| {
        service.method.iter().map(|method| format!("/yu.v1.{}/{}", service.name(), method.name()))
    });
    for path in paths.filter(|path| !path.ends_with("/Stop")) {
        runtime.block_on(async {
            let empty = code(&channel, &path, ()).await;
            assert!(
                [Code::Ok, Code::InvalidArgument, Code::NotFound, Code::FailedPrecondition].contains(&empty),
                "{path}: {empty:?}"
            );
            code(&channel, &path, vec![0xff_u8; 9]).await;
            code(&channel, &path, "'%\0空".repeat(50_000)).await;
            code(&channel, &path, u64::MAX).await;
        });
    }
    // Its first field is the task, and these bytes are no text.
    assert_eq!(
        runtime.block_on(code(&channel, "/yu.v1.RunService/Submit", vec![0xff_u8; 9])),
        Code::Internal
    );
    assert_eq!(runtime.block_on(code(&channel, "/yu.v1.RunService/Nothing", ())), Code::Unimplemented);
    assert!(!scene.read(scene.paths().log()).contains("panicked"));
    assert_eq!(runtime.block_on(code(&channel, "/grpc.health.v1.Health/Check", ())), Code::Ok);
}

#[test]
fn the_given_files_are_shown_with_the_task_and_can_be_edited_at_once() {
    let scene = Scene::folder(&[("a.txt", "one\n"), ("notes/b.txt", "b\n")]);
    let flags = ["--file", "a.txt", "--file", "notes", "--file", "./a.txt"];
    let (output, requests) = play_with(&scene, &flags, [Turn::edit("a.txt", "one", "two")]);
    assert_eq!(output.fields("started", "given_files"), [serde_json::json!(["a.txt", "notes"])]);
    assert_holds(requests[0].last(), &["about these files", "one", "b.txt"]);
    assert_eq!(scene.read("a.txt"), "two\n");
}

#[test]
fn a_run_stops_at_its_time_limit_and_can_be_resumed() {
    let scene = Scene::folder(PLAIN);
    let script = scene.dialogue();
    let client = scene.run(&script).args(["--time-limit", "1"]).start();
    let output = client.wait();
    assert_ends(&output, 1, "failed", "time_limit");
    scene.fake.script(script.task()).end_with([]);
    let resumed = scene.yuctl(&["resume", &run_id(&output), "--json", "--time-limit", "600"]).finish();
    assert_ends(&resumed, 0, "answered", "finished");
}

#[test]
fn a_program_saves_a_key_and_reads_the_settings_and_the_diagnosis() {
    let scene = Scene::folder(PLAIN);
    scene.configure("max_turns = 7");
    let mut caller = caller(&scene);
    caller.environment.remove("DEEPSEEK_API_KEY");
    let (runtime, channel) = scene.connect();
    let mut setup = SetupServiceClient::new(channel);
    let has_key = |setup: &mut SetupServiceClient<Channel>| {
        let answer = runtime.block_on(setup.diagnose(DiagnoseRequest { caller: Some(caller.clone()) }));
        answer
            .unwrap()
            .into_inner()
            .diagnosis
            .unwrap()
            .checks
            .iter()
            .any(|check| check.name == "key" && check.ok)
    };
    assert!(!has_key(&mut setup));
    runtime.block_on(setup.login(LoginRequest { key: KEY.into(), forge: None })).unwrap();
    assert!(has_key(&mut setup));

    let answer = runtime.block_on(setup.get_configuration(GetConfigurationRequest { caller: Some(caller) }));
    let settings = answer.unwrap().into_inner().configuration.unwrap().settings;
    assert_eq!(settings.iter().find(|setting| setting.name == "max_turns").unwrap().value(), "7");
    assert!(!format!("{settings:?}").contains(KEY));
}
