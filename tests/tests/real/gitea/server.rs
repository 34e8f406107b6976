//! A Gitea on the loopback, with the private repository `ada/app`. The bot and Bob may write to it, and Eve may read.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use yu_tests::scene::Launch;

const PASSWORD: &str = "test-password";
const NOBODY: u32 = 65534;

pub struct Gitea {
    pub url: String,
    process: Child,
    folder: TempDir,
}

impl Gitea {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        chown(&folder, account(), account()).unwrap();
        // By a process of its own, since a file that any thread's fork holds open cannot be run.
        let installed = std::env::var_os("YU_TEST_GITEA").unwrap();
        Command::new("cp").arg(installed).arg(folder.path()).finish().exits(0);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {}\nROOT_URL = http://{address}/\nDISABLE_SSH = true\n\
             OFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_TIMEOUT = 60000\nSQLITE_JOURNAL_MODE = WAL\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[cron.update_checker]\nENABLED = false\n",
            address.port()
        );
        let file = folder.path().join("app.ini");
        fs::write(&file, settings).unwrap();
        chown(file, account(), account()).unwrap();
        command(folder.path(), "migrate").finish().exits(0);
        let admin =
            format!("admin user create --admin --username ada --email ada@example.com --password {PASSWORD}");
        command(folder.path(), &admin).finish().exits(0);
        let process = command(folder.path(), "web").stdout(Stdio::null()).spawn().unwrap();

        let gitea = Self { url: format!("http://{address}"), process, folder };
        gitea.call(
            "ada",
            "POST /user/repos",
            json!({ "name": "app", "private": true, "default_branch": "main" }),
        );
        for (name, permission) in [("bot", "write"), ("bob", "write"), ("eve", "read")] {
            let email = format!("{name}@example.com");
            let user = json!({ "username": name, "email": email, "password": PASSWORD, "must_change_password": false });
            gitea.call("ada", "POST /admin/users", user);
            gitea.repo("ada", &format!("PUT /collaborators/{name}"), json!({ "permission": permission }));
        }
        gitea
    }

    /// With no more rights than the manual asks for.
    pub fn token(&self, user: &str) -> String {
        let fields = json!({ "name": "yu", "scopes": ["write:repository", "write:issue"] });
        self.call(user, &format!("POST /users/{user}/tokens"), fields)["sha1"].as_str().unwrap().into()
    }

    pub fn remote_for(&self, user: &str) -> String {
        format!("{}/ada/app.git", self.url.replace("//", &format!("//{user}:{PASSWORD}@")))
    }

    /// `request` is a method and a path below the repository's.
    #[track_caller]
    pub fn repo(&self, user: &str, request: &str, fields: Value) -> Value {
        self.call(user, &request.replacen(' ', " /repos/ada/app", 1), fields)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.repo("ada", &format!("GET {path}"), json!({}))
    }

    /// Has the next push stop once it has arrived, for as long as the returned pipe is open for writing.
    pub fn stall_next_push(&self) -> PathBuf {
        let pipe = self.folder.path().join("pipe");
        Command::new("mkfifo").arg(&pipe).finish().exits(0);
        let hook = self.folder.path().join("data/gitea-repositories/ada/app.git/hooks/post-receive.d/stall");
        fs::write(&hook, format!("#!/bin/sh\nrm \"$0\"\ncat {}\n", pipe.display())).unwrap();
        fs::set_permissions(hook, Permissions::from_mode(0o755)).unwrap();
        pipe
    }

    #[track_caller]
    fn call(&self, user: &str, request: &str, fields: Value) -> Value {
        let (method, path) = request.split_once(' ').unwrap();
        let mut curl = Command::new("curl");
        curl.args(
            "-sS --fail-with-body --noproxy * --retry 100 --retry-delay 1 --retry-connrefused".split(' '),
        )
        .args(["-X", method, "-u", &format!("{user}:{PASSWORD}"), "-H", "Content-Type: application/json"])
        .args(["--data-binary", &fields.to_string(), &format!("{}/api/v1{path}", self.url)]);
        curl.finish().exits(0).stdout.parse().unwrap_or_default()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Gitea is not to be run as root.
fn account() -> Option<u32> {
    rustix::process::getuid().is_root().then_some(NOBODY)
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut gitea = Command::new(folder.join("gitea"));
    gitea.args(arguments.split(' ')).arg("--config").arg(folder.join("app.ini")).current_dir(folder);
    gitea
        .env_clear()
        .env("PATH", "/usr/local/bin:/usr/bin:/bin")
        .env("HOME", folder)
        .env("GITEA_WORK_DIR", folder);
    if let Some(id) = account() {
        gitea.uid(id).gid(id).env("USER", "nobody");
    }
    gitea
}
