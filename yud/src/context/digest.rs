//! A bounded view of a command's output: its start, its end, and the failures in between.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::Condensed;

/// Output up to this size is given whole.
const WHOLE_BYTES: usize = 30_000;
const HEAD_BYTES: usize = 4_000;
const TAIL_BYTES: usize = 8_000;
/// The budget for each of the two ranks of failure.
const FAILURE_BYTES: usize = 8_000;
const BUFFER_BYTES: usize = 256 << 10;
const LINE_BYTES: usize = 500;
/// A failure's message and place usually follow its first line.
const LINES_AFTER_FAILURE: usize = 6;

#[expect(clippy::unwrap_used, reason = "the patterns are constants")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

/// How test runners and compilers announce a failure. These have their own budget, so that
/// a thousand passing tests with "error" in their names cannot crowd one out.
static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)FAIL|ERROR|Error:|error[:\[]|error TS|panic|Traceback|not ok |\nE   |\xE2\x9C[\x95\x97]")
});
static SUSPECT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)fail|error|fatal|exception|assert|denied|segmentation"));

/// Takes output in pieces of any size, in bounded memory.
#[derive(Default)]
pub struct Digest {
    /// Not yet sifted.
    buffer: Vec<u8>,
    head: Option<String>,
    /// Complete lines before the buffer.
    lines_before: usize,
    /// Lines that look like failures, by rank, each with its number.
    failures: [Vec<(usize, String)>; 2],
    failure_bytes: [usize; 2],
    /// The number that each line had in the output, if some were taken out before.
    numbers: Vec<usize>,
}

impl Digest {
    /// A digest of output that follows `lines` earlier lines.
    pub fn after(lines: usize) -> Self {
        Self { lines_before: lines, ..Self::default() }
    }

    /// Takes what is left of the output after condensing, in place of all of it.
    pub fn condensed(lines_before: usize, condensed: Condensed) -> Self {
        let mut digest = Self::default();
        for (number, line) in condensed.lines {
            digest.numbers.extend(line.split('\n').map(|_| lines_before + number));
            digest.push((line + "\n").as_bytes());
        }
        digest
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() > BUFFER_BYTES {
            self.sift();
        }
    }

    /// How many lines have ended so far.
    pub fn lines(&self) -> usize {
        self.lines_before + newlines(&self.buffer)
    }

    /// The text for the model. `rest` says how to read what is left out.
    pub fn finish(mut self, rest: &str) -> String {
        if self.head.is_none() && self.buffer.len() <= WHOLE_BYTES {
            return readable(&self.buffer);
        }
        let lines = self.lines();
        self.sift();
        let mut failures = self.failures.concat();
        failures.sort();
        failures.dedup();
        let mut text = self.head.unwrap_or_default();
        let in_output = |number: usize| self.numbers.get(number - 1).copied().unwrap_or(number);
        let _ = writeln!(
            text,
            "\n[Cut up to line {} of {}. {rest}]",
            in_output(self.lines_before + 1),
            in_output(lines.max(1))
        );
        if !failures.is_empty() {
            text.push_str("[Lines in the cut part that look like failures:]\n");
            for (number, line) in failures {
                let _ = writeln!(text, "{}: {line}", in_output(number));
            }
            text.push_str("[The end:]\n");
        }
        text + &readable(&self.buffer)
    }

    /// Reduces all but the tail of the buffer to its failures.
    fn sift(&mut self) {
        let buffer = std::mem::take(&mut self.buffer);
        let mut middle = buffer.as_slice();
        if self.head.is_none() {
            let head;
            (head, middle) =
                middle.split_at(middle[..HEAD_BYTES].rfind_byte(b'\n').map_or(HEAD_BYTES, |end| end + 1));
            self.head = Some(readable(head));
            self.lines_before += newlines(head);
        }
        let earliest = middle.len().saturating_sub(TAIL_BYTES);
        let line_start =
            middle[earliest..].find_byte(b'\n').filter(|offset| *offset < TAIL_BYTES / 2 && earliest > 0);
        let (middle, tail) = middle.split_at(line_start.map_or(earliest, |offset| earliest + offset + 1));
        self.collect(0, &VERDICT, LINES_AFTER_FAILURE, middle);
        self.collect(1, &SUSPECT, 1, middle);
        self.lines_before += newlines(middle);
        self.buffer = tail.into();
    }

    fn collect(&mut self, rank: usize, failure: &Regex, following: usize, mut rest: &[u8]) {
        let mut number = self.lines_before;
        while self.failure_bytes[rank] < FAILURE_BYTES
            && let Some(found) = failure.find(rest)
        {
            let start = rest[..found.end() - 1].rfind_byte(b'\n').map_or(0, |end| end + 1);
            number += newlines(&rest[..start]);
            rest = &rest[start..];
            // Once half the budget is gone, naming more failures is worth more than explaining them.
            let following = if self.failure_bytes[rank] < FAILURE_BYTES / 2 { following } else { 0 };
            for line in rest.lines_with_terminator().take(1 + following) {
                (number, rest) = (number + 1, &rest[line.len()..]);
                let from = failure.find(line).map_or(0, |found| found.end().saturating_sub(LINE_BYTES / 2));
                let line = if line.len() > LINE_BYTES {
                    &line[from..line.len().min(from + LINE_BYTES)]
                } else {
                    line
                };
                self.failure_bytes[rank] += line.len() + 10;
                self.failures[rank].push((number, readable(line)));
            }
        }
    }
}

fn newlines(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}

/// Output as a terminal would leave it: without colours, and with only the last state of a progress bar.
pub(super) fn readable(bytes: &[u8]) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\x1b\[[0-9;?]*[A-Za-z]"));
    static PROGRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(?:[^\r\n]*\d%[^\r\n]*\r)+([^\r\n])"));
    let plain = match bytes.find_byteset(b"\x1b\r") {
        Some(_) => Cow::Owned(PROGRESS.replace_all(&COLOUR.replace_all(bytes, b""), b"$1").into_owned()),
        None => Cow::Borrowed(bytes),
    };
    plain
        .to_str_lossy()
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\0', "␀")
        .trim_end_matches('\n')
        .into()
}

/// The start and end of a text, for a person to glance at.
pub fn excerpt(text: &str) -> String {
    const HALF: usize = 1_000;
    if text.len() <= 2 * HALF {
        return text.into();
    }
    let (head, tail) =
        (&text[..text.floor_char_boundary(HALF)], &text[text.ceil_char_boundary(text.len() - HALF)..]);
    let head = head.rsplit_once('\n').map_or(head, |(whole_lines, _)| whole_lines);
    format!("{head}\n…\n{}", tail.split_once('\n').map_or(tail, |(_, whole_lines)| whole_lines))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(output: &[u8], piece: usize) -> String {
        let mut digest = Digest::default();
        output.chunks(piece).for_each(|bytes| digest.push(bytes));
        digest.finish("More.")
    }

    #[test]
    fn short_output_is_whole_and_reads_as_a_terminal_shows_it() {
        assert_eq!(
            digest(b"\x1b[31mred\x1b[0m\r\n10%\r\x1b[K100%\n\xff  x\ry\n", 3),
            "red\n100%\n\u{fffd}  x\ny"
        );
    }

    #[test]
    fn a_failure_among_many_passing_look_alikes_is_kept_with_its_message_and_number() {
        let passing = "test_error_is_handled ... ok\n".repeat(40_000);
        let output = format!("first\n{passing}FAIL: test_sum\nexpected 4, got 5\n{passing}last\n");
        for piece in [1000, 65_536, output.len()] {
            let text = digest(output.as_bytes(), piece);
            assert!(text.starts_with("first\n") && text.ends_with("ok\nlast") && text.len() < 32_000);
            assert!(
                text.contains("\n40002: FAIL: test_sum\n40003: expected 4, got 5\n"),
                "in pieces of {piece}"
            );
            assert!(text.contains("of 80004. More.]"));
        }
    }

    #[test]
    fn one_endless_line_is_bounded() {
        let output =
            ["start", &"x".repeat(2_000_000), " error: boom ", &"y".repeat(2_000_000), "end"].concat();
        let text = digest(output.as_bytes(), 65_536);
        assert!(
            text.starts_with("start")
                && text.contains("error: boom")
                && text.ends_with("end")
                && text.len() < 16_000
        );
    }

    #[test]
    fn a_digest_is_bounded_and_the_same_however_output_arrives_when_fuzzed() {
        crate::fuzz::run(|fuzz| {
            let output = fuzz
                .bytes(&[include_str!("condense/logs/unittest.txt"), "\x1b[31m10%\r\x1b]0;title\x07汉\n"])
                .repeat(20);
            let whole = digest(&output, usize::MAX);
            assert!(whole.len() < 40_000 && whole == digest(&output, 7));
        });
    }
}
