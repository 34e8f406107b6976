//! Turning exactly the files that the gate judged into a commit in the mirror.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use yu_proto::v1::{NoticeKind, Outcome, RunResult, ShipmentState};

use super::git::{Call, Ran, exchange, failure};
use super::{Ship, text};
use crate::events::Stop;
use crate::exec::{Command, Stdin};
use crate::store::Origin;
use crate::tools::Desk;
use crate::workspace::History;

impl Ship {
    /// Brings the commits that the agent made itself into the mirror. Its repository is read in its own sandbox,
    /// and what comes out is checked like a stranger's push. Without usable commits, its work becomes one.
    pub(super) async fn collect_commits(&mut self, desk: &Desk) -> Result<(), Stop> {
        let tip = self.docket.progress.tip.clone();
        let script = format!(
            "head=$(git rev-parse --verify HEAD) && [ $head != {tip} ] && git merge-base --is-ancestor {tip} $head && \
             echo $head && printf '%s\\n' $head ^{tip} | git pack-objects --quiet --revs --local --stdout"
        );
        let command =
            Command { script, directory: self.checkout().root, network: false, stdin: Stdin::Piped };
        self.docket.progress.agents_head = None;
        let Ok(process) = desk.shell.sandbox().spawn(command).await else { return Ok(()) };
        let Ran { code, output, .. } = exchange(process, b"").await?;
        if let Some((head, pack)) = output.split_once_str("\n").filter(|_| code == Some(0)) {
            self.mirror.run(&["index-pack", "--stdin", "--strict"], pack).await?.success()?;
            let head = head.to_str_lossy().into_owned();
            self.docket.progress.agents_head = self.mirror.builds_on(&head, &tip)?.then_some(head);
        }
        Ok(())
    }

    /// Commits the work if it may be pushed. Call it once the run's processes are gone.
    pub async fn commit(
        &mut self,
        outcome: Outcome,
        history: &History,
        result: &mut RunResult,
    ) -> Result<Outcome, Stop> {
        if outcome == Outcome::Unverified && !self.docket.shipment.allow_unverified {
            let run = &self.docket.shipment.run;
            result.hint = format!(
                "`yuctl resume {run} --check COMMAND` tries again. To push it as it is, run \
                 `yuctl ship allow {run} --unverified` and resume."
            );
            return Ok(outcome);
        }
        let tree = self.write_tree(history).await?;
        let is_unchanged = tree == self.tree_of(&self.docket.progress.start).await?;
        if outcome == Outcome::Answered || is_unchanged {
            self.record(Outcome::Answered, result)?;
            let is_first = self.docket.shipment.pushed.is_empty();
            self.enter(if is_first { ShipmentState::Empty } else { ShipmentState::Open })?;
            return Ok(Outcome::Answered);
        }
        self.docket.progress.commit = self.write_commit(&tree).await?;
        result.files = history.names();
        self.record(outcome, result)?;
        self.docket.progress.description = text::description(&self.docket.shipment, &self.docket.verdict);
        self.enter(ShipmentState::Scanning)?;
        Ok(outcome)
    }

    /// Keeps what the run will report, should it be resumed after this step.
    fn record(&mut self, outcome: Outcome, result: &mut RunResult) -> Result<(), Stop> {
        let run = self.log.store().read(|tables| tables.runs_named(self.log.run()))?.pop();
        result.usage = run.and_then(|run| run.usage);
        result.set_outcome(outcome);
        self.docket.verdict = result.clone();
        Ok(())
    }

    /// The starting tree, with the present state of each path that the run changed or the agent committed.
    async fn write_tree(&self, history: &History) -> Result<String, Stop> {
        let (root, progress) = (self.checkout().root, &self.docket.progress);
        // A new index knows no file times, so git reads each of these files.
        let folder = tempfile::tempdir_in(root.parent().unwrap_or(&root)).map_err(failure)?;
        let index = folder.path().join("index");
        let git = async |arguments: &[&str], input: &[u8]| {
            let call = Call {
                repository: Some(&self.mirror.git_dir),
                files: Some((&root, &index)),
                input,
                ..Call::default()
            };
            self.mirror.git.run(call, arguments).await
        };
        git(&["read-tree", &progress.start], b"").await?.success()?;

        let mut committed = BTreeSet::new();
        if let Some(head) = &progress.agents_head {
            let arguments =
                ["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", &progress.tip, head];
            committed = paths(&git(&arguments, b"").await?.success()?);
        }
        let changed =
            history.files().into_iter().chain(history.paths(Origin::Contested).into_iter().cloned());
        let (mut present, gone): (BTreeSet<_>, _) =
            changed.chain(committed.clone()).partition(|path| is_file(&root, path));

        // It exits with 1 if it finds none.
        let ignored = git(&["check-ignore", "-z", "--stdin"], &list(&(&present - &committed))).await?;
        let ignored = if ignored.code == Some(1) { BTreeSet::new() } else { paths(&ignored.success()?) };
        for path in &ignored {
            present.remove(path);
            self.log.notice(
                NoticeKind::Warning,
                format!("{} is ignored by git, and is not committed.", path.display()),
            )?;
        }
        git(&["update-index", "--force-remove", "-z", "--stdin"], &list(&gone)).await?.success()?;
        git(&["update-index", "--add", "--replace", "-z", "--stdin"], &list(&present)).await?.success()?;

        let filters = git(&["check-attr", "-z", "--stdin", "filter"], &list(&present)).await?.success()?;
        let fields: Vec<_> = filters.split_str("\0").collect();
        if let Some([path, _, filter]) =
            fields.as_chunks::<3>().0.iter().find(|[.., it]| !matches!(*it, b"unspecified" | b"unset"))
        {
            let cause =
                format!("{} needs git's filter `{}`, and yu runs none", path.as_bstr(), filter.as_bstr());
            return Err(super::blocked(cause, "Take the work from `yuctl diff`, and commit it yourself."));
        }
        git(&["write-tree"], b"").await?.text()
    }

    /// The agent's own last commit if that is all there is to it, and otherwise one on top.
    async fn write_commit(&self, tree: &str) -> Result<String, Stop> {
        let progress = &self.docket.progress;
        let parent = progress.agents_head.as_ref().unwrap_or(&progress.tip);
        let mut arguments = vec!["commit-tree", tree, "-p", parent];
        match &progress.merging {
            Some(base) if !self.mirror.builds_on(parent, base)? => arguments.extend(["-p", base]),
            _ if self.tree_of(parent).await? == tree => return Ok(parent.clone()),
            _ => {}
        }
        let git = &self.mirror.git;
        let has_name = git.run(self.mirror.as_user(), &["config", "user.email"]).await?.code == Some(0);
        if !has_name {
            arguments.splice(..0, ["-c", "user.name=yu", "-c", "user.email=yu@localhost"]);
        }
        let is_first = self.docket.shipment.reactions == 0;
        let message =
            if is_first { self.docket.shipment.title.clone() } else { text::title(&self.log.task()?) } + "\n";
        git.run(Call { input: message.as_bytes(), ..self.mirror.as_user() }, &arguments).await?.text()
    }

    async fn tree_of(&self, commit: &str) -> Result<String, Stop> {
        self.mirror.run(&["rev-parse", &format!("{commit}^{{tree}}")], b"").await?.text()
    }
}

/// Whether a file or a link is at `path`, with no link on the way to it.
fn is_file(root: &Path, path: &Path) -> bool {
    let place = root.join(path);
    place.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder))
        && place.symlink_metadata().is_ok_and(|found| found.is_file() || found.is_symlink())
}

/// With `./` before each, so that none is read as a pathspec's magic.
fn list(paths: &BTreeSet<PathBuf>) -> Vec<u8> {
    paths.iter().flat_map(|path| [b"./", path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

fn paths(list: &[u8]) -> BTreeSet<PathBuf> {
    let names = list.split_str("\0").filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name.strip_prefix(b"./").unwrap_or(name)).into()).collect()
}
