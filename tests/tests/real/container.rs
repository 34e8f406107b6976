//! `--sandbox container`, on Podman with an image made of a few of this machine's programs.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Scene, Tether, programs};

const BUILD: &str = r#"mkdir ../image; cd ../image
    for name in sh bash cat git grep ls mkdir mv nohup sleep touch; do
        program=$(PATH=/usr/bin:/bin type -P $name)
        install -D $program bin/$name; cp --parents -L $(ldd $program | grep -o '/[^ ]*') .
    done
    printf 'FROM scratch\nCOPY . /\nENV PATH=/bin WHERE=image\n' > Containerfile
    podman build --quiet --tag localhost/tiny ."#;

/// Podman's defaults need more of the machine: crun one kind of cgroups only, and very high limits.
const MODEST: &str = r#"[containers]
default_ulimits = ["nofile=1024:1024", "nproc=8192:8192"]
[engine]
runtime = "runc"
"#;

/// A scene with a store of images and containers of its own.
struct Dock(Scene);

impl Dock {
    fn new() -> Self {
        let scene = Scene::repository(&[("a.txt", "one\n"), ("sub/b.txt", "b\n")]);
        let root = scene.root.display();
        scene.write("../containers.conf", format!("{MODEST}tmp_dir = '{root}/engine'\n"));
        scene.write(
            "../storage.conf",
            format!("[storage]\ndriver = 'vfs'\ngraphroot = '{root}/store'\nrunroot = '{root}/run'\n"),
        );
        scene.write("../home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
        scene.configure("[container]\nimage = 'localhost/tiny'\n");
        let dock = Self(scene);
        dock.host(BUILD);
        dock
    }

    fn with_engine(&self, mut command: Command) -> Command {
        command.env("CONTAINERS_CONF", self.0.root.join("containers.conf"));
        command.env("CONTAINERS_STORAGE_CONF", self.0.root.join("storage.conf"));
        command
    }

    #[track_caller]
    fn host(&self, script: &str) -> String {
        self.with_engine(self.0.command("bash")).args(["-ec", script]).finish().exits(0).stdout.clone()
    }

    fn run(&self, script: &Script) -> Command {
        let mut command = self.with_engine(self.0.run(script));
        command.args(["--sandbox", "container", "--yes"]);
        command
    }
}

fn with_network(command: &str) -> Turn {
    Turn::call("bash", json!({ "command": command, "network": true }))
}

fn results(script: &Script) -> Vec<String> {
    script.requests().iter().skip(1).map(|request| request.last().into()).collect()
}

#[test]
fn commands_and_the_check_run_in_one_container_that_ends_with_the_run() {
    let dock = Dock::new();
    let script = dock.0.script([
        Turn::bash("echo $WHERE $COLOUR $GITHUB_TOKEN $DEEPSEEK_API_KEY $PWD; echo err >&2; echo kept > /dev/shm/a; exit 3"),
        Turn::bash(&format!("cat /dev/shm/a # {}", "long ".repeat(30_000))),
        Turn::bash("echo two > ../a.txt; git commit -qam second; git log -1 --format=%an"),
    ]);
    let mut client = dock.run(&script);
    client.current_dir(dock.0.work.join("sub")).env("COLOUR", "red").env("GITHUB_TOKEN", "hunter2");
    let output = client.args(["--check", "test $WHERE = image && git grep -q two :/a.txt"]).finish();
    assert_eq!(output.exits(0).last()["outcome"], "verified");
    let first = format!("image red {}/sub\nerr\n[exit 3]", dock.0.work.display());
    assert_eq!(results(&script), [&first, "kept\n[exit 0]", "Ada\n[exit 0]"]);
    assert_eq!(dock.host("podman ps --all --quiet"), "");
}

#[test]
fn the_host_s_files_and_network_and_git_s_settings_are_out_of_reach() {
    let dock = Dock::new();
    dock.0.write("../home/.ssh/key", "secret");
    let (_, port) = dock.0.fake.url().rsplit_once(':').unwrap();
    let connect = format!(": > /dev/tcp/127.0.0.1/{port}");
    let refused =
        ["cat ../home/.ssh/key", "git config alias.a b", "touch .git/hooks/a", "mv .git old", &connect];
    let mut script = dock.0.dialogue();
    let client = dock.run(&script).start();
    script.request();
    for command in refused {
        script.reply(Turn::bash(command));
        script.request();
    }
    // This replaces the file, which takes the mount off it.
    dock.0.git(&["config", "user.name", "Grace"]);
    script.end_with([
        Turn::bash("git config alias.a b"),
        with_network(&connect),
        with_network("touch .git/hooks/a"),
    ]);
    let output = client.wait();
    assert_eq!(
        output.fields("tool_result", "ok"),
        [false, false, false, false, false, false, true, false],
        "{output}"
    );
    assert_eq!(dock.0.git(&["config", "--get-regexp", "alias|user.name"]).matches("Grace").count(), 1);
}

#[test]
fn the_time_limit_ends_a_command_with_what_it_detached_and_nothing_else() {
    let dock = Dock::new();
    let mut script = dock.0.dialogue();
    let client = dock.run(&script).start();
    script.reply(Turn::bash("sleep 600 > /dev/null 2>&1 & echo $! > /tmp/other"));
    for network in [false, true] {
        let tether = Tether::new(&dock.0);
        let command = format!("{}; sleep 600", Tether::DETACH);
        script.reply(Turn::call("bash", json!({ "command": command, "network": network, "timeout": 5 })));
        tether.held().released();
        dock.host("rm tether");
    }
    script.end_with([Turn::bash("kill -0 $(cat /tmp/other)")]);
    assert_eq!(client.wait().fields("tool_result", "ok"), [true, false, false, true]);
}

#[test]
fn no_process_outlives_a_killed_daemon() {
    let dock = Dock::new();
    for turn in [Turn::bash, with_network] {
        let tether = Tether::new(&dock.0);
        let script = dock.0.script([turn(&format!("{}; sleep 600", Tether::DETACH))]);
        dock.run(&script).arg("--detach").finish().exits(0);
        let held = tether.held();
        let daemon = dock.0.yuctl(&["daemon", "status", "--json"]).finish().last()["pid"].as_i64().unwrap();
        kill_process(Pid::from_raw(daemon.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
        held.released();
        // The helper holds its home's lock until it has cleared up.
        assert_eq!(dock.host("rm tether; flock $YU_HOME/cache/homes/*/0/lock podman ps --all --quiet"), "");
    }
}

#[test]
fn a_missing_image_or_engine_is_named_and_nothing_runs() {
    let dock = Dock::new();
    for (settings, advice) in
        [("", "pulled or built beforehand"), ("engine = 'absent'", "cannot find absent")]
    {
        dock.0.configure(&format!("[container]\nimage = 'localhost/absent'\n{settings}"));
        let script = dock.0.script([Turn::bash("touch ran")]);
        let output = dock.run(&script).finish();
        assert!(output.stdout.contains(advice) && !dock.0.work.join("ran").exists(), "{output}");
    }
}

/// No image registry is needed: the tiny image stands in for the base, and the built programs for the first stage.
#[test]
fn the_recipe_runs_one_task_on_a_mounted_repository_without_root() {
    let dock = Dock::new();
    let script = dock.0.script([Turn::bash("echo user-$UID; echo two >a.txt")]);
    let recipe = crate::checkout().join("dist/Containerfile");
    let steps = r#"mkdir -p ../programs/out/bin ../base; mkdir -m 1777 ../base/tmp; cp "$1" "$2" ../programs/out/bin
        (cd ../base; cp --parents -L $(ldd "$1" "$2" | grep -o '/[^ ]* ') .)
        printf 'FROM localhost/tiny\nCOPY . /\n' | podman build --quiet --tag localhost/base --file - ../base >&2
        podman build --quiet --pull-never --network none --build-arg BASE=localhost/base \
            --build-context programs=../programs --tag localhost/yu --file "$3" ../programs >&2
        if ((UID == 0)); then chown -R 1234:1234 .; user=(--user 1234:1234); else user=(--userns keep-id --user "$UID:$(id -g)"); fi
        podman run --rm "${user[@]}" --network host --env DEEPSEEK_API_KEY --env DEEPSEEK_BASE_URL --volume "$PWD:/work" \
            localhost/yu "$4" --check 'grep -q two a.txt' --json"#;
    let mut bash = dock.with_engine(dock.0.command("bash"));
    bash.args(["-ec", steps, "bash"]).args([programs::yuctl(), &programs::yud(), &recipe]).arg(script.task());
    assert_eq!(bash.finish().exits(0).last()["outcome"], "verified");
    assert_eq!(dock.0.read("a.txt"), "two\n");
    let said = script.requests()[1].last().to_owned();
    assert!(said.contains("user-") && !said.contains("user-0"), "{said}");
}
