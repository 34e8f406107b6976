//! Pools that learn: what a project's tasks keep reading is put where the next task gets it as a cache hit.
//!
//! A pool grows by appending. Taking an entry out or renewing it loses the cache for all that follows, so until that
//! pays, an entry stays as it is and each task is told what differs on disk.
//!
//! It has two parts. The first is for all tasks. The second is for those with one focus, so that the others do not pay
//! for carrying it.

mod entry;
mod focus;
mod forecast;

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::config::Settings;
use crate::context::shown::Excerpt;
use crate::context::{Conversation, json, parse};
use crate::deepseek::Message;
use crate::store::{self, BYTES_PER_TOKEN, LinesRead, Store, Tables};
use crate::workspace::Workspace;
use entry::Entry;
use forecast::{Forecast, HORIZON, Terms};

const MAX_BYTES: usize = 40_000 * BYTES_PER_TOKEN as usize;
const INTRODUCTION: &str = "Before your task comes, read what this project's tasks often need.";

/// An entry as it was pooled, as it is now, and the bytes that it takes to tell the difference.
struct Standing {
    pooled: Entry,
    present: Option<Entry>,
    correction_bytes: usize,
}

/// Counts `session` among the project's tasks, and returns the messages that end its pool.
pub fn warm_files(
    store: &Store,
    session: &str,
    workspace: &Workspace,
    settings: &Settings,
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

    let mut entries = Vec::new();
    let mut add_part = |focus: &str, forecast: Forecast| {
        let stored = store.read(|tables| tables.pooled_files(session, focus))?;
        let before: Vec<_> = parse::<Vec<String>>(stored.as_deref().unwrap_or("[]"))?
            .into_iter()
            .filter_map(Entry::of)
            .collect();
        let behind = if focus.is_empty() { store.read(|tables| tables.focused_bytes(session))? } else { 0 };
        let part = revise(&before, &entries, behind, &forecast, workspace);
        if part.iter().map(|entry| &entry.pooled).ne(&before) {
            let texts = json(&Vec::from_iter(part.iter().map(|entry| &entry.pooled.text)))?;
            store.write(|tables| tables.set_pooled_files(session, focus, &texts))?;
        }
        entries.extend(part);
        store::Result::Ok(())
    };
    add_part("", Forecast::for_all(&tasks, terms))?;
    if let Some(focus) = focus {
        store.write(|tables| tables.set_focus(session, focus))?;
        add_part(focus, Forecast::for_focus(focus, &tasks, terms))?;
    }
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

/// What tells a task how the files differ from the pooled lines, as far as its conversation does not say so already.
pub fn corrections(conversation: &Conversation, workspace: &Workspace) -> store::Result<Vec<Message>> {
    let (mut transcript, mut steps, mut lost) =
        (Cow::Borrowed(conversation.transcript()), Vec::new(), BTreeSet::new());
    for pooled in conversation.pooled_results()?.into_iter().filter_map(Entry::of) {
        let Some(present) = pooled.present(workspace) else {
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

/// What becomes of a part that was `before`, and stands between the entries `ahead` and so many bytes `behind`.
fn revise(
    before: &[Entry],
    ahead: &[Standing],
    behind: u32,
    forecast: &Forecast,
    workspace: &Workspace,
) -> Vec<Standing> {
    let mut entries: Vec<_> = before.iter().map(|pooled| Standing::of(pooled, workspace)).collect();
    let rebuilt = entries.split_off(rebuild_from(&entries, forecast));
    let lost_by_growing = if rebuilt.is_empty() { f64::from(behind) } else { 0.0 };
    let survivors = rebuilt.into_iter().filter_map(|entry| {
        entry.present.filter(|present| forecast.saving(&present.name, &present.span) > 0.0)
    });
    entries.extend(survivors.map(Standing::fresh));

    let spans: Vec<_> = ahead
        .iter()
        .chain(&entries)
        .flat_map(|entry| &entry.present)
        .map(|entry| (entry.name.clone(), entry.span.clone()))
        .collect();
    let mut room =
        MAX_BYTES.saturating_sub(ahead.iter().chain(&entries).map(|entry| entry.pooled.text.len()).sum());
    let (kept, mut profit) = (entries.len(), 0.0);
    for (name, span) in forecast.newcomers(&spans) {
        // No line takes less than a byte, and most take tens.
        if room > forecast::length(&span) as usize
            && let Some(entry) =
                Entry::admit(workspace, &name, &span).filter(|entry| entry.text.len() <= room)
        {
            room -= entry.text.len();
            profit += forecast.profit(forecast.saving(&name, &span)) * entry.text.len() as f64;
            entries.push(Standing::fresh(entry));
        }
    }
    if profit <= lost_by_growing {
        entries.truncate(kept);
    }
    entries
}

/// The place from which it pays best to rebuild, or from which it must be done. The end, if neither.
fn rebuild_from(entries: &[Standing], forecast: &Forecast) -> usize {
    let must = entries.iter().position(|entry| entry.present.is_none()).unwrap_or(entries.len());
    let (mut best, mut gain) = ((f64::NEG_INFINITY, must), 0.0);
    for place in (0..=entries.len()).rev() {
        if let Some(Standing { present: Some(present), correction_bytes, .. }) = entries.get(place) {
            let (bytes, saving) = (present.text.len() as f64, forecast.saving(&present.name, &present.span));
            // Half the horizon, because a file that has changed is likely to change again.
            gain += *correction_bytes as f64 * HORIZON / 2.0
                - if saving > 0.0 { bytes } else { saving * bytes * HORIZON };
        }
        if place <= must && gain > best.0 {
            best = (gain, place);
        }
    }
    best.1
}

impl Standing {
    fn of(pooled: &Entry, workspace: &Workspace) -> Self {
        let present = entry::ordinary(workspace, &pooled.name).and_then(|_| pooled.present(workspace));
        let correction_bytes = present.as_ref().map_or(0, |present| present.bytes_after(pooled));
        Self { pooled: pooled.clone(), present, correction_bytes }
    }

    fn fresh(entry: Entry) -> Self {
        Self { present: Some(entry.clone()), pooled: entry, correction_bytes: 0 }
    }
}
