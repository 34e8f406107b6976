//! Tells when a sandboxed command has started and when all its processes are gone, without polling.

use std::fs::File;
use std::sync::mpsc;

use rustix::fs::{CWD, Mode, mkfifoat};

use super::Scene;
use crate::HANG;

/// A named pipe in the project. A command opens it, and its children inherit it.
pub struct Tether(mpsc::Receiver<()>);

impl Tether {
    /// Ties the rest of a script to the tether, and leaves behind a child in a process group of its own.
    pub const DETACH: &str = "exec 9>tether; (set -m; nohup sleep 600 >/dev/null 2>&1 &)";

    pub fn new(scene: &Scene) -> Self {
        let path = scene.work.join("tether");
        mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).unwrap();
        let (sender, events) = mpsc::channel();
        std::thread::spawn(move || {
            let mut pipe = File::open(path).unwrap();
            sender.send(())?;
            std::io::copy(&mut pipe, &mut std::io::sink()).unwrap();
            sender.send(())
        });
        Self(events)
    }

    /// Waits until a command holds it.
    #[track_caller]
    pub fn held(self) -> Held {
        self.0.recv_timeout(HANG).expect("no command took the tether");
        Held(self.0)
    }
}

#[must_use]
pub struct Held(mpsc::Receiver<()>);

impl Held {
    /// Waits until no process holds it.
    #[track_caller]
    pub fn released(self) {
        self.0.recv_timeout(HANG).expect("a process outlived its command");
    }
}
