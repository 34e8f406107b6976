//! Killing the daemon at seeded random points. `YU_CRASH_KILLS` and `YU_CRASH_SEED` ask for more, or others.
//!
//! The seed picks among the things that the test sees happen. Where the daemon is by then also depends on the
//! scheduler, so a seed narrows a failure down and does not replay it.

mod job;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::mem::MaybeUninit;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};

use fastrand::Rng;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use yu_tests::HANG;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{play, run_id};
use job::{Job, snapshot};

/// Each interrupts up to three runs.
const KILLS: u64 = 150;
const MAX_SPINS: u32 = 100_000;

enum Sign {
    /// An event that a lane's client printed.
    Event(usize, Value),
    Request,
    /// A file came or went.
    File,
}

/// How a run is carried on after a kill.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Attached,
    /// Detached, with a `tail` that lends its key. Only such a run's questions can be answered.
    Tailed,
    /// The client dies too, and `resume` follows.
    Resumed,
}

struct Lane {
    job: Job,
    way: Way,
    run: String,
    client: Child,
    has_ended: bool,
    /// Whether its client has printed since the last kill. One that never does would rightly give up.
    is_back: bool,
}

/// Several runs that share each kill.
struct Round<'a> {
    scene: &'a Scene,
    lanes: Vec<Lane>,
    sender: Sender<Sign>,
    signs: Receiver<Sign>,
}

impl<'a> Round<'a> {
    fn start(scene: &'a Scene, number: u32) -> Self {
        let (sender, signs) = channel();
        let mut round = Self { scene, lanes: Vec::new(), sender, signs };
        for (index, way) in [Way::Tailed, Way::Resumed, Way::Attached].into_iter().enumerate() {
            let sender = round.sender.clone();
            let job = Job::new(scene, &format!("{number}-{index}"), move || _ = sender.send(Sign::Request));
            watch_files(&job.work.join("p"), round.sender.clone());
            let mut command = job.yuctl(scene, &["run", "--json", job.script.task()]);
            if way == Way::Tailed {
                command = scene.yuctl(&["tail", "--json", &run_id(&command.arg("--detach").finish())]);
            }
            let (client, run) = round.attach(index, command);
            round.lanes.push(Lane { job, way, run, client, has_ended: false, is_back: true });
        }
        round
    }

    /// Returns once the client has printed its first event, with the run's id.
    fn attach(&self, lane: usize, mut command: Command) -> (Child, String) {
        let mut client = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(client.stdout.take().unwrap()).lines();
        let mut events = lines.map_while(|line| line.ok()?.parse::<Value>().ok()).peekable();
        let (run, sender) = (events.peek().unwrap()["run"].as_str().unwrap().into(), self.sender.clone());
        std::thread::spawn(move || events.try_for_each(|event| sender.send(Sign::Event(lane, event))));
        (client, run)
    }

    /// Takes every run to its result, and returns how often the daemon was killed on the way.
    fn play(&mut self, rng: &mut Rng) -> u64 {
        let (mut kills, mut daemon) = (0, start_daemon(self.scene));
        while self.lanes.iter().any(|lane| !lane.has_ended) {
            let sign = self.signs.recv_timeout(HANG).unwrap();
            let odds = match &sign {
                // These come again after every kill, and would otherwise draw most kills to themselves.
                Sign::Event(_, event) if event["type"] == "resumed" => 20,
                Sign::Request => 12,
                Sign::Event(..) => 8,
                Sign::File => 30,
            };
            if rng.u32(..odds) == 0 && self.lanes.iter().all(|lane| lane.is_back || lane.has_ended) {
                spin(rng);
                kill_process(daemon, Signal::KILL).unwrap();
                daemon = self.carry_on();
                kills += 1;
                // These are past, and say nothing of where the new daemon is.
                let past: Vec<_> = std::iter::once(sign).chain(self.signs.try_iter()).collect();
                past.into_iter().for_each(|sign| self.note(sign));
            } else {
                self.note(sign);
            }
        }
        kills
    }

    fn carry_on(&mut self) -> Pid {
        self.lanes.iter_mut().for_each(|lane| lane.is_back = false);
        let orphan = self.lanes.iter().position(|lane| lane.way == Way::Resumed && !lane.has_ended);
        if let Some(index) = orphan {
            let Lane { client, run, .. } = &mut self.lanes[index];
            client.kill().and_then(|()| client.wait()).unwrap();
            let resume = self.scene.yuctl(&["resume", "--json", run]);
            self.lanes[index].client = self.attach(index, resume).0;
        }
        start_daemon(self.scene)
    }

    fn note(&mut self, sign: Sign) {
        let Sign::Event(index, event) = sign else { return };
        self.lanes[index].is_back = true;
        self.lanes[index].has_ended |= event["type"] == "result";
        if event["type"] == "question" {
            // It fails if the question went with its daemon.
            let _ = self.scene.yuctl(&["approve", event["id"].as_str().unwrap()]).finish();
        }
    }
}

#[test]
fn runs_carry_on_wherever_the_daemon_is_killed() {
    let scene = Scene::folder(&[]);
    scene.configure(job::SETTINGS);
    let (mut rng, mut kills) = (seeded(), 0);
    let mut interruptions = BTreeMap::<String, u32>::new();
    for number in 0.. {
        let mut round = Round::start(&scene, number);
        kills += round.play(&mut rng);
        for mut lane in round.lanes {
            let status = lane.client.wait().unwrap();
            let log = lane.job.verify(&scene, &lane.run);
            assert!(status.success(), "the client ended with {status}");
            let denied =
                lane.job.script.requests().iter().any(|request| request.prompt.contains("nobody is there"));
            assert!(!(denied && lane.way == Way::Tailed), "a detached run stopped asking");
            for pair in log.windows(2).filter(|pair| pair[1]["type"] == "resumed") {
                let [kind, tool] = ["type", "tool"].map(|field| pair[0][field].as_str().unwrap_or_default());
                *interruptions.entry(format!("{kind} {tool}").trim().into()).or_default() += 1;
            }
        }
        if kills >= variable("YU_CRASH_KILLS").unwrap_or(KILLS) {
            break;
        }
    }
    println!("{kills} kills; the last event before each interruption: {interruptions:#?}");
}

#[test]
fn an_undo_that_is_killed_changes_all_files_or_none_and_says_which() {
    let (scene, mut rng) = (Scene::folder(&[]), seeded());
    (0..30).for_each(|number| scene.write(format!("p/{number}"), "old"));
    let change = "for n in {0..19}; do echo new > p/$n; done; rm p/2?; mkdir p/new; touch p/new/{0..9}";
    let start = snapshot(&scene.work);
    let run = run_id(&play(&scene, [Turn::bash(change)]).0);
    let mut states = [snapshot(&scene.work), start];
    for _ in 0..variable("YU_CRASH_KILLS").unwrap_or(KILLS) / 10 {
        let (daemon, (sender, signs)) = (start_daemon(&scene), channel());
        watch_files(&scene.work.join("p"), sender);
        let undo = scene.yuctl(&["undo", "--json", &run]).start();
        // Either way round, 20 files are staged, set aside and replaced.
        (0..rng.u32(1..=80)).for_each(|_| drop(signs.recv_timeout(HANG).unwrap()));
        spin(&mut rng);
        kill_process(daemon, Signal::KILL).unwrap();
        let output = undo.wait();
        start_daemon(&scene);
        // A client that lost its daemon before the acknowledgement cannot know.
        if output.code == Some(0) || (output.stdout.is_empty() && snapshot(&scene.work) != states[0]) {
            states.reverse();
        }
        assert_eq!(snapshot(&scene.work), states[0], "{output}");
    }
    scene.yuctl(&["undo", &run]).finish().exits(0);
    assert_eq!(snapshot(&scene.work), states[1]);
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

fn seeded() -> Rng {
    Rng::with_seed(variable("YU_CRASH_SEED").unwrap_or(1))
}

/// Mostly short, sometimes long.
fn spin(rng: &mut Rng) {
    (0..rng.u32(..MAX_SPINS) >> rng.u32(..8)).for_each(|_| std::hint::spin_loop());
}

fn start_daemon(scene: &Scene) -> Pid {
    let status = scene.yuctl(&["daemon", "start", "--json"]).finish().exits(0).last();
    Pid::from_raw(status["pid"].as_i64().unwrap() as i32).unwrap()
}

/// Gives a sign for each name that appears in the folder or leaves it, until nobody listens.
fn watch_files(folder: &Path, sender: Sender<Sign>) {
    let watcher = inotify::init(CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&watcher, folder, WatchFlags::CREATE | WatchFlags::MOVE).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(watcher, &mut buffer);
        while reader.next().is_ok() && sender.send(Sign::File).is_ok() {}
    });
}
