//! The calls that only editors make: the stream of overviews, and the two sides of a changed file.

use futures::TryStreamExt;
use tonic::Code;
use yu_proto::v1::change_service_client::ChangeServiceClient;
use yu_proto::v1::overview_service_client::OverviewServiceClient;
use yu_proto::v1::{ReadFileRequest, RunState, Side, WatchOverviewRequest};
use yu_tests::HANG;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, play, run_id};

#[test]
fn the_overview_follows_a_run_and_its_question_and_ends_with_the_daemon() {
    let scene = Scene::folder(PLAIN);
    let (runtime, channel) = scene.connect();
    let (mut client, request) =
        (OverviewServiceClient::new(channel), WatchOverviewRequest { ended: 5, ..Default::default() });
    let mut overviews = runtime.block_on(client.watch_overview(request)).unwrap().into_inner();
    let mut next = || {
        runtime.block_on(async { tokio::time::timeout(HANG, overviews.message()).await }).unwrap().unwrap()
    };
    let mut reach = |states: &[RunState]| {
        let mut news = std::iter::from_fn(&mut next);
        news.find(|overview| overview.runs.iter().map(|run| run.state()).eq(states.iter().copied())).unwrap()
    };
    assert_eq!(reach(&[]).approvals, []);

    let script = scene.script([Turn::bash("true")]);
    scene.run(&script).args(["--detach", "--ask"]).finish().exits(0);
    let question = reach(&[RunState::Waiting]).approvals.remove(0).question.unwrap();
    scene.yuctl(&["approve", &question.id]).finish().exits(0);
    let ended = reach(&[RunState::Ended]);
    assert_eq!((ended.approvals, ended.today.unwrap().requests), (Vec::new(), 2));

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert_eq!(next(), None);
}

#[test]
fn a_changed_file_is_read_as_it_was_before_and_after_the_run() {
    let scene = Scene::repository(&[("a.txt", "one\r\n"), ("gone.txt", "old\n"), ("same.txt", "same\n")]);
    let changes = r"echo two >> a.txt; rm gone.txt; head -c 3000000 /dev/zero | tr '\0' x > large.txt";
    let run = run_id(&play(&scene, [Turn::bash(changes)]).0);
    scene.write("a.txt", "typed later\n");
    let (runtime, channel) = scene.connect();
    let read = |path: &str, side: Side| {
        let request = ReadFileRequest { run: run.clone(), path: path.into(), side: side.into() };
        let content = runtime.block_on(async {
            let pieces = ChangeServiceClient::new(channel.clone()).read_file(request).await?.into_inner();
            pieces.map_ok(|piece| piece.content).try_concat().await
        });
        content.map(|bytes| String::from_utf8(bytes).unwrap()).map_err(|status| status.code())
    };
    let sides = |path| [Side::Before, Side::After].map(|side| read(path, side).unwrap());
    assert_eq!(sides("a.txt"), ["one\r\n", "one\r\ntwo\n"]);
    assert_eq!(sides("gone.txt"), ["old\n", ""]);
    assert!(sides("large.txt") == [String::new(), "x".repeat(3_000_000)]);
    assert_eq!(
        [
            read("same.txt", Side::After),
            read("../project/a.txt", Side::After),
            read("a.txt", Side::Unspecified)
        ],
        [Err(Code::NotFound), Err(Code::NotFound), Err(Code::InvalidArgument)]
    );
}
