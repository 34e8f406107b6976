//! Having a backend take turns in the run's sandbox.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::ExposeSecret;
use yu_proto::v1::{NoticeKind, StopReason};

use super::Kit;
use super::visit::Visit;
use crate::events::Stop;
use crate::exec::{Command, Process, Stdin};
use crate::ship::brief::Brief;
use crate::ship::git::{exchange, failure, quote};
use crate::store::{Origin, Stay};
use crate::tools::Desk;

const GO_ON: &str = "You were interrupted. Look at how the files stand, and finish your task.";

pub struct Guest {
    pub kit: Kit,
    /// The shipment's session.
    pub session: String,
    /// Holds the backend's settings, context and sessions, away from the checkout. Commands can write it.
    pub quarters: PathBuf,
}

impl Guest {
    /// Gives the backend's answer.
    pub(in crate::ship) async fn turn(
        &self,
        brief: &Brief,
        feedback: Option<String>,
        desk: &Desk,
    ) -> Result<String, Stop> {
        let (log, backend) = (&desk.log, self.kit.backend);
        let before = log.store().read(|tables| tables.stay(&self.session))?.unwrap_or_default();
        let (is_under_way, folder) = (before.run == log.run(), desk.workspace.root().display().to_string());
        let is_steered = log.store().read(|tables| tables.steering(log.run()))?.is_some();
        if let Some(answer) = before.answer.filter(|_| is_under_way && feedback.is_none() && !is_steered) {
            return Ok(answer);
        }
        self.furnish(&brief.in_full(&desk.workspace), desk).await?;

        let stay = Stay { session: self.session.clone(), run: log.run().into(), folder, ..Stay::default() };
        let task = format!("Your task:\n\n{}\n\n{}", brief.task, feedback.as_deref().unwrap_or_default());
        let flag = if before.folder == stay.folder { Some(backend.resume) } else { backend.carry_over };
        if let Some(flag) = flag.filter(|_| !before.id.is_empty()) {
            let prompt = feedback.as_deref().unwrap_or(if is_steered { "" } else { GO_ON });
            let mut visit = Visit::new(
                backend,
                desk,
                Stay { id: before.id.clone(), spent: before.spent, ..stay.clone() },
            );
            match self
                .host(&mut visit, &[flag, &before.id], if is_under_way { prompt } else { &task }, desk)
                .await
            {
                Err(Stop { cause, .. }) if visit.was_refused() => {
                    log.notice(NoticeKind::Warning, format!("Starting a new session, because {cause}"))?;
                }
                ended => return ended,
            }
        }
        self.host(&mut Visit::new(backend, desk, stay), &[], &task, desk).await
    }

    /// The files are written from inside the sandbox, where a link that a command left leads nowhere else.
    async fn furnish(&self, context: &str, desk: &Desk) -> Result<(), Stop> {
        let files = self.kit.files.iter().map(|(name, text)| (*name, text.as_str()));
        for (name, text) in files.chain([(self.kit.backend.context, context)]) {
            let write = if text.is_empty() { "" } else { r#" && mkdir -p "${file%/*}" && cat > "$file""# };
            let script = format!(r#"umask 077; file="$own/{name}"; rm -rf "$file"{write}"#);
            if exchange(self.spawn(&script, desk).await?, text.as_bytes()).await?.code != Some(0) {
                return Err(failure(format!("cannot write {}", self.quarters.join(name).display())));
            }
        }
        Ok(())
    }

    /// Runs the program once. Nothing that it starts outlives it.
    async fn host(
        &self,
        visit: &mut Visit<'_>,
        session: &[&str],
        prompt: &str,
        desk: &Desk,
    ) -> Result<String, Stop> {
        let Kit { backend, arguments, .. } = &self.kit;
        let arguments = arguments.iter().map(String::as_str).chain(session.iter().copied());
        let arguments = arguments.map(quote).collect::<Result<Vec<_>, _>>()?.join(" ");
        let script = format!("IFS= read -r keys; eval \"$keys\"; set -- {arguments}\n{}", backend.start);
        let limit = Duration::from_secs(desk.settings.ship.backend_timeout_seconds.get().into());
        let visiting = async {
            let process = self.spawn(&script, desk).await?;
            let ended = tokio::time::timeout(limit, visit.attend(process, self.keys()?, prompt)).await;
            desk.shell.sandbox().close().await;
            ended.unwrap_or_else(|_| {
                let cause = format!("`{}` did not finish within {} s", backend.name, limit.as_secs());
                let hint = "`yuctl resume RUN` gives it as long again, and `ship.backend_timeout_seconds` sets that time.";
                Err(Stop::new(StopReason::TimeLimit, cause, hint))
            })
        };
        let (answer, ..) = desk.changes.during(Origin::Call, visiting).await?;
        desk.changes.report()?;
        answer
    }

    /// One line of shell. It goes by the program's input, since anyone on the machine can read arguments.
    fn keys(&self) -> Result<String, Stop> {
        let mut line = String::new();
        for name in &self.kit.withheld {
            line += &format!("unset {}; ", quote(name)?);
        }
        for (name, key) in &self.kit.keys {
            line += &format!("export {}; ", quote(format!("{name}={}", key.expose_secret()))?);
        }
        Ok(line.replace('\n', "") + "\n")
    }

    async fn spawn(&self, script: &str, desk: &Desk) -> Result<Process, Stop> {
        let script = format!("own={}\n{script}", quote(self.quarters.to_string_lossy())?);
        let directory = desk.workspace.root().into();
        let command = Command { script, directory, network: true, stdin: Stdin::PipedWithErrors };
        desk.shell.sandbox().spawn(command).await.map_err(failure)
    }

    /// Makes the quarters, which must exist before the run's sandbox starts.
    pub fn move_in(&self) -> Result<PathBuf, Stop> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.quarters).map_err(failure)?;
        Ok(self.quarters.clone())
    }
}
