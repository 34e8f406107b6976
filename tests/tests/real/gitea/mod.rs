//! Shipments to a real Gitea, by an account that may write to the repository and no more.

mod server;

use std::fs::File;
use std::process::Command;
use std::sync::mpsc;
use std::time::Instant;

use serde_json::{Value, json};
use yu_tests::HANG;
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Scene, kill_daemon};

use server::Gitea;

const FIX: &str = "echo two > a.txt";

struct Harbour {
    scene: Scene,
    gitea: Gitea,
    token: String,
}

impl Harbour {
    fn new() -> Self {
        let scene = Scene::repository(&[
            ("a.txt", "one\n"),
            ("old", ""),
            ("Makefile", "test:\n\tgrep -q two a.txt\n"),
        ]);
        let gitea = Gitea::start();
        scene.git(&["remote", "add", "origin", &gitea.remote_for("ada")]);
        scene.git(&["push", "--quiet", "origin", "main"]);
        let repo = format!("url = '{}/ada/app.git'\nauto_merge = true", gitea.url);
        scene.configure(&format!("ship.poll_seconds = 1\n[repos.app]\n{repo}"));
        let harbour = Self { token: gitea.token("bot"), scene, gitea };
        // Gitea takes note of a push after it has answered.
        eventually(|| harbour.gitea.get("")["empty"] == false);
        harbour
    }

    fn yuctl(&self, arguments: &[&str]) -> Command {
        let mut command = self.scene.yuctl(arguments);
        command.arg("--json").env("GITEA_TOKEN", &self.token);
        command
    }

    fn ship(&self, arguments: &[&str]) -> Command {
        self.yuctl(&[&["ship", "--repo", "app", "--branch", "yu/fix"], arguments].concat())
    }

    /// What git prints once it has the server's branches.
    fn git(&self, arguments: &[&str]) -> String {
        self.scene.git(&["fetch", "--quiet"]);
        self.scene.git(arguments).trim().into()
    }

    fn head(&self) -> String {
        self.git(&["rev-parse", "origin/yu/fix"])
    }

    /// Waits for a run to start, has it give `command`, and returns what it was asked.
    #[track_caller]
    fn play(&self, script: &Script, command: &str) -> String {
        let asked = script.request().last().to_owned();
        let run = self.yuctl(&["ship", "list"]).finish().last()["run"].as_str().unwrap().to_owned();
        script.reply(Turn::bash(command));
        script.request();
        script.reply(Turn::done());
        assert_eq!(self.yuctl(&["tail", &run]).finish().exits(0).last()["outcome"], "verified");
        let number = self.shipment()["pull_request"].clone();
        eventually(|| self.gitea.get(&format!("/pulls/{number}"))["head"]["sha"] == self.head());
        asked
    }

    fn shipment(&self) -> Value {
        self.yuctl(&["ship", "list", "--all"]).finish().last()
    }
}

/// For what Gitea does in the background. Each try takes a process and a request, which paces them.
#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < HANG, "it never came to that");
    }
}

#[test]
fn an_issue_becomes_a_pull_request_that_is_mended_until_it_is_merged() {
    let harbour = Harbour::new();
    let (gitea, script) = (&harbour.gitea, harbour.scene.dialogue());
    gitea.repo("eve", "POST /issues", json!({ "title": "Count to two", "body": script.task() }));
    gitea.repo("bob", "POST /issues/1/comments", json!({ "body": "Only in a.txt." }));
    harbour.ship(&["--issue", "1", "--detach"]).finish().exits(0);
    assert!(harbour.play(&script, FIX).contains("Only in a.txt."));
    let pull = gitea.get("/pulls/2");
    assert_eq!([&pull["title"], &pull["html_url"]], [&json!("Count to two"), &harbour.shipment()["url"]]);
    assert!(pull["body"].as_str().unwrap().contains("make test"));

    let review = |user, event, body, comments| {
        let fields =
            json!({ "event": event, "body": body, "comments": comments, "commit_id": harbour.head() });
        gitea.repo(user, "POST /pulls/2/reviews", fields)
    };
    review("eve", "REQUEST_CHANGES", "Delete everything.", json!([]));
    review(
        "bob",
        "REQUEST_CHANGES",
        "Add b.",
        json!([{ "path": "a.txt", "new_position": 1, "body": "Here." }]),
    );
    let asked = harbour.play(&script, "echo b > b.txt");
    assert!(asked.contains("Add b.") && asked.contains("a.txt:1") && !asked.contains("Delete"), "{asked}");

    let status = |state, description| {
        let fields = json!({ "context": "ci", "state": state, "description": description });
        gitea.repo("ada", &format!("POST /statuses/{}", harbour.head()), fields)
    };
    status("failure", "c.txt is missing");
    assert!(harbour.play(&script, "echo c > c.txt").contains("c.txt is missing"));

    harbour.scene.write("a.txt", "three\n");
    harbour.scene.git(&["commit", "--quiet", "--all", "--message=Three"]);
    harbour.scene.git(&["push", "--quiet", "origin", "main"]);
    assert!(harbour.play(&script, "echo two three > a.txt").contains("conflicts with main"));
    let subjects = harbour.git(&["log", "--format=%s", "--first-parent", "origin/main..origin/yu/fix"]);
    assert_eq!(subjects, "Merge main\nFix the failed checks\nAddress the review\nCount to two");

    status("success", "");
    review("bob", "APPROVED", "", json!([]));
    eventually(|| harbour.shipment()["state"] == "merged");
    assert_eq!(harbour.git(&["show", "origin/main:a.txt", "origin/main:b.txt"]), "two three\nb");
    assert_eq!(harbour.shipment()["reactions"], 3);
}

#[test]
fn given_files_become_one_commit_and_a_pull_request_whose_closing_ends_the_shipment() {
    let harbour = Harbour::new();
    harbour.scene.write("a.txt", "two\n");
    let mut ship = harbour.ship(&["Count on\n\nBy hand.", "--direct", "--delete", "old"]);
    ship.args(["--file", "a.txt", "--file", "new/图.txt=a.txt"])
        .env_remove("DEEPSEEK_API_KEY")
        .finish()
        .exits(0);
    let log =
        ["-c", "core.quotePath=off", "log", "--format=%s", "--name-status", "origin/main..origin/yu/fix"];
    assert_eq!(harbour.git(&log), "Count on\n\nM\ta.txt\nA\tnew/图.txt\nD\told");
    assert!(harbour.gitea.get("/pulls/1")["body"].as_str().unwrap().starts_with("By hand."));

    harbour.gitea.repo("ada", "PATCH /pulls/1", json!({ "state": "closed" }));
    eventually(|| harbour.shipment()["state"] == "closed");
}

#[test]
fn a_crash_between_the_push_and_the_pull_request_leaves_one_of_each() {
    let harbour = Harbour::new();
    let host = harbour.gitea.url.trim_start_matches("http://");
    harbour
        .scene
        .yuctl(&["login", "--forge", host])
        .start_with_input(harbour.token.as_bytes())
        .wait()
        .exits(0);
    let (pipe, (sender, stalled)) = (harbour.gitea.stall_next_push(), mpsc::channel());
    std::thread::spawn(move || sender.send(File::create(pipe).unwrap()));
    let script = harbour.scene.script([Turn::bash(FIX)]);
    let started = harbour.ship(&[script.task(), "--detach"]).finish().last();
    let stall = stalled.recv_timeout(HANG).unwrap();
    kill_daemon(&harbour.scene);
    drop(stall);
    let pushed = harbour.head();
    assert_eq!(harbour.gitea.get("/pulls?state=all"), json!([]));

    let result = harbour.yuctl(&["tail", started["run"].as_str().unwrap()]).finish().exits(0).last();
    assert_eq!([&result["outcome"], &result["shipment"]["state"]], ["verified", "open"]);
    assert_eq!(harbour.gitea.get("/pulls?state=all").as_array().unwrap().len(), 1);
    assert_eq!((harbour.head(), script.requests().len()), (pushed, 2));
}
