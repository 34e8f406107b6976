//! The errors that one run has introduced, as far as the language servers have found them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::{ObjectType, Oid};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use yu_proto::v1::NoticeKind;

use super::comparison::{Answer, Comparison};
use super::launch::Launch;
use super::server::Job;
use super::{Diagnostic, Failure, Pool, blame};
use crate::config::LanguageServers;
use crate::events::Log;
use crate::exec::Spec;
use crate::shorten::abridged;
use crate::store::{self, Change, Origin};
use crate::workspace::{Changes, Stretches};

const MAX_SHOWN: usize = 20;
/// How long a run that is about the errors waits for a server to start and find them.
const FIRST_LOOK: Duration = Duration::from_secs(60);

/// Displays as one error a line.
pub struct Errors(Vec<Diagnostic>);

impl Errors {
    fn some(errors: Vec<Diagnostic>) -> Option<Self> {
        (!errors.is_empty()).then_some(Self(errors))
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&abridged(self.0.iter(), MAX_SHOWN).join("\n"))
    }
}

pub struct Diagnostics {
    pool: Arc<Pool>,
    changes: Arc<Changes>,
    log: Arc<Log>,
    state: Mutex<State>,
}

struct State {
    /// How many of the run's recorded changes the servers were asked about.
    seen: usize,
    languages: Vec<Language>,
}

/// The run's dealings with one server.
struct Language {
    name: String,
    launch: Launch,
    /// What the run did to the server's files, and which of them its calls changed.
    stretches: Stretches,
    by_calls: HashSet<PathBuf>,
    /// What that comes to.
    changes: Vec<Change>,
    /// About exactly those changes.
    answer: Option<Arc<Answer>>,
    /// The errors that the model knows of.
    told: Vec<Diagnostic>,
    /// The server has failed this run: people have been told, and the gate waits for it no more.
    failed: bool,
}

impl Diagnostics {
    /// `sandbox` is that of the run's commands. Starts nothing.
    pub fn new(
        pool: Arc<Pool>,
        servers: &LanguageServers,
        sandbox: &Spec,
        changes: Arc<Changes>,
        log: Arc<Log>,
    ) -> Self {
        let language = |(name, settings)| {
            Some(Language {
                name,
                launch: Launch::new(settings, sandbox)?,
                stretches: Stretches::default(),
                by_calls: HashSet::new(),
                changes: Vec::new(),
                answer: None,
                told: Vec::new(),
                failed: false,
            })
        };
        let languages = servers.enabled().into_iter().filter_map(language).collect();
        Self { pool, changes, log, state: Mutex::new(State { seen: 0, languages }) }
    }

    /// Has the servers look at a step's `changes`, and returns the errors that they have already found
    /// and that this has not returned before. Never waits.
    pub fn news(&self, changes: &[Change]) -> store::Result<Option<Errors>> {
        let mut state = self.state.lock();
        // An answer outlasts a change to files of other kinds, until the next one is asked for.
        let earlier: Vec<_> =
            state.languages.iter().map(|it| (it.changes.clone(), it.answer.clone())).collect();
        if !changes.is_empty() {
            self.ask(&mut state)?;
        }
        let mut news = Vec::new();
        for (language, (asked, answer)) in state.languages.iter_mut().zip(earlier) {
            if asked == language.changes
                && let Some(found) = answer.as_ref().and_then(|answer| answer.get())
            {
                news.extend(language.accept(found, &self.log)?.untold);
            }
        }
        Ok(Errors::some(news))
    }

    /// All the errors that the run has introduced, after a bounded wait for the servers.
    pub async fn settled(&self) -> store::Result<Option<Errors>> {
        let awaited: Vec<_> = {
            let mut state = self.state.lock();
            self.ask(&mut state)?;
            let trusted = state.languages.iter().filter(|language| !language.failed);
            trusted
                .filter_map(|it| Some((Instant::now() + it.launch.settings.wait, it.answer.clone()?)))
                .collect()
        };
        for (deadline, answer) in awaited {
            let _ = timeout_at(deadline, answer.wait()).await;
        }
        let mut errors = Vec::new();
        for language in &mut self.state.lock().languages {
            if let Some(answer) = language.answer.clone() {
                errors.extend(language.accept(answer.get().unwrap_or(&Err(Failure::Late)), &self.log)?.all);
            }
        }
        Ok(Errors::some(errors))
    }

    /// Every error in the files under `paths`, or with none in the workspace, as far as a server takes them.
    pub async fn present(&self, paths: &[PathBuf]) -> store::Result<Option<Errors>> {
        let mut files = self.changes.tree().files().await?;
        files.retain(|(path, _)| paths.is_empty() || paths.iter().any(|named| path.starts_with(named)));
        let ask = |Language { launch, .. }: &Language| {
            // What was edited last is the likeliest to be broken, and a server is shown only so many files.
            let mut own: Vec<_> =
                files.iter().filter(|(path, _)| launch.settings.covers(path)).cloned().collect();
            own.sort_by_cached_key(|(path, _)| {
                Reverse(launch.root().join(path).metadata().and_then(|it| it.modified()).ok())
            });
            let changes: Vec<_> =
                own.into_iter().map(|(path, now)| Change { path, before: None, after: Some(now) }).collect();
            self.compare(launch, &changes)
        };
        let answers: Vec<_> = self.state.lock().languages.iter().filter_map(ask).collect();
        let (deadline, mut errors) = (Instant::now() + FIRST_LOOK, Vec::new());
        for answer in answers {
            errors.extend(timeout_at(deadline, answer.wait()).await.into_iter().flatten().flatten().cloned());
        }
        Ok(Errors::some(errors))
    }

    /// Asks anew after a change to any file, because a manifest can cause and cure errors too.
    fn ask(&self, state: &mut State) -> store::Result<()> {
        let news = self.log.store().read(|tables| tables.changes_after(self.log.run(), state.seen))?;
        if news.is_empty() {
            return Ok(());
        }
        state.seen += news.len();
        for Language { launch, stretches, by_calls, changes, answer, told, .. } in &mut state.languages {
            for (origin, change) in news.iter().filter(|(_, change)| launch.settings.covers(&change.path)) {
                stretches.add(*origin, change);
                by_calls.extend((*origin == Origin::Call).then(|| change.path.clone()));
            }
            // Before a file's last stretch lies someone else's change, whose errors are not this run's.
            let last = stretches.0.values().filter_map(|stretches| stretches.last());
            *changes = last.filter(|change| by_calls.contains(&change.path)).cloned().collect();
            *answer = self.compare(launch, changes);
            if answer.is_none() {
                told.clear();
            }
        }
        Ok(())
    }

    /// `None` if there is nothing to ask, or nobody.
    fn compare(&self, launch: &Launch, changes: &[Change]) -> Option<Arc<Answer>> {
        let answer = (!changes.is_empty() && launch.is_installed()).then(Arc::default)?;
        let (changes, blobs) = (changes.to_vec(), self.changes.tree().blobs().clone());
        self.pool
            .submit(launch, Job::Compare(Comparison { changes, blobs, answer: Arc::downgrade(&answer) }));
        Some(answer)
    }
}

#[derive(Default)]
struct Accepted {
    all: Vec<Diagnostic>,
    untold: Vec<Diagnostic>,
}

impl Language {
    fn accept(&mut self, found: &Result<Vec<Diagnostic>, Failure>, log: &Log) -> store::Result<Accepted> {
        let mut all = match found {
            Ok(errors) => errors.clone(),
            Err(failure) => return self.mention(failure, log).map(|()| Accepted::default()),
        };
        let faulty: HashSet<_> = all.iter().map(|error| error.path.clone()).collect();
        for change in self.changes.iter().filter(|change| faulty.contains(&change.path)) {
            if !is_current(self.launch.root(), change) {
                all.retain(|error| error.path != change.path);
            }
        }
        let (mut told, mut untold) = (std::mem::replace(&mut self.told, all.clone()), all.clone());
        blame::cancel(&mut told, &mut untold, |error| Some(error.clone()));
        blame::cancel(&mut told, &mut untold, |error| Some((error.path.clone(), blame::wording(error))));
        Ok(Accepted { all, untold })
    }

    fn mention(&mut self, failure: &Failure, log: &Log) -> store::Result<()> {
        if std::mem::replace(&mut self.failed, true) {
            return Ok(());
        }
        let text = format!("The language server {} {failure}, so its findings are unknown.", self.name);
        log.notice(NoticeKind::Warning, text)
    }
}

/// Whether the file is still as the change left it: the user or another run may have moved on.
fn is_current(root: &Path, change: &Change) -> bool {
    let path = root.join(&change.path);
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && Oid::hash_file(ObjectType::Blob, path).ok() == change.after.map(|version| version.blob)
}
