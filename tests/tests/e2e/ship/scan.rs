//! What blocks a push, and who may let it through.

use yu_tests::fake::Turn;
use yu_tests::scene::{KEY, Launch, Output};

use super::{COMMIT, FIX, Port, shipment};
use crate::{CHECKED, assert_ends, assert_holds, run_id};

pub const TOKEN: &str = concat!("ghp", "_", "Zk4Tw9Lq2Vx7Nc5Bm8Rd3Hy6Jf1Gs0PaEu4X");
/// Secret only as a variable's value. Its punctuation means something to a forge.
pub const PASSWORD: &str = "n0t@home#42!";

/// Asserts that one obstacle, in `file`, blocked the push, and returns its id.
#[track_caller]
fn assert_blocked(port: &Port, output: &Output, file: &str) -> String {
    assert_ends(output, 1, "failed", "blocked");
    let obstacles = shipment(output)["obstacles"].as_array().unwrap().clone();
    assert_eq!(obstacles.iter().map(|it| &it["file"]).collect::<Vec<_>>(), [file]);
    let diff = port.scene.yuctl(&["diff", &run_id(output)]).finish();
    assert_holds(&diff.stdout, &["+two"]);
    for shown in [output, &diff].map(ToString::to_string) {
        assert!([TOKEN, KEY].iter().all(|secret| !shown.contains(secret)), "{shown}");
    }
    assert_eq!(port.branches(), "main\n");
    obstacles[0]["id"].as_str().unwrap().into()
}

#[test]
fn a_secret_blocks_the_push_wherever_in_the_new_commits_it_is() {
    let port = Port::new(CHECKED);
    for (work, file) in [
        (format!("printf '\\n{TOKEN}' > b.py"), "b.py"),
        (format!("echo {KEY} > own.txt"), "own.txt"),
        (
            format!("echo {TOKEN} > gone; git add gone; {COMMIT} -m Add; git rm -q gone; {COMMIT} -m Remove"),
            "gone",
        ),
        (format!("{COMMIT} --allow-empty -m 'Use {TOKEN}'"), "the commit message"),
    ] {
        let output =
            port.ship([Turn::bash(&format!("{FIX}; {work}")), Turn::say(&format!("I used {TOKEN}."))]);
        assert_blocked(&port, &output, file);
    }
}

#[test]
fn a_secret_in_a_files_name_blocks_the_push() {
    let output = Port::new(CHECKED).ship([Turn::bash(&format!("{FIX}; touch {TOKEN}.log"))]);
    assert_ends(output.complains(&["a file's name:1: github-token"]), 1, "failed", "blocked");
}

#[test]
fn a_secret_that_was_there_before_blocks_nothing_even_if_its_file_moves() {
    let old = format!("{TOKEN}\n{}", "a line\n".repeat(20));
    let port = Port::new(&[CHECKED[0], CHECKED[1], ("old.txt", &old)]);
    let work = format!("{FIX}; mv old.txt new.txt; echo more >> new.txt");
    assert_ends(&port.ship([Turn::bash(&work)]), 0, "verified", "finished");
}

#[test]
fn what_the_user_allows_is_pushed_without_another_request() {
    let port = Port::new(CHECKED);
    let script = port.scene.script([Turn::bash(&format!("{FIX}; echo {TOKEN} > sample.txt"))]);
    let output = port.command(&script, "fix").finish();
    let (id, run) = (assert_blocked(&port, &output, "sample.txt"), run_id(&output));
    output.complains(&["sample.txt:1: github-token ghp_********"]);

    port.yuctl(&["ship", "allow", &run, "0123"]).exits(2);
    port.scene.yuctl(&["diff", &run]).finish().complains(&["sample.txt", "left out"]);
    port.yuctl(&["ship", "allow", &run, &id]).exits(0);
    assert_holds(&port.yuctl(&["diff", &run]).stdout, &[TOKEN]);
    assert_ends(&port.yuctl(&["resume", &run]), 0, "verified", "finished");
    assert_eq!(
        (script.requests().len(), port.remote(&["show", "fix:sample.txt"])),
        (2, format!("{TOKEN}\n"))
    );
}

#[test]
fn resuming_has_the_agent_mend_what_blocks() {
    let port = Port::new(CHECKED);
    let script = port.scene.script([
        Turn::bash(&format!("{FIX}; echo {TOKEN} > b.txt")),
        Turn::done(),
        Turn::bash("rm b.txt"),
    ]);
    let run = run_id(&port.command(&script, "fix").finish());
    assert_ends(&port.yuctl(&["resume", &run]), 0, "verified", "finished");
    assert_holds(script.requests()[2].last(), &["b.txt:1"]);
    assert_eq!(port.remote(&["log", "--format=", "--name-only", "main..fix"]), "a.txt\n");
}

#[test]
fn the_agent_is_told_of_protected_paths_and_a_change_to_one_blocks_the_push() {
    let port = Port::new(&[CHECKED[0], CHECKED[1], ("ci/deploy", "one\n")]);
    port.configure("protected = ['ci/']");
    let script = port.scene.script([Turn::bash(&format!("{FIX}; mv ci/deploy elsewhere"))]);
    assert_blocked(&port, &port.command(&script, "fix").finish(), "ci/deploy");
    assert_holds(script.requests()[0].last(), &["You may not change these paths: ci/"]);
    assert_holds(script.requests()[2].last(), &["ci/deploy. Put them back."]);
}

#[test]
fn a_protected_path_cannot_be_reverted_by_merging_an_old_commit() {
    let port = Port::new(&[CHECKED[0], CHECKED[1], ("ci/deploy", "old\n")]);
    port.scene.write("ci/deploy", "new\n");
    port.scene.git(&["commit", "--quiet", "--all", "--message=Harden"]);
    port.scene.git(&["push", "--quiet", "../origin.git", "main"]);
    port.configure("protected = ['ci/']");
    let merge =
        "git -c user.name=Agent -c user.email=agent@example.com commit-tree -p HEAD -p HEAD~ -m Merge";
    let revert =
        format!("git checkout HEAD~ -- ci && git reset --soft $({merge} $(git write-tree)) && {FIX}");
    assert_blocked(&port, &port.ship([Turn::bash(&revert)]), "ci/deploy");
}

#[test]
fn a_secret_stays_out_of_the_diff_when_the_mending_stops_short() {
    let port = Port::new(CHECKED);
    let leak = Turn::bash(&format!("{FIX}; echo {TOKEN} > b.txt"));
    let script = port.scene.script([leak, Turn::done(), Turn::read("a.txt"), Turn::read("a.txt")]);
    let run = run_id(&port.command(&script, "fix").finish());
    assert_ends(&port.yuctl(&["resume", &run, "--max-turns", "1"]), 1, "failed", "step_limit");
    assert!(
        !port.scene.yuctl(&["diff", &run]).finish().complains(&["b.txt", "left out"]).stdout.contains(TOKEN)
    );
}

#[test]
fn a_key_is_masked_even_where_its_first_line_is_cut_from_an_event() {
    let port = Port::new(CHECKED);
    let print = "seq 500; printf -- '-----BEGIN RSA %s KEY-----\\n' PRIVATE; for n in $(seq 26); do echo $((6 * 7))Zk4Tw9Lq2Vx7Nc5Bm8Rd3Hy6Jf1Gs0PaEu4XZk4Tw9Lq2Vx7Nc5Bm8Rd3Hy6Jf; done";
    let output = port.ship([Turn::bash(&format!("{FIX}; {print}"))]);
    assert_holds(&output.stdout, &["********"]);
    assert!(!output.stdout.contains("42Zk4"), "{output}");
}
