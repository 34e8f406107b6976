//! Measuring: times, and what the kernel says about a scene's daemon.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use yu_tests::scene::{Launch, Scene};

/// A project whose check passes at once.
pub const CHECKED: [(&str, &str); 2] = [("a.txt", "one\n"), ("Makefile", "test:\n\t@true\n")];

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

/// From starting `yuctl` until it has exited.
pub fn command_time(scene: &Scene, command: &str) -> Duration {
    timed(|| _ = scene.yuctl(&Vec::from_iter(command.split(' '))).finish().exits(0)).1
}

/// The median and the slowest of 21.
pub fn sample(mut measure: impl FnMut() -> Duration) -> (Duration, Duration) {
    let mut times = [(); 21].map(|()| measure());
    times.sort();
    (times[10], times[20])
}

/// How many files are under a folder, and their bytes.
pub fn usage(folder: &Path) -> (u64, u64) {
    let of = |entry: fs::DirEntry| match entry.metadata() {
        Ok(file) if file.is_dir() => usage(&entry.path()),
        Ok(file) => (1, file.len()),
        Err(_) => (0, 0),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(of).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
}

/// Fills the project with small files, a hundred to a folder.
pub fn grow(scene: &Scene, files: usize) {
    for number in 0..files {
        scene.write(
            format!("pkg{}/mod{}.txt", number / 100, number % 100),
            format!("value = {number}\n").repeat(20),
        );
    }
}

pub struct Daemon(PathBuf);

impl Daemon {
    pub fn start(scene: &Scene) -> Self {
        Self(
            format!("/proc/{}", scene.yuctl(&["daemon", "start", "--json"]).finish().exits(0).last()["pid"])
                .into(),
        )
    }

    pub fn resident_mib(&self) -> f64 {
        field(&self.0, "VmRSS:") / 1024.0
    }

    /// The part of that which is not the program's own file, which the kernel can drop and read again.
    pub fn own_mib(&self) -> f64 {
        field(&self.0, "RssAnon:") / 1024.0
    }

    pub fn peak_mib(&self) -> f64 {
        field(&self.0, "VmHWM:") / 1024.0
    }

    pub fn descriptors(&self) -> usize {
        fs::read_dir(self.0.join("fd")).unwrap().count()
    }

    pub fn children(&self) -> usize {
        let of = |thread: PathBuf| fs::read_to_string(thread.join("children")).unwrap_or_default();
        self.threads().map(|thread| of(thread).split_whitespace().count()).sum()
    }

    /// How often its present threads have gone to sleep.
    pub fn sleeps(&self) -> f64 {
        self.threads().map(|thread| field(&thread, "voluntary_ctxt_switches:")).sum()
    }

    pub fn processor_time(&self) -> Duration {
        let stat = fs::read_to_string(self.0.join("stat")).unwrap();
        let hundredths = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap());
        Duration::from_millis(10 * hundredths.sum::<u64>())
    }

    fn threads(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.0.join("task")).unwrap().flatten().map(|thread| thread.path())
    }
}

fn field(process: &Path, name: &str) -> f64 {
    let status = fs::read_to_string(process.join("status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok()).unwrap()
}
