use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::daemon_service_server::DaemonService;
use yu_proto::v1::{GetStatusRequest, GetStatusResponse, StopRequest, StopResponse};
use yu_proto::{Paths, VERSION};

use super::Reply;
use crate::runs::Runs;
use crate::store::now_ms;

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

    async fn stop(&self, _: Request<StopRequest>) -> Reply<StopResponse> {
        Ok(Response::new(StopResponse { interrupted_runs: self.runs.stop() as u32 }))
    }
}
