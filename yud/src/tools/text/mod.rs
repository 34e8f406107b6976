//! Files are bytes, and the model deals in text. It is shown a *view*: no byte order mark, LF for
//! CRLF, and U+FFFD for bytes that are not UTF-8. Changes are matched against the view and carried
//! back to the bytes.

mod nearest;
mod rewrite;

use std::borrow::Cow;

use bstr::ByteSlice;
pub use nearest::nearest;
pub use rewrite::Rewriter;

use crate::context::shown::{MARKER_INTERVAL, is_pointer};
use crate::workspace::Refusal;

const BOM: &[u8] = "\u{feff}".as_bytes();
/// How `read` ends a line that it has cut.
pub const CUT_MARKER: &str = " [… rest of this long line not shown]";

/// The byte order mark, if any, and the rest.
pub fn split_bom(contents: &[u8]) -> (&[u8], &[u8]) {
    contents.split_at(if contents.starts_with(BOM) { BOM.len() } else { 0 })
}

pub fn view(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    if bytes.contains_str("\r\n") { text.replace("\r\n", "\n").into() } else { text }
}

/// Turns offsets in a view, asked for in rising order, into offsets in its bytes.
pub struct Offsets<'a> {
    bytes: &'a [u8],
    in_bytes: usize,
    in_view: usize,
}

impl<'a> Offsets<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, in_bytes: 0, in_view: 0 }
    }

    pub fn in_bytes(&mut self, in_view: usize) -> usize {
        while self.in_view < in_view {
            let (viewed, stored) = match &self.bytes[self.in_bytes..] {
                [b'\r', b'\n', ..] => (1, 2),
                [0..0x80, ..] => (1, 1),
                rest => {
                    let (character, length) = bstr::decode_utf8(rest);
                    (character.unwrap_or(char::REPLACEMENT_CHARACTER).len_utf8(), length)
                }
            };
            self.in_view += viewed;
            self.in_bytes += stored;
        }
        self.in_bytes
    }
}

/// The ending of the last line that has one.
pub fn last_ending(bytes: &[u8]) -> Option<&'static str> {
    bytes.rfind_byte(b'\n').map(|at| if bytes[..at].ends_with(b"\r") { "\r\n" } else { "\n" })
}

/// What a file is, and what to do with it, if its start shows that it is not text.
pub fn not_text(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return Some("UTF-16 text. Use bash, with iconv -f UTF-16 -t UTF-8 to convert it");
    }
    start[..start.len().min(8192)]
        .contains(&0)
        .then_some("a binary file. Use bash, with a program made for it")
}

pub fn check_is_text(name: &str, contents: &[u8]) -> Result<(), Refusal> {
    not_text(contents).map_or(Ok(()), |what| Err(Refusal(format!("{name} is {what}."))))
}

/// Refuses `text` if it holds something that `read` would have added to the view `file`.
pub fn check_no_markers(text: &str, file: &str) -> Result<(), Refusal> {
    let number = |line: &str| line.strip_prefix("[line ")?.strip_suffix(']')?.parse::<u64>().ok();
    let marker = text.lines().find(|line| number(line).is_some_and(|n| n > 0 && n % MARKER_INTERVAL == 0));
    if let Some(marker) = marker
        && number(marker) <= Some(file.lines().count() as u64)
        && !file.contains(marker)
    {
        return Err(Refusal(format!(
            "{marker} is a marker that read adds, not part of the file. Leave such lines out."
        )));
    }
    if let Some(pointer) =
        text.lines().find(|line| is_pointer(line) && !file.is_empty() && !file.contains(line))
    {
        return Err(Refusal(format!(
            "{pointer} is how read points to earlier lines, not part of the file. Give those lines."
        )));
    }
    if text.contains(CUT_MARKER) && !file.is_empty() && !file.contains(CUT_MARKER) {
        return Err(Refusal(format!(
            "\"{}\" is where read cut a line, not part of the file. Use edit on a part that you have seen.",
            CUT_MARKER.trim()
        )));
    }
    Ok(())
}

/// "1 line", "2 matches".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (count, Some(stem)) => format!("{count} {stem}ies"),
        (count, None) if noun.ends_with("ch") => format!("{count} {noun}es"),
        (count, None) => format!("{count} {noun}s"),
    }
}

/// The start of a line, for quoting in advice.
pub fn excerpt(line: &str) -> Cow<'_, str> {
    line.char_indices().nth(200).map_or(line.into(), |(at, _)| format!("{}…", &line[..at]).into())
}

/// Every offset of `needle`, also where matches overlap.
pub fn occurrences<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let finder = bstr::Finder::new(needle);
    let first = finder.find(text);
    std::iter::successors(first, move |at| Some(at + 1 + finder.find(text.as_bytes().get(at + 1..)?)?))
}

/// The number of the line that holds `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1
}

/// "lines 3, 8", naming only the first few.
pub fn name_lines(numbers: impl Iterator<Item = usize>) -> String {
    const NAMED: usize = 8;
    let mut numbers: Vec<_> = numbers.take(NAMED + 1).map(|number| number.to_string()).collect();
    let more = if numbers.len() > NAMED { " and later" } else { "" };
    numbers.truncate(NAMED);
    numbers.dedup();
    format!("line{} {}{more}", if numbers.len() == 1 { "" } else { "s" }, numbers.join(", "))
}
