//! The gate: the daemon's own finding on whether a run's changes are good.
//!
//! `projects` chooses the check, `bench` runs it, and this file gathers the evidence. The decisions, in `trial`, `verdict`,
//! `census`, `definition` and `litter`, do no I/O.

mod bench;
mod census;
mod definition;
mod detect;
mod edits;
mod fresh;
mod litter;
mod projects;
mod recipe;
mod tally;
mod trial;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::block_in_place;
use yu_proto::v1::{NoticeKind, Outcome, RunResult, TestFindings};

pub use projects::Finder;
pub use recipe::Recipe;

use crate::events::{Log, Stop};
use crate::shell::Shell;
use crate::store::{self, Origin};
use crate::workspace::{Changes, Fingerprint, History};
use bench::{Bench, Checked};
use census::Census;
use edits::{Edit, Edits};
use trial::{Finding, Trial};
use verdict::{Evidence, Rounds, Verdict};

const CONTESTED: &str = "Changed meanwhile, by this run or by someone else: ";

/// What the flow does next.
pub enum Ruling {
    Done(Outcome),
    /// Give the model this, and let it work again.
    Repair(String),
    /// The repairs are used up.
    Failed(Stop),
}

pub struct Gate {
    /// As it was when the run started.
    recipe: Option<Recipe>,
    finder: Finder,
    shell: Arc<Shell>,
    changes: Arc<Changes>,
    log: Arc<Log>,
    rounds: Rounds,
    /// Checks on the starting files, by their commands, once they were needed.
    baselines: HashMap<String, Trial>,
    /// The files that the last check was about.
    judged: Option<Fingerprint>,
    is_for_a_part: bool,
}

impl Gate {
    pub fn new(
        recipe: Option<Recipe>,
        finder: Finder,
        shell: Arc<Shell>,
        changes: Arc<Changes>,
        log: Arc<Log>,
    ) -> Self {
        Self {
            recipe,
            finder,
            shell,
            changes,
            log,
            rounds: Rounds::default(),
            baselines: HashMap::new(),
            judged: None,
            is_for_a_part: false,
        }
    }

    /// The check may need the other parts of a team's work, so a failure counts only if this part brought it.
    pub fn expect_only_a_part(&mut self) {
        self.is_for_a_part = true;
    }

    /// No agent is there to mend what fails.
    pub fn expect_no_repair(&mut self) {
        self.rounds = Rounds::used_up();
    }

    /// Judges the files as they are, and puts its findings in `result`.
    pub async fn judge(&mut self, result: &mut RunResult) -> store::Result<Ruling> {
        (result.check, result.tests) = (None, None);
        let Some(files) = self.changes.take_stock().await? else {
            return Ok(Ruling::Done(Outcome::Answered));
        };
        let history = self.changes.history()?;
        note_contested(&history, result);
        if history.files().is_empty() && history.paths(Origin::Contested).is_empty() {
            return Ok(Ruling::Done(Outcome::Answered));
        }
        let verdict = self.verdict(files, &history, result).await?;
        let task =
            if matches!(verdict, Verdict::FailedBefore { .. }) { self.log.task()? } else { String::new() };
        Ok(self.rounds.rule(verdict, &task, result))
    }

    /// The last word, once the run's processes are gone: a pass holds only if the files are still the same.
    pub async fn confirm(&self, outcome: Outcome, result: &mut RunResult) -> store::Result<Outcome> {
        let is_void = outcome == Outcome::Verified && self.changes.survey().await? != self.judged;
        note_contested(&self.changes.history()?, result);
        if is_void {
            (result.cause, result.hint) =
                ("files changed after the check".into(), "Run the check yourself.".into());
            return Ok(Outcome::Unverified);
        }
        Ok(outcome)
    }

    async fn verdict(
        &mut self,
        files: Fingerprint,
        history: &History,
        result: &mut RunResult,
    ) -> store::Result<Verdict> {
        let changed = Edits::new(history, self.changes.tree().blobs());
        let (edits, undone) = (block_in_place(|| changed.read())?, changed.undone());
        let Census { removed, skipped, doubtful, edited_files } = block_in_place(|| Census::take(&edits));
        let tests =
            result.tests.insert(TestFindings { removed, skipped, edited_files, failed_before: Vec::new() });
        let Some(recipe) = block_in_place(|| self.finder.recipe(self.recipe.as_ref(), &edits)) else {
            let hint = "Give one with --check, or set `check` in config.toml.";
            return Ok(Verdict::Unverified { cause: "no check was found".into(), hint });
        };
        let (recipe, mut checked, files) = self.check(recipe, files, history, &edits).await?;
        let bench = Bench { recipe: &recipe, shell: &self.shell, changes: &self.changes, log: &self.log };
        self.judged = Some(files);
        let mut restored = Vec::new();
        if checked.trial.finding == Finding::Passed {
            let original = block_in_place(|| bench.original(&edits, &undone, &checked.trial))?;
            if !original.is_empty() {
                checked = bench.check_original(&original).await?;
                restored.extend(original.keys().map(|path| path.to_string_lossy().into()));
            }
        }
        let trial = &checked.trial;
        let may_have_lost = trial.finding == Finding::Passed && !doubtful.is_empty();
        let may_await_others = self.is_for_a_part && trial.finding == Finding::Failed;
        if (trial.may_be_excused() || may_have_lost || may_await_others)
            && !self.baselines.contains_key(&recipe.typed)
        {
            self.log.notice(NoticeKind::Info, "Running the check on the starting files, to compare.")?;
            // Taken anew, because the check has left changes of its own.
            let undone = Edits::new(&self.changes.history()?, self.changes.tree().blobs()).undone();
            self.baselines.insert(recipe.typed.clone(), bench.aside(&undone).await?.0);
        }
        let baseline = self.baselines.get(&recipe.typed);
        if may_have_lost && baseline.is_some_and(|before| before.tally.executed() > trial.tally.executed()) {
            tests.removed.extend(doubtful);
        }

        let outside = history.files().into_iter().find(|file| !recipe.covers(file));
        let uncovered = outside.map(|file| file.to_string_lossy().into());
        let evidence =
            Evidence { command: &recipe.typed, trial, restored: &restored, baseline, tests, uncovered };
        let verdict = if may_await_others { evidence.verdict_on_a_part() } else { evidence.verdict() };
        result.check = Some(checked.check);
        Ok(verdict)
    }

    /// Runs the check. If that lacks a module, and the run has made a Python environment, it runs again in there.
    async fn check(
        &self,
        recipe: Recipe,
        files: Fingerprint,
        history: &History,
        edits: &[Edit],
    ) -> store::Result<(Recipe, Checked, Fingerprint)> {
        let (shell, changes, log) = (&*self.shell, &*self.changes, &*self.log);
        let (checked, files) = Bench { recipe: &recipe, shell, changes, log }.check(files, history).await?;
        if checked.trial.lacks_something()
            && !recipe.is_given()
            && let Some(anew) = block_in_place(|| self.finder.recipe(None, edits))
            && anew.script != recipe.script
        {
            let (again, files) = Bench { recipe: &anew, shell, changes, log }.check(files, history).await?;
            // The run made that interpreter, so its exit code alone proves nothing.
            let has_tested = again.trial.tally.totals.is_some();
            return Ok(if has_tested { (anew, again, files) } else { (recipe, checked, files) });
        }
        Ok((recipe, checked, files))
    }
}

fn note_contested(history: &History, result: &mut RunResult) {
    let contested: Vec<String> =
        history.paths(Origin::Contested).iter().map(|path| path.to_string_lossy().into()).collect();
    result.notes.retain(|note| !note.starts_with(CONTESTED));
    result.notes.extend((!contested.is_empty()).then(|| format!("{CONTESTED}{}", verdict::list(&contested))));
}
