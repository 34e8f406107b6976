use std::sync::Arc;

use futures::TryStreamExt;
use futures::stream::BoxStream;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};
use yu_proto::v1::trace_service_server::TraceService;
use yu_proto::v1::{CatchUpRequest, CatchUpResponse, TraceRequest, TraceResponse};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl TraceService for Service {
    type TraceStream = BoxStream<'static, Result<TraceResponse, Status>>;
    type CatchUpStream = BoxStream<'static, Result<CatchUpResponse, Status>>;

    async fn trace(&self, request: Request<TraceRequest>) -> Reply<Self::TraceStream> {
        Ok(Response::new(Box::pin(block_in_place(|| self.0.trace(request.get_ref()))?.err_into())))
    }

    async fn catch_up(&self, request: Request<CatchUpRequest>) -> Reply<Self::CatchUpStream> {
        let events = self.0.catch_up(request.into_inner());
        Ok(Response::new(Box::pin(events.map_ok(|event| CatchUpResponse { event: Some(event) }).err_into())))
    }
}
