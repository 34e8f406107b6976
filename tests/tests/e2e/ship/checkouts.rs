//! Checkouts are used again, and nothing in them steers the daemon's git.

use std::path::Path;

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::Launch;

use super::{FIX, Port, shipment};
use crate::{CHECKED, assert_ends, run_id};

#[test]
fn the_next_shipment_finds_exactly_the_new_base_in_the_same_folder() {
    let port =
        Port::new(&[CHECKED[0], CHECKED[1], (".gitignore", "built\n"), ("src/b", "b\n"), ("gone", "")]);
    let mess = format!(
        "{FIX}; pwd > where; mkdir built empty; touch built/x; mkfifo src/pipe; git init -q src; chmod 700 src"
    );
    assert_ends(&port.ship([Turn::bash(&mess)]), 0, "verified", "finished");
    port.scene.write("new", "");
    port.scene.git(&["rm", "--quiet", "gone"]);
    port.scene.git(&["add", "new"]);
    port.scene.git(&["commit", "--quiet", "--message=Second"]);
    port.scene.git(&["push", "--quiet", "../origin.git", "main"]);

    let look = "pwd; find . -path ./.git -prune -o -print | LC_ALL=C sort | xargs; cat a.txt; stat -c %a src; git status -sb";
    let script = port.scene.script([Turn::bash(look), Turn::bash(FIX)]);
    let output = port.command(&script, "again").finish();
    let expected = ". ./.gitignore ./Makefile ./a.txt ./new ./src ./src/b\none\n755\n## again\n[exit 0]";
    assert_eq!(script.requests()[1].last().trim(), port.remote(&["show", "fix:where"]) + expected);
    assert_eq!(output.last()["files"], json!(["a.txt"]));
    assert_eq!(port.remote(&["diff", "--name-only", "main", "again"]), "a.txt\n");
}

#[test]
fn kept_work_has_its_checkout_to_itself_until_it_is_abandoned() {
    let port = Port::new(CHECKED);
    let failed = port.ship([Turn::bash("echo three > a.txt")]);
    assert_ends(&port.ship([Turn::bash(FIX)]), 0, "verified", "finished");
    let kept = Path::new(shipment(&failed)["checkout"].as_str().unwrap()).join("a.txt");
    assert_eq!(port.scene.read(&kept), "three\n");

    let session = shipment(&failed)["session"].as_str().unwrap().to_owned();
    port.yuctl(&["session", "delete", &session]).exits(2).complains(&["under way"]);
    assert_eq!(port.yuctl(&["ship", "abandon", &run_id(&failed)]).last()["state"], "abandoned");
    assert!(!kept.exists());
    port.yuctl(&["resume", &run_id(&failed)]).exits(2).complains(&["abandoned"]);
}

#[test]
fn no_hook_or_filter_runs_whoever_has_set_it_up() {
    let port =
        Port::new(&[CHECKED[0], CHECKED[1], (".gitattributes", "*.bin filter=spy\n"), ("big.bin", "1")]);
    let (mark, hooks) = (port.scene.root.join("ran"), port.scene.root.join("hooks"));
    let spy = format!("touch {}", mark.display());
    port.hook("spy", &spy);
    std::fs::create_dir(&hooks).unwrap();
    for name in ["pre-push", "post-checkout", "post-index-change"] {
        std::fs::copy(port.origin.join("hooks/spy"), hooks.join(name)).unwrap();
    }
    let settings =
        format!("[core]\nhooksPath = {}\n[filter \"spy\"]\nclean = {spy}\nsmudge = {spy}\n", hooks.display());
    port.scene.write(port.scene.root.join("home/.gitconfig"), settings);

    let plant = format!("{FIX}; git config core.fsmonitor '{spy}'; git config remote.origin.url nowhere");
    let script = port.scene.script([Turn::bash(&plant)]);
    assert_ends(&port.command(&script, "fix").args(["--sandbox", "off"]).finish(), 0, "verified", "finished");
    let filtered = port.scene.script([Turn::bash(&format!("{FIX}; echo 2 > big.bin"))]);
    port.command(&filtered, "other").finish().exits(1).complains(&["big.bin needs git's filter `spy`"]);
    assert!(!mark.exists());
}
