//! Running the check: on the user's tree, or aside on a copy with some files put back.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use git2::{ObjectType, Oid};
use tokio::task::block_in_place;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Check, CheckStarted, CheckStatus};

use super::definition::{Definition, Restore};
use super::edits::Edit;
use super::litter::{Work, is_lock_file};
use super::tally::Tally;
use super::trial::{Doubt, Finding, Trial};
use super::{Recipe, fresh};
use crate::context::excerpt;
use crate::events::Log;
use crate::policy::only_reads;
use crate::shell::{Finished, Reach, Shell};
use crate::store::{self, Change, Origin, Version};
use crate::workspace::{Changes, Files, Fingerprint, History, Overrides, tracked};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const PLAIN_FILE: u32 = 0o100_644;

pub struct Bench<'a> {
    pub recipe: &'a Recipe,
    pub shell: &'a Shell,
    pub changes: &'a Changes,
    pub log: &'a Log,
}

/// A trial, with its entry in the log.
pub struct Checked {
    pub trial: Trial,
    pub check: Check,
}

impl Bench<'_> {
    /// Checks the files as they are, and returns the fingerprint of those that the finding is about.
    pub async fn check(
        &self,
        files: Fingerprint,
        history: &History,
    ) -> store::Result<(Checked, Fingerprint)> {
        let changed = &history.paths(Origin::Call) | &history.paths(Origin::Contested);
        let was_stale = block_in_place(|| fresh::bring_forward(&self.files(), changed.clone()));
        // A file that was touched since may have had a misleading time when the check ran.
        let is_current = |ran: &Finished| {
            let own: HashSet<_> = ran.changes.iter().map(|change| &change.path).collect();
            !was_stale
                && !fresh::any_touched(
                    &self.files(),
                    changed.iter().copied().filter(|path| !own.contains(path)),
                    ran.began,
                )
        };
        if let Some(ran) = self.last_run_on(files).filter(|ran| ran.ending.is_success() && is_current(ran)) {
            let trial = self.examine(&ran)?;
            if !deserves_another_try(&trial) && trial.finding != Finding::Failed {
                let check = Check { reused: true, ..self.entry(&trial, Some(&ran)) };
                return Ok((self.record(trial, check)?, files));
            }
        }
        let (first, files) = self.run(files).await?;
        if deserves_another_try(&first.trial) { self.run(files).await } else { Ok((first, files)) }
    }

    /// What puts the check's definition back as it first stood, given the `undone` state of each changed file.
    pub fn original(&self, edits: &[Edit], undone: &Overrides, passed: &Trial) -> store::Result<Overrides> {
        let (workspace, files) = (self.changes.tree().workspace(), self.files());
        let read = |path: &Path| {
            let mut bytes = Vec::new();
            let path = workspace.resolve(workspace.root().join(path).to_str()?).ok()?;
            files.open(&path).ok()?.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
            Some(bytes.to_str_lossy().into())
        };
        let (parts, ran_tests) = (self.recipe.parts(workspace.root()), passed.tally.executed().is_some());
        let restored = parts.iter().flat_map(|(directory, script)| {
            Definition { script, directory, edits, read: &read, ran_tests }.restored()
        });
        let mut overrides = Overrides::new();
        for (path, restore) in restored {
            let mut version = undone.get(&path).copied().flatten();
            if let Restore::Text(text) = restore
                && let Ok(blob) = Oid::hash_object(ObjectType::Blob, text.as_bytes())
            {
                self.log.store().write(|tables| tables.add_blob(blob, text.as_bytes()))?;
                version = Some(Version { blob, mode: PLAIN_FILE });
            }
            overrides.insert(path, version);
        }
        Ok(overrides)
    }

    /// Runs the check as it first stood, on the run's other changes.
    pub async fn check_original(&self, overrides: &Overrides) -> store::Result<Checked> {
        let command = format!("{} (as it first stood)", self.recipe.script);
        self.log.append(Kind::CheckStarted(CheckStarted { command: command.clone() }))?;
        let (trial, ran) = self.aside(overrides).await?;
        let check = Check { command, ..self.entry(&trial, ran.as_ref()) };
        self.record(trial, check)
    }

    pub async fn aside(&self, overrides: &Overrides) -> store::Result<(Trial, Option<Finished>)> {
        Ok(match self.shell.run_aside(overrides, self.recipe.command(), self.recipe.limit).await? {
            Ok(ran) => (trial(&ran), Some(ran)),
            Err(error) => (Trial::not_started(&error), None),
        })
    }

    /// The check's last run on exactly these files, whoever ran it, as long as it was confined like the gate's.
    /// The fingerprint leaves out ignored files, so nothing that could write one may have run since.
    fn last_run_on(&self, files: Fingerprint) -> Option<Arc<Finished>> {
        let finished = self.shell.finished();
        let last = finished.into_iter().find(|ran| self.recipe.was(ran) || !only_reads(&ran.script))?;
        let is_like_ours = last.reach == Reach::Usual && self.recipe.was(&last);
        (is_like_ours && last.fingerprint == files && !self.shell.others_worked_since(last.job.number))
            .then_some(last)
    }

    async fn run(&self, files: Fingerprint) -> store::Result<(Checked, Fingerprint)> {
        let recipe = self.recipe;
        self.log.append(Kind::CheckStarted(CheckStarted { command: recipe.script.clone() }))?;
        let ran = self.shell.run(Origin::Check, recipe.command(), Reach::Usual, recipe.limit).await?;
        self.changes.report()?;
        let trial = match &ran {
            Ok(ran) => self.examine(ran)?,
            Err(error) => Trial::not_started(error),
        };
        let ran = ran.as_deref().ok();
        let check = self.entry(&trial, ran);
        Ok((self.record(trial, check)?, ran.map_or(files, |ran| ran.fingerprint)))
    }

    fn examine(&self, ran: &Finished) -> store::Result<Trial> {
        let mut trial = trial(ran);
        if trial.finding == Finding::Passed {
            let rewritten = block_in_place(|| self.rewritten(ran))?;
            if !rewritten.is_empty() {
                trial.void(Doubt::Rewrote(rewritten));
            } else if ran.disturbed {
                trial.void(Doubt::Disturbed);
            }
        }
        Ok(trial)
    }

    /// The files of the work that `ran` changed, or that an earlier round's check left as they are now.
    fn rewritten(&self, ran: &Finished) -> store::Result<Vec<String>> {
        let history = self.changes.history()?;
        let mut seen = HashSet::new();
        let latest = history.0.iter().rev().filter(|(_, change)| seen.insert(&change.path));
        let earlier = latest.filter(|(origin, change)| {
            *origin == Origin::Check && !is_lock_file(&change.path.to_string_lossy())
        });
        let suspects: Vec<_> = earlier.map(|(_, change)| change).chain(&ran.changes).collect();
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let finished = self.shell.finished();
        let test_runs = finished.iter().filter(|ran| {
            !ran.changes.is_empty()
                && (ran.script.contains(&self.recipe.script) || Tally::of(ran).totals.is_some())
        });
        // A command may write a file and run the tests, but then it names the file.
        let by_tests = test_runs.flat_map(|ran| {
            let is_named = |change: &Change| {
                change.path.file_name().is_some_and(|name| ran.script.contains(&*name.to_string_lossy()))
            };
            ran.changes.iter().filter(move |change| self.recipe.was(ran) || !is_named(change))
        });
        let was_compiled = |change: &Change| {
            let bytes =
                change.before.and_then(|before| self.changes.tree().blobs().read(before.blob).ok()?);
            bytes.is_some_and(|bytes| bytes.starts_with(b"\x7fELF"))
        };
        let tracked = tracked(self.changes.tree().workspace());
        let work =
            Work { history: &history, by_tests: by_tests.collect(), tracked, was_compiled: &was_compiled };
        let mut names: Vec<String> =
            work.rewritten(&suspects).iter().map(|path| path.to_string_lossy().into()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    fn entry(&self, trial: &Trial, ran: Option<&Finished>) -> Check {
        let status = match trial.finding {
            Finding::Passed => CheckStatus::Passed,
            Finding::Failed | Finding::TimedOut => CheckStatus::Failed,
            Finding::Blocked | Finding::Void(_) => CheckStatus::Unknown,
        };
        Check {
            command: self.recipe.script.clone(),
            status: status.into(),
            summary: trial.summary.clone(),
            excerpt: excerpt(&self.log.masked(&trial.output)),
            reused: false,
            elapsed_ms: ran.map_or(0, |ran| ran.elapsed.as_millis() as u64),
        }
    }

    fn record(&self, trial: Trial, check: Check) -> store::Result<Checked> {
        self.log.append(Kind::Check(check.clone()))?;
        Ok(Checked { trial, check })
    }

    fn files(&self) -> Files {
        Files::new(self.changes.tree().workspace().clone())
    }
}

fn trial(ran: &Finished) -> Trial {
    Trial::new(ran.ending, block_in_place(|| Tally::of(ran)), ran.output.clone())
}

/// Whether a pass was spoilt by something that says nothing against the check or the work.
fn deserves_another_try(trial: &Trial) -> bool {
    match &trial.finding {
        Finding::Void(Doubt::Disturbed) => true,
        Finding::Void(Doubt::Rewrote(files)) => files.iter().all(|file| is_lock_file(file)),
        _ => false,
    }
}
