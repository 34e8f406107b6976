//! The repository behind the fake.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Repository(PathBuf);

impl Repository {
    pub fn copy(source: &Path, root: &Path) -> Self {
        let repository = Self(root.join("ada/app.git"));
        std::fs::create_dir_all(repository.path()).unwrap();
        repository
            .git(&["clone", "--quiet", "--bare", source.to_str().unwrap(), "."])
            .expect("a repository to copy");
        repository
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// `None` if it fails.
    pub fn git(&self, arguments: &[&str]) -> Option<String> {
        self.feed(arguments, b"")
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.run(arguments, &[], input)?).trim().into())
    }

    pub fn run(&self, arguments: &[&str], variables: &[(&str, &str)], input: &[u8]) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"])
            .args(arguments)
            .current_dir(&self.0);
        git.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.envs(variables.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = git.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        output.status.success().then_some(output.stdout)
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// The tree of a merge, unless there are conflicts.
    pub fn merged(&self, base: &str, head: &str) -> Option<String> {
        self.git(&["merge-tree", "--write-tree", base, head])
    }
}
