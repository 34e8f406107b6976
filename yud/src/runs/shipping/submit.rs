//! Checking a request to ship, before anything is stored or spent.

use std::path::Path;
use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Caller, Event, RunKind, ShipRequest, Shipment, ShipmentState, Started};

use crate::agent::CODING;
use crate::config::{Project, Settings};
use crate::events::Stop;
use crate::runs::Runs;
use crate::runs::admit::{self, Admission};
use crate::runs::submit::save_order;
use crate::ship::{NATIVE, target, text};
use crate::store::{self, Docket, Progress};

impl Runs {
    /// Stores the shipment, starts it, and returns its run's first event.
    pub async fn ship(self: &Arc<Self>, request: ShipRequest) -> Result<Event, Problem> {
        let ShipRequest {
            task,
            caller,
            options,
            repo: repo_name,
            base,
            branch,
            backend,
            no_pr,
            issue,
            allow_unverified,
            files,
        } = request;
        let (run, caller, mut options) =
            (store::new_id(), caller.unwrap_or_default(), options.unwrap_or_default());
        let environment = admit::environment(&caller);
        let settings = Settings::load(&self.services.paths, &Project::default(), &environment, &options)?;
        let repo =
            target::find_repo(&repo_name, &settings, Path::new(&caller.directory), environment.home())?;
        target::protected_paths(&repo)?;
        admit::check_task(&task)?;
        if !no_pr || issue != 0 || !files.is_empty() {
            return Err(Problem::invalid("no forge is known for the repository").hint("Give --no-pr."));
        }
        let backend = given(backend).or(repo.backend.clone()).unwrap_or(settings.ship.backend);
        if backend != NATIVE {
            return Err(
                Problem::invalid(format!("there is no backend `{backend}`")).hint("Leave out --backend.")
            );
        }

        let title = text::title(&task);
        let branch = given(branch).unwrap_or_else(|| target::branch_for(&title, &run));
        let base = given(base).or(repo.default_branch.clone());
        base.iter().chain([&branch]).try_for_each(|name| target::check_branch_name(name))?;
        let mirror = self.services.yard.mirror(&repo.url, &environment, None);
        let heads = mirror.heads(base.as_deref()).await.map_err(unreachable)?;
        let base = target::choose_base(base.as_deref(), &branch, &heads)?;
        mirror.create().map_err(|stop| Problem::internal(stop.cause))?;

        (options.check, options.worktree) = (options.check.or(repo.check), false);
        options.agent.get_or_insert_with(|| CODING.into());
        let caller = Caller { directory: mirror.project().to_string_lossy().into(), ..caller };
        let mut admission = Admission::new(&self.services, caller, options)?;
        admission.route(&self.services, &task, false)?;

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
            no_pr,
            allow_unverified,
            started_ms: store::now_ms(),
            ..Shipment::default()
        };
        let docket =
            Docket { shipment, progress: Progress { repo_name, ..Progress::default() }, ..Docket::default() };
        let Shipment { run, session, .. } = &docket.shipment;
        let started = Kind::Started(Started {
            session: session.clone(),
            task: task.clone(),
            workspace: docket.shipment.repo.clone(),
            model: admission.settings.model.clone(),
            effort: admission.settings.reasoning_effort.to_string(),
            held: admission.hold().map(|hold| hold.event),
            ..Started::default()
        });
        let (started, slot) = self.register(run.clone(), session, started, |tables, run| {
            tables.add_session(session, &admission.project.root().to_string_lossy())?;
            tables.add_run(run, session, RunKind::Task, &task)?;
            tables.save_docket(&docket)?;
            save_order(tables, run, &admission)
        })?;
        self.drive_shipment(slot, admission, environment);
        Ok(started)
    }
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn unreachable(stop: Stop) -> Problem {
    Problem::invalid(format!("cannot read the repository: {}", stop.cause))
        .hint("Check --repo, and that git can reach it without asking for a password.")
}
