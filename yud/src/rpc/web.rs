use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::web_service_server::WebService;
use yu_proto::v1::{FetchPageRequest, FetchPageResponse, SearchWebRequest, SearchWebResponse};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl WebService for Service {
    async fn search_web(&self, request: Request<SearchWebRequest>) -> Reply<SearchWebResponse> {
        Ok(Response::new(SearchWebResponse { results: self.0.search_web(request.into_inner()).await? }))
    }

    async fn fetch_page(&self, request: Request<FetchPageRequest>) -> Reply<FetchPageResponse> {
        Ok(Response::new(self.0.fetch_page(request.into_inner()).await?))
    }
}
