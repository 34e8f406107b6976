//! The MCP client, against a scripted server.

use std::fs;

use serde_json::{Value, json};
use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Scene, Tether};

use crate::pictures::pictures;
use crate::recovery::crash_daemon;
use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with};

pub const SERVER: &str = env!("CARGO_BIN_EXE_scripted-mcp-server");

fn scripted(scene: &Scene) -> Value {
    json!({"command": SERVER, "env": {"STARTS": scene.root.join("starts")}})
}

fn starts(scene: &Scene) -> usize {
    fs::read_to_string(scene.root.join("starts")).unwrap_or_default().lines().count()
}

fn define(scene: &Scene, servers: Value) {
    scene.write(scene.yu_home.join("mcp.config.json"), json!({ "mcpServers": servers }).to_string());
}

fn with_server(files: &[(&str, &str)]) -> Scene {
    let scene = Scene::repository(files);
    define(&scene, json!({"s": scripted(&scene)}));
    scene
}

pub fn tool(name: &str, text: &str) -> Turn {
    Turn::using(&format!("mcp.s.{name}"), json!({ "text": text }))
}

/// What the model was told after each of its replies but the last.
fn heard(requests: &[Request]) -> Vec<&str> {
    requests[1..].iter().map(|request| request.news()[0]).collect()
}

fn states(scene: &Scene) -> Vec<String> {
    let line =
        |server: &Value| ["name", "state", "last_error"].map(|key| server[key].as_str().unwrap()).join(" ");
    scene
        .yuctl(&["mcp", "list", "--json"])
        .finish()
        .exits(0)
        .lines()
        .iter()
        .map(|one| line(one).trim().into())
        .collect()
}

#[test]
fn a_server_starts_at_its_first_use_and_is_shared_between_runs_and_terminals() {
    let scene = with_server(PLAIN);
    let (_, unused) = play(&scene, []);
    assert_holds(&unused[0].prompt, &["mcp.s.*"]);
    assert_eq!((starts(&scene), states(&scene)), (0, vec!["s stopped".to_owned()]));

    let (_, first) = play(&scene, [tool("shout", "one")]);
    let second = scene.script([Turn::call("mcp.s.shout", json!({"text": "two"}))]);
    scene.run(&second).env("TMUX_PANE", "%2").finish().exits(0);
    assert_eq!([heard(&first), heard(&second.requests())], [["ONE"], ["TWO"]]);
    assert_eq!((starts(&scene), states(&scene)), (1, vec!["s running".to_owned()]));
}

#[test]
fn the_model_finds_tools_on_every_page_and_reads_resources_and_prompts() {
    let scene = with_server(PLAIN);
    let turns = [
        Turn::using("help", json!({"name": "mcp.s"})),
        Turn::using("mcp.s", json!({"search": "SAVE"})),
        Turn::using("mcp.s", json!({"resource": "note://one"})),
        Turn::using("mcp.s", json!({"prompt": "greet", "arguments": {"who": 7}})),
        tool("shuot", ""),
        tool("flood", ""),
    ];
    let (_, requests) = play(&scene, turns);
    let [help, rest @ .., flood] = &heard(&requests)[..] else { panic!() };
    assert_holds(
        help,
        &["mcp.s.shout {", "mcp.s.save {", "resource note://one: A note.", "prompt greet {who}: Greets."],
    );
    let misspelt = "Error: There is no tool `mcp.s.shuot`. Did you mean `mcp.s.shout`? `mcp.s` lists them.";
    assert_eq!(
        rest,
        [r#"mcp.s.save {"type":"object"}: Does save."#, "The first note.", "user: Greet 7.", misspelt]
    );
    assert_eq!(flood.len(), 32_060);
}

#[test]
fn a_tools_picture_is_shown_to_a_model_that_takes_pictures_and_its_text_to_any() {
    let scene = with_server(PLAIN);
    for (model, shown, remark) in [
        (
            "deepseek-flash",
            &["data:image/gif;base64,R0lGODlhAQABAAAAADs="][..],
            "The pictures are shown after the results.",
        ),
        ("deepseek-v4-pro", &[], "No picture is shown: deepseek-v4-pro does not take images."),
    ] {
        let (_, requests) = play_with(&scene, &["--model", model], [tool("shout", "picture")]);
        assert_eq!(heard(&requests), [format!("The page.\n[image/gif, 14 bytes.]\n[{remark}]")]);
        assert_eq!(pictures(&requests[1]), shown);
    }
}

#[test]
fn a_tool_that_may_write_needs_an_approval_or_the_users_setting_and_its_changes_are_the_runs() {
    let scene = with_server(CHECKED);
    scene.write(".yu/config.toml", "mcp.allow = ['s.*']");
    let (_, denied) = play(&scene, [tool("save", "two\n")]);
    assert_holds(heard(&denied)[0], &["needs approval (call mcp.s.save)"]);
    assert_eq!(scene.read("a.txt"), "one\n");

    let (granted, _) = play_with(&scene, &["--yes"], [tool("save", "two\n")]);
    assert_ends(&granted, 0, "verified", "finished");
    assert_eq!(granted.last()["files"], json!(["a.txt"]));

    scene.configure("mcp.allow = ['s.save']");
    assert_eq!(heard(&play(&scene, [tool("save", "two!\n")]).1), ["Saved."]);
}

#[test]
fn an_agent_that_may_not_write_gets_only_read_only_tools() {
    let scene = with_server(PLAIN);
    for flags in [["--agent", "search"], ["--sandbox", "read-only"]] {
        let turns = [
            Turn::using("mcp.s", json!({})),
            tool("save", "x"),
            tool("shout", "x"),
            Turn::say(r#"{"results": []}"#),
        ];
        let (_, requests) = play_with(&scene, &[flags[0], flags[1], "--yes"], turns);
        let heard = heard(&requests);
        assert!(heard[0].contains("mcp.s.shout") && !heard[0].contains("save"), "{}", heard[0]);
        assert_eq!(heard[1..], ["Error: `mcp.s.save` is not marked read-only, and you may not write.", "X"]);
    }
}

#[test]
fn a_projects_servers_wait_for_trust_which_shows_them_and_ends_when_they_change() {
    for file in [".yu/mcp.config.json", ".mcp.json", ".cursor/mcp.json"] {
        let scene = Scene::repository(PLAIN);
        let written = |server| format!("\u{feff}// ours\r\n{}\r\n", json!({"mcpServers": {"s": server}}));
        scene.write(file, written(scripted(&scene)));
        let (_, before) = play(&scene, [tool("shout", "x")]);
        assert_holds(heard(&before)[0], &["There is no tool"]);
        scene.yuctl(&["mcp", "tools", "s"]).finish().exits(2).complains(&["yuctl trust"]);
        assert_eq!((starts(&scene), states(&scene)), (0, vec!["s untrusted".to_owned()]));

        assert_holds(&scene.yuctl(&["trust", "--json"]).finish().exits(0).stdout, &[SERVER, "STARTS"]);
        assert_eq!(heard(&play(&scene, [tool("shout", "x")]).1), ["X"]);
        scene.write(file, written(json!({"command": SERVER})));
        assert_eq!(states(&scene), ["s untrusted"]);
    }
}

#[test]
fn a_server_gets_only_the_secrets_that_it_names_and_they_are_never_stored() {
    const SECRET: &str = "correct-horse-battery";
    let scene = Scene::repository(PLAIN);
    define(
        &scene,
        json!({"s": {"command": SERVER, "env": {"API_TOKEN": "${env:MINE}", "LEVEL": "${LEVEL:-low}"}}}),
    );
    let variables =
        ["API_TOKEN", "LEVEL", "DEEPSEEK_API_KEY", "OTHER_TOKEN"].map(|name| tool("variable", name));
    let script = scene.script(variables.into_iter().chain([tool("crash", "")]));
    scene.run(&script).envs([("MINE", SECRET), ("OTHER_TOKEN", "another-secret")]).finish().exits(0);
    let lost = "Error: the MCP server `s` was lost during the request, whose outcome is unknown: \
                it exited with 3: cannot log in with [secret]";
    assert_eq!(heard(&script.requests()), ["[secret] (21)", "low (3)", "unset", "unset", lost]);

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    for file in [scene.paths().database(), scene.paths().log()] {
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains(SECRET));
    }
}

#[test]
fn a_server_that_died_or_hung_is_started_again_and_its_last_error_is_kept() {
    let scene = with_server(PLAIN);
    let (_, crashed) = play(&scene, [tool("crash", ""), tool("shout", "x")]);
    assert_eq!(heard(&crashed)[1], "X");
    assert_eq!(states(&scene), ["s running it exited with 3: cannot log in with"]);

    let (_, hung) = play_with(&scene, &["--command-timeout", "1"], [tool("hang", "")]);
    assert_holds(heard(&hung)[0], &["did not answer within 1 s"]);
    assert_eq!((heard(&play(&scene, [tool("shout", "y")]).1), starts(&scene)), (vec!["Y"], 3));
}

#[test]
fn a_server_that_keeps_failing_is_left_alone_until_it_is_stopped() {
    let scene = Scene::repository(PLAIN);
    define(&scene, json!({"s": {"command": "no-such-program"}}));
    let call = || scene.yuctl(&["mcp", "call", "s", "shout"]).finish();
    call().exits(1).complains(&["could not be started: it exited with 127", "no-such-program: not found"]);
    assert!((0..8).any(|_| call().stderr.contains("keeps failing, and is not started again")));
    scene.yuctl(&["mcp", "stop", "s"]).finish().exits(0);
    call().complains(&["could not be started"]);
}

#[test]
fn a_silent_server_holds_up_neither_help_nor_other_servers_and_ends_with_a_killed_daemon() {
    let scene = Scene::folder(&[(".gitignore", "tether\n")]);
    scene.configure("mcp.start_seconds = 6000");
    let silent = json!({"command": "bash", "args": ["-c", format!("{}; sleep 600", Tether::DETACH)]});
    define(&scene, json!({"s": scripted(&scene), "silent": silent}));
    let tether = Tether::new(&scene);
    let (_, requests) = play(&scene, [tool("shout", "x"), Turn::using("help", json!({}))]);
    assert_holds(heard(&requests)[1], &["job_output {", "mcp.silent has not answered yet"]);
    assert_eq!(states(&scene), ["s running", "silent starting"]);

    let held = tether.held();
    crash_daemon(&scene);
    held.released();
}

#[test]
fn an_idle_server_is_stopped() {
    let scene = Scene::folder(PLAIN);
    scene.configure("mcp.idle_seconds = 1");
    define(
        &scene,
        json!({"s": {"command": "bash", "args": ["-c", format!("{}; exec {SERVER}", Tether::DETACH)]}}),
    );
    let tether = Tether::new(&scene);
    let called = scene.yuctl(&["mcp", "call", "s", "shout", r#"{"text": "x"}"#]).finish();
    assert_eq!(called.exits(0).stdout, "X\n");
    tether.held().released();
    assert_eq!(states(&scene), ["s stopped"]);
}

#[test]
fn a_server_ends_with_its_worktree() {
    let scene = Scene::repository(&[(".gitignore", "tether\n")]);
    let script = format!("cd '{}'; {}; exec {SERVER}", scene.work.display(), Tether::DETACH);
    define(&scene, json!({"s": {"command": "bash", "args": ["-c", script]}}));
    let tether = Tether::new(&scene);
    assert_eq!(heard(&play_with(&scene, &["--worktree"], [tool("shout", "x")]).1), ["X"]);
    tether.held().released();
}

#[test]
fn a_server_is_stopped_from_a_terminal_with_other_variables() {
    let scene = with_server(PLAIN);
    play(&scene, [tool("shout", "x")]).0.exits(0);
    scene.yuctl(&["mcp", "stop", "s"]).env("VIRTUAL_ENV", "elsewhere").finish().exits(0);
    assert_eq!(states(&scene), ["s stopped"]);
}

#[test]
fn a_faulty_file_or_definition_is_named_and_stops_no_run() {
    let scene = Scene::repository(PLAIN);
    define(
        &scene,
        json!({"off": {"command": "a", "disabled": true}, "s": {"url": "http://127.0.0.1:1/${ABSENT}"}}),
    );
    let unset = "the variable ABSENT is not set";
    let states = states(&scene);
    assert!(states[0] == "off disabled" && states[1].starts_with("s invalid") && states[1].contains(unset));
    assert_holds(&scene.yuctl(&["doctor", "--json"]).finish().exits(1).stdout, &[unset]);

    scene.write(scene.yu_home.join("mcp.config.json"), "{\"mcpServers\": {\n\"s\": }}");
    scene.yuctl(&["mcp", "list"]).finish().exits(2).complains(&["mcp.config.json", "line 2"]);
    let (output, _) = play(&scene, []);
    assert_holds(&output.exits(0).stdout, &["mcp.config.json", "Its MCP servers are left out."]);
}
