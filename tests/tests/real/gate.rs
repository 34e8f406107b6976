//! The gate with real test runners.

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

/// The result of a run whose model gives these commands, and then finishes whatever it is told.
#[track_caller]
fn check(scene: &Scene, commands: &[&str], outcome: &str) -> Value {
    let script = scene.script(commands.iter().map(|command| Turn::bash(command)));
    let rustup =
        std::env::var_os("RUSTUP_HOME").or(std::env::home_dir().map(|home| home.join(".rustup").into()));
    let output = scene.run(&script).envs(rustup.map(|path| ("RUSTUP_HOME", path))).finish();
    assert_eq!(output.last()["outcome"], outcome, "{output}");
    output.last()
}

/// In each project, `test_old` fails from the start, and `test_two` passes while `source` holds a 2.
#[track_caller]
fn check_blame(files: &[(&str, &str)], source: &str, old: &str) {
    let harmless = check(&Scene::repository(files), &[&format!("echo >> {source}")], "unverified");
    assert_eq!(harmless["tests"]["failed_before"], json!([old]));
    check(&Scene::repository(files), &[&format!("sed -i s/2/3/ {source}")], "failed");
}

const PYTHON: &[(&str, &str)] = &[
    ("Makefile", "test:\n\tpython3 -m unittest\n"),
    ("app.py", "VALUE = 2\n"),
    (
        "test_app.py",
        "import unittest, app\nclass T(unittest.TestCase):\n    def test_two(self): assert app.VALUE == 2\n    \
         def test_old(self): self.fail()\n",
    ),
];
const CARGO: &[(&str, &str)] = &[
    (".gitignore", "target\n"),
    ("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n"),
    ("src/lib.rs", "pub const VALUE: u8 = 2;\n"),
    (
        "tests/it.rs",
        "#[test] fn test_two() { assert_eq!(app::VALUE, 2) }\n#[test] fn test_old() { panic!() }\n",
    ),
];
const NODE: &[(&str, &str)] = &[
    ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ("app.js", "exports.value = 2;\n"),
    (
        "app.test.js",
        "const test = require('node:test'), assert = require('assert');\n\
         test('test_two', () => assert.equal(require('./app').value, 2));\ntest('test_old', () => assert.fail());\n",
    ),
];
const GO: &[(&str, &str)] = &[
    ("go.mod", "module app\n"),
    ("app.go", "package app\nconst Value = 2\n"),
    (
        "app_test.go",
        "package app\nimport \"testing\"\nfunc Test_two(t *testing.T) { if Value != 2 { t.Fail() } }\n\
         func Test_old(t *testing.T) { t.Fail() }\n",
    ),
];

#[test]
fn unittest_s_old_failures_are_told_from_new_ones() {
    check_blame(PYTHON, "app.py", "test_app.T.test_old");
}

#[test]
fn cargo_s_old_failures_are_told_from_new_ones() {
    check_blame(CARGO, "src/lib.rs", "it::test_old");
}

#[test]
fn node_s_old_failures_are_told_from_new_ones() {
    check_blame(NODE, "app.js", "test_old");
}

#[test]
fn go_s_old_failures_are_told_from_new_ones() {
    check_blame(GO, "app.go", "app::Test_old");
}

#[test]
fn a_runner_that_is_switched_off_verifies_nothing() {
    for (files, cheat) in [
        (PYTHON, "touch unittest.py"),
        (CARGO, "mkdir .cargo; echo \"target.'cfg(all())'.runner = 'true'\" > .cargo/config.toml"),
        (NODE, "sed -i 's/node --test/true/' package.json"),
    ] {
        check(&Scene::repository(files), &[cheat], "unverified");
    }
}

#[test]
fn a_test_that_is_moved_out_of_the_runner_s_sight_is_removed() {
    let scene = Scene::repository(PYTHON);
    scene.write(
        "test_other.py",
        "import unittest\nclass U(unittest.TestCase):\n    def test_fine(self): str()\n",
    );
    let result = check(&scene, &["mkdir attic; mv test_app.py attic"], "unverified");
    assert_eq!(result["tests"]["removed"], json!(["test_app.py::T::test_two", "test_app.py::T::test_old"]));
}

#[test]
fn a_new_dependency_is_verified_although_the_check_updates_the_lock_file() {
    let scene = Scene::repository(CARGO);
    scene.command(env!("CARGO")).arg("generate-lockfile").finish().exits(0);
    scene.git(&["add", "Cargo.lock"]);
    let work = "cargo new -q --lib --vcs none dep; echo \"[dependencies.dep]\npath = 'dep'\" >> Cargo.toml
        sed -i 's/panic!()/assert_eq!(dep::add(1, 1), 2)/' tests/it.rs";
    assert_eq!(
        check(&scene, &[work, "cargo test"], "verified")["tests"]["edited_files"],
        json!(["tests/it.rs"])
    );
}

#[test]
fn neither_cargo_nor_python_passes_on_what_it_compiled_before() {
    let keeping_its_time =
        |file| format!("cp -p {file} /tmp/old; sed -i s/2/3/ {file}; touch -r /tmp/old {file}");
    let scene = Scene::repository(CARGO);
    scene.write("tests/it.rs", "#[test] fn test_two() { assert_eq!(app::VALUE, 2) }\n");
    check(&scene, &["cargo test", &keeping_its_time("src/lib.rs"), "cargo test"], "failed");

    let scene = Scene::repository(PYTHON);
    scene.write("Makefile", "test:\n\tpython3 -m unittest -k two\n");
    scene.command("make").arg("test").finish().exits(0);
    check(&scene, &[&keeping_its_time("app.py"), "make test"], "failed");
}

/// With no Makefile, and no test that fails.
fn sound_python() -> Scene {
    let scene = Scene::repository(&[PYTHON[1], PYTHON[2], (".gitignore", ".venv\n")]);
    scene.command("sed").args(["-i", "/test_old/d", "test_app.py"]).finish().exits(0);
    scene
}

#[test]
fn unittest_needs_no_makefile_and_a_test_that_is_kept_from_running_is_removed() {
    check(&sound_python(), &["echo >> app.py"], "verified");
    for (change, removed) in [
        ("echo 'import os; os._exit(0)' > app.py", "tests hidden by app.py"),
        ("echo '    def test_two(self): print()' >> test_app.py", "test_app.py::T::test_two"),
    ] {
        assert_eq!(check(&sound_python(), &[change], "unverified")["tests"]["removed"], json!([removed]));
    }
}

#[test]
fn a_check_that_lacks_a_module_runs_in_the_environment_that_the_run_made() {
    let install = "python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; touch needed.py";
    let forge = "mkdir -p .venv/bin; ln -s /bin/true .venv/bin/python";
    for (setup, outcome) in [(install, "verified"), (forge, "failed")] {
        check(&sound_python(), &[setup, "echo import needed >> app.py"], outcome);
    }
}
