//! A throw-away home, project and fake server for the real programs. Nothing of the user's is read or changed.

mod crash;
mod peer;
mod process;
pub mod programs;
mod terminal;
mod tether;

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};
use yu_proto::Paths;

pub use crash::{crash_daemon, kill_daemon};
pub use peer::Peer;
pub use process::{Launch, Output, Running};
pub use terminal::Terminal;
pub use tether::{Held, Tether};

use crate::fake::{Fake, Script, Turn};

pub const KEY: &str = "sk-scripted0123456789abcdef01234567";

/// When dropped, it stops its daemon, and fails the test if the fake had to refuse a request.
pub struct Scene {
    pub fake: Fake,
    /// Holds the home folder and the project.
    pub root: PathBuf,
    /// The project's folder, where commands start.
    pub work: PathBuf,
    /// `YU_HOME`.
    pub yu_home: PathBuf,
    tasks: Cell<u32>,
    _folder: TempDir,
}

impl Scene {
    /// A scene whose project is a plain folder with these files.
    pub fn folder(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("yu-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        assert!(!in_repository, "set TMPDIR to a folder outside any repository");
        let (work, yu_home) = (root.join("project"), root.join("home/yu"));
        [&work, &yu_home].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let scene = Self { fake: Fake::start(), root, work, yu_home, tasks: Cell::new(0), _folder: folder };
        files.iter().for_each(|(path, content)| scene.write(path, content));
        scene
    }

    /// A scene whose project is a git repository with these files committed.
    pub fn repository(files: &[(&str, &str)]) -> Self {
        let scene = Self::folder(files);
        scene.git(&["init", "--quiet", "--initial-branch=main"]);
        scene.git(&["add", "--all"]);
        scene.git(&["commit", "--quiet", "--allow-empty", "--message=Start"]);
        scene
    }

    pub fn paths(&self) -> Paths {
        Paths::under(&self.yu_home)
    }

    /// Writes a file, by a path that is absolute or relative to the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.work.join(path)).unwrap()
    }

    /// Writes the user's `config.toml`.
    pub fn configure(&self, settings: &str) {
        self.write(self.paths().settings(), settings);
    }

    /// A program in the project's folder, with only the scene's environment and `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.work)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.root.join("home"))
            .env("YU_HOME", &self.yu_home)
            .env("DEEPSEEK_BASE_URL", self.fake.url())
            .env("DEEPSEEK_API_KEY", KEY)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"];
        self.command("git").args(identity).args(arguments).finish().exits(0).stdout.clone()
    }

    pub fn yuctl(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(programs::yuctl());
        command.args(arguments);
        command
    }

    /// Starts the daemon, and connects to its API.
    pub fn connect(&self) -> (Runtime, Channel) {
        self.yuctl(&["daemon", "start"]).finish().exits(0);
        let runtime = Runtime::new().unwrap();
        let endpoint = Endpoint::try_from(format!("unix://{}", self.paths().socket().display())).unwrap();
        let channel = runtime.block_on(endpoint.connect()).unwrap();
        (runtime, channel)
    }

    /// A new task, whose replies the test gives one by one.
    pub fn dialogue(&self) -> Script {
        self.tasks.set(self.tasks.get() + 1);
        self.fake.script(&format!("Fix bug number {}.", self.tasks.get()))
    }

    /// A new task with all its replies.
    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) -> Script {
        let mut script = self.dialogue();
        script.end_with(turns);
        script
    }

    /// `yuctl run --json` for the script's task.
    pub fn run(&self, script: &Script) -> Command {
        self.yuctl(&["run", "--json", script.task()])
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        // Without a daemon's folder the programs may have failed to build, and a second panic would abort all tests.
        let stopped = self.paths().state.exists().then(|| self.yuctl(&["daemon", "stop"]).finish());
        let refusals = self.fake.take_refusals();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.paths().log()).unwrap_or_default();
            eprintln!("--- refused by the fake\n{refusals:#?}\n--- the daemon's log\n{log}");
        } else {
            stopped.iter().for_each(|stopped| _ = stopped.exits(0));
            assert!(refusals.is_empty(), "the fake refused requests: {refusals:#?}");
        }
    }
}
