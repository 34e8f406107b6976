//! Shows the real programs fixing a sample bug, for someone without a key. The model's replies are scripted.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use yu_tests::fake::Turn;
use yu_tests::scene::{Scene, programs};

const TASK: &str = "fix the failing test";
const PACE: Duration = Duration::from_millis(20);

const LABEL: &str = "\
SCRIPTED DEMO. No model is called and nothing is spent: the replies come from a script on a local
fake server, and the cost is what their tokens would come to. yuctl, the daemon, the sandbox, the
edits and the checks are real, in a temporary folder that is removed afterwards.";

const LEAP: &str = r#"#!/bin/sh
# Says whether a year has a 29 February.
year=$1
if [ $((year % 4)) -eq 0 ]; then
    echo leap
else
    echo common
fi
"#;

const TEST: &str = r#"#!/bin/sh
status=0
expect() {
    got=$(sh leap.sh "$1")
    if [ "$got" = "$2" ]; then
        echo "ok   $1 is $2"
    else
        echo "FAIL $1 is $2, but got $got"
        status=1
    fi
}
expect 2023 common
expect 2024 leap
expect 1900 common
expect 2000 leap
exit $status
"#;

/// The first fix is half right, so that the gate has something to catch.
fn turns() -> [Turn; 6] {
    let century = "[ $((year % 100)) -ne 0 ]";
    [
        Turn::bash("make test")
            .and(Turn::read("leap.sh"))
            .thinking("I should see the failure before I touch anything, and read the code under test.")
            .saying("I'll run the tests and read the script."),
        Turn::edit("leap.sh", "; then", &format!(" && {century}; then"))
            .saying("1900 divides by 4, but a century is not a leap year."),
        Turn::say("That should fix it."),
        Turn::edit("leap.sh", century, &format!("{century} || [ $((year % 400)) -eq 0 ]"))
            .thinking("The daemon ran the check and 2000 fails now. I forgot the exception to the exception.")
            .saying("The check caught my mistake: every fourth century *is* a leap year."),
        Turn::bash("make test"),
        Turn::say(
            "`leap.sh` treated every fourth year as a leap year. It now follows the **Gregorian rule**:\n\n\
             - a century, such as 1900, is a common year\n\
             - unless it divides by 400, as 2000 does\n\n\
             All four tests pass.",
        ),
    ]
}

fn main() -> io::Result<ExitCode> {
    programs::yuctl();
    // Ctrl-C reaches yuctl, which cancels the run. This process must live on to clean up.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;

    let scene =
        Scene::folder(&[("leap.sh", LEAP), ("test.sh", TEST), ("Makefile", "test:\n\t@sh test.sh\n")]);
    scene.fake.script(TASK).end_with(turns().map(|turn| Turn { pace: PACE, ..turn }));
    eprintln!("\n{LABEL}\n\n$ yuctl run \"{TASK}\"");
    let looks = ["TERM", "COLORTERM", "NO_COLOR", "LANG"].map(|name| Some((name, std::env::var_os(name)?)));
    let status = scene.yuctl(&["run", TASK]).envs(looks.into_iter().flatten()).status()?;
    eprintln!(
        "\nThat was scripted. For the real model, run `yuctl login` and then `yuctl run` in a project."
    );
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
