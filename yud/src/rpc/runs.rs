use std::sync::Arc;

use futures::stream::{self, BoxStream};
use tonic::{Request, Response, Status};
use yu_proto::Problem;
use yu_proto::v1::run_service_server::RunService;
use yu_proto::v1::{
    CancelRequest, CancelResponse, ListAgentTypesRequest, ListAgentTypesResponse, ListRunsRequest,
    ListRunsResponse, ResumeRequest, ResumeResponse, RouteRequest, RouteResponse, SteerRequest,
    SteerResponse, SubmitRequest, SubmitResponse, WatchRequest, WatchResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl RunService for Service {
    type WatchStream = BoxStream<'static, Result<WatchResponse, Status>>;

    async fn submit(&self, request: Request<SubmitRequest>) -> Reply<SubmitResponse> {
        Ok(Response::new(SubmitResponse { started: Some(self.0.submit(request.into_inner()).await?) }))
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        let viewer = (self.0.viewer(), self.0.follow(request.into_inner())?);
        let items = stream::try_unfold(viewer, |(attached, mut follower)| async {
            let item = follower.next().await.map_err(Problem::from)?;
            Ok(item.map(|item| (WatchResponse { item: Some(item) }, (attached, follower))))
        });
        Ok(Response::new(Box::pin(items)))
    }

    async fn resume(&self, request: Request<ResumeRequest>) -> Reply<ResumeResponse> {
        Ok(Response::new(self.0.resume_in_order(request.into_inner()).await?))
    }

    async fn steer(&self, request: Request<SteerRequest>) -> Reply<SteerResponse> {
        let SteerRequest { run, text } = request.get_ref();
        Ok(Response::new(SteerResponse { run: Some(self.0.steer(run, text)?) }))
    }

    async fn route(&self, request: Request<RouteRequest>) -> Reply<RouteResponse> {
        let (routed, unclear) = self.0.route(request.into_inner())?;
        Ok(Response::new(RouteResponse { routed: Some(routed), unclear }))
    }

    async fn list_agent_types(
        &self,
        request: Request<ListAgentTypesRequest>,
    ) -> Reply<ListAgentTypesResponse> {
        let types = self.0.agent_types(&request.into_inner().caller.unwrap_or_default())?;
        Ok(Response::new(ListAgentTypesResponse { types }))
    }

    async fn cancel(&self, request: Request<CancelRequest>) -> Reply<CancelResponse> {
        Ok(Response::new(CancelResponse { run: Some(self.0.cancel(&request.get_ref().run).await?) }))
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Reply<ListRunsResponse> {
        Ok(Response::new(self.0.list(request.get_ref())?))
    }
}
