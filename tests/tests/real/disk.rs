//! A disk that is really full: a small tmpfs, which needs `unshare` and user namespaces.

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, programs};

/// Prints each step's exit code, and whether it blamed the disk.
const STEPS: &str = r#"
mount -t tmpfs -o size=4m tmpfs "$YU_HOME" || exit
trap '"$0" daemon stop >/dev/null 2>&1' EXIT
fill() { cat /dev/zero >"$YU_HOME/filler" 2>/dev/null; }
free() { rm "$YU_HOME/filler"; }
step() { said=$("$0" "${@:2}" 2>&1); echo "$1 $? $(grep -c 'database is full' <<<"$said")"; }
fill; step first-start ps
free; step run run "$1"
fill; step submit run "$1"
doctor=$("$0" doctor); echo "doctor $? $(grep -c 'only 0 MiB free' <<<"$doctor")"
free; step mid-run run --sandbox off "$2"
free; step again run "$1"
echo "runs $("$0" ps --all --json | grep -c '"state":"ended"')"
"#;

#[test]
fn each_stage_names_the_full_disk_and_works_again_with_room() {
    let scene = Scene::folder(&[]);
    let filling = format!("cat /dev/zero >'{}/filler'", scene.yu_home.display());
    let (plain, filling) = (scene.script([]), scene.script([Turn::bash(&filling)]));
    let mut steps = scene.command("unshare");
    steps.args(["--map-root-user", "--mount", "bash", "-c", STEPS]).arg(programs::yuctl());
    let output = steps.args([plain.task(), filling.task()]).finish();
    let expected =
        ["first-start 1 1", "run 0 0", "submit 1 1", "doctor 1 1", "mid-run 1 1", "again 0 0", "runs 3"];
    assert_eq!(output.exits(0).stdout.lines().collect::<Vec<_>>(), expected, "{output}");
}
