//! Each of the built-in language servers, in the sandbox.

use std::ffi::OsString;

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

struct Case<'a> {
    server: &'a str,
    /// The first file has an error from the start.
    files: &'a [(&'a str, &'a str)],
    /// Moves the old error, and introduces new ones.
    breaks: &'a str,
    /// Each new error's place, and a part of its message.
    errors: &'a [(&'a str, &'a str)],
    fixes: &'a str,
    /// What the user then writes in a file, which is what the next run's change needs.
    user_writes: (&'a str, &'a str),
    /// Also adds a module, and uses it.
    relies_on_it: &'a str,
}

/// What rust-analyzer needs to find the toolchain from a scene's home.
pub fn rust_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    let rustup =
        std::env::var_os("RUSTUP_HOME").or(std::env::home_dir().map(|home| home.join(".rustup").into()));
    let variables = [("RUST_SRC_PATH", std::env::var_os("RUST_SRC_PATH")), ("RUSTUP_HOME", rustup)];
    variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

#[track_caller]
fn check(case: &Case) {
    let scene = Scene::repository(case.files);
    scene.configure(&format!("check = 'true'\nlanguage_servers.{}.wait_seconds = 100", case.server));
    let play = |turns: Vec<Turn>| {
        let script = scene.script(turns);
        let output = scene.run(&script).envs(rust_variables()).finish();
        let notices = output.exits(0).fields("notice", "text");
        let texts = notices.iter().map(|text| text.as_str().unwrap().to_owned());
        (texts.filter(|text| text.contains("language server")).collect::<Vec<_>>(), output)
    };

    let (told, output) = play(vec![Turn::bash(case.breaks), Turn::done(), Turn::bash(case.fixes)]);
    assert_eq!(told.len(), 1, "{output}");
    let errors: Vec<_> = told[0].lines().skip(1).take_while(|line| !line.is_empty()).collect();
    let is_expected =
        |(error, (place, words)): (&&str, &(&str, &str))| error.starts_with(place) && error.contains(words);
    assert!(errors.len() == case.errors.len() && errors.iter().zip(case.errors).all(is_expected), "{output}");

    scene.write(case.user_writes.0, case.user_writes.1);
    let (told, output) = play(vec![Turn::bash(case.relies_on_it)]);
    assert!(told.is_empty(), "{output}");
}

#[test]
fn rust_analyzer_reports_only_what_a_change_introduced() {
    check(&Case {
        server: "rust-analyzer",
        files: &[
            ("src/lib.rs", "pub fn old() -> i32 { true }\nmod other;\n"),
            ("src/other.rs", "pub fn f() {}\n"),
            ("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n"),
        ],
        breaks: r#"sed -i '1i pub fn new() -> u8 { "a" }' src/lib.rs"#,
        errors: &[("src/lib.rs:1:", "expected u8")],
        fixes: r#"sed -i 's/"a"/1/' src/lib.rs"#,
        user_writes: ("src/other.rs", "pub fn f(_: u8) {}\n"),
        relies_on_it: "echo 'mod extra; pub fn g() { other::f(extra::X) }' >> src/lib.rs
            echo 'pub const X: u8 = 1;' > src/extra.rs",
    });
}

#[test]
fn pyright_reports_only_what_a_change_introduced() {
    check(&Case {
        server: "pyright",
        files: &[("a.py", "import other\nold: int = 'a'\n"), ("other.py", "def f(): pass\n")],
        breaks: "sed -i '1i print(missing)' a.py; echo 'import other; other.f(1)' > new.py",
        errors: &[("a.py:1:7:", "\"missing\" is not defined"), ("new.py:1:", "positional argument")],
        fixes: "sed -i s/missing/1/ a.py; rm new.py",
        user_writes: ("other.py", "def f(a): pass\n"),
        relies_on_it: "echo 'import extra; other.f(extra.x)' >> a.py; echo 'x = 1' > extra.py",
    });
}

#[test]
fn typescript_language_server_reports_only_what_a_change_introduced() {
    check(&Case {
        server: "typescript-language-server",
        files: &[
            ("a.ts", "import { f } from './other';\nconst old: number = 'a';\n"),
            ("other.ts", "export function f() {}\n"),
            ("tsconfig.json", "{}"),
        ],
        breaks: r#"sed -i '1i const added: boolean = 1;' a.ts; echo 'import { f } from "./other"; f(1);' > new.ts"#,
        errors: &[("a.ts:1:7:", "type 'boolean'"), ("new.ts:1:", "Expected 0 arguments")],
        fixes: "sed -i 's/= 1/= true/' a.ts; rm new.ts",
        user_writes: ("other.ts", "export function f(a: number) {}\n"),
        relies_on_it: r#"echo 'import { x } from "./extra"; f(x);' >> a.ts; echo 'export let x = 1;' > extra.ts"#,
    });
}

#[test]
fn gopls_reports_only_what_a_change_introduced() {
    check(&Case {
        server: "gopls",
        files: &[
            ("a.go", "package a\n\nvar old int = \"a\"\n\nfunc f() {}\n"),
            ("caller.go", "package a\n\nfunc g() { f() }\n"),
            ("go.mod", "module a\n\ngo 1.22\n"),
        ],
        breaks: r"sed -i 's/f()/f(int)/; 2i\\' a.go; echo 'package a; var added = missing' > new.go",
        errors: &[("caller.go:3:", "not enough arguments"), ("new.go:1:", "undefined: missing")],
        fixes: "sed -i 's/f(int)/f()/' a.go; sed -i s/missing/1/ new.go",
        user_writes: ("caller.go", "package a\n\nfunc g(int) { f() }\n"),
        relies_on_it: r#"sed -i '1a import "a/extra"; func h() { g(extra.X) }' a.go
            mkdir extra; echo 'package extra; const X = 1' > extra/extra.go"#,
    });
}
