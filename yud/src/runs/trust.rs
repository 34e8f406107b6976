//! Trusting a project's own settings.

use std::path::Path;

use yu_proto::Problem;
use yu_proto::v1::{self, GetTrustResponse};

use super::Runs;
use crate::config::Project;
use crate::store::Store;
use crate::workspace::Workspace;

/// A workspace's settings, and whether the user has trusted them as they now are.
pub(super) fn project(store: &Store, workspace: &Workspace) -> Result<Project, Problem> {
    let mut project = Project::read(workspace.root())?;
    project.trusted =
        store.read(|tables| tables.is_trusted(&workspace.root().to_string_lossy(), &project.digest))?;
    Ok(project)
}

impl Runs {
    pub fn trust_of(&self, place: &v1::Project) -> Result<GetTrustResponse, Problem> {
        let found = discover(place)?;
        let (project, workspace) =
            (project(&self.services.store, &found)?, found.root().to_string_lossy().into_owned());
        let grants = self.services.store.read(|tables| tables.prefix_grants(&workspace))?;
        Ok(GetTrustResponse {
            programs: project.programs(),
            digest: project.digest,
            trusted: project.trusted,
            approved_prefixes: grants
                .iter()
                .map(|(permission, prefix)| format!("{permission}: {prefix}"))
                .collect(),
            workspace,
        })
    }

    pub fn trust(&self, place: &v1::Project, digest: &str) -> Result<(), Problem> {
        let now = self.trust_of(place)?;
        if now.digest != digest {
            return Err(Problem::precondition("the project's settings have changed meanwhile")
                .hint("Look at them again."));
        }
        Ok(self.services.store.write(|tables| tables.trust(&now.workspace, digest))?)
    }

    pub fn revoke_trust(&self, place: &v1::Project) -> Result<(), Problem> {
        let workspace = discover(place)?;
        Ok(self.services.store.write(|tables| tables.revoke_trust(&workspace.root().to_string_lossy()))?)
    }
}

pub(super) fn discover(place: &v1::Project) -> Result<Workspace, Problem> {
    Workspace::discover(Path::new(&place.directory), Some(Path::new(&place.home)))
}
