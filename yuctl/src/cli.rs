//! Reads the command line, on which `run` and `chat` may be left out.

use std::ffi::{OsStr, OsString};

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use unicode_width::UnicodeWidthChar;

use crate::commands::Command;
use crate::render::text::visible;
use crate::terminal::{Format, Keyboard};

const EXAMPLES: &str = "\
Examples:
  yuctl                                  On a terminal, the same as `yuctl chat`
  yuctl \"fix the failing test\"           The same as `yuctl run`
  yuctl run --detach --task-file job.md  Start a run and leave it going
  yuctl tail RUN                         Watch it, from any terminal";

/// yu, a coding agent for DeepSeek
#[derive(Debug, PartialEq, Parser)]
#[command(name = "yuctl", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    /// Print JSON objects, one a line
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { Format::Text }
    }

    /// Without a command, flags alone are `chat`'s on a terminal, and other words are `run`'s.
    /// The task must then be plainly one, because a mistyped command must not spend money.
    pub fn parse_words(mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let error = match Self::try_parse_from(&words) {
            Err(error) if error.use_stderr() => error,
            parsed => return parsed,
        };
        let chat = words.iter().take(1).cloned().chain(["chat".into()]).chain(words.iter().skip(1).cloned());
        if Keyboard::is_present()
            && let Ok(cli @ Self { json: false, .. }) = Self::try_parse_from(chat)
        {
            return Ok(cli);
        }
        match words.iter().skip(1).find(|word| *word != "--json") {
            None => return Err(error),
            Some(word) if Self::command().find_subcommand(word).is_some() || word == "help" => {
                return Err(error);
            }
            Some(word) if !word.as_encoded_bytes().starts_with(b"-") => expect_phrase(word)?,
            Some(_) => {}
        }
        words.insert(1, "run".into());
        let cli = Self::try_parse_from(words)?;
        if let Command::Run(run) = &cli.command
            && let Some(word) = run.task.words.first()
        {
            expect_phrase(word)?;
        }
        Ok(cli)
    }
}

fn expect_phrase(argument: &OsStr) -> Result<(), clap::Error> {
    let text = argument.to_string_lossy();
    // Chinese and Japanese put no spaces between words, and most of their words have two characters.
    let wide = text.chars().filter(|c| c.width() == Some(2)).count();
    if text.split_whitespace().nth(1).is_some() || wide > 2 {
        return Ok(());
    }
    let nearest =
        nearest_command(&text).map(|name| format!("  tip: the nearest command is `yuctl {name}`\n"));
    let message = format!(
        "unknown command '{}'\n\n{}  tip: for a task, put two or more words in quotes, or use `yuctl run TASK`",
        visible(&text),
        nearest.unwrap_or_default(),
    );
    Err(Cli::command().error(ErrorKind::InvalidSubcommand, message))
}

/// Looks one level down too, so that `stauts` finds `daemon status`.
fn nearest_command(word: &str) -> Option<String> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let names = cli.get_subcommands().flat_map(|command| {
        let name = command.get_name();
        let inner = command.get_subcommands().map(clap::Command::get_name);
        std::iter::once((name, name.to_owned()))
            .chain(inner.map(move |inner| (inner, format!("{name} {inner}"))))
    });
    nearest(word, names)
}

/// The value whose name is most like `word`, unless none is much like it.
pub fn nearest<'a, T>(word: &str, names: impl IntoIterator<Item = (&'a str, T)>) -> Option<T> {
    let word = word.to_lowercase();
    names
        .into_iter()
        .map(|(name, full)| (strsim::normalized_damerau_levenshtein(name, &word), full))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, full)| full)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> Result<Cli, clap::Error> {
        Cli::parse_words(["yuctl"].iter().chain(words).map(OsString::from).collect())
    }

    #[test]
    fn a_phrase_without_a_command_is_a_run() {
        for words in [
            &["fix the bug"][..],
            &["--json", "fix the bug", "--detach"],
            &["--model", "ps", "fix the bug"],
            &["--task-file", "task.md"],
            &["--", "- fix the bug"],
            &["修复这个错误"],
        ] {
            assert_eq!(parse(words).unwrap(), parse(&[&["run"], words].concat()).unwrap());
        }
    }

    #[test]
    fn a_mistyped_command_is_never_a_task() {
        for words in [
            &["stauts"][..],
            &["cancle", "a1b2"],
            &["--detach", "fix"],
            &["pss", "--all"],
            &["daemon", "stop it"],
            &[" "],
            &["状态"],
        ] {
            assert_eq!(parse(words).unwrap_err().exit_code(), 2, "{words:?}");
        }
    }

    #[test]
    fn the_nearest_command_is_found_at_either_level() {
        let nearest = ["cancle", "stauts", "PS", "xyzzy"].map(nearest_command);
        assert_eq!(
            nearest.each_ref().map(Option::as_deref),
            [Some("cancel"), Some("daemon status"), Some("ps"), None]
        );
    }
}
