//! A `yuctl` that meets a daemon of another version.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::UnixListener;
use tokio::runtime::Runtime;
use tokio_stream::wrappers::UnixListenerStream;
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;
use tonic::{Request, Response, Status};
use yu_proto::VERSION;
use yu_proto::v1::daemon_service_server::{DaemonService, DaemonServiceServer};
use yu_proto::v1::{GetStatusRequest, GetStatusResponse, StopRequest, StopResponse};
use yu_tests::scene::{Launch, Scene, programs};

use crate::{PLAIN, play};

#[derive(Clone, Copy, PartialEq)]
enum Load {
    Idle,
    /// It reports no run, and has one by the time it is asked to stop.
    Busy,
}

/// A daemon that has only the service that every version has.
struct StandIn {
    version: &'static str,
    load: Load,
    stops: Arc<Mutex<Vec<StopRequest>>>,
    stopped: CancellationToken,
}

#[tonic::async_trait]
impl DaemonService for StandIn {
    async fn get_status(&self, _: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        Ok(Response::new(GetStatusResponse { version: self.version.into(), ..GetStatusResponse::default() }))
    }

    async fn stop(&self, request: Request<StopRequest>) -> Result<Response<StopResponse>, Status> {
        let busy = request.get_ref().only_if_idle && self.load == Load::Busy;
        self.stops.lock().push(request.into_inner());
        if !busy {
            self.stopped.cancel();
        }
        Ok(Response::new(StopResponse { busy, interrupted_runs: 0 }))
    }
}

/// Serves until it is stopped, as the scene does at its end. Gives the requests to stop.
fn stand_in(scene: &Scene, version: &'static str, load: Load) -> Arc<Mutex<Vec<StopRequest>>> {
    scene.paths().create().unwrap();
    let lock = File::create(scene.paths().daemon_lock()).unwrap();
    lock.lock().unwrap();
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(async { UnixListener::bind(scene.paths().socket()) }).unwrap();
    let (stops, stopped) = (Arc::default(), CancellationToken::new());
    let service = StandIn { version, load, stops: Arc::clone(&stops), stopped: stopped.clone() };
    let server = Server::builder()
        .add_service(DaemonServiceServer::new(service))
        .serve_with_incoming(UnixListenerStream::new(listener));
    std::thread::spawn(move || {
        runtime.block_on(stopped.run_until_cancelled(server));
        drop(runtime);
        lock.unlock().unwrap();
    });
    stops
}

fn version_after(scene: &Scene, verb: &str) -> Value {
    scene.yuctl(&["daemon", verb, "--json"]).finish().exits(0).last()["version"].clone()
}

#[test]
fn only_an_older_daemon_that_is_idle_is_replaced() {
    for (version, load, serving, asked) in [
        ("0.0.9", Load::Idle, VERSION, 1),
        (concat!(env!("CARGO_PKG_VERSION"), "-rc.1"), Load::Idle, VERSION, 1),
        ("0.0.9", Load::Busy, "0.0.9", 1),
        ("100.0.0", Load::Idle, "100.0.0", 0),
        ("unknown", Load::Idle, "unknown", 0),
    ] {
        let scene = Scene::folder(PLAIN);
        let stops = stand_in(&scene, version, load);
        assert_eq!([version_after(&scene, "status"), version_after(&scene, "start")], [version, serving]);
        assert_eq!(*stops.lock(), vec![StopRequest { only_if_idle: true }; asked]);
    }
}

#[test]
fn simultaneous_clients_replace_it_once() {
    let scene = Scene::folder(PLAIN);
    let stops = stand_in(&scene, "0.0.9", Load::Idle);
    let clients: Vec<_> = (0..6).map(|_| scene.yuctl(&["daemon", "start", "--json"]).start()).collect();
    let daemons: Vec<_> = clients.into_iter().map(|client| client.wait().exits(0).last()).collect();
    assert!(daemons.iter().all(|daemon| *daemon == daemons[0] && daemon["version"] == VERSION));
    assert_eq!(stops.lock().len(), 1);
}

#[test]
fn it_is_not_replaced_by_a_yud_that_is_no_newer() {
    let scene = Scene::folder(PLAIN);
    let stops = stand_in(&scene, "0.0.9", Load::Idle);
    // On the binary's file system, so that a hard link to it can be made.
    let bin = tempfile::tempdir_in(programs::yuctl().parent().unwrap()).unwrap();
    fs::hard_link(programs::yuctl(), bin.path().join("yuctl")).unwrap();
    fs::write(bin.path().join("yud"), "#!/bin/sh\necho yud 0.0.9\n").unwrap();
    fs::set_permissions(bin.path().join("yud"), fs::Permissions::from_mode(0o755)).unwrap();
    scene.command(bin.path().join("yuctl")).args(["daemon", "start"]).finish().exits(0);
    assert_eq!(*stops.lock(), []);
}

#[test]
fn a_call_that_the_older_daemon_lacks_is_explained() {
    let scene = Scene::folder(PLAIN);
    stand_in(&scene, "0.0.9", Load::Busy);
    scene.yuctl(&["ps"]).finish().exits(1).complains(&["version 0.0.9", "once it is idle"]);
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    const USER_VERSION_OFFSET: u64 = 60;
    let scene = Scene::folder(PLAIN);
    play(&scene, []).0.exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let database = scene.paths().database();
    let file = File::options().write(true).open(&database).unwrap();
    file.write_all_at(&999_u32.to_be_bytes(), USER_VERSION_OFFSET).unwrap();
    let newer = fs::read(&database).unwrap();

    play(&scene, []).0.exits(1).complains(&["written by a newer yu", "Upgrade yu"]);
    assert!(fs::read(&database).unwrap() == newer);
}
