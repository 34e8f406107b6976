//! The daemon as systemd runs it, and `yuctl service` with a scripted `systemctl`.

use std::fs;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::io::Errno;
use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Output, Scene, programs};

use crate::{PLAIN, assert_ends, assert_holds};

/// Holds the socket, as systemd does.
fn listen(scene: &Scene) -> UnixListener {
    scene.paths().create().unwrap();
    UnixListener::bind(scene.paths().socket()).unwrap()
}

/// `yud` with the socket as its descriptor 3.
fn activated(scene: &Scene, socket: &UnixListener) -> Command {
    let mut command = scene.command("bash");
    command.args(["-c", "LISTEN_PID=$$ LISTEN_FDS=1 exec \"$0\" 3<&0 </dev/null"]).arg(programs::yud());
    command.stdin(socket.as_fd().try_clone_to_owned().unwrap());
    command
}

#[track_caller]
fn assert_succeeds(mut daemon: Child) {
    assert_eq!(daemon.wait().unwrap().code(), Some(0));
}

#[test]
fn an_activated_daemon_notifies_and_leaves_the_socket_alone() {
    let scene = Scene::folder(PLAIN);
    let (socket, notify) = (listen(&scene), scene.root.join("notify"));
    let inode = || fs::metadata(scene.paths().socket()).unwrap().ino();
    let (bound, notices) = (inode(), UnixDatagram::bind(&notify).unwrap());
    let mut daemon = activated(&scene, &socket);
    let daemon = daemon.env("NOTIFY_SOCKET", notify).env("WATCHDOG_USEC", "20000").spawn().unwrap();
    let (sender, heard) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut notice = [0; 64];
        while let Ok(size) = notices.recv(&mut notice)
            && sender.send(String::from_utf8_lossy(&notice[..size]).into_owned()).is_ok()
        {}
    });
    assert_eq!(heard.iter().take(3).collect::<Vec<_>>(), ["READY=1\n", "WATCHDOG=1\n", "WATCHDOG=1\n"]);

    let script = scene.script([Turn::bash("echo found $(env | grep -cE '^(LISTEN|NOTIFY|WATCHDOG)_')")]);
    scene.run(&script).env("NOTIFY_SOCKET", "/of/the/client").finish().exits(0);
    assert_holds(script.requests()[1].last(), &["found 0"]);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert_succeeds(daemon);
    assert_eq!(heard.iter().find(|notice| notice != "WATCHDOG=1\n").unwrap(), "STOPPING=1\n");
    assert_eq!(inode(), bound);

    // A connection that waited here would make systemd start the daemon.
    scene.yuctl(&["daemon", "status"]).finish().exits(1);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.yuctl(&["doctor"]).finish().exits(0);
    socket.set_nonblocking(true).unwrap();
    assert_eq!(Errno::from_io_error(&socket.accept().unwrap_err()), Some(Errno::AGAIN));
}

#[test]
fn journal_lines_have_a_priority_and_no_time() {
    let scene = Scene::folder(PLAIN);
    let (socket, (mut journal, stream)) = (listen(&scene), UnixStream::pair().unwrap());
    let stat = rustix::fs::fstat(&stream).unwrap();
    let daemon = activated(&scene, &socket)
        .env("JOURNAL_STREAM", format!("{}:{}", stat.st_dev, stat.st_ino))
        .env("YU_LOG", "info")
        .stderr(OwnedFd::from(stream))
        .spawn()
        .unwrap();
    scene.yuctl(&["ps"]).finish().exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert_succeeds(daemon);
    let mut logged = String::new();
    journal.read_to_string(&mut logged).unwrap();
    assert_eq!(logged, format!("<6>listening version=\"{}\"\n", yu_proto::VERSION));
}

#[test]
fn an_activated_daemon_that_cannot_start_tells_the_waiting_client_why() {
    let scene = Scene::folder(PLAIN);
    let socket = listen(&scene);
    scene.write(scene.paths().database(), "This is no database. ".repeat(100));
    let client = scene.yuctl(&["ps"]).start();
    let mut waiting = [rustix::event::PollFd::new(&socket, rustix::event::PollFlags::IN)];
    rustix::event::poll(&mut waiting, None).unwrap();
    assert_eq!(activated(&scene, &socket).output().unwrap().status.code(), Some(1));
    client.wait().exits(1).complains(&["did not start", "yu.db", "is damaged"]);
}

/// Where systemd would begin to listen, this starts a daemon.
const WORKING: &str = r#"[ "$2" != restart ] || read -r _ < <("$YUD" --detach 2>/dev/null)"#;
const NO_SYSTEMD: &str = "echo 'Failed to connect to bus' >&2; exit 1";

/// Runs `yuctl` with a `systemctl` that is this script, and gives the calls that it got too.
fn with_systemctl(scene: &Scene, script: &str, yuctl: &mut Command) -> (Output, Vec<String>) {
    let (program, calls) = (scene.root.join("bin/systemctl"), scene.root.join("calls"));
    scene.write(&calls, "");
    scene.write(&program, format!("#!/usr/bin/env bash\necho \"$*\" >>'{}'\n{script}\n", calls.display()));
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:{}", scene.root.display(), std::env::var("PATH").unwrap());
    let output = yuctl.env("PATH", path).env("YUD", programs::yud()).finish();
    (output, scene.read(calls).lines().map(|call| call.strip_prefix("--user ").unwrap().into()).collect())
}

fn service(scene: &Scene, script: &str, verb: &str) -> (Output, Vec<String>) {
    with_systemctl(scene, script, &mut scene.yuctl(&["service", verb]))
}

fn unit(scene: &Scene, name: &str) -> PathBuf {
    scene.root.join("home/.config/systemd/user").join(name)
}

fn pid(scene: &Scene) -> Value {
    scene.yuctl(&["daemon", "status", "--json"]).finish().exits(0).last()["pid"].clone()
}

#[test]
fn install_takes_over_from_an_idle_daemon_and_uninstall_undoes_it() {
    let mut scene = Scene::folder(PLAIN);
    scene.yu_home.push("my 100%");
    scene.yuctl(&["daemon", "start"]).finish().exits(0);
    let before = pid(&scene);

    let (output, calls) = service(&scene, WORKING, "install");
    output.exits(0);
    assert_eq!(calls, ["daemon-reload", "enable yud.socket", "restart yud.socket"]);
    assert_ne!(pid(&scene), before);
    let home = format!("{}/home/yu/my 100%%", scene.root.display());
    assert_holds(
        &scene.read(unit(&scene, "yud.socket")),
        &[&format!("\nListenStream={home}/state/yud.sock\n")],
    );
    let start = format!("\nExecStart=\"{}\"\nEnvironment=\"YU_HOME={home}\"\n", programs::yud().display());
    assert_holds(&scene.read(unit(&scene, "yud.service")), &[&start]);

    let (output, calls) = service(&scene, WORKING, "uninstall");
    output.exits(0);
    assert_eq!(calls, ["stop yud.socket yud.service", "daemon-reload"]);
    assert_eq!(fs::read_dir(unit(&scene, "")).unwrap().count(), 0);
    scene.yuctl(&["daemon", "status"]).finish().exits(1);
}

#[test]
fn a_daemon_at_work_is_left_alone_and_systemd_starts_the_next() {
    let scene = Scene::folder(PLAIN);
    let script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();

    let (output, calls) = service(&scene, WORKING, "install");
    assert_holds(&output.exits(0).stdout, &["at work"]);
    assert_eq!(calls, ["daemon-reload", "enable yud.socket"]);
    let (output, calls) = service(&scene, WORKING, "uninstall");
    output.exits(1).complains(&["nothing was changed"]);
    assert!(calls.is_empty() && unit(&scene, "yud.socket").exists());

    script.reply(Turn::done());
    assert_ends(&client.wait(), 0, "answered", "finished");
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let (output, calls) = with_systemctl(&scene, WORKING, &mut scene.yuctl(&["ps"]));
    output.exits(0);
    assert_eq!(calls, ["restart yud.socket"]);
}

#[test]
fn without_systemd_it_says_what_is_left_to_do_and_stays_usable() {
    let scene = Scene::folder(PLAIN);
    let (output, _) = with_systemctl(&scene, NO_SYSTEMD, &mut scene.yuctl(&["service", "install", "--json"]));
    let record = output.exits(1).complains(&["connect to bus", "systemctl --user enable yud.socket"]).last();
    assert_eq!(record["written"], json!([unit(&scene, "yud.service"), unit(&scene, "yud.socket")]));
    assert_eq!(record["ran"], json!([]));

    with_systemctl(&scene, NO_SYSTEMD, &mut scene.yuctl(&["ps"])).0.exits(0).complains(&["without systemd"]);
}

#[test]
fn no_daemon_is_started_beside_a_systemd_that_refuses() {
    let scene = Scene::folder(PLAIN);
    service(&scene, "", "install").0.exits(0);
    let masked = r#"[ "$2" != restart ] || { echo 'Unit yud.socket is masked.' >&2; exit 1; }"#;
    with_systemctl(&scene, masked, &mut scene.yuctl(&["ps"])).0.exits(1).complains(&["is masked"]);
    scene.yuctl(&["daemon", "status"]).finish().exits(1);
}

#[test]
fn units_follow_xdg_and_belong_to_their_own_home_only() {
    let scene = Scene::folder(PLAIN);
    let mut install = scene.yuctl(&["service", "install"]);
    install.env_remove("YU_HOME").env("XDG_STATE_HOME", scene.root.join("state"));
    with_systemctl(&scene, "", &mut install).0.exits(0);
    let state = format!("Environment=\"XDG_STATE_HOME={}/state\"", scene.root.display());
    assert_holds(&scene.read(unit(&scene, "yud.service")), &["Environment=\"YU_HOME=\"", &state]);

    for verb in ["install", "uninstall"] {
        service(&scene, "", verb).0.exits(2).complains(&["another home", "state/yu/yud.sock"]);
    }
    let (output, calls) = with_systemctl(&scene, "", &mut scene.yuctl(&["ps"]));
    assert_eq!((output.code, calls), (Some(0), vec![]));
}
