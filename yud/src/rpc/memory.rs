use std::sync::Arc;

use tokio::task::block_in_place;
use tonic::{Request, Response};
use yu_proto::Problem;
use yu_proto::v1::memory_service_server::MemoryService;
use yu_proto::v1::{
    DeleteFactRequest, DeleteFactResponse, GetWorkingStateRequest, GetWorkingStateResponse, ListFactsRequest,
    ListFactsResponse, ListRecentRunsRequest, ListRecentRunsResponse, SearchMemoryRequest,
    SearchMemoryResponse, SetFactRequest, SetFactResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl MemoryService for Service {
    async fn set_fact(&self, request: Request<SetFactRequest>) -> Reply<SetFactResponse> {
        Ok(Response::new(SetFactResponse {
            fact: Some(block_in_place(|| self.0.set_fact(request.get_ref()))?),
        }))
    }

    async fn delete_fact(&self, request: Request<DeleteFactRequest>) -> Reply<DeleteFactResponse> {
        Ok(Response::new(DeleteFactResponse { fact: Some(self.0.delete_fact(request.get_ref())?) }))
    }

    async fn list_facts(&self, request: Request<ListFactsRequest>) -> Reply<ListFactsResponse> {
        let ListFactsRequest { project, page_size, page_token } = request.into_inner();
        Ok(Response::new(
            self.0.memory(project.as_ref())?.page(page_size, &page_token).map_err(Problem::from)?,
        ))
    }

    async fn list_recent_runs(
        &self,
        request: Request<ListRecentRunsRequest>,
    ) -> Reply<ListRecentRunsResponse> {
        let ListRecentRunsRequest { project, limit } = request.into_inner();
        let runs = self.0.memory(Some(&project.unwrap_or_default()))?.recent(limit).map_err(Problem::from)?;
        Ok(Response::new(ListRecentRunsResponse { runs }))
    }

    async fn search_memory(&self, request: Request<SearchMemoryRequest>) -> Reply<SearchMemoryResponse> {
        let SearchMemoryRequest { project, query } = request.into_inner();
        let memory = self.0.memory(project.as_ref())?;
        Ok(Response::new(block_in_place(|| memory.search(&query)).map_err(Problem::from)?))
    }

    async fn get_working_state(
        &self,
        request: Request<GetWorkingStateRequest>,
    ) -> Reply<GetWorkingStateResponse> {
        Ok(Response::new(GetWorkingStateResponse {
            state: Some(self.0.working_state(&request.get_ref().session)?),
        }))
    }
}
