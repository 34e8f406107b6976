//! A pseudo-terminal with a model of its screen, to see and type as a person does.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::num::NonZero;
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::HANG;

const ROWS: NonZero<u16> = NonZero::new(40).unwrap();
const COLUMNS: NonZero<u16> = NonZero::new(100).unwrap();
const CURSOR_QUERY: &[u8] = b"\x1b[6n";

/// A program that runs on a pseudo-terminal. It is killed when this is dropped.
pub struct Terminal {
    program: Child,
    device: Arc<Device>,
    /// How much of the output `wait_for` has gone past.
    passed: usize,
}

struct Device {
    file: File,
    display: Mutex<Display>,
    changed: Condvar,
}

struct Display {
    written: Vec<u8>,
    model: vt100::Parser,
    closed: bool,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let file = File::from(openpt(flags).unwrap());
        unlockpt(&file).unwrap();
        let size = Winsize { ws_row: ROWS.get(), ws_col: COLUMNS.get(), ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&file, size).unwrap();
        let side = || ioctl_tiocgptpeer(&file, flags).unwrap();
        command.env("TERM", "xterm-256color").stdin(side()).stdout(side()).stderr(side());
        let display =
            Display { written: Vec::new(), model: vt100::Parser::new(ROWS, COLUMNS, 0), closed: false };
        let device = Arc::new(Device { file, display: Mutex::new(display), changed: Condvar::new() });
        let shown = Arc::clone(&device);
        std::thread::spawn(move || shown.emulate());
        Self { program: command.spawn().unwrap(), device, passed: 0 }
    }

    /// Waits until the program has written `text`, after whatever was last waited for.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.passed += self.device.until(text, |display| {
            let mut windows = display.written[self.passed..].windows(text.len());
            Some(windows.position(|window| window == text.as_bytes())? + text.len())
        });
    }

    /// Waits until `text` is on the screen, and returns all that is.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        self.device
            .until(text, |display| Some(display.model.screen().contents()).filter(|all| all.contains(text)))
    }

    /// Waits until the cursor's row holds exactly `text`, with the cursor in this column.
    #[track_caller]
    pub fn edits(&self, text: &str, column: u16) {
        self.device.until(text, |display| {
            let screen = display.model.screen();
            let (row, at) = screen.cursor_position();
            let line = screen.rows(0, COLUMNS.get()).nth(row.into())?;
            (line.trim_end() == text.trim_end() && at == column).then_some(())
        });
    }

    pub fn type_in(&mut self, keys: &str) {
        (&self.device.file).write_all(keys.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.program), signal).unwrap();
    }

    /// Waits for the end, and returns all that the program wrote.
    #[track_caller]
    pub fn finish(mut self) -> String {
        self.exit_code();
        String::from_utf8(self.device.display.lock().written.clone()).unwrap()
    }

    /// Waits for the end, and asserts that the program left the terminal fit for a shell.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let screen =
            self.device.until("the end", |display| display.closed.then(|| display.model.screen().clone()));
        let modes = tcgetattr(&self.device.file).unwrap().local_modes;
        assert!(
            modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG),
            "left in {modes:?}"
        );
        assert!(!screen.hide_cursor() && !screen.bracketed_paste(), "a screen mode was left on");
        self.program.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}

impl Device {
    /// Shows what the program writes, and tells it where the cursor is when it asks.
    fn emulate(&self) {
        // Reading ends with an error when the program's side closes.
        for byte in BufReader::new(&self.file).bytes().map_while(Result::ok) {
            let mut display = self.display.lock();
            display.written.push(byte);
            display.model.process(&[byte]);
            if display.written.ends_with(CURSOR_QUERY) {
                let (row, column) = display.model.screen().cursor_position();
                let _ = (&self.file).write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes());
            }
            self.changed.notify_all();
        }
        self.display.lock().closed = true;
        self.changed.notify_all();
    }

    #[track_caller]
    fn until<T>(&self, awaited: &str, look: impl Fn(&Display) -> Option<T>) -> T {
        let (mut display, deadline) = (self.display.lock(), std::time::Instant::now() + HANG);
        loop {
            if let Some(found) = look(&display) {
                return found;
            }
            if display.closed || self.changed.wait_until(&mut display, deadline).timed_out() {
                panic!(
                    "waited in vain for {awaited:?} on this screen:\n{}",
                    display.model.screen().contents()
                );
            }
        }
    }
}
