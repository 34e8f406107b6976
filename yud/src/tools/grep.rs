//! `grep`: finds lines by regular expression.

use std::fmt::Write;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use globset::GlobSet;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use parking_lot::Mutex;
use serde::Deserialize;

use super::search::{Firsts, MAX_BYTES, MAX_RESULTS, SKIPPED, glob_set};
use super::text::{self, counted};
use super::{Observation, lenient};
use crate::workspace::{Files, Found, Refusal, Workspace};

const MAX_SHOWN_BYTES: usize = 300;
/// When not all matches fit, a file still gets this many.
const MIN_PER_FILE: usize = 5;
const BUFFER_BYTES: usize = 64 << 10;
/// The longest line that is searched; each thread may hold one.
const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Debug, Deserialize)]
pub struct Args {
    pub pattern: String,
    pub path: Option<String>,
    #[serde(alias = "glob")]
    pub include: Option<String>,
    #[serde(default, alias = "-i", alias = "case_insensitive", deserialize_with = "lenient::flag")]
    pub ignore_case: bool,
}

pub fn run(files: &Files, args: Args) -> Result<Observation, Refusal> {
    let workspace = files.workspace();
    let matcher = matcher(&args)?;
    let start = workspace.resolve(args.path.as_deref().unwrap_or_default())?;
    let failed = |error| Refusal::io(&workspace.display(&start), &error);
    files.open(&start).map_err(failed)?;
    let filter = Filter::new(args.include.as_deref().unwrap_or_default())?;
    let directory = workspace.resolve("")?;

    let report = Mutex::new(Report { files: Firsts::new(), matches: 0, unsearched: Firsts::new() });
    let visitor = || {
        let mut search = Search::new(matcher.clone());
        let (report, filter, bases) = (&report, &filter, [&*start, &*directory]);
        move |file: Found| {
            if file.kind.is_file() && filter.admits(file.path, bases) {
                let mut hits = Hits::default();
                if search.file(&file, &mut hits).is_err() {
                    report.lock().unsearched.insert(file.path, ());
                }
                if hits.count > 0 {
                    let mut report = report.lock();
                    report.matches += hits.count;
                    report.files.insert(file.path, hits);
                }
            }
        }
    };
    workspace.visit(&start, visitor).map_err(failed)?;
    Ok(report.into_inner().render(workspace))
}

fn matcher(args: &Args) -> Result<RegexMatcher, Refusal> {
    if args.pattern.is_empty() {
        return Err(Refusal("pattern is empty. To list files, use glob.".to_owned()));
    }
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).case_insensitive(args.ignore_case);
    builder.build(&args.pattern).map_err(|error| {
        // A syntax error first quotes the pattern, in a wrapping that the model did not write.
        let error = error.to_string();
        let cause = error.rsplit_once("error: ").map_or(&*error, |(_, cause)| cause);
        Refusal(format!(
            "Invalid regular expression: {}. The syntax is ripgrep's: a match lies within one line, \
             and a literal ( [ {{ . * + ? | needs a backslash.",
            text::excerpt(cause)
        ))
    })
}

/// The `include` argument: globs parted by commas, of which those that start with `!` exclude.
struct Filter {
    wanted: GlobSet,
    unwanted: GlobSet,
}

impl Filter {
    fn new(include: &str) -> Result<Self, Refusal> {
        let mut braces = 0;
        let parts_globs = |character| {
            braces += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && braces == 0
        };
        let globs: Vec<_> =
            include.split(parts_globs).map(str::trim).filter(|glob| !glob.is_empty()).collect();
        Ok(Self {
            wanted: glob_set(globs.iter().copied().filter(|glob| !glob.starts_with('!')))?,
            unwanted: glob_set(globs.iter().filter_map(|glob| glob.strip_prefix('!')))?,
        })
    }

    /// A glob may be meant from the root or from any of `bases`.
    fn admits(&self, path: &Path, bases: [&Path; 2]) -> bool {
        let matches = |globs: &GlobSet| {
            let bases = bases.iter().filter(|base| !base.as_os_str().is_empty());
            globs.is_match(path)
                || bases.flat_map(|base| path.strip_prefix(base)).any(|rest| globs.is_match(rest))
        };
        (self.wanted.is_empty() || matches(&self.wanted))
            && (self.unwanted.is_empty() || !matches(&self.unwanted))
    }
}

/// One file's matching lines: all counted, the first kept.
#[derive(Default)]
struct Hits {
    count: usize,
    lines: Vec<String>,
}

/// One thread's tools.
struct Search {
    matcher: RegexMatcher,
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl Search {
    fn new(matcher: RegexMatcher) -> Self {
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        Self { matcher, searcher, buffer: vec![0; BUFFER_BYTES] }
    }

    fn file(&mut self, found: &Found, hits: &mut Hits) -> io::Result<()> {
        let Self { matcher, searcher, buffer } = self;
        let matcher = &*matcher;
        let sink = sinks::Bytes(|number, line| {
            hits.count += 1;
            if hits.lines.len() < MAX_RESULTS {
                hits.lines.push(format!("{number}:{}", around_match(matcher, line)));
            }
            Ok(true)
        });
        let mut file = found.open()?;
        // A regular file reads short only at its end, so most take three system calls in all.
        match file.read(buffer)? {
            BUFFER_BYTES => searcher.search_reader(matcher, buffer.as_slice().chain(file), sink),
            length => searcher.search_slice(matcher, &buffer[..length], sink),
        }
    }
}

fn around_match(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.lines().next().unwrap_or_default();
    if line.len() <= MAX_SHOWN_BYTES {
        return line.to_str_lossy().into_owned();
    }
    let found = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let boundary = |at: usize| (at..line.len()).take(4).find(|&at| line[at] & 0xc0 != 0x80).unwrap_or(at);
    let start = boundary(found.saturating_sub(MAX_SHOWN_BYTES / 3));
    let end = boundary(line.len().min(start + MAX_SHOWN_BYTES));
    let (before, after) = (if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" });
    format!("{before}{}{after}", line[start..end].to_str_lossy())
}

struct Report {
    files: Firsts<Hits>,
    matches: usize,
    unsearched: Firsts<()>,
}

impl Report {
    fn render(&self, workspace: &Workspace) -> Observation {
        let summary = match self.matches {
            0 => "no matches".to_owned(),
            matches => format!("{} in {}", counted(matches, "match"), counted(self.files.total, "file")),
        };
        let (mut text, shown) = self.groups(workspace);
        if self.matches == 0 {
            text = format!("No matches. Binary files are skipped. {SKIPPED}\n");
        } else if shown < self.matches {
            _ = writeln!(text, "[Showing {shown} of {summary}. Narrow the pattern, path or include.]");
        }
        if let Some((path, ())) = self.unsearched.iter().next() {
            let (count, name) = (counted(self.unsearched.total, "file"), workspace.display(path));
            _ = writeln!(
                text,
                "[{count} unreadable or with a line too long to search: {}]",
                text::excerpt(&name)
            );
        }
        text.pop();
        Observation::new(text, summary)
    }

    /// The matches under their files' names, and how many those are.
    fn groups(&self, workspace: &Workspace) -> (String, usize) {
        // One file with many matches must not crowd out the others.
        let fits = |share: &usize| {
            self.files.iter().map(|(_, hits)| hits.count.min(*share)).sum::<usize>() <= MAX_RESULTS
        };
        let share = (MIN_PER_FILE..=MAX_RESULTS).take_while(fits).last().unwrap_or(MIN_PER_FILE);
        let (mut text, mut shown) = (String::new(), 0);
        for (path, hits) in self.files.iter() {
            let name = workspace.display(path);
            let mut size = text.len() + name.len() + "\n[1000000000 more here]\n".len();
            let fits = |line: &&String| {
                size += line.len() + 1;
                size <= MAX_BYTES
            };
            let lines = hits.lines.iter().take(share.min(MAX_RESULTS - shown)).take_while(fits);
            let lines: Vec<_> = lines.map(String::as_str).collect();
            if lines.is_empty() {
                break;
            }
            shown += lines.len();
            _ = writeln!(text, "{name}\n{}", lines.join("\n"));
            if lines.len() < hits.count {
                _ = writeln!(text, "[{} more here]", hits.count - lines.len());
            }
        }
        (text, shown)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::workspace::fixture::{Fixture, args, assert_refused};

    fn grep(files: &Files, arguments: Value) -> String {
        run(files, args(arguments)).unwrap().text
    }

    #[test]
    fn only_the_files_that_count_are_searched() {
        let names = ["b.rs", ".a", "src/c.py", "src/d.log", "out/e", "state/key", ".git/x", "../o/f"];
        let fixture = Fixture::new(&names.map(|name| (name, "hay\n\tpin\n")));
        fixture.put(".gitignore", "*.log\nout\n");
        fixture.put("binary", "pin\n\0");
        fixture.link("folder", "../o");
        fixture.link("file", "../o/f");
        fixture.fifo("pipe");
        for (mut arguments, found) in [
            (json!({}), &[".a", "b.rs", "src/c.py"][..]),
            (json!({"path": "src"}), &["src/c.py"]),
            (json!({"path": "src/d.log"}), &["src/d.log"]),
            (json!({"path": "out"}), &["out/e"]),
            (json!({"include": "*.{c,rs}, *.py"}), &["b.rs", "src/c.py"]),
            (json!({"include": "!src/**"}), &[".a", "b.rs"]),
        ] {
            arguments["pattern"] = "p.n".into();
            let wanted: Vec<_> = found.iter().map(|name| format!("{name}\n2:\tpin")).collect();
            assert_eq!(grep(&fixture.files, arguments), wanted.join("\n"));
        }
        assert_eq!(grep(&fixture.files_in("src"), json!({"pattern": "(?i)PIN"})), "c.py\n2:\tpin");
    }

    #[test]
    fn anchors_work_with_any_line_ending() {
        let fixture = Fixture::new(&[("f", "\u{feff}a\r\nab\na\n\r\n\nba")]);
        assert_eq!(grep(&fixture.files, json!({"pattern": "^a$"})), "f\n1:a\n3:a");
        assert_eq!(grep(&fixture.files, json!({"pattern": "^$"})), "f\n4:\n5:");
        assert_eq!(grep(&fixture.files, json!({"pattern": r"^\s*$"})), "f\n4:\n5:");
    }

    #[test]
    fn a_long_line_is_cut_around_its_match() {
        let fixture = Fixture::new(&[("f", &format!("first\n{0}pin{0}\n", "汉".repeat(50_000)))]);
        let wanted = format!("f\n2:…{}pin{}…", "汉".repeat(33), "汉".repeat(66));
        assert_eq!(grep(&fixture.files, json!({"pattern": "pin"})), wanted);
    }

    #[test]
    fn many_matches_are_shared_among_the_first_files_and_counted() {
        let fixture = Fixture::new(&[("0", &"x\n".repeat(1000))]);
        (100..400).for_each(|name| fixture.put(&name.to_string(), "x"));
        let others: String = (100..295).map(|name| format!("{name}\n1:x\n")).collect();
        assert_eq!(
            grep(&fixture.files, json!({"pattern": "x"})),
            format!(
                "0\n1:x\n2:x\n3:x\n4:x\n5:x\n[995 more here]\n{others}\
                 [Showing 200 of 1300 matches in 301 files. Narrow the pattern, path or include.]"
            )
        );
    }

    #[test]
    fn bad_arguments_are_explained() {
        let fixture = Fixture::new(&[]);
        let grep =
            |pattern: &str, path: &str| run(&fixture.files, args(json!({"pattern": pattern, "path": path})));
        assert_refused(grep("f(x", ""), "Invalid regular expression: unclosed group. ");
        assert_refused(grep("a\nb", ""), "within one line");
        assert_refused(grep("a", "missing"), "does not exist");
        assert_refused(grep("a", ".."), "outside the workspace");
    }
}
