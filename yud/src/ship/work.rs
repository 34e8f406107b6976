//! From an empty folder to work that the gate has judged.

use std::sync::Arc;

use yu_proto::v1::{NoticeKind, Outcome, RunResult, ShipmentState, StopReason};

use super::git::failure;
use super::worker::Worker;
use super::{Checkout, Ship, blocked, setup};
use crate::agent::Steering;
use crate::config::PROJECT_SETTINGS;
use crate::events::Stop;
use crate::shell::Stage;
use crate::tools::Desk;
use crate::verify::{Gate, Ruling};

/// What a run works with, once its checkout is ready.
pub struct Crew {
    pub worker: Worker,
    pub gate: Gate,
    pub desk: Arc<Desk>,
    pub steering: Arc<Steering>,
}

impl Ship {
    /// Brings the mirror up to date, and puts the files that the run starts with in a checkout.
    pub async fn check_out(&mut self) -> Result<(), Stop> {
        self.mirror.fetch().await?;
        let (shipment, progress) = (&mut self.docket.shipment, &mut self.docket.progress);
        let gone = |branch| failure(format!("the repository no longer has the branch `{branch}`"));
        let base = self.mirror.tip(&shipment.base)?.ok_or_else(|| gone(&shipment.base))?;
        progress.tip = match self.mirror.tip(&shipment.branch)? {
            Some(tip) if !shipment.pushed.is_empty() => tip,
            None if !shipment.pushed.is_empty() => return Err(gone(&shipment.branch)),
            Some(tip) if tip != base => {
                let cause = format!("the branch `{}` exists already, with other work on it", shipment.branch);
                return Err(blocked(
                    cause,
                    "Ship again with another --branch. To build on that work, make it the --base.",
                ));
            }
            Some(_) | None => base.clone(),
        };
        progress.start.clone_from(&progress.tip);
        if let Some(merging) = &mut progress.merging {
            (progress.start, progress.conflicts) = self.mirror.merge(&progress.tip, &base).await?;
            *merging = base;
        }
        self.log.store().write(|tables| {
            if self.docket.shipment.checkout.is_empty() {
                self.docket.shipment.checkout = Checkout::free_folder(tables, &self.mirror)?;
            }
            tables.save_docket(&self.docket)
        })?;
        self.checkout().reset(&self.mirror, &self.docket).await?;
        let (branch, tip) = (&self.docket.shipment.branch, &self.docket.progress.tip);
        self.log.notice(NoticeKind::Info, format!("Working on {branch}, from {tip:.10}."))?;
        if self.checkout().root.join(PROJECT_SETTINGS).exists() {
            let ignored = format!(
                "{PROJECT_SETTINGS} does not apply to a shipment: use `[repos]` in your config.toml."
            );
            self.log.notice(NoticeKind::Warning, ignored)?;
        }
        Ok(())
    }

    pub async fn set_up(&mut self, stage: &Stage) -> Result<(), Stop> {
        setup::set_up(self.repo.setup.as_deref(), stage, &self.log).await?;
        Ok(self.enter(ShipmentState::Working)?)
    }

    /// Has the worker take turns until the gate lets it finish.
    pub async fn work(&mut self, crew: &mut Crew, result: &mut RunResult) -> Result<Outcome, Stop> {
        let (brief, mut feedback, mut was_warned) = (self.brief()?, self.obstacles_to_mend(), false);
        self.docket.shipment.obstacles.clear();
        // One that was blocked will never be pushed.
        self.docket.progress.commit.clear();
        self.enter(ShipmentState::Working)?;
        loop {
            crew.worker.turn(&brief, feedback.take(), &crew.desk, result).await?;
            let trespasses = self.trespasses(crew.desk.changes.history()?.files());
            if !trespasses.is_empty() && !std::mem::replace(&mut was_warned, true) {
                let advice =
                    format!("You changed protected paths: {}. Put them back.", trespasses.join(", "));
                self.log.notice(NoticeKind::Nudge, &advice)?;
                feedback = Some(advice);
                continue;
            }
            match crew.gate.judge(result).await? {
                // Words that came while the check ran are heard too.
                Ruling::Done(_) if !crew.steering.close()? => {}
                Ruling::Done(outcome) => {
                    self.collect_commits(&crew.desk).await?;
                    return Ok(outcome);
                }
                Ruling::Repair(failure) => feedback = Some(failure),
                Ruling::Failed(Stop { cause, .. }) => {
                    return Err(Stop::new(
                        StopReason::CheckFailed,
                        cause,
                        "`yuctl resume RUN` has it try again.",
                    ));
                }
            }
        }
    }

    fn obstacles_to_mend(&self) -> Option<String> {
        let obstacles: Vec<_> = self.docket.shipment.obstacles.iter().map(ToString::to_string).collect();
        (!obstacles.is_empty()).then(|| {
            format!(
                "Your work was not pushed, because of:\n{}\n\nRemove these from the files, from your last reply, and \
                 from your own commits, which `git reset --soft {:.12}` takes back.",
                obstacles.join("\n"),
                self.docket.progress.tip
            )
        })
    }
}
