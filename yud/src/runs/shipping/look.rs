//! One look at a pull request, and doing what it calls for.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{Caller, Shipment, ShipmentState};

use super::watch::Watch;
use crate::config::Repo;
use crate::events::Log;
use crate::forge::{ForgeError, Mergeable, PullState};
use crate::runs::Runs;
use crate::runs::admit::{self, Admission};
use crate::ship::backends::Kit;
use crate::ship::reactions::{self, Call, Troubles};
use crate::ship::{self, target, text};
use crate::store::{self, Docket, Order, StoreError};
use crate::webhooks::{News, Topic};

/// What a look has come to.
enum Finding {
    Nothing,
    /// A run has the docket.
    Busy,
    /// At this commit.
    Ready(String),
    Ended(ShipmentState),
    Stuck(String),
    /// Stuck, and the run's own result has told the webhooks so.
    Announced(String),
    /// Stuck, and the reviewers are told that yu has stopped.
    Spent(String),
    Reaction(Box<Reaction>),
}

struct Reaction {
    troubles: Troubles,
    task: String,
    admission: Admission,
    caller: Caller,
}

impl Runs {
    pub(super) async fn look(self: &Arc<Self>, session: &str, watch: &Watch) -> Result<(), Problem> {
        let _alone = watch.looking.lock().await;
        let read = || self.services.store.read(|tables| tables.docket(session));
        let Some(mut docket) = read()?.filter(|docket| !docket.shipment.state().is_final()) else {
            self.services.watches.end(session);
            return Ok(());
        };
        let before = docket.clone();
        let finding = match self.inspect(&mut docket, watch).await {
            Ok(finding) => finding,
            Err(error) if error.is_passing() => return Err(error.into()),
            Err(error) => {
                // The user may save another token.
                watch.forge.lock().take_if(|_| matches!(error, ForgeError::Refused { .. }));
                let run = &docket.shipment.run;
                Finding::Stuck(format!("{error}. {} `yuctl ship refresh {run}` looks again.", error.hint()))
            }
        };
        if let Finding::Ended(state) = finding {
            return self.finish(&docket.shipment.run, state).await.map(drop);
        }

        let none_resumes = self.resuming.lock().await;
        if self.is_active(&docket.shipment.run) || read()?.as_ref() != Some(&before) {
            return Ok(());
        }
        let (is_spent, mut news) = (matches!(finding, Finding::Spent(_)), None);
        (docket.shipment.ready, docket.shipment.attention) = match finding {
            Finding::Busy | Finding::Ended(_) => return Ok(()),
            Finding::Reaction(reaction) => return self.react(docket, *reaction),
            Finding::Nothing => (false, String::new()),
            Finding::Ready(head) => {
                // A forge forgets whether it can merge each time the base moves.
                let is_new = docket.progress.handled.insert(format!("ready-{head}"));
                let text = format!("{} is approved and green", docket.shipment.url);
                news = is_new.then_some(News { topic: Topic::ReadyToMerge, text });
                (true, String::new())
            }
            Finding::Announced(why) => (false, why),
            Finding::Stuck(why) | Finding::Spent(why) => {
                news = (why != before.shipment.attention)
                    .then(|| News { topic: Topic::Stuck, text: why.clone() });
                (false, why)
            }
        };
        if docket != before {
            self.services.save_with_news(&docket, news.as_ref())?;
        }
        drop(none_resumes);
        let forge = watch.forge.lock().clone();
        if let Some((forge, news)) = forge.zip(news).filter(|_| is_spent) {
            let comment = text::signed(&format!("This needs a person: {}.", news.text));
            forge.comment(docket.shipment.pull_request, &comment).await?;
        }
        Ok(())
    }

    /// All of a look that takes the network, and so holds no lock.
    async fn inspect(&self, docket: &mut Docket, watch: &Watch) -> Result<Finding, ForgeError> {
        let Shipment { run, repo: url, pull_request, base, reactions, direct, .. } = docket.shipment.clone();
        let is_busy = self.is_active(&run);
        let order = self.order(&run).map_err(Problem::from)?;
        let lender = watch.lender.lock().clone();
        let environment = admit::environment(lender.as_ref().unwrap_or(&order.caller));
        let kept = watch.forge.lock().clone();
        let forge = match kept {
            Some(forge) => forge,
            None => self.services.connect(&url, &environment).await?,
        };
        *watch.forge.lock() = Some(Arc::clone(&forge));

        let snapshot = forge.poll(pull_request).await?;
        if snapshot.pull.state != PullState::Open {
            return Ok(Finding::Ended(snapshot.pull.state.into()));
        } else if is_busy {
            return Ok(Finding::Busy);
        } else if docket.shipment.state() != ShipmentState::Open && !docket.progress.may_try_again {
            let why = format!("run {run} has stopped. `yuctl tail {run}` says why.");
            let result = self.services.store.read(|tables| tables.result(&run)).map_err(Problem::from)?;
            return Ok(match result.as_ref().and_then(News::of_result).map(|news| news.topic) {
                Some(Topic::Stuck | Topic::Errored) => Finding::Announced(why),
                _ => Finding::Stuck(why),
            });
        }
        // A forge may say so while it is still checking, so git has the last word.
        let mut has_conflicts = false;
        if snapshot.mergeable == Mergeable::Conflicting {
            let mirror = self.services.yard.mirror(&url, &environment, Some(&forge));
            let asked = mirror.conflict(&docket.shipment.branch, &base).await;
            mirror.close().await;
            has_conflicts = asked.map_err(|stop| Problem::invalid(stop.cause))?;
        }
        let settings = self.services.user_settings(&environment)?;
        let Repo { auto_merge, merge_method, .. } = target::repo_of(docket, &settings, environment.home())?;
        let is_spent = reactions >= settings.ship.max_reactions;
        Ok(match reactions::assess(&snapshot, docket, &forge, has_conflicts).await? {
            Call::Wait => Finding::Nothing,
            Call::Stuck(why) => Finding::Stuck(why),
            Call::Ready if auto_merge => {
                match forge.merge(pull_request, &snapshot.pull.head, merge_method).await {
                    Err(error @ ForgeError::Refused { .. }) => {
                        Finding::Stuck(format!("it cannot be merged: {error}"))
                    }
                    merged => merged.map(|()| Finding::Ended(ShipmentState::Merged))?,
                }
            }
            Call::Ready => Finding::Ready(snapshot.pull.head),
            // A remark that no agent will read may say to wait, so the merge is left to a person.
            Call::React(troubles) if troubles.is_ready && (direct || is_spent) => {
                Finding::Ready(snapshot.pull.head)
            }
            Call::React(troubles) if direct => Finding::Stuck(format!(
                "{}: a direct shipment has no agent to do that",
                troubles.headline(&base)
            )),
            Call::React(_) if is_spent => {
                Finding::Spent(format!("yu has reached its limit of automatic fixes, which is {reactions}"))
            }
            Call::React(troubles) => {
                let (admission, caller) = self.admit_reaction(&docket.shipment, order, lender)?;
                let task = troubles.task(&base, &forge).await?;
                Finding::Reaction(Box::new(Reaction { troubles, task, admission, caller }))
            }
        })
    }

    /// On the terms of the run before it, with nobody at a terminal.
    fn admit_reaction(
        &self,
        shipment: &Shipment,
        order: Order,
        lender: Option<Caller>,
    ) -> Result<(Admission, Caller), Problem> {
        let may_use_key = lender.is_some() || order.may_use_login;
        let caller =
            Caller { attended: false, detached: true, ..lender.unwrap_or_else(|| order.caller.clone()) };
        let mut admission = Admission::again(&self.services, order.caller, caller.clone(), order.options)?;
        admission.endpoint = admission.endpoint.filter(|_| may_use_key);
        if shipment.backend != ship::NATIVE {
            Kit::pack(&shipment.backend, &admission.settings, &admit::environment(&caller)).map_err(
                |why| {
                    Problem::invalid(format!("a fix needs `{}`, but {why}", shipment.backend))
                        .hint("`yuctl backends` shows its state.")
                },
            )?;
        } else if admission.endpoint.is_none() {
            return Err(Problem::invalid("a fix needs an API key")
                .hint("Set DEEPSEEK_API_KEY, or save a key with `yuctl login`."));
        }
        admission.route(&self.services, "", false)?;
        Ok((admission, caller))
    }

    /// Starts the session's next run.
    fn react(self: &Arc<Self>, mut docket: Docket, reaction: Reaction) -> Result<(), Problem> {
        let Reaction { troubles, task, admission, caller } = reaction;
        let Docket { shipment, progress, .. } = &mut docket;
        let last = std::mem::replace(&mut shipment.run, store::new_id());
        progress.history.push(text::earlier_task(&Log::open(self.services.store.clone(), last)?.task()?));
        (progress.pending, progress.merging) = (troubles.keys, troubles.has_conflicts.then(String::new));
        (progress.commit, progress.conflicts, progress.secrets, shipment.obstacles) = Default::default();
        (progress.may_try_again, shipment.ready, shipment.attention) = Default::default();
        shipment.reactions += 1;
        shipment.set_state(ShipmentState::Provisioning);
        self.launch(&docket, task, admission, caller, |_| Ok(())).map(drop)
    }

    fn order(&self, run: &str) -> store::Result<Order> {
        let order = self.services.store.read(|tables| tables.order(run))?;
        order.ok_or_else(|| StoreError::Damaged(format!("run {run} has no order")))
    }
}
