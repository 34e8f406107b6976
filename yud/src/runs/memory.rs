//! The user's own look at memory, skills and personality.

use std::path::Path;

use yu_proto::Problem;
use yu_proto::v1::{self, DeleteFactRequest, Fact, SetFactRequest, WorkingState};

use super::{Runs, trust};
use crate::memory::{Draft, Memory};
use crate::profile::Places;

impl Runs {
    /// The project's memory, or without one the global memory.
    pub fn memory(&self, project: Option<&v1::Project>) -> Result<Memory, Problem> {
        let store = &self.services.store;
        Ok(match project {
            Some(project) => Memory::of(store, &trust::discover(project)?.root().to_string_lossy()),
            None => Memory::global(store),
        })
    }

    pub fn set_fact(
        &self,
        SetFactRequest { project, key, value, ttl_seconds }: &SetFactRequest,
    ) -> Result<Fact, Problem> {
        let memory = self.memory(project.as_ref())?;
        let fact = memory.admit(&Draft { key, value, ttl_seconds: *ttl_seconds, run: None, secrets: &[] })?;
        memory.set(&fact)?;
        Ok(fact)
    }

    pub fn delete_fact(
        &self,
        DeleteFactRequest { project, key }: &DeleteFactRequest,
    ) -> Result<Fact, Problem> {
        let memory = self.memory(project.as_ref())?;
        let fact = memory.fact(key)?.ok_or_else(|| {
            let scope = if project.is_some() { "this project has" } else { "there is" };
            Problem::not_found(format!("{scope} no fact `{key}`"))
                .hint("`yuctl memory facts` lists them. A global one is deleted with --global.")
        })?;
        memory.delete(&fact)?;
        Ok(fact)
    }

    pub fn working_state(&self, session: &str) -> Result<WorkingState, Problem> {
        let session = self.find_session(session)?.session;
        Ok(self.services.store.read(|tables| tables.working_state(&session))?)
    }

    /// Reads a part of the profile. Outside any workspace, the user's own files are still worth showing.
    pub fn in_profile<T>(&self, project: &v1::Project, read: impl FnOnce(Places) -> T) -> T {
        let workspace = trust::discover(project).ok().map(|found| found.hiding(self.services.own_folders()));
        let home = Some(Path::new(&project.home)).filter(|home| home.is_absolute());
        read(Places { config: &self.services.paths.config, home, project: workspace.as_ref() })
    }
}
