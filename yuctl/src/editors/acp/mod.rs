//! `yuctl acp`: the Agent Client Protocol on standard input and output.

mod diffs;
mod input;
mod permission;
mod session;
mod updates;

use std::collections::HashMap;
use std::path::Path;
use std::process::ExitCode;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, CloseSessionRequest, CloseSessionResponse, Implementation,
    InitializeRequest, InitializeResponse, ListSessionsRequest, ListSessionsResponse, LoadSessionRequest,
    LoadSessionResponse, McpCapabilities, McpServer, NewSessionRequest, NewSessionResponse,
    PromptCapabilities, PromptRequest, SessionCapabilities, SessionCloseCapabilities, SessionId, SessionInfo,
    SessionListCapabilities, SessionMode, SessionModeState, SetSessionModeRequest, SetSessionModeResponse,
};
use agent_client_protocol::{
    Agent, ByteStreams, Error, ErrorCode, on_receive_notification, on_receive_request,
};
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use yu_proto::v1::{self, Asking, Caller, RunOptions};
use yu_proto::{Problem, VERSION};

use super::in_words;
use crate::caller;
use crate::client::{Choice, choose_session, connect};
use session::{Order, Session};

type Editor = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;

const LISTED_SESSIONS: u32 = 200;

/// The id, the name, the description and the meaning of each.
const MODES: [(&str, &str, &str, Asking); 3] = [
    ("default", "Sandbox", "Ask only to go beyond the sandbox", Asking::Unspecified),
    ("ask", "Always ask", "Ask before every command and every edit", Asking::Always),
    ("yes", "Never ask", "Grant every request", Asking::Never),
];

/// Serves until the editor closes standard input. Its runs go on after that.
pub async fn serve(options: RunOptions) -> crate::Result<ExitCode> {
    let shim = Shim { options, sessions: Mutex::default() };
    let streams = ByteStreams::new(tokio::io::stdout().compat_write(), tokio::io::stdin().compat());
    Agent
        .v1()
        .name("yu")
        .on_receive_request(
            async |_: InitializeRequest, reply, _| reply.respond(greeting()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, reply, editor| {
                reply.respond_with_result(shim.create(request, editor).await.map_err(error))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, reply, editor| {
                reply.respond_with_result(shim.load(request, editor).await.map_err(error))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ListSessionsRequest, reply, _| {
                reply.respond_with_result(list(request).await.map_err(error))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, reply, _| {
                reply.respond_with_result(shim.set_mode(request).await.map_err(error))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, reply, _| match shim.session(&request.session_id).await {
                Ok(session) => session
                    .send(Order::Prompt(request.prompt, Box::new(reply)))
                    .map_err(|_| Error::internal_error()),
                Err(problem) => reply.respond_with_error(error(problem)),
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, reply, _| {
                shim.cancel(&request.session_id).await;
                shim.sessions.lock().await.remove(&request.session_id);
                reply.respond(CloseSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notice: CancelNotification, _| {
                shim.cancel(&notice.session_id).await;
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(streams)
        .await
        .map_err(|error| Problem::internal(format!("lost the editor: {error}")))?;
    Ok(ExitCode::SUCCESS)
}

struct Shim {
    /// From the command line, for every session.
    options: RunOptions,
    sessions: Mutex<HashMap<SessionId, UnboundedSender<Order>>>,
}

impl Shim {
    async fn create(
        &self,
        request: NewSessionRequest,
        editor: Editor,
    ) -> Result<NewSessionResponse, Problem> {
        let id = SessionId::from(choose_session(&request.cwd, Choice::New).await?.session);
        let session = self.open(&id, &request.cwd, &request.mcp_servers, editor).await?;
        self.sessions.lock().await.insert(id.clone(), session.start());
        Ok(NewSessionResponse::new(id).modes(self.modes()))
    }

    async fn load(
        &self,
        request: LoadSessionRequest,
        editor: Editor,
    ) -> Result<LoadSessionResponse, Problem> {
        let id = request.session_id;
        choose_session(&request.cwd, Choice::Named(id.to_string())).await?;
        let mut session = self.open(&id, &request.cwd, &request.mcp_servers, editor).await?;
        session.replay().await?;
        self.sessions.lock().await.insert(id, session.start());
        Ok(LoadSessionResponse::new().modes(self.modes()))
    }

    async fn open(
        &self,
        id: &SessionId,
        folder: &Path,
        servers: &[McpServer],
        editor: Editor,
    ) -> Result<Session, Problem> {
        let caller =
            Caller { attended: true, mcp_config: input::mcp_config(servers), ..caller::caller(folder)? };
        Session::open(id.clone(), caller, self.options.clone(), editor).await
    }

    fn modes(&self) -> SessionModeState {
        let current = MODES.iter().find(|mode| mode.3 == self.options.asking()).unwrap_or(&MODES[0]);
        let all = MODES.map(|(id, name, description, _)| SessionMode::new(id, name).description(description));
        SessionModeState::new(current.0, all.into())
    }

    async fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse, Problem> {
        let wanted = request.mode_id.to_string();
        let mode = MODES.iter().find(|mode| mode.0 == wanted);
        let asking = mode.ok_or_else(|| Problem::invalid(format!("there is no mode `{wanted}`")))?.3;
        self.session(&request.session_id).await?.send(Order::Ask(asking)).ok();
        Ok(SetSessionModeResponse::new())
    }

    async fn cancel(&self, id: &SessionId) {
        if let Ok(session) = self.session(id).await {
            session.send(Order::Cancel).ok();
        }
    }

    async fn session(&self, id: &SessionId) -> Result<UnboundedSender<Order>, Problem> {
        let open = self.sessions.lock().await.get(id).cloned();
        open.ok_or_else(|| {
            Problem::not_found(format!("the session `{id}` is not open")).hint("Load it, or start one.")
        })
    }
}

fn greeting() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("yu", VERSION))
}

async fn list(request: ListSessionsRequest) -> Result<ListSessionsResponse, Problem> {
    let project = request.cwd.as_deref().map(caller::project).transpose()?;
    let wanted = v1::ListSessionsRequest { project, page_size: LISTED_SESSIONS, ..Default::default() };
    let describe = |session: v1::Session| {
        let folder = request.cwd.clone().unwrap_or_else(|| session.workspace.into());
        SessionInfo::new(session.session, folder).title(session.title)
    };
    Ok(ListSessionsResponse::new(
        connect().await?.list_sessions(wanted).await?.into_iter().map(describe).collect(),
    ))
}

fn error(problem: Problem) -> Error {
    let code = match problem.code {
        tonic::Code::InvalidArgument | tonic::Code::FailedPrecondition => ErrorCode::INVALID_PARAMS,
        tonic::Code::NotFound => ErrorCode::RESOURCE_NOT_FOUND,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    Error::new(code, in_words(&problem))
}
