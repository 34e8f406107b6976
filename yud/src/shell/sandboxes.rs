//! Which sandbox a command runs in, and the approvals that it takes to get there.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use yu_proto::v1::NoticeKind;

use super::ShellError;
use crate::config::SandboxMode;
use crate::exec::{Command, Sandbox, Spec, Strength};
use crate::policy::{Action, Approver, Permission};
use crate::store::{self, Origin};

/// How far beyond the run's sandbox a command asks to reach.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Reach {
    #[default]
    Usual,
    /// It may also write this folder.
    Folder(PathBuf),
    Unsandboxed,
}

pub struct Sandboxes {
    spec: Spec,
    approver: Arc<Approver>,
    open: Mutex<HashMap<Reach, Arc<Sandbox>>>,
    announced: AtomicBool,
}

impl Sandboxes {
    pub fn new(spec: Spec, approver: Arc<Approver>) -> Self {
        Self { spec, approver, open: Mutex::default(), announced: AtomicBool::new(false) }
    }

    /// The sandbox for a command, once the user has allowed what it needs.
    pub async fn admit(
        &self,
        origin: Origin,
        command: &mut Command,
        reach: &Reach,
    ) -> store::Result<Result<Arc<Sandbox>, ShellError>> {
        let strength = match self.get(&Reach::Usual).strength().await {
            Ok(strength) => strength,
            Err(_) if *reach == Reach::Unsandboxed => Strength::Namespaces,
            Err(error) => return Ok(Err(error.into())),
        };
        if matches!(strength, Strength::Landlock { .. } | Strength::None)
            && !self.announced.swap(true, Ordering::Relaxed)
        {
            self.approver.log.notice(NoticeKind::Warning, strength.to_string())?;
        }
        let (reach, wanted) = match (self.spec.mode, reach) {
            (SandboxMode::Off, _) => (&Reach::Usual, vec![]),
            (_, Reach::Unsandboxed) => (reach, vec![Permission::Unsandboxed]),
            _ if strength == Strength::None => (&Reach::Unsandboxed, vec![Permission::Unsandboxed]),
            (_, Reach::Folder(folder)) => (reach, vec![Permission::Write(folder.clone())]),
            (_, Reach::Usual) => (reach, vec![]),
        };
        let is_confined = self.spec.mode != SandboxMode::Off && *reach != Reach::Unsandboxed;
        if origin == Origin::Check && wanted.is_empty() {
            // The check is the user's own choice, so it never asks; it uses the network where that is already allowed.
            command.network = is_confined && self.approver.has(&command.script, Permission::Network)?;
            return Ok(Ok(self.get(reach)));
        }
        let wanted = wanted
            .into_iter()
            .chain((command.network && is_confined).then_some(Permission::Network))
            .collect();
        let approved = self.approver.require(Action::Command(&command.script), wanted).await?;
        Ok(approved.map(|()| self.get(reach)).map_err(Into::into))
    }

    pub async fn close(&self) {
        let open: Vec<_> = self.open.lock().values().cloned().collect();
        futures::future::join_all(open.iter().map(|sandbox| sandbox.close())).await;
    }

    pub(super) fn get(&self, reach: &Reach) -> Arc<Sandbox> {
        let mut open = self.open.lock();
        let sandbox = open.entry(reach.clone()).or_insert_with(|| {
            let mut spec = self.spec.clone();
            match reach {
                Reach::Usual => {}
                Reach::Folder(folder) => spec.writable.push(folder.clone()),
                Reach::Unsandboxed => spec.mode = SandboxMode::Off,
            }
            Arc::new(Sandbox::new(spec))
        });
        Arc::clone(sandbox)
    }
}
