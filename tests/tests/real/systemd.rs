//! The units and socket activation, with the tools of systemd that need no running manager.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use yu_tests::scene::{Launch, Scene, programs};

#[track_caller]
fn verify(scene: &Scene, folder: &Path) {
    let mut analyze = scene.command("systemd-analyze");
    analyze.args(["--user", "verify"]).args(["yud.socket", "yud.service"].map(|unit| folder.join(unit)));
    let output = analyze.env("XDG_RUNTIME_DIR", &scene.root).finish();
    assert!(!output.exits(0).stderr.contains("yud."), "{output}");
}

#[test]
fn the_shipped_units_are_valid() {
    let scene = Scene::folder(&[]);
    let bin = scene.root.join("home/.local/bin");
    fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink(programs::yud(), bin.join("yud")).unwrap();
    verify(&scene, &Path::new(env!("CARGO_MANIFEST_DIR")).join("../systemd"));
}

#[test]
fn units_installed_from_awkward_paths_are_valid() {
    let mut scene = Scene::folder(&[]);
    scene.yu_home.push("my %n $HOME");
    let bin = tempfile::Builder::new().prefix("my %n $bin").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(programs::yuctl(), bin.path().join("yuctl")).unwrap();
    fs::hard_link(programs::yud(), bin.path().join("yud")).unwrap();
    // With no `systemctl` on PATH, no manager is asked.
    let mut install = scene.command(bin.path().join("yuctl"));
    install.args(["service", "install"]).env("PATH", "/nowhere").finish().exits(1).complains(&["To finish"]);
    verify(&scene, &scene.root.join("home/.config/systemd/user"));
}

#[test]
fn the_first_task_activates_the_daemon_and_status_does_not() {
    let scene = Scene::folder(&[]);
    scene.paths().create().unwrap();
    let mut activator = scene.command("systemd-socket-activate");
    activator.args(["--setenv=YU_HOME", "--listen"]).arg(scene.paths().socket()).arg(programs::yud());
    let mut activator = activator.stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(activator.stderr.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().starts_with("Listening on")));

    scene.yuctl(&["daemon", "status"]).finish().exits(1);
    scene.run(&scene.script([])).finish().exits(0);
    assert_eq!(scene.yuctl(&["daemon", "status", "--json"]).finish().exits(0).last()["pid"], activator.id());
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert!(activator.wait().unwrap().success() && scene.paths().socket().exists());
}
