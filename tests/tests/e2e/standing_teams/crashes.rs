//! Mail is heard in order and exactly once, however the daemon ends.

use std::sync::mpsc;

use serde_json::json;
use yu_tests::HANG;
use yu_tests::fake::Turn;
use yu_tests::scene::{KEY, Launch, Tether};

use super::{Crew, heard, team_send};
use crate::recovery::kill_daemon;
use crate::{PLAIN, assert_holds};

fn log_in(crew: &Crew) {
    crew.scene.yuctl(&["login"]).start_with_input(b"sk-saved\n").wait().exits(0);
}

#[test]
fn after_a_kill_mail_waits_for_a_key_and_is_then_heard_once() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    let coder = crew.member("coder");
    crew.send("coder", "one");
    coder.request();
    crew.send("coder", "two");
    kill_daemon(&crew.scene);
    let stored = std::fs::read(crew.scene.paths().state.join("yu.db-wal")).unwrap();
    assert!(!stored.windows(KEY.len()).any(|bytes| bytes == KEY.as_bytes()));
    assert_eq!((crew.each("state"), crew.each("unread")), (json!(["blocked"]), json!([1])));
    assert_holds(crew.each("cause")[0].as_str().unwrap(), &["needs an API key", "yuctl login"]);

    let keyless = crew.command("send", &["coder", "three"]).env_remove("DEEPSEEK_API_KEY").finish();
    keyless.exits(0).complains(&["coder cannot start", "API key"]);
    crew.send("coder", "four");
    assert_eq!(
        heard(&coder.request()),
        ["one", "two", "three", "four"].map(|text| format!("From the user: {text}"))
    );
}

#[test]
fn a_kill_in_the_middle_of_a_step_repeats_no_mail_that_the_member_has_sent() {
    let crew = Crew::new(PLAIN, &["ann:coding", "bob:coding"]);
    let (tether, mut ann, bob) = (Tether::new(&crew.scene), crew.member("ann"), crew.member("bob"));
    log_in(&crew);
    ann.end_with([team_send("bob", "before")
        .and(Turn::bash("exec 9>tether; sleep 600"))
        .and(team_send("bob", "after"))]);
    crew.send("ann", "Start");
    let held = tether.held();
    bob.request();
    kill_daemon(&crew.scene);
    held.released();

    assert_eq!(crew.tail().answer()["from"], "ann");
    let (resumed, again) = (ann.requests().pop().unwrap(), bob.request());
    let [sent, unknown, unsent] = resumed.news()[..] else { panic!("{:?}", resumed.news()) };
    assert_holds(&[sent, unknown, unsent].join("|"), &["Sent to bob.|", "outcome is unknown", "|Not run"]);
    assert_eq!(
        (heard(&again), again.key.as_str()),
        (vec!["From your teammate ann, not the user: before"], "sk-saved")
    );
}

#[test]
fn mail_that_is_sent_between_kills_is_all_heard_in_order_and_once() {
    const COUNT: usize = 24;
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    let (coder, (asked, requests)) = (crew.member("coder"), mpsc::channel());
    coder.answer_by(move |request| {
        asked.send(request.clone()).ok();
        if request.messages().len() % 3 == 0 { Turn::read("a.txt") } else { Turn::done() }
    });
    log_in(&crew);
    let mut random = fastrand::Rng::with_seed(6);
    for number in 0..COUNT {
        crew.send("coder", &number.to_string());
        match random.u8(..4) {
            0 | 1 => kill_daemon(&crew.scene),
            2 => _ = crew.scene.yuctl(&["daemon", "stop"]).finish().exits(0),
            _ => {}
        }
    }
    crew.send("coder", &COUNT.to_string());

    let all: Vec<_> = (0..=COUNT).map(|number| format!("From the user: {number}")).collect();
    loop {
        let request = requests.recv_timeout(HANG).unwrap();
        let heard = heard(&request);
        assert_eq!(heard, all[..heard.len()]);
        if heard.len() == all.len() {
            break;
        }
    }
}

#[test]
fn a_tail_carries_the_team_across_a_crash_and_shows_each_mail_once() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    let (coder, mut tail) = (crew.member("coder"), crew.tail());
    crew.send("coder", "Start");
    coder.request();
    let first = tail.next().unwrap();
    let pid = crew.scene.yuctl(&["daemon", "status", "--json"]).finish().last()["pid"].to_string();
    crew.scene.command("bash").args(["-c", &format!("kill -9 {pid}")]).finish().exits(0);
    assert_eq!(coder.request().key, KEY);
    // The first may go to the request that the crash left behind.
    (0..2).for_each(|_| coder.reply(Turn::done()));
    tail.answer();
    crew.command("shutdown", &[]).finish().exits(0);
    let last = tail.last().unwrap();
    let log = crew.command("tail", &["--no-follow"]).finish().lines();
    let answers = log.iter().filter(|mail| mail["outcome"] == "answered").count();
    assert_eq!((log.first(), log.last(), answers), (Some(&first), Some(&last), 1));
}

#[test]
fn a_team_whose_creation_was_cut_short_has_failed_and_can_be_deleted() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    crew.scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let database = rusqlite::Connection::open(crew.scene.paths().database()).unwrap();
    database.execute_batch("DELETE FROM members; UPDATE teams SET state = 1").unwrap();
    drop(database);
    assert_eq!(crew.status()["state"], "failed");
    crew.command("send", &["coder", "Hello"]).finish().exits(2).complains(&["yuctl team delete crew"]);
    assert_eq!(crew.command("delete", &[]).finish().last()["state"], "deleted");
}
