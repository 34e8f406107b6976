//! A client's questions about code, and its refactorings.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{
    Caller, CodeSymbol, FindDefinitionsRequest, FindDefinitionsResponse, FindReferencesRequest,
    FindReferencesResponse, Outcome, OutlineRequest, RefactorRequest, RefactorResponse, RunKind, RunResult,
    Started, StopReason,
};

use super::Runs;
use super::admit::Admission;
use super::drive::conclude;
use crate::code::{Codebase, Proposal};
use crate::events::Stop;
use crate::store;
use crate::workspace::{Changes, FileEdit, Files, Refusal};

impl Runs {
    pub fn outline(&self, request: OutlineRequest) -> Result<Vec<CodeSymbol>, Problem> {
        self.codebase(request.caller)?.outline(&request.path)
    }

    pub fn find_definitions(
        &self,
        request: FindDefinitionsRequest,
    ) -> Result<FindDefinitionsResponse, Problem> {
        self.codebase(request.caller)?.definitions(&request.symbol.unwrap_or_default())
    }

    pub async fn find_references(
        &self,
        request: FindReferencesRequest,
    ) -> Result<FindReferencesResponse, Problem> {
        let (_busy, codebase) = (self.viewer(), self.codebase(request.caller)?);
        codebase.references(&request.symbol.unwrap_or_default(), request.only_calls).await
    }

    pub async fn refactor(self: &Arc<Self>, request: RefactorRequest) -> Result<RefactorResponse, Problem> {
        let refactoring = request.refactoring.ok_or_else(|| Problem::invalid("no refactoring is named"))?;
        let (_busy, admission) = (self.viewer(), self.as_for_a_run(request.caller)?);
        let Proposal { title, edits, notes } =
            admission.codebase(&self.services).propose(&refactoring).await?;
        let changes = block_in_place(|| edits.iter().map(FileEdit::describe).collect());
        let run = if request.dry_run { String::new() } else { self.make(&admission, &title, edits).await? };
        Ok(RefactorResponse { run, title, changes, notes })
    }

    /// Makes the edits in a run of their own, so that `diff` and `undo` know them, and returns its id.
    async fn make(
        self: &Arc<Self>,
        admission: &Admission,
        title: &str,
        edits: Vec<FileEdit>,
    ) -> Result<String, Problem> {
        let (session, workspace) = (store::new_id(), admission.workspace.root().to_string_lossy());
        let started = Started {
            session: session.clone(),
            task: title.into(),
            workspace: workspace.to_string(),
            ..Started::default()
        };
        let (started, slot) =
            self.register(store::new_id(), &session, Kind::Started(started), |tables, run| {
                tables.add_session(&session, &workspace)?;
                tables.add_run(run, &session, RunKind::Refactor, title)
            })?;
        let (log, files) = (Arc::clone(&slot.log), Files::new(admission.workspace.clone()));
        let changes = Changes::new(self.services.trees.get(&admission.workspace), Arc::clone(&log));
        let (finished, committed) = oneshot::channel();
        let active = self.active(&started.run);
        // It is brief and must not stop halfway, so it takes no notice of a halt or of a client that leaves.
        self.spawn(slot, async move {
            let committed = changes.commit(&files, &edits).await?;
            changes.report()?;
            let ended =
                committed.clone().map_err(|Refusal(cause)| Stop::new(StopReason::Internal, cause, ""));
            conclude(&log, ended.map(|()| Outcome::Done), RunResult::default())?;
            _ = finished.send(committed);
            Ok(())
        });
        // An active run cannot be undone.
        if let Some(active) = active {
            active.ended().await;
        }
        match committed.await {
            Ok(committed) => {
                committed.map(|()| started.run).map_err(|Refusal(cause)| Problem::internal(cause))
            }
            Err(_) => Err(Problem::internal("the refactoring could not be recorded")
                .hint(format!("`yuctl tail {}` says why.", started.run))),
        }
    }

    fn codebase(&self, caller: Option<Caller>) -> Result<Codebase, Problem> {
        Ok(self.as_for_a_run(caller)?.codebase(&self.services))
    }
}
