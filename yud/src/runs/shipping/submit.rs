//! Checking a request to ship, before anything is stored or spent.

use std::path::Path;
use std::sync::Arc;

use secrecy::ExposeSecret;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Caller, Event, RunKind, ShipRequest, Shipment, ShipmentState, Started};

use crate::agent::CODING;
use crate::config::{Project, Settings};
use crate::events::Stop;
use crate::forge::{Forge, ForgeError};
use crate::runs::Runs;
use crate::runs::admit::{self, Admission};
use crate::runs::submit::save_order;
use crate::ship::{self, Heads, backends, target, text};
use crate::store::{self, Docket, Progress, Tables};

impl Runs {
    /// Stores the shipment, starts it, and returns its run's first event.
    pub async fn ship(self: &Arc<Self>, mut request: ShipRequest) -> Result<Event, Problem> {
        let caller = request.caller.take().unwrap_or_default();
        let mut claim = self.claim(&request.idempotency_key, &caller, &request).await?;
        if let Some(started) = claim.as_mut().and_then(|claim| claim.earlier.take()) {
            return Ok(started);
        }
        let ShipRequest {
            mut task,
            options,
            repo: repo_name,
            base,
            branch,
            backend,
            no_pr,
            issue,
            allow_unverified,
            files,
            ..
        } = request;
        let (run, mut options) = (store::new_id(), options.unwrap_or_default());
        let environment = admit::environment(&caller);
        let settings = Settings::load(&self.services.paths, &Project::default(), &environment, &options)?;
        let repo =
            target::find_repo(&repo_name, &settings, Path::new(&caller.directory), environment.home())?;
        target::protected_paths(&repo)?;
        let (direct, is_issue_alone) = (!files.is_empty(), issue != 0 && task.trim().is_empty());
        if direct && issue != 0 {
            return Err(Problem::invalid("a direct shipment has no agent to read an issue"));
        } else if is_issue_alone {
            task = format!("Resolve issue #{issue}.");
        }
        admit::check_task(&task)?;
        let named = given(backend).or(repo.backend.clone());
        let (backend, passed_over) = match direct {
            true => Default::default(),
            false => backends::choose(named.as_deref(), &self.services.paths, &settings, &environment)?,
        };

        let forge = self.services.forge_for(&repo.url, !no_pr || direct || issue != 0, &environment).await?;
        let (mut title, mut progress) = (text::title(&task), Progress { repo_name, ..Progress::default() });
        if let Some(forge) = forge.as_ref().filter(|_| issue != 0) {
            let found = forge
                .issue(issue)
                .await
                .map_err(|error| Problem::from(error).about(format!("issue {issue}")))?;
            progress.history.push(text::issue(issue, &found));
            if is_issue_alone {
                title = text::title(&found.title);
            }
        }
        let branch = given(branch).unwrap_or_else(|| target::branch_for(&title, &run));
        let base = given(base).or(repo.default_branch.clone());
        base.iter().chain([&branch]).try_for_each(|name| target::check_branch_name(name))?;
        let mirror = self.services.yard.mirror(&repo.url, &environment, forge.as_deref());
        let heads = match &forge {
            Some(forge) if direct => heads(forge, base.as_deref()).await?,
            _ => mirror.heads(base.as_deref()).await.map_err(unreachable)?,
        };
        let base = target::choose_base(base.as_deref(), &branch, &heads)?;
        mirror.create().map_err(|stop| Problem::internal(stop.cause))?;

        (options.check, options.worktree) = (options.check.or(repo.check), false);
        options.agent.get_or_insert_with(|| CODING.into());
        let caller = Caller { directory: mirror.project().to_string_lossy().into(), ..caller };
        let mut admission = Admission::new(&self.services, caller.clone(), options)?;
        if let Some(forge) = &forge {
            admission.withhold(forge.token());
            let is_lent = environment
                .iter()
                .any(|(_, value)| value.to_string_lossy().trim() == forge.token().expose_secret());
            progress.token_lent_for = is_lent.then(|| forge.site().host());
        }
        admission.route(&self.services, &task, false)?;
        admission.warnings.extend(passed_over);

        let shipment = Shipment {
            shipment: run.clone(),
            run,
            session: store::new_id(),
            state: ShipmentState::Provisioning.into(),
            repo: repo.url,
            base,
            branch,
            backend,
            title,
            issue,
            direct,
            no_pr,
            allow_unverified,
            started_ms: store::now_ms(),
            ..Shipment::default()
        };
        let mut docket = Docket { shipment, progress, ..Docket::default() };
        if direct {
            ship::direct::prepare(&mut docket, &task, &files)?;
        }
        let session = &docket.shipment.session;
        let rows = |tables: &Tables| {
            claim.iter().try_for_each(|claim| claim.record(tables, &docket.shipment.run))?;
            files.iter().try_for_each(|file| tables.add_shipped_file(session, file))
        };
        self.launch(&docket, task, admission, caller, rows)
    }

    /// Stores the docket's latest run together with `rows`, and starts it.
    pub(super) fn launch(
        self: &Arc<Self>,
        docket: &Docket,
        task: String,
        admission: Admission,
        caller: Caller,
        rows: impl FnOnce(&Tables) -> store::Result<()>,
    ) -> Result<Event, Problem> {
        let Shipment { run, session, reactions, backend, .. } = &docket.shipment;
        let (model, effort) = admission.model_and_effort_of(backend);
        let started = Kind::Started(Started {
            session: session.clone(),
            task: task.clone(),
            workspace: docket.shipment.repo.clone(),
            model,
            effort,
            held: admission.hold().map(|hold| hold.event),
            ..Started::default()
        });
        let (started, slot) = self.register(run.clone(), session, started, |tables, run| {
            if *reactions == 0 {
                tables.add_session(session, &admission.project.root().to_string_lossy())?;
            }
            tables.add_run(run, session, RunKind::Task, &task)?;
            tables.save_docket(docket)?;
            rows(tables)?;
            save_order(tables, run, &admission)
        })?;
        self.drive_shipment(slot, admission, caller);
        Ok(started)
    }
}

/// Asks the API, since a direct shipment may have no way to use git.
async fn heads(forge: &Forge, base: Option<&str>) -> Result<Heads, ForgeError> {
    let default_branch = forge.default_branch().await?;
    let has_base = forge.has_branch(base.unwrap_or(&default_branch)).await?;
    Ok(Heads { default_branch: Some(default_branch), has_base })
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn unreachable(stop: Stop) -> Problem {
    Problem::invalid(format!("cannot read the repository: {}", stop.cause))
        .hint("Check --repo, and that git can reach it without asking for a password.")
}
