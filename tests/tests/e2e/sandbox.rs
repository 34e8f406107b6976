//! The sandbox as a run meets it: git works, the host is out of reach, and the model learns how to ask.

use std::os::unix::net::UnixListener;
use std::path::Path;

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_holds, play};

const DAILY_USE: &str =
    "set -e; echo new > new; git add new; git stash -q; git switch -qc topic; git stash pop -q
    git commit -qm second; git status --short; git log -1 --format='%an %s'";

/// Connects to the Unix socket that it is given. Bash cannot.
const CONNECT: &str = r#"
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
int main(int count, char **words) {
    struct sockaddr_un address = { AF_UNIX };
    strcpy(address.sun_path, words[1]);
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) != 0;
}"#;

#[test]
fn git_works_in_a_subfolder_a_linked_work_tree_and_a_submodule() {
    let scene = Scene::repository(&[("sub/a.txt", "one\n")]);
    scene.write("../home/.gitconfig", "[user]\nname = Grace\nemail = grace@example.com\n");
    scene.git(&["clone", "--quiet", ".", "../library"]);
    scene.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "--quiet",
        "add",
        "../library",
        "vendor/library",
    ]);
    scene.git(&["commit", "--quiet", "--message=Add a submodule"]);
    scene.git(&["worktree", "add", "--quiet", "../linked"]);
    for (number, folder) in ["sub", "../linked", "../linked/sub", "vendor/library"].into_iter().enumerate() {
        let commands = DAILY_USE.replace("topic", &format!("topic{number}"));
        let script = scene.script([Turn::bash(&commands), Turn::bash("git config core.pager evil")]);
        let output = scene.run(&script).current_dir(scene.work.join(folder)).finish();
        assert_eq!(script.requests()[1].last(), "Grace second\n[exit 0]", "in {folder}: {output}");
        assert_eq!(scene.git(&["-C", folder, "log", "-1", "--format=%s"]), "second\n");
        assert!(!scene.git(&["-C", folder, "config", "--list"]).contains("evil"));
    }
}

#[test]
fn credentials_and_other_processes_environments_are_out_of_reach() {
    let scene = Scene::folder(PLAIN);
    let files =
        [".ssh/id_ed25519", ".aws/credentials", ".cargo/credentials.toml", ".docker/config.json", ".netrc"];
    let files = files.map(|file| scene.root.join("home").join(file));
    files.iter().for_each(|file| scene.write(file, "hunter2"));
    scene.write("../home/.npmrc", "//registry.test/:_authToken=hunter2\n");
    let paths: Vec<_> = files.iter().map(|file| file.to_str().unwrap()).collect();
    let search =
        format!("cat {} ~/.npmrc /proc/[0-9]*/environ 2>/dev/null | grep -ac hunter2", paths.join(" "));
    let script = scene.script([Turn::bash(&search)]);
    scene.run(&script).env("GITHUB_TOKEN", "hunter2").finish().exits(0);
    assert_eq!(script.requests()[1].last(), "0\n[exit 1]");
}

#[test]
fn the_daemon_s_socket_and_the_host_s_are_out_of_reach_even_with_the_network() {
    let scene = Scene::folder(&[("connect.c", CONNECT)]);
    scene.command("cc").args(["-o", "connect", "connect.c"]).finish().exits(0);
    let agent = scene.root.join("agent.sock");
    let _listener = UnixListener::bind(&agent).unwrap();
    scene.yuctl(&["daemon", "start"]).finish().exits(0);
    let status = scene.yuctl(&["daemon", "status", "--json"]).finish().last();
    for socket in [&agent, Path::new(status["socket"].as_str().unwrap())] {
        scene.command(scene.work.join("connect")).arg(socket).finish().exits(0);
        let command = format!("./connect {}", socket.display());
        let with_network = Turn::call("bash", serde_json::json!({ "command": command, "network": true }));
        let script = scene.script([Turn::bash(&command).and(with_network)]);
        scene.run(&script).arg("--yes").finish().exits(0);
        assert_eq!(script.requests()[1].news(), ["[exit 1]"; 2]);
    }
}

#[test]
fn the_model_is_told_when_the_sandbox_is_the_cause_and_how_to_ask() {
    let scene = Scene::folder(PLAIN);
    scene.write("../docs/a", "");
    scene.write("../private/a", "");
    let root = scene.root.display();
    scene.configure(&format!("readable = ['{root}/docs']"));
    let (_, port) = scene.fake.url().rsplit_once(':').unwrap();
    let commands = [
        (format!(": > /dev/tcp/127.0.0.1/{port}"), "`network: true`"),
        (format!("touch {root}/docs/b"), "`writable: "),
        (format!("cat {root}/private/a"), "`unsandboxed: true`"),
    ];
    let turns = commands.iter().map(|(command, _)| Turn::bash(command)).chain([Turn::bash("cat absent")]);
    let (_, requests) = play(&scene, turns);
    for ((_, advice), request) in commands.iter().zip(&requests[1..]) {
        assert_holds(request.last(), &["The sandbox may be the cause", advice]);
    }
    assert_eq!(requests[4].last(), "cat: absent: No such file or directory\n[exit 1]");
}
