//! A client's questions to a workspace's knowledge base.

use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use yu_proto::Problem;
use yu_proto::v1::{
    GetKnowledgeStatusResponse, IndexKnowledgeRequest, IndexKnowledgeResponse, KnowledgeHit, Project,
    SearchKnowledgeRequest,
};

use super::{Runs, trust};
use crate::knowledge::{self, Query};
use crate::workspace::{Look, Tree};

impl Runs {
    /// The indexing stops when nobody listens any more.
    pub fn index_knowledge(
        &self,
        request: IndexKnowledgeRequest,
    ) -> Result<UnboundedReceiver<Result<IndexKnowledgeResponse, Problem>>, Problem> {
        let (tree, viewer) = (self.tree_of(request.project)?, self.viewer());
        let look = if request.trust_watcher { Look::WhereTouched } else { Look::Everywhere };
        let (sender, progress) = unbounded_channel();
        tokio::spawn(async move {
            let _attached = viewer;
            let update = knowledge::update(&tree, look, |step| _ = sender.send(Ok(step)));
            tokio::select! {
                () = sender.closed() => {}
                updated = update => if let Err(error) = updated {
                    _ = sender.send(Err(error.into()));
                },
            }
        });
        Ok(progress)
    }

    pub async fn search_knowledge(
        &self,
        request: SearchKnowledgeRequest,
    ) -> Result<Vec<KnowledgeHit>, Problem> {
        let (query, tree, _attached) =
            (Query::parse(&request.query)?, self.tree_of(request.project)?, self.viewer());
        Ok(knowledge::search(&tree, &query, request.limit).await?)
    }

    pub async fn knowledge_status(
        &self,
        project: Option<Project>,
    ) -> Result<GetKnowledgeStatusResponse, Problem> {
        Ok(knowledge::status(&*self.tree_of(project)?).await?)
    }

    fn tree_of(&self, project: Option<Project>) -> Result<Arc<Tree>, Problem> {
        let workspace = trust::discover(&project.unwrap_or_default())?;
        Ok(self.services.trees.get(&workspace.hiding(self.services.own_folders())))
    }
}
