use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::approval_service_server::ApprovalService;
use yu_proto::v1::{
    DecideRequest, DecideResponse, GetTrustRequest, GetTrustResponse, ListApprovalsRequest,
    ListApprovalsResponse, RevokeTrustRequest, RevokeTrustResponse, TrustRequest, TrustResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl ApprovalService for Service {
    async fn list_approvals(&self, _: Request<ListApprovalsRequest>) -> Reply<ListApprovalsResponse> {
        Ok(Response::new(ListApprovalsResponse { approvals: self.0.inbox().list() }))
    }

    async fn decide(&self, request: Request<DecideRequest>) -> Reply<DecideResponse> {
        self.0.inbox().decide(request.get_ref())?;
        Ok(Response::new(DecideResponse {}))
    }

    async fn get_trust(&self, request: Request<GetTrustRequest>) -> Reply<GetTrustResponse> {
        Ok(Response::new(self.0.trust_of(&request.into_inner().project.unwrap_or_default())?))
    }

    async fn trust(&self, request: Request<TrustRequest>) -> Reply<TrustResponse> {
        let TrustRequest { project, digest } = request.into_inner();
        self.0.trust(&project.unwrap_or_default(), &digest)?;
        Ok(Response::new(TrustResponse {}))
    }

    async fn revoke_trust(&self, request: Request<RevokeTrustRequest>) -> Reply<RevokeTrustResponse> {
        self.0.revoke_trust(&request.into_inner().project.unwrap_or_default())?;
        Ok(Response::new(RevokeTrustResponse {}))
    }
}
