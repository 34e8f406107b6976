//! Pools that learn: what a project's tasks keep reading is put where the next task gets it as a cache hit.
//!
//! A pool grows by appending. Taking an entry out or renewing it loses the cache for all that follows, so until that
//! pays, an entry stays as it is and each task is told what differs on disk.
//!
//! It has two parts. The first is for all tasks. The second is for those with one focus, so that the others do not pay
//! for carrying it.

mod account;
mod disk;
mod draft;
mod entry;
mod focus;
mod forecast;

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::config::Settings;
use crate::context::shown::Excerpt;
use crate::context::{Conversation, json, parse};
use crate::deepseek::Message;
use crate::store::{self, Change, LinesRead, Store, Tables};
use crate::workspace::Workspace;
pub use disk::Disk;
use draft::{Draft, Standing};
use entry::Entry;
use forecast::{Forecast, Terms};

const INTRODUCTION: &str = "Before your task comes, read what this project's tasks often need.";

/// Counts `session` among the project's tasks, and returns the messages that end its pool.
pub fn warm_files(
    store: &Store,
    session: &str,
    workspace: &Workspace,
    settings: &Settings,
    disk: &mut Disk,
) -> store::Result<Vec<Message>> {
    let Some(hit) = settings.prices.hit_share(&settings.model).filter(|_| settings.pool_files) else {
        return Ok(Vec::new());
    };
    // The cache is one for each model and effort, and file names are as seen from the client's directory.
    let directory = workspace.directory().strip_prefix(workspace.root()).unwrap_or(workspace.root());
    let variant = json(&(
        directory.to_string_lossy(),
        settings.prices.unaliased(&settings.model),
        settings.reasoning_effort.to_string(),
    ))?;
    let (tasks, cue) =
        store.write(|tables| Ok((tables.join_pool(session, &variant)?, tables.cue(session)?)))?;
    let known = BTreeSet::from_iter(tasks.iter().flat_map(|task| &task.readings).map(|lines| &*lines.name));
    let focus = cue.and_then(|cue| focus::choose(&cue, known, workspace));
    // Pro stores a shared prefix only once two requests have shown it.
    let terms = Terms { hit, fills: if settings.model == settings.routing.pro_model { 2.0 } else { 1.0 } };

    let focus =
        focus.map(|focus| (focus, Forecast::for_focus(focus, disk.count_lines(focus), &tasks, terms)));
    let mut draft = Draft { disk, allowance: account::allowance(&tasks, terms), entries: Vec::new() };
    for (focus, forecast) in [("", Forecast::for_all(&tasks, terms))].iter().chain(&focus) {
        let stored = store.read(|tables| tables.pooled_files(session, focus))?;
        let before: Vec<_> = parse::<Vec<String>>(stored.as_deref().unwrap_or("[]"))?
            .into_iter()
            .filter_map(Entry::of)
            .collect();
        let behind = if focus.is_empty() { store.read(|tables| tables.focused_bytes(session))? } else { 0 };
        let part = draft.add_part(&before, behind.into(), forecast);
        if part.iter().map(|entry| &entry.pooled).ne(&before) {
            let texts = json(&Vec::from_iter(part.iter().map(|entry| &entry.pooled.text)))?;
            store.write(|tables| tables.set_pooled_files(session, focus, &texts))?;
        }
    }
    let entries = draft.entries;
    store.write(|tables| {
        focus.iter().try_for_each(|(focus, _)| tables.set_focus(session, focus))?;
        entries.iter().try_for_each(|entry| tables.add_lines_pooled(session, &entry.as_pooled(terms.fills)))
    })?;
    let introduction = (!entries.is_empty()).then(|| Message::User { content: INTRODUCTION.into() });
    let steps = entries
        .iter()
        .enumerate()
        .flat_map(|(number, Standing { pooled, .. })| pooled.step(number, pooled.text.clone()));
    Ok(introduction.into_iter().chain(steps).collect())
}

/// Notes lines that a session has read. A file that no earlier task read can only now turn out to be its focus.
pub fn learn(tables: &Tables, session: &str, lines: &LinesRead, workspace: &Workspace) -> store::Result<()> {
    if let Some(focus) = tables.cue(session)?.and_then(|cue| focus::choose(&cue, [&*lines.name], workspace)) {
        tables.set_focus(session, focus)?;
    }
    tables.add_lines_read(session, lines)
}

/// A model may trust its pool and read nothing again. To change such a file shows that it needed the pooled lines.
pub fn credit_changes(
    store: &Store,
    workspace: &Workspace,
    session: &str,
    changes: &[Change],
    step: u32,
) -> store::Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let mut names = changes.iter().map(|change| workspace.display(&change.path));
    store.write(|tables| names.try_for_each(|name| tables.count_pooled_lines_as_read(session, &name, step)))
}

/// What tells a task how the files differ from the pooled lines, as far as its conversation does not say so already.
pub fn corrections(conversation: &Conversation, disk: &mut Disk) -> store::Result<Vec<Message>> {
    // Readying the task may have taken a while.
    disk.refresh();
    let (mut transcript, mut steps, mut lost) =
        (Cow::Borrowed(conversation.transcript()), Vec::new(), BTreeSet::new());
    for pooled in conversation.pooled_results()?.into_iter().filter_map(Entry::of) {
        let Some(present) = disk.present(&pooled) else {
            lost.insert(pooled.name);
            continue;
        };
        if let Some(news) = Excerpt::parse(&present.text).and_then(|lines| lines.news_after(&transcript)) {
            for message in present.step(transcript.messages(), news) {
                transcript.to_mut().push_json(&json(&message)?);
                steps.push(message);
            }
        }
    }
    disk.forget();
    let mut content = String::new();
    if !lost.is_empty() {
        content =
            format!("What you read at the start no longer holds for {}. ", Vec::from_iter(lost).join(", "));
    }
    if !steps.is_empty() {
        content += "Some lines have changed; read them again.";
    }
    Ok((!content.is_empty()).then_some(Message::User { content }).into_iter().chain(steps).collect())
}
