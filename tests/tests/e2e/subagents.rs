//! Sub-agents: forks of the parent's conversation that work in parallel.

use serde_json::json;
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Scene, Tether};

use crate::{PLAIN, assert_ends, assert_holds, run_id};

fn delegate<'a>(children: impl IntoIterator<Item = &'a Script>) -> Turn {
    children
        .into_iter()
        .map(|child| Turn::call("subagent", json!({ "prompt": child.task() })))
        .reduce(Turn::and)
        .unwrap()
}

#[test]
fn children_work_together_on_the_parents_cache_and_count_in_its_result() {
    let big: String =
        (0..400).map(|number| format!("line {number} of a file that every child needs\n")).collect();
    let scene = Scene::repository(&[("big.txt", &big)]);
    let mut parent = scene.dialogue();
    let mut children = [(); 3].map(|()| scene.dialogue());
    parent.end_with([Turn::read("big.txt"), delegate(&children)]);
    let client = scene.run(&parent).start();

    // None is answered until all have asked.
    let firsts = children.each_ref().map(Script::request);
    assert!(firsts.iter().all(|first| first.prompt.contains("line 399 of") && first.hit > 9 * first.miss));
    for (number, child) in children.iter_mut().enumerate() {
        child.end_with([
            Turn::bash(&format!("echo x > part{number}")),
            Turn::say(&format!("Part {number} is written.")),
        ]);
    }
    let output = client.wait();
    let result = output.exits(4).last();
    assert_eq!(result["files"], json!(["part0", "part1", "part2"]));
    let requests: Vec<_> = children.iter().chain([&parent]).flat_map(Script::requests).collect();
    assert_eq!(result["usage"]["miss"], requests.iter().map(|request| request.miss).sum::<usize>());
    let answers = requests.last().unwrap().news();
    assert!(
        answers.iter().enumerate().all(|(number, answer)| answer.starts_with(&format!("Part {number}"))),
        "{answers:?}"
    );
    assert_eq!(output.fields("agent_started", "agent"), ["1", "2", "3"]);

    assert_holds(
        &scene.yuctl(&["tail", &run_id(&output)]).finish().stderr,
        &["2 │ › coding", "2 │ • bash echo x > part1"],
    );
    scene.yuctl(&["undo", &run_id(&output)]).finish().exits(0);
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn children_cannot_overwrite_each_other_and_ones_failure_is_one_failed_call() {
    let scene = Scene::repository(PLAIN);
    let (mut parent, mut first, mut second) = (scene.dialogue(), scene.dialogue(), scene.dialogue());
    parent.end_with([Turn::read("a.txt"), delegate([&first, &second])]);
    let client = scene.run(&parent).start();
    first.reply(Turn::write("a.txt", "first\n"));
    (0..2).for_each(|_| drop(first.request()));
    first.end_with([Turn::say(
        &"long "
            .chars()
            .chain((0..20_000).flat_map(|n: u32| format!("{n} ").into_bytes()).map(char::from))
            .collect::<String>(),
    )]);
    second.end_with([Turn::write("a.txt", "second\n"), Turn::error(400, "Content Exists Risk")]);

    assert_ends(&client.wait(), 4, "unverified", "finished");
    assert_eq!(scene.read("a.txt"), "first\n");
    let last = parent.requests().pop().unwrap();
    assert!(last.news()[0].len() < 13_000 && last.news()[0].ends_with("a.txt]"));
    assert_holds(last.news()[1], &["Error: the sub-agent stopped", "content filter"]);
}

#[test]
fn a_child_never_has_more_rights_than_its_parent() {
    let scene = Scene::repository(PLAIN);
    scene.write(scene.yu_home.join("prompts/lead.md"), "---\ntools: read, bash, subagent\n---\nLead.");
    let mut parent = scene.dialogue();
    let child = scene.script([Turn::write("b.txt", "b").and(Turn::bash("touch c.txt"))]);
    parent.end_with([delegate([&child])]);
    assert_ends(&scene.run(&parent).args(["--agent", "lead"]).finish(), 0, "answered", "finished");
    assert_eq!((child.requests().len(), scene.git(&["status", "--porcelain"]).as_str()), (2, ""));
}

#[test]
fn with_one_seat_a_waiting_parent_lets_its_child_work_and_depth_and_count_are_bounded() {
    let scene = Scene::repository(PLAIN);
    scene.configure("[subagents]\nat_once = 1\nper_run = 2");
    let [mut parent, mut child, mut grandchild, unborn] = [(); 4].map(|()| scene.dialogue());
    grandchild.end_with([delegate([&unborn])]);
    child.end_with([delegate([&grandchild])]);
    parent.end_with([delegate([&child]), delegate([&unborn])]);
    let output = scene.run(&parent).finish();

    assert_eq!(output.exits(0).fields("agent_ended", "agent"), ["1.2", "1"]);
    assert_holds(grandchild.requests()[1].last(), &["nested any deeper"]);
    assert_holds(parent.requests()[2].last(), &["used up its sub-agents"]);
}

#[test]
fn a_cancel_ends_the_childrens_commands_and_a_resume_keeps_the_answers_that_were_given() {
    let scene = Scene::repository(PLAIN);
    let (tether, mut parent) = (Tether::new(&scene), scene.dialogue());
    let children = [
        scene.script([Turn::bash("echo x > half; exec 9>tether; sleep 600")]),
        scene.script([Turn::say("Finished early.")]),
    ];
    // With one seat, the quick child has ended before the slow one starts.
    scene.configure("subagents.at_once = 1");
    parent.end_with([delegate(children.iter().rev())]);
    let run = run_id(&scene.run(&parent).arg("--detach").finish());
    let held = tether.held();
    scene.yuctl(&["cancel", &run]).finish().exits(0);
    held.released();

    assert_eq!(scene.yuctl(&["resume", "--json", &run]).finish().exits(4).last()["files"], json!(["half"]));
    let told = parent.requests().remove(1);
    assert!(matches!(told.news()[..], ["Finished early.", other] if other.contains("outcome is unknown")));
}
