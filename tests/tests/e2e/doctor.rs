//! `yuctl doctor` and `yuctl config`.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::process::Command;

use serde_json::{Value, json};
use yu_tests::fake::Account;
use yu_tests::scene::{KEY, Launch, Scene};

use crate::{PLAIN, assert_holds, play};

fn doctor(scene: &Scene) -> Command {
    scene.yuctl(&["doctor", "--json"])
}

/// Asserts which checks fail, and gives the report's text.
#[track_caller]
fn check(doctor: &mut Command, failing: &[&str]) -> String {
    let output = doctor.finish();
    let [report] = &output.exits(i32::from(!failing.is_empty())).lines()[..] else { panic!("{output}") };
    let failed: Vec<_> = report["checks"].as_array().unwrap().iter().filter(|it| it["ok"] != true).collect();
    assert_eq!(
        failed.iter().map(|it| &it["name"]).collect::<Vec<_>>(),
        failing.iter().collect::<Vec<_>>(),
        "{output}"
    );
    assert_eq!(report["healthy"], failing.is_empty());
    assert!(failed.iter().all(|it| it["remedy"] != "") && !output.stdout.contains(KEY), "{output}");
    output.stdout
}

#[test]
fn a_sound_installation_is_healthy_and_stays_as_it_was() {
    let scene = Scene::repository(PLAIN);
    let report = check(&mut doctor(&scene), &[]);
    assert_holds(&report, &["from DEEPSEEK_API_KEY", "lists deepseek-flash", "12.34 USD", "not running"]);
    assert_eq!(fs::read_dir(&scene.yu_home).unwrap().count(), 0);

    play(&scene, []).0.exits(0);
    let report = check(doctor(&scene).current_dir(scene.root.join("home")), &[]);
    assert_holds(&report, &["yu.db is sound", &format!("version {}", yu_proto::VERSION), "your home folder"]);
}

#[test]
fn broken_settings_are_named_and_the_key_goes_nowhere() {
    let scene = Scene::folder(&[(".yu/config.toml", "\nmodle = 'x'")]);
    scene.configure("this is not toml");
    let report =
        check(&mut doctor(&scene), &["config", "project", "api", "balance", "sandbox", "language servers"]);
    assert_holds(&report, &["yu/config.toml:1", ".yu/config.toml:2", "Did you mean `model`?"]);
    assert_eq!(scene.fake.connections(), 0);
}

#[test]
fn a_personality_is_judged_as_a_run_judges_it() {
    let scene = Scene::folder(&[
        (".yu/personality.json", "// Mine.\n{\"tone\": \"dry\",}"),
        (".yu/skills/bare/SKILL.md", "No front matter."),
    ]);
    assert_holds(&check(&mut doctor(&scene), &[]), &["bare/SKILL.md"]);
    scene.write(".yu/personality.json", "[]");
    assert_holds(&check(&mut doctor(&scene), &["other files"]), &[".yu/personality.json"]);
}

#[test]
fn the_key_must_be_there_and_private() {
    let scene = Scene::folder(PLAIN);
    let saved_only = |failing| check(doctor(&scene).env_remove("DEEPSEEK_API_KEY"), failing);
    assert_holds(&saved_only(&["key", "api", "balance"]), &["yuctl login"]);
    scene.yuctl(&["login"]).start_with_input(KEY.as_bytes()).wait().exits(0);
    assert_holds(&saved_only(&[]), &["yu/api-key"]);
    fs::set_permissions(scene.paths().saved_key(), fs::Permissions::from_mode(0o644)).unwrap();
    assert_holds(&saved_only(&["key"]), &["mode 644", "chmod 600"]);
}

#[test]
fn the_account_and_the_model_are_asked_about() {
    let scene = Scene::folder(PLAIN);
    for (account, model, failing, said) in [
        (Account::Untold, "deepseek-flash", &[][..], "does not report one"),
        (Account::Empty, "deepseek-flash", &["balance"], "Top up"),
        (Account::Closed, "deepseek-flash", &["api", "balance"], "refused the key"),
        (Account::Funded, "deepseek-v4-flash", &[], "lists deepseek-v4-flash"),
        (Account::Funded, "other", &["api"], "such as: deepseek-flash, deepseek-v4-pro"),
    ] {
        scene.fake.set_account(account);
        assert_holds(&check(doctor(&scene).env("DEEPSEEK_MODEL", model), failing), &[said]);
    }
    let elsewhere = format!("{}/elsewhere", scene.fake.url());
    assert_holds(&check(doctor(&scene).env("DEEPSEEK_BASE_URL", elsewhere), &["api"]), &["HTTP 404"]);
}

#[test]
fn damage_deep_in_the_database_is_found_and_left_alone() {
    let scene = Scene::folder(PLAIN);
    play(&scene, []).0.exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let database = scene.paths().database();
    let size = fs::metadata(&database).unwrap().len() as usize;
    fs::File::options()
        .write(true)
        .open(&database)
        .unwrap()
        .write_all_at(&vec![0xa5; size - 4096], 4096)
        .unwrap();
    let damaged = fs::read(&database).unwrap();

    scene.yuctl(&["ps"]).finish().exits(1).complains(&["yu.db", "is damaged", "Nothing was deleted"]);
    assert_holds(&check(&mut doctor(&scene), &["database"]), &["is damaged"]);
    assert!(fs::read(&database).unwrap() == damaged);
}

#[test]
fn a_missing_git_is_a_failure_and_a_missing_language_server_is_not() {
    let scene = Scene::folder(PLAIN);
    let bash = scene.command("bash").args(["-c", "echo -n $BASH"]).finish().stdout;
    std::os::unix::fs::symlink(bash, scene.root.join("bash")).unwrap();
    scene.configure("sandbox = 'off'");
    assert_holds(
        &check(doctor(&scene).env("PATH", &scene.root), &["git"]),
        &["Install git", "gopls: not on PATH"],
    );
}

fn setting(configuration: &Value, name: &str) -> Value {
    let setting = configuration["settings"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    json!([setting["value"], setting["origin"]])
}

#[test]
fn config_tells_where_each_setting_came_from() {
    let scene = Scene::folder(&[(".yu/config.toml", "max_turns = 7\ncheck = 'true'\nsandbox = 'off'")]);
    scene.configure("model = 'mine'\nmax_turns = 9\napi.retries = 1");
    let config =
        || scene.yuctl(&["config", "--json"]).env("DEEPSEEK_MODEL", "other").finish().exits(0).last();
    let (own, project) = (scene.paths().settings(), scene.work.join(".yu/config.toml"));
    let before = config();
    for (name, expected) in [
        ("api_key", json!(["[hidden]", "DEEPSEEK_API_KEY"])),
        ("model", json!(["\"other\"", "DEEPSEEK_MODEL"])),
        ("max_turns", json!(["7", project])),
        ("api.retries", json!(["1", own])),
        ("api.idle_seconds", json!(["300", "default"])),
        ("sandbox", json!(["\"workspace\"", "default"])),
        ("check", json!([null, "default"])),
    ] {
        assert_eq!(setting(&before, name), expected, "{name}");
    }
    assert_holds(&before["ignored"].to_string(), &["`sandbox`", "only your own", "`check`", "yuctl trust"]);

    scene.yuctl(&["trust"]).finish().exits(0);
    assert_eq!(setting(&config(), "check"), json!(["\"true\"", project]));

    scene.configure("modle = 'x'");
    scene.yuctl(&["config"]).finish().exits(2).complains(&["config.toml:1", "hint: Did you mean `model`?"]);
}

#[test]
fn an_edit_applies_to_the_next_run_of_the_same_daemon() {
    let scene = Scene::folder(PLAIN);
    let run_with = |model: &str| {
        scene.configure(&format!("model = '{model}'"));
        assert_eq!(play(&scene, []).1[0].body["model"], model);
        scene.yuctl(&["daemon", "status", "--json"]).finish().exits(0).last()
    };
    assert_eq!(run_with("deepseek-flash"), run_with("deepseek-v4-pro"));
}
