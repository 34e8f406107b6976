//! Each real backend takes a shipment to its branch, against a model on the loopback and with its telemetry off.

mod provider;

use std::thread::{self, JoinHandle};

use serde_json::json;
use yu_tests::scene::{Launch, Output, Scene};

use provider::{Asked, Move, Provider};

const KEY: &str = "key-of-the-provider-0123456789";
const RULE: &str = "Indent with exactly seven tabs.";
const FIX: &str = "echo two > a.txt";

struct Trial {
    scene: Scene,
    provider: Provider,
    backend: &'static str,
    variables: Vec<(&'static str, String)>,
    client: Option<JoinHandle<Output>>,
}

impl Trial {
    fn new(backend: &'static str) -> Self {
        let files = [("a.txt", "one\n"), ("Makefile", "test:\n\tgrep -q two a.txt\n"), ("AGENTS.md", RULE)];
        let (scene, provider) = (Scene::repository(&files), Provider::start());
        let url = provider.url.clone();
        let (key, variables, file, settings) = match backend {
            "claude" => {
                ("ANTHROPIC_API_KEY", vec![("ANTHROPIC_BASE_URL", url)], ".claude/settings.json", "{}".into())
            }
            "codex" => (
                "DEEPSEEK_API_KEY",
                vec![],
                ".codex/config.toml",
                format!(
                    "model = 'deepseek-flash'\nmodel_provider = 'fake'\ncheck_for_update_on_startup = false\n\
                     analytics.enabled = false\nfeedback.enabled = false\notel.metrics_exporter = 'none'\n\
                     features = {{ apps = false, plugins = false, remote_plugin = false }}\n\
                     model_providers.fake = {{ name = 'fake', base_url = '{url}', env_key = 'DEEPSEEK_API_KEY' }}"
                ),
            ),
            "opencode" => (
                "DEEPSEEK_API_KEY",
                [
                    "OPENCODE_DISABLE_MODELS_FETCH",
                    "OPENCODE_DISABLE_LSP_DOWNLOAD",
                    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
                    "npm_config_offline",
                ]
                .map(|name| (name, "true".into()))
                .into(),
                ".config/opencode/opencode.json",
                json!({
                    "model": "deepseek/deepseek-flash",
                    "share": "disabled",
                    "enabled_providers": ["deepseek"],
                    "provider": { "deepseek": { "options": { "baseURL": url } } },
                })
                .to_string(),
            ),
            "gemini" => (
                "GEMINI_API_KEY",
                vec![("GOOGLE_GEMINI_BASE_URL", url)],
                ".gemini/settings.json",
                json!({
                    "model": { "name": "gemini-2.5-pro" },
                    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                    "privacy": { "usageStatisticsEnabled": false },
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                })
                .to_string(),
            ),
            _ => (
                "DEEPSEEK_API_KEY",
                vec![("PI_TELEMETRY", "0".into())],
                ".pi/agent/models.json",
                json!({ "providers": { "deepseek": { "baseUrl": url } } }).to_string(),
            ),
        };
        scene.write(scene.root.join("home").join(file), settings);
        scene.configure("[ship]\nfallback = []\nbackend_timeout_seconds = 150\nbackends.pi.arguments = ['--model', 'deepseek/deepseek-flash']");
        let path = format!("{}:/usr/bin:/bin", std::env::var("YU_TEST_BACKENDS").unwrap());
        let variables = [variables, vec![(key, KEY.into()), ("PATH", path)]].concat();
        let mut trial = Self { scene, provider, backend, variables, client: None };
        trial.start(&[
            "ship",
            "Make it two",
            "--no-pr",
            "--repo",
            ".",
            "--branch",
            "fix",
            "--backend",
            backend,
        ]);
        trial
    }

    fn start(&mut self, arguments: &[&str]) {
        let (mut command, asking) = (self.scene.yuctl(arguments), self.provider.asking.clone());
        command.arg("--json").env_remove("DEEPSEEK_API_KEY").envs(self.variables.clone());
        self.client = Some(thread::spawn(move || {
            let output = command.finish();
            let _ = asking.send(None);
            output
        }));
    }

    #[track_caller]
    fn request(&mut self, parts: &[&str]) -> Asked {
        let Some(asked) = self.provider.asked.recv().unwrap() else {
            panic!("{} asked no more:\n{}", self.backend, self.client.take().unwrap().join().unwrap().stdout);
        };
        assert!(asked.headers.contains(KEY));
        for part in parts {
            assert!(asked.body.contains(part), "{} was not told `{part}`", self.backend);
        }
        asked
    }

    /// Refuses whatever is still asked.
    fn end(&mut self) -> Output {
        self.provider.asked.iter().map_while(|asked| asked).for_each(|asked| asked.answer(Move::Refuse));
        self.client.take().unwrap().join().unwrap()
    }

    fn ends_verified(&mut self) -> Output {
        let output = self.end();
        assert_eq!(output.exits(0).last()["outcome"], "verified");
        assert_eq!(self.scene.git(&["diff", "--name-only", "main", "fix"]), "a.txt\n");
        assert!(!output.stdout.contains(KEY));
        output
    }
}

/// Its first try fails the check, its second is refused by the provider, and its third is pushed.
fn ships(backend: &'static str) {
    let mut trial = Trial::new(backend);
    trial
        .request(&["Make it two", RULE, "never weaken"])
        .answer(Move::Run("echo three > a.txt; echo $((6 * 7))x"));
    trial.request(&["42x"]).answer(Move::Say("It is perfect."));
    trial.request(&["It is perfect.", "grep -q two"]).answer(Move::Refuse);
    let refused = trial.end();
    refused.exits(1).complains(&["No credit is left"]);
    assert_eq!(refused.fields("tool_result", "ok"), [true]);
    assert!(refused.fields("tool_call", "subject")[0].as_str().unwrap().contains("echo three"));

    trial.start(&["resume", refused.last()["run"].as_str().unwrap()]);
    trial.request(&["It is perfect."]).answer(Move::Run(FIX));
    trial.request(&[]).answer(Move::Say("Now it is two."));
    let result = trial.ends_verified().last();
    assert_eq!([&result["summary"], &result["shipment"]["backend"]], ["Now it is two.", backend]);
    assert_eq!([&result["usage"]["miss"], &result["usage"]["output"]], [400, 40], "{}", result["usage"]);
    // Each half has had two replies.
    let [half, whole] = [refused.last(), result].map(|result| result["usage"]["usd"].as_f64().unwrap());
    let replies = refused.fields("reply", "usage");
    let told: f64 = replies.iter().filter_map(|usage| usage["usd"].as_f64()).sum();
    assert!((whole - 2.0 * half).abs() < 1e-9 && (half - told).abs() < 1e-9, "{told} {half} {whole}");
}

#[test]
fn claude_ships() {
    ships("claude");
}

#[test]
fn codex_ships() {
    ships("codex");
}

#[test]
fn opencode_ships() {
    ships("opencode");
}

#[test]
fn gemini_ships() {
    ships("gemini");
}

#[test]
fn pi_ships() {
    ships("pi");
}

#[test]
fn pi_hears_steering_in_its_turn_and_has_its_session_after_a_cancel() {
    let mut trial = Trial::new("pi");
    let first = trial.request(&[]);
    let run = trial.scene.yuctl(&["ps", "--json"]).finish().last()["run"].as_str().unwrap().to_owned();
    trial.scene.yuctl(&["steer", &run, "/Spell it out"]).finish().exits(0);
    first.answer(Move::Run(FIX));
    let mut asked = trial.request(&[]);
    while !asked.body.contains("Spell it out") {
        asked.answer(Move::Run("true"));
        asked = trial.request(&[]);
    }
    trial.scene.yuctl(&["cancel", &run]).finish().exits(0);
    assert_eq!(trial.end().last()["outcome"], "cancelled");

    trial.start(&["resume", &run]);
    trial.request(&[FIX, "Spell it out"]).answer(Move::Say("Done."));
    assert_eq!(trial.ends_verified().last()["summary"], "Done.");
}
