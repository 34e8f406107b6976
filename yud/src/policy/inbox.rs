//! The one place where every run's open questions wait.

use parking_lot::Mutex;
use tokio::sync::oneshot;
use yu_proto::Problem;
use yu_proto::v1::{Approval, DecideRequest, Decision, Question};

use super::prefix::Script;

/// Is told of each question, with its run.
type Herald = Box<dyn Fn(&str, &Question) + Send + Sync>;

#[derive(Default)]
pub struct Inbox {
    waiting: Mutex<Vec<Waiting>>,
    herald: Option<Herald>,
}

struct Waiting {
    run: String,
    question: Question,
    answer: oneshot::Sender<(Decision, Vec<String>)>,
}

impl Inbox {
    pub fn announcing(herald: Herald) -> Self {
        Self { herald: Some(herald), ..Self::default() }
    }

    /// Posts a question. The answer is the decision and the prefixes it is for; dropping the receiver withdraws it.
    pub(super) fn post(&self, run: &str, question: Question) -> oneshot::Receiver<(Decision, Vec<String>)> {
        let (answer, answered) = oneshot::channel();
        self.open().push(Waiting { run: run.into(), question: question.clone(), answer });
        self.herald.iter().for_each(|herald| herald(run, &question));
        answered
    }

    pub fn list(&self) -> Vec<Approval> {
        let approval = |waiting: &Waiting| Approval {
            run: waiting.run.clone(),
            question: Some(waiting.question.clone()),
        };
        self.open().iter().map(approval).collect()
    }

    pub fn holds(&self, run: &str) -> bool {
        self.open().iter().any(|waiting| waiting.run == run)
    }

    pub fn decide(&self, request: &DecideRequest) -> Result<(), Problem> {
        let mut open = self.open();
        let position =
            open.iter().position(|waiting| waiting.question.id == request.id).ok_or_else(|| {
                Problem::not_found(format!("no question `{}` is waiting", request.id))
                    .hint("It may have been answered. `yuctl approvals` lists the open ones.")
            })?;
        let question = &open[position].question;
        let prefixes =
            request.prefix.clone().map_or_else(|| question.prefixes.clone(), |prefix| vec![prefix]);
        let fits = || {
            !question.prefixes.is_empty()
                && Script::parse(&question.command).is_some_and(|script| script.is_covered_by(&prefixes))
        };
        match request.decision() {
            Decision::Unspecified => {
                return Err(Problem::invalid("no decision was given").hint("Set `decision`."));
            }
            Decision::Prefix if !fits() => {
                let hint = "Approve it once or for the session. A prefix must start each of its commands, in plain words.";
                return Err(Problem::invalid("that prefix does not cover the request").hint(hint));
            }
            Decision::Denied | Decision::Once | Decision::Session | Decision::Prefix => {}
        }
        // The run may be ending at this moment.
        let _ = open.remove(position).answer.send((request.decision(), prefixes));
        Ok(())
    }

    fn open(&self) -> parking_lot::MutexGuard<'_, Vec<Waiting>> {
        let mut waiting = self.waiting.lock();
        waiting.retain(|waiting| !waiting.answer.is_closed());
        waiting
    }
}
