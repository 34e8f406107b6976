//! The text of a task, from the command line or a file.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use yu_proto::{MAX_TASK_BYTES, Problem};

const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq, clap::Args)]
pub struct Task {
    /// What to do, in plain words
    #[arg(value_name = "TASK")]
    pub words: Vec<OsString>,
    /// Read the task from a file, or with - from standard input
    #[arg(long = "task-file", value_name = "FILE", conflicts_with = "words")]
    file: Option<PathBuf>,
}

impl Task {
    pub fn is_absent(&self) -> bool {
        self.words.is_empty() && self.file.is_none()
    }

    pub fn read(self) -> Result<String, Problem> {
        let bytes = match &self.file {
            None => self.words.join(" ".as_ref()).into_vec(),
            Some(path) => read_file(path).map_err(|error| {
                Problem::invalid(format!("cannot read the task file {}: {error}", path.display()))
                    .hint("Give --task-file a text file, or - for standard input.")
            })?,
        };
        validate(bytes)
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    if path == "-" { read_text(io::stdin().lock()) } else { read_text(BufReader::new(File::open(path)?)) }
}

/// Drops a BOM and the CR of each CRLF, and stops just past the limit: the stream may be endless.
fn read_text(mut reader: impl BufRead) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    while text.len() <= MAX_TASK_BYTES {
        let start = text.len();
        let room = MAX_TASK_BYTES - start + BOM.len() + "\r\n".len();
        if reader.by_ref().take(room as u64).read_until(b'\n', &mut text)? == 0 {
            break;
        }
        if text[start..].ends_with(b"\r\n") {
            text.remove(text.len() - 2);
        }
        if start == 0 && text.starts_with(BOM) {
            text.drain(..BOM.len());
        }
    }
    Ok(text)
}

fn validate(bytes: Vec<u8>) -> Result<String, Problem> {
    if bytes.len() > MAX_TASK_BYTES {
        return Err(Problem::invalid(format!("the task is larger than {} MiB", MAX_TASK_BYTES >> 20))
            .hint("Put the bulk in a file in the workspace, and name that file in the task."));
    }
    let task = String::from_utf8(bytes).map_err(|error| {
        Problem::invalid(format!("the task is not UTF-8 text, at byte {}", error.utf8_error().valid_up_to()))
            .hint("Convert it to UTF-8, for example with iconv.")
    })?;
    if task.trim().is_empty() {
        return Err(
            Problem::invalid("the task is empty").hint("Say what to do: yuctl run \"fix the failing test\"")
        );
    }
    Ok(task)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: impl Read) -> Result<String, String> {
        validate(read_text(BufReader::new(source)).unwrap()).map_err(|problem| problem.cause)
    }

    #[test]
    fn a_bom_and_crlf_give_the_task_of_a_clean_file() {
        assert_eq!(read("\u{feff}fix\r\n\r\na\rb\r\n".as_bytes()), Ok("fix\n\na\rb\n".into()));
    }

    #[test]
    fn the_limit_applies_to_the_cleaned_text() {
        let longest = "a".repeat(MAX_TASK_BYTES - 1);
        assert!(read(format!("\u{feff}{longest}\r\n").as_bytes()) == Ok(format!("{longest}\n")));
        assert!(read(format!("{longest}\nb").as_bytes()) == Err("the task is larger than 4 MiB".into()));
    }

    #[test]
    fn an_endless_stream_is_refused() {
        assert_eq!(read(io::repeat(b'a')), Err("the task is larger than 4 MiB".into()));
    }
}
