//! Putting together what a run works with.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::Services;
use super::admit::Admission;
use super::drive::Driver;
use crate::agent::{Agent, AgentType, Family, Model, Part, Quota};
use crate::code::{Codebase, Diagnostics};
use crate::config::Settings;
use crate::deepseek::{Endpoint, Web};
use crate::exec::Spec;
use crate::memory::Memory;
use crate::policy::Approver;
use crate::shell::{Shell, Stage};
use crate::store;
use crate::task::Task;
use crate::team::standing::Member;
use crate::tools::{
    Desk, Knowledge, Lender, MemoryTool, Rights, SkillTool, Tool, code_tools, mcp_servers, web_tools,
};
use crate::verify::{Finder, Gate};
use crate::workspace::{Changes, Files};

impl Admission {
    fn spec(&self, services: &Services) -> Spec {
        let Admission { project, workspace, settings, environment, umask, .. } = self;
        // A skill's scripts are run from its folder.
        let skills = self.profile.skills.iter().map(|skill| PathBuf::from(&skill.folder));
        let readable = settings
            .readable
            .iter()
            .cloned()
            .chain(skills.filter(|it| !it.starts_with(project.root())))
            .collect();
        let project = format!("{:.16x}", Sha256::digest(project.root().as_os_str().as_bytes()));
        Spec {
            program: "/proc/self/exe".into(),
            mode: settings.sandbox,
            container: settings.container.clone(),
            stand_in: None,
            lent: self.lent(),
            workspace: workspace.root().into(),
            git_dirs: workspace.git_dirs(),
            environment: environment.clone(),
            umask: Some(*umask),
            // Not named after the run, whose earlier folder may still be being removed when it is resumed.
            scratch: services.scratch.join(store::new_id()),
            homes: services.paths.cache.join("homes").join(project),
            hidden: services.own_folders(),
            readable,
            writable: settings.writable.clone(),
        }
    }

    pub(super) fn codebase(&self, services: &Services) -> Codebase {
        let pool = Arc::clone(&services.language_servers);
        Codebase::new(self.workspace.clone(), pool, &self.settings.language_servers, &self.spec(services))
    }
}

impl Driver {
    pub(super) fn spec(&self) -> Spec {
        self.admission.spec(&self.services)
    }

    pub(super) fn task(
        &self,
        agent_type: Arc<AgentType>,
        endpoint: &Endpoint,
        stage: Arc<Stage>,
    ) -> store::Result<Task> {
        let (Admission { settings, recipe, types, .. }, log) = (&self.admission, &self.slot.log);
        let member = Member::of(&self.slot.session, log, &self.services.teams.bell)?;
        let agent_type = member.as_ref().map(|member| member.cast(&agent_type)).unwrap_or(Ok(agent_type))?;
        let desk = Arc::new(self.desk(stage, agent_type.rights.clone()));
        let children = log.store().read(|tables| tables.child_count(log.run()))?;
        let mut capabilities = self.capabilities(endpoint, &agent_type.name);
        capabilities.extend(member.iter().flat_map(Member::capabilities));
        let family = Arc::new(Family {
            types: types.clone(),
            quota: Quota::new(Arc::clone(&self.services.seats), settings.subagents, children),
            check: recipe.as_ref().map(|recipe| recipe.typed.clone()),
            profile: Arc::clone(&self.admission.profile),
            capabilities,
            mailbox: member.map(|member| member as _),
        });
        let model = self.model(endpoint, Arc::clone(settings), &agent_type.name);
        let part =
            Part { agent_type: Arc::clone(&agent_type), family, depth: 0, steps: settings.max_turns.get() };
        Ok(Task {
            agent: Agent::open(part, model, &self.slot.session, Arc::clone(&desk))?,
            gate: self.gate(&desk),
            steering: Arc::clone(&self.slot.steering),
            agent_type,
            desk,
        })
    }

    pub(super) fn gate(&self, desk: &Desk) -> Gate {
        let Admission { workspace, settings, environment, recipe, .. } = &self.admission;
        let (shell, changes, log) =
            (Arc::clone(&desk.shell), Arc::clone(&desk.changes), Arc::clone(&desk.log));
        Gate::new(recipe.clone(), Finder::new(workspace, settings, environment), shell, changes, log)
    }

    /// MCP servers, knowledge, memory and code, and the web and skills where there are any.
    fn capabilities(&self, endpoint: &Endpoint, agent_type: &str) -> Vec<Arc<dyn Tool>> {
        let (Admission { project, settings, profile, mcp, .. }, services) = (&self.admission, &self.services);
        let memory = Memory::of(&services.store, &project.root().to_string_lossy());
        let mut all: Vec<Arc<dyn Tool>> = mcp_servers(mcp, &services.mcp_servers).collect();
        all.push(Arc::new(Knowledge));
        all.push(Arc::new(MemoryTool(memory)));
        all.extend(code_tools(self.admission.codebase(services)));
        if settings.web {
            let (client, endpoint) = (Arc::clone(&services.client), endpoint.clone());
            all.extend(web_tools(Web { client, endpoint, budget: self.budget(), agent: agent_type.into() }));
        }
        if profile.skills.iter().next().is_some() {
            all.push(Arc::new(SkillTool(Arc::clone(&profile.skills))));
        }
        all
    }

    pub(super) fn model(&self, endpoint: &Endpoint, settings: Arc<Settings>, agent_type: &str) -> Model {
        Model::new(
            Arc::clone(&self.services.client),
            Arc::clone(&self.services.warmth),
            endpoint.clone(),
            settings,
            self.budget(),
            agent_type,
        )
    }

    pub(super) fn desk(&self, stage: Arc<Stage>, rights: Rights) -> Desk {
        let Admission { project, workspace, worktree, settings, umask, options, attended, .. } =
            &self.admission;
        let (services, log) = (&self.services, &self.slot.log);
        let approver = Arc::new(Approver {
            inbox: Arc::clone(&services.inbox),
            log: Arc::clone(log),
            session: self.slot.approving_session.clone(),
            project: project.root().to_string_lossy().into(),
            asking: options.asking(),
            floor: Arc::clone(&self.slot.floor),
            attended: *attended,
        });
        let changes = Arc::new(Changes::new(services.trees.get(workspace), Arc::clone(log)));
        let servers = Arc::clone(&services.language_servers);
        let diagnostics = Diagnostics::new(
            servers,
            &settings.language_servers,
            stage.spec(),
            Arc::clone(&changes),
            Arc::clone(log),
        );
        Desk {
            workspace: workspace.clone(),
            settings: Arc::clone(settings),
            rights,
            files: Files::new(workspace.clone()).with_umask(*umask),
            lender: worktree
                .as_ref()
                .map(|it| Arc::new(Lender { files: Files::new(project.clone()), paths: it.lent.clone() })),
            shell: Arc::new(Shell::new(
                stage,
                Arc::clone(&approver),
                Arc::clone(&changes),
                services.scratch.clone(),
            )),
            approver,
            changes,
            diagnostics: Arc::new(diagnostics),
            log: Arc::clone(log),
        }
    }
}
