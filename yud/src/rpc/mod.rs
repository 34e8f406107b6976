//! The gRPC services. They translate and delegate; no other module knows the transport.

mod approvals;
mod changes;
mod code;
mod daemon;
mod knowledge;
mod mcp;
mod memory;
mod overview;
mod profile;
mod runs;
mod sessions;
mod setup;
mod ship;
mod standard;
mod stats;
mod teams;
mod trace;
mod web;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio_stream::wrappers::UnixListenerStream;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::Server;
use yu_proto::v1::approval_service_server::ApprovalServiceServer;
use yu_proto::v1::change_service_server::ChangeServiceServer;
use yu_proto::v1::code_service_server::CodeServiceServer;
use yu_proto::v1::daemon_service_server::DaemonServiceServer;
use yu_proto::v1::knowledge_service_server::KnowledgeServiceServer;
use yu_proto::v1::mcp_service_server::McpServiceServer;
use yu_proto::v1::memory_service_server::MemoryServiceServer;
use yu_proto::v1::overview_service_server::OverviewServiceServer;
use yu_proto::v1::profile_service_server::ProfileServiceServer;
use yu_proto::v1::run_service_server::RunServiceServer;
use yu_proto::v1::session_service_server::SessionServiceServer;
use yu_proto::v1::setup_service_server::SetupServiceServer;
use yu_proto::v1::ship_service_server::ShipServiceServer;
use yu_proto::v1::stats_service_server::StatsServiceServer;
use yu_proto::v1::team_service_server::TeamServiceServer;
use yu_proto::v1::trace_service_server::TraceServiceServer;
use yu_proto::v1::web_service_server::WebServiceServer;
use yu_proto::{MAX_MESSAGE_BYTES, Paths, Problem};

use crate::runs::Runs;

/// How long viewers get to read the last events once the runs have stopped.
const GRACE: Duration = Duration::from_secs(1);

/// Serves the daemon's own user until the runs have stopped.
pub async fn serve(listener: UnixListener, paths: &Paths, runs: Arc<Runs>) -> anyhow::Result<()> {
    let server = Server::builder()
        .add_routes(standard::routes(Arc::clone(&runs)).await)
        .add_service(ApprovalServiceServer::new(approvals::Service(Arc::clone(&runs))))
        .add_service(ChangeServiceServer::new(changes::Service(Arc::clone(&runs))))
        .add_service(CodeServiceServer::new(code::Service(Arc::clone(&runs))))
        .add_service(McpServiceServer::new(mcp::Service(Arc::clone(&runs))))
        .add_service(MemoryServiceServer::new(memory::Service(Arc::clone(&runs))))
        .add_service(ProfileServiceServer::new(profile::Service(Arc::clone(&runs))))
        .add_service(WebServiceServer::new(web::Service(Arc::clone(&runs))))
        .add_service(KnowledgeServiceServer::new(knowledge::Service(Arc::clone(&runs))))
        .add_service(OverviewServiceServer::new(overview::Service(Arc::clone(&runs))))
        .add_service(SessionServiceServer::new(sessions::Service(Arc::clone(&runs))))
        .add_service(SetupServiceServer::new(setup::Service(paths.clone())))
        .add_service(
            ShipServiceServer::new(ship::Service(Arc::clone(&runs)))
                .max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(StatsServiceServer::new(stats::Service(Arc::clone(&runs))))
        .add_service(TeamServiceServer::new(teams::Service(Arc::clone(&runs))))
        .add_service(TraceServiceServer::new(trace::Service(Arc::clone(&runs))))
        .add_service(DaemonServiceServer::new(daemon::Service::new(paths, Arc::clone(&runs))))
        .add_service(
            RunServiceServer::new(runs::Service(Arc::clone(&runs)))
                .max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .serve_with_incoming_shutdown(from_owner(listener), runs.stopped());
    let overdue = async {
        runs.stopped().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = server => Ok(served?),
        () = overdue => Ok(()),
    }
}

/// Tells the clients that wait on an activated socket why there will be no daemon.
pub async fn refuse(listener: UnixListener, problem: Problem) {
    let refusal = DaemonServiceServer::new(daemon::Refusal(problem));
    let server = Server::builder().serve_with_incoming(refusal, from_owner(listener));
    let _ = tokio::time::timeout(GRACE, server).await;
}

fn from_owner(listener: UnixListener) -> impl Stream<Item = std::io::Result<UnixStream>> {
    let owner = rustix::process::geteuid().as_raw();
    UnixListenerStream::new(listener).filter(move |accepted| {
        accepted.as_ref().is_ok_and(|peer| peer.peer_cred().is_ok_and(|peer| peer.uid() == owner))
    })
}

type Reply<T> = Result<tonic::Response<T>, tonic::Status>;
