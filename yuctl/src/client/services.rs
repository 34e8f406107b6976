//! The daemon's services, and the two ways to call their methods.

use tonic::transport::Channel;
use yu_proto::{MAX_MESSAGE_BYTES, v1};

use super::Client;

macro_rules! services {
    ($($name:ident: $module:ident::$service:ident,)*) => {
        /// A call that is made directly on one of these starts no daemon.
        impl Client {$(
            pub fn $name(&self) -> v1::$module::$service<Channel> {
                v1::$module::$service::new(self.channel.clone())
                    .max_decoding_message_size(MAX_MESSAGE_BYTES)
                    .max_encoding_message_size(MAX_MESSAGE_BYTES)
            }
        )*}
    };
}

services! {
    approvals: approval_service_client::ApprovalServiceClient,
    changes: change_service_client::ChangeServiceClient,
    code: code_service_client::CodeServiceClient,
    daemon: daemon_service_client::DaemonServiceClient,
    knowledge: knowledge_service_client::KnowledgeServiceClient,
    mcp: mcp_service_client::McpServiceClient,
    memory: memory_service_client::MemoryServiceClient,
    profile: profile_service_client::ProfileServiceClient,
    runs: run_service_client::RunServiceClient,
    sessions: session_service_client::SessionServiceClient,
    ships: ship_service_client::ShipServiceClient,
    stats: stats_service_client::StatsServiceClient,
    teams: team_service_client::TeamServiceClient,
    traces: trace_service_client::TraceServiceClient,
    web: web_service_client::WebServiceClient,
}

/// `call!(client, runs.submit(request)).await` is that method through [`Client::call`].
macro_rules! call {
    ($client:expr, $service:ident.$method:ident($request:expr) $(,)?) => {
        $client.call($request, |client, request| async move { client.$service().$method(request).await })
    };
}

/// `all_pages!(client, runs.list_runs(request).runs).await` gathers that field of every page.
macro_rules! all_pages {
    ($client:expr, $service:ident.$method:ident($request:expr).$items:ident $(,)?) => {
        async {
            let (client, mut request, mut all) = (&mut $client, $request, Vec::new());
            loop {
                let page = $crate::client::call!(client, $service.$method(request.clone())).await?;
                all.extend(page.$items);
                request.page_token = page.next_page_token;
                if request.page_token.is_empty() {
                    return Ok::<_, yu_proto::Problem>(all);
                }
            }
        }
    };
}

pub(crate) use {all_pages, call};
