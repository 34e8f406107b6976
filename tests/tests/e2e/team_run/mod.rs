//! `yuctl team run`: research, coding and review.

mod integration;
mod interruptions;

use std::process::Command;

use serde_json::{Value, json};
use yu_tests::cast::{self, Cast, Planned, TASK};
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Output, Scene, Terminal};

use crate::pictures::{GIF, pictures};
use crate::{PLAIN, assert_ends, assert_holds, play_with, run_id};

const ONE: &[Planned] = &[("a", &[])];
const TWO: &[Planned] = &[("a", &[]), ("b", &[])];

/// Its check fails once there is a file named `bad`, or both `x` and `y`.
fn project() -> Scene {
    let lines: String = (0..400).map(|number| format!("line {number} of the shared source\n")).collect();
    let makefile = "test:\n\t@! test -f bad\n\t@! { test -f x && test -f y && echo clash-$$((1+1)); }\n";
    Scene::repository(&[("a.txt", &lines), ("Makefile", makefile), (".gitignore", ".env\ndeps/\n")])
}

fn team(scene: &Scene) -> Command {
    scene.yuctl(&["team", "run", "--json", TASK])
}

fn change_line(number: u32, word: &str) -> Turn {
    Turn::bash(&format!("sed -i 's/^line {number} of/{word} of/' a.txt"))
}

/// Each module's name and state, as the result reports them.
fn states(output: &Output) -> Value {
    let modules = output.last()["report"]["modules"].as_array().unwrap().clone();
    modules
        .iter()
        .map(|module| (module["name"].as_str().unwrap().to_owned(), module["state"].clone()))
        .collect()
}

#[track_caller]
fn assert_no_worktree_is_left(scene: &Scene) {
    assert_eq!(scene.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(scene.paths().state.join("worktrees").read_dir().unwrap().count(), 0);
}

#[test]
fn coders_work_apart_on_the_searchers_cache_and_the_whole_can_be_undone() {
    let scene = project();
    [("mine.txt", "unsaved\n"), (".env", "setting\n"), ("deps/lib", "installed\n")]
        .iter()
        .for_each(|(path, text)| scene.write(path, text));
    let planned: &[Planned] = &[("c", &["a"]), ("a", &[]), ("b", &[])];
    let mut cast = Cast::new(&scene, planned).approving();
    cast.searcher.end_with([Turn::read("a.txt"), cast::found()]);
    cast.architect.reply(cast::plan(planned));
    let (before, client) = (scene.read("a.txt"), team(&scene).start());

    // Neither is answered until both have asked.
    let firsts = [cast.coders[1].request(), cast.coders[2].request()];
    assert!(firsts.iter().all(|first| first.prompt.contains("line 399 of") && first.hit > 4 * first.miss));
    assert!(cast.coders[0].requests().is_empty());
    for (coder, number) in cast.coders.iter_mut().zip([300, 100, 200]) {
        coder.end_with([
            change_line(number, "part"),
            Turn::bash("grep -c ^part a.txt; cat mine.txt .env deps/lib"),
        ]);
    }
    let output = client.wait();

    assert_ends(&output, 0, "verified", "finished");
    let seen = |coder: &Script| coder.requests()[2].last().lines().take(4).collect::<Vec<_>>().join(" ");
    assert_eq!(
        cast.coders.iter().map(seen).collect::<Vec<_>>(),
        [2, 1, 1].map(|parts| format!("{parts} unsaved setting installed"))
    );
    let review = cast.reviewers[0].requests().remove(0).prompt;
    assert!(
        review.contains("+part of") && review.contains("-line 300") && !review.contains("-line 100"),
        "{review}"
    );
    let models = [&cast.searcher, &cast.architect, &cast.coders[0]]
        .map(|member| member.requests()[0].body["model"].clone());
    assert_eq!(models, ["deepseek-flash", "deepseek-v4-pro", "deepseek-flash"]);

    let result = output.last();
    assert_eq!([&result["files"], &result["steps"]], [&json!(["a.txt"]), &json!(15)]);
    let everyone = [&cast.searcher, &cast.architect].into_iter().chain(&cast.coders).chain(&cast.reviewers);
    assert_eq!(
        result["usage"]["miss"],
        everyone.flat_map(Script::requests).map(|request| request.miss).sum::<usize>()
    );
    assert_holds(&scene.read(result["report"]["context"].as_str().unwrap()), &["a.txt: The place"]);
    assert_holds(&scene.read(result["report"]["plan"].as_str().unwrap()), &["## Module: c", "After: a"]);
    assert_eq!(
        scene.git(&["status", "--short"]) + &scene.git(&["branch"]),
        " M a.txt\n?? mine.txt\n* main\n"
    );
    assert_no_worktree_is_left(&scene);
    assert_eq!(scene.yuctl(&["ps", "--all", "--json"]).finish().lines().len(), 1);

    let (_, follow_up) = play_with(&scene, &["--continue"], []);
    assert_holds(&follow_up[0].prompt, &[TASK, "Split it."]);
    assert_eq!(scene.yuctl(&["diff", &run_id(&output)]).finish().stdout.matches("+part of").count(), 3);
    scene.yuctl(&["undo", &run_id(&output)]).finish().exits(0);
    assert_eq!(scene.read("a.txt"), before);
    scene.yuctl(&["session", "delete", result["session"].as_str().unwrap()]).finish().exits(0);
    assert_eq!(scene.paths().state.join("teams").read_dir().unwrap().count(), 0);
}

#[test]
fn the_researchers_ask_each_other_and_a_bad_plan_goes_back() {
    let scene = project();
    let mut cast = Cast::new(&scene, ONE).approving();
    let ask = |text: &str| Turn::using("team_send", json!({ "text": text }));
    cast.searcher.end_with([ask("Do tests matter?"), cast::found(), Turn::say("In lib.rs.")]);
    let circular = cast::plan(&[("a", &["b"]), ("b", &["a"])]);
    cast.architect.end_with([Turn::say("Very much."), ask("Where is it parsed?"), circular, cast::plan(ONE)]);
    cast.coders[0].end_with([]);
    let output = team(&scene).finish();

    assert_ends(&output, 0, "answered", "finished");
    assert_eq!(cast.searcher.requests()[1].last(), "Very much.");
    let heard: Vec<_> = cast.architect.requests().iter().map(|request| request.last().to_owned()).collect();
    for (heard, expected) in heard.iter().zip(["Do tests matter?", "The place", "In lib.rs.", "circular"]) {
        assert_holds(heard, &[expected]);
    }
    assert_holds(&cast.coders[0].requests()[0].prompt, &["Where is it parsed?", "In lib.rs."]);
    assert_holds(
        &scene.read(output.last()["report"]["context"].as_str().unwrap()),
        &["Very much.", "In lib.rs."],
    );
}

#[test]
fn findings_go_back_twice_and_what_is_not_approved_is_not_verified() {
    let scene = project();
    let mut cast = Cast::planning(&scene, &[("a", &[]), ("b", &[]), ("c", &[])]);
    cast.coders[0].end_with([Turn::write("a", "hello"), Turn::done(), Turn::write("a", "bonjour")]);
    cast.reviewers[0].end_with([cast::objection("Say it in French."), cast::approval()]);
    cast.coders[1].end_with([Turn::write("b", "")]);
    cast.reviewers[1].answer_by(|_| cast::objection("It is empty."));
    cast.coders[2].end_with([Turn::write("c", "")]);
    cast.reviewers[2].answer_by(|_| Turn::say("Looks good to me."));
    let output = team(&scene).finish();

    assert_ends(&output, 4, "unverified", "finished");
    assert_holds(cast.coders[0].requests()[2].last(), &["a.txt:1: high: Say it in French."]);
    assert_holds(cast.reviewers[0].requests()[1].last(), &["+bonjour"]);
    assert_eq!([cast.coders[1].requests().len(), cast.reviewers[1].requests().len()], [4, 3]);
    assert_eq!(output.last()["cause"], "the check passed, but no review approved `b`, `c`");
    assert_holds(&output.last()["notes"].to_string(), &["It is empty.", "`c` is unreadable"]);
}

#[test]
fn the_user_edits_the_plan_before_it_is_carried_out() {
    let scene = project();
    let mut cast = Cast::planning(&scene, ONE);
    cast.coders[0].end_with([]);
    let mut command = scene.yuctl(&["team", "run", "--ask", TASK]);
    command.env("EDITOR", "sed -i s/Write/Rewrite/");
    let mut terminal = Terminal::start(command);
    terminal.wait_for("edit first");
    assert!(cast.coders[0].requests().is_empty());
    terminal.type_in("e\n");
    terminal.wait_for("The file is the plan now");
    terminal.type_in("y\n");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(cast.coders[0].requests()[0].last().ends_with("Rewrite a."));
}

#[test]
fn a_plan_that_nobody_approves_starts_no_coder() {
    let scene = project();
    let cast = Cast::planning(&scene, ONE);
    assert_ends(&team(&scene).arg("--ask").finish(), 1, "failed", "denied");
    assert!(cast.coders[0].requests().is_empty());
}

#[test]
fn the_terminal_and_top_have_a_row_for_each_member_at_work() {
    let scene = project();
    let mut cast = Cast::planning(&scene, &[("parser", &[]), ("printer", &[])]);
    cast.coders[0].end_with([Turn::write("a", "")]);
    let mut terminal = Terminal::start(scene.yuctl(&["team", "run", TASK]));
    cast.reviewers[0].request();
    cast.coders[1].request();
    let screen = terminal.shows("parser-review  review");
    assert_holds(&screen, &["MEMBER", "STEP", "COST"]);
    terminal.shows("printer        coding");
    assert_holds(&scene.yuctl(&["top"]).finish().stdout, &["└ parser-review", "└ printer", "coding"]);
    let top = scene.yuctl(&["top", "--json"]).finish().last();
    let rows =
        top["agents"].as_array().unwrap().iter().map(|row| json!([row["run"], row["agent"], row["phase"]]));
    let run = &top["runs"][0]["run"];
    assert_eq!(
        Vec::from_iter(rows),
        [json!([run, "parser-review", "review"]), json!([run, "printer", "coding"])]
    );
    cast.reviewers[0].reply(cast::approval());
    cast.coders[1].end_with([]);
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
fn routing_can_choose_a_team_but_only_in_git() {
    let routed = |scene: &Scene| {
        scene.fake.script("Role: general-purpose").reply(Turn::say(r#"{"agent": "team"}"#));
        let _cast = Cast::planning(scene, &[]);
        scene.fake.script("Role: coding").end_with([]);
        scene.yuctl(&["run", "--json", "the thing"]).finish().exits(0).fields("routed", "agent_type")
    };
    let outside = Scene::folder(PLAIN);
    let cast = Cast::new(&outside, ONE);
    team(&outside).finish().exits(2).complains(&["a team needs git"]);
    assert!(cast.searcher.requests().is_empty());
    assert_eq!([routed(&project()), routed(&outside)], [["team"], ["coding"]]);
}

#[test]
fn members_get_the_facts_and_if_they_can_see_the_tasks_picture_once() {
    let scene = project();
    scene.write("shot.gif", GIF);
    scene.yuctl(&["memory", "fact-set", "feature", "Every feature is purple."]).finish().exits(0);
    let mut cast = Cast::planning(&scene, ONE);
    cast.coders[0].end_with([]);
    team(&scene).args(["--image", "shot.gif"]).finish().exits(0);

    let firsts = [&cast.searcher, &cast.architect, &cast.coders[0]].map(|member| member.requests().remove(0));
    assert_eq!(firsts.each_ref().map(|first| pictures(first).len()), [1, 0, 1]);
    assert_eq!(firsts.each_ref().map(|first| first.prompt.matches("is purple").count()), [1; 3]);
    assert_holds(&firsts[1].prompt, &["The task has pictures"]);
}

#[test]
fn a_coder_has_the_given_files_and_can_read_what_its_worktree_borrows_but_nothing_else_of_the_users() {
    let scene = project();
    scene.write("deps/lib", "installed\n");
    let mut cast = Cast::planning(&scene, ONE);
    let client = team(&scene).args(["--file", "a.txt"]).start();
    assert_holds(&cast.coders[0].request().prompt, &["line 399 of"]);
    scene.write("later.txt", "typed meanwhile\n");
    let grep = Turn::call("grep", json!({ "pattern": "install", "path": "deps" }));
    cast.coders[0].end_with([Turn::bash("true")
        .and(Turn::read("deps/lib"))
        .and(grep)
        .and(Turn::read("deps/../later.txt"))]);
    client.wait().exits(0);

    let requests = cast.coders[0].requests();
    let news = requests[1].news();
    news[1..3].iter().for_each(|seen| assert_holds(seen, &["deps/lib", "installed", "Borrowed"]));
    assert_holds(news[3], &["does not exist"]);
}

#[test]
fn an_address_in_a_teams_report_is_not_the_users() {
    const ADDRESS: &str = "https://docs.test/guide";
    let scene = project();
    let mut cast = Cast::planning(&scene, ONE);
    cast.coders[0].end_with([Turn::say(&format!("See {ADDRESS} for more."))]);
    team(&scene).finish().exits(0);

    let fetch = Turn::call("web_fetch", json!({ "url": ADDRESS }));
    let (_, requests) = play_with(&scene, &["--continue"], [fetch]);
    assert_holds(&requests[0].prompt, &[ADDRESS]);
    assert_holds(requests[1].last(), &["needs approval (fetch docs.test)"]);
}
