//! What commands can read and write.

use std::time::Duration;

use yud::exec::{Mode, prune_homes};

use crate::fixture::everywhere;

#[test]
fn writes_reach_only_the_workspace_and_writable_folders() {
    everywhere(async |mut machine| {
        machine.host(
            "mkdir $M/shared $M/docs; echo old > $M/docs/a; echo old > $M/home/a; ln -s $M/home/a link",
        );
        machine.spec.readable = vec![machine.root.join("docs")];
        machine.spec.writable = vec![machine.root.join("shared")];
        let inside = machine.open();
        inside
            .run("mkdir d; echo new > d/a; mv d/a a; cat $M/docs/a > $M/shared/a; echo new > $TMPDIR/a")
            .await;
        inside
            .allowed(&["echo new > $M/docs/a", "echo new > ../a", "echo new > link", "echo new > $M/a"])
            .await;
        let files = ["home/work/a", "shared/a", "state/run/tmp/a", "docs/a", "home/a", "a"]
            .map(|path| machine.read(path));
        let expected = [Some("new\n"), Some("old\n"), Some("new\n"), Some("old\n"), Some("old\n"), None];
        assert_eq!(files.each_ref().map(Option::as_deref), expected);
    });
}

#[test]
fn a_read_only_workspace_cannot_be_changed() {
    everywhere(async |mut machine| {
        machine.put("home/work/a", "old");
        machine.spec.mode = Mode::ReadOnly;
        let scripts = ["cat a", "touch $TMPDIR/b", "echo new > a", "touch b", "rm a"];
        assert_eq!(machine.open().allowed(&scripts).await, scripts[..2]);
    });
}

#[test]
fn hidden_folders_stay_hidden_inside_the_workspace_and_readable_folders() {
    everywhere(async |mut machine| {
        for path in ["state/key", "home/work/deep/yu/key", "docs/yu/key", "home/.ssh/key", "home/other/key"] {
            machine.put(path, "secret\n");
        }
        machine.put("docs/open", "open\n");
        machine.spec.readable = vec![machine.root.join("docs")];
        machine.spec.hidden.extend(["home/work/deep/yu", "docs/yu"].map(|path| machine.root.join(path)));
        machine.set("YU_HOME", machine.root.join("state"));
        let inside = machine.open();
        let script = "cat $M/{state,docs/yu,home/.ssh,home/other}/key deep/yu/key $M/docs/open 2>/dev/null; echo $YU_HOME";
        assert_eq!(inside.finish(inside.command(script)).await.1, "open\n\n");
        assert_eq!(inside.allowed(&["mv deep moved", "touch deep/yu/new"]).await, [""; 0]);
    });
}

#[test]
fn a_workspace_inside_a_hidden_folder_works() {
    everywhere(async |mut machine| {
        machine.put("state/trees/one/a", "mine\n");
        machine.put("state/key", "secret\n");
        machine.spec.workspace = machine.root.join("state/trees/one");
        assert_eq!(machine.open().allowed(&["cp a b", "cat $M/state/key"]).await, ["cp a b"]);
    });
}

#[test]
fn toolchains_are_readable_and_their_credentials_are_not() {
    everywhere(async |machine| {
        machine.host(
            r#"cd ~; mkdir -p sdk/{bin,lib} .local/{bin,share/tools/fmt/{bin,lib}} .cargo/bin
            for root in sdk .local/share/tools/fmt; do
                echo "$root" > $root/lib/name
                echo "cat $HOME/$root/lib/name" > $root/bin/${root##*/}-tool; chmod +x $root/bin/*
            done
            ln -s ../share/tools/fmt/bin/fmt-tool .local/bin/
            for file in sdk/.netrc .cargo/credentials.toml .local/share/diary; do echo secret > $file; done"#,
        );
        let inside = machine.open();
        assert_eq!(inside.run("sdk-tool; fmt-tool").await, "sdk\n.local/share/tools/fmt\n");
        let leak = "cat $M/home/{sdk/.netrc,.cargo/credentials.toml,.local/share/diary} | grep secret";
        assert_eq!(inside.allowed(&[leak, "touch $M/home/sdk/bin/new"]).await, [""; 0]);
    });
}

#[test]
fn a_venv_leads_to_its_python_and_to_nothing_else() {
    everywhere(async |mut machine| {
        machine.put("home/python/lib/python3.13/os.py", "library\n");
        machine.put("home/python/bin/python", "");
        machine.put("home/private/bin/python", "secret\n");
        machine.host(
            "mkdir -p .venv/bin venv/bin; ln -s ~/private/bin tools
            ln -s ~/python/bin/python .venv/bin/; echo home = ~/python/bin > .venv/pyvenv.cfg
            ln -s ~/private/bin/python venv/bin/; echo home = ~/private/bin > venv/pyvenv.cfg",
        );
        machine
            .set("PATH", format!("{0}/tools:{0}/venv/bin:/usr/bin:/bin", machine.spec.workspace.display()));
        let scripts = ["cat $M/home/python/lib/*/os.py .venv/bin/python", "cat $M/home/private/bin/python"];
        assert_eq!(machine.open().allowed(&scripts).await, scripts[..1]);
    });
}

#[test]
fn settings_arrive_without_their_credentials() {
    everywhere(async |machine| {
        machine.put("home/.npmrc", "registry=https://mirror.test/\n//mirror.test/:_authToken=secret\n");
        machine.put(
            "home/.gitconfig",
            "[include]\npath = ~/dot/me\n[http]\nextraHeader = Authorization: secret\n",
        );
        machine.put("home/dot/me", "[user]\nname = Grace\n");
        let output = machine
            .open()
            .run("cat ~/.npmrc; git config user.name; git config http.extraHeader || true")
            .await;
        assert_eq!(output, "registry=https://mirror.test/\nGrace\n");
    });
}

#[test]
fn the_home_lasts_for_a_run_and_only_its_caches_for_longer() {
    everywhere(async |mut machine| {
        machine.set("XDG_CONFIG_HOME", machine.root.join("config"));
        let planted = "~/.cargo/config.toml ~/.npmrc ~/.local/lib/usercustomize.py ${XDG_CONFIG_HOME:-~/.config}/uv/uv.toml";
        let list = format!(
            "ls {planted} ~/.cargo/registry/crate ~/.cache/go-build/entry 2>/dev/null | xargs -n1 basename"
        );
        let first = machine.open();
        first.run(&format!("for f in {planted} ~/.cargo/registry/crate ~/.cache/go-build/entry; do mkdir -p ${{f%/*}}; touch $f; done")).await;
        first.run("chmod -R a-w ~/.local/lib").await;
        first.sandbox.close().await;
        assert_eq!(first.run(&list).await.lines().count(), 6);
        first.sandbox.close().await;
        machine.next_run();
        assert_eq!(machine.open().run(&list).await, "entry\ncrate\n");
        assert_eq!(machine.host("ls -A ~"), ".gitconfig\nwork\n");
    });
}

#[test]
fn only_homes_that_are_old_and_not_in_use_are_pruned() {
    everywhere(async |mut machine| {
        let homes = machine.spec.homes.clone();
        machine.spec.homes.push("project");
        let busy = machine.open();
        busy.run("touch ~/mine").await;
        machine.next_run();
        let ended = machine.open();
        ended.run("test ! -e ~/mine; cd ~/.cargo/registry; mkdir -p a/b; chmod a-w a").await;
        ended.sandbox.close().await;
        let slots = || machine.host("cd $M/state/homes; find . -mindepth 1 -maxdepth 2 | sort");
        prune_homes(&homes, Duration::from_secs(3600));
        assert_eq!(slots(), "./project\n./project/0\n./project/1\n");
        machine.host("touch -d yesterday $M/state/homes/project/*/lock");
        prune_homes(&homes, Duration::from_secs(3600));
        assert_eq!(slots(), "./project\n./project/0\n");
        busy.run("test -e ~/mine").await;
    });
}

#[test]
fn a_package_cache_is_usable_and_cannot_be_poisoned() {
    everywhere(async |mut machine| {
        machine.put("cargo/registry/crate", "user's\n");
        machine.set("CARGO_HOME", machine.root.join("cargo"));
        let inside = machine.open();
        let cache = "cache=${CARGO_HOME:-~/.cargo}/registry";
        let found = inside
            .run(&format!("{cache}; mkdir -p $cache; echo added >> $cache/crate; cat $cache/crate"))
            .await;
        // Landlock, and some file systems, allow no overlay.
        let is_overlay =
            inside.run(&format!("{cache}; stat -fc %T $cache")).await != machine.host("stat -fc %T .");
        assert_eq!(found, if is_overlay { "user's\nadded\n" } else { "added\n" });
        inside.sandbox.close().await;
        machine.next_run();
        assert_eq!(machine.open().run(&format!("{cache}; cat $cache/crate")).await, found);
        assert_eq!(machine.read("cargo/registry/crate").as_deref(), Some("user's\n"));
    });
}

#[test]
fn links_left_in_the_home_do_not_lead_the_next_sandbox_astray() {
    everywhere(async |machine| {
        machine.put("target/file", "untouched\n");
        let first = machine.open();
        first
            .run("cd; ln -sf $M/target/file .gitconfig; mv .cargo old; ln -s $M/target .cargo; ln -s $M/target .config")
            .await;
        first.sandbox.close().await;
        machine.put("home/.cargo/registry/crate", "");
        machine.put("home/.cargo/config.toml", "");
        machine.put("home/.config/git/ignore", "*.log\n");
        assert_eq!(
            machine.open().run("git config user.name; cat ~/.config/git/ignore").await,
            "Ada\n*.log\n"
        );
        assert_eq!(machine.host("ls -A $M/target; cat $M/target/file"), "file\nuntouched\n");
    });
}
