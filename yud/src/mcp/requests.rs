//! What can be asked of a server.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, ErrorCode, GetPromptRequestParams, JsonObject, Prompt, PromptArgument,
    ReadResourceRequestParams, ServerCapabilities, Tool,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use yu_proto::v1::{DescribeMcpServerResponse, McpPrompt, McpResource, McpTool};

use super::{Answer, Failure, Server, content};

/// A list that goes on after this many pages is taken to be endless.
const MAX_PAGES: usize = 1_000;

impl Server {
    /// Asked afresh each time, because a server may change its tools and what they are marked as.
    pub async fn tools(self: &Arc<Self>) -> Result<Vec<McpTool>, Failure> {
        let tools = self.look(|peer| async move { peer.list_all_tools_with_max_pages(MAX_PAGES).await });
        Ok(tools.await?.items.into_iter().map(|tool| self.tool(tool)).collect())
    }

    pub async fn catalogue(self: &Arc<Self>) -> Result<DescribeMcpServerResponse, Failure> {
        self.look(|peer| async move {
            let info = peer.peer_info();
            let has = |kind: fn(&ServerCapabilities) -> bool| {
                info.as_ref().is_some_and(|info| kind(&info.capabilities))
            };
            let has_resources = has(|offered| offered.resources.is_some());
            let has_prompts = has(|offered| offered.prompts.is_some());
            let tools = listed(true, peer.list_all_tools_with_max_pages(MAX_PAGES)).await?;
            let fixed = listed(has_resources, peer.list_all_resources_with_max_pages(MAX_PAGES)).await?;
            let templates =
                listed(has_resources, peer.list_all_resource_templates_with_max_pages(MAX_PAGES)).await?;
            let prompts = listed(has_prompts, peer.list_all_prompts_with_max_pages(MAX_PAGES)).await?;

            let fixed = fixed.into_iter().map(|one| (one.uri, one.description.unwrap_or(one.name)));
            let templates =
                templates.into_iter().map(|one| (one.uri_template, one.description.unwrap_or(one.name)));
            let resource = |(uri, words): (String, String)| McpResource {
                uri: self.hide(&uri),
                description: self.hide(&words),
            };
            Ok(DescribeMcpServerResponse {
                instructions: self
                    .hide(info.as_ref().and_then(|info| info.instructions.as_deref()).unwrap_or_default()),
                tools: tools.into_iter().map(|tool| self.tool(tool)).collect(),
                resources: fixed.chain(templates).map(resource).collect(),
                prompts: prompts.into_iter().map(|prompt| self.prompt(prompt)).collect(),
            })
        })
        .await
    }

    /// Never repeated, since it may have taken effect.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: JsonObject,
        limit: Duration,
    ) -> Result<Answer, Failure> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.ask(limit, |peer| async move { peer.call_tool(request).await }).await?;
        Ok(content::of_call(&result, &self.launch.secrets))
    }

    pub async fn read(self: &Arc<Self>, uri: &str) -> Result<Answer, Failure> {
        let read =
            self.look(|peer| async move { peer.read_resource(ReadResourceRequestParams::new(uri)).await });
        Ok(content::of_resource(&read.await?, &self.launch.secrets))
    }

    pub async fn fill_in(self: &Arc<Self>, prompt: &str, arguments: JsonObject) -> Result<Answer, Failure> {
        // The protocol takes only text here, and a model may give a number.
        let as_text = |value: Value| if value.is_string() { value } else { value.to_string().into() };
        let arguments = arguments.into_iter().map(|(name, value)| (name, as_text(value))).collect();
        let request = &GetPromptRequestParams::new(prompt).with_arguments(arguments);
        let filled = self.look(|peer| async move { peer.get_prompt(request.clone()).await }).await?;
        Ok(content::of_prompt(&filled, &self.launch.secrets))
    }

    /// For a request that changes nothing. It is made again if the connection had gone stale.
    async fn look<T, F: Future<Output = Result<T, ServiceError>>>(
        self: &Arc<Self>,
        request: impl Fn(Peer<RoleClient>) -> F,
    ) -> Result<T, Failure> {
        match self.ask(self.launch.patience, &request).await {
            Err(Failure::Lost(_)) => {}
            answered => return answered,
        }
        self.ask(self.launch.patience, &request).await
    }

    fn tool(&self, tool: Tool) -> McpTool {
        let mut schema = Arc::unwrap_or_clone(tool.input_schema);
        schema.shift_remove("$schema");
        McpTool {
            name: tool.name.into(),
            description: self.hide(tool.description.as_deref().unwrap_or_default()),
            schema: Some(self.hide(&Value::from(schema).to_string())),
            read_only: tool.annotations.and_then(|marks| marks.read_only_hint) == Some(true),
        }
    }

    fn prompt(&self, prompt: Prompt) -> McpPrompt {
        let name = |one: PromptArgument| one.name + if one.required == Some(true) { "" } else { "?" };
        McpPrompt {
            name: prompt.name,
            description: self.hide(prompt.description.as_deref().unwrap_or_default()),
            arguments: prompt.arguments.into_iter().flatten().map(name).collect(),
        }
    }

    fn hide(&self, text: &str) -> String {
        self.launch.secrets.hide(text)
    }
}

/// Servers often offer a kind of thing without every method for it.
async fn listed<T>(
    is_offered: bool,
    list: impl Future<Output = Result<rmcp::service::MergedList<T>, ServiceError>>,
) -> Result<Vec<T>, ServiceError> {
    if !is_offered {
        return Ok(Vec::new());
    }
    match list.await {
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(Vec::new()),
        listed => listed.map(|list| list.items),
    }
}
