//! The task board, in the user's hands and in the members'.

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::Launch;

use super::{Crew, heard};
use crate::{PLAIN, assert_holds};

fn team_task(arguments: Value) -> Turn {
    Turn::using("team_task", arguments)
}

#[test]
fn the_user_keeps_a_board_that_outlives_the_daemon() {
    let crew = Crew::new(PLAIN, &["coder:coding"]);
    crew.task(&["create", "Design it"]).exits(0);
    crew.task(&["create", "Build", "it", "--after", "1", "--description", "Small."]).exits(0);
    crew.task(&["create", "Ship it", "--after", "1,7"]).exits(2).complains(&["no task `7`"]);
    crew.task(&["update", "1", "--after", "2"]).exits(2).complains(&["cycle"]);
    crew.task(&["update", "1", "--owner", "codr"]).exits(2).complains(&["Did you mean `coder`?"]);
    crew.task(&["update", "1", "--status", "completed", "--subject", "Sketch it"]).exits(0);
    crew.scene.yuctl(&["daemon", "stop"]).finish().exits(0);

    let second = json!({ "id": "2", "subject": "Build it", "status": "pending", "owner": "", "after": ["1"],
                         "blocked_by": [], "description": "Small.", "creator": "user" });
    assert_eq!(crew.task(&["get", "2"]).last(), second);
    assert_eq!(
        crew.scene.yuctl(&["team", "task", "crew", "list"]).finish().stdout,
        "ID  STATUS     OWNER  WAITS ON  SUBJECT\n\
         1   completed                   Sketch it\n\
         2   pending                     Build it\n"
    );
    assert_eq!(crew.task(&["update", "2", "--after", ""]).last()["after"], json!([]));
    crew.task(&["delete", "1"]).exits(0);
    assert_eq!((crew.task(&["list"]).lines().len(), crew.scene.fake.connections()), (1, 0));
}

#[test]
fn finishing_a_task_wakes_the_member_that_waited_on_it() {
    let crew = Crew::new(PLAIN, &["ann:coding", "bob:review"]);
    let (mut ann, bob) = (crew.member("ann"), crew.member("bob"));
    crew.task(&["create", "Build it"]).exits(0);
    crew.task(&["create", "Review it", "--after", "1", "--owner", "bob"]).exits(0);
    crew.task(&["claim", "1", "ann"]).exits(0);
    assert_eq!(heard(&ann.request()), ["From the board: Task 1 is yours, and can start: Build it"]);
    assert_eq!(crew.each("state"), json!(["working", "idle"]));

    let complete = team_task(json!({ "action": "update", "id": 1, "status": "completed" }));
    ann.end_with([team_task(json!({ "action": "list" })).and(complete)]);
    assert_eq!(heard(&bob.request()), ["From the board: Task 2 is yours, and can start: Review it"]);
    assert_eq!(
        ann.request().news(),
        [
            "1 [in_progress; owner ann] Build it\n2 [pending; owner bob; cannot start before 1] Review it",
            "Updated: 1 [completed; owner ann] Build it"
        ]
    );
}

#[test]
fn a_board_longer_than_a_page_is_listed_whole() {
    let crew = Crew::new(PLAIN, &["lead:plan"]);
    let create = || team_task(json!({ "action": "create", "subject": "Part" }));
    crew.member("lead").end_with((0..3).map(|_| {
        (1..70).fold(create(), |turn, number| {
            turn.and(team_task(json!({ "action": "create", "subject": format!("Part {number}") })))
        })
    }));
    crew.send("lead", "Split it");
    crew.tail().answer();
    let ids: Vec<_> = crew.task(&["list"]).lines().iter().map(|task| task["id"].clone()).collect();
    assert_eq!(ids, (1..=210).map(|id| id.to_string()).collect::<Vec<_>>());
}

#[test]
fn of_32_members_that_race_for_one_task_exactly_one_gets_it() {
    let names: Vec<_> = (0..32).map(|number| format!("m{number}")).collect();
    let members: Vec<_> = names.iter().map(|name| format!("{name}:coding")).collect();
    let crew = Crew::new(PLAIN, &members.iter().map(String::as_str).collect::<Vec<_>>());
    let mut scripts: Vec<_> = names.iter().map(|name| crew.member(name)).collect();
    // A first reply warms the cache, which the others would otherwise wait for.
    scripts.iter().for_each(|script| script.reply(Turn::read("a.txt")));
    crew.task(&["create", "The only one"]).exits(0);
    crew.send("all", "Take a task");
    scripts.iter().for_each(|script| drop([script.request(), script.request()]));
    scripts
        .iter_mut()
        .for_each(|script| script.end_with([team_task(json!({ "action": "claim", "id": "1" }))]));

    let results: Vec<_> = scripts.iter().map(|script| script.request().last().to_owned()).collect();
    let task = crew.task(&["get", "1"]).last();
    let owner = task["owner"].as_str().unwrap();
    assert_eq!(task["status"], "in_progress");
    for (name, result) in names.iter().zip(results) {
        let expected =
            if name == owner { "Claimed: 1".into() } else { format!("Error: task 1 belongs to {owner}.") };
        assert_holds(&result, &[&expected]);
    }
}
