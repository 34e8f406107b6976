//! Getting one run's requests decided: by a standing grant, by its flags, or by asking.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Answer, Asking, Decision, FileChange, NoticeKind, Question};

use super::Inbox;
use super::prefix::Script;
use crate::events::Log;
use crate::store::{self, Tables};

/// Displays as the name under which it is shown and stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Permission {
    /// To run a command at all, under `--ask`.
    Run,
    /// To change files with a file tool, under `--ask`.
    Edit,
    /// To change a global fact, or one that the user set.
    Memory,
    /// To fetch an address of the model's own from this host.
    Fetch(String),
    Network,
    Unsandboxed,
    Write(PathBuf),
    /// To call an MCP tool that is not marked read-only.
    Call(String),
    /// To carry out a team's plan, under `--ask`.
    Plan,
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run => formatter.write_str("run"),
            Self::Edit => formatter.write_str("edit"),
            Self::Plan => formatter.write_str("plan"),
            Self::Memory => formatter.write_str("memory"),
            Self::Fetch(host) => write!(formatter, "fetch {host}"),
            Self::Network => formatter.write_str("network"),
            Self::Unsandboxed => formatter.write_str("unsandboxed"),
            Self::Write(folder) => write!(formatter, "write {}", folder.display()),
            Self::Call(tool) => write!(formatter, "call {tool}"),
        }
    }
}

pub enum Action<'a> {
    Command(&'a str),
    Edit(Vec<FileChange>),
    /// A capability with its arguments, which no prefix covers.
    Call(&'a str),
    Plan {
        text: &'a str,
        file: &'a Path,
    },
}

/// Displays as what the model is told.
#[derive(Debug, thiserror::Error)]
pub enum Denied {
    #[error("The user denied this request. Do not try to get around that: do without, or say what you need.")]
    ByUser,
    #[error(
        "This needs approval ({0}), and was denied because nobody is there to ask. Do without, \
         or finish and say what you need: the user can run again in a terminal, or with --yes."
    )]
    Unattended(String),
}

#[derive(Clone)]
pub struct Approver {
    pub inbox: Arc<Inbox>,
    pub log: Arc<Log>,
    pub session: String,
    /// The workspace that prefixes are approved for.
    pub project: String,
    pub asking: Asking,
    /// Whether anyone can answer.
    pub attended: bool,
    /// Held while a question is open, so that a run's agents ask one at a time.
    pub floor: Arc<tokio::sync::Mutex<()>>,
}

impl Approver {
    pub fn asks_always(&self) -> bool {
        self.asking == Asking::Always
    }

    /// Waits, at no cost, until all the permissions are granted or one is denied.
    pub async fn require(
        &self,
        action: Action<'_>,
        mut wanted: Vec<Permission>,
    ) -> store::Result<Result<(), Denied>> {
        let mut editable_file = String::new();
        let (command, changes, script) = match action {
            Action::Plan { text, file } => {
                editable_file = file.to_string_lossy().into();
                (text.into(), Vec::new(), None)
            }
            Action::Command(command) => {
                wanted.extend(self.asks_always().then_some(Permission::Run));
                (
                    command.to_owned(),
                    Vec::new(),
                    Some(command).filter(|_| !wanted.is_empty()).and_then(Script::parse),
                )
            }
            Action::Call(call) => (call.to_owned(), Vec::new(), None),
            Action::Edit(changes) => {
                let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
                (format!("edit {}", paths.join(" ")), changes, None)
            }
        };
        if self.missing(&wanted, script.as_ref())?.is_empty() {
            return Ok(Ok(()));
        }
        let _floor = self.floor.lock().await;
        // The answer to another agent may have granted it meanwhile.
        let permissions = self.missing(&wanted, script.as_ref())?;
        if permissions.is_empty() {
            return Ok(Ok(()));
        }
        if self.asking == Asking::Never {
            return self
                .log
                .notice(NoticeKind::Info, format!("Granted by --yes: {}.", permissions.join(", ")))
                .map(Ok);
        }
        if !self.attended {
            return Ok(Err(Denied::Unattended(permissions.join(", "))));
        }
        let prefixes = script.map(|script| script.prefixes()).unwrap_or_default();
        self.ask(Question { id: store::new_id(), command, permissions, prefixes, changes, editable_file })
            .await
    }

    /// Whether the command has the permission already, for the session or by a prefix.
    pub fn has(&self, command: &str, permission: Permission) -> store::Result<bool> {
        Ok(self.missing(&[permission], Script::parse(command).as_ref())?.is_empty())
    }

    fn missing(&self, wanted: &[Permission], script: Option<&Script>) -> store::Result<Vec<String>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let grants = |tables: &Tables| {
            Ok((tables.session_grants(&self.session)?, tables.prefix_grants(&self.project)?))
        };
        let (for_session, for_prefixes) = self.log.store().read(grants)?;
        let is_granted = |name: &String| {
            let prefixes =
                for_prefixes.iter().filter(|(permission, _)| permission == name).map(|(_, prefix)| prefix);
            for_session.contains(name) || script.is_some_and(|script| script.is_covered_by(prefixes))
        };
        Ok(wanted.iter().map(Permission::to_string).filter(|name| !is_granted(name)).collect())
    }

    async fn ask(&self, question: Question) -> store::Result<Result<(), Denied>> {
        let answered = self.inbox.post(self.log.whole_run(), question.clone());
        self.log.append(Kind::Question(question.clone()))?;
        let (decision, prefixes) = answered.await.unwrap_or((Decision::Denied, Vec::new()));
        let remember = |tables: &Tables, permission: &String| match decision {
            Decision::Session => tables.grant_for_session(&self.session, permission),
            Decision::Prefix => prefixes
                .iter()
                .try_for_each(|prefix| tables.grant_for_prefix(&self.project, permission, prefix)),
            Decision::Once | Decision::Denied | Decision::Unspecified => Ok(()),
        };
        let answer = Kind::Answer(Answer { id: question.id, decision: decision.into() });
        self.log.append_with(answer, |tables| {
            question.permissions.iter().try_for_each(|name| remember(tables, name))
        })?;
        Ok(if decision == Decision::Denied { Err(Denied::ByUser) } else { Ok(()) })
    }
}
