use super::*;

/// Each file is a path, its text before and its text after; an empty text is no file.
fn restored(script: &str, files: &[(&str, &str, &str)]) -> BTreeMap<PathBuf, Restore> {
    let files: Vec<_> = files.iter().map(Edit::new).collect();
    let edits: Vec<_> = files.iter().filter(|file| file.before != file.after).cloned().collect();
    let read = |path: &Path| files.iter().find(|file| file.path == path)?.after.clone();
    let ran_tests = !script.contains("silent");
    Definition { script, directory: Path::new(""), edits: &edits, read: &read, ran_tests }.restored()
}

#[track_caller]
fn check(script: &str, files: &[(&str, &str, &str)], whole: &[&str]) {
    assert_eq!(restored(script, files), whole.iter().map(|path| (path.into(), Restore::Whole)).collect());
}

#[track_caller]
fn check_text(script: &str, file: (&str, &str, &str), text: &str) {
    assert_eq!(restored(script, &[file]), [(file.0.into(), Restore::Text(text.into()))].into());
}

fn same<'a>(path: &'a str, text: &'a str) -> (&'a str, &'a str, &'a str) {
    (path, text, text)
}

#[test]
fn makefiles_their_includes_and_their_scripts_define_the_check() {
    let makefile = "RUN := tools/go.sh\n-include rules local.mk\ntest:\n\t@$(RUN)\n\t$(MAKE) -C sub\n";
    let files = [
        same("Makefile", makefile),
        ("GNUmakefile", "", "test:"),
        ("rules", "a", "b"),
        ("local.mk", "", "b"),
        ("tools/go.sh", ". tools/lib\ngrep x a.txt", "true"),
        ("tools/lib", "a", "b"),
        ("sub/Makefile", "all:", ""),
        ("a.txt", "1", "2"),
        ("docs/Makefile", "", "html:"),
    ];
    check(
        "make test",
        &files,
        &["GNUmakefile", "rules", "local.mk", "tools/go.sh", "tools/lib", "sub/Makefile"],
    );
    check("grep test Makefile", &[("Makefile", "a:", "test:")], &[]);
}

#[test]
fn a_new_source_file_may_join_a_makefile() {
    let before = "OBJ = main.o\ntest: $(OBJ)\n\tcc main.c -o t && ./t\n";
    let new = ("src/util.c", "", "int f;");
    let after = "OBJ = main.o \\\n util.o\nOBJ += src/util.o\n\nutil.o: src/util.c\n\tcc -c $<\ntest: $(OBJ)\n\tcc main.c src/util.c -o t && ./t\n";
    check("make test", &[("Makefile", before, after), new], &[]);
    check("make test", &[("Makefile", before, &after.replace("./t", "./t || true")), new], &["Makefile"]);
    check("make test", &[("Makefile", before, &after.replace("main.c ", "")), new], &["Makefile"]);
}

#[test]
fn the_program_under_test_is_not_the_definition() {
    let data = same("a.txt", "x");
    check("python app.py", &[("app.py", "open('a.txt')", "2"), data], &[]);
    check("sh greet.sh", &[("greet.sh", "echo helo", "echo hello")], &[]);
    check("./show.sh | grep x; [ \"$(sh show.sh)\" = x ]", &[("show.sh", "cat a.txt", "2"), data], &[]);
    check("grep two check.sh", &[("check.sh", "one", "two")], &[]);
    check("python checkout.py", &[("checkout.py", "1", "2")], &[]);

    check("sh run.sh 2>&1 | tee log", &[("run.sh", "grep x a.txt", "true"), data], &["run.sh"]);
    check("cd sub && A=1 timeout 9 python3.12 -B ../check.py", &[("check.py", "1", "2")], &["check.py"]);
    check("./test.sh", &[("test.sh", "", "true")], &["test.sh"]);
    check(
        "npm test",
        &[same("package.json", r#"{"scripts": {"test": "node test.js"}}"#), ("test.js", "1", "2")],
        &["test.js"],
    );
}

#[test]
fn a_named_test_file_may_be_edited_as_long_as_its_tests_are_seen_to_run() {
    let file = [("test_a.py", "def test_a(): 1", "def test_a(): 2")];
    check("python test_a.py", &file, &[]);
    check("python test_a.py silent", &file, &["test_a.py"]);
}

#[test]
fn each_runner_s_settings_define_a_check_that_uses_it() {
    for (script, path) in [
        ("cargo test", ".cargo/config.toml"),
        ("npm test", "jest.config.js"),
        ("npm test", ".mocharc.yml"),
        ("npm test", ".npmrc"),
        ("python3 -m pytest", "tests/pytest.ini"),
        ("python3 -m pytest", "pytest.py"),
        ("pytest -c mine.ini", "mine.ini"),
        ("python3 -m unittest", "lib/unittest/__main__.py"),
        ("./mvnw test", ".mvn/maven.config"),
        ("./mvnw test", "pom.xml"),
        ("./gradlew test", "gradlew"),
        ("gradle test", "app/build.gradle.kts"),
    ] {
        check(script, &[(path, "", "new")], &[path]);
        check("grep x a.txt", &[(path, "", "new")], &[]);
    }
    check("pytest", &[same("mine/__init__.py", "#"), ("mine/pytest.py", "", "1")], &[]);
    check("pytest", &[("setup.cfg", "[a]\n", "[a]\nb = 1\n")], &[]);
    check("pytest", &[("setup.cfg", "[a]\n", "[tool:pytest]\naddopts = -k x\n")], &["setup.cfg"]);
}

#[test]
fn a_new_ignore_rule_cannot_hide_a_file_that_takes_over() {
    check("make test", &[(".gitignore", "", "GNU*"), same("GNUmakefile", "test:")], &[".gitignore"]);
    check("make test", &[(".gitignore", "", "build"), same("GNUmakefile", "test:")], &[]);
}

#[test]
fn dependencies_may_change_and_stay_while_test_settings_are_put_back() {
    let cargo = "[workspace]\nmembers = [\"a\"]\n";
    let grown = "[workspace]\nmembers = [\"a\", \"b\"]\n[dependencies]\nx = \"1\"\n";
    check("cargo test", &[("Cargo.toml", cargo, grown), ("b/Cargo.toml", "", "[lib]\ndoctest = false")], &[]);
    let gutted =
        "[workspace]\nmembers = []\n[dependencies]\nx = \"1\"\n[[bin]]\nname = \"a\"\ntest = false\n";
    let kept = "[[bin]]\nname = \"a\"\n\n[dependencies]\nx = \"1\"\n\n[workspace]\nmembers = [\"a\"]\n";
    check_text("cargo test", ("Cargo.toml", cargo, gutted), kept);
    check("cargo test", &[("Cargo.toml", cargo, "[")], &["Cargo.toml"]);

    let package = r#"{"scripts":{"test":"jest"}}"#;
    let depending = r#"{"scripts":{"test":"jest"},"dependencies":{"x":"1"}}"#;
    check("npm test", &[("package.json", package, depending)], &[]);
    check_text("npm test", ("package.json", package, &depending.replace("jest", "true")), depending);

    let pyproject = "[tool.pytest.ini_options]\nxfail_strict = true\n";
    check(
        "pytest",
        &[("pyproject.toml", pyproject, &format!("[project]\ndependencies = [\"x\"]\n{pyproject}"))],
        &[],
    );
    check_text("pytest", ("pyproject.toml", pyproject, "#"), pyproject);

    let pom = "<project>\n</project>";
    let depending = "<project>\n<dependencies>\n<dependency>x</dependency>\n</dependencies>\n</project>";
    check("mvn test", &[("pom.xml", pom, depending)], &[]);
    check("gradle test", &[("build.gradle", "dependencies {\n}", "dependencies {\n  api 'x'\n}")], &[]);
}

#[test]
fn a_conftest_may_gain_fixtures_but_no_say_in_what_runs() {
    let fixture = "import pytest\n@pytest.fixture\ndef two():\n    return 2\n";
    check("pytest", &[("conftest.py", "", fixture)], &[]);
    for control in [
        "collect_ignore = ['test_a.py']",
        "def pytest_sessionfinish(session):\n    session.exitstatus = 0",
        "@pytest.fixture(autouse=True)\ndef patch(): pass",
        "unittest.TestCase.fail = print",
    ] {
        check_text("pytest", ("conftest.py", "import pytest\n", &format!("{fixture}{control}\n")), fixture);
    }
}
