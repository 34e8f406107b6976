use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::mcp_service_server::McpService;
use yu_proto::v1::{
    CallMcpToolRequest, CallMcpToolResponse, DescribeMcpServerRequest, DescribeMcpServerResponse,
    ListMcpServersRequest, ListMcpServersResponse, StopMcpServerRequest, StopMcpServerResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl McpService for Service {
    async fn list_mcp_servers(
        &self,
        request: Request<ListMcpServersRequest>,
    ) -> Reply<ListMcpServersResponse> {
        Ok(Response::new(self.0.mcp_servers(request.into_inner().caller)?))
    }

    async fn describe_mcp_server(
        &self,
        request: Request<DescribeMcpServerRequest>,
    ) -> Reply<DescribeMcpServerResponse> {
        let DescribeMcpServerRequest { caller, server } = request.into_inner();
        Ok(Response::new(self.0.describe_mcp_server(caller, &server).await?))
    }

    async fn call_mcp_tool(&self, request: Request<CallMcpToolRequest>) -> Reply<CallMcpToolResponse> {
        Ok(Response::new(self.0.call_mcp_tool(request.into_inner()).await?))
    }

    async fn stop_mcp_server(&self, request: Request<StopMcpServerRequest>) -> Reply<StopMcpServerResponse> {
        let StopMcpServerRequest { caller, server } = request.into_inner();
        self.0.stop_mcp_server(caller, &server).await?;
        Ok(Response::new(StopMcpServerResponse {}))
    }
}
