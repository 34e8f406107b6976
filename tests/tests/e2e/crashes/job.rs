//! A task that goes through every phase of a run, and what must hold of it however often the daemon dies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};
use serde_json::{Value, json};
use yu_tests::fake::{Request, Script, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::{CHECKED, assert_ends};

/// Reading `big.txt` takes the conversation past this.
pub const SETTINGS: &str = "compact_at_tokens = 4500";
const PATCHED_FILES: usize = 8;

/// Each path with its bytes, or `None` for a folder.
pub type Snapshot = BTreeMap<PathBuf, Option<Vec<u8>>>;

pub struct Job {
    pub work: PathBuf,
    pub script: Script,
    start: Snapshot,
    /// Every command and the child that it leaves hold this pipe open.
    tether: File,
    saw_half_a_patch: Arc<AtomicBool>,
}

impl Job {
    pub fn new(scene: &Scene, name: &str, on_request: impl Fn() + Send + Sync + 'static) -> Self {
        let work = scene.root.join(name);
        CHECKED.iter().for_each(|(path, content)| scene.write(work.join(path), content));
        scene.write(work.join("big.txt"), "A line that takes up room in the context.\n".repeat(400));
        for number in 0..PATCHED_FILES {
            ["kept", "gone"]
                .iter()
                .for_each(|kind| scene.write(work.join(format!("p/{kind}{number}")), "old\n"));
        }
        mkfifoat(CWD, work.join("tether"), Mode::RUSR | Mode::WUSR).unwrap();
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let tether = open(work.join("tether"), flags, Mode::empty()).unwrap().into();

        let (script, saw_half_a_patch) = (scene.dialogue(), Arc::new(AtomicBool::new(false)));
        let (torn, folder) = (Arc::clone(&saw_half_a_patch), work.clone());
        script.answer_by(move |request| {
            torn.fetch_or(!patch_is_all_or_none(&folder), Relaxed);
            on_request();
            reply(request)
        });
        Self { start: snapshot(&work), work, script, tether, saw_half_a_patch }
    }

    pub fn yuctl(&self, scene: &Scene, arguments: &[&str]) -> Command {
        let mut command = scene.yuctl(arguments);
        command.current_dir(&self.work);
        command
    }

    /// Returns the whole log.
    pub fn verify(&self, scene: &Scene, run: &str) -> Vec<Value> {
        let output = scene.yuctl(&["tail", "--json", run]).finish();
        assert_eq!(output.fields("result", "outcome").len(), 1, "{output}");
        assert!(output.lines().iter().zip(1..).all(|(event, seq)| event["seq"] == seq), "{output}");
        assert_eq!((&self.tether).read(&mut [0]).ok(), Some(0), "a process outlived its daemon");
        assert!(!self.saw_half_a_patch.load(Relaxed), "the model was asked with half a patch made: {output}");

        let requests = self.script.requests();
        requests.windows(2).for_each(|pair| assert_extends(&pair[0], &pair[1]));
        let log = fs::read_to_string(self.work.join("log.txt")).unwrap_or_default();
        for tag in 1..=4 {
            let runs = log.lines().filter(|line| *line == tag.to_string()).count();
            let reported = requests.iter().any(|request| request.prompt.contains(&format!("ran-{tag}")));
            assert!(runs == 1 || (runs == 0 && !reported), "command {tag} ran {runs} times: {output}");
        }

        let end = snapshot(&self.work);
        let file = |tree: &Snapshot, path| tree.get(path).cloned().flatten();
        let paths = self.start.keys().chain(end.keys());
        let changed = paths.filter(|path| file(&self.start, *path) != file(&end, *path));
        let changed: BTreeSet<_> = changed.map(|path| path.to_str().unwrap()).collect();
        assert!(!changed.iter().any(|path| path.contains(".yu-")), "litter: {changed:?}");
        assert_ends(&output, 0, if changed.is_empty() { "answered" } else { "verified" }, "finished");
        assert_eq!(output.last()["files"], json!(changed), "{output}");
        scene.yuctl(&["undo", run]).finish().exits(0);
        assert_eq!(snapshot(&self.work), self.start, "{output}");
        output.lines()
    }
}

/// The model. It never repeats a step, so a command that runs twice is the daemon's doing.
fn reply(request: &Request) -> Turn {
    let number = |(_, rest): (&str, &str)| rest.split_once('.').unwrap().0.parse::<usize>().unwrap();
    let last = request.prompt.rsplit_once("This is step ").map_or(0, number);
    if is_summary(request) {
        return Turn::say(&format!("This is step {last}."));
    }
    let logged = |tag, work| {
        format!(
            "exec 9<>tether; (set -m; sleep 600 >/dev/null 2>&1 &); echo {tag} >> log.txt; {work}; echo ran-$(({tag}))"
        )
    };
    let turn = match last + 1 {
        1 => Turn::read("a.txt").and(Turn::bash(&logged(1, "mkdir -p made/empty; echo 1 > made/file"))),
        2 => Turn::call("apply_patch", json!({ "patch": patch() })),
        3 => Turn::call("bash", json!({ "command": logged(2, "true"), "network": true })),
        4 => Turn::read("big.txt"),
        5 => Turn::bash(&logged(3, "for n in 1 2 3 4 5; do cp a.txt p/copy$n; done"))
            .and(Turn::write("written/file", "text"))
            .and(Turn::bash(&logged(4, "rm big.txt"))),
        6 => Turn::done(),
        // The gate sends the first answer back, and any later one whose repair was interrupted.
        _ if request.news().iter().any(|text| text.contains("wanted-2")) => Turn::bash("echo two > a.txt"),
        _ => Turn::done(),
    };
    turn.saying(&format!("This is step {}.", last + 1))
}

fn patch() -> String {
    let files = |number| {
        format!(
            "--- a/p/kept{number}\n+++ b/p/kept{number}\n@@ -1 +1 @@\n-old\n+new\n\
             --- a/p/gone{number}\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n\
             --- /dev/null\n+++ b/p/new/{number}\n@@ -0,0 +1 @@\n+new\n"
        )
    };
    (0..PATCHED_FILES).map(files).collect()
}

fn patch_is_all_or_none(work: &Path) -> bool {
    let made = |number| {
        let read = |name| fs::read(work.join(format!("p/{name}{number}"))).ok();
        [read("kept") != Some(b"old\n".into()), read("gone").is_none(), read("new/").is_some()]
    };
    (0..PATCHED_FILES).flat_map(made).collect::<BTreeSet<_>>().len() == 1
}

fn is_summary(request: &Request) -> bool {
    request.last().starts_with("Role: compact\n")
}

fn assert_extends(before: &Request, after: &Request) {
    let sent = &before.messages()[..before.messages().len() - usize::from(is_summary(before))];
    let starts_anew = is_summary(before) && after.prompt.contains("# Your summary of it");
    assert!(
        starts_anew || after.messages().starts_with(sent),
        "{}\n--- does not extend\n{}",
        after.prompt,
        before.prompt
    );
}

/// Folders count only where they have a time of birth, without which a crash can leave an empty one.
pub fn snapshot(root: &Path) -> Snapshot {
    let (mut found, mut folders) = (Snapshot::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap().map(Result::unwrap) {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            if metadata.is_file() || (metadata.is_dir() && metadata.created().is_ok()) {
                found.insert(path.strip_prefix(root).unwrap().into(), fs::read(&path).ok());
            }
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}
