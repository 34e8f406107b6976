use serde_json::json;

use super::*;

const APPROVED: &str = r#"{"status":"approved","findings":[]}"#;

#[track_caller]
fn check_refused(schema: Schema, reply: &str, complaint: &str) {
    let correction = format!("{complaint}. Reply with one JSON object of this shape: {}", schema.shape());
    assert_eq!(schema.read(reply), Err(correction));
}

fn plan(modules: &[(&str, &[&str])]) -> Value {
    let module = |(name, after): &(&str, &[&str])| json!({"name": name, "task": "Do it.", "files": ["a.rs"], "after": after});
    json!({"summary": "Split it.", "modules": modules.iter().map(module).collect::<Vec<_>>(), "risks": ["Slow."]})
}

#[test]
fn the_answer_is_found_among_prose_and_kept_as_given() {
    let answer = r#"{"note":"a } b","findings":[{"severity":"low","file":"a","line":1,"message":"{","fix":1}],"status":"approved"}"#;
    for reply in [
        answer.to_owned(),
        format!("好的:\n```json\n{answer}\n```\nDone."),
        format!("In `fn f() {{ {{汉}}` and {{\"a\": 1}} {{{answer} see {{status}} and {{}}"),
        format!("The shape is {}, so: {answer}", Schema::Review.shape()),
        format!("{answer} Again: {answer}"),
    ] {
        assert_eq!(
            Schema::Review.read(&reply).map(|value| value.to_string()).as_deref(),
            Ok(answer),
            "{reply}"
        );
    }
}

#[test]
fn approval_is_never_inferred() {
    for reply in [
        "Approved, looks good.".to_owned(),
        r#"{"findings":[]}"#.to_owned(),
        r#"{"status":{"approved":null},"findings":[]}"#.to_owned(),
        r#"{"status":"changes_requested","status":"approved","findings":[]}"#.to_owned(),
        format!(r#"{APPROVED} {{"status":"changes_requested","findings":[]}}"#),
        format!(r#"{APPROVED} {{"status":"changes_requested","findings":[{{"sev"#),
        format!("{APPROVED} {{'status': 'changes_requested'}}"),
        format!(r#"{{"status":"changes_requested","example":{APPROVED}"#),
        Schema::Review.shape().to_owned(),
    ] {
        assert!(Schema::Review.read(&reply).is_err(), "{reply}");
    }
}

#[test]
fn a_correction_names_the_field_and_what_is_allowed() {
    let unknown = "`status`: unknown variant `maybe`, expected `approved` or `changes_requested`";
    check_refused(Schema::Review, r#"{"status": "maybe"}"#, unknown);
    let general = r#"{"status":"approved","findings":[{"severity":"low","message":"m"}]}"#;
    check_refused(Schema::Review, general, "`findings[0]`: missing field `file`");
    let array = r#"{"results":[["web",null,null,null,null]]}"#;
    check_refused(Schema::Search, array, "`results[0]`: invalid type: sequence, expected an object");
    check_refused(Schema::Route, r#"{"type":"plan"}"#, "The object: missing field `agent`");
    check_refused(Schema::Route, "plan", "The reply holds no JSON object");
}

#[test]
fn a_plan_must_have_an_order() {
    let check = |modules, complaint| check_refused(Schema::Plan, &plan(modules).to_string(), complaint);
    check(&[("a", &["b"])], r#"`modules[0].after`: unknown module "b", expected one of ["a"]"#);
    check(&[("a", &[]), ("a", &[])], r#"`modules[1].name`: "a" is taken, expected a name of its own"#);
    check(
        &[("a", &["b"]), ("b", &["a"]), ("c", &[])],
        r#"`modules`: `after` is circular, so ["a", "b"] can never start"#,
    );
}

#[test]
fn a_huge_reply_gets_a_short_correction() {
    let long = json!({"status": "汉".repeat(100_000)}).to_string();
    for reply in ["{".repeat(100_000), r#"{"status":"#.repeat(100_000), "{\"\n".repeat(100_000), long] {
        assert!(Schema::Review.read(&reply).unwrap_err().len() < 700);
    }
}

#[test]
fn reports_read_as_lines() {
    let finding = json!({"severity": "high", "file": "a.rs", "line": 3, "message": "Off\n  by\u{1b}one."});
    let review = json!({"status": "changes_requested", "findings": [finding]});
    assert_eq!(Schema::Review.text(&review), "a.rs:3: high: Off by one.\nChanges requested.");

    let code = json!({"source": "codebase", "path": "a.rs", "line": 3, "snippet": "  fn f()"});
    let search = json!({"results": [code, {"source": "web", "title": "Guide"}]});
    assert_eq!(Schema::Search.text(&search), "a.rs:3: fn f()\nweb: Guide");

    assert_eq!(
        Schema::Plan.text(&plan(&[("b", &["a"]), ("a", &[])])),
        "Split it.\n1. a: Do it.\n   Files: a.rs\n2. b: Do it.\n   Files: a.rs\n   After: a\nRisk: Slow."
    );
}

#[test]
fn an_approval_with_a_grave_finding_is_sent_back() {
    let reply = r#"{"status":"approved","findings":[{"severity":"high","file":"a","line":1,"message":"m"}]}"#;
    assert!(Schema::Review.read(reply).unwrap_err().contains("`high`"));
}

#[test]
fn a_report_that_is_accepted_can_be_shown_and_read_again_when_fuzzed() {
    let plan = plan(&[("a", &[]), ("b", &["a"])]).to_string();
    let samples = [
        APPROVED,
        &plan,
        r#"So: {"results":[{"source":"codebase","path":"a","line":3}]}"#,
        r#"{"agent":"team"}"#,
    ];
    crate::fuzz::run(|fuzz| {
        let reply = fuzz.text(&samples);
        for schema in [Schema::Search, Schema::Plan, Schema::Review, Schema::Route] {
            if let Ok(report) = schema.read(&reply) {
                schema.text(&report);
                assert_eq!(schema.read(&report.to_string()), Ok(report));
            }
        }
    });
}
