use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::daemon_service_server::DaemonService;
use yu_proto::v1::{GetStatusRequest, GetStatusResponse, StopRequest, StopResponse};
use yu_proto::{Paths, Problem, VERSION};

use super::Reply;
use crate::runs::Runs;
use crate::store::now_ms;
use crate::systemd;

pub struct Service {
    runs: Arc<Runs>,
    status: GetStatusResponse,
}

impl Service {
    pub fn new(paths: &Paths, runs: Arc<Runs>) -> Self {
        let status = GetStatusResponse {
            pid: std::process::id(),
            version: VERSION.into(),
            socket: paths.socket().to_string_lossy().into(),
            active_runs: 0,
            started_ms: now_ms(),
        };
        Self { runs, status }
    }
}

#[tonic::async_trait]
impl DaemonService for Service {
    async fn get_status(&self, _: Request<GetStatusRequest>) -> Reply<GetStatusResponse> {
        Ok(Response::new(GetStatusResponse {
            active_runs: self.runs.active_count() as u32,
            ..self.status.clone()
        }))
    }

    async fn stop(&self, request: Request<StopRequest>) -> Reply<StopResponse> {
        if request.get_ref().only_if_idle && !self.runs.stop_if_idle() {
            return Ok(Response::new(StopResponse { busy: true, interrupted_runs: 0 }));
        }
        systemd::stopping();
        Ok(Response::new(StopResponse { busy: false, interrupted_runs: self.runs.stop() as u32 }))
    }
}

/// Stands in for a daemon that could not start, to tell clients why.
pub struct Refusal(pub Problem);

#[tonic::async_trait]
impl DaemonService for Refusal {
    async fn get_status(&self, _: Request<GetStatusRequest>) -> Reply<GetStatusResponse> {
        Err(self.0.clone().about("the daemon did not start").into())
    }

    async fn stop(&self, _: Request<StopRequest>) -> Reply<StopResponse> {
        Ok(Response::new(StopResponse::default()))
    }
}
