//! How a team run ends: what it reports, and where the work is that did not reach the user's files.

use std::fmt::Write;

use serde_json::{Value, json};
use yu_proto::v1::{ModuleState, Outcome, RunResult, StopReason, TeamPhase};

use super::modules::Failures;
use super::record::{INTEGRATOR, Module, Review};
use super::{Team, papers, stored, words};
use crate::agent::Schema;
use crate::events::Stop;
use crate::store::{self, Tables};
use crate::task::Task;

/// The parts that hold work of a team run's which is not in the user's files. Any other run has none.
pub fn unapplied_parts(tables: &Tables, run: &str) -> store::Result<Vec<String>> {
    let record = stored(tables, run)?.unwrap_or_default();
    let unapplied = record.modules.iter().filter(|module| module.state() != ModuleState::Applied);
    let mut names: Vec<_> = unapplied.map(|module| module.name.as_str()).collect();
    // The integrator has the merged modules' work, with its repairs.
    if matches!(record.phase(), TeamPhase::Checking | TeamPhase::Applying) {
        let merged = record.mergeable();
        names.retain(|name| merged.iter().all(|module| module.name != *name));
        names.insert(0, INTEGRATOR);
    }
    Ok(names.into_iter().filter_map(|name| Some(record.members.get(name)?.part.clone())).collect())
}

impl Team {
    pub(super) fn fail_if_unfinished(&self, failures: Failures) -> Result<(), Stop> {
        let Some((name, stop)) = failures.first() else { return Ok(()) };
        let mut cause = format!("the module `{name}` failed: {}", stop.cause);
        let others = self.read(|record| {
            record
                .unfinished()
                .filter(|other| other.name != *name)
                .map(|other| format!("`{}`", other.name))
                .collect::<Vec<_>>()
        });
        if !others.is_empty() {
            _ = write!(cause, "; also unfinished: {}", others.join(", "));
        }
        let hint = match stop.reason {
            StopReason::Api | StopReason::Outage => &stop.hint,
            _ => "`yuctl resume RUN` goes on with the unfinished modules.",
        };
        Err(Stop::new(stop.reason, cause, hint))
    }

    /// Passing the check does not make up for an approval.
    pub(super) fn weigh_reviews(&self, outcome: Outcome, result: &mut RunResult) -> Outcome {
        let unapproved = self.read(|record| {
            let unapproved = record.modules.iter().filter(|module| objection(module).is_some());
            unapproved.map(|module| format!("`{}`", module.name)).collect::<Vec<_>>()
        });
        if outcome != Outcome::Verified || unapproved.is_empty() {
            return outcome;
        }
        result.cause = format!("the check passed, but no review approved {}", unapproved.join(", "));
        result.hint = "Read the changes before you keep them.".into();
        Outcome::Unverified
    }

    /// Ends all members' processes, clears their worktrees away, and fills in `result`.
    pub async fn disband(
        &self,
        stop: Option<&Stop>,
        lead: &mut Task,
        result: &mut RunResult,
    ) -> Result<(), Stop> {
        self.send_home().await?;
        lead.desk.changes.settle().await?;
        // A daemon that is stopping must be quick, and the worktrees are of use again in a moment.
        if stop.is_some_and(|stop| stop.reason == StopReason::Interrupted) {
            return Ok(());
        }
        for part in self.log.store().read(|tables| tables.parts(self.log.run()))? {
            result.notes.extend(self.premises.venue.shelve(&part).await?);
        }
        self.log.store().write(|tables| tables.remove_heard_steering(self.log.run()))?;

        let record = self.read(Clone::clone);
        let (mut summary, mut modules) = (record.plan.summary.clone() + "\n", Vec::new());
        for module in &record.modules {
            let (name, state) = (&module.name, json!(module.state()));
            let branch = self.branch_unless(module.state() == ModuleState::Applied, name, result);
            let files = self.history_of(name).map(|history| history.names()).unwrap_or_default();
            let review = if let Review::Given(report) = &module.review { report } else { &Value::Null };
            modules.push(json!({ "name": name, "state": state, "summary": module.summary, "files": files, "review": review, "branch": branch }));
            let said = if module.is_finished() {
                module.summary.trim().replace('\n', "\n  ")
            } else {
                "Unfinished.".into()
            };
            _ = write!(summary, "\n- **{name}**: {said}");
            result.notes.extend(objection(module));
        }
        if record.members.contains_key(INTEGRATOR) && self.has_begun(INTEGRATOR)? {
            if !result.summary.is_empty() {
                _ = write!(summary, "\n- **{INTEGRATOR}**: {}", result.summary.trim().replace('\n', "\n  "));
            }
            self.branch_unless(record.phase() == TeamPhase::Applied, INTEGRATOR, result);
        }
        result.summary = summary.trim().into();
        if !result.summary.is_empty() {
            let [context, plan] = [papers::CONTEXT, papers::PLAN]
                .map(|name| self.premises.papers.join(name).to_string_lossy().into_owned());
            result.report = Some(json!({ "summary": record.plan.summary, "modules": modules, "context": context, "plan": plan }).to_string());
        }
        if stop.is_none() {
            lead.agent.tell(&words::afterword(&self.task, &result.summary))?;
        }
        Ok(())
    }

    /// Gives the member's work a branch, if it has any, and tells the user.
    fn branch_unless(&self, is_applied: bool, name: &str, result: &mut RunResult) -> Option<String> {
        let part = self.part_of(name).ok().filter(|_| !is_applied)?;
        let wanted = format!("yu/{}/{name}", self.log.run());
        match self.premises.desk.workspace.branch_kept_work(&part, &wanted) {
            Ok(branch) => {
                result.notes.extend(branch.iter().map(|branch| {
                    format!("The work of `{name}` is not in your files, but on the branch {branch}.")
                }));
                branch
            }
            Err(error) => {
                result.notes.push(format!(
                    "The work of `{name}` is on refs/yu/{part}; {wanted} cannot be made: {}.",
                    error.message()
                ));
                None
            }
        }
    }
}

/// What speaks against a finished module.
fn objection(module: &Module) -> Option<String> {
    let name = &module.name;
    match &module.review {
        _ if !module.is_finished() => None,
        Review::Unreadable(why) => {
            Some(format!("The review of `{name}` is unreadable, which is no approval: {why}"))
        }
        Review::Given(report) if module.review.asks_for_changes() => {
            Some(format!("The review of `{name}` is no approval:\n{}", Schema::Review.text(report)))
        }
        Review::Given(_) | Review::None => None,
    }
}
