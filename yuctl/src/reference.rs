//! Keeps `docs/commands.md` true to the command line.

use clap::{Arg, Command, CommandFactory};

use crate::cli::Cli;

const OPENING: &str = "\
# Commands

<!-- Generated. To update it, run: UPDATE_EXPECT=1 cargo test --workspace --lib --bins generated -->

`yu` is the [short name](install.md) of `yuctl`. Alone on a terminal it is `yuctl chat`, and with a task of two or more
words in quotes it is `yuctl run`. Every command takes `--help`, and `--json`, which prints one JSON object a line.
";

/// A command that shares this many of `run`'s arguments refers to them.
const MANY: usize = 5;

fn section(command: &Command, run: &Command) -> String {
    let path = command.get_bin_name().unwrap();
    let is_runs = |argument: &&Arg| run.get_arguments().any(|other| row(other) == row(argument));
    let (shared, mut own): (Vec<_>, Vec<_>) = arguments(command).partition(is_runs);
    let mut text =
        format!("\n{} {path}\n\n{}.", "#".repeat(path.split(' ').count()), command.get_about().unwrap());
    if command.get_bin_name() == run.get_bin_name() || shared.len() < MANY {
        own = arguments(command).collect();
    } else if shared.len() == arguments(run).count() {
        text += " It takes the arguments of [`run`](#yuctl-run).";
    } else {
        let names = Vec::from_iter(shared.iter().map(|argument| format!("`{argument}`")));
        text += &format!(" As in [`run`](#yuctl-run): {}.", names.join(", "));
    }
    text += if own.is_empty() { "\n" } else { "\n\n| Argument | Meaning |\n|---|---|\n" };
    text.extend(own.into_iter().map(row));
    text + &sections(command, run)
}

fn sections(parent: &Command, run: &Command) -> String {
    let shown =
        parent.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    shown.map(|command| section(command, run)).collect()
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command
        .get_arguments()
        .filter(|argument| !argument.is_hide_set() && !["help", "json"].contains(&argument.get_id().as_str()))
}

fn row(argument: &Arg) -> String {
    let mut meaning = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values = Vec::from_iter(
            argument.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())),
        );
        meaning.extend((!values.is_empty()).then(|| format!(" ({})", values.join(", "))));
        meaning.extend(
            argument.get_default_values().iter().map(|value| format!(". By default `{}`", value.display())),
        );
    }
    let [name, meaning] = [argument.to_string(), meaning].map(|cell| cell.replace('|', "\\|"));
    format!("| `{name}` | {} |\n", meaning.trim_start_matches(['.', ' ']))
}

#[test]
fn the_generated_page_of_commands_is_current() {
    let mut cli = Cli::command();
    cli.build();
    let page = OPENING.to_owned() + &sections(&cli, cli.find_subcommand("run").unwrap());
    expect_test::expect_file!["../../docs/commands.md"].assert_eq(&page);
}
