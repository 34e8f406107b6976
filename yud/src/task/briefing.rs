//! What the daemon finds out for an agent before its first request.

use std::path::PathBuf;

use tokio::task::block_in_place;
use yu_proto::v1::{Started, StopReason};

use crate::agent::Briefing;
use crate::events::Stop;
use crate::shorten::cut;
use crate::tools::{self, Desk};

const MAX_DIFF_BYTES: usize = 120_000;
const MAX_GIVEN_BYTES: usize = 120_000;
const MAX_TASK_WORDS: usize = 200;
/// No program that the repository names shapes what the model reads.
const DIFF: &str =
    "git -c core.quotepath=off diff --no-ext-diff --no-textconv --no-relative --stat=120 --patch";

pub async fn gather(briefing: Briefing, desk: &Desk, started: &Started) -> Result<String, Stop> {
    let found = for_type(briefing, desk, started).await?;
    Ok(format!("{found}{}", given_files(desk, &started.given_files)).trim_start().into())
}

/// A paragraph to append, with the files as `read` would show them while there is room. The others are only named.
pub fn given_files(desk: &Desk, files: &[String]) -> String {
    let mut text = String::from(if files.is_empty() { "" } else { "\n\nThe task is about these files:" });
    for file in files {
        let path = desk.workspace.root().join(file).to_string_lossy().into_owned();
        let shown = (text.len() < MAX_GIVEN_BYTES)
            .then(|| block_in_place(|| tools::text_as_read(&desk.files, path)))
            .flatten();
        let named = || format!("[{}: not shown here]", desk.workspace.display(file.as_ref()));
        text.extend(["\n\n", &shown.unwrap_or_else(named)]);
    }
    text
}

async fn for_type(briefing: Briefing, desk: &Desk, started: &Started) -> Result<String, Stop> {
    match briefing {
        Briefing::None => Ok(String::new()),
        Briefing::Staged => {
            let script = format!(
                "echo 'Recent messages:'; git log -8 --format='%B---' 2>/dev/null | head -c 3000; echo; echo 'Staged:'; {DIFF} --cached"
            );
            look(desk, &script).await
        }
        Briefing::Changes => changes(desk, started).await,
        Briefing::Diagnostics => Ok(match desk.diagnostics.present(&named_paths(desk, started)).await? {
            Some(errors) => format!("The language server finds:\n{errors}"),
            None => {
                "No language server reported an error, or none answered. Run the compiler or type checker."
                    .into()
            }
        }),
    }
}

/// The diff of the range that the task names, or else the uncommitted changes unless it names paths.
async fn changes(desk: &Desk, started: &Started) -> Result<String, Stop> {
    let task = started.task.as_str();
    let is_revision = |word: &str| {
        word.starts_with(char::is_alphanumeric)
            && word.chars().all(|c| c.is_alphanumeric() || "./_-~^@".contains(c))
    };
    let is_range = |word: &&str| word.contains("..") && !word.ends_with('.') && is_revision(word);
    let script = match task.split_whitespace().take(MAX_TASK_WORDS).find(is_range) {
        _ if desk.workspace.git_dirs().is_empty() => return Ok(String::new()),
        Some(range) => format!("echo 'The changes in {range}:'; {DIFF} '{range}' --"),
        None if !named_paths(desk, started).is_empty() => return Ok(String::new()),
        // One word that is no path can only be a commit, and git refuses it if it is not.
        None if is_revision(task) && task.contains(|c: char| c.is_ascii_digit() || "./^".contains(c)) => {
            format!("git show --no-ext-diff --no-textconv --stat=120 --patch '{task}' --")
        }
        None => format!(
            "echo 'The uncommitted changes, which are the subject unless the task names another:'
             {DIFF} $(git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null) --
             git ls-files -z --others --exclude-standard :/ | head -zn 200 | xargs -0rn1 git diff --no-ext-diff --no-textconv --no-index -- /dev/null
             true"
        ),
    };
    look(desk, &script).await
}

/// The files and folders that came with the task or that it names, relative to the workspace.
fn named_paths(desk: &Desk, Started { task, given_files, .. }: &Started) -> Vec<PathBuf> {
    let words = task
        .split_whitespace()
        .take(MAX_TASK_WORDS)
        .map(|word| word.trim_matches(|c| "@`'\",;:".contains(c)));
    // In a sentence, a bare word that happens to be a folder's name is no path.
    let is_alone = task.split_whitespace().nth(1).is_none();
    let paths = words
        .filter(|word| is_alone || word.contains(['/', '.']))
        .flat_map(|word| [word, word.trim_end_matches('.')]);
    let resolved = paths.filter(|word| !word.is_empty()).filter_map(|word| desk.workspace.resolve(word).ok());
    resolved
        .filter(|path| desk.workspace.root().join(path).exists())
        .chain(given_files.iter().map(Into::into))
        .collect()
}

/// The output of one of the daemon's own commands, run read-only.
pub(super) async fn look(desk: &Desk, script: &str) -> Result<String, Stop> {
    let failed = |cause: String| {
        Stop::new(
            StopReason::Internal,
            format!("git failed: {cause}"),
            "Check that this is a git repository, and that it has what the task names.",
        )
    };
    let ran = desk
        .shell
        .look(script, desk.workspace.directory())
        .await?
        .map_err(|error| failed(error.to_string()))?;
    if !ran.ending.is_success() {
        return Err(failed(ran.output.lines().next().unwrap_or_default().into()));
    }
    let mut text = String::new();
    let read = ran.job.read_log(|line| {
        text.extend([&*String::from_utf8_lossy(line), "\n"]);
        text.len() <= MAX_DIFF_BYTES
    });
    read.map_err(|error| failed(error.to_string()))?;
    Ok(cut(&text, MAX_DIFF_BYTES, "\n[Cut here. Read the files for the rest.]").trim_end().into())
}
