//! The first phase: the searcher and the architect, their questions to each other, and the user's word on the plan.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use yu_proto::v1::{NoticeKind, StopReason, TeamPhase};

use super::record::{ARCHITECT, SEARCHER};
use super::shift::{Role, Shift};
use super::{Team, papers, words};
use crate::agent::Plan;
use crate::events::Stop;
use crate::policy::{Action, Denied, Permission};
use crate::task;
use crate::tools::{self, Access, Arguments, Desk, Observation, Tool, ToolError};

#[derive(Clone, Copy)]
struct Researcher {
    name: &'static str,
    role: Role,
}

const THE_SEARCHER: Researcher = Researcher { name: SEARCHER, role: Role::Searcher };
const THE_ARCHITECT: Researcher = Researcher { name: ARCHITECT, role: Role::Architect };

impl Team {
    pub(super) async fn research(self: &Arc<Self>) -> Result<(), Stop> {
        self.enlist(ARCHITECT, Role::Architect)?;
        self.enlist(SEARCHER, Role::Searcher)?;
        if !self.has_begun(SEARCHER)? {
            // The coders continue its conversation, so they see the files too.
            let files = task::given_files(&self.premises.desk, &self.log.started()?.given_files);
            self.amend(|record| record.post(SEARCHER, &format!("{}{files}", words::SEARCH)))?;
        }
        let mut shift = self.start_with_partner(THE_SEARCHER, THE_ARCHITECT).await?;
        let answer = shift.task.agent.answer().await;
        let findings = match self.end_shift(&shift, answer).await {
            Ok(answer) => answer.text,
            // The coders still inherit all that it has read.
            Err(stop) if stop.is_the_models_doing() => {
                self.log
                    .notice(NoticeKind::Warning, format!("The searcher gave no report: {}.", stop.cause))?;
                "The searcher gave no report.".into()
            }
            Err(stop) => return Err(stop),
        };
        let has_pictures = !self.log.store().read(|tables| tables.pictures(self.log.run()))?.is_empty();
        self.enter(TeamPhase::Planning, "", |record| {
            record.context = format!("# Research\n\n{findings}\n{}", record.context);
            let request = words::plan(&record.context, has_pictures);
            record.post(ARCHITECT, &request)
        })
    }

    pub(super) async fn plan(self: &Arc<Self>) -> Result<(), Stop> {
        let mut shift = self.start_with_partner(THE_ARCHITECT, THE_SEARCHER).await?;
        let answer = shift.task.agent.answer().await;
        let report = self.end_shift(&shift, answer).await?.report.unwrap_or_default();
        let unusable = |why: String| {
            Stop::new(
                StopReason::BadReplies,
                format!("the architect gave no plan: {why}"),
                "`plan` must have `answer: plan`.",
            )
        };
        let plan = Plan::deserialize(report).map_err(|error| unusable(error.to_string()))?;
        papers::write(&self.premises.papers, papers::CONTEXT, &self.read(|record| record.context.clone()))?;
        papers::write(&self.premises.papers, papers::PLAN, &papers::render(&plan))?;
        let detail = format!("context.md and plan.md are in {}", self.premises.papers.display());
        self.enter(TeamPhase::Approval, &detail, |record| record.adopt(plan).map_err(unusable))
    }

    /// Under `--ask` the plan is what `plan.md` says once the user has approved it.
    pub(super) async fn seek_approval(&self) -> Result<(), Stop> {
        let (approver, file) = (&self.premises.desk.approver, self.premises.papers.join(papers::PLAN));
        let mut plan = self.read(|record| record.plan.clone());
        while approver.asks_always() {
            let shown = papers::read(&file).unwrap_or_else(|_| papers::render(&plan));
            approver
                .require(Action::Plan { text: &shown, file: &file }, vec![Permission::Plan])
                .await?
                .map_err(refusal)?;
            match papers::read(&file).and_then(|text| papers::edited(&plan, &text)) {
                Ok(edited) => {
                    plan = edited;
                    break;
                }
                Err(why) if approver.has("", Permission::Plan)? => return Err(unreadable(&why)),
                Err(why) => self.log.notice(NoticeKind::Warning, unreadable(&why).cause)?,
            }
        }
        let names: Vec<_> = plan.modules.iter().map(|module| module.name.as_str()).collect();
        self.enter(TeamPhase::Coding, &names.join(", "), |record| {
            record.adopt(plan.clone()).map_err(|why| unreadable(&why))
        })
    }

    async fn start_with_partner(
        self: &Arc<Self>,
        own: Researcher,
        partner: Researcher,
    ) -> Result<Shift, Stop> {
        let mut shift = self.start_shift(own.name, own.role, &self.task, None).await?;
        shift.task.agent.offer(Arc::new(Ask { team: Arc::clone(self), from: own.name, to: partner }));
        Ok(shift)
    }

    /// The one who is asked is idle, since the two take turns. It cannot ask back, so neither ever waits in vain.
    async fn answer_question(&self, from: &str, to: Researcher, question: &str) -> Result<String, Stop> {
        self.amend(|record| record.post(to.name, &words::question(from, question)))?;
        let mut shift = self.start_shift(to.name, to.role, &self.task, None).await?;
        let answer = shift.task.agent.work().await;
        let answer = self.end_shift(&shift, answer).await?;
        let exchange = format!("\n## The {from} asked the {}\n\n{question}\n\n{answer}\n", to.name);
        self.amend(|record| {
            record.context += &exchange;
            Ok(())
        })?;
        Ok(answer)
    }
}

fn refusal(denied: Denied) -> Stop {
    let hint = match denied {
        Denied::ByUser => "Edit plan.md if you like; `yuctl resume RUN` asks again.",
        Denied::Unattended(_) => "Nobody was there to ask. `yuctl resume RUN` in a terminal asks again.",
    };
    Stop::new(StopReason::Denied, "the plan was not approved", hint)
}

fn unreadable(why: &str) -> Stop {
    Stop::new(
        StopReason::Denied,
        format!("plan.md cannot be used: {why}"),
        "Mend it, and `yuctl resume RUN`.",
    )
}

struct Ask {
    team: Arc<Team>,
    from: &'static str,
    to: Researcher,
}

#[derive(Deserialize)]
struct Args {
    #[serde(alias = "message", alias = "question")]
    text: String,
}

#[async_trait]
impl Tool for Ask {
    fn name(&self) -> &str {
        "team_send"
    }

    fn access(&self) -> Access {
        Access::Runs
    }

    fn help(&self) -> Option<&str> {
        Some("{text}: asks the other researcher, and returns the answer.")
    }

    fn subject(&self, arguments: &Arguments) -> String {
        tools::text_of(arguments, &["text", "message", "question"])
    }

    async fn call(&self, _: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let Args { text } = tools::parse(arguments)?;
        match self.team.answer_question(self.from, self.to, &text).await {
            Ok(answer) => Ok(Observation::new(answer, format!("the {} answered", self.to.name))),
            Err(stop) if stop.is_the_models_doing() => {
                Err(ToolError::Refused(format!("No answer came: {}.", stop.cause)))
            }
            Err(stop) => Err(ToolError::Fatal(stop)),
        }
    }
}
