//! A caller's MCP servers outside any run.

use std::sync::Arc;
use std::time::Duration;

use yu_proto::Problem;
use yu_proto::v1::{
    CallMcpToolRequest, CallMcpToolResponse, Caller, DescribeMcpServerResponse, ListMcpServersResponse,
};

use super::Runs;
use super::admit::Admission;
use crate::mcp::Server;

impl Runs {
    pub fn mcp_servers(&self, caller: Option<Caller>) -> Result<ListMcpServersResponse, Problem> {
        let admission = self.as_for_a_run(caller)?;
        Ok(admission.mcp.list(admission.workspace.root(), &self.services.mcp_servers))
    }

    pub async fn describe_mcp_server(
        &self,
        caller: Option<Caller>,
        name: &str,
    ) -> Result<DescribeMcpServerResponse, Problem> {
        let _busy = self.viewer();
        let server = self.mcp_server(&self.as_for_a_run(caller)?, name)?;
        server.catalogue().await.map_err(|failure| failure.of(name))
    }

    pub async fn call_mcp_tool(&self, request: CallMcpToolRequest) -> Result<CallMcpToolResponse, Problem> {
        let CallMcpToolRequest { caller, server: name, tool, arguments } = request;
        let arguments =
            serde_json::from_str(if arguments.is_empty() { "{}" } else { &arguments }).map_err(|error| {
                Problem::invalid(format!("the arguments are no JSON object: {error}"))
                    .hint(r#"Write them like '{"text": "hello"}'."#)
            })?;
        let (_busy, admission) = (self.viewer(), self.as_for_a_run(caller)?);
        let server = self.mcp_server(&admission, &name)?;
        let tools = server.tools().await.map_err(|failure| failure.of(&name))?;
        if tools.iter().all(|known| known.name != tool) {
            return Err(Problem::not_found(format!("the MCP server `{name}` has no tool `{tool}`"))
                .hint(format!("`yuctl mcp tools {name}` lists them.")));
        }
        let limit = Duration::from_secs(admission.settings.mcp.call_seconds.get().into());
        let answer = server.call(&tool, arguments, limit).await.map_err(|failure| failure.of(&name))?;
        Ok(CallMcpToolResponse { text: answer.text, failed: answer.failed })
    }

    pub async fn stop_mcp_server(&self, caller: Option<Caller>, name: &str) -> Result<(), Problem> {
        let server = self.mcp_server(&self.as_for_a_run(caller)?, name)?;
        self.services.mcp_servers.stop(&server).await;
        Ok(())
    }

    fn mcp_server(&self, admission: &Admission, name: &str) -> Result<Arc<Server>, Problem> {
        admission.mcp.server(name, admission.workspace.root(), &self.services.mcp_servers)
    }
}
