use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::code_service_server::CodeService;
use yu_proto::v1::{
    FindDefinitionsRequest, FindDefinitionsResponse, FindReferencesRequest, FindReferencesResponse,
    OutlineRequest, OutlineResponse, RefactorRequest, RefactorResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl CodeService for Service {
    async fn outline(&self, request: Request<OutlineRequest>) -> Reply<OutlineResponse> {
        Ok(Response::new(OutlineResponse { symbols: self.0.outline(request.into_inner())? }))
    }

    async fn find_definitions(
        &self,
        request: Request<FindDefinitionsRequest>,
    ) -> Reply<FindDefinitionsResponse> {
        Ok(Response::new(self.0.find_definitions(request.into_inner())?))
    }

    async fn find_references(
        &self,
        request: Request<FindReferencesRequest>,
    ) -> Reply<FindReferencesResponse> {
        Ok(Response::new(self.0.find_references(request.into_inner()).await?))
    }

    async fn refactor(&self, request: Request<RefactorRequest>) -> Reply<RefactorResponse> {
        Ok(Response::new(self.0.refactor(request.into_inner()).await?))
    }
}
