//! Which sandbox a command runs in, and the approvals that it takes to get there.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use yu_proto::v1::NoticeKind;

use super::{Reach, Shell, ShellError};
use crate::config::SandboxMode;
use crate::exec::{Command, Sandbox, Strength};
use crate::policy::{Action, Permission};
use crate::store::{self, Origin};

impl Shell {
    /// The sandbox for a command, once the user has allowed what it needs.
    pub(super) async fn admit(
        &self,
        origin: Origin,
        command: &mut Command,
        reach: &Reach,
    ) -> store::Result<Result<Arc<Sandbox>, ShellError>> {
        if *reach == Reach::AsUser {
            let approved = self.approver.require(Action::Command(&command.script), Vec::new()).await?;
            return Ok(approved.map(|()| self.stage.sandbox(reach)).map_err(Into::into));
        }
        let confined = if *reach == Reach::ReadOnly { reach } else { &Reach::Usual };
        let strength = match self.stage.sandbox(confined).strength().await {
            Ok(strength) => strength,
            Err(_) if *reach == Reach::Unsandboxed => Strength::Namespaces,
            Err(error) => return Ok(Err(error.into())),
        };
        if matches!(strength, Strength::Landlock { .. } | Strength::None)
            && !self.announced.swap(true, Ordering::Relaxed)
        {
            self.approver.log.notice(NoticeKind::Warning, strength.to_string())?;
        }
        let (reach, wanted) = match (self.stage.spec().mode, reach) {
            (_, Reach::ReadOnly) if strength != Strength::None => (reach, vec![]),
            (_, Reach::ReadOnly) if origin != Origin::Check => return Ok(Err(ShellError::NotReadOnly)),
            (SandboxMode::Off, _) => (&Reach::Usual, vec![]),
            (_, Reach::Unsandboxed) => (reach, vec![Permission::Unsandboxed]),
            _ if strength == Strength::None => (&Reach::Unsandboxed, vec![Permission::Unsandboxed]),
            (_, Reach::Folder(folder)) => (reach, vec![Permission::Write(folder.clone())]),
            (_, Reach::Usual | Reach::ReadOnly | Reach::AsUser) => (reach, vec![]),
        };
        let is_confined = self.stage.sandbox(reach).spec().mode != SandboxMode::Off;
        if origin == Origin::Check && wanted.is_empty() {
            // The check is the user's own choice, so it never asks; it uses the network where that is already allowed.
            command.network = is_confined && self.approver.has(&command.script, Permission::Network)?;
            return Ok(Ok(self.stage.sandbox(reach)));
        }
        let wanted = wanted
            .into_iter()
            .chain((command.network && is_confined).then_some(Permission::Network))
            .collect();
        let approved = self.approver.require(Action::Command(&command.script), wanted).await?;
        Ok(approved.map(|()| self.stage.sandbox(reach)).map_err(Into::into))
    }
}
