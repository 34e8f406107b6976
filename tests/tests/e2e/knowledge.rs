//! The knowledge base, from the command line and for the model.

use std::fs;

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{assert_holds, play, play_with};

const PROJECT: &[(&str, &str)] = &[
    ("docs/cache.md", "# Caching\n\nEntries are evicted hourly.\n"),
    ("src/lib.rs", "// Not a doc comment about leases.\n\n/// Renews the lease.\npub fn renew() {}\n"),
];

fn places(scene: &Scene, query: &str) -> Vec<String> {
    let output = scene.yuctl(&["knowledge", "search", query, "--json"]).finish();
    let hits = output.exits(output.stdout.is_empty().into()).lines();
    hits.iter().map(|hit| format!("{}:{}", hit["path"].as_str().unwrap(), hit["line"])).collect()
}

#[test]
fn the_first_search_builds_the_index_and_it_outlasts_the_daemon() {
    let scene = Scene::repository(PROJECT);
    let counts = |action| {
        let status = scene.yuctl(&["knowledge", action, "--json"]).finish().exits(0).last();
        json!([status["indexed"], status["files"], status["passages"]])
    };
    assert_eq!(counts("status"), json!([false, 0, 0]));
    let found = scene.yuctl(&["knowledge", "search", "renewing", "leases"]).finish();
    assert_eq!(found.exits(0).stdout, "src/lib.rs:3  pub fn renew\n  Renews the lease.\n");

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.write("README", "Hello.\n");
    assert_eq!([counts("status"), counts("index")], [json!([true, 3, 3]), json!([true, 3, 3])]);
    scene.yuctl(&["knowledge", "search", " "]).finish().exits(2).complains(&["the query is empty"]);
}

#[test]
fn searches_follow_edits_renames_deletions_and_branches_at_once() {
    let scene = Scene::repository(PROJECT);
    assert_eq!(places(&scene, "evicting entries"), ["docs/cache.md:3"]);
    scene.git(&["switch", "--quiet", "--create", "other"]);
    scene.git(&["mv", "docs/cache.md", "moved.md"]);
    assert_eq!(places(&scene, "evicting entries"), ["moved.md:3"]);
    scene.write("moved.md", "Entries stay.\n");
    assert_eq!([places(&scene, "evicting entries"), places(&scene, "stays")].concat(), ["moved.md:1"]);
    scene.git(&["commit", "--quiet", "--all", "--message=Move"]);
    scene.git(&["switch", "--quiet", "main"]);
    assert_eq!(places(&scene, "entries"), ["docs/cache.md:3"]);
    fs::remove_dir_all(scene.work.join("docs")).unwrap();
    assert_eq!(places(&scene, "entries"), [""; 0]);
}

#[test]
fn a_run_searches_the_files_where_it_works() {
    let scene = Scene::repository(PROJECT);
    let search = |query| Turn::using("knowledge", json!({ "query": query }));
    let turns = [Turn::bash("echo Leases expire. > notes.md"), search("expired lease")];
    let (_, requests) = play_with(&scene, &["--worktree"], turns);
    assert_eq!(requests[2].last(), "notes.md:1\n  Leases expire.");

    let (_, requests) = play(&scene, [search("expired lease"), search("")]);
    assert_holds(requests[1].last(), &["No document or doc comment matches."]);
    assert_eq!(requests[2].last(), "Error: the query is empty. Give the words to look for.");
}

#[test]
fn searchers_and_planners_are_told_of_it_and_may_use_it() {
    let scene = Scene::repository(PROJECT);
    for agent in ["search", "plan"] {
        let (_, requests) =
            play_with(&scene, &["--agent", agent], [Turn::call("knowledge", json!({ "query": "caching" }))]);
        assert_holds(requests[0].last(), &["`knowledge`"]);
        assert_eq!(requests[1].last(), "docs/cache.md:1 Caching\n  # Caching Entries are evicted hourly.");
    }
}
