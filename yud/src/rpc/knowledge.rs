use std::sync::Arc;

use futures::TryStreamExt;
use futures::stream::BoxStream;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status};
use yu_proto::v1::knowledge_service_server::KnowledgeService;
use yu_proto::v1::{
    GetKnowledgeStatusRequest, GetKnowledgeStatusResponse, IndexKnowledgeRequest, IndexKnowledgeResponse,
    SearchKnowledgeRequest, SearchKnowledgeResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl KnowledgeService for Service {
    type IndexKnowledgeStream = BoxStream<'static, Result<IndexKnowledgeResponse, Status>>;

    async fn index_knowledge(
        &self,
        request: Request<IndexKnowledgeRequest>,
    ) -> Reply<Self::IndexKnowledgeStream> {
        let progress = self.0.index_knowledge(request.into_inner())?;
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(progress).err_into())))
    }

    async fn search_knowledge(
        &self,
        request: Request<SearchKnowledgeRequest>,
    ) -> Reply<SearchKnowledgeResponse> {
        Ok(Response::new(SearchKnowledgeResponse {
            hits: self.0.search_knowledge(request.into_inner()).await?,
        }))
    }

    async fn get_knowledge_status(
        &self,
        request: Request<GetKnowledgeStatusRequest>,
    ) -> Reply<GetKnowledgeStatusResponse> {
        Ok(Response::new(self.0.knowledge_status(request.into_inner().project).await?))
    }
}
