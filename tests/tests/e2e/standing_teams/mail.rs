//! Who is woken by mail, and what they hear.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::Launch;

use super::{Crew, heard, team_send};
use crate::{CHECKED, PLAIN, assert_holds};

#[test]
fn the_users_mail_travels_through_the_team_and_each_answer_reaches_the_tail() {
    let crew = Crew::new(CHECKED, &["lead:plan", "coder:coding", "reviewer:review"]);
    let (mut lead, mut coder, mut reviewer) =
        (crew.member("lead"), crew.member("coder"), crew.member("reviewer"));
    let mut tail = crew.tail();
    let mut answer = || {
        let mail = tail.answer();
        ["from", "outcome", "text"].map(|field| mail[field].clone())
    };
    lead.end_with([team_send("coder", "Make it two"), Turn::say("I asked the coder.")]);
    crew.send("lead", "Get the test to pass");
    assert_eq!(answer(), ["lead", "answered", "I asked the coder."]);
    coder.end_with([Turn::bash("echo two > a.txt"), team_send("reviewer", "Have a look")]);
    assert_eq!(answer(), ["coder", "verified", "Done."]);
    reviewer.end_with([Turn::write("a.txt", "mine"), Turn::say("It looks right.")]);
    assert_eq!(answer(), ["reviewer", "answered", "It looks right."]);

    let (lead, coder) = (lead.request(), coder.request());
    assert_eq!(heard(&lead), ["From the user: Get the test to pass"]);
    assert_eq!(heard(&coder), ["From your teammate lead, not the user: Make it two"]);
    assert_holds(coder.last(), &["Role: coding", "team_send, team_task", "reviewer (review)"]);
    assert!(lead.last().starts_with("Role: plan") && !lead.last().contains("JSON"));
    assert_eq!(crew.scene.read("a.txt"), "two\n");
}

#[test]
fn a_working_member_hears_its_mail_in_order_before_its_next_request_and_an_idle_one_is_woken_again() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    let (coder, mut tail) = (crew.member("coder"), crew.tail());
    crew.send("coder", "one");
    coder.request();
    crew.send("coder", "two");
    crew.send("all", "three");
    assert_eq!((crew.each("state"), crew.each("unread")), (json!(["working"]), json!([2])));
    coder.reply(Turn::read("a.txt"));
    let second = coder.request();
    assert_eq!(second.news()[1..], ["From the user: two", "From the user to all: three"]);

    crew.command("send", &["coder", "four"]).env("DEEPSEEK_API_KEY", "sk-another").finish().exits(0);
    coder.reply(Turn::say("First."));
    let third = coder.request();
    assert_eq!((&heard(&third)[3..], third.key.as_str()), (&["From the user: four"][..], "sk-another"));
    assert!(third.prompt.starts_with(&second.prompt));
    coder.reply(Turn::say("Second."));
    assert_eq!([&tail.answer()["text"], &tail.answer()["text"]], ["First.", "Second."]);
}

#[test]
fn a_cancelled_member_rests_until_the_users_next_word() {
    let crew = Crew::new(PLAIN, &["ann:coding", "bob:coding"]);
    let (mut ann, bob, mut tail) = (crew.member("ann"), crew.member("bob"), crew.tail());
    crew.send("all", "Start");
    bob.request();
    crew.scene.yuctl(&["cancel", crew.each("run")[1].as_str().unwrap()]).finish().exits(0);
    assert_eq!(tail.answer()["outcome"], "cancelled");
    ann.end_with([team_send("bob", "Wake up")]);
    tail.answer();
    assert_eq!((crew.each("state"), crew.each("unread")), (json!(["idle", "stopped"]), json!([0, 1])));

    crew.send("ann", "Go on");
    assert_eq!(heard(&bob.request())[1..], ["From your teammate ann, not the user: Wake up"]);
}

#[test]
fn a_members_question_waits_for_the_user() {
    let crew = Crew::new(PLAIN, &["coder:coding", "--ask"]);
    crew.member("coder").end_with([Turn::bash("echo two > a.txt")]);
    crew.send("coder", "Mend it");
    let approval =
        std::iter::repeat_with(|| crew.scene.yuctl(&["approvals", "--json"]).finish().lines().pop());
    let approval = approval.take(9_999).flatten().next().unwrap();
    assert_eq!(crew.each("state"), json!(["waiting"]));
    crew.scene.yuctl(&["approve", approval["id"].as_str().unwrap()]).finish().exits(0);
    assert_eq!(
        (&crew.tail().answer()["outcome"], crew.scene.read("a.txt").as_str()),
        (&json!("unverified"), "two\n")
    );
}
