use std::sync::Arc;

use futures::TryStreamExt;
use futures::stream::{self, BoxStream};
use tonic::{Request, Response, Status};
use yu_proto::v1::session_service_server::SessionService;
use yu_proto::v1::{
    CreateSessionRequest, CreateSessionResponse, DeleteSessionRequest, DeleteSessionResponse,
    ExportSessionRequest, ExportSessionResponse, ForkSessionRequest, ForkSessionResponse, GetSessionRequest,
    GetSessionResponse, ListPoolsRequest, ListPoolsResponse, ListSessionsRequest, ListSessionsResponse,
    WatchResponse, WatchSessionRequest, WatchSessionResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl SessionService for Service {
    type ExportSessionStream = BoxStream<'static, Result<ExportSessionResponse, Status>>;
    type WatchSessionStream = BoxStream<'static, Result<WatchSessionResponse, Status>>;

    async fn create_session(&self, request: Request<CreateSessionRequest>) -> Reply<CreateSessionResponse> {
        let session = self.0.create_session(&request.into_inner().project.unwrap_or_default())?;
        Ok(Response::new(CreateSessionResponse { session: Some(session) }))
    }

    async fn list_sessions(&self, request: Request<ListSessionsRequest>) -> Reply<ListSessionsResponse> {
        Ok(Response::new(self.0.sessions(request.get_ref())?))
    }

    async fn get_session(&self, request: Request<GetSessionRequest>) -> Reply<GetSessionResponse> {
        Ok(Response::new(self.0.session(&request.get_ref().session)?))
    }

    async fn export_session(
        &self,
        request: Request<ExportSessionRequest>,
    ) -> Reply<Self::ExportSessionStream> {
        let messages = self.0.export_session(&request.get_ref().session)?;
        Ok(Response::new(Box::pin(messages.map_ok(|json| ExportSessionResponse { json }).err_into())))
    }

    async fn fork_session(&self, request: Request<ForkSessionRequest>) -> Reply<ForkSessionResponse> {
        Ok(Response::new(ForkSessionResponse {
            session: Some(self.0.fork_session(&request.get_ref().session)?),
        }))
    }

    async fn delete_session(&self, request: Request<DeleteSessionRequest>) -> Reply<DeleteSessionResponse> {
        Ok(Response::new(DeleteSessionResponse {
            session: Some(self.0.delete_session(&request.get_ref().session)?),
        }))
    }

    async fn watch_session(&self, request: Request<WatchSessionRequest>) -> Reply<Self::WatchSessionStream> {
        let viewer = (self.0.viewer(), self.0.follow_session(request.get_ref())?);
        let items = stream::try_unfold(viewer, |(attached, mut follower)| async {
            let response = |item| WatchSessionResponse { of_run: Some(WatchResponse { item: Some(item) }) };
            Ok(follower.next().await?.map(|item| (response(item), (attached, follower))))
        });
        Ok(Response::new(Box::pin(items)))
    }

    async fn list_pools(&self, request: Request<ListPoolsRequest>) -> Reply<ListPoolsResponse> {
        Ok(Response::new(self.0.pools(request.get_ref())?))
    }
}
