//! The daemon at rest, in a crowd, and over a long time.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::probe::{CHECKED, Daemon, command_time, sample, timed, usage};

/// 100 bytes a line.
fn source(name: usize, lines: usize) -> String {
    let line = |line| {
        format!("{:<99}\n", format!("pub const LIMIT_{name}_{line}: u32 = {};", line * 7919).repeat(2))
    };
    (0..lines).map(line).collect()
}

fn small_task(scene: &Scene, number: usize) {
    let script = scene.script([Turn::read("a.txt"), Turn::bash(&format!("echo {number} > a.txt"))]);
    scene.run(&script).finish().exits(0);
    scene.fake.forget();
}

pub fn idle() -> bool {
    let scene = Scene::repository(&CHECKED);
    let daemon = Daemon::start(&scene);
    let fresh = daemon.resident_mib();
    small_task(&scene, 1);
    let warm = daemon.resident_mib();
    // Spare threads and connections go meanwhile.
    sleep(Duration::from_secs(100));
    let before = daemon.sleeps();
    sleep(Duration::from_secs(30));
    let (used, own, wakings) = (daemon.resident_mib(), daemon.own_mib(), daemon.sleeps() - before);
    println!(
        "{fresh:.1} MiB fresh; {warm:.1} MiB just after a task, and {used:.1} MiB at rest, of which {own:.1} its own; {wakings} wakings in 30 s"
    );
    used < 20.0 && wakings == 0.0
}

/// Each run has its own project, reads 50,000 tokens, and has a sandbox open when all wait for the model.
pub fn crowd() -> bool {
    const RUNS: usize = 200;
    let scene = Scene::folder(&[]);
    let daemon = Daemon::start(&scene);
    let mut scripts: Vec<_> = (0..RUNS).map(|_| scene.dialogue()).collect();
    let start = |(number, script): (usize, &Script)| {
        let project = scene.work.join(number.to_string());
        CHECKED.iter().for_each(|(name, text)| scene.write(project.join(name), text));
        scene.write(project.join("large.rs"), source(number, 2000));
        (0..5).for_each(|page| {
            script.reply(Turn::call("read", json!({"file_path": "large.rs", "offset": page * 400 + 1})))
        });
        script.reply(Turn::bash("echo 1 > a.txt"));
        scene.run(script).current_dir(project).start()
    };
    let ((tokens, (median, slowest)), wall) = timed(|| {
        let clients: Vec<_> = scripts.iter().enumerate().map(start).collect();
        let ps = sample(|| {
            sleep(Duration::from_millis(100));
            command_time(&scene, "ps")
        });
        let largest =
            |script: &Script| (0..7).map(|_| script.request()).map(|it| it.hit + it.miss).max().unwrap();
        let tokens = scripts.iter().map(largest).min().unwrap();
        scripts.iter_mut().for_each(|script| script.end_with([]));
        clients.into_iter().for_each(|client| _ = client.wait().exits(0));
        (tokens, ps)
    });
    let peak = daemon.peak_mib();
    println!("{RUNS} runs of {tokens} tokens verified in {wall:.1?}; daemon's peak {peak:.0} MiB");
    sleep(Duration::from_secs(2));
    println!("afterwards {:.0} MiB", daemon.resident_mib());
    println!("`ps` meanwhile: median {median:.1?}, slowest {slowest:.1?}");
    peak < 300.0 && median < Duration::from_millis(50)
}

pub fn succession() -> bool {
    let scene = Scene::repository(&CHECKED);
    let daemon = Daemon::start(&scene);
    println!("runs  a run    memory  descriptors  children  files  disk");
    let rows = [1, 2, 3, 4, 5].map(|thousand| {
        let ((), time) = timed(|| (1..=1000).for_each(|number| small_task(&scene, number)));
        sleep(Duration::from_secs(1));
        let (memory, descriptors, children) =
            (daemon.resident_mib(), daemon.descriptors(), daemon.children());
        let (files, bytes) = usage(&scene.yu_home);
        println!(
            "{thousand}000  {:.1?}  {memory:.1} MiB  {descriptors:8}  {children:8}  {files:5}  {} MB",
            time / 1000,
            bytes / 1_000_000
        );
        (memory, descriptors + children + files as usize)
    });
    rows[4].0 < 1.1 * rows[0].0 && rows[4].1 <= rows[0].1
}

/// One session, which is compacted at the default size.
pub fn marathon() -> bool {
    let scene = Scene::repository(&CHECKED);
    (0..1000).for_each(|number| scene.write(format!("src/{number}.rs"), source(number, 40)));
    let (daemon, mut script) = (Daemon::start(&scene), scene.dialogue());
    let client = scene.run(&script).args(["--max-turns", "3000", "--budget", "100"]).start();
    let mut compactions = 0;
    println!("steps  the daemon's processor time for a step  memory");
    let times = [0, 1, 2, 3].map(|quarter| {
        let before = daemon.processor_time();
        for step in quarter * 500..(quarter + 1) * 500 {
            while script.request().last().contains("Role: compact") {
                script.reply(Turn::say("The files so far were read and changed."));
                compactions += 1;
            }
            script.reply(match step % 4 {
                0 | 1 => Turn::read(&format!("src/{}.rs", step / 4 * 2 + step % 4)),
                2 => Turn::write(&format!("new/{step}.txt"), "new\n"),
                _ => Turn::bash(&format!("echo {step} > a.txt")),
            });
            script.forget_requests();
        }
        let time = (daemon.processor_time() - before) / 500;
        println!("{:5}  {time:.1?}  {:.1} MiB", (quarter + 1) * 500, daemon.resident_mib());
        time
    });
    script.end_with([]);
    client.wait().exits(0);
    println!("{compactions} compactions");
    times[3] < times[0] * 3 / 2
}
