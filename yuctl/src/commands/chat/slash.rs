//! The chat's own commands.

use yu_proto::Problem;
use yu_proto::v1::{DiffRequest, Event, ListAgentTypesRequest, RunKind, UndoRequest};

use super::conversation::Conversation;
use crate::caller::caller;
use crate::cli::nearest;
use crate::client::{Choice, call, connect, recent_sessions};
use crate::render::text::Line;
use crate::render::{diff, session, table, theme, units};
use crate::terminal::now_ms;

/// How many of the daemon's runs `/diff` and `/undo` look through.
const RECENT_RUNS: u32 = 1000;
/// The argument of `/agent` that leaves the choice to the daemon.
const ROUTED: &str = "auto";

/// Each command's name, its argument, and what it does.
pub const COMMANDS: [(&str, &str, &str); 10] = [
    ("/help", "", "List the commands and keys"),
    ("/diff", "", "Show the last run that changed files, as a patch"),
    ("/undo", "", "Revert that run; given again, restore it"),
    ("/cost", "", "Show what this session has cost"),
    ("/compact", "", "Replace the conversation with a summary"),
    ("/model", "[NAME]", "Show or change the model"),
    ("/agent", "[TYPE]", "Show or change the agent type"),
    ("/new", "", "Start a new session"),
    ("/sessions", "[ID]", "List this project's sessions, or go to one"),
    ("/exit", "", "Leave the chat"),
];

const KEYS: [(&str, &str); 6] = [
    ("Enter", "Send; during a run, add to its next request"),
    ("Alt-Enter", "New line; so does Enter after a backslash"),
    ("Tab", "Complete a /command or an @file"),
    ("Up, Ctrl-R", "Recall or search earlier messages"),
    ("Esc, Ctrl-C", "Interrupt the run, and keep the session"),
    ("Ctrl-D", "Leave; so does Ctrl-C twice"),
];

pub enum Effect {
    Said(Vec<Line>),
    /// A run began, with this event.
    Started(Box<Event>),
    /// The conversation is now another session's.
    Moved,
    Left,
}

/// A command's name and argument. A line that starts with a path, or with a space, is a message.
pub fn parse(line: &str) -> Option<(&str, &str)> {
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.strip_prefix('/')?.chars().all(|c| c.is_ascii_alphabetic()).then(|| (name, argument.trim()))
}

pub async fn execute(
    chat: &mut Conversation,
    name: &str,
    argument: &str,
    width: usize,
) -> Result<Effect, Problem> {
    let say = |text: String| Effect::Said(Line::plain(&text).wrap(width));
    Ok(match (name, argument) {
        ("/help" | "/", "") => Effect::Said(help(width)),
        ("/diff", "") => Effect::Said(diff::patch(&last_change(chat).await?.1)),
        ("/undo", "") => undo(chat).await?,
        ("/cost", "") => Effect::Said(cost(chat, width).await?),
        ("/compact", "") => Effect::Started(Box::new(chat.compact().await?)),
        ("/model", "") => say(match model(chat).await? {
            Some(model) => format!("The model is {model}."),
            None => "The model is the configured one.".into(),
        }),
        ("/model", name) => {
            let used = connect().await?.session(&chat.session).await?.0.model;
            chat.options.model = Some(name.into());
            let loss = " The cache is lost: the whole conversation is read once more at the full price.";
            say(format!(
                "The next message goes to {name}.{}",
                if used.is_empty() || used == name { "" } else { loss }
            ))
        }
        ("/agent", name) => say(agent(chat, name).await?),
        ("/new", "") => go_to(chat, Choice::New).await?,
        ("/sessions", "") => match recent_sessions(&chat.folder).await? {
            sessions if sessions.is_empty() => say("No sessions yet in this project.".into()),
            sessions => Effect::Said(session::listing(&sessions, now_ms(), width)),
        },
        ("/sessions", id) => go_to(chat, Choice::Named(id.into())).await?,
        ("/exit" | "/quit", "") => Effect::Left,
        _ => return Err(misuse(name)),
    })
}

fn misuse(name: &str) -> Problem {
    let hint = match nearest(name, COMMANDS.map(|(name, ..)| (name, name))) {
        Some(known) if known == name => {
            return Problem::invalid(format!("{name} takes no argument")).hint("Give it alone.");
        }
        Some(known) => {
            format!("The nearest is {known}. To send the line as a message, start it with a space.")
        }
        None => "/help lists them. To send the line as a message, start it with a space.".into(),
    };
    Problem::invalid(format!("there is no command {name}")).hint(hint)
}

fn help(width: usize) -> Vec<Line> {
    let commands = COMMANDS.map(|(name, argument, meaning)| (format!("{name} {argument}"), meaning));
    let rows = commands.iter().map(|(usage, meaning)| (usage.as_str(), *meaning)).chain(KEYS);
    table::fields(rows.map(|(name, meaning)| (name, vec![Line::plain(meaning)])).collect(), width)
}

async fn go_to(chat: &mut Conversation, choice: Choice) -> Result<Effect, Problem> {
    *chat = Conversation::open(chat.folder.clone(), chat.options.clone(), choice).await?;
    Ok(Effect::Moved)
}

async fn model(chat: &Conversation) -> Result<Option<String>, Problem> {
    let used = connect().await?.session(&chat.session).await?.0.model;
    Ok(chat.options.model.clone().or(Some(used).filter(|model| !model.is_empty())))
}

/// Chooses the type, if one is named, and says where messages now go.
async fn agent(chat: &mut Conversation, name: &str) -> Result<String, Problem> {
    let request = ListAgentTypesRequest { caller: Some(caller(&chat.folder)?) };
    let types = call!(connect().await?, runs.list_agent_types(request)).await?.types;
    let types = Vec::from_iter(types.into_iter().map(|it| it.name));
    let choices = format!("The choices are {}, and {ROUTED}.", types.join(", "));
    match name {
        "" => {}
        _ if types.iter().any(|known| known == name) => chat.options.agent = Some(name.into()),
        ROUTED => chat.options.agent = None,
        _ => return Err(Problem::invalid(format!("there is no agent type `{name}`")).hint(choices)),
    }
    let now =
        chat.options.agent.as_ref().map_or("yu chooses the agent type.".into(), |agent| {
            format!("Messages go to the {agent} agent.")
        });
    Ok(if name.is_empty() { format!("{now} {choices}") } else { now })
}

async fn cost(chat: &Conversation, width: usize) -> Result<Vec<Line>, Problem> {
    let (session, _) = connect().await?.session(&chat.session).await?;
    let usage = session.usage.unwrap_or_default();
    let runs = Line::styled(&format!(" in {}", units::count(session.runs as usize, "run")), theme::DIM);
    let fields = [
        ("cost", Line::plain(&units::dollars(usage.usd)).then(&runs)),
        (
            "tokens",
            Line::plain(&format!("{} cached, {} missed, {} output", usage.hit, usage.miss, usage.output)),
        ),
        ("context", Line::plain(&format!("{} tokens", session.context_tokens))),
    ];
    Ok(table::fields(fields.map(|(name, value)| (name, vec![value])).into(), width))
}

async fn undo(chat: &Conversation) -> Result<Effect, Problem> {
    let (run, _) = last_change(chat).await?;
    let started =
        call!(connect().await?, changes.undo(UndoRequest { run })).await?.started.unwrap_or_default();
    chat.feed.expect(&started.run);
    Ok(Effect::Started(Box::new(started)))
}

/// The session's newest task that changed a file, and its patch.
async fn last_change(chat: &Conversation) -> Result<(String, String), Problem> {
    let mut client = connect().await?;
    let runs = client.runs_of(&chat.session, RECENT_RUNS).await?;
    for run in runs.into_iter().rev().filter(|run| run.kind() == RunKind::Task) {
        let mut pieces =
            call!(client, changes.diff(DiffRequest { run: run.run.clone(), binary: false })).await?;
        let mut patch = Vec::new();
        while let Some(piece) = pieces.message().await? {
            patch.extend(piece.patch);
            if let Some(file) = piece.file.filter(|file| file.omitted) {
                patch.extend(
                    format!("{} changed, but was too large to keep, or unreadable.\n", file.path).bytes(),
                );
            }
        }
        if !patch.is_empty() {
            return Ok((run.run, String::from_utf8_lossy(&patch).into()));
        }
    }
    Err(Problem::not_found("no recent run of this session has changed a file"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_or_an_indented_line_is_a_message() {
        assert_eq!(
            ["/model  pro ", "/dif", "/etc/hosts is wrong", "/a.txt", " /help", "see /help"].map(parse),
            [Some(("/model", "pro")), Some(("/dif", "")), None, None, None, None]
        );
    }
}
