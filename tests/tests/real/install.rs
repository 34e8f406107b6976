//! Each way to install yu, through to a verified fix outside the checkout by a user who is not root.
//!
//! Whoever runs the tests compiles, in the debug profile and on the dependencies that they have built already.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::checkout;

const NOBODY: u32 = 65534;
const FROM_A_PATH: &str = r#"for crate in yuctl yud; do cargo install --debug --locked --root "$PREFIX" --path "$CHECKOUT/$crate"; done"#;

/// Someone with a project to fix, and a prefix to install into.
struct Newcomer(Scene);

impl Newcomer {
    fn new() -> Self {
        Self(Scene::repository(&[("a.txt", "one\n"), ("Makefile", "test:\n\tgrep -q two a.txt\n")]))
    }

    /// Runs a script with `$CHECKOUT` and `$PREFIX` as the user of the tests, and without their time limit.
    #[track_caller]
    fn install(&self, script: &str) {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let mut bash = Command::new("bash");
        // Build scripts watch these, and would run again if they saw this package's.
        let own = |name: &OsStr| {
            ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.to_string_lossy().starts_with(start))
        };
        bash.env_clear().envs(std::env::vars_os().filter(|(name, _)| !own(name)));
        bash.args(["-euc", script]).current_dir(&self.0.root);
        bash.env("CHECKOUT", checkout())
            .env("PREFIX", self.0.root.join("home/.local"))
            .env("SCRATCH", scratch);
        // Only the intermediate files are shared, so that the programs that other tests run stay in place.
        bash.env("CARGO_BUILD_BUILD_DIR", scratch.parent().unwrap())
            .env("CARGO_TARGET_DIR", scratch.join("install"));
        let output = bash.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        if rustix::process::geteuid().is_root() {
            self.0
                .command("chown")
                .args(["-R", &format!("{NOBODY}:{NOBODY}")])
                .arg(&self.0.root)
                .finish()
                .exits(0);
        }
    }

    /// A shell with the prefix and the system's folders on `PATH`, and yu's files where XDG puts them.
    fn shell(&self, script: &str) -> Command {
        let mut bash = self.0.command("/bin/bash");
        let path = format!("{}/home/.local/bin:/usr/bin:/bin", self.0.root.display());
        bash.args(["-ec", script]).env("PATH", path).env_remove("YU_HOME");
        if rustix::process::geteuid().is_root() {
            bash.uid(NOBODY).gid(NOBODY);
        }
        bash
    }

    /// Goes from no key to a verified fix.
    #[track_caller]
    fn gets_going_with(&self, program: &str) {
        let script =
            self.0.script([Turn::read("a.txt"), Turn::edit("a.txt", "one", "two"), Turn::bash("id -u")]);
        let run = || {
            let mut run = self.shell(&format!("{program} '{}'", script.task()));
            run.env_remove("DEEPSEEK_API_KEY").finish()
        };
        assert_eq!(run().exits(3).complains(&["yuctl login"]).stderr.lines().count(), 2);
        self.shell(&format!("{program} login <<<$DEEPSEEK_API_KEY")).finish().exits(0);
        run().exits(0).complains(&["verified"]);
        assert_eq!(self.0.read("a.txt"), "two\n");
        assert!(!script.requests()[3].last().lines().any(|line| line == "0"), "the commands ran as root");
    }
}

impl Drop for Newcomer {
    fn drop(&mut self) {
        let _ = self.shell("yuctl daemon stop").finish();
    }
}

#[test]
fn cargo_installs_from_a_path() {
    let user = Newcomer::new();
    user.install(FROM_A_PATH);
    user.gets_going_with("yuctl");
}

#[test]
fn cargo_installs_from_a_git_url() {
    // Cargo takes its git checkouts never to change, so it would reuse what older sources left in the shared folder.
    Newcomer::new().install(FROM_A_PATH);
    let user = Newcomer::new();
    // A repository of its own has what is not yet committed too. Its place and dates are fixed for cargo's cache.
    user.install(
        r#"export GIT_DIR=$SCRATCH/yu.git GIT_{AUTHOR,COMMITTER}_{NAME=Ada,EMAIL=ada@example.com,DATE=2027-01-01T00:00Z}
        rm -rf "$GIT_DIR"
        git init --quiet --bare
        git -C "$CHECKOUT" --work-tree=. add --all
        git update-ref HEAD "$(git commit-tree --no-gpg-sign -m yu "$(git write-tree)")"
        unset GIT_DIR
        cargo install --debug --locked --root "$PREFIX" --git "file://$SCRATCH/yu.git" yuctl yud"#,
    );
    user.gets_going_with("yuctl");
}

#[test]
fn the_archive_installs_both_programs_the_short_name_completions_pages_and_units() {
    let user = Newcomer::new();
    user.install(r#""$CHECKOUT/dist/archive.sh" download --debug"#);
    let unpack = "cd ../download; sha256sum --check yu-*.sha256
        mkdir -p ~/.local && tar -xzf yu-*.tar.gz -C ~/.local --strip-components=1";
    user.shell(unpack).finish().exits(0);
    user.gets_going_with("yu");

    let complete = r#"for name in yu yuctl; do
            source ~/.local/share/bash-completion/completions/$name
            function=$(complete -p $name | sed 's/.*-F //; s/ .*//')
            COMP_WORDS=($name daemon sto) COMP_CWORD=2
            $function $name sto daemon; echo "${COMPREPLY[@]}"
        done"#;
    assert_eq!(user.shell(complete).finish().exits(0).stdout, "stop\nstop\n");
    for (page, words) in [("yu", "coding agent"), ("yuctl-daemon-stop", "SYNOPSIS"), ("yud", "YU_HOME")] {
        let shown = user.shell(&format!("man {page}")).finish();
        assert!(shown.exits(0).stdout.contains(words), "{shown}");
    }
    let verify = "XDG_RUNTIME_DIR=~ systemd-analyze --user verify yud.service yud.socket";
    user.shell(verify).finish().exits(0);
}
