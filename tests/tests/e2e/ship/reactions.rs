//! What follows from events on a pull request. `ship refresh` stands in for the passing of time.

use std::ops::Deref;

use serde_json::{Value, json};
use yu_tests::fake::{Script, Turn};
use yu_tests::github::{Fault, TOKEN};
use yu_tests::scene::{Launch, Output};

use super::pulls::Hub;
use super::scan::PASSWORD;
use super::{FIX, shipment};
use crate::recovery::kill_daemon;
use crate::webhooks::Receiver;
use crate::{assert_ends, assert_holds, run_id};

/// A shipment with pull request 1, on a repository to which Bob may write.
struct Open {
    hub: Hub,
    script: Script,
    first: Output,
}

impl Deref for Open {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.hub
    }
}

impl Open {
    /// `later` are the model's turns in the reactions.
    fn new(settings: &str, later: impl IntoIterator<Item = Turn>) -> Self {
        let hub = Hub::new(settings);
        hub.github.state().writers.push("bob".into());
        let script = hub.scene.script([Turn::bash(FIX), Turn::done()].into_iter().chain(later));
        let first = hub.ship(&[script.task()]).finish();
        assert_ends(&first, 0, "verified", "finished");
        Self { hub, script, first }
    }

    #[track_caller]
    fn look(&self) -> Value {
        self.yuctl(&["ship", "refresh", &run_id(&self.first)]).finish().exits(0).last()
    }

    /// The run that a look starts.
    #[track_caller]
    fn react(&self) -> Output {
        self.yuctl(&["tail", self.look()["run"].as_str().unwrap()]).finish()
    }

    /// What the first reaction was asked.
    fn asked(&self) -> String {
        self.script.requests()[2].last().into()
    }

    fn comments(&self) -> Vec<String> {
        let state = self.github.state();
        state.threads[0].comments.iter().map(|it| it["body"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    fn assert_needs(&self, words: &[&str]) {
        assert_holds(self.look()["attention"].as_str().unwrap(), words);
    }
}

#[test]
fn a_failed_job_goes_back_to_the_same_conversation_with_its_log() {
    let open = Open::new("", [Turn::bash("echo b > b.txt"), Turn::say("Added b.")]);
    open.github.job("fix", "test", "failure", &format!("{}b.txt is missing", "noise\n".repeat(50_000)));
    let output = open.react();
    assert_ends(&output, 0, "verified", "finished");
    assert_holds(&open.asked(), &["b.txt is missing"]);
    let requests = open.script.requests();
    assert!(requests[2].messages().starts_with(requests[1].messages()) && open.asked().len() < 20_000);
    assert_eq!(
        open.github.git(&["log", "--format=%s", "main..fix"]),
        "Fix the failed checks\nFix bug number 1."
    );
    assert_holds(&open.comments().concat(), &["> Added b.", &open.github.git(&["rev-parse", "fix"])]);
    assert_eq!(open.look(), shipment(&output));
}

#[test]
fn only_those_who_may_write_are_heard_and_each_remark_once() {
    let open = Open::new("", [Turn::bash("echo b > b.txt")]);
    open.github.review(1, "eve", "CHANGES_REQUESTED", "Eve's wish.", &[("a.txt", 1, "Eve's line.")]);
    open.github.comment(1, "eve", "Eve's comment.");
    assert_eq!(open.look()["reactions"], 0);

    open.github.review(1, "bob", "CHANGES_REQUESTED", "Add b.", &[("a.txt", 1, "Like this.")]);
    open.github.comment(1, "ada", "And soon.");
    assert_ends(&open.react(), 0, "verified", "finished");
    assert_holds(&open.asked(), &["Add b.", "a.txt:1", "Like this.", "And soon."]);
    assert!(!open.asked().contains("Eve"));
    assert_eq!((open.github.git(&["show", "fix:b.txt"]), &open.look()["reactions"]), ("b".into(), &json!(1)));
}

#[test]
fn a_conflict_is_resolved_by_a_merge_that_keeps_both_histories() {
    let open = Open::new("", [Turn::bash("cat a.txt; echo two three > a.txt")]);
    open.scene.write("a.txt", "three\n");
    open.scene.git(&["commit", "--quiet", "--all", "--message=Three"]);
    open.scene.git(&["push", "--quiet", open.github.path().to_str().unwrap(), "main"]);
    let parents = open.github.git(&["rev-parse", "fix", "main"]);
    assert_ends(&open.react(), 0, "verified", "finished");
    assert_holds(open.script.requests()[3].last(), &["<<<<<<< ", "two", "three"]);
    assert_eq!(open.github.git(&["rev-parse", "fix^1", "fix^2"]), parents);
    assert_eq!([&open.look()["reactions"], &open.look()["attention"]], [&json!(1), &json!("")]);
}

#[test]
fn reactions_end_at_their_limit_and_the_reviewers_are_told_once() {
    let open = Open::new("[ship]\nmax_reactions = 1", [Turn::bash("echo b > b.txt")]);
    open.github.status("fix", "ci", "failure", "");
    assert_ends(&open.react(), 0, "verified", "finished");
    open.github.status("fix", "ci", "failure", "");
    (0..2).for_each(|_| open.assert_needs(&["limit"]));
    assert_eq!((open.comments().len(), open.script.requests().len()), (2, 4));
    assert_holds(&open.comments()[1], &["needs a person"]);
}

#[test]
fn a_check_that_the_agent_leaves_failing_calls_a_person_until_it_passes() {
    let open = Open::new("", [Turn::say("The runner is down.")]);
    open.github.status("fix", "ci", "error", "no runner");
    assert_ends(&open.react(), 0, "answered", "finished");
    open.assert_needs(&["`ci` still fails"]);
    open.github.status("fix", "ci", "success", "");
    assert_eq!(open.look()["attention"], "");
}

#[test]
fn a_fix_that_fails_is_not_pushed_and_is_tried_afresh() {
    let broken = [Turn::bash("echo no > a.txt")].into_iter().chain([(); 4].map(|()| Turn::done()));
    let open = Open::new("", broken.chain([Turn::bash("cp a.txt b.txt")]));
    open.github.status("fix", "ci", "failure", "");
    assert_ends(&open.react(), 1, "failed", "check_failed");
    assert_ends(&open.react(), 0, "verified", "finished");
    assert_eq!(
        [&["show", "fix:b.txt"][..], &["rev-list", "--count", "main..fix"]].map(|it| open.github.git(it)),
        ["two", "2"]
    );
}

#[test]
fn a_fix_that_another_push_overtakes_is_made_again_on_top_of_that() {
    let open = Open::new("", []);
    let mut script = open.scene.fake.script("Add b.");
    open.github.comment(1, "bob", script.task());
    let run = open.look()["run"].as_str().unwrap().to_owned();
    script.request();
    let theirs = open.github.git(&["commit-tree", "fix^{tree}", "-p", "fix", "-m", "Theirs"]);
    open.github.git(&["update-ref", "refs/heads/fix", &theirs]);
    script.end_with([Turn::bash("touch b"), Turn::done(), Turn::bash("touch b")]);
    assert_ends(&open.yuctl(&["tail", &run]).finish(), 1, "failed", "blocked");
    assert_ends(&open.react(), 0, "verified", "finished");
    assert_eq!(open.github.git(&["rev-parse", "fix^"]), theirs);
}

#[test]
fn a_blocked_fix_waits_for_a_person_and_a_closed_pull_request_cleans_it_up() {
    let open = Open::new("", [Turn::bash(&format!("echo {TOKEN} > b.txt"))]);
    open.github.status("fix", "ci", "failure", "");
    let output = open.react();
    assert_ends(&output, 1, "failed", "blocked");
    open.assert_needs(&["has stopped"]);

    open.github.state().thread(1).closed = true;
    assert_eq!([&open.look()["state"], &open.look()["checkout"]], ["closed", ""]);
    assert!(!std::fs::exists(shipment(&output)["checkout"].as_str().unwrap()).unwrap());
    let requests = open.github.state().requests.len();
    open.look();
    assert_eq!(open.github.state().requests.len(), requests);
}

#[test]
fn a_blocked_fix_that_the_agent_takes_back_counts_as_no_change() {
    let open =
        Open::new("", [Turn::bash(&format!("echo {TOKEN} > b.txt")), Turn::done(), Turn::bash("rm b.txt")]);
    open.github.status("fix", "ci", "failure", "");
    let blocked = run_id(open.react().exits(1));
    assert_ends(&open.yuctl(&["resume", &blocked]).finish(), 0, "answered", "finished");
    assert_holds(&open.comments().concat(), &["Nothing was changed."]);
    open.assert_needs(&["`ci` still fails"]);
}

#[test]
fn a_reply_masks_a_secret_that_has_punctuation() {
    let open = Open::new("", [Turn::say(&format!("It is {PASSWORD} here."))]);
    open.github.comment(1, "bob", "What is the password?");
    let looked = open.yuctl(&["ship", "refresh", &run_id(&open.first)]).env("DB_PASSWORD", PASSWORD).finish();
    open.yuctl(&["tail", &run_id(&looked)]).finish().exits(0);
    assert_holds(&open.comments()[1], &["It is ******** here."]);
}

#[test]
fn a_remark_that_no_agent_will_read_keeps_nothing_from_being_ready_but_leaves_the_merge_to_a_person() {
    let open = Open::new("auto_merge = true\n[ship]\nmax_reactions = 0", []);
    open.github.comment(1, "bob", "Nice.");
    open.assert_needs(&["limit"]);
    open.github.review(1, "bob", "APPROVED", "", &[]);
    let shipment = open.look();
    assert_eq!([&shipment["ready"], &shipment["state"]], [&json!(true), &json!("open")]);
}

#[test]
fn ready_takes_a_writers_approval_of_the_head_and_green_checks_and_merging_takes_the_setting() {
    let open = Open::new("", []);
    open.github.review(1, "eve", "APPROVED", "", &[]);
    assert_eq!(open.look()["ready"], false);
    open.github.review(1, "bob", "APPROVED", "Good.", &[]);
    open.github.status("fix", "ci", "pending", "");
    assert_eq!(open.look()["ready"], false);
    open.github.status("fix", "ci", "success", "");
    assert_eq!([&open.look()["ready"], &open.look()["state"]], [&json!(true), &json!("open")]);

    let later = open.github.git(&["commit-tree", "fix^{tree}", "-p", "fix", "-m", "Unseen"]);
    open.github.git(&["update-ref", "refs/heads/fix", &later]);
    open.configure("auto_merge = true\nmerge_method = 'squash'");
    assert_eq!([&open.look()["ready"], &open.look()["state"]], [&json!(false), &json!("open")]);

    open.github.review(1, "bob", "APPROVED", "", &[]);
    open.github.fail("PUT /pulls/1/merge", Fault::Refuse { status: 405, headers: Vec::new() });
    open.assert_needs(&["cannot be merged", "405"]);
    assert_eq!(open.look()["state"], "merged");
    assert_eq!(open.github.git(&["log", "--format=%s", "main"]), "Fix bug number 1.\nStart");
}

#[test]
fn a_webhook_hears_once_of_each_turn_of_events() {
    let receiver = Receiver::new();
    let open = Open::new(
        &format!("[ship]\nmax_reactions = 1\n{}", receiver.settings("")),
        [Turn::bash("echo no > a.txt")],
    );
    let hears = |kind: &str, level: &str| {
        let message = receiver.next().answer(200);
        assert_eq!([&message["type"], &message["level"]], [kind, level]);
    };
    hears("done", "info");
    open.github.status("fix", "ci", "failure", "");
    assert_ends(&open.react(), 1, "failed", "check_failed");
    hears("fix_failed", "warning");
    (0..2).for_each(|_| open.assert_needs(&["limit"]));
    hears("stuck", "urgent");

    open.github.status("fix", "ci", "success", "");
    open.github.review(1, "bob", "APPROVED", "", &[]);
    (0..2).for_each(|_| assert_eq!(open.look()["ready"], true));
    hears("ready_to_merge", "action");
    open.github.state().thread(1).merged = true;
    open.look();
    hears("merged", "info");
}

#[test]
fn a_blocked_fix_is_urgent_news_once() {
    let receiver = Receiver::new();
    let open = Open::new(&receiver.settings(""), [Turn::bash(&format!("echo {TOKEN} > b.txt"))]);
    let hears = |kind: &str| assert_eq!(receiver.next().answer(200)["type"], kind);
    hears("done");
    open.github.status("fix", "ci", "failure", "");
    assert_ends(&open.react(), 1, "failed", "blocked");
    hears("stuck");
    open.assert_needs(&["has stopped"]);
    open.github.state().thread(1).closed = true;
    open.look();
    hears("closed");
}

#[test]
fn a_merge_is_not_told_of_until_it_is_stored() {
    let receiver = Receiver::new();
    let open = Open::new(&receiver.settings(""), []);
    receiver.next().answer(200);
    let database = rusqlite::Connection::open(open.scene.paths().database()).unwrap();
    let fail = "CREATE TRIGGER cut BEFORE UPDATE ON shipments WHEN new.is_final BEGIN SELECT raise(ABORT, 'cut'); END";
    database.execute_batch(fail).unwrap();
    open.github.state().thread(1).merged = true;
    open.yuctl(&["ship", "refresh", &run_id(&open.first)]).finish().complains(&["cut"]);

    database.execute_batch("DROP TRIGGER cut").unwrap();
    assert_eq!(open.look()["state"], "merged");
    let waiting = "SELECT count(*) FROM outbox WHERE body ->> 'type' = 'merged'";
    assert_eq!(database.query_row(waiting, [], |row| row.get(0)), Ok(1));
}

#[test]
fn the_daemon_looks_by_itself_with_conditional_requests_and_without_the_model() {
    let open = Open::new("[ship]\npoll_seconds = 1", []);
    open.github.wait_until(|state| state.count("GET /pulls/1 304") > 1);
    let state = open.github.state();
    let mut repeated = state.requests.iter().skip_while(|request| *request != "GET /pulls/1 304");
    assert!(repeated.all(|request| request.ends_with(" 304")), "{:#?}", state.requests);
    assert_eq!(open.script.requests().len(), 2);
}

#[test]
fn after_a_restart_the_saved_logins_carry_the_watch_on() {
    let open = Open::new("", [Turn::bash("echo b > b.txt")]);
    kill_daemon(&open.scene);
    open.github.status("fix", "ci", "failure", "");
    let needs = |words: &str| {
        let mut refresh = open.scene.yuctl(&["ship", "refresh", "--json", &run_id(&open.first)]);
        let shipment = refresh.env_remove("DEEPSEEK_API_KEY").finish().last();
        assert_holds(shipment["attention"].as_str().unwrap(), &[words]);
    };
    needs("no token");
    let host = open.github.url().trim_start_matches("http://");
    open.scene.yuctl(&["login", "--forge", host]).start_with_input(TOKEN.as_bytes()).wait().exits(0);
    needs("API key");

    open.scene.yuctl(&["login"]).start_with_input(b"sk-saved\n").wait().exits(0);
    kill_daemon(&open.scene);
    open.configure("[ship]\npoll_seconds = 1");
    open.scene.yuctl(&["daemon", "start"]).finish().exits(0);
    open.github.wait_until(|state| state.count("POST /issues/1/comments") == 1);
    assert_eq!(
        [open.github.git(&["show", "fix:b.txt"]), open.script.requests()[2].key.clone()],
        ["b", "sk-saved"]
    );
}
