//! Other agents as backends, played by shell scripts. The second tier runs the real ones.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use yu_tests::scene::{Launch, Scene, Tether};

use super::pulls::Hub;
use super::{FIX, Port, shipment};
use crate::recovery::kill_daemon;
use crate::{CHECKED, assert_ends, assert_holds, run_id};

const OPENAI_KEY: &str = "a-key-of-openai-0123456789";
const FORGE_TOKEN: &str = "a-token-of-the-forge-0123456789";
/// Has a script speak as Codex does.
const AS_CODEX: &str = r#"prompt=$(cat)
    say() { echo "{\"type\":\"item.completed\",\"item\":{\"type\":\"agent_message\",\"text\":\"$1\"}}"; }
    echo '{"type":"thread.started","thread_id":"t1"}'"#;

fn install(scene: &Scene, name: &str, script: &str) {
    let path = scene.root.join("programs").join(name);
    scene.write(&path, format!("#!/bin/bash\n{script}\n"));
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

/// Its only credential for a model is OpenAI's.
fn with_backends(scene: &Scene, mut client: Command) -> Command {
    let path = format!("{}/programs:/usr/bin:/bin", scene.root.display());
    client.env("PATH", path).env("OPENAI_API_KEY", OPENAI_KEY).env_remove("DEEPSEEK_API_KEY");
    client
}

impl Port {
    fn with_codex(files: &[(&str, &str)], script: &str) -> Self {
        let port = Self::new(files);
        install(&port.scene, "codex", &format!("{AS_CODEX}\n{script}"));
        port
    }

    fn client(&self, arguments: &[&str]) -> Command {
        let mut command = with_backends(&self.scene, self.scene.yuctl(arguments));
        command.arg("--json").env("GITEA_TOKEN", FORGE_TOKEN);
        command
    }

    fn ship_by(&self, backend: &str) -> Command {
        self.client(&[
            "ship",
            "Make it two",
            "--no-pr",
            "--repo",
            "../origin.git",
            "--branch",
            "fix",
            "--backend",
            backend,
        ])
    }

    /// Lets scripts write in the project's folder, which is not their checkout.
    fn open_project(&self, settings: &str) {
        self.scene.configure(&format!("writable = ['{}']\n{settings}", self.scene.work.display()));
    }
}

#[test]
fn the_gate_judges_a_backend_whatever_it_claims_and_sends_failures_to_its_session() {
    let port = Port::with_codex(
        CHECKED,
        &format!(
            r#"echo 'not JSON'
            if [[ $* == *'resume t1'* && $prompt == *'make test'* ]]; then {FIX}; else echo three > a.txt; fi
            echo '{{"type":"item.completed","item":{{"id":"1","type":"command_execution","command":"ls"}}}}'
            say 'All tests pass.'
            echo '{{"type":"turn.completed","usage":{{"input_tokens":10,"cached_input_tokens":4}}}}'"#
        ),
    );
    let output = port.ship_by("codex").finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(output.fields("check", "status"), ["failed", "passed"]);
    assert_eq!(output.fields("tool_call", "subject"), ["ls", "ls"]);
    assert_eq!(output.last()["summary"], "All tests pass.");
    assert_eq!(port.remote(&["diff", "--name-only", "main", "fix"]), "a.txt\n");
    assert_eq!(fs::read_dir(port.scene.paths().state.join("ship/quarters")).unwrap().count(), 0);

    let stubborn = Port::with_codex(CHECKED, "echo three > a.txt; say 'All tests pass.'");
    assert_ends(&stubborn.ship_by("codex").finish(), 1, "failed", "check_failed");
    assert_eq!(stubborn.branches(), "main\n");
}

#[test]
fn a_backend_gets_its_context_key_and_settings_and_nothing_else_of_the_users() {
    let script = format!(
        r#"{{ cat "$CODEX_HOME/AGENTS.md" "$CODEX_HOME/config.toml" ~/diary; echo "$* $prompt"; env; }} > "$PROJECT/seen"
        echo x > ~/diary; {FIX}; echo "$CODEX_API_KEY" > key; say "My key is $CODEX_API_KEY""#
    );
    let port = Port::with_codex(&[CHECKED, &[("AGENTS.md", "Indent with tabs.\n")]].concat(), &script);
    port.scene.write("../home/diary", "Dear diary");
    port.scene.write("../home/.codex/config.toml", format!("model = 'mine'\ntoken = '{FORGE_TOKEN}'\n"));
    port.open_project(&format!(
        "keep_env = ['GITEA_TOKEN']\nship.backends.codex.arguments = ['-m', 'a b']\n\
         repos.app = {{ url = '{}', protected = ['ci/'] }}",
        port.origin.display()
    ));
    let output = port.ship_by("codex").env("PROJECT", &port.scene.work).env("NPM_TOKEN", "of-npm").finish();

    let seen = port.scene.read("seen");
    assert_holds(
        &seen,
        &["Indent with tabs.", "never weaken", "ci/", "Make it two", "model = 'mine'", "-m a b", OPENAI_KEY],
    );
    for private in [FORGE_TOKEN, "of-npm", "Dear diary"] {
        assert!(!seen.contains(private), "{private}");
    }
    assert_eq!(port.scene.read("../home/diary"), "Dear diary");
    assert_ends(&output, 1, "failed", "blocked");
    assert_holds(&output.stdout, &["My key is ********", "+********"]);
    assert!(!output.stdout.contains(OPENAI_KEY), "{output}");
}

#[test]
fn unusable_backends_are_passed_over_with_the_reason() {
    let port = Port::with_codex(CHECKED, FIX);
    install(&port.scene, "claude", "exit 1");
    let listed = port.client(&["backends"]).finish().lines();
    let available: Vec<_> =
        listed.iter().filter(|it| it["available"] == true).map(|it| &it["name"]).collect();
    assert_eq!((listed.len(), available), (6, vec![&json!("codex")]));

    let refused = port.ship_by("gemini").env_remove("OPENAI_API_KEY").finish();
    refused.exits(2).complains(&["no backend is available", "CODEX_API_KEY"]);
    assert_eq!(port.yuctl(&["ps", "--all"]).stdout, "");

    port.scene.write("../home/.codex/auth.json", r#"{"tokens":{"access_token":"saved"}}"#);
    let output = port.ship_by("gemini").env_remove("OPENAI_API_KEY").finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(shipment(&output)["backend"], "codex");
    assert_holds(
        &output.stdout,
        &[
            "`gemini` is passed over, because it is not installed",
            "`claude` is passed over, because it has no",
        ],
    );

    port.scene.configure("ship.fallback = []");
    port.ship_by("gemini").finish().exits(2).complains(&["no backend is available"]);
}

#[test]
fn a_missing_key_sends_nothing_to_another_provider_unless_the_user_has_named_a_backend_or_a_chain() {
    let port = Port::with_codex(CHECKED, FIX);
    let ship = || port.client(&["ship", "Make it two", "--no-pr", "--repo", "../origin.git"]).finish();
    ship().exits(2).complains(&["no backend is available", "yuctl login"]);
    assert_eq!(port.yuctl(&["ps", "--all"]).stdout, "");

    for settings in ["ship.fallback = ['codex']", "ship.backend = 'pi'"] {
        port.scene.configure(settings);
        assert_eq!(shipment(ship().exits(0))["backend"], "codex");
    }
}

#[test]
fn a_backend_that_fails_says_why_and_gets_a_new_session_if_its_own_is_lost() {
    let script = format!(
        "if [[ $* == *resume* ]]; then echo 'no such thread' >&2; exit 1; fi
         if [[ -e half ]]; then rm half; {FIX}; else touch half; say Hm; echo 'out of credit' >&2; exit 3; fi"
    );
    let port = Port::with_codex(CHECKED, &script);
    let output = port.ship_by("codex").finish();
    output.exits(1).complains(&["`codex` failed (exit 3): out of credit"]);
    let resumed = port.client(&["resume", &run_id(&output)]).finish();
    assert_ends(&resumed, 0, "verified", "finished");
    assert_holds(&resumed.stdout, &["no such thread"]);
}

#[test]
fn a_cancel_ends_a_backend_with_its_children_and_so_does_the_time_limit() {
    let port = Port::with_codex(CHECKED, &format!("{FIX}; cd \"$PROJECT\"; {}; sleep 600", Tether::DETACH));
    port.open_project("");
    let tether = Tether::new(&port.scene);
    let started = port.ship_by("codex").env("PROJECT", &port.scene.work).arg("--detach").finish();
    let held = tether.held();
    port.yuctl(&["cancel", &run_id(&started)]).exits(0);
    held.released();
    assert_holds(&port.scene.yuctl(&["diff", &run_id(&started)]).finish().stdout, &["+two"]);

    install(&port.scene, "codex", "sleep 600");
    port.open_project("ship.backend_timeout_seconds = 1");
    port.client(&["resume", &run_id(&started)]).finish().exits(1).complains(&["did not finish within 1 s"]);
}

#[test]
fn pi_is_steered_while_it_works() {
    let port = Port::new(CHECKED);
    let script = format!(
        r#"read -r state; read -r prompt; (cd "$PROJECT"; {}); read -r steering
        echo "$steering" | sed 's/"type":"steer"/"type":"message_end"/; s/"message":\("[^"]*"\)/"message":{{"role":"user","content":\1}}/'
        [[ $steering == *'Use two'* ]] && {FIX}
        echo '{{"type":"agent_settled"}}'; cat"#,
        Tether::DETACH
    );
    install(&port.scene, "pi", &script);
    port.open_project("");
    let tether = Tether::new(&port.scene);
    let run = run_id(&port.ship_by("pi").env("PROJECT", &port.scene.work).arg("--detach").finish());
    let _held = tether.held();
    port.yuctl(&["steer", &run, "Use two"]).exits(0);
    let output = port.yuctl(&["tail", &run]);
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(output.fields("steered", "text"), ["Use two"]);
}

#[test]
fn a_backend_answers_a_review_with_its_history_for_as_long_as_its_key_is_lent() {
    let hub = Hub::new("");
    let script = format!(
        r#"{AS_CODEX}
        if [[ $prompt == *'Add b.'* ]]; then cp "$CODEX_HOME/AGENTS.md" b.txt; else {FIX}; fi; say Done."#
    );
    install(&hub.scene, "codex", &script);
    let run =
        run_id(with_backends(&hub.scene, hub.ship(&["Make it two", "--backend", "codex"])).finish().exits(0));
    let look_without_key = || {
        hub.github.comment(1, "ada", "Add b.");
        let mut refresh = with_backends(&hub.scene, hub.yuctl(&["ship", "refresh", &run]));
        refresh.env_remove("OPENAI_API_KEY").finish().exits(0).last()
    };
    let reaction = hub.yuctl(&["tail", look_without_key()["run"].as_str().unwrap()]).finish();
    assert_ends(&reaction, 0, "verified", "finished");
    assert_holds(&hub.github.git(&["show", "fix:b.txt"]), &["was asked:\n```\nMake it two", "Add b."]);
    assert_holds(
        hub.github.state().threads[0].comments[1]["body"].as_str().unwrap(),
        &["Cost: not reported"],
    );

    kill_daemon(&hub.scene);
    let stuck = look_without_key();
    assert_holds(stuck["attention"].as_str().unwrap(), &["a fix needs `codex`", "CODEX_API_KEY"]);
    assert_eq!(stuck["reactions"], 1);
}
