//! The second and third phases: each module is coded and reviewed, as soon as those that it comes after are done.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use yu_proto::v1::{ModuleState, NoticeKind, RunResult, StopReason, TeamPhase};

use super::record::{Module, Review, reviewer_of};
use super::shift::Role;
use super::{Team, words};
use crate::events::Stop;
use crate::workspace::named;

/// How often a review's findings go back to the coder.
const MAX_CYCLES: u32 = 2;

/// Why modules stopped, each with its name.
pub type Failures = Vec<(String, Stop)>;

impl Team {
    /// A module that fails holds up only those that come after it.
    pub(super) async fn build_modules(self: &Arc<Self>, result: &mut RunResult) -> Result<Failures, Stop> {
        let at_once = self.premises.desk.settings.subagents.at_once.get() as usize;
        let mut working = self.modules.lock().await;
        let (mut started, mut names, mut failures) = (BTreeSet::new(), HashMap::new(), Failures::new());
        let out_of_money =
            |failures: &Failures| failures.iter().position(|(_, stop)| stop.reason == StopReason::Budget);
        loop {
            for name in self.read(|record| record.ready()) {
                if working.len() < at_once
                    && out_of_money(&failures).is_none()
                    && started.insert(name.clone())
                {
                    let (team, own) = (Arc::clone(self), name.clone());
                    names.insert(working.spawn(async move { team.build(&own).await }).id(), name);
                }
            }
            let (id, built) = match working.join_next_with_id().await {
                Some(Ok(ended)) => ended,
                Some(Err(panic)) => (panic.id(), Err(Stop::new(StopReason::Internal, "it crashed", ""))),
                None => break,
            };
            failures.extend(names.remove(&id).zip(built.err()));
        }
        if let Some(place) = out_of_money(&failures) {
            return Err(failures.swap_remove(place).1);
        }
        result.notes.extend(failures.iter().map(|(name, stop)| format!("`{name}` stopped: {}.", stop.cause)));
        self.enter(TeamPhase::Merging, "", |_| Ok(()))?;
        Ok(failures)
    }

    async fn build(&self, name: &str) -> Result<(), Stop> {
        self.enlist(name, Role::Coder)?;
        loop {
            let module = self.read(|record| record.module(name).cloned())?;
            if matches!(module.state(), ModuleState::Coding | ModuleState::Reviewing)
                && let Some(paths) = self.furnish(name).await?
            {
                self.move_module(name, ModuleState::Conflicted, &named(&paths), |_| Ok(()))?;
                continue;
            }
            match module.state() {
                ModuleState::Waiting | ModuleState::Unspecified => {
                    self.move_module(name, ModuleState::Coding, "", |record| {
                        let briefing = words::code(record, &module);
                        record.post(name, &briefing)
                    })?
                }
                ModuleState::Conflicted => self.start_over(name)?,
                ModuleState::Coding => self.code(&module).await?,
                ModuleState::Reviewing => self.review(&module).await?,
                ModuleState::Done | ModuleState::Applied => break,
            }
        }
        if let Some(trouble) = self.premises.venue.shelve(&self.part_of(name)?).await? {
            self.log.notice(NoticeKind::Warning, trouble)?;
        }
        Ok(())
    }

    /// The work that conflicted is on a ref by now, and the coder is shown it.
    fn start_over(&self, name: &str) -> Result<(), Stop> {
        let (diff, part) = (self.diff_of(name)?, self.part_of(name)?);
        if !diff.is_empty() {
            self.amend(|record| record.post(name, &words::redo(&diff)))?;
            self.log.store().write(|tables| tables.forget_changes(&part))?;
        }
        self.move_module(name, ModuleState::Coding, "again, on top of the other changes", |record| {
            let module = record.module_mut(name)?;
            (module.review, module.cycles) = (Review::None, 0);
            Ok(())
        })
    }

    async fn code(&self, module: &Module) -> Result<(), Stop> {
        let (name, mut result) = (&module.name, RunResult::default());
        let mut shift = self.start_shift(name, Role::Coder, &module.task, Some(name)).await?;
        shift.task.gate.expect_only_a_part();
        let worked = shift.task.run(&mut result).await;
        self.end_shift(&shift, worked).await?;
        self.expect_mergeable(name)?;

        let (summary, diff) =
            ([vec![result.summary], result.notes].concat().join("\n\n"), self.diff_of(name)?);
        if !self.work_of(name)?.changes_files() {
            return self.move_module(name, ModuleState::Done, "no file changed", |record| {
                let stored = record.module_mut(name)?;
                (stored.summary, stored.review) = (summary, Review::None);
                Ok(())
            });
        }
        let reviewer = reviewer_of(name);
        self.enlist(&reviewer, Role::Reviewer)?;
        let request = if self.has_begun(&reviewer)? {
            words::review_again(&summary, &diff)
        } else {
            words::review(&self.task, name, &diff)
        };
        self.move_module(name, ModuleState::Reviewing, "", |record| {
            record.module_mut(name)?.summary = summary;
            record.post(&reviewer, &request)
        })
    }

    async fn review(&self, module: &Module) -> Result<(), Stop> {
        let name = &module.name;
        let mut shift =
            self.start_shift(&reviewer_of(name), Role::Reviewer, &module.task, Some(name)).await?;
        let answer = shift.task.agent.answer().await;
        let (review, text) = match self.end_shift(&shift, answer).await {
            Ok(answer) => match answer.report {
                Some(report) => (Review::Given(report), answer.text),
                None => (Review::Unreadable("it is not in JSON".into()), answer.text),
            },
            Err(stop) if stop.is_the_models_doing() => (Review::Unreadable(stop.cause.clone()), stop.cause),
            Err(stop) => return Err(stop),
        };
        let goes_back = review.asks_for_changes() && module.cycles < MAX_CYCLES;
        let part = self.part_of(name)?;
        let is_steered = self.log.store().read(|tables| tables.steering(&part))?.is_some();
        let state = if goes_back || is_steered { ModuleState::Coding } else { ModuleState::Done };
        self.move_module(name, state, &text, |record| {
            let stored = record.module_mut(name)?;
            (stored.review, stored.cycles) = (review, stored.cycles + u32::from(goes_back));
            if goes_back { record.post(name, &words::findings(&text)) } else { Ok(()) }
        })
    }
}
