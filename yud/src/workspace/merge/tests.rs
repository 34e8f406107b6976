use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Command;
use std::sync::Arc;

use bstr::BString;
use fastrand::Rng;
use tempfile::TempDir;

use super::*;
use crate::store::Store;
use crate::workspace::patch::{Binaries, FilePatch};
use crate::workspace::{Trees, Workspace};

/// The mode and the bytes of all that is in a folder.
type Contents = BTreeMap<PathBuf, (u32, BString)>;

struct Fixture {
    /// Holds the root, and what must stay out of reach.
    outside: TempDir,
    root: PathBuf,
    store: Store,
    tree: Arc<Tree>,
}

impl Fixture {
    fn new(setup: &str) -> Self {
        let (outside, store) = (TempDir::new().unwrap(), Store::with_runs(&["run", "undo", "redo"]));
        let root = outside.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        let tree = Trees::new(store.clone(), outside.path().into()).get(&Workspace::at(&root));
        let fixture = Self { outside, root, store, tree };
        fixture.shell(setup);
        fixture
    }

    fn shell(&self, script: &str) {
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.root);
        let output = bash.args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    async fn turn(&self, origin: Origin, work: impl FnOnce()) {
        self.tree.begin_turn("run", origin).await.unwrap();
        work();
        self.tree.end_turn("run").await.unwrap();
    }

    /// Lines that start with `user:` are the user's, with `check:` the gate's, and the others the run's.
    async fn play(&self, story: &[&str]) {
        for line in story {
            match line.split_once(": ") {
                Some(("user", script)) => self.shell(script),
                Some(("check", script)) => self.turn(Origin::Check, || self.shell(script)).await,
                _ => self.turn(Origin::Call, || self.shell(line)).await,
            }
        }
    }

    async fn undo(&self, run: &str, by: &str) -> Merged {
        let script = self.store.read(|tables| Script::reverting(tables, run)).unwrap();
        self.tree.merge(by, &script).await.unwrap()
    }

    fn patch(&self) -> Vec<u8> {
        let files = History(self.store.read(|tables| tables.changes("run")).unwrap()).work();
        let patch = |(path, stretches): (PathBuf, Vec<Change>)| {
            FilePatch::new(self.tree.blobs(), &path, &stretches, Binaries::Encoded).unwrap().text
        };
        files.into_iter().flat_map(patch).collect()
    }

    fn contents(&self) -> Contents {
        let entries = ignore::WalkBuilder::new(&self.root).standard_filters(false).build().skip(1);
        let read = |entry: ignore::DirEntry| {
            let target = fs::read_link(entry.path()).map(|target| target.into_os_string().into_vec());
            let bytes = target.or_else(|_| fs::read(entry.path())).unwrap_or_default();
            let path = entry.path().strip_prefix(&self.root).unwrap().into();
            (path, (entry.metadata().unwrap().mode(), bytes.into()))
        };
        entries.map(Result::unwrap).map(read).collect()
    }
}

const NINE: &str = "seq 9 > a";

/// After the story and an undo, the files are as `wanted` makes them; after a second undo, as they were before.
async fn check(setup: &str, story: &[&str], wanted: &str) {
    let fixture = Fixture::new(setup);
    fixture.play(story).await;
    let before = fixture.contents();
    assert!(matches!(fixture.undo("run", "undo").await, Merged::Done { .. }), "{story:?}");
    assert_eq!(fixture.contents(), Fixture::new(wanted).contents(), "{story:?}");
    fixture.undo("undo", "redo").await;
    assert_eq!(fixture.contents(), before, "{story:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn undo_goes_around_what_the_user_did_in_between_and_since() {
    let story = ["sed -i s/1/x/ a", "user: sed -i s/4/u/ a", "sed -i s/7/y/ a", "user: sed -i s/9/v/ a"];
    check(NINE, &story, "seq 9 | tr 49 uv > a").await;
    check(NINE, &["sed -i s/1/x/ a", "user: chmod 600 a"], "seq 9 > a; chmod 600 a").await;
    check(NINE, &["chmod +x a", "user: echo u > a"], "echo u > a").await;
    check(NINE, &["echo x > a; echo x > b", "user: seq 9 > a; rm b"], NINE).await;
    let story = [r"printf 'x\r\n2\r\n\xff' > a", r"user: printf 'x\r\n2\r\n\xfe' > a"];
    check(r"printf '1\r\n2\r\n\xff' > a", &story, r"printf '1\r\n2\r\n\xfe' > a").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn folders_are_put_back_as_they_were_unless_they_hold_the_user_s_files() {
    check("mkdir empty", &["mkdir -p new/empty; touch empty/a new/a"], "mkdir empty").await;
    let private = "mkdir -p d/empty; touch d/a; chmod 700 d";
    check(private, &["rm -r d"], private).await;
    check("", &["mkdir d; touch d/a", "user: touch d/mine"], "mkdir d; touch d/mine").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_check_s_litter_is_removed_unless_it_has_changed() {
    check("", &["touch a", "check: touch one.log two.log", "user: echo u > two.log"], "echo u > two.log")
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conflict_changes_nothing_and_names_the_file() {
    for (run, user, path) in [
        ("echo x > a", "echo u > a", "a"),
        ("echo x > a", "rm a", "a"),
        ("rm a", "echo u > a", "a"),
        ("rm a", "mkdir a", "a"),
        ("touch new", "echo u > new", "new"),
        (r"printf '\0x\n2\n3\n' > bin", r"printf '\0x\n2\nu\n' > bin", "bin"),
        ("rm a; mkdir a; touch a/b", "touch a/mine", "a"),
        ("rm d/b", "rmdir d; ln -s ../out d", "d/b"),
        ("echo x > d/b", "mv d/b ../out; rmdir d; ln -s ../out d", "d/b"),
    ] {
        let fixture = Fixture::new(r"seq 9 > a; mkdir d ../out; touch d/b; printf '\0001\n2\n3\n' > bin");
        fixture.play(&["touch other", run, &format!("user: {user}")]).await;
        let outside = || fs::read(fixture.outside.path().join("out/b")).ok();
        let before = (fixture.contents(), outside());
        let Merged::Conflicts(paths) = fixture.undo("run", "undo").await else { panic!("{run}, {user}") };
        assert_eq!(paths, [Path::new(path)]);
        assert_eq!((fixture.contents(), outside()), before);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_failure_takes_back_what_was_done() {
    let fixture = Fixture::new("echo 1 > a; mkdir d; touch d/b");
    fixture.play(&["echo 2 > a; rm -r d; mkdir e; touch e/c"]).await;
    let mut script = fixture.store.read(|tables| Script::reverting(tables, "run")).unwrap();
    let too_long = PathBuf::from("z".repeat(300));
    script
        .files
        .insert(too_long.clone(), vec![Change { path: too_long, ..script.files[Path::new("d/b")][0] }]);
    let before = fixture.contents();
    let problem = fixture.tree.merge("undo", &script).await.err().unwrap();
    assert_eq!((problem.hint.as_deref(), fixture.contents()), (Some("No file was changed."), before));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_too_large_to_keep_is_left_and_named() {
    let fixture = Fixture::new("");
    fixture.play(&["truncate -s 17M large; touch small"]).await;
    let Merged::Done { too_large, .. } = fixture.undo("run", "undo").await else { panic!() };
    assert_eq!(too_large, [Path::new("large")]);
    assert_eq!(fixture.contents().into_keys().collect::<Vec<_>>(), too_large);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_patch_holds_nothing_of_the_user_s() {
    let fixture = Fixture::new(NINE);
    fixture.play(&["sed -i s/1/x/ a", "user: sed -i s/3/u/ a", "sed -i s/5/y/ a"]).await;
    let patch = String::from_utf8(fixture.patch()).unwrap();
    assert!(
        patch.ends_with("--- a/a\n+++ b/a\n@@ -1,8 +1,8 @@\n-1\n+x\n 2\n 3\n 4\n-5\n+y\n 6\n 7\n 8\n"),
        "{patch}"
    );
}

/// Does something to one of a few paths, so that they often collide. What cannot be done is left undone.
fn meddle(root: &Path, rng: &mut Rng) {
    const NAMES: [&[u8]; 4] = [b"a", b"b c", b"\xff\"\n", "汉".as_bytes()];
    const PIECES: [&[u8]; 6] = [b"one\n", b"two\r\n", b"-- three\n", b"\xfe", b"\n", b"\0"];
    let mut place = || {
        let names = (0..rng.usize(1..4)).map(|_| OsStr::from_bytes(NAMES[rng.usize(..NAMES.len())]));
        names.fold(root.to_owned(), |path, name| path.join(name))
    };
    let (path, other) = (place(), place());
    let clear = || fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    _ = fs::create_dir_all(path.parent().unwrap());
    _ = match rng.u8(..9) {
        0 => clear(),
        1 => fs::rename(&path, other),
        2 => fs::set_permissions(&path, Permissions::from_mode([0o700, 0o751, 0o775][rng.usize(..3)])),
        3 => clear().and_then(|()| fs::create_dir(&path)),
        4 => clear().and_then(|()| symlink(["nowhere/x", "elsewhere/x"][rng.usize(..2)], &path)),
        5 => clear().and_then(|()| fs::write(&path, "in place of anything\n")),
        _ => fs::write(
            &path,
            (0..rng.usize(..5)).flat_map(|_| PIECES[rng.usize(..6)]).copied().collect::<Vec<_>>(),
        ),
    };
}

#[tokio::test(flavor = "multi_thread")]
async fn whatever_a_run_does_is_undone_and_redone_exactly_and_git_applies_its_patch() {
    let as_git_sees = |contents: Contents| -> Contents {
        let files = contents.into_iter().filter(|(_, (mode, _))| mode & libc::S_IFMT != libc::S_IFDIR);
        files.map(|(path, (mode, bytes))| (path, (mode & (libc::S_IFMT | 0o100), bytes))).collect()
    };
    for seed in 0..60 {
        let (fixture, mut rng) = (Fixture::new(""), Rng::with_seed(seed));
        if seed % 10 == 0 {
            fixture.shell("mkdir watched; touch watched/{0..1100}");
        }
        (0..15).for_each(|_| meddle(&fixture.root, &mut rng));
        let start = fixture.contents();
        for _ in 0..6 {
            fixture.turn(Origin::Call, || (0..4).for_each(|_| meddle(&fixture.root, &mut rng))).await;
        }
        let end = fixture.contents();

        fixture.undo("run", "undo").await;
        assert_eq!(fixture.contents(), start, "seed {seed}");
        fixture.undo("undo", "redo").await;
        assert_eq!(fixture.contents(), end, "seed {seed}");
        fixture.undo("redo", "undo").await;
        fs::write(fixture.outside.path().join("patch"), fixture.patch()).unwrap();
        fixture.shell("find . -mindepth 1 -type d -empty -delete; test ! -s ../patch || git apply ../patch");
        assert_eq!(as_git_sees(fixture.contents()), as_git_sees(end), "seed {seed}");
    }
}
