//! The shims, each in its real host or under its protocol's official client. Here are their project and their
//! model; the steps are in `yuctl/editors/tests`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

use serde_json::{Value, json};
use yu_tests::cast;
use yu_tests::fake::{Fault, Request, Turn};
use yu_tests::scene::{Scene, programs};

const PROJECT: &[(&str, &str)] = &[
    ("greet.sh", "#!/bin/sh\n# Greets whoever is named.\nname=${1:-world}\necho \"Helo, $name!\"\n"),
    ("README.md", "# Greeter\n\nIt salutes whoever is named.\n"),
    ("Makefile", "test:\n\ttest \"$$(sh greet.sh Ada)\" = 'Hello, Ada!'\n"),
];

/// Acts on the newest of the user's messages that holds a cue.
fn model(request: &Request) -> Turn {
    let mut step = 0;
    for message in request.messages().iter().rev() {
        step += usize::from(message["role"] == "assistant");
        if let Some(turn) = Request::user_text(message).and_then(|said| answer(said, step, request)) {
            return turn;
        }
    }
    Turn::done()
}

fn answer(said: &str, step: usize, request: &Request) -> Option<Turn> {
    let after = |cue| Some(said.rsplit_once(cue)?.1);
    let call_and_quote = |tool, arguments| match step {
        0 => Turn::call(tool, arguments),
        _ => Turn::say(&format!("It said: {}", request.news().concat())),
    };
    Some(if let Some(arguments) = after("Delegate to yu: ") {
        call_and_quote("yu", arguments.parse::<Value>().unwrap())
    } else if said.contains("Role: general-purpose") {
        Turn::say(r#"{"agent": "coding"}"#)
    } else if said.contains("Role: search") {
        cast::found()
    } else if said.contains("Role: plan") {
        let module =
            json!({ "name": "greeter", "task": "Fix the greeting.", "files": ["greet.sh"], "after": [] });
        Turn::say(&json!({ "summary": "One module.", "modules": [module], "risks": [] }).to_string())
    } else if said.contains("You review only its module") {
        cast::approval()
    } else if said.contains("Role: review") {
        Turn::say(&review().to_string())
    } else if let Some(command) = after("Run this: ") {
        call_and_quote("bash", json!({ "command": command }))
    } else if let Some(command) = after("Run this online: ") {
        call_and_quote("bash", json!({ "command": command, "network": true }))
    } else if said.contains("Think for ever") {
        Turn::say("Let me think about that for a long, long while.").with(Fault::Stall)
    } else {
        after("Fix the greeting")?;
        match step {
            0 => Turn::read("greet.sh").saying("I'll look at the script first."),
            1 => Turn::edit("greet.sh", "Helo", "Hello"),
            _ => Turn::say("The greeting lacked an l. It now says Hello."),
        }
    })
}

/// The second finding would run a command, if an editor took its words for more than text.
fn review() -> Value {
    json!({ "status": "changes_requested", "findings": [
        { "severity": "high", "file": "greet.sh", "line": 3, "message": "An empty name is greeted as the world." },
        { "severity": "low", "file": "term://`touch obeyed`|!touch obeyed", "line": 0,
          "message": "[Mend it](command:workbench.action.terminal.new) <b>now</b>\n:!touch obeyed" },
    ]})
}

fn editors() -> PathBuf {
    crate::checkout().join("yuctl/editors")
}

/// A `PATH` with `yuctl`, the editors and their Node.js first.
pub fn path() -> OsString {
    let hosts = std::env::var_os("YU_TEST_EDITORS").unwrap();
    let own = [programs::yuctl().parent().unwrap().into(), hosts.into(), editors().join("node_modules/.bin")];
    let inherited = std::env::var_os("PATH").unwrap();
    std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited))).unwrap()
}

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.env("PATH", path()).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}\n{stdout}\n{stderr}");
}

fn drive(program: &[&str], steps: &str) {
    let scene = Scene::repository(PROJECT);
    scene.fake.script("").answer_by(model);
    succeed(scene.command(program[0]).args(&program[1..]).arg(editors().join("tests").join(steps)));
}

pub fn build() {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| succeed(Command::new("make").current_dir(editors())));
}

fn drive_with_node(steps: &str) {
    build();
    drive(&["node", "--test", "--test-reporter=spec", "--test-timeout=400000"], steps);
}

#[test]
fn a_node_program_drives_the_daemon_through_the_client() {
    drive_with_node("client.test.ts");
}

#[test]
fn the_official_acp_client_drives_yuctl_acp() {
    drive_with_node("acp.test.ts");
}

#[test]
fn the_official_mcp_client_drives_yuctl_mcp_serve() {
    drive_with_node("mcp.test.ts");
}

#[test]
fn the_packed_extension_works_in_vs_code() {
    drive_with_node("vscode.test.ts");
}

#[test]
fn the_installed_extension_works_in_pi() {
    drive_with_node("pi.test.ts");
}

#[test]
fn the_plugin_works_in_neovim() {
    drive(&["nvim", "--clean", "--headless", "-l"], "nvim.lua");
}
