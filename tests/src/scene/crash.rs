//! Killing a scene's daemon.

use std::fs::File;

use rustix::process::{Pid, Signal, kill_process};

use super::{Launch, Scene};

/// Does not wait, so a client may start a successor at once.
pub fn crash_daemon(scene: &Scene) {
    let pid = scene.yuctl(&["daemon", "status", "--json"]).finish().last()["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
}

pub fn kill_daemon(scene: &Scene) {
    crash_daemon(scene);
    // The lock is free once the process is gone.
    File::open(scene.paths().daemon_lock()).unwrap().lock().unwrap();
}
