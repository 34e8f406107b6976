//! The last phase: merge in a worktree, judge and repair the whole there, and only then touch the user's files.

use std::path::PathBuf;

use yu_proto::v1::{ModuleState, Outcome, RunResult, StopReason, TeamPhase};

use super::record::{INTEGRATOR, Record};
use super::shift::Role;
use super::{Team, words};
use crate::events::Stop;
use crate::task::Task;
use crate::verify::Ruling;
use crate::workspace::{Fingerprint, Merged, Script, named, show};

/// What the gate's finding in the worktree says about the user's files. A resumed run knows none of it.
#[derive(Default)]
pub(super) struct Integration {
    /// The user's files as they were copied, for as long as the merged ones are just those with the team's changes.
    base: Option<Fingerprint>,
    outcome: Option<Outcome>,
    has_merged_again: bool,
}

impl Team {
    pub(super) async fn merge(&self, integration: &mut Integration) -> Result<(), Stop> {
        let done = self.read(Record::mergeable);
        let work = done.iter().map(|module| self.work_of(&module.name)).collect::<Result<Vec<_>, _>>()?;
        if !work.iter().any(Script::changes_files) {
            return self.mark_applied();
        }
        let part = self.replace_integrator().await?;
        // The gate must see all of the run's changes together, and an earlier round's are not among these.
        let is_first = self.premises.desk.changes.history()?.0.is_empty();
        integration.base = Some(self.premises.desk.changes.tree().survey(None).await?).filter(|_| is_first);
        let tree = self.premises.venue.make_worktree(&part).await?;

        let (mut merged, mut left_out, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
        for module in &done {
            if module.after.iter().any(|earlier| left_out.contains(&earlier)) {
                left_out.push(&module.name);
            } else if let Some(paths) = self.replay(&module.name, &tree, &part).await? {
                let conflict =
                    format!("conflicts with {} in {}", self.rivals(&merged, &paths)?, named(&paths));
                conflicts.push((&module.name, conflict));
                left_out.push(&module.name);
            } else {
                merged.push(module.name.clone());
            }
        }
        if conflicts.is_empty() {
            self.log.store().write(|tables| tables.assign_worktree(&part, &part))?;
            return self.enter(TeamPhase::Checking, "", |_| Ok(()));
        }
        for (name, conflict) in &conflicts {
            self.move_module(name, ModuleState::Conflicted, conflict, |record| {
                record.put_last(&merged);
                Ok(())
            })?;
        }
        let causes: Vec<_> =
            conflicts.iter().map(|(name, conflict)| format!("`{name}` {conflict}")).collect();
        let hint = "`yuctl resume RUN` has the conflicting work redone on top of the rest. Or merge the branches with git.";
        Err(Stop::new(StopReason::Conflict, causes.join("; "), hint))
    }

    pub(super) async fn check(
        &self,
        integration: &mut Integration,
        result: &mut RunResult,
    ) -> Result<(), Stop> {
        if let Some(paths) = self.furnish(INTEGRATOR).await? {
            return self.merge_again(&paths);
        }
        let mut shift = self.start_shift(INTEGRATOR, Role::Integrator, &self.task, Some(INTEGRATOR)).await?;
        if self.read(|record| record.unfinished().count() > 0) {
            shift.task.gate.expect_only_a_part();
        }
        let judged = self.judge_and_repair(&mut shift.task, result).await;
        let outcome = self.end_shift(&shift, judged).await.map_err(|stop| match stop.reason {
            StopReason::CheckFailed => Stop { hint: "`yuctl resume RUN` tries more repairs.".into(), ..stop },
            _ => stop,
        })?;
        if self.has_begun(INTEGRATOR)? {
            // A repair may rest on what its worktree alone has, such as a package that it installed.
            integration.base = None;
        }
        integration.outcome = Some(shift.task.gate.confirm(outcome, result).await?);
        self.enter(TeamPhase::Applying, "", |_| Ok(()))
    }

    pub(super) async fn apply(
        &self,
        integration: &mut Integration,
        result: &mut RunResult,
    ) -> Result<(), Stop> {
        let (tree, mut script) = (self.premises.desk.changes.tree(), self.work_of(INTEGRATOR)?);
        let spared = script.spare(&self.premises.guarded);
        let present = tree.survey(None).await?;
        match tree.merge(self.log.run(), &script).await? {
            Merged::Conflicts(paths) if std::mem::replace(&mut integration.has_merged_again, true) => {
                let cause = format!("your changes conflict with the team's in {}", named(&paths));
                Err(Stop::new(StopReason::Conflict, cause, "`yuctl resume RUN` merges again."))
            }
            Merged::Conflicts(paths) => self.merge_again(&paths),
            Merged::Done { changes, too_large } => {
                show(tree, &self.log, &changes)?;
                for (why, paths) in
                    [("git or yu takes settings from them", &spared), ("they are over 16 MiB", &too_large)]
                {
                    result.notes.extend(
                        (!paths.is_empty()).then(|| format!("Not applied, because {why}: {}.", named(paths))),
                    );
                }
                integration
                    .base
                    .take_if(|base| *base != present || !spared.is_empty() || !too_large.is_empty());
                self.mark_applied()
            }
        }
    }

    /// The finding in the worktree holds if the user's files are now the very same. Otherwise the gate judges those.
    pub(super) async fn confirm(
        &self,
        integration: Integration,
        lead: &mut Task,
        result: &mut RunResult,
    ) -> Result<Outcome, Stop> {
        if let (Some(_), Some(outcome)) = (integration.base, integration.outcome) {
            return Ok(outcome);
        }
        (result.cause, result.hint) = Default::default();
        lead.gate.expect_no_repair();
        let ruling = lead.gate.judge(result).await?;
        self.premises.venue.strike(lead.desk.shell.stage()).await;
        match ruling {
            Ruling::Done(outcome) => Ok(lead.gate.confirm(outcome, result).await?),
            Ruling::Repair(_) | Ruling::Failed(_) => {
                let cause = "the team's changes are applied, but the check fails in your files";
                Err(Stop::new(
                    StopReason::CheckFailed,
                    cause,
                    "They may hold your own changes, or lack a package that the team installed. \
                     Mend that with `yuctl run`, or take the team's changes back with `yuctl undo`.",
                ))
            }
        }
    }

    fn merge_again(&self, changed: &[PathBuf]) -> Result<(), Stop> {
        self.enter(TeamPhase::Merging, &format!("you have changed {}", named(changed)), |_| Ok(()))
    }

    /// The model is asked only if the check fails, or the user has said what no coder has heard.
    async fn judge_and_repair(&self, task: &mut Task, result: &mut RunResult) -> Result<Outcome, Stop> {
        if !task.agent.has_begun()? {
            let trouble = match task.gate.judge(result).await? {
                Ruling::Done(outcome) if task.steering.close()? => return Ok(outcome),
                Ruling::Done(_) => String::new(),
                Ruling::Repair(feedback) => feedback,
                Ruling::Failed(stop) => return Err(stop),
            };
            task.agent.begin_as_fork(&self.read(|record| words::integrate(record, &trouble)), &self.task)?;
        }
        task.run(result).await
    }

    /// Each merge starts from nothing, so its integrator has no earlier changes and no stale conversation.
    async fn replace_integrator(&self) -> Result<String, Stop> {
        if let Ok(earlier) = self.part_of(INTEGRATOR) {
            self.premises.venue.shelve(&earlier).await?;
            self.amend(|record| {
                record.members.remove(INTEGRATOR);
                Ok(())
            })?;
        }
        self.log.store().write(|tables| tables.remove_heard_steering(self.log.run()))?;
        self.enlist(INTEGRATOR, Role::Integrator)?;
        self.part_of(INTEGRATOR)
    }

    /// Who else has changed `paths`.
    fn rivals(&self, merged: &[String], paths: &[PathBuf]) -> Result<String, Stop> {
        let mut rivals = Vec::new();
        for name in merged {
            let overlaps =
                |file: &PathBuf| paths.iter().any(|path| path.starts_with(file) || file.starts_with(path));
            rivals.extend(self.history_of(name)?.files().iter().any(overlaps).then(|| format!("`{name}`")));
        }
        Ok(if rivals.is_empty() { "your own changes".into() } else { rivals.join(", ") })
    }

    fn mark_applied(&self) -> Result<(), Stop> {
        self.enter(TeamPhase::Applied, "", |record| {
            record
                .mergeable()
                .iter()
                .try_for_each(|done| record.module_mut(&done.name)?.move_to(ModuleState::Applied))
        })
    }
}
