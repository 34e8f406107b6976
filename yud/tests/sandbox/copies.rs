//! Commands in a copy of the user's tree: a stand-in, or a work tree of a run's own.

use yud::exec::{Command, Exit, Lent, Mode};

use crate::fixture::{Inside, Kernel, Machine, everywhere, on};

const PROJECT: &str = r#"git init -q; mkdir -p src node_modules/dep target .venv/{bin,lib/python3/site-packages}
    echo real > src/a; printf '%s\n' node_modules/ target/ .venv/ .env > .gitignore; git add .; git commit -qm first
    echo dep > node_modules/dep/a; ln -s ../src node_modules/own; echo built > target/a; echo A=1 > .env
    touch .venv/pyvenv.cfg; echo $PWD/src > .venv/lib/python3/site-packages/own.pth"#;
const LENT: [&str; 4] = ["node_modules", "target", ".venv", ".env"];
const FINGERPRINT: &str = "find . -printf '%p %s %T@\\n' | sort";

fn project(machine: &mut Machine) {
    machine.host(PROJECT);
    machine.spec.git_dirs = vec![machine.spec.workspace.join(".git")];
}

fn lend(machine: &mut Machine, paths: &[&str]) {
    machine.spec.lent = Lent {
        from: machine.root.join("home/work"),
        paths: paths.iter().map(Into::into).collect(),
        ..Lent::default()
    };
}

/// Opens a copy whose `src/a` says "copy".
fn stand_in(machine: &mut Machine) -> Inside {
    machine.put("state/run/aside/copy/src/a", "copy\n");
    machine.spec.scratch.push("aside");
    machine.spec.stand_in = Some(machine.spec.scratch.join("copy"));
    machine.open()
}

/// Moves the workspace to a linked work tree in yu's own folder, whose `src/a` says "copy".
fn work_tree(machine: &mut Machine) {
    machine.host("git worktree add -q --detach $M/state/trees/one; echo copy > $M/state/trees/one/src/a");
    machine.spec.git_dirs.insert(0, machine.spec.workspace.join(".git/worktrees/one"));
    machine.spec.workspace = machine.root.join("state/trees/one");
    lend(machine, &LENT);
}

#[test]
fn a_stand_in_is_seen_in_the_workspace_s_place_and_nothing_reaches_the_real_one() {
    everywhere(async |mut machine| {
        project(&mut machine);
        lend(&mut machine, &LENT);
        machine.spec.writable = vec![machine.root.join("home"), machine.root.join("home/work/src")];
        machine.set("SOURCES", machine.spec.workspace.join("src"));
        let before = machine.host(FINGERPRINT);
        let inside = stand_in(&mut machine);
        let read = "cat a $SOURCES/a ../node_modules/{own,dep}/a ../.env; git log --format=%s; git diff --name-only .";
        let in_src = Command { directory: machine.spec.workspace.join("src"), ..inside.command(read) };
        assert_eq!(
            inside.finish(in_src).await,
            (Exit::Code(0), "copy\ncopy\ncopy\ndep\nA=1\nfirst\nsrc/a\n".into())
        );

        inside.run("echo new | tee src/a target/a .env node_modules/b").await;
        let writes = [
            "echo new > $M/home/work/src/a",
            "echo new > node_modules/dep/a",
            "rm -r node_modules/*",
            "git add .",
        ];
        let allowed = inside.allowed(&writes).await;
        assert!(!allowed.contains(&"git add ."));
        assert_eq!(inside.allowed(&["grep real $M/home/work/src/a"]).await, [""; 0]);
        inside.sandbox.close().await;
        assert_eq!(machine.host(FINGERPRINT), before);
    });
}

#[test]
fn build_folders_and_editable_installs_are_lent_only_where_they_lead_to_the_copy() {
    everywhere(async |mut machine| {
        project(&mut machine);
        lend(&mut machine, &LENT);
        let inside = stand_in(&mut machine);
        let found =
            inside.run("for pth in .venv/lib/*/*/*.pth; do test ! -e $pth || cat $(<$pth)/a; done").await;
        assert_eq!(found, if inside.has_namespaces().await { "copy\n" } else { "" });
        let is_overlay = inside.run("stat -fc %T target").await != machine.host("stat -fc %T .");
        assert_eq!(inside.run("ls target").await, if is_overlay { "a\n" } else { "" });
    });
}

#[test]
fn a_stand_in_finds_what_its_run_has_downloaded() {
    everywhere(async |mut machine| {
        machine.put("home/.cargo/registry/old", "");
        let run = machine.open();
        machine.spec.scratch.set_file_name("other");
        let busy = machine.open();
        busy.run("true").await;
        run.run("echo crate > ~/.cargo/registry/new; echo wheel > ~/.cache/pip/new; touch ~/.npmrc").await;
        machine.spec.scratch.set_file_name("run");
        let found = stand_in(&mut machine)
            .run("cat ~/.cargo/registry/new ~/.cache/pip/new; test ! -e ~/.npmrc")
            .await;
        assert_eq!(found, "crate\nwheel\n");
    });
}

#[test]
fn nothing_is_lent_through_a_link_or_from_a_hidden_folder() {
    everywhere(async |mut machine| {
        for path in ["home/private/node_modules/key", "home/work/node_modules/yu/key", "home/key"] {
            machine.put(path, "secret\n");
        }
        machine.host("ln -s ../private src; ln -s ../key .env");
        machine.spec.hidden.push(machine.root.join("home/work/node_modules/yu"));
        lend(&mut machine, &["src/node_modules", ".env", "node_modules", "../key", "", "absent"]);
        assert_eq!(stand_in(&mut machine).run("find . -mindepth 1 | sort").await, "./src\n./src/a\n");
    });
}

#[test]
fn without_a_sandbox_a_stand_in_still_keeps_ordinary_commands_from_the_user_s_tree() {
    on(Kernel::AsItIs, &async |mut machine: Machine| {
        project(&mut machine);
        lend(&mut machine, &LENT);
        machine.spec.mode = Mode::Off;
        let before = machine.host(FINGERPRINT);
        let script = "cat src/a node_modules/{own,dep}/a; echo new > target/a; rm -r node_modules .venv; ! git add . 2>&-";
        assert_eq!(stand_in(&mut machine).run(script).await, "copy\ncopy\ndep\n");
        assert_eq!(machine.host(FINGERPRINT), before);
    });
}

#[test]
fn a_work_tree_in_yu_s_own_folder_takes_commits_and_borrows_dependencies() {
    everywhere(async |mut machine| {
        project(&mut machine);
        work_tree(&mut machine);
        machine.put("state/key", "secret\n");
        let inside = machine.open();
        let script = "cat node_modules/{own,dep}/a .env; echo new > target/a; git status --short; git commit -qam second";
        assert_eq!(inside.run(script).await, "copy\ndep\nA=1\n M src/a\n");
        assert_eq!(inside.allowed(&["cat $M/state/key", "grep real $M/home/work/src/a"]).await, [""; 0]);
        if inside.has_namespaces().await {
            assert_eq!(inside.run("cat $(cat $M/home/work/.venv/lib/*/*/own.pth)/a").await, "copy\n");
        }
        inside.sandbox.close().await;
        assert_eq!(inside.run("cat target/a node_modules/dep/a").await, "new\ndep\n");
        assert_eq!(machine.read("home/work/target/a").as_deref(), Some("built\n"));
        assert_eq!(
            stand_in(&mut machine).run("git log --format=%s; cat node_modules/dep/a").await,
            "second\nfirst\ndep\n"
        );
    });
}
