//! The gate: the daemon's own finding on whether a run's changes are good.

mod detect;
mod recipe;

use std::path::PathBuf;
use std::sync::Arc;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Check, CheckStarted, CheckStatus, Outcome, RunResult, StopReason};

pub use recipe::Recipe;

use crate::context::excerpt;
use crate::events::{Log, Stop};
use crate::exec::Exit;
use crate::shell::{Ending, Finished, Reach, Shell};
use crate::store::{self, Origin};
use crate::workspace::{Changes, Fingerprint};

const MAX_REPAIRS: u32 = 3;
/// The shell's exit codes for a program that is missing or cannot be executed.
const COULD_NOT_RUN: [i32; 2] = [126, 127];

/// What the flow does next.
pub enum Ruling {
    Done(Outcome),
    /// Give the model this, and let it work again.
    Repair(String),
    /// The repairs are used up.
    Failed(Stop),
}

enum Verdict {
    /// Nothing changed.
    Answered,
    Verified(Check),
    Unverified {
        cause: String,
        hint: String,
        check: Option<Check>,
    },
    Failed {
        check: Check,
        feedback: String,
    },
}

pub struct Gate {
    recipe: Option<Recipe>,
    shell: Arc<Shell>,
    changes: Arc<Changes>,
    log: Arc<Log>,
    repairs: u32,
    /// The files as they were last judged.
    judged: Option<Fingerprint>,
}

impl Gate {
    pub fn new(recipe: Option<Recipe>, shell: Arc<Shell>, changes: Arc<Changes>, log: Arc<Log>) -> Self {
        Self { recipe, shell, changes, log, repairs: 0, judged: None }
    }

    /// Judges the files as they are, and puts its findings in `result`.
    pub async fn judge(&mut self, result: &mut RunResult) -> store::Result<Ruling> {
        let verdict = self.verdict().await?;
        self.judged = self.shell.finished().first().map(|ran| ran.fingerprint);
        Ok(match verdict {
            Verdict::Answered => Ruling::Done(Outcome::Answered),
            Verdict::Verified(check) => {
                result.check = Some(check);
                Ruling::Done(Outcome::Verified)
            }
            Verdict::Unverified { cause, hint, check } => {
                (result.cause, result.hint, result.check) = (cause, hint, check);
                Ruling::Done(Outcome::Unverified)
            }
            Verdict::Failed { check, feedback } => {
                let cause = format!("`{}` still fails after {MAX_REPAIRS} repairs", check.command);
                let hint = "The changes are in your files: look at them before you keep them.";
                result.check = Some(check);
                self.repairs += 1;
                if self.repairs > MAX_REPAIRS {
                    Ruling::Failed(Stop::new(StopReason::CheckFailed, cause, hint))
                } else {
                    Ruling::Repair(feedback)
                }
            }
        })
    }

    /// The last word, once the run's processes are gone: a pass holds only if the files are still the same.
    pub async fn confirm(&self, outcome: Outcome, result: &mut RunResult) -> store::Result<Outcome> {
        if outcome == Outcome::Verified && self.changes.survey().await? != self.judged {
            result.cause = "files changed after the check".into();
            return Ok(Outcome::Unverified);
        }
        Ok(outcome)
    }

    async fn verdict(&self) -> store::Result<Verdict> {
        let Some(fingerprint) = self.changes.survey().await? else { return Ok(Verdict::Answered) };
        let history = self.changes.history()?;
        let files = history.files();
        if files.is_empty() && history.paths(Origin::Contested).is_empty() {
            return Ok(Verdict::Answered);
        }
        let Some(recipe) = &self.recipe else {
            let hint = "Give one with --check, or set `check` in config.toml.";
            return Ok(Verdict::Unverified {
                cause: "no check was found".into(),
                hint: hint.into(),
                check: None,
            });
        };
        let (check, output) = self.check(recipe, fingerprint).await?;
        self.log.append(Kind::Check(check.clone()))?;
        Ok(conclude(recipe, check, &output, &files))
    }

    /// Runs the check, unless its last run on exactly these files passed.
    async fn check(&self, recipe: &Recipe, fingerprint: Fingerprint) -> store::Result<(Check, String)> {
        let on_these_files =
            self.shell.finished().into_iter().find(|ran| ran.fingerprint == fingerprint && recipe.was(ran));
        if let Some(passed) = on_these_files.filter(|ran| ran.ending.is_success()) {
            return Ok((Check { reused: true, ..finding(recipe, &passed) }, passed.output.clone()));
        }
        self.log.append(Kind::CheckStarted(CheckStarted { command: recipe.script.clone() }))?;
        let ran = self.shell.run(Origin::Check, recipe.command(), Reach::Usual, recipe.limit).await?;
        self.changes.report()?;
        Ok(match ran {
            Ok(ran) => (finding(recipe, &ran), ran.output.clone()),
            Err(error) => {
                let (command, status) = (recipe.script.clone(), CheckStatus::Unknown.into());
                (Check { command, status, summary: error.to_string(), ..Check::default() }, String::new())
            }
        })
    }
}

fn finding(recipe: &Recipe, ran: &Finished) -> Check {
    let status = match ran.ending {
        ending if ending.is_success() => CheckStatus::Passed,
        Ending::Exited(Exit::Code(code)) if COULD_NOT_RUN.contains(&code) => CheckStatus::Unknown,
        _ => CheckStatus::Failed,
    };
    Check {
        command: recipe.script.clone(),
        status: status.into(),
        summary: ran.ending.to_string(),
        excerpt: excerpt(&ran.output),
        reused: false,
        elapsed_ms: ran.elapsed.as_millis() as u64,
    }
}

fn conclude(recipe: &Recipe, check: Check, output: &str, files: &[PathBuf]) -> Verdict {
    let unverified =
        |cause, hint: &str, check| Verdict::Unverified { cause, hint: hint.into(), check: Some(check) };
    match (check.status(), files.iter().find(|file| !file.starts_with(&recipe.covers))) {
        (CheckStatus::Passed, None) => Verdict::Verified(check),
        (CheckStatus::Passed, Some(outside)) => {
            let cause =
                format!("the check in {} does not cover {}", recipe.covers.display(), outside.display());
            unverified(cause, "Give one that does with --check.", check)
        }
        (CheckStatus::Failed, _) => {
            let feedback = format!(
                "The check `{}` failed ({}):\n\n{output}\n\nFix the cause.",
                recipe.typed, check.summary
            );
            Verdict::Failed { check, feedback }
        }
        (CheckStatus::Unknown | CheckStatus::Unspecified, _) => {
            let cause = format!("the check could not run ({})", check.summary);
            unverified(cause, "Install what it needs, or give another with --check.", check)
        }
    }
}
