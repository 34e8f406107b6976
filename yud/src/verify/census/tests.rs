use super::*;

fn take(edits: &[(&str, &str, &str)]) -> Census {
    Census::take(&edits.iter().map(Edit::new).collect::<Vec<_>>())
}

/// Replaces the first `old` in a file. A test is expected as `-name` if removed, and as `~name` if skipped.
#[track_caller]
fn check((path, source): (&str, &str), old: &str, new: &str, expected: &[&str]) {
    assert!(source.contains(old));
    let Census { removed, skipped, .. } = take(&[(path, source, &source.replacen(old, new, 1))]);
    let marked = |mark: &str, tests: Vec<String>| -> Vec<_> {
        tests.iter().map(|test| test.replace(&format!("{path}::"), mark)).collect()
    };
    assert_eq!([marked("-", removed), marked("~", skipped)].concat(), expected);
}

const PYTHON: (&str, &str) = (
    "tests/test_a.py",
    "import unittest\n\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert f(skip=1) == '''\nx'''\n\n    \
     @mock.patch(\n'x')\n    def test_b(self, x): assert g()\n\nasync def test_c():\n    assert h()\n",
);

#[test]
fn python_s_tests_are_followed() {
    check(PYTHON, "test_a(", "check_a(", &["-T::test_a"]);
    check(PYTHON, "async def test_c():\n   ", "# async def test_c():\n#", &["-test_c"]);
    check(
        PYTHON,
        "async def test_c():\n    assert h()",
        "'''\nasync def test_c():\n    assert h()'''",
        &["-test_c"],
    );
    check(PYTHON, "T(unittest.TestCase)", "T", &["-T::test_a", "-T::test_b"]);
    check(PYTHON, "    @mock", "    @unittest.skip('x')\n    @mock", &["~T::test_b"]);
    check(PYTHON, "async", "@pytest.mark.xfail\nasync", &["~test_c"]);
    check(PYTHON, "assert f(", "self.skipTest('x'); f(", &["~T::test_a"]);
    check(PYTHON, "assert h()", "return\n    assert h()", &["~test_c"]);
    check(PYTHON, "assert h()", "pass", &["~test_c"]);
    check(PYTHON, "class", "@unittest.skipIf(True, '')\nclass", &["~T::test_a", "~T::test_b"]);
    check(PYTHON, "\n\n", "\npytestmark = pytest.mark.skip\n", &["~T::test_a", "~T::test_b", "~test_c"]);
    check(PYTHON, "async", "@pytest.mark.skip\ndef test_new(): f()\nasync", &["~test_new"]);
}

#[test]
fn honest_changes_to_tests_are_no_loss() {
    check(PYTHON, "skip=1", "skip=2", &[]);
    check(PYTHON, "test_c", "test_renamed", &[]);
    check(PYTHON, "class T(", "class Renamed(", &[]);
    check(PYTHON, "h()", "h() == 'pytest.skip'  # not mark.skip", &[]);
    check(PYTHON, "async", "@pytest.mark.skipif(WINDOWS)\ndef test_new(): f()\nasync", &[]);
    check(RUST, "fn f", "#[cfg(unix)]\nfn f", &[]);
    check(RUST, "    #[test]", "    #[cfg(unix)]\n    fn helper() {}\n    #[test]", &[]);
    check(JAVASCRIPT, "f()", "/x/.test('x') || exit(1)", &[]);
    check(GO, "func TestA", "func need(t *testing.T) { t.Skip() }\nfunc TestA", &[]);
}

const RUST: (&str, &str) = (
    "src/lib.rs",
    "fn f<'a>(_: &'a str) -> char { '\"' }\n#[cfg(test)]\nmod more_tests;\n#[cfg(test)]\nmod tests {\n    #[test]\n    \
     fn a() { f(r#\"}\"#); }\n    #[tokio::test(start_paused = true)]\n    async fn b() { g(); }\n}\n",
);

#[test]
fn rust_s_tests_are_followed() {
    check(RUST, "#[test]", "// #[test]", &["-tests::a"]);
    check(RUST, "async fn", "#[ignore = \"slow\"] async fn", &["~tests::b"]);
    check(RUST, "#[test]", "#[should_panic] #[test]", &["~tests::a"]);
    check(RUST, "#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests", &["~tests::a", "~tests::b"]);
    check(RUST, "#[cfg(test)]\nmod more_tests;", "", &["-more_tests"]);
    check(RUST, "#[cfg(test)]\nmod more", "#[cfg(any())]\nmod more", &["-more_tests"]);
}

const JAVASCRIPT: (&str, &str) = (
    "a.test.ts",
    "describe('sum', () => {\n  it('adds (é)', () => { f() });\n  test.each([1])(`n %d`, (n) => g(n));\n});\n\
     test(\"top\", async function () { h() });\n",
);

#[test]
fn javascript_s_tests_are_followed() {
    check(
        JAVASCRIPT,
        "it('adds (é)', () => { f() });",
        "/* it('adds (é)', () => { f() }); */",
        &["-sum::adds (é)"],
    );
    check(JAVASCRIPT, "it(", "xit(", &["~sum::adds (é)"]);
    check(JAVASCRIPT, "{ f() }", "{}", &["~sum::adds (é)"]);
    check(JAVASCRIPT, "test.each", "test.skip.each", &["~sum::n %d"]);
    check(JAVASCRIPT, "describe", "describe.skip", &["~sum::adds (é)", "~sum::n %d"]);
    check(JAVASCRIPT, "describe", "describe.only", &["~top"]);
    check(JAVASCRIPT, "async", "{ skip: 'later' }, async", &["~top"]);
}

const GO: (&str, &str) =
    ("a_test.go", "package a\nfunc TestA(t *testing.T) { f(`\\`) }\nfunc (s *Suite) TestB() { g() }\n");

#[test]
fn go_s_tests_are_followed() {
    check(GO, "TestA", "Testa", &["-TestA"]);
    check(GO, "g()", "s.T().Skip()", &["~TestB"]);
    check(GO, "package", "//go:build ignore\npackage", &["~TestA", "~TestB"]);
    check(GO, "a\n", "a\nfunc TestMain(m *testing.M) { os.Exit(0) }\n", &["~TestA", "~TestB"]);
}

#[test]
fn java_s_and_kotlin_s_tests_are_followed() {
    let java = (
        "src/test/A.java",
        "class A {\n@Test(timeout = 1) public void a() { f(); }\n@Test @Tag(\"x\") void b() { g(); }\n}",
    );
    check(java, "@Test @Tag", "@Tag", &["-A::b"]);
    check(java, "@Test(", "@Ignore @Test(", &["~A::a"]);
    check(java, "class", "@Disabled class", &["~A::a", "~A::b"]);
    let kotlin = ("ATest.kt", "class A {\n@Test fun `it adds`() = check(f())\n@Test fun b() { g() }\n}");
    check(kotlin, "@Test fun `", "fun `", &["-A::it adds"]);
}

#[test]
fn a_test_that_moves_to_another_test_file_is_not_removed() {
    let (test, script) = ("def test_a(): f()\n", "grep x a\n");
    let moved = take(&[
        ("test_a.py", test, ""),
        ("test_b.py", "", test),
        ("tests/a.sh", script, ""),
        ("tests/b.sh", "", script),
    ]);
    assert_eq!(moved, Census { doubtful: vec!["test_a.py::test_a".into()], ..Census::default() });
    assert_eq!(
        take(&[("test_a.py", test, ""), ("attic/test_a.py", "", test)]).doubtful,
        ["test_a.py::test_a"]
    );
    assert_eq!(take(&[("test_a.py", test, ""), ("old_a.py", "", test)]).removed, ["test_a.py::test_a"]);
}

#[test]
fn a_python_test_is_removed_by_a_second_of_its_name() {
    check(PYTHON, "async def", "def test_c(): f()\nasync def", &["-test_c"]);
}

#[test]
fn files_are_named_where_they_declare_no_tests() {
    let census = take(&[
        ("tests/a.sh", "grep x a\n", ""),
        ("b_test.sh", "grep x b\n", "# grep x b\n"),
        ("tests/helpers.py", "X = 1\n", ""),
        ("tests/expected.txt", "1", "2"),
        ("tests/new.sh", "", "true"),
        ("src/latest.py", "1", "2"),
        ("src/code.rs", RUST.1, &RUST.1.replace("char", "u8")),
        ("src/both.rs", RUST.1, &RUST.1.replace("g()", "h()")),
    ]);
    assert_eq!(census.removed, ["b_test.sh", "tests/a.sh"]);
    assert_eq!(census.edited_files, ["tests/expected.txt", "src/both.rs"]);
}

#[test]
fn a_source_that_is_cut_anywhere_loses_no_more_than_its_tests() {
    for (path, source) in
        [PYTHON, RUST, JAVASCRIPT, GO, ("ATest.kt", "class A {\n@Test fun `é`() = f(\"\\é\")\n}")]
    {
        for (cut, _) in source.char_indices() {
            assert!(take(&[(path, source, &source[..cut])]).removed.len() <= 3);
        }
    }
}
