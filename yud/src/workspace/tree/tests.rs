use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

struct Fixture {
    root: TempDir,
    _scratch: TempDir,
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
        Self { root, _scratch: scratch, tree }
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
    // Until its stamp has settled, the file is looked at whatever the watcher says.
    while fixture.tree.state().await.unwrap().index.changed_since("a".as_ref(), SystemTime::now()) {
        tokio::task::yield_now().await;
    }
    let (before, since) = (fixture.tree.survey(None).await.unwrap(), SystemTime::now());
    assert_eq!(fixture.command("a", "echo 2 > hidden/a").await, "");
    assert_ne!(fixture.tree.survey(Some(("a", since))).await.unwrap(), before);
    let recorded = fixture.tree.blobs.store().read(|tables| tables.changes("a")).unwrap();
    assert_eq!(recorded.iter().map(|(_, change)| change.path.to_str().unwrap()).collect::<Vec<_>>(), ["a"]);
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
