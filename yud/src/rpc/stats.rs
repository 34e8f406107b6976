use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::stats_service_server::StatsService;
use yu_proto::v1::{GetStatsRequest, GetStatsResponse};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl StatsService for Service {
    async fn get_stats(&self, request: Request<GetStatsRequest>) -> Reply<GetStatsResponse> {
        Ok(Response::new(self.0.stats(request.get_ref())?))
    }
}
