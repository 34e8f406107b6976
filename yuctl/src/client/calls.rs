//! The calls on runs that several commands make.

use yu_proto::Problem;
use yu_proto::v1::{ResumeRequest, ResumeResponse, Run, SteerRequest};

use super::Client;

impl Client {
    pub async fn resume(&mut self, request: ResumeRequest) -> Result<ResumeResponse, Problem> {
        self.call(request, |client, request| async move { client.runs().resume(request).await }).await
    }

    pub async fn steer(&mut self, run: String, text: String) -> Result<Run, Problem> {
        let steer = |client: Self, request| async move { client.runs().steer(request).await };
        Ok(self.call(SteerRequest { run, text }, steer).await?.run.unwrap_or_default())
    }
}
