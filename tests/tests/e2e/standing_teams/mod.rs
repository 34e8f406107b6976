//! Standing teams: their life, their mail, their limits and their board.

mod board;
mod crashes;
mod limits;
mod mail;

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use yu_tests::fake::{Request, Script, Turn};
use yu_tests::scene::{Launch, Output, Scene};

use crate::{CHECKED, PLAIN};

/// A scene with a team called `crew`.
struct Crew {
    scene: Scene,
}

impl Crew {
    fn new(files: &[(&str, &str)], members_and_flags: &[&str]) -> Self {
        let crew = Self { scene: Scene::repository(files) };
        crew.command("create", members_and_flags).finish().exits(0);
        crew
    }

    fn command(&self, verb: &str, rest: &[&str]) -> Command {
        self.scene.yuctl(&[&["team", verb, "crew", "--json"], rest].concat())
    }

    /// The model's side of all of a member's runs.
    fn member(&self, name: &str) -> Script {
        self.scene.fake.script(&format!("You are {name} in the team"))
    }

    #[track_caller]
    fn send(&self, to: &str, text: &str) {
        self.command("send", &[to, text]).finish().exits(0);
    }

    fn task(&self, words: &[&str]) -> Output {
        self.command("task", words).finish()
    }

    #[track_caller]
    fn status(&self) -> Value {
        self.command("status", &[]).finish().exits(0).last()
    }

    /// One field of each member.
    #[track_caller]
    fn each(&self, field: &str) -> Value {
        self.status()["members"].as_array().unwrap().iter().map(|member| member[field].clone()).collect()
    }

    fn tail(&self) -> Tail {
        let mut child = self.command("tail", &[]).stdout(Stdio::piped()).spawn().unwrap();
        Tail { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }
}

/// A `yuctl team tail` whose lines are read as they come.
struct Tail {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Iterator for Tail {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        Some(self.lines.next()?.unwrap().parse().unwrap())
    }
}

impl Tail {
    /// The next final answer of any member.
    fn answer(&mut self) -> Value {
        self.find(|mail| !mail["outcome"].is_null()).unwrap()
    }

    fn notice(&mut self) -> String {
        self.find(|mail| mail["from"] == "yu").unwrap()["text"].as_str().unwrap().into()
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn team_send(to: &str, text: &str) -> Turn {
    Turn::using("team_send", json!({ "to": to, "text": text }))
}

/// All the mail in a request, in order.
fn heard(request: &Request) -> Vec<&str> {
    let said = request.messages().iter().filter(|message| message["role"] == "user");
    said.flat_map(|message| message["content"].as_str().unwrap().lines())
        .filter(|line| line.starts_with("From "))
        .collect()
}

fn has_acted(request: &Request) -> bool {
    request.messages().last().unwrap()["role"] == "tool"
}

#[test]
fn a_team_is_created_shut_down_and_deleted_and_makes_no_other_move() {
    let crew = Crew::new(PLAIN, &["lead:plan", "coder:coding"]);
    let (scene, team) = (&crew.scene, crew.status());
    let id = team["team"].as_str().unwrap();
    assert_eq!((&team["state"], crew.each("state")), (&json!("active"), json!(["idle", "idle"])));
    assert_eq!(scene.yuctl(&["team", "list", "--json"]).finish().lines(), std::slice::from_ref(&team));
    assert_eq!(scene.yuctl(&["team", "status", id, "--json"]).finish().last(), team);

    crew.command("delete", &[]).finish().exits(2).complains(&["`active`", "yuctl team shutdown crew"]);
    assert_eq!(crew.command("shutdown", &[]).finish().last()["state"], "shutdown_requested");
    crew.command("shutdown", &[]).finish().exits(2);
    crew.command("send", &["coder", "Hello"]).finish().exits(2).complains(&["takes no mail"]);
    assert_eq!(crew.command("delete", &[]).finish().last()["state"], "deleted");
    crew.command("status", &[]).finish().exits(2).complains(&["no team `crew`"]);
    scene.yuctl(&["team", "delete", id]).finish().exits(2).complains(&["`deleted`"]);

    for members in [["a:coding", "a:plan"], ["a:coding", "b:wizard"]] {
        crew.command("create", &members)
            .finish()
            .exits(2)
            .complains(&["coding, doc, lsp, plan, review, search"]);
    }
    crew.command("create", &["a:coding", "--worktree"]).finish().exits(2);
    crew.command("create", &["a:coding"]).finish().exits(0);
    assert_eq!(scene.fake.connections(), 0);
}

#[test]
fn shutdown_lets_a_member_finish_its_step_and_its_work_outlasts_the_team() {
    let crew = Crew::new(CHECKED, &["coder:coding"]);
    let (coder, mut tail) = (crew.member("coder"), crew.tail());
    crew.send("coder", "Mend it");
    coder.request();
    crew.command("shutdown", &[]).finish().exits(0);
    assert_eq!(crew.each("state"), json!(["working"]));
    coder.reply(Turn::bash("echo two > a.txt").and(team_send("user", "Nearly there")));

    let rest: Vec<_> = tail.by_ref().skip(2).collect();
    assert_eq!(
        rest.iter().map(|mail| json!([mail["text"], mail["outcome"]])).collect::<Value>(),
        json!([["Nearly there", null], ["the team was shut down", "cancelled"]])
    );
    assert!(tail.child.wait().unwrap().success());
    crew.command("delete", &[]).finish().exits(0);
    assert_eq!((crew.scene.read("a.txt").as_str(), coder.requests().len()), ("two\n", 1));
    crew.scene.yuctl(&["undo", rest[1]["run"].as_str().unwrap()]).finish().exits(0);
    assert_eq!(crew.scene.read("a.txt"), "one\n");
}

#[test]
fn a_deletion_waits_for_the_member_that_still_works() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    let (coder, mut tail) = (crew.member("coder"), crew.tail());
    crew.send("coder", "Mend it");
    coder.request();
    tail.next().unwrap();
    crew.command("shutdown", &[]).finish().exits(0);
    let deleting = crew.command("delete", &[]).finish().last();
    assert_eq!(deleting["state"], "deleting");
    coder.reply(Turn::write("b.txt", "b"));
    tail.for_each(drop);
    let team =
        crew.scene.yuctl(&["team", "status", "--json", deleting["team"].as_str().unwrap()]).finish().last();
    assert_eq!((&team["state"], crew.scene.read("b.txt").as_str()), (&json!("deleted"), "b"));
}

#[test]
fn a_members_session_takes_only_mail_and_only_members_can_send_any() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    crew.member("coder").end_with([]);
    crew.send("coder", "Hello");
    crew.tail().answer();
    let (scene, sessions) = (&crew.scene, crew.each("session"));
    let session = sessions[0].as_str().unwrap();
    scene
        .yuctl(&["run", "--session", session, "Hi"])
        .finish()
        .exits(2)
        .complains(&["yuctl team send crew coder"]);
    scene.yuctl(&["session", "delete", session]).finish().exits(2).complains(&["team crew"]);
    scene.yuctl(&["run", "--continue", "Hi"]).finish().exits(2).complains(&["no session to continue"]);

    let (_, requests) = crate::play(scene, [team_send("coder", "Hi")]);
    assert!(!requests[0].prompt.contains("team_task"));
    crate::assert_holds(requests[1].last(), &["There is no tool `team_send`"]);
}
