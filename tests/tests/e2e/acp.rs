//! `yuctl acp`, as an editor meets it.

use serde_json::{Value, json};
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Peer, Scene, Tether};

use crate::mcp::{SERVER, tool};
use crate::recovery::crash_daemon;
use crate::{CHECKED, PLAIN, assert_holds};

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

struct Editor {
    peer: Peer,
    session: Value,
}

fn connect(scene: &Scene) -> Peer {
    let mut peer = Peer::start(scene.yuctl(&["acp"]).current_dir(&scene.root));
    assert_eq!(peer.ask("initialize", json!({"protocolVersion": 1}))["protocolVersion"], 1);
    peer
}

impl Editor {
    fn open(scene: &Scene, servers: Value) -> Self {
        let mut peer = connect(scene);
        let session =
            peer.ask("session/new", json!({"cwd": scene.work, "mcpServers": servers}))["sessionId"].take();
        Self { peer, session }
    }

    fn send(&mut self, script: &Script) -> u64 {
        let prompt = json!([{"type": "text", "text": script.task()}]);
        self.peer.send("session/prompt", json!({"sessionId": self.session, "prompt": prompt}))
    }

    fn prompt(&mut self, script: &Script) -> Value {
        let prompt = self.send(script);
        self.peer.answer_to(prompt)
    }

    /// Picks the first option of this kind in the next request for permission, and returns that request.
    fn choose(&mut self, kind: &str) -> Value {
        let request = self.peer.next("session/request_permission");
        let option =
            request["params"]["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
        let outcome = json!({"outcome": "selected", "optionId": option.unwrap()["optionId"]});
        self.peer.respond(&request, json!({ "outcome": outcome }));
        request["params"].clone()
    }

    fn updates(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let updates = self.peer.heard.iter().map(|message| &message["params"]["update"]);
        updates.filter(move |update| update["sessionUpdate"] == kind)
    }

    fn text(&self, kind: &str) -> String {
        self.updates(kind).map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }
}

#[test]
fn a_prompt_shows_thoughts_calls_with_their_diffs_the_answer_and_the_verdict() {
    let scene = Scene::repository(CHECKED);
    let mut editor = Editor::open(&scene, json!([]));
    let turns = [Turn::read("a.txt"), Turn::edit("a.txt", "one", "two"), Turn::say("Changed it.")];
    let script = scene
        .script(turns.into_iter().zip(["Look. ", "改。", "Tell."]).map(|(turn, why)| turn.thinking(why)));
    assert_eq!(editor.prompt(&script), json!({"stopReason": "end_turn"}));

    assert_eq!(editor.text("agent_thought_chunk"), "Look. 改。Tell.");
    assert!(editor.text("agent_message_chunk").starts_with("Changed it.\n\n```\n✓ verified"));
    assert_eq!(editor.text("user_message_chunk"), "");
    let calls: Vec<_> = editor.updates("tool_call").map(|call| [&call["title"], &call["kind"]]).collect();
    assert_eq!(calls, [["read a.txt", "read"], ["edit a.txt", "edit"], ["check make test", "execute"]]);
    let edit = &editor.updates("tool_call").nth(1).unwrap()["toolCallId"];
    let last =
        editor.updates("tool_call_update").filter(|update| update["toolCallId"] == *edit).last().unwrap();
    let diff =
        json!({"type": "diff", "path": scene.work.join("a.txt"), "oldText": "one\n", "newText": "two\n"});
    assert_eq!(last["content"][1], diff);
    assert_eq!(editor.peer.leave(), Some(0));
}

#[test]
fn mentions_and_images_reach_the_model() {
    let scene = Scene::repository(PLAIN);
    let (mut editor, script) = (Editor::open(&scene, json!([])), scene.script([]));
    let uri = format!("file://{}/a.txt", scene.work.display());
    let prompt = json!([
        {"type": "text", "text": script.task()},
        {"type": "resource", "resource": {"uri": uri, "text": "not yet saved"}},
        {"type": "image", "mimeType": "image/png", "data": PNG},
    ]);
    let answer = editor.peer.ask("session/prompt", json!({"sessionId": editor.session, "prompt": prompt}));
    assert_eq!(answer, json!({"stopReason": "end_turn"}));
    assert_holds(&script.requests()[0].raw, &["@a.txt", "not yet saved", PNG]);
}

#[test]
fn an_edit_waits_for_the_editors_permission_or_a_terminals() {
    let scene = Scene::repository(PLAIN);
    let mut editor = Editor::open(&scene, json!([]));
    editor.peer.ask("session/set_mode", json!({"sessionId": editor.session, "modeId": "ask"}));
    let prompt = editor.send(&scene.script(["b", "c", "d"].map(|name| Turn::write(name, "new\n"))));
    let asked = editor.choose("reject_once");
    assert_eq!(asked["toolCall"]["toolCallId"], editor.updates("tool_call").next().unwrap()["toolCallId"]);
    assert_eq!(asked["toolCall"]["content"][1]["newText"], "new\n");
    editor.choose("allow_once");

    let unanswered = editor.peer.next("session/request_permission");
    let question = scene.yuctl(&["approvals", "--json"]).finish().last();
    scene.yuctl(&["approve", question["id"].as_str().unwrap()]).finish().exits(0);
    assert_eq!(editor.peer.answer_to(prompt), json!({"stopReason": "end_turn"}));
    assert_eq!(
        (unanswered["params"]["toolCall"]["title"].as_str(), scene.git(&["status", "-s"])),
        (Some("edit d"), "?? c\n?? d\n".into())
    );
}

#[test]
fn a_cancel_ends_the_turn_and_its_commands_and_the_session_goes_on() {
    let scene = Scene::folder(PLAIN);
    let (mut editor, tether) = (Editor::open(&scene, json!([])), Tether::new(&scene));
    let prompt = editor.send(&scene.script([Turn::bash("exec 9>tether; sleep 600")]));
    let held = tether.held();
    editor.peer.notify("session/cancel", json!({"sessionId": editor.session}));
    assert_eq!(editor.peer.answer_to(prompt), json!({"stopReason": "cancelled"}));
    held.released();
    assert_eq!(editor.updates("tool_call_update").last().unwrap()["status"], "failed");
    assert_eq!(editor.prompt(&scene.script([])), json!({"stopReason": "end_turn"}));
}

#[test]
fn a_loaded_session_is_replayed_and_shows_what_a_terminal_adds() {
    let scene = Scene::repository(PLAIN);
    let first = scene.script([Turn::say("First.")]);
    let session = scene.run(&first).finish().last()["session"].take();
    let mut editor = Editor { peer: connect(&scene), session };
    let listed = editor.peer.ask("session/list", json!({"cwd": scene.work}));
    assert_eq!(
        listed["sessions"],
        json!([{"sessionId": editor.session, "cwd": scene.work, "title": first.task()}])
    );
    editor
        .peer
        .ask("session/load", json!({"sessionId": editor.session, "cwd": scene.work, "mcpServers": []}));
    assert_eq!(
        [editor.text("user_message_chunk"), editor.text("agent_message_chunk")],
        [first.task(), "First."]
    );

    let second = scene.script([Turn::say("Second.")]);
    scene.run(&second).arg("--continue").finish().exits(0);
    let third = scene.script([Turn::say("Third.")]);
    editor.prompt(&third);
    assert_eq!(editor.text("user_message_chunk"), [first.task(), second.task()].concat());
    assert_eq!(editor.text("agent_message_chunk"), "First.Second.Third.");
    assert_holds(&third.requests()[0].prompt, &["First.", "Second."]);
}

#[test]
fn a_turn_outlives_a_killed_daemon_with_the_editors_servers_and_questions() {
    let scene = Scene::repository(PLAIN);
    let servers =
        json!([{"name": "s", "command": SERVER, "args": [], "env": [{"name": "MINE", "value": "${kept}"}]}]);
    let (mut editor, mut script) = (Editor::open(&scene, servers), scene.dialogue());
    let prompt = editor.send(&script);
    script.reply(tool("save", "never"));
    editor.peer.next("session/request_permission");
    crash_daemon(&scene);
    script.end_with([tool("variable", "MINE"), tool("save", "two\n")]);
    editor.choose("allow_once");
    assert_eq!(editor.peer.answer_to(prompt), json!({"stopReason": "end_turn"}));
    assert_holds(&script.requests().pop().unwrap().prompt, &["${kept} (7)", "Saved."]);
    assert_eq!((editor.updates("tool_call").count(), scene.read("a.txt")), (3, "two\n".into()));
}

#[test]
fn what_cannot_be_done_is_an_error_that_says_what_to_do() {
    let scene = Scene::repository(PLAIN);
    let mut peer = Peer::start(scene.yuctl(&["acp"]).env_remove("DEEPSEEK_API_KEY"));
    peer.ask("initialize", json!({"protocolVersion": 1}));
    let mut open = |folder| peer.ask("session/new", json!({"cwd": folder, "mcpServers": []}));
    assert_holds(open(scene.root.join("home"))["message"].as_str().unwrap(), &["home folder"]);
    let session = open(scene.work.clone())["sessionId"].take();
    let mut editor = Editor { peer, session };
    assert_holds(
        editor.prompt(&scene.script([]))["message"].as_str().unwrap(),
        &["no API key", "yuctl login"],
    );
    editor.peer.ask("session/close", json!({"sessionId": editor.session}));
    assert_holds(editor.prompt(&scene.script([]))["message"].as_str().unwrap(), &["is not open"]);
}
