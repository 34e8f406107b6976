//! The calls that several commands make.

use tonic::Code;
use yu_proto::Problem;
use yu_proto::v1::{
    Caller, CancelRequest, DecideRequest, Decision, Event, GetStatsRequest, ListRunsRequest, ResumeRequest,
    Run, SteerRequest, SubmitRequest,
};

use super::{Client, all_pages, call};

impl Client {
    /// Returns the run's first event.
    pub async fn submit(&mut self, request: SubmitRequest) -> Result<Event, Problem> {
        first_event(call!(self, runs.submit(request)).await?.started)
    }

    pub async fn steer(&mut self, run: String, text: String) -> Result<Run, Problem> {
        Ok(call!(self, runs.steer(SteerRequest { run, text })).await?.run.unwrap_or_default())
    }

    /// Returns the run as it stands once its commands are gone.
    pub async fn cancel(mut self, run: String) -> Result<Run, Problem> {
        let response = call!(self, runs.cancel(CancelRequest { run })).await?;
        response.run.ok_or_else(|| Problem::internal("the daemon did not say how the run ended"))
    }

    /// Answers a question, unless someone else has. The run's log then says how.
    pub async fn answer(&mut self, id: String, decision: Decision) -> Result<(), Problem> {
        let request = DecideRequest { id, decision: decision.into(), prefix: None };
        match call!(self, approvals.decide(request)).await {
            Err(problem) if problem.code != Code::NotFound => Err(problem),
            _ => Ok(()),
        }
    }

    /// The active runs and the newest `ended` others, oldest first.
    pub async fn all_runs(&mut self, ended: u32) -> Result<Vec<Run>, Problem> {
        all_pages!(*self, runs.list_runs(ListRunsRequest { ended, ..Default::default() }).runs).await
    }

    /// A restarted daemon has no key, so the run goes on with the caller's. If it cannot, its log will say so.
    pub(super) async fn revive(&self, run: String, caller: &Caller) {
        let request =
            ResumeRequest { run, caller: Some(caller.clone()), options: None, only_after_crash: true };
        self.runs().resume(request).await.ok();
    }
}

/// What a call that starts a run must have answered.
pub fn first_event(started: Option<Event>) -> Result<Event, Problem> {
    started.ok_or_else(|| Problem::internal("the daemon accepted the request but named no run"))
}

/// Days are the client's. 0 of them is all time.
pub fn stats_request(days: u32) -> GetStatsRequest {
    GetStatsRequest { days, time_zone: std::env::var("TZ").unwrap_or_default() }
}
