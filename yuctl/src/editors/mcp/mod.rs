//! `yuctl mcp serve`: yu's agents as tools for another agent, on standard input and output.

mod attend;
mod tools;

use std::borrow::Cow;
use std::process::ExitCode;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, serve_server};
use yu_proto::v1::RunOptions;
use yu_proto::{Problem, VERSION};

use super::in_words;

type Context = RequestContext<RoleServer>;

const INSTRUCTIONS: &str = "yu is a coding agent on DeepSeek, which costs little. Hand it whole tasks with `run`. It works in \
    a sandbox on the user's files, and its outcome is `verified` only if the project's checks passed on exactly the final files.";

/// Serves until the client closes standard input. Its runs go on after that.
pub async fn serve(options: RunOptions) -> crate::Result<ExitCode> {
    match serve_server(Shim { options }, rmcp::transport::stdio_pipes()).await {
        Ok(serving) => drop(serving.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => {
            return Err(Problem::internal(format!("the MCP client did not connect: {error}")).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

struct Shim {
    /// From the command line. Only there can the sandbox or the asking be changed.
    options: RunOptions,
}

impl ServerHandler for Shim {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
            .with_server_info(Implementation::new("yu", VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    /// Later ones cannot put a question in the middle of a call.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE).into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let called =
            tools::call(&request.name, request.arguments.unwrap_or_default(), &self.options, &context).await;
        let result = called
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None))?;
        // As a result, a problem reaches the calling model, which can act on it.
        Ok(result
            .unwrap_or_else(|problem| CallToolResult::error(vec![ContentBlock::text(in_words(&problem))]))
            .into())
    }
}
