//! `yuctl chat`, on a pseudo-terminal and on a pipe.

use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use yu_tests::fake::{Fault, Turn};
use yu_tests::scene::{Launch, Scene, Terminal, Tether};

use crate::{PLAIN, assert_holds, play};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const CTRL_U: &str = "\x15";
const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";

fn open(scene: &Scene, words: &[&str]) -> Terminal {
    let chat = Terminal::start(scene.yuctl(words));
    chat.shows("/help lists");
    chat
}

fn enter(chat: &mut Terminal, line: &str) {
    chat.type_in(&format!("{line}\r"));
}

/// Enters a line, and waits for new output that holds `answer`.
#[track_caller]
fn ask(chat: &mut Terminal, line: &str, answer: &str) {
    enter(chat, line);
    chat.wait_for(answer);
}

#[track_caller]
fn leave(mut chat: Terminal) {
    chat.type_in(CTRL_D);
    assert_eq!(chat.exit_code(), Some(0));
}

#[test]
fn chinese_is_edited_by_character_and_each_message_continues_the_conversation() {
    let scene = Scene::repository(PLAIN);
    let script = scene.fake.script("修复错误");
    let mut chat = open(&scene, &[]);
    chat.type_in("修错误了\x7f\x1b[D\x1b[D复");
    chat.edits("> 修复错误", 6);
    script.reply(Turn::say("已经**修好**。"));
    ask(&mut chat, "", "answered");
    script.reply(Turn::say("不客气。"));
    ask(&mut chat, "谢谢", "answered");

    let screen = chat.shows("不客气。");
    assert_holds(&screen, &["› 修复错误\n\n已经修好。\n", "› 谢谢\n\n不客气。\n"]);
    assert_eq!(screen.matches("修复错误").count(), 1, "{screen}");
    let requests = script.requests();
    assert!(requests[1].prompt.starts_with(&requests[0].prompt) && requests[1].last().ends_with("谢谢"));
    leave(chat);
}

#[test]
fn several_lines_are_one_message_and_come_back_from_a_private_history() {
    let scene = Scene::repository(PLAIN);
    let script = scene.fake.script("first");
    let mut chat = open(&scene, &["chat"]);
    enter(&mut chat, "first\\");
    enter(&mut chat, "second\x1b\r\x1b[200~third\r\tfourth\x1b[201~");
    assert!(script.request().last().ends_with("first\nsecond\nthird\n\tfourth"));
    leave(chat);

    let mut chat = open(&scene, &["chat"]);
    chat.type_in(UP);
    chat.shows("> first\n  second\n  third");
    chat.type_in(CTRL_C);
    chat.edits(">", 2);
    enter(&mut chat, "\x12seco");
    chat.shows("> first\n  second\n  third");
    let history = scene.paths().state.join("chat-history").metadata().unwrap();
    assert_eq!(history.permissions().mode() & 0o777, 0o600);
}

#[test]
fn tab_completes_commands_and_the_files_that_git_does_not_ignore() {
    let scene = Scene::repository(&[("src/解析.rs", ""), (".gitignore", "*.log\n")]);
    scene.write("src/解析.log", "");
    let mut chat = open(&scene, &["chat"]);
    for (keys, line, column) in
        [("/com\t", "> /compact", 11), ("\x15see @s\t", "> see @src/", 11), ("\t", "> see @src/解析.rs", 19)]
    {
        chat.type_in(keys);
        chat.edits(line, column);
    }
}

#[test]
fn a_line_typed_during_a_run_steers_it_and_output_leaves_the_typing_alone() {
    let scene = Scene::repository(PLAIN);
    let script = scene.dialogue();
    let mut chat = open(&scene, &["chat"]);
    enter(&mut chat, script.task());
    script.request();
    chat.type_in("用制表");
    chat.edits("> 用制表", 8);
    script.reply(Turn::read("a.txt").saying("Looking."));
    script.request();
    chat.shows("read a.txt");
    chat.edits("> 用制表", 8);
    ask(&mut chat, "符", "next: ");
    script.reply(Turn::read("a.txt"));
    assert_eq!(script.request().last(), "用制表符");
    chat.shows("› 用制表符");
}

#[test]
fn an_interrupt_keeps_the_session_and_gives_back_the_words_that_were_not_heard() {
    for key in [ESC, CTRL_C] {
        let scene = Scene::repository(PLAIN);
        let script = scene.script([Turn::say("Streaming").with(Fault::Stall), Turn::say("Again.")]);
        let mut chat = open(&scene, &["chat"]);
        ask(&mut chat, script.task(), "Streaming");
        ask(&mut chat, "use tabs", "next: ");
        chat.type_in(key);
        chat.wait_for("cancelled");
        chat.edits("> use tabs", 10);
        ask(&mut chat, "", "answered");
        let prompt = script.requests().pop().unwrap().prompt;
        assert_eq!([script.task(), "use tabs"].map(|words| prompt.matches(words).count()), [1, 1]);
    }
}

#[test]
fn ctrl_c_clears_the_line_and_twice_on_an_empty_one_leaves() {
    let scene = Scene::repository(PLAIN);
    let mut chat = open(&scene, &["chat"]);
    chat.type_in("draft");
    chat.edits("> draft", 7);
    chat.type_in(CTRL_C);
    chat.edits(">", 2);
    chat.type_in(CTRL_C);
    chat.shows("Ctrl-C again to leave");
    chat.type_in(CTRL_C);
    assert_eq!(chat.exit_code(), Some(0));
    assert!(chat.shows("session resume").trim_end().ends_with("this conversation."));
}

#[test]
fn a_signal_leaves_the_terminal_as_it_was() {
    let scene = Scene::repository(PLAIN);
    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::INT, 130)] {
        let mut chat = open(&scene, &["chat"]);
        chat.signal(signal);
        assert_eq!(chat.exit_code(), Some(code));
    }
}

#[test]
fn only_a_line_begun_under_a_question_answers_it() {
    let scene = Scene::repository(PLAIN);
    let mut script = scene.dialogue();
    let mut chat = open(&scene, &["--ask"]);
    enter(&mut chat, script.task());
    script.request();
    chat.type_in("y");
    chat.edits("> y", 3);
    script.end_with([Turn::bash("touch no"), Turn::bash("touch yes")]);
    chat.wait_for("touch no");
    chat.wait_for("then Enter");
    ask(&mut chat, "", "next: ");
    ask(&mut chat, "n", "touch yes");
    chat.wait_for("then Enter");
    ask(&mut chat, "y", "unverified");
    assert_eq!(scene.git(&["status", "--porcelain"]), "?? yes\n");
}

#[test]
fn the_commands_act_on_the_session() {
    let scene = Scene::repository(PLAIN);
    let script = scene.script([Turn::bash("echo two > a.txt")]);
    let mut chat = open(&scene, &["chat", "--check", "true"]);
    for (line, answer) in [
        ("/help", "Alt-Enter"),
        ("/dfif", "The nearest is /diff."),
        ("/undo", "no recent run"),
        (script.task(), "verified"),
        ("Thanks.", "answered"),
        ("/diff", "+two"),
        ("/undo", "done"),
        ("/cost", "in 3 runs"),
        ("/model deepseek-v4-pro", "The cache is lost"),
        ("Once more.", "answered"),
    ] {
        ask(&mut chat, line, answer);
    }
    assert_eq!(scene.read("a.txt"), "one\n");
    assert_eq!(script.requests().pop().unwrap().body["model"], "deepseek-v4-pro");
    ask(&mut chat, "/compact", "Compacted");
    chat.wait_for("done");

    let first = scene.yuctl(&["session", "list", "--json"]).finish().last()["session"].clone();
    let fresh = scene.script([]);
    ask(&mut chat, "/new", "/help lists");
    ask(&mut chat, "/agent nobody", "no agent type `nobody`");
    ask(&mut chat, "/agent doc", "the doc agent");
    ask(&mut chat, fresh.task(), "answered");
    assert_holds(fresh.requests()[0].last(), &["Role: doc"]);
    assert!(!fresh.requests()[0].prompt.contains(script.task()));
    ask(&mut chat, "/sessions", first.as_str().unwrap());
    ask(&mut chat, &format!("/sessions {}", first.as_str().unwrap()), "Once more.");
}

#[test]
fn two_terminals_see_one_session_and_leaving_cancels_nothing() {
    let scene = Scene::repository(PLAIN);
    let session = play(&scene, [Turn::say("Earlier.")]).0.last()["session"].clone();
    let mut first = open(&scene, &["chat", "--continue"]);
    let second = open(&scene, &["session", "resume", session.as_str().unwrap()]);
    let script = scene.dialogue();
    enter(&mut first, script.task());
    script.reply(Turn::read("a.txt"));
    assert_holds(&second.shows("read a.txt"), &["Earlier.", script.task()]);
    leave(second);
    script.reply(Turn::say("Finished."));
    first.wait_for("answered");
}

#[test]
fn what_commands_leave_running_lasts_until_the_chat_closes() {
    let scene = Scene::repository(PLAIN);
    let tether = Tether::new(&scene);
    let start = Turn::bash("exec 9>tether; nohup sleep 600 >/dev/null 2>&1 & echo $! > $TMPDIR/pid");
    let script = scene.script([start, Turn::done(), Turn::bash("kill -0 $(cat $TMPDIR/pid) && echo alive")]);
    let mut chat = open(&scene, &["chat"]);
    ask(&mut chat, script.task(), "answered");
    let held = tether.held();
    ask(&mut chat, "Is it there?", "answered");
    assert_holds(script.requests()[3].last(), &["alive"]);
    leave(chat);
    held.released();
}

#[test]
fn a_chat_carries_on_after_a_crash_and_after_a_stop() {
    let scene = Scene::repository(PLAIN);
    let script = scene.script([Turn::say("Streaming").with(Fault::Stall), Turn::say("Back.")]);
    let mut chat = open(&scene, &["chat"]);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    ask(&mut chat, script.task(), "Streaming");
    chat.type_in("draft");
    let pid = scene.yuctl(&["daemon", "status", "--json"]).finish().last()["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    assert_holds(&chat.shows("answered"), &["resumed", "Back."]);
    chat.edits("> draft", 7);
    chat.type_in(CTRL_U);
    leave(chat);
}

#[test]
fn without_a_terminal_each_line_is_a_message_and_the_bare_command_is_a_usage_error() {
    let scene = Scene::repository(PLAIN);
    scene.yuctl(&[]).finish().exits(2).complains(&["Usage"]);
    let script = scene.script([Turn::say("One."), Turn::say("二。")]);
    let input = format!("{}\n\n再来\r\n/cost\n/nwe\nnever sent", script.task());
    let output = scene.yuctl(&["chat"]).start_with_input(input.as_bytes()).wait();
    assert_holds(&output.exits(2).complains(&["nearest is /new"]).stdout, &["One.\n二。\n", "in 2 runs"]);
    assert!(script.requests()[1].last().ends_with("再来"));

    let output = scene.yuctl(&["chat", "--continue", "--json"]).start_with_input(b"/cost\nmore").wait();
    assert_eq!(output.exits(0).fields("started", "task"), ["more"]);
}
