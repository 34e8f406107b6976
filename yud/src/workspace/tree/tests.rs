use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

struct Fixture {
    root: TempDir,
    scratch: TempDir,
    tree: Arc<Tree>,
}

impl Fixture {
    /// `padding` further files decide whether the tree is large enough to be watched.
    fn new(setup: &str, padding: usize) -> Self {
        let (root, scratch) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        fs::create_dir(root.path().join("pad")).unwrap();
        (0..padding).for_each(|number| fs::write(root.path().join(format!("pad/{number}")), "").unwrap());
        shell(&root, setup);
        let workspace = Workspace::discover(root.path(), None).unwrap();
        let tree = Trees::new(Store::with_runs(&["a", "b"]), scratch.path().into()).get(&workspace);
        Self { root, scratch, tree }
    }

    async fn command(&self, run: &str, script: &str) -> String {
        self.tree.begin_turn(run, Origin::Call).await.unwrap();
        shell(&self.root, script);
        self.end(run).await
    }

    async fn end(&self, run: &str) -> String {
        let marked = |change: &Change| match (change.before, change.after) {
            (None, _) => format!("+{}", change.path.display()),
            (_, None) => format!("-{}", change.path.display()),
            _ => format!("~{}", change.path.display()),
        };
        self.tree.end_turn(run).await.unwrap().0.iter().map(marked).collect::<Vec<_>>().join(" ")
    }

    /// Until its stamp has settled, a file is looked at whatever the watcher says.
    async fn settle(&self, path: &str) {
        while self.tree.state().await.unwrap().index.changed_since(path.as_ref(), SystemTime::now()) {
            tokio::task::yield_now().await;
        }
        self.tree.survey(None).await.unwrap();
    }

    /// Makes the running commands look as if they had outlasted their turns.
    async fn age_turns(&self) {
        self.tree.state().await.unwrap().turns.iter_mut().for_each(|turn| turn.began -= TURN);
    }
}

fn shell(root: &TempDir, script: &str) {
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(root)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    assert!(command.status().unwrap().success(), "{script}");
}

/// Plays the commands in a swept tree and in a watched one.
async fn check(setup: &str, commands: &[(&str, &str)]) {
    for padding in [0, 1100] {
        let fixture = Fixture::new(setup, padding);
        for (script, changes) in commands {
            assert_eq!(fixture.command("a", script).await, *changes, "{script}, beside {padding} files");
        }
        assert_eq!(fixture.tree.state().await.unwrap().index.is_watched(), padding > 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn contents_decide_what_changed_whatever_the_timestamps_say() {
    let commands = [
        ("touch a; cp a b; mv b a", ""),
        ("cp -p a old; echo 2 > a; touch -r old a; rm old", "~a"),
        ("chmod +x a; ln -s a link", "~a +link"),
        ("rm a; mkfifo pipe", "-a"),
    ];
    check("echo 1 > a", &commands).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn folders_are_followed_as_they_come_move_and_go() {
    let commands = [
        ("mkdir -p x/y; echo 1 > x/y/a", "+x/y/a"),
        ("echo 1 > x/y/b", "+x/y/b"),
        ("mv x z", "-x/y/a -x/y/b +z/y/a +z/y/b"),
        ("echo 2 > z/y/a", "~z/y/a"),
        ("rm -r z; mkdir -p z/y; echo 1 > z/y/b", "-z/y/a"),
        ("echo 2 > z/y/b", "~z/y/b"),
        ("rm -r z; echo 1 > z", "+z -z/y/b"),
        ("rm z; mkdir z; echo 1 > z/a", "-z +z/a"),
        ("mv z w; ln -s w z", "+w/a +z -z/a"),
    ];
    check("", &commands).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn ignored_and_generated_files_do_not_count_unless_git_tracks_them() {
    let setup = "git init -q; echo 'out/' > .gitignore; mkdir out; echo 1 > out/kept; git add -f out/kept";
    let commands = [
        ("echo 1 > out/a; mkdir __pycache__ env; touch __pycache__/a env/pyvenv.cfg", ""),
        ("echo 2 > out/kept", "~out/kept"),
    ];
    check(setup, &commands).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn ignoring_a_file_neither_deletes_nor_hides_it() {
    check("echo 1 > a", &[("echo a > .gitignore", "+.gitignore"), ("echo 2 > a", "~a")]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_stops_being_ignored_was_not_created() {
    let setup = "git init -q; printf 'a\\nout/\\n' > .gitignore; echo b > .git/info/exclude
        mkdir out env x; touch a b out/c env/pyvenv.cfg env/d x/e";
    let commands = [
        ("echo 2 > a; touch out/new; : > .gitignore; mv x y", "~.gitignore -x/e +y/e"),
        (": > .git/info/exclude; rm env/pyvenv.cfg; touch made", "+made"),
        ("rm a b out/c env/d", "-a -b -env/d -out/c"),
    ];
    check(setup, &commands).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ignored_file_that_counts_is_followed_through_its_deletion() {
    let setup = "git init -q; echo a > .gitignore; touch a; git add -f a";
    check(setup, &[("rm a", "-a"), ("touch a", "+a")]).await;
    let fixture =
        Fixture::new("git init -q; echo out > .gitignore; mkdir out; touch out/a; git add -f out/a", 1100);
    fixture.settle("out/a").await;
    assert_eq!(fixture.command("a", "echo 2 > out/a").await, "~out/a");
}

#[tokio::test(flavor = "multi_thread")]
async fn git_s_own_commands_are_followed_into_submodules_and_through_filters() {
    let setup = "git() { command git -c user.name=a -c user.email=a@b -c protocol.file.allow=always \"$@\"; }
        git init -q -b main; git init -q nested; echo 1 > nested/a; git -C nested add .; git -C nested commit -qm 1
        git submodule -q add ./nested sub; git config core.autocrlf true; git config user.name a
        git config user.email a@b; echo 1 > a; git add a 2> /dev/null; git commit -qm 1
        git checkout -qb other; mkdir d; echo 1 > d/b; git add d 2> /dev/null; git commit -qm 2; echo 1 > loose";
    let commands = [
        ("git checkout -q main", "-d/b"),
        ("rm a; git checkout -q a", "~a"),
        ("echo 2 > sub/a; echo 2 > nested/a", "~nested/a ~sub/a"),
        ("git -C sub checkout -q a", "~sub/a"),
        ("echo 2 > a", "~a"),
        ("git stash -q 2> /dev/null", "~a"),
        ("git clean -qf loose", "-loose"),
        ("rm -rf sub nested", "-nested/a -sub/a"),
    ];
    check(setup, &commands).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_an_overflow_all_is_found_and_watched_again() {
    let fixture = Fixture::new("mkdir x; echo 1 > x/a; echo 1 > b", 1100);
    fixture.tree.begin_turn("a", Origin::Call).await.unwrap();
    shell(&fixture.root, "rm -r x; mkdir x; echo 2 > x/a; echo 2 > b");
    fixture.tree.state().await.unwrap().index.folders.watch.as_ref().unwrap().overflow();
    assert_eq!(fixture.end("a").await, "~b ~x/a");
    fixture.settle("x/a").await;
    assert_eq!(fixture.command("a", "echo 3 > x/a").await, "~x/a");
    assert!(fixture.tree.state().await.unwrap().index.is_watched());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_tree_whose_watcher_cannot_start_is_swept() {
    let fixture = Fixture::new("", 1100);
    fs::remove_dir(&fixture.scratch).unwrap();
    assert_eq!(fixture.command("a", "echo 1 > pad/7; mkdir x; touch x/a").await, "~pad/7 +x/a");
    assert!(!fixture.tree.state().await.unwrap().index.is_watched());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_coming_or_going_costs_no_look_at_the_rest() {
    // No watcher sees a write through the hidden name, so only a look at every file would.
    let fixture =
        Fixture::new("echo hidden/ > .gitignore; mkdir hidden x; ln pad/7 hidden/a; touch x/a", 1100);
    fixture.settle("x/a").await;
    let script = "echo 2 > hidden/a; rm -r x; mkdir -p y/z; echo out > y/.gitignore";
    assert_eq!(fixture.command("a", script).await, "-x/a +y/.gitignore");
}

#[tokio::test(flavor = "multi_thread")]
async fn writing_an_ignored_file_does_not_make_it_another_runs_creation() {
    let fixture = Fixture::new("printf '.env\\nkey\\n' > .gitignore; echo 1 > .env; echo 1 > key", 0);
    fixture.tree.begin_turn("a", Origin::Call).await.unwrap();
    let write = || shell(&fixture.root, "echo 2 > .env; : > .gitignore");
    let ((), changes) = fixture.tree.write("b", &[".env".into(), ".gitignore".into()], write).await.unwrap();
    assert!(changes.len() == 2 && changes.iter().all(|change| change.before.is_some()));
    assert_eq!(fixture.end("a").await, "");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_the_user_does_between_commands_is_nobodys() {
    let fixture = Fixture::new("echo 1 > a", 0);
    let start = fixture.tree.survey(None).await.unwrap();
    shell(&fixture.root, "echo 2 > a");
    assert_eq!(fixture.command("a", "echo 1 > b").await, "+b");
    assert_ne!(fixture.tree.survey(None).await.unwrap(), start);
    shell(&fixture.root, "echo 1 > a; rm b");
    assert_eq!(fixture.tree.survey(None).await.unwrap(), start);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_survey_finds_what_the_watcher_cannot_see() {
    let fixture = Fixture::new("echo hidden/ > .gitignore; mkdir hidden; echo 1 > a; ln a hidden/a", 1100);
    fixture.settle("a").await;
    let (before, since) = (fixture.tree.survey(None).await.unwrap(), SystemTime::now());
    assert_eq!(fixture.command("a", "echo 2 > hidden/a").await, "");
    assert_ne!(fixture.tree.survey(Some(("a", since))).await.unwrap(), before);
    let recorded = fixture.tree.blobs.store().read(|tables| tables.changes("a")).unwrap();
    assert_eq!(recorded.iter().map(|(_, change)| change.path.to_str().unwrap()).collect::<Vec<_>>(), ["a"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_audit_passes_what_the_watcher_saw_and_nothing_else() {
    let setup = "echo hidden/ > .gitignore; mkdir hidden x; echo 1 > x/a; ln x/a hidden/a";
    let fixture = Fixture::new(setup, 1100);
    fixture.settle("x/a").await;
    shell(&fixture.root, "echo 1 > pad/7; mkdir y; touch y/b");
    assert!(fixture.tree.is_as_last_seen().await.unwrap());
    shell(&fixture.root, "echo 2 > hidden/a");
    assert!(!fixture.tree.is_as_last_seen().await.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mirror_is_told_only_what_changed_unless_it_is_behind_or_the_rules_changed() {
    let fixture = Fixture::new("touch a b c", 1100);
    let after = async |script, since| {
        shell(&fixture.root, script);
        fixture.tree.catch_up(Look::WhereTouched).await.unwrap();
        let Contents { fingerprint, mut files, .. } =
            fixture.tree.contents(since, |path| !path.starts_with("pad")).await.unwrap();
        files.sort_by(|a, b| a.1.cmp(&b.1));
        let marked =
            files.iter().map(|(blob, path)| format!("{}{}", blob.map_or("-", |_| ""), path.display()));
        (Some(i64::from(fingerprint)), marked.collect::<Vec<_>>().join(" "))
    };
    let (first, _) = after("", None).await;
    assert_eq!(after("echo 1 > a; rm b", first).await.1, "a -b");
    let (third, all) = after("touch d", first).await;
    assert_eq!(all, "a c d");
    assert_eq!(after("touch .ignore", third).await.1, ".ignore a c d");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mirror_stores_no_bytes_and_a_run_after_it_has_them_all() {
    for restarts in [false, true] {
        let mut fixture = Fixture::new("echo 1 > a", 0);
        let (blobs, workspace) = (fixture.tree.blobs.clone(), fixture.tree.workspace.clone());
        let blob = git2::Oid::hash_object(git2::ObjectType::Blob, b"1\n").unwrap();
        fixture.tree.catch_up(Look::Everywhere).await.unwrap();
        assert_eq!(blobs.read(blob).unwrap(), None);
        if restarts {
            fixture.tree = Trees::new(blobs.store().clone(), fixture.scratch.path().into()).get(&workspace);
        }
        assert_eq!(fixture.command("a", "rm a").await, "-a");
        assert_eq!(blobs.read(blob).unwrap().unwrap(), b"1\n");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_tool_is_told_apart_from_another_runs_command() {
    let fixture = Fixture::new("", 0);
    fixture.tree.begin_turn("a", Origin::Call).await.unwrap();
    shell(&fixture.root, "echo 1 > by-a");
    let write = || shell(&fixture.root, "echo 1 > by-b");
    let ((), changes) = fixture.tree.write("b", &["by-b".into()], write).await.unwrap();
    assert_eq!(changes.len(), 1);
    assert_eq!(fixture.end("a").await, "+by-a");
}

#[tokio::test(flavor = "multi_thread")]
async fn two_long_commands_claim_nothing_that_could_be_the_others() {
    let fixture = Fixture::new("", 0);
    fixture.tree.begin_turn("a", Origin::Call).await.unwrap();
    shell(&fixture.root, "echo 1 > early");
    fixture.age_turns().await;
    fixture.tree.begin_turn("b", Origin::Call).await.unwrap();
    shell(&fixture.root, "echo 1 > whose");
    fixture.age_turns().await;
    assert_eq!((fixture.end("b").await.as_str(), fixture.end("a").await.as_str()), ("", "+early"));
    let recorded = fixture.tree.blobs.store().read(|tables| tables.changes("b")).unwrap();
    assert_eq!(recorded.iter().map(|(origin, _)| *origin).collect::<Vec<_>>(), [Origin::Contested]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_starts_with_an_index_and_borrows_what_is_listed() {
    let setup =
        "printf '*.local\\n.env\\n' > .gitignore; printf '\\357\\273\\277a.local\\r\\n' > .worktreeinclude
        touch .env a.local b.local; mkdir d; ln -s d/kept link; echo one > d/kept; chmod +x d/kept";
    let (fixture, folder) = (Fixture::new(setup, 0), TempDir::new().unwrap());
    let (root, store) = (folder.path().canonicalize().unwrap(), fixture.tree.blobs().store());
    fixture.settle("d/kept").await;
    assert_eq!(fixture.tree.replicate(&root).await.unwrap(), [".env", "a.local"].map(PathBuf::from));
    let seeded = store.write(|tables| tables.tree_files(tables.use_tree(&root, Keep::Bytes)?)).unwrap();
    assert!(seeded.iter().any(|(path, _)| path.ends_with("kept")));

    let tree = Trees::new(store.clone(), fixture.scratch.path().into()).get(&Workspace::at(&root));
    assert_eq!(tree.survey(None).await.unwrap(), fixture.tree.survey(None).await.unwrap());
    let replica = Fixture { root: folder, scratch: TempDir::new().unwrap(), tree };
    assert_eq!(replica.command("a", "echo two > d/kept").await, "~d/kept");
}
