//! `read`: shows some lines of a file, or the entries of a folder.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bstr::ByteSlice;
use rustix::fs::FileType;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::text::{self, CUT_MARKER, counted};
use super::{MAX_RESULT_CHARS, Observation, lenient, picture};
use crate::context::shown::{MARKER_INTERVAL, OVERWRITTEN};
use crate::workspace::{Extent, Files, MAX_FILE_BYTES, Refusal, Workspace};

const DEFAULT_LINES: u64 = 400;
const MAX_LINE_CHARS: usize = 2000;
/// Enough to tell that a line is too long, whatever its characters.
const MAX_LINE_BYTES: usize = 4 * (MAX_LINE_CHARS + 2);
/// What the header and the footer take, apart from the file's name.
const FRAME_CHARS: usize = 300;
/// A larger file is data, and not worth reading unasked.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

#[derive(Debug, Deserialize)]
pub struct Args {
    #[serde(alias = "path")]
    pub file_path: String,
    #[serde(default, deserialize_with = "lenient::count")]
    pub offset: Option<u64>,
    #[serde(default, deserialize_with = "lenient::count")]
    pub limit: Option<u64>,
}

pub fn run(files: &Files, args: Args) -> Result<Observation, Refusal> {
    let path = files.workspace().resolve(&args.file_path)?;
    let name = files.workspace().display(&path);
    let page = Page::new(&name, args.offset.unwrap_or(1), args.limit.unwrap_or(DEFAULT_LINES));
    let observed = files.open(&path).and_then(|file| match file.metadata()? {
        metadata if metadata.is_dir() => list(files, &path, &name, page),
        metadata => show(files, &path, &name, Source { file, size: metadata.len() }, page),
    });
    observed.map_err(|error| Refusal::io(&name, &error))
}

/// The first page of a file or folder. `None` for a picture, and for what cannot be read.
pub fn text_as_read(files: &Files, file_path: String) -> Option<String> {
    let observed = run(files, Args { file_path, offset: None, limit: None }).ok()?;
    observed.pictures.is_empty().then_some(observed.text)
}

/// A small text file, which no agent counts as having seen for it.
pub fn load_source(workspace: &Workspace, path: &Path) -> Option<Vec<u8>> {
    let file = Files::new(workspace.clone()).open(path).ok()?;
    let size =
        file.metadata().ok().map(|metadata| metadata.len()).filter(|size| *size <= MAX_SOURCE_BYTES)?;
    let mut contents = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut contents).ok()?;
    text::not_text(&contents).is_none().then_some(contents)
}

/// What `read` would show of a text file with these contents.
pub fn page_of(name: &str, contents: &[u8], first: u64, limit: u64) -> String {
    let (mut page, mut total) = (Page::new(name, first, limit), 0);
    for line in contents.lines_with_terminator() {
        total += 1;
        if total >= first && !page.is_full() {
            page.push_line(line);
        }
    }
    page.finish(name, "line", Some(total)).text
}

/// The lines or entries that go into one answer.
struct Page {
    first: u64,
    limit: u64,
    /// In characters.
    room: usize,
    shown: u64,
    text: String,
}

impl Page {
    fn new(name: &str, first: u64, limit: u64) -> Self {
        let room = MAX_RESULT_CHARS.saturating_sub(FRAME_CHARS + name.len());
        Self { first: first.max(1), limit, room, shown: 0, text: String::new() }
    }

    /// The number of the first item that is not on the page.
    fn next(&self) -> u64 {
        self.first + self.shown
    }

    fn is_full(&self) -> bool {
        self.shown >= self.limit
    }

    fn push(&mut self, item: &str) {
        match self.room.checked_sub(item.chars().count() + 1) {
            Some(room) => {
                (self.room, self.shown) = (room, self.shown + 1);
                self.text.extend(["\n", item]);
            }
            None => self.limit = self.shown,
        }
    }

    fn push_line(&mut self, bytes: &[u8]) {
        let number = self.next();
        let bytes = if number == 1 { text::split_bom(bytes).1 } else { bytes };
        let view = text::view(bytes);
        let line = view.strip_suffix('\n').unwrap_or(&view);
        let mut item = String::new();
        if number.is_multiple_of(MARKER_INTERVAL) && self.shown > 0 {
            _ = writeln!(item, "[line {number}]");
        }
        match line.char_indices().nth(MAX_LINE_CHARS) {
            Some((cut, _)) => item.extend([&line[..cut], CUT_MARKER]),
            None => item.push_str(line),
        }
        self.push(&item);
    }

    /// `total` is unknown when the end was not reached.
    fn finish(self, name: &str, noun: &str, total: Option<u64>) -> Observation {
        let (first, last) = (self.first, self.next() - 1);
        let summary = counted(self.shown, noun);
        let all = total.map_or("a very large file".to_owned(), |total| counted(total, noun));
        let mut text = match total {
            Some(0) => format!("[{name} is empty]"),
            _ if self.shown == 0 => format!("[{name}: offset {first} is past the end of {all}]"),
            Some(total) if total == self.shown => format!("[{name}: {all}]"),
            _ => format!("[{name}: {first}-{last} of {all}]"),
        };
        text.push_str(&self.text);
        if total.is_none_or(|total| last < total) {
            _ = write!(text, "\n[For more, read with offset={}]", last + 1);
        }
        Observation::new(text, summary)
    }
}

fn list(files: &Files, path: &Path, name: &str, mut page: Page) -> io::Result<Observation> {
    let entries = files.list(path)?;
    for (entry, kind) in entries.iter().skip(page.first as usize - 1) {
        if page.is_full() {
            break;
        }
        let entry = entry.to_string_lossy().replace(char::is_control, "?");
        page.push(&if *kind == FileType::Directory { entry + "/" } else { entry });
    }
    Ok(page.finish(&format!("{name}/"), "entry", Some(entries.len() as u64)))
}

struct Source {
    file: File,
    size: u64,
}

/// Streams the file, so that memory does not depend on its size. One that is too large to be
/// changed needs no hash, and is read only as far as the page takes.
fn show(files: &Files, path: &Path, name: &str, source: Source, mut page: Page) -> io::Result<Observation> {
    let mut reader = BufReader::with_capacity(64 << 10, source.file);
    if let Some(what) = text::not_text(reader.fill_buf()?) {
        if picture::is_picture(reader.buffer()) {
            return picture::show(name, reader);
        }
        let text = format!("{name} ({}) is {what}.", counted(source.size, "byte"));
        return Ok(Observation::new(text, "not text".to_owned()));
    }
    let mut hasher = (source.size <= MAX_FILE_BYTES).then(Sha256::new);
    let (mut ended_lines, mut mid_line, mut scanned) = (0, false, 0);
    let mut line = Vec::new();
    let total = loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            break Some(ended_lines + u64::from(mid_line));
        }
        if scanned > MAX_FILE_BYTES || (hasher.is_none() && page.is_full()) {
            break None;
        }
        hasher.iter_mut().for_each(|hasher| hasher.update(chunk));
        for piece in chunk.lines_with_terminator() {
            mid_line = !piece.ends_with(b"\n");
            if ended_lines + 1 >= page.first {
                scanned += piece.len() as u64;
                if !page.is_full() {
                    line.extend(&piece[..piece.len().min(MAX_LINE_BYTES - line.len())]);
                }
            }
            if !mid_line && !line.is_empty() {
                page.push_line(&line);
                line.clear();
            }
            ended_lines += u64::from(!mid_line);
        }
        let length = chunk.len();
        reader.consume(length);
    };
    if !line.is_empty() {
        page.push_line(&line);
    }
    let mut was_overwritten = false;
    if let (Some(hasher), Some(total)) = (hasher, total) {
        let extent = if page.next() > total { Extent::Whole } else { Extent::FirstLines(page.next() - 1) };
        was_overwritten = files.saw(path, hasher, page.first - 1, extent);
    }
    let mut observation = page.finish(name, "line", total);
    observation.text.extend(was_overwritten.then(|| format!("\n{OVERWRITTEN}")));
    Ok(observation)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::workspace::fixture::{Fixture, args, assert_refused};

    fn read(contents: impl AsRef<[u8]>, mut arguments: Value) -> String {
        let fixture = Fixture::new(&[]);
        fixture.put("f", contents);
        arguments["file_path"] = "f".into();
        run(&fixture.files, args(arguments)).unwrap().text
    }

    fn numbers(count: u32) -> String {
        (1..=count).map(|number| format!("{number}\n")).collect()
    }

    #[test]
    fn lines_are_shown_as_they_can_be_copied() {
        assert_eq!(read(b"\xef\xbb\xbf\ta \r\n\ncaf\xe9", json!({})), "[f: 3 lines]\n\ta \n\ncaf\u{fffd}");
        assert_eq!(read("", json!({"offset": 0, "limit": null})), "[f is empty]");
        assert_eq!(read("a\n", json!({"offset": 5})), "[f: offset 5 is past the end of 1 line]");
    }

    #[test]
    fn a_part_has_markers_and_says_how_to_go_on() {
        assert_eq!(
            read(numbers(90), json!({"offset": "49", "limit": 3.0})),
            "[f: 49-51 of 90 lines]\n49\n[line 50]\n50\n51\n[For more, read with offset=52]"
        );
        assert!(read(numbers(401), json!({})).ends_with("\n400\n[For more, read with offset=401]"));
        assert!(read(numbers(999), json!({"limit": 5000})).ends_with("\n998\n999"));
    }

    #[test]
    fn long_lines_and_long_answers_are_cut() {
        let shown = read(format!("{}\nnext", "汉".repeat(100_000)), json!({}));
        assert_eq!(shown, format!("[f: 2 lines]\n{}{CUT_MARKER}\nnext", "汉".repeat(2000)));
        let shown = read(format!("{}\n", "x".repeat(999)).repeat(100), json!({}));
        assert!(shown.len() <= MAX_RESULT_CHARS && shown.ends_with("x\n[For more, read with offset=64]"));
    }

    #[test]
    fn a_page_from_memory_is_the_same_as_from_disk_when_fuzzed() {
        let samples = [&*numbers(70), "\u{feff}a\r\n\r\n汉", &"long ".repeat(2000)];
        crate::fuzz::run(|fuzz| {
            let contents = fuzz.bytes(&samples);
            let first = contents.len() as u64 % 4 + 1;
            if text::not_text(&contents).is_none() {
                let from_disk = read(&contents, json!({"offset": first, "limit": 60}));
                assert_eq!(page_of("f", &contents, first, 60), from_disk);
            }
        });
    }

    #[test]
    fn a_gigabyte_is_not_read_to_its_end() {
        let fixture = Fixture::new(&[("f", &numbers(9000))]);
        File::options().write(true).open(fixture.root.join("f")).unwrap().set_len(1 << 30).unwrap();
        assert_eq!(
            run(&fixture.files, args(json!({"path": "f", "limit": 1}))).unwrap().text,
            "[f: 1-1 of a very large file]\n1\n[For more, read with offset=2]"
        );
    }

    #[test]
    fn what_is_not_a_text_file_gets_a_short_answer() {
        let fixture = Fixture::new(&[("b", "\0\0"), ("a/x", ""), ("state/key", ""), ("../secret", "")]);
        fixture.fifo("pipe");
        let read = |path: &str| run(&fixture.files, args(json!({"path": path}))).map(|seen| seen.text);
        assert_eq!(read(".").unwrap(), "[./: 4 entries]\n.git/\na/\nb\npipe");
        assert_eq!(read("b").unwrap(), "b (2 bytes) is a binary file. Use bash, with a program made for it.");
        assert_refused(read("pipe"), "pipe, socket or device");
        assert_refused(read("missing"), "does not exist");
        assert_refused(read("state/key"), "yu's own files");
        assert_refused(read("../secret"), "Use bash");
    }
}
