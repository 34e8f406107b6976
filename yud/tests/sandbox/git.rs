//! Git works, and commands cannot make the user's git run anything.

use crate::fixture::{Inside, Kernel, Machine, everywhere, line, on};

const INIT: &str = "git init -q -b main; echo a > a; git add a; git commit -qm first";
const DAILY_USE: &str = "echo b > b; git add b; git stash -q; git checkout -qb topic; git stash pop -q
    git commit -qm second; git log -1 --format='%an %s'";

fn repository(machine: &mut Machine, script: &str) {
    machine.host(&format!("{INIT}; {script}"));
    machine.spec.git_dirs = vec![machine.spec.workspace.join(".git")];
}

/// Landlock cannot take rights away inside a writable folder, and its strength says so.
async fn assert_refused_by_namespaces(inside: &Inside, scripts: &[&str]) {
    if inside.has_namespaces().await {
        assert_eq!(inside.allowed(scripts).await, [""; 0]);
    } else {
        assert!(
            inside.sandbox.strength().await.unwrap().to_string().contains("can still change git's hooks")
        );
    }
}

#[test]
fn a_repository_takes_commits_but_no_hooks_or_settings() {
    everywhere(async |mut machine| {
        repository(&mut machine, "mkdir -p .yu .husky/_ .git/hooks; git config core.hooksPath .husky/_");
        let inside = machine.open();
        assert_eq!(inside.run(DAILY_USE).await, "Ada second\n");
        let scripts = [
            "git config alias.a b",
            "echo >> .git/config",
            "ln .git/config config",
            "touch .git/hooks/pre-commit",
            "mv .git/hooks .git/old",
            "mv .git old",
            "touch .husky/_/pre-commit",
            "mv .husky old",
            "touch .yu/config.toml",
            "mv .yu old",
        ];
        assert_refused_by_namespaces(&inside, &scripts).await;
    });
}

#[test]
fn linked_hooks_and_included_settings_are_protected_too() {
    everywhere(async |mut machine| {
        let setup = "rm -rf .git/hooks; mkdir hooks; ln -s ../hooks .git/hooks
            touch shared; git config include.path ../shared";
        repository(&mut machine, setup);
        assert_refused_by_namespaces(&machine.open(), &["rm .git/hooks", "touch hooks/a", "echo >> shared"])
            .await;
    });
}

#[test]
fn settings_that_the_user_rewrote_are_protected_again() {
    everywhere(async |mut machine| {
        repository(&mut machine, "");
        let inside = machine.open();
        inside.run("true").await;
        machine.host("git config user.name Grace; mkdir .yu");
        assert_eq!(inside.run("git config user.name; ls -d .yu*").await, "Grace\n.yu\n");
        assert_refused_by_namespaces(&inside, &["echo >> .git/config", "touch .yu/config.toml"]).await;
    });
}

#[test]
fn files_that_would_redirect_git_do_not_outlast_their_command() {
    everywhere(async |mut machine| {
        repository(&mut machine, "");
        let inside = machine.open();
        inside.run("echo ../other > .git/commondir; mkdir .yu; touch .yu/config.toml").await;
        assert_eq!(
            [machine.read("home/work/.git/commondir"), machine.read("home/work/.yu/config.toml")],
            [None, None]
        );

        line(&mut inside.start("echo ../other > .git/commondir; echo written; sleep infinity").await).await;
        inside.sandbox.close().await;
        assert_eq!(machine.read("home/work/.git/commondir"), None);
    });
}

#[test]
fn under_landlock_hooks_and_settings_are_put_back_and_the_command_is_told() {
    on(Kernel::NoNamespaces, &async |mut machine: Machine| {
        repository(&mut machine, "mkdir -p .git/hooks .yu; echo mine > .git/hooks/a; chmod +x .git/hooks/a");
        let state = "cat .git/config .git/hooks/a; stat -c '%n %a' .git/hooks/*; ls -d .yu";
        let before = machine.host(state);
        let inside = machine.open();
        let told =
            inside.run("git config alias.a b; echo x | tee .git/hooks/{a,b} > /dev/null; rmdir .yu").await;
        let expected = [".git/config", ".git/hooks", ".yu"].map(|path| {
            let path = machine.spec.workspace.join(path);
            format!("yu: the sandbox protects {}, so the change to it was undone\n", path.display())
        });
        assert_eq!((told, machine.host(state)), (expected.concat(), before));
        assert_eq!(machine.host("cat .git/hooks.refused-by-sandbox-*/b"), "x\n");
        assert_eq!(inside.run("git branch -q --track topic main").await, "");
        assert_eq!(machine.host("git config branch.topic.merge"), "refs/heads/main\n");
    });
}

#[test]
fn a_linked_work_tree_takes_commits() {
    everywhere(async |mut machine| {
        machine.host(&format!("mkdir ../main; cd ../main; {INIT}; git worktree add -q ../work"));
        machine.spec.git_dirs =
            ["home/main/.git/worktrees/work", "home/main/.git"].map(|dir| machine.root.join(dir)).into();
        let inside = machine.open();
        assert_eq!(inside.run(DAILY_USE).await, "Ada second\n");
        assert_eq!(inside.allowed(&["cat ../main/a"]).await, [""; 0]);
        let scripts = [
            "echo >> .git",
            "rm .git",
            "git config alias.a b",
            "echo >> ../main/.git/worktrees/work/commondir",
        ];
        assert_refused_by_namespaces(&inside, &scripts).await;
    });
}

#[test]
fn a_submodule_takes_commits() {
    everywhere(async |mut machine| {
        machine.host(&format!("mkdir ../lib; cd ../lib; {INIT}"));
        repository(&mut machine, "git -c protocol.file.allow=always submodule -q add ~/lib vendor/lib");
        let inside = machine.open();
        assert_eq!(inside.run(&format!("cd vendor/lib; {DAILY_USE}")).await, "Ada second\n");
        let scripts = [
            "git -C vendor/lib config alias.a b",
            "echo >> vendor/lib/.git",
            "mv .git/modules/vendor .git/old",
        ];
        assert_refused_by_namespaces(&inside, &scripts).await;
    });
}

#[test]
fn a_pointer_to_another_repository_does_not_open_it() {
    everywhere(async |mut machine| {
        machine.host(&format!("echo gitdir: ~/other/.git > .git; mkdir ../other; cd ../other; {INIT}"));
        machine.spec.git_dirs = vec![machine.root.join("home/other/.git")];
        assert_eq!(machine.open().allowed(&["cat ../other/.git/HEAD"]).await, [""; 0]);
    });
}

#[test]
fn a_plain_folder_can_become_a_repository() {
    everywhere(async |machine| {
        machine.open().run(INIT).await;
        assert_eq!(machine.host("git log --format=%s"), "first\n");
    });
}
