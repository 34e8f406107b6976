//! Personality, skills, and the instructions of subfolders.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_holds, play, play_with};

fn skill(description: &str, instructions: &str) -> String {
    format!("---\r\ndescription: {description}\r\n---\r\n{instructions}\r\n")
}

fn load(arguments: Value) -> Turn {
    Turn::using("skill", arguments)
}

#[test]
fn a_personality_reaches_the_next_run_and_a_continued_session_keeps_its_cache() {
    let scene = Scene::repository(&[("AGENTS.md", "Use tabs.")]);
    let (_, before) = play(&scene, []);
    scene.write(scene.yu_home.join("personality.json"), r#"{"name": "Minnow", "style": {"tone": "dry"}}"#);
    scene.write(".yu/personality.json", r#"{"tone": "formal"}"#);
    let (_, continued) = play_with(&scene, &["--continue"], []);
    assert!(continued[0].prompt.starts_with(&before[0].prompt));
    assert_holds(continued[0].news()[0], &["Minnow", "formal"]);
    assert_eq!(continued[0].prompt.matches("Use tabs.").count(), 1);
    assert_eq!(play_with(&scene, &["--continue"], []).1[0].news().len(), 1);

    assert_holds(play(&scene, []).1[0].prompt.split("Role: ").next().unwrap(), &["Use tabs.", "Minnow"]);
    let shown = scene.yuctl(&["personality", "--json"]).finish().last();
    assert_eq!([&shown["name"], &shown["tone"]], ["Minnow", "formal"]);

    scene.write(".yu/personality.json", "{\n\"tone\": ");
    scene.yuctl(&["run", "Fix it."]).finish().exits(2).complains(&[".yu/personality.json", "line 2"]);
}

#[test]
fn skills_are_listed_by_name_and_description_until_one_is_loaded() {
    let scene = Scene::repository(&[
        (".agents/skills/release/SKILL.md", &skill("Cuts a release", "Tag it first.")),
        (".claude/skills/broken/SKILL.md", "No front matter."),
    ]);
    scene.write("../home/.claude/skills/release/SKILL.md", skill("The user's release", "Outranked."));
    scene.write("../home/.agents/skills/pdf/SKILL.md", skill("Fills forms", "Run fill.sh."));
    scene.write("../home/.agents/skills/pdf/fill.sh", "echo filled-$((1+1))");
    let script = scene.root.join("home/.agents/skills/pdf/fill.sh");
    let step = load(json!({"name": "release"}))
        .and(load(json!({"name": "pdf", "file": "fill.sh"})))
        .and(Turn::bash(&format!("sh {}", script.display())));
    let (output, requests) = play(&scene, [step]);

    assert_holds(&requests[0].prompt, &["\n- pdf: Fills forms\n- release: Cuts a release"]);
    assert!(!requests[0].prompt.contains("Tag it first."));
    assert_holds(&requests[1].news().concat(), &["Tag it first.", "echo filled-", "filled-2"]);
    assert_holds(&output.stdout, &["broken/SKILL.md", "no `description`"]);
    let listed = scene.yuctl(&["skills", "--json"]).finish().lines();
    assert_eq!(listed.iter().map(|skill| &skill["name"]).collect::<Vec<_>>(), ["pdf", "release"]);
    assert_eq!(scene.yuctl(&["skills", "release"]).finish().stdout, "Tag it first.\n");
    scene.yuctl(&["skills", "relase"]).finish().exits(2).complains(&["Did you mean `release`?"]);
}

#[test]
fn a_projects_files_bring_in_nothing_from_outside_it() {
    let scene = Scene::repository(&[
        PLAIN[0],
        (".yu/skills/own/SKILL.md", &skill("Its own", "Fine.")),
        ("api/a", ""),
    ]);
    scene.write("../outside/SKILL.md", skill("private words", "private words"));
    scene.write("../outside/personality.json", r#"{"name": "private words"}"#);
    for (link, target) in [
        (".yu/skills/linked", "outside"),
        (".yu/skills/own/notes", "outside/SKILL.md"),
        (".yu/personality.json", "outside/personality.json"),
        ("api/AGENTS.md", "outside/SKILL.md"),
    ] {
        symlink(scene.root.join(target), scene.work.join(link)).unwrap();
    }
    let step = load(json!({"name": "own", "file": "notes"}))
        .and(load(json!({"name": "outside"})))
        .and(Turn::read("api/a"));
    let (output, requests) = play(&scene, [step]);
    assert_eq!(output.fields("tool_result", "ok"), [false, false, true]);
    assert!(!requests[1].prompt.contains("private words"));
}

#[test]
fn a_subfolders_instructions_come_once_when_the_agent_first_works_there() {
    let scene = Scene::repository(&[
        (".gitignore", "vendor\n"),
        ("AGENTS.md", "rule-root"),
        ("api/AGENTS.md", "rule-api"),
        ("api/v1/CLAUDE.md", "rule-v1"),
        ("api/v1/a.py", ""),
        ("web/AGENTS.md", "rule-web"),
        ("web/a.js", ""),
        ("gen/AGENTS.md", "rule-gen"),
        ("vendor/lib/AGENTS.md", "rule-vendor"),
        ("vendor/lib/a.js", ""),
    ]);
    let rules = |text: &str| {
        text.split("rule-").skip(1).map(|rest| rest.lines().next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let turns = [
        Turn::read("api/v1/a.py"),
        Turn::bash("cd web && wc -c a.js"),
        Turn::bash("folder=g; touch ${folder}en/made"),
        Turn::bash("ls api/v1 web vendor/lib"),
    ];
    let (_, requests) = play(&scene, turns);
    let given: Vec<_> = requests.iter().map(|request| rules(&request.news().join("\n"))).collect();
    assert_eq!(given, ["root", "api v1", "web", "gen", ""]);

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.write("web/AGENTS.md", "rule-changed");
    let (_, requests) = play_with(&scene, &["--continue"], [Turn::bash("ls api web")]);
    assert_eq!(rules(&requests[1].news().join("\n")), "changed");
}
