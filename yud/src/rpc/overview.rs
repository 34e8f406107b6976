use std::sync::Arc;

use futures::TryStreamExt;
use futures::stream::BoxStream;
use tonic::{Request, Response, Status};
use yu_proto::v1::overview_service_server::OverviewService;
use yu_proto::v1::{WatchOverviewRequest, WatchOverviewResponse};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl OverviewService for Service {
    type WatchOverviewStream = BoxStream<'static, Result<WatchOverviewResponse, Status>>;

    async fn watch_overview(
        &self,
        request: Request<WatchOverviewRequest>,
    ) -> Reply<Self::WatchOverviewStream> {
        Ok(Response::new(Box::pin(Arc::clone(&self.0).overviews(request.into_inner()).err_into())))
    }
}
