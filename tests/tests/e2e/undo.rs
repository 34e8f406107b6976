//! `diff`, `undo`, `--worktree` and `apply`.

use std::path::PathBuf;

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Output, Scene};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with, run_id};

const NINE: &[(&str, &str)] = &[("a.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n"), ("sub/b.txt", "b\n")];

fn ask(scene: &Scene, command: &str, run: &str) -> Output {
    scene.yuctl(&[command, "--json", run]).finish()
}

fn first_and_last(scene: &Scene) -> String {
    let text = scene.read("a.txt");
    format!("{} {}", text.lines().next().unwrap(), text.lines().last().unwrap())
}

fn type_at_the_end(scene: &Scene) {
    scene.write("a.txt", scene.read("a.txt").replace('9', "mine"));
}

fn worktree_of(output: &Output) -> PathBuf {
    output.fields("started", "workspace")[0].as_str().unwrap().into()
}

#[test]
fn an_undo_is_undone_by_its_own_id_or_by_the_run_s_even_after_a_restart() {
    for scene in [Scene::repository, Scene::folder].map(|scene| scene(NINE)) {
        let turns = [Turn::bash("sed -i s/1/one/ a.txt; rm -r sub"), Turn::write("new/c.txt", "c")];
        let run = run_id(&play(&scene, turns).0);
        type_at_the_end(&scene);
        scene.yuctl(&["daemon", "stop"]).finish().exits(0);
        let state =
            || (first_and_last(&scene), scene.work.join("sub").exists(), scene.work.join("new").exists());

        let undo = ask(&scene, "undo", &run);
        assert_ends(&undo, 0, "done", "finished");
        assert_eq!(undo.last()["files"], json!(["a.txt", "new/c.txt", "sub/b.txt"]));
        assert_holds(&undo.stdout, &["Reverted", "ignored files"]);
        assert_eq!(state(), ("1 mine".into(), true, false));
        assert_holds(&ask(&scene, "undo", &run_id(&undo)).exits(0).stdout, &["Restored"]);
        assert_eq!(state(), ("one mine".into(), false, true));
        for wanted in ["1 mine", "one mine"] {
            ask(&scene, "undo", &run).exits(0);
            assert_eq!(state().0, wanted);
        }
        let kinds: Vec<_> =
            ask(&scene, "ps", "--all").lines().iter().map(|run| run["kind"].clone()).collect();
        assert_eq!(kinds, ["task", "undo", "undo", "undo", "undo"]);
    }
}

#[test]
fn a_conflict_changes_nothing_and_the_undo_works_once_it_is_gone() {
    let scene = Scene::repository(PLAIN);
    let run = run_id(&play(&scene, [Turn::bash("echo two > a.txt; echo b > b.txt")]).0);
    scene.write("a.txt", "mine\n");
    let index = std::fs::read(scene.work.join(".git/index")).unwrap();
    assert_ends(
        ask(&scene, "undo", &run).complains(&["a.txt", "No file was changed"]),
        1,
        "failed",
        "conflict",
    );
    assert_eq!([scene.read("a.txt"), scene.read("b.txt")], ["mine\n", "b\n"]);

    scene.write("a.txt", "two\n");
    ask(&scene, "undo", &run).exits(0);
    assert_eq!(std::fs::read(scene.work.join(".git/index")).unwrap(), index);
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_active_run_has_a_diff_but_no_undo() {
    let scene = Scene::repository(PLAIN);
    let mut script = scene.dialogue();
    let run = run_id(&scene.run(&script).arg("--detach").finish());
    script.request();
    script.reply(Turn::bash(r"printf '\0' > bin; echo two > a.txt"));
    script.request();
    let files = ask(&scene, "diff", &run).exits(0).lines();
    let facts: Vec<_> =
        files.iter().map(|file| json!([file["path"], file["change"], file["binary"]])).collect();
    assert_eq!(facts, [json!(["a.txt", "modified", false]), json!(["bin", "created", true])]);
    assert_holds(files[1]["patch"].as_str().unwrap(), &["Binary files /dev/null and b/bin differ"]);
    ask(&scene, "undo", &run).exits(2).complains(&["still active", "yuctl cancel"]);
    script.end_with([]);
}

#[test]
fn a_piped_diff_of_any_size_is_a_patch_for_git() {
    let scene = Scene::repository(PLAIN);
    let run = run_id(
        &play(&scene, [Turn::bash("printf 'two\\r\\n' > a.txt; yes $(seq 99) | head -20000 > long")]).0,
    );
    let long = scene.read("long");
    scene.write("../run.patch", &scene.yuctl(&["diff", &run]).finish().exits(0).stdout);
    ask(&scene, "undo", &run).exits(0);
    scene.git(&["apply", "../run.patch"]);
    assert!([scene.read("a.txt"), scene.read("long")] == ["two\r\n", &long]);
}

#[test]
fn two_runs_in_one_tree_are_undone_apart() {
    let scene = Scene::repository(NINE);
    let mut first = scene.dialogue();
    let client = scene.run(&first).start();
    first.request();
    first.reply(Turn::bash("sed -i s/1/one/ a.txt"));
    first.request();
    let (second, _) = play(&scene, [Turn::bash("sed -i s/9/nine/ a.txt; touch second")]);
    first.end_with([Turn::bash("touch first")]);
    let first = client.wait();
    assert_eq!(
        [&first.last()["files"], &second.last()["files"]],
        [&json!(["a.txt", "first"]), &json!(["a.txt", "second"])]
    );
    ask(&scene, "undo", &run_id(&first)).exits(0);
    assert_eq!(first_and_last(&scene), "1 nine");
    assert_eq!(scene.git(&["status", "--porcelain"]), " M a.txt\n?? second\n");
}

#[test]
fn a_worktree_starts_from_the_present_files_and_is_merged_back_on_request() {
    let scene = Scene::repository(NINE);
    scene.write("sub/b.txt", "staged\n");
    scene.git(&["add", "sub/b.txt"]);
    scene.write("sub/draft.txt", "untracked\n");
    let git_state = || {
        ["status --porcelain", "branch --all"].map(|words| scene.git(&words.split(' ').collect::<Vec<_>>()))
    };
    let before = git_state();
    let work = "cat b.txt draft.txt; git status --porcelain; sed -i s/1/one/ ../a.txt
        git -c user.name=a -c user.email=a@b commit -qam Work; echo c > c.txt";
    let (output, requests) = play_with(&scene, &["--worktree", "--workspace", "sub"], [Turn::bash(work)]);
    let (run, worktree) = (run_id(&output), worktree_of(&output));
    assert_holds(requests[1].last(), &["staged\nuntracked\nM  sub/b.txt\n?? sub/draft.txt"]);
    assert_holds(&output.last()["notes"].to_string(), &[&format!("yuctl apply {run}")]);
    assert!(worktree.starts_with(scene.paths().state));
    assert_eq!(git_state(), before);
    assert_eq!(ask(&scene, "diff", &run).exits(0).lines().len(), 2);
    ask(&scene, "undo", &run).exits(2).complains(&["not been applied"]);

    type_at_the_end(&scene);
    assert_eq!(ask(&scene, "apply", &run).exits(0).last()["files"], json!(["a.txt", "sub/c.txt"]));
    assert_eq!(first_and_last(&scene), "one mine");
    assert!(!worktree.exists());
    assert_eq!(scene.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(scene.git(&["show", &format!("refs/yu/{run}:sub/c.txt")]), "c\n");
    assert_holds(&scene.git(&["log", &format!("refs/yu/{run}")]), &["Work"]);

    assert_holds(&ask(&scene, "apply", &run).exits(0).stdout, &["already applied"]);
    for (command, wanted) in [("undo", "1 mine"), ("apply", "one mine")] {
        ask(&scene, command, &run).exits(0);
        assert_eq!(first_and_last(&scene), wanted);
    }
}

#[test]
fn a_worktree_is_checked_by_itself_and_stays_until_all_in_it_is_applied() {
    for scene in [Scene::repository, Scene::folder].map(|scene| scene(CHECKED)) {
        let (output, _) = play_with(&scene, &["--worktree"], [Turn::bash("echo two > a.txt")]);
        assert_ends(&output, 0, "verified", "finished");
        let (run, worktree) = (run_id(&output), worktree_of(&output));
        scene.write("a.txt", "mine\n");
        ask(&scene, "apply", &run).exits(1).complains(&["a.txt"]);

        scene.yuctl(&["daemon", "stop"]).finish().exits(0);
        scene.write("a.txt", "one\n");
        scene.write(worktree.join("by-hand.txt"), "later");
        ask(&scene, "apply", &run).exits(0);
        assert_eq!([scene.read("a.txt"), scene.read("by-hand.txt")], ["two\n", "later"]);
        assert!(!worktree.exists());
    }
}

#[test]
fn a_worktree_in_which_nothing_changed_leaves_no_trace() {
    let scene = Scene::folder(PLAIN);
    scene.git(&["init", "--quiet"]);
    let (output, requests) = play_with(&scene, &["--worktree"], [Turn::bash("git status --porcelain")]);
    assert_holds(requests[1].last(), &["?? a.txt"]);
    assert!(!worktree_of(&output).exists());
    assert_eq!(
        (scene.git(&["for-each-ref"]).as_str(), scene.git(&["worktree", "list"]).lines().count()),
        ("", 1)
    );
}

#[test]
fn a_worktree_borrows_ignored_dependencies_and_does_not_hand_them_back() {
    let scene = Scene::repository(&[(".gitignore", "node_modules/\n.env\n")]);
    scene.write("node_modules/left/index.js", "package\n");
    scene.write(".env", "setting\n");
    let turns = [Turn::bash("cat node_modules/left/index.js .env > seen.txt")];
    let run = run_id(&play_with(&scene, &["--worktree"], turns).0);
    assert_eq!(ask(&scene, "apply", &run).exits(0).last()["files"], json!(["seen.txt"]));
    assert_eq!(
        [scene.read("seen.txt"), scene.read("node_modules/left/index.js")],
        ["package\nsetting\n", "package\n"]
    );
}
