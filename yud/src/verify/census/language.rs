//! Where each language keeps its tests, and how it switches them off.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Rust,
    JavaScript,
    Go,
    /// Java and Kotlin.
    Jvm,
}

pub struct Markers {
    /// These switch a test off.
    pub outright: &'static [&'static str],
    /// These may. A new test is often written with one, but an old test that gains one is weakened.
    pub conditional: &'static [&'static str],
    /// These switch off every other test in the file.
    pub exclusive: &'static [&'static str],
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "py" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::JavaScript),
            "go" => Some(Self::Go),
            "java" | "kt" => Some(Self::Jvm),
            _ => None,
        }
    }

    /// The language of a file in which its runners look for tests.
    pub fn of_tests_in(path: &Path) -> Option<Self> {
        let stem = path.file_stem()?.to_str()?;
        Self::of(path).filter(|language| match language {
            Self::Python => stem.starts_with("test") || stem.ends_with("_test"),
            Self::Rust => true,
            Self::Go => stem.ends_with("_test") && !stem.starts_with(['_', '.']),
            Self::JavaScript | Self::Jvm => is_named_as_test(path) || is_in_test_folder(path),
        })
    }

    #[rustfmt::skip]
    pub fn markers(self) -> Markers {
        let (outright, conditional, exclusive): (&[_], &[_], &[_]) = match self {
            Self::Python => (
                &["@skip", "unittest.skip", "mark.skip", "xfail", "expectedFailure", "__test__"],
                &["skipIf", "skipUnless", "skipif", "skipTest", "SkipTest", "pytest.skip", "importorskip",
                  "__unittest_skip__", "load_tests"],
                &[],
            ),
            Self::Rust => (&["#[ignore"], &["#[cfg", "#![cfg", "#[cfg_attr", "#[should_panic"], &[]),
            Self::JavaScript => (
                &["it.skip", "test.skip", "describe.skip", "suite.skip", "context.skip", "concurrent.skip", "xit",
                  "xtest", "xdescribe", "it.todo", "test.todo", "test.failing", "it.failing", "test.fails", "it.fails",
                  "skip: true", "todo: true"],
                &["skipIf", "runIf", "this.skip", "t.skip", "t.todo", "ctx.skip", "{ skip:", "{skip:"],
                &["it.only", "test.only", "describe.only", "suite.only", "context.only", "fdescribe"],
            ),
            Self::Go => (&[], &[".Skip", ".Skipf", ".SkipNow"], &[]),
            Self::Jvm => (
                &["@Disabled", "@Ignore", "enabled = false"],
                &["@DisabledIf", "@DisabledOnOs", "@EnabledIf", "@EnabledOnOs", "@EnabledIfSystemProperty",
                  "@EnabledIfEnvironmentVariable", "assumeTrue", "assumeFalse", "assumeThat"],
                &[],
            ),
        };
        Markers { outright, conditional, exclusive }
    }

    /// `source` with spaces in the place of its comments and of what its strings hold, so offsets stay.
    pub fn code(self, source: &str) -> String {
        let (bytes, mut code, mut at) = (source.as_bytes(), source.as_bytes().to_vec(), 0);
        while at < bytes.len() {
            let Some(Quoted { open, close, is_string }) = self.quoted(&bytes[at..]) else {
                at += 1;
                continue;
            };
            let escapes = is_string && bytes[at] != b'r' && !(self == Self::Go && close == b"`");
            let is_one_line = self != Self::Rust && matches!(&close[..], b"\"" | b"'");
            let mut end = at + open;
            while end < bytes.len()
                && !bytes[end..].starts_with(&close)
                && !(is_one_line && bytes[end] == b'\n')
            {
                end += if escapes && bytes[end] == b'\\' { 2 } else { 1 };
            }
            let (end, next) = (end.min(bytes.len()), (end + close.len()).min(bytes.len()));
            let blanked = if is_string { at + open..end } else { at..next };
            // A string's line breaks go too: to Python they are no new statement.
            code[blanked]
                .iter_mut()
                .filter(|byte| is_string || **byte != b'\n')
                .for_each(|byte| *byte = b' ');
            at = next;
        }
        String::from_utf8(code).unwrap_or_default()
    }

    /// The comment or string that `rest` starts with.
    fn quoted(self, rest: &[u8]) -> Option<Quoted> {
        let comment = |open, close: &[u8]| Some(Quoted { open, close: close.into(), is_string: false });
        let string = |open| Some(Quoted { open, close: rest[..open].into(), is_string: true });
        match (self, rest) {
            (Self::Python, [b'#', ..]) => comment(1, b"\n"),
            (Self::Python, [b'/', ..]) => None,
            (_, [b'/', b'/', ..]) => comment(2, b"\n"),
            (_, [b'/', b'*', ..]) => comment(2, b"*/"),
            (Self::Python | Self::Jvm, [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..]) => string(3),
            (Self::Rust, [b'r', b'#' | b'"', ..]) => {
                let hashes = rest[1..].iter().take_while(|byte| **byte == b'#').count();
                let close = [b"\"", &rest[1..=hashes]].concat();
                (rest.get(hashes + 1) == Some(&b'"')).then_some(Quoted {
                    open: hashes + 2,
                    close,
                    is_string: true,
                })
            }
            (Self::Rust, [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..]) => string(1),
            // A lifetime.
            (Self::Rust, [b'\'', ..]) => None,
            (Self::JavaScript | Self::Go, [b'`', ..]) | (_, [b'"' | b'\'', ..]) => string(1),
            _ => None,
        }
    }
}

struct Quoted {
    /// The length of its opening.
    open: usize,
    close: Vec<u8>,
    is_string: bool,
}

pub fn is_in_test_folder(path: &Path) -> bool {
    let mut folders = path.parent().into_iter().flatten().filter_map(|folder| folder.to_str());
    folders.any(|folder| matches!(folder, "test" | "tests" | "__tests__" | "spec" | "testdata"))
}

pub fn is_named_as_test(path: &Path) -> bool {
    let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    stem.split(['_', '-', '.']).any(|word| matches!(word, "test" | "tests"))
        || [".spec", "_spec", "Test", "Tests"].iter().any(|end| stem.ends_with(end))
}
