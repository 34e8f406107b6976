//! Finding, copying and deleting sessions.

use std::ops::RangeInclusive;

use futures::{Stream, stream};
use yu_proto::Problem;
use yu_proto::v1::{
    self, Caller, GetSessionResponse, ListPoolsRequest, ListPoolsResponse, ListSessionsRequest,
    ListSessionsResponse, Pool, Session,
};

use super::{Page, Runs, admit, only, page, trust};
use crate::context::parse;
use crate::shorten::cut;
use crate::store::{self, Tables};

const LISTED: RangeInclusive<u32> = 20..=10_000;
const MAX_REMARK_BYTES: usize = 16 << 10;
const MAX_REMARKS: usize = 500;

impl Runs {
    pub fn create_session(&self, project: &v1::Project) -> Result<Session, Problem> {
        let (id, workspace) = (store::new_id(), trust::discover(project)?);
        self.services.store.write(|tables| tables.add_session(&id, &workspace.root().to_string_lossy()))?;
        self.find_session(&id)
    }

    pub fn sessions(&self, request: &ListSessionsRequest) -> Result<ListSessionsResponse, Problem> {
        let workspace = request.project.as_ref().map(trust::discover).transpose()?;
        let root = workspace.as_ref().map(|workspace| workspace.root().to_string_lossy());
        let words: Vec<String> = request.search.split_whitespace().map(Into::into).collect();
        let page = Page { size: request.page_size, token: &request.page_token, sizes: LISTED };
        let (sessions, next_page_token) = page.read(
            |session: &Session| (session.used_ms, session.session.clone()),
            |after, limit| {
                self.services.store.read(|tables| tables.sessions(root.as_deref(), &words, after, limit))
            },
        )?;
        Ok(ListSessionsResponse { sessions, next_page_token })
    }

    pub fn session(&self, name: &str) -> Result<GetSessionResponse, Problem> {
        let session = self.find_session(name)?;
        let mut remarks = self.services.store.read(|tables| tables.remarks(&session.session))?;
        remarks.drain(..remarks.len().saturating_sub(MAX_REMARKS));
        remarks.iter_mut().for_each(|remark| remark.text = cut(&remark.text, MAX_REMARK_BYTES, "…"));
        Ok(GetSessionResponse { session: Some(session), remarks })
    }

    /// The pool's messages and then the session's own, read one at a time.
    pub fn export_session(
        &self,
        name: &str,
    ) -> Result<impl Stream<Item = Result<String, Problem>> + use<>, Problem> {
        let (session, store) = (self.find_session(name)?.session, self.services.store.clone());
        let pool = store
            .read(|tables| tables.thread(&session)?.pool.map(|pool| tables.pool(&pool)).transpose())?
            .flatten();
        let first =
            pool.map(|pool| parse::<Vec<serde_json::Value>>(&pool.messages)).transpose()?.unwrap_or_default();
        let mut number = 0;
        let own = std::iter::from_fn(move || {
            let next = store.read(|tables| tables.message_after(&session, number)).transpose()?;
            Some(next.inspect(|(at, _)| number = *at).map(|(_, json)| json).map_err(Problem::from))
        });
        Ok(stream::iter(first.into_iter().map(|message| Ok(message.to_string())).chain(own)))
    }

    pub fn fork_session(&self, name: &str) -> Result<Session, Problem> {
        let (from, to) = (self.find_session(name)?.session, store::new_id());
        self.services.store.write(|tables| tables.fork_session(&from, &to))?;
        self.find_session(&to)
    }

    pub fn delete_session(&self, name: &str) -> Result<Session, Problem> {
        let session = self.find_session(name)?;
        self.refuse_unapplied_work(&session)?;
        self.refuse_member_session(&session.session)?;
        self.refuse_parked_team(&session.session)?;
        let active = self.active.lock();
        if let Some(run) = active.iter().find(|run| run.session == session.session) {
            let hint = format!("Wait for it, or end it with `yuctl cancel {}`.", run.run);
            return Err(
                Problem::precondition(format!("session {} has an active run", session.session)).hint(hint)
            );
        }
        self.services.store.erase(|tables| tables.delete_session(&session.session))?;
        self.services.prune_papers()?;
        Ok(session)
    }

    pub fn pools(&self, request: &ListPoolsRequest) -> Result<ListPoolsResponse, Problem> {
        let page = Page { size: request.page_size, token: &request.page_token, sizes: page::LARGE };
        let (pools, next_page_token) = page.read(
            |pool: &Pool| (pool.used_ms, pool.pool.clone()),
            |after, limit| self.services.store.read(|tables| tables.pools(after, limit)),
        )?;
        Ok(ListPoolsResponse { pools, next_page_token })
    }

    pub(super) fn find_session(&self, name: &str) -> Result<Session, Problem> {
        only(
            self.services.store.read(|tables| tables.sessions_named(name))?,
            "session",
            name,
            "yuctl session list --all",
        )
    }

    /// The session that a submission names, or with `latest` its workspace's most recent one.
    pub(super) fn session_to_continue(
        &self,
        caller: &Caller,
        name: Option<&str>,
        latest: bool,
    ) -> Result<Option<Session>, Problem> {
        if name.is_none() && !latest {
            return Ok(None);
        }
        let workspace = admit::workspace(caller)?;
        let root = workspace.root().to_string_lossy();
        let session = match name {
            Some(name) => self.find_session(name)?,
            None => self
                .services
                .store
                .read(|tables| tables.sessions(Some(&root), &[], None, 1))?
                .pop()
                .ok_or_else(|| {
                    Problem::not_found(format!("there is no session to continue in {root}"))
                        .hint("Leave out --continue.")
                })?,
        };
        if session.workspace != root {
            let cause = format!("session {} belongs to {}", session.session, session.workspace);
            return Err(Problem::invalid(cause).hint("Go to that folder, or name it with --workspace."));
        }
        self.refuse_unapplied_work(&session)?;
        Ok(Some(session))
    }

    /// The conversation speaks of changes that are not in the user's files, and that only its run can bring there.
    fn refuse_unapplied_work(&self, session: &Session) -> Result<(), Problem> {
        let docket = self.services.store.read(|tables| tables.docket(&session.session))?;
        if let Some(shipment) = docket.map(|docket| docket.shipment).filter(|it| !it.state().is_final()) {
            return Err(Problem::precondition("that session belongs to a shipment that is under way")
                .hint(format!("`yuctl ship abandon {}` ends it.", shipment.run)));
        }
        let unapplied = |tables: &Tables| tables.unapplied_worktree(&session.session);
        match self.services.store.read(unapplied)? {
            None => Ok(()),
            Some(run) => {
                Err(Problem::precondition(format!("run {run} of that session has work in a worktree"))
                    .hint(format!("Bring it into your files first, with `yuctl apply {run}`.")))
            }
        }
    }
}
