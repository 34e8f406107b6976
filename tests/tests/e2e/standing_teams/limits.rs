//! What stops a team that nobody watches.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use yu_tests::fake::{Script, Turn};

use super::{Crew, has_acted, heard, team_send};
use crate::{PLAIN, assert_holds};

/// A member that answers each mail with one to `other`, and makes the calls of `work` too.
fn chatterer(crew: &Crew, name: &str, other: &'static str, work: fn(u32) -> Turn) -> Script {
    let (script, sent) = (crew.member(name), AtomicU32::new(0));
    script.answer_by(move |request| {
        if has_acted(request) {
            return Turn::done();
        }
        let number = sent.fetch_add(1, Ordering::Relaxed) + 1;
        work(number).thinking("I answer.").and(team_send(other, &format!("number {number}")))
    });
    script
}

#[test]
fn members_that_only_answer_each_other_are_paused_and_lose_no_mail() {
    let crew = Crew::new(PLAIN, &["ann:coding", "bob:coding"]);
    crew.scene.configure("team_reply_limit = 4");
    let [_ann, bob] = [("ann", "bob"), ("bob", "ann")]
        .map(|(name, other)| chatterer(&crew, name, other, |_| Turn::default()));
    let mut tail = crew.tail();
    crew.send("ann", "Talk");
    assert_holds(&tail.notice(), &["paused", "limit of 4 replies", "yuctl team send crew"]);
    assert_eq!(crew.each("unread"), json!([0, 1]));
    assert_holds(crew.status()["pause"].as_str().unwrap(), &["limit of 4"]);

    crew.send("bob", "Go on");
    tail.notice();
    let from_ann = |number| format!("From your teammate ann, not the user: number {number}");
    assert_eq!(
        heard(&bob.requests().pop().unwrap())[..5],
        [from_ann(1), from_ann(2), from_ann(3), "From the user: Go on".into(), from_ann(4)]
    );
}

#[test]
fn members_that_work_as_they_talk_go_on_until_the_teams_budget_is_spent() {
    let crew = Crew::new(PLAIN, &["ann:coding", "bob:coding", "--budget", "0.01"]);
    let price = "{ hit = 0, miss = 0, output = 10, off_peak = 1 }";
    crew.scene.configure(&format!("team_reply_limit = 2\nprices.models.deepseek-flash = {price}"));
    let ann = chatterer(&crew, "ann", "bob", |number| Turn::write(&format!("ann{number}"), "x"));
    let _bob = chatterer(&crew, "bob", "ann", |number| Turn::write(&format!("bob{number}"), "x"));
    let mut tail = crew.tail();
    crew.send("ann", "Work");
    assert_holds(&tail.notice(), &["paused", "budget of $0.01"]);
    let spent = crew.status()["unattended_usd"].as_f64().unwrap();
    assert!((0.01..0.014).contains(&spent) && crew.scene.work.join("bob2").exists(), "{spent}");

    crew.send("ann", "Go on");
    assert_holds(&tail.notice(), &["budget of $0.01"]);
    assert!(heard(&ann.requests().pop().unwrap()).contains(&"From the user: Go on"));
}
