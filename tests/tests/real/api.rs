//! The examples in `docs/api.md`, run and type-checked as they are written.

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{checkout, editors};

/// The language and the text of each block of code under a heading.
fn blocks(heading: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(checkout().join("docs/api.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let fenced = section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, text)| (language.into(), text.into())).collect()
}

/// Saves the section's program as `file`, runs its shell blocks and then `type_check` in a project, and expects
/// each of `printed`.
#[track_caller]
fn follow(heading: &str, file: &str, type_check: &str, printed: &[&str]) {
    let scene = Scene::repository(&[("src/auth.py", "def is_admin(user):\n    return True\n")]);
    let review = r#"{"status": "changes_requested", "findings":
        [{"severity": "high", "file": "src/auth.py", "line": 2, "message": "Everyone is an admin."}]}"#;
    let model = scene.fake.script("Role: review");
    model.answer_by(|_| Turn::say(review));

    let (shell, programs): (Vec<_>, Vec<_>) =
        blocks(heading).into_iter().partition(|(language, _)| language == "sh");
    programs.iter().for_each(|(_, text)| scene.write(file, text));
    let script = String::from_iter(shell.into_iter().map(|(_, text)| text));
    let mut bash = scene.command("bash");
    bash.args(["-euo", "pipefail", "-c", &format!("PATH=$PYTHON:$PATH\n{script}{type_check}")])
        .env("YU", checkout());
    bash.env("PYTHON", std::env::var_os("YU_TEST_PYTHON").unwrap()).env("npm_config_offline", "true");
    let output = bash.env("PATH", editors::path()).finish();
    let stdout = &output.exits(0).stdout;
    assert!(printed.iter().chain(&["Everyone is an admin."]).all(|part| stdout.contains(part)), "{output}");

    let [request] = &model.requests()[..] else { panic!("expected one request") };
    assert!(request.body["model"] == "deepseek-v4-pro" && request.body["reasoning_effort"] == "low");
    assert!(request.prompt.contains("return True"), "the file was not shown");
}

#[test]
fn the_grpcurl_example_works() {
    follow("grpcurl", "", "", &["SERVING", "yu.v1.TeamService", "Makes the call safe to repeat", "yuctl ps"]);
}

#[test]
fn the_python_example_works() {
    follow("Python", "review.py", "pyright review.py", &["NOT_FOUND", "yuctl ps"]);
}

#[test]
fn the_typescript_example_works() {
    editors::build();
    let tsc = r#"tsc --noEmit --strict --module nodenext --typeRoots "$YU/yuctl/editors/node_modules/@types" \
        --types node --skipLibCheck review.mts"#;
    follow("TypeScript", "review.mts", tsc, &["hit rate"]);
}
