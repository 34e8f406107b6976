//! A shipment whose files are given, and are committed through the forge's API.

use yu_proto::v1::{Outcome, RunResult, Shipment, ShipmentState, ShippedFile};
use yu_proto::{MAX_DIRECT_BYTES, Problem};

use super::{Ship, text};
use crate::events::Stop;
use crate::forge::{File, NewCommit};
use crate::store::{self, Docket};

/// GitHub refuses a text of more than 65,536 characters, and the list of files is added.
const MAX_TEXT_CHARS: usize = 50_000;

/// Checks what was given, and fills in all that an agent's work would have.
pub fn prepare(docket: &mut Docket, task: &str, files: &[ShippedFile]) -> Result<(), Problem> {
    if files.iter().map(|file| file.content().len()).sum::<usize>() > MAX_DIRECT_BYTES {
        let cause = format!("the files are larger than {} MiB", MAX_DIRECT_BYTES >> 20);
        return Err(Problem::invalid(cause).hint("Push so much with git."));
    }
    if task.chars().count() > MAX_TEXT_CHARS {
        let cause = format!("the pull request's text has more than {MAX_TEXT_CHARS} characters");
        return Err(Problem::invalid(cause).hint("Shorten it."));
    }
    let Shipment { base, branch, title, .. } = &docket.shipment;
    NewCommit { base, branch, message: title, files: &borrowed(files) }.check()?;
    let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
    docket.progress.description = text::direct_description(task, &paths);
    docket.verdict = RunResult { outcome: Outcome::Done.into(), ..RunResult::default() };
    docket.shipment.set_state(ShipmentState::Scanning);
    Ok(())
}

impl Ship {
    pub(super) fn given_files(&self) -> store::Result<Vec<ShippedFile>> {
        self.log.store().read(|tables| tables.shipped_files(&self.docket.shipment.session))
    }

    pub(super) async fn commit_directly(&mut self) -> Result<(), Stop> {
        let (Shipment { base, branch, title, .. }, files) = (&self.docket.shipment, self.given_files()?);
        let commit = NewCommit { base, branch, message: title, files: &borrowed(&files) };
        let Some(commit) = self.ask(|forge| forge.commit(commit)).await? else {
            self.docket.verdict.summary = format!("The files are already like that on {base}.");
            return Ok(self.enter(ShipmentState::Empty)?);
        };
        self.docket.progress.commit = commit;
        self.note_pushed()
    }
}

fn borrowed(files: &[ShippedFile]) -> Vec<File<'_>> {
    files.iter().map(|file| File { path: &file.path, content: file.content.as_deref() }).collect()
}
