use super::*;

/// The agent type and the model.
type Route = (String, String);

fn route(task: &str, routing: &Routing) -> Route {
    let agent = classify(task, routing).map_or("unclear".to_owned(), |choice| choice.agent);
    (agent, needs_pro(task, routing).map_or("flash", |_| "pro").to_owned())
}

#[track_caller]
fn check(settings: &str, task: &str, agent: &str, model: &str) {
    assert_eq!(route(task, &toml::from_str(settings).unwrap()), (agent.to_owned(), model.to_owned()));
}

#[derive(Debug, PartialEq)]
struct Row {
    task: String,
    label: Route,
    found: Route,
    held_out: bool,
}

fn table() -> impl Iterator<Item = Row> {
    let lines = include_str!("tasks.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.enumerate().map(|(index, line)| {
        let [agent, model, task] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        let task = task.replace("\\n", "\n");
        let found = route(&task, &Routing::default());
        Row { task, label: (agent.to_owned(), model.to_owned()), found, held_out: index % 3 == 2 }
    })
}

#[test]
fn the_tuning_rows_are_routed_as_labelled() {
    let wrong: Vec<_> = table().filter(|row| !row.held_out && row.found != row.label).collect();
    assert_eq!(wrong, []);
}

/// Prints counts alone, so that a failure does not give the rows away.
#[test]
fn most_held_out_rows_are_routed_as_labelled() {
    let rows: Vec<_> = table().filter(|row| row.held_out).collect();
    let count = |test: fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
    let agents = count(|row| row.found.0 == row.label.0);
    let models = count(|row| row.found.1 == row.label.1);
    let unclear = count(|row| row.found.0 == "unclear");
    let stranded = count(|row| ![&row.label.0, "coding", "unclear"].contains(&row.found.0.as_str()));
    let all = rows.len();
    println!("of {all}: {agents} right types, {models} right models, {unclear} unclear, {stranded} stranded");
    assert!(all >= 50 && agents * 100 >= all * 75 && models * 100 >= all * 85);
    assert_eq!(stranded, 0);
}

#[test]
fn a_tickets_label_is_no_part_of_the_request() {
    check("", "[PROJ-12] Review the parser", "review", "flash");
    check("", "Commit this. [#45]", "commit", "flash");
}

#[test]
fn asking_for_a_message_is_not_asking_for_a_commit() {
    let tasks =
        ["Please write a commit message", "生成提交信息", "Commit with a good message", "write it in German"];
    assert_eq!(tasks.map(asks_only_for_message), [true, true, false, false]);
}

#[test]
fn a_second_request_keeps_a_task_from_a_narrow_type() {
    for task in [
        "Review the parser and frobnicate it",
        "Review the parser & fix typos",
        "review/fix the parser",
        "Review the parser:\n1. fix typos\n2. add tests",
        "Review this:\n```\nx\n```\nThen add tests.",
        "Review this:\n```\nx\nThen add tests.",
        "Review the parser, don't forget to add tests",
        "Find the callers of `f` and document them",
        "Write a commit message but don't commit",
        "规划好以后开始做",
        "Review the code and harden error handling",
        "Search for console.log and strip",
        "Add docs and tests",
        "查找未使用的变量并清除",
        "写文档和单元测试",
        "搜索接口加个分页参数",
    ] {
        check("", task, "coding", "flash");
    }
}

#[test]
fn each_kind_of_routing_can_be_turned_off() {
    let task = "Review the payment code";
    check("", task, "review", "pro");
    check("agents = false", task, "coding", "pro");
    check("models = false", task, "review", "flash");
    check("enabled = false", task, "coding", "flash");
    check("agents = false", "hmm", "coding", "flash");
}

#[test]
fn the_users_rules_come_first() {
    let settings = "rules = [{ words = ['', 'Terraform', 'k8s集群'], agent = 'infra' }]";
    check(settings, "Review the terraform setup", "infra", "flash");
    check(settings, "升级K8s集群", "infra", "flash");
    check(settings, "Review terraform/main.tf", "review", "flash");
}

#[test]
fn what_chooses_pro_can_be_changed() {
    check("pro_topics = ['深度学习']", "写一个深度学习模型", "coding", "pro");
    check("pro_topics = []", "Refactor it", "coding", "flash");
    check("pro_files = 2", "Merge a.rs into `b.rs`", "coding", "pro");
    check("pro_files = 2", "Fix a.rs:1 like a.rs:9", "coding", "flash");
    check("pro_files = 0", "Fix all 12 files", "coding", "flash");
}

#[test]
fn a_huge_task_is_read_at_its_ends() {
    let log = "payment 失败\n".repeat(300_000);
    check("", &format!("Review this:\n```\n{log}```"), "coding", "flash");
    check("", &format!("```\n{log}```\n仔细修复"), "coding", "pro");
    for unit in ["汉", "“", "a.", "'", "`", "/", "[1]"] {
        check("", &unit.repeat(1 << 20), "coding", "flash");
    }
}
