//! The gate: the daemon's own finding on whether a run's changes are good.

mod detect;
mod recipe;

use std::path::PathBuf;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Check, CheckStarted, CheckStatus};

pub use recipe::Recipe;

use crate::context::excerpt;
use crate::events::Log;
use crate::exec::Exit;
use crate::shell::{Ending, Finished, Shell};
use crate::store::{self, Origin};
use crate::workspace::{Changes, Fingerprint};

/// The shell's exit codes for a program that is missing or cannot be executed.
const COULD_NOT_RUN: [i32; 2] = [126, 127];

pub enum Verdict {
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

pub struct Gate<'a> {
    pub recipe: Option<&'a Recipe>,
    pub shell: &'a Shell,
    pub changes: &'a Changes,
    pub log: &'a Log,
}

impl Gate<'_> {
    pub async fn judge(&self) -> store::Result<Verdict> {
        let Some(fingerprint) = self.changes.survey().await? else { return Ok(Verdict::Answered) };
        let history = self.changes.history()?;
        let files = history.files();
        if files.is_empty() && history.paths(Origin::Contested).is_empty() {
            return Ok(Verdict::Answered);
        }
        let Some(recipe) = self.recipe else {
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
        let ran = self.shell.run(Origin::Check, recipe.command(), recipe.limit).await?;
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
