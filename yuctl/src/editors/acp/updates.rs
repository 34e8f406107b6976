//! A session's events as updates for an editor.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ContentChunk, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use yu_proto::v1::event::Kind;
use yu_proto::v1::{
    self, CheckStatus, Delta, Event, FileChange, NoticeKind, Outcome, Question, Remark, RunResult,
};

use super::diffs;
use crate::editors::verdict;
use crate::render::markdown::fenced;
use crate::render::run::{phases, steps};
use crate::render::text::{Line, UNBOUNDED, unstyled};

/// The check has no id of the model's.
const CHECK: &str = "";

#[derive(Default)]
pub struct Translator {
    /// Where relative paths in calls start.
    folder: PathBuf,
    /// Where those in changes do.
    root: PathBuf,
    /// The reply that is being written, and how many bytes of it were shown.
    draft: String,
    shown: usize,
    /// The last reply that was shown whole.
    answer: String,
    /// The editor's ids of the calls under way, by agent and the model's id.
    open: BTreeMap<(String, String), String>,
    /// Each agent's last call, because a call's changes come after its result.
    ended: HashMap<String, Ended>,
}

struct Ended {
    id: String,
    content: Vec<ToolCallContent>,
}

impl Translator {
    pub fn new(folder: PathBuf) -> Self {
        Self { root: folder.clone(), folder, ..Self::default() }
    }

    pub fn delta(&mut self, delta: Delta) -> Vec<SessionUpdate> {
        let thought =
            (!delta.reasoning.is_empty()).then(|| SessionUpdate::AgentThoughtChunk(chunk(&delta.reasoning)));
        self.draft += &delta.text;
        // What starts like JSON may be a report, which the result will give in words.
        let may_be_report = self.draft.trim_start().starts_with(['{', '`']) || self.draft.trim().is_empty();
        let fresh = if may_be_report { "" } else { &self.draft[self.shown..] };
        self.shown += fresh.len();
        thought.into_iter().chain((!fresh.is_empty()).then(|| from_agent(fresh))).collect()
    }

    pub fn event(&mut self, event: &Event) -> Vec<SessionUpdate> {
        let is_own = event.agent.is_empty();
        let update = match &event.kind {
            Some(Kind::Started(started)) => {
                *self = Self { root: started.workspace.clone().into(), ..Self::new(take(&mut self.folder)) };
                None
            }
            Some(Kind::Reply(reply)) if is_own => self.reply(if reply.is_report { "" } else { &reply.text }),
            Some(Kind::Retry(retry)) if is_own => {
                (self.draft, self.shown) = Default::default();
                Some(aside(&format!("Trying again: {}", retry.cause)))
            }
            Some(Kind::Steered(steered)) => Some(from_user(&steered.text)),
            Some(Kind::Notice(notice)) if notice.level() == NoticeKind::Warning => Some(aside(&notice.text)),
            Some(Kind::Held(held)) => {
                Some(aside(&format!("Held for the off-peak hours: starts {}.", held.until)))
            }
            Some(Kind::TeamMoved(moved)) => aside_of(&phases::team_moved(moved, UNBOUNDED)),
            Some(Kind::ModuleMoved(moved)) => aside_of(&phases::module_moved(moved, UNBOUNDED)),
            Some(Kind::ToolCall(call)) => Some(self.begin(event, call)),
            Some(Kind::ToolResult(result)) => {
                let text = if result.excerpt.is_empty() {
                    result.summary.clone()
                } else {
                    fenced("", &result.excerpt)
                };
                self.end(event, &result.id, status(result.ok), text)
            }
            Some(Kind::CheckStarted(check)) => Some(self.begin(event, &as_call(&check.command))),
            Some(Kind::Check(check)) => return self.check(event, check),
            Some(Kind::FileChange(change)) => Some(self.change(event, change)),
            Some(Kind::Resumed(_)) => return self.break_off(),
            Some(Kind::Result(result)) => return self.result(result),
            _ => None,
        };
        update.into_iter().collect()
    }

    /// The call that asks, with all that would be allowed.
    pub fn call_in_question(&self, event: &Event, question: &Question) -> ToolCallUpdate {
        let asking = self.open.iter().rfind(|((agent, _), _)| *agent == event.agent);
        let changes = question.changes.iter().flat_map(|change| diffs::of(change, &self.root));
        let content: Vec<_> = [fenced("", &question.command).into()].into_iter().chain(changes).collect();
        let fields = ToolCallUpdateFields::new().title(question.command.clone()).content(content);
        ToolCallUpdate::new(asking.map_or_else(|| id_of(event), |(_, id)| id.clone()), fields)
    }

    /// Whatever the deltas have not brought.
    fn reply(&mut self, text: &str) -> Option<SessionUpdate> {
        let (draft, shown) = (take(&mut self.draft), take(&mut self.shown));
        if text.trim().is_empty() {
            return None;
        }
        self.answer = text.into();
        let rest = text.strip_prefix(&draft[..shown]).map_or_else(|| format!("\n\n{text}"), Into::into);
        (!rest.is_empty()).then(|| from_agent(&rest))
    }

    fn begin(&mut self, event: &Event, call: &v1::ToolCall) -> SessionUpdate {
        let kind = match call.tool.as_str() {
            "read" => ToolKind::Read,
            "edit" | "write" | "apply_patch" => ToolKind::Edit,
            "grep" | "glob" | "web_search" => ToolKind::Search,
            "bash" | "check" => ToolKind::Execute,
            "web_fetch" => ToolKind::Fetch,
            _ => ToolKind::Other,
        };
        let names_a_file = ["read", "edit", "write"].contains(&call.tool.as_str());
        let location = names_a_file.then(|| ToolCallLocation::new(self.folder.join(&call.subject)));
        let agent = if event.agent.is_empty() { String::new() } else { format!("agent {}: ", event.agent) };
        let title = format!("{agent}{} {}", call.tool, call.subject.lines().next().unwrap_or_default());
        self.open.insert((event.agent.clone(), call.id.clone()), id_of(event));
        let shown =
            ToolCall::new(id_of(event), title.trim_end()).kind(kind).status(ToolCallStatus::InProgress);
        SessionUpdate::ToolCall(shown.locations(location.into_iter().collect()))
    }

    fn end(
        &mut self,
        event: &Event,
        call: &str,
        status: ToolCallStatus,
        text: String,
    ) -> Option<SessionUpdate> {
        let id = self.open.remove(&(event.agent.clone(), call.into()))?;
        let content = vec![text.into()];
        let update = updated(&id, ToolCallUpdateFields::new().status(status).content(content.clone()));
        self.ended.insert(event.agent.clone(), Ended { id, content });
        Some(update)
    }

    /// A check that had passed already is not started.
    fn check(&mut self, event: &Event, check: &v1::Check) -> Vec<SessionUpdate> {
        let was_started = self.open.contains_key(&(event.agent.clone(), CHECK.into()));
        let begun = (!was_started).then(|| self.begin(event, &as_call(&check.command)));
        let text = fenced("", format!("{}\n{}", steps::verdict(check), check.excerpt).trim_end());
        begun
            .into_iter()
            .chain(self.end(event, CHECK, status(check.status() == CheckStatus::Passed), text))
            .collect()
    }

    fn change(&mut self, event: &Event, change: &FileChange) -> SessionUpdate {
        let diffs = diffs::of(change, &self.root);
        let Some(Ended { id, content }) = self.ended.get_mut(&event.agent) else {
            let call = ToolCall::new(id_of(event), format!("change {}", change.path)).kind(ToolKind::Edit);
            return SessionUpdate::ToolCall(call.status(ToolCallStatus::Completed).content(diffs));
        };
        content.extend(diffs);
        updated(id, ToolCallUpdateFields::new().content(content.clone()))
    }

    /// What was under way will get no result.
    fn break_off(&mut self) -> Vec<SessionUpdate> {
        let parted = (self.shown > 0).then(|| from_agent("\n\n"));
        (self.draft, self.shown, self.ended) = Default::default();
        let failed = |id: String| updated(&id, ToolCallUpdateFields::new().status(ToolCallStatus::Failed));
        take(&mut self.open).into_values().map(failed).chain(parted).collect()
    }

    fn result(&mut self, result: &RunResult) -> Vec<SessionUpdate> {
        let mut updates = self.break_off();
        if !["", self.answer.trim()].contains(&result.summary.trim()) {
            updates.push(from_agent(&format!("\n\n{}", result.summary)));
        }
        let is_plain =
            matches!(result.outcome(), Outcome::Answered | Outcome::Cancelled) && result.files.is_empty();
        if !is_plain || !result.notes.is_empty() {
            updates.push(from_agent(&format!("\n\n{}\n", fenced("", &verdict(result)))));
        }
        updates
    }
}

pub fn of_remarks(remarks: Vec<Remark>) -> impl Iterator<Item = SessionUpdate> {
    let mut speaker = String::new();
    remarks.into_iter().map(move |Remark { role, text, .. }| {
        // An editor joins one speaker's chunks.
        let text = if role == speaker { format!("\n\n{text}") } else { text };
        speaker = role;
        if speaker == "user" { from_user(&text) } else { from_agent(&text) }
    })
}

pub fn from_user(text: &str) -> SessionUpdate {
    SessionUpdate::UserMessageChunk(chunk(text))
}

fn from_agent(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(chunk(text))
}

/// The daemon's own words, apart from the model's.
pub fn aside(text: &str) -> SessionUpdate {
    from_agent(&format!("\n\n> {}\n\n", text.replace('\n', "\n> ")))
}

/// What a terminal would show, if anything.
fn aside_of(lines: &[Line]) -> Option<SessionUpdate> {
    (!lines.is_empty()).then(|| aside(unstyled(lines).trim_end()))
}

fn chunk(text: &str) -> ContentChunk {
    ContentChunk::new(text.into())
}

/// A model's ids may repeat within a session.
fn id_of(event: &Event) -> String {
    format!("{}-{}", event.run, event.seq)
}

fn as_call(check: &str) -> v1::ToolCall {
    v1::ToolCall { id: CHECK.into(), tool: "check".into(), subject: check.into() }
}

fn status(ok: bool) -> ToolCallStatus {
    if ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

fn updated(id: &str, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.to_owned(), fields))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(deltas: &[&str], reply: v1::Reply, expected: &[&str]) {
        let mut translator = Translator::default();
        let delta = |text: &&str| Delta { text: (*text).into(), ..Delta::default() };
        let mut updates: Vec<_> = deltas.iter().flat_map(|text| translator.delta(delta(text))).collect();
        updates.extend(translator.event(&Event { kind: Some(Kind::Reply(reply)), ..Event::default() }));
        assert_eq!(updates, expected.iter().map(|text| from_agent(text)).collect::<Vec<_>>());
    }

    #[test]
    fn a_reply_is_shown_once_however_much_of_it_was_streamed() {
        let reply = |text: &str| v1::Reply { text: text.into(), ..Default::default() };
        check(&["a", "b"], reply("ab"), &["a", "b"]);
        check(&["a"], reply("ab"), &["a", "b"]);
        check(&[], reply("ab"), &["ab"]);
        check(&["x"], reply("ab"), &["x", "\n\nab"]);
        check(&["{a"], reply("{a}"), &["{a}"]);
        check(&[" ", "{a"], v1::Reply { is_report: true, ..reply(" {a}") }, &[]);
    }

    #[test]
    fn a_team_runs_phases_and_setbacks_are_shown() {
        let shown = |kind| Translator::default().event(&Event { kind: Some(kind), ..Event::default() });
        let team = |phase: v1::TeamPhase| {
            Kind::TeamMoved(v1::TeamMoved { phase: phase.into(), detail: "2 modules".into() })
        };
        let module = v1::ModuleMoved { state: v1::ModuleState::Conflicted.into(), detail: "a.txt".into() };
        assert_eq!(shown(team(v1::TeamPhase::Coding)), [aside("◆ Coding · 2 modules")]);
        assert_eq!(shown(Kind::ModuleMoved(module)), [aside("◇ conflicted a.txt")]);
        assert!(shown(team(v1::TeamPhase::Applied)).is_empty());
    }
}
