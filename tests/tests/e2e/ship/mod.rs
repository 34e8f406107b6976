//! Shipments to a bare repository beside the project.

mod backends;
mod checkouts;
pub mod pulls;
mod reactions;
mod recovery;
mod scan;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Output, Scene};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, run_id};

const FIX: &str = "echo two > a.txt";
const COMMIT: &str = "git -c user.name=Agent -c user.email=agent@example.com commit -q";

/// A scene whose project was cloned to `origin.git`.
struct Port {
    scene: Scene,
    origin: PathBuf,
}

impl Port {
    fn new(files: &[(&str, &str)]) -> Self {
        let scene = Scene::repository(files);
        let origin = scene.root.join("origin.git");
        scene.git(&["clone", "--quiet", "--bare", ".", origin.to_str().unwrap()]);
        Self { scene, origin }
    }

    fn command(&self, script: &Script, branch: &str) -> Command {
        self.scene.yuctl(&[
            "ship",
            script.task(),
            "--json",
            "--no-pr",
            "--repo",
            "../origin.git",
            "--branch",
            branch,
        ])
    }

    fn ship(&self, turns: impl IntoIterator<Item = Turn>) -> Output {
        self.command(&self.scene.script(turns), "fix").finish()
    }

    fn yuctl(&self, arguments: &[&str]) -> Output {
        self.scene.yuctl(arguments).arg("--json").finish()
    }

    #[track_caller]
    fn remote(&self, arguments: &[&str]) -> String {
        self.scene.git(&[&["-C", self.origin.to_str().unwrap()], arguments].concat())
    }

    fn branches(&self) -> String {
        self.remote(&["branch", "--format=%(refname:short)"])
    }

    fn configure(&self, repo: &str) {
        self.scene.configure(&format!("[repos.app]\nurl = '{}'\n{repo}", self.origin.display()));
    }

    fn hook(&self, name: &str, script: &str) {
        let path = self.origin.join("hooks").join(name);
        self.scene.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
}

fn shipment(output: &Output) -> Value {
    output.last()["shipment"].clone()
}

#[test]
fn verified_work_is_pushed_as_one_commit_without_litter_or_ignored_files() {
    let check = "test:\n\t@echo ran > litter.txt; grep -q two a.txt\n";
    let port = Port::new(&[("a.txt", "one\n"), ("old/b", ""), (".gitignore", ".env\n"), ("Makefile", check)]);
    let script = port.scene.script([
        Turn::bash("echo three > a.txt; rm -r old; ln -s a.txt old; echo > ':run me'; chmod +x ':run me'"),
        Turn::write(".env", "A=1\n"),
        Turn::done(),
        Turn::bash(FIX),
    ]);
    let output = port.command(&script, "agent/x").finish();
    assert_ends(&output, 0, "verified", "finished");
    let listing = port.remote(&["ls-tree", "-r", "--format=%(objectmode) %(path)", "agent/x"]);
    assert_eq!(listing, "100644 .gitignore\n100755 :run me\n100644 Makefile\n100644 a.txt\n120000 old\n");
    assert_eq!(port.remote(&["log", "--format=%an %s", "agent/x"]), "yu Fix bug number 1.\nAda Start\n");
    assert_eq!([port.remote(&["show", "main:a.txt"]), port.scene.read("a.txt")], ["one\n"; 2]);

    let (shipment, run) = (shipment(&output), run_id(&output));
    let pushed = port.remote(&["rev-parse", "agent/x"]);
    assert_eq!(
        [&shipment["state"], &shipment["pushed"], &shipment["checkout"]],
        ["pushed", pushed.trim(), ""]
    );
    assert_eq!(port.yuctl(&["ship", "status", &run]).last(), shipment);
    assert_eq!(
        [&["list"][..], &["list", "--all"]].map(|it| port.yuctl(&[&["ship"], it].concat()).lines().len()),
        [0, 1]
    );
    assert_holds(&port.scene.yuctl(&["diff", &run]).finish().stdout, &["+two"]);
    port.yuctl(&["undo", &run]).exits(2).complains(&["has not touched your files"]);
}

#[test]
fn the_agents_own_commits_are_kept_and_what_it_left_uncommitted_follows_them() {
    let port = Port::new(CHECKED);
    let work = format!("git log --oneline && echo b > b.txt && git add -A && {COMMIT} -m 'Add b' && {FIX}");
    assert_ends(&port.ship([Turn::bash(&work)]), 0, "verified", "finished");
    assert_eq!(
        port.remote(&["log", "--format=%s", "--name-only", "main..fix"]),
        "Fix bug number 1.\n\na.txt\nAdd b\n\nb.txt\n"
    );
}

#[test]
fn history_that_the_agent_rewrote_is_not_pushed() {
    let port = Port::new(CHECKED);
    assert_ends(
        &port.ship([Turn::bash(&format!("{FIX}; {COMMIT} -a --amend -m Mine"))]),
        0,
        "verified",
        "finished",
    );
    assert_eq!(port.remote(&["log", "--format=%s", "fix"]), "Fix bug number 1.\nStart\n");
}

#[test]
fn failing_work_is_kept_and_can_be_resumed() {
    let port = Port::new(CHECKED);
    let turns = [Turn::bash("echo three > a.txt")].into_iter().chain([(); 4].map(|()| Turn::done()));
    let output = port.ship(turns.chain([Turn::bash(FIX)]));
    assert_ends(&output, 1, "failed", "check_failed");
    assert_eq!(port.branches(), "main\n");
    assert_holds(&port.scene.yuctl(&["diff", &run_id(&output)]).finish().stdout, &["+three"]);

    assert_ends(&port.yuctl(&["resume", &run_id(&output)]), 0, "verified", "finished");
    assert_eq!(port.remote(&["show", "fix:a.txt"]), "two\n");
}

#[test]
fn unverified_work_is_pushed_only_once_the_user_allows_that() {
    let port = Port::new(PLAIN);
    let output = port.ship([Turn::bash(FIX)]);
    assert_ends(&output, 4, "unverified", "finished");
    assert_eq!(port.branches(), "main\n");

    port.yuctl(&["ship", "allow", &run_id(&output), "--unverified"]).exits(0);
    assert_ends(&port.yuctl(&["resume", &run_id(&output)]), 4, "unverified", "finished");
    assert_eq!(port.remote(&["show", "fix:a.txt"]), "two\n");
}

#[test]
fn with_nothing_changed_nothing_is_pushed() {
    let port = Port::new(CHECKED);
    let output = port.ship([]);
    assert_ends(&output, 0, "answered", "finished");
    assert_eq!((shipment(&output)["state"].clone(), port.branches()), (json!("empty"), "main\n".into()));
}

#[test]
fn a_branch_with_other_work_is_never_overwritten() {
    let port = Port::new(CHECKED);
    let script = port.scene.dialogue();
    let running = port.command(&script, "fix").start();
    script.request();
    port.scene.git(&["commit", "--quiet", "--allow-empty", "--message=Theirs"]);
    port.scene.git(&["push", "--quiet", "../origin.git", "main:fix"]);
    [Turn::bash(FIX), Turn::done()].into_iter().for_each(|turn| script.reply(turn));
    assert_ends(&running.wait(), 1, "failed", "blocked");

    let second = port.scene.script([]);
    assert_ends(&port.command(&second, "fix").finish(), 1, "failed", "blocked");
    assert_eq!(
        (second.requests().len(), port.remote(&["log", "--format=%s", "fix"])),
        (0, "Theirs\nStart\n".into())
    );
}

#[test]
fn a_request_that_cannot_work_is_refused_before_a_run_exists() {
    let port = Port::new(CHECKED);
    for (flags, complaint) in [
        ("--no-pr --repo nowhere", "there is no repository `nowhere`"),
        ("--no-pr --repo ..", "cannot read the repository"),
        ("--no-pr --repo ../origin.git --base gone", "has no branch `gone`"),
        ("--no-pr --repo ../origin.git --branch main", "never pushes"),
        ("--no-pr --repo ../origin.git --branch a..b", "cannot be a branch's name"),
        ("--no-pr --repo ../origin.git --backend nobody", "backend `nobody`"),
        ("--repo ../origin.git", "--no-pr"),
    ] {
        port.scene
            .yuctl(&["ship", "Fix it"])
            .args(flags.split(' '))
            .finish()
            .exits(2)
            .complains(&[complaint]);
    }
    assert_eq!(port.yuctl(&["ps", "--all"]).stdout, "");
}

#[test]
fn a_named_repository_brings_its_branch_set_up_and_check() {
    let port = Port::new(PLAIN);
    port.remote(&["branch", "develop"]);
    port.configure("default_branch = 'develop'\nsetup = 'echo \"key=$DEEPSEEK_API_KEY\" > made'\ncheck = 'grep -qx key= made'");
    let output = port
        .scene
        .yuctl(&["ship", port.scene.script([Turn::bash(FIX)]).task(), "--repo", "app", "--no-pr", "--json"])
        .finish();
    assert_ends(&output, 0, "verified", "finished");
    let branch = format!("yu/fix-bug-number-{}", run_id(&output));
    assert_eq!([&shipment(&output)["base"], &output.last()["files"]], [&json!("develop"), &json!(["a.txt"])]);
    assert_eq!(port.remote(&["diff", "--name-only", "develop", &branch]), "a.txt\n");

    port.configure("setup = 'echo no registry; false'");
    port.ship([]).exits(1).complains(&["set-up", "no registry"]);
}
