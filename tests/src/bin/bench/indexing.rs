//! Times the knowledge base on real documents and code, and fails if it is too slow or grows faster than its input.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use yu_proto::v1::knowledge_service_client::KnowledgeServiceClient;
use yu_proto::v1::{Project, SearchKnowledgeRequest};
use yu_tests::scene::{Launch, Scene};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const EXTENSIONS: [&str; 6] = ["md", "rs", "py", "go", "js", "ts"];
const FILES: usize = 10_000;
const SAMPLES: usize = 11;
const GROWTH: u32 = 10;
/// Linear growth, with room for noise.
const MAX_SLOWDOWN: f64 = GROWTH as f64 * 1.25;
const QUERIES: [&str; 8] = [
    "certificate",
    "thread safety",
    "how is the buffer flushed",
    "parse error recovery",
    "license",
    "returns",
    "the",
    "graceful shutdown zebra timeout",
];
const LIMITS: [(&str, Duration); 3] = [
    ("first index", Duration::from_secs(10)),
    ("changed file", Duration::from_millis(50)),
    ("query", Duration::from_millis(10)),
];

pub fn run() -> bool {
    let cargo = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|it| it.join(".cargo")));
    let (folder, mut files) = (cargo.unwrap().join("registry/src"), Vec::new());
    collect(&folder, &mut files).unwrap();
    assert!(files.len() >= FILES, "{} has only {} documents and sources", folder.display(), files.len());
    files.sort();
    fastrand::Rng::with_seed(1).shuffle(&mut files);
    files.truncate(FILES);

    let [small, large] = [1, GROWTH].map(|copies| measure(&folder, &files, copies).unwrap());
    let mut holds = true;
    println!("{:36}{:>10}{:>10}", "", FILES, FILES * GROWTH as usize);
    for (((name, limit), small), large) in LIMITS.into_iter().zip(small).zip(large) {
        println!("{name:36}{small:>10.1?}{large:>10.1?}");
        holds &= small < limit && large.div_duration_f64(small) <= MAX_SLOWDOWN;
    }
    holds
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            collect(&entry.path(), files)?;
        } else if entry.path().extension().is_some_and(|given| EXTENSIONS.iter().any(|known| given == *known))
        {
            files.push(entry.path());
        }
    }
    Ok(())
}

/// The times of `LIMITS`, for a project with this many copies of the files.
fn measure(folder: &Path, files: &[PathBuf], copies: u32) -> Result<[Duration; 3]> {
    let scene = Scene::folder(&[]);
    let mut bytes = 0;
    for file in files {
        let contents = fs::read(file)?;
        bytes += contents.len() * copies as usize;
        for copy in 0..copies {
            // Equal files would be stored once.
            let distinct = [contents.as_slice(), "\n".repeat(copy as usize).as_bytes()].concat();
            scene.write(Path::new(&copy.to_string()).join(file.strip_prefix(folder)?), distinct);
        }
    }
    // Otherwise the writing of the project itself would be timed with its index.
    rustix::fs::sync();
    let (runtime, channel) = scene.connect();
    let started = Instant::now();
    let status = scene.yuctl(&["knowledge", "index", "--json"]).finish().exits(0).last();
    let first_index = started.elapsed();
    println!("{} files, {} MB, {} passages", status["files"], bytes / 1_000_000, status["passages"]);

    let mut client = KnowledgeServiceClient::new(channel);
    // One search through the socket, with whatever indexing it needs first. Finding nothing would be quick.
    let mut time = |query: &str| -> Result<Duration> {
        let project = Some(Project { directory: scene.work.to_string_lossy().into(), home: String::new() });
        let (request, started) =
            (SearchKnowledgeRequest { project, query: query.into(), limit: 0 }, Instant::now());
        if runtime.block_on(client.search_knowledge(request))?.into_inner().hits.is_empty() {
            return Err(format!("nothing was found for `{query}`").into());
        }
        Ok(started.elapsed())
    };
    let mut changes = Vec::new();
    let in_rust = files.iter().filter(|file| file.extension().is_some_and(|it| it == "rs"));
    for (number, file) in in_rust.take(SAMPLES).enumerate() {
        let (path, word) = (Path::new("0").join(file.strip_prefix(folder)?), format!("novel{number}word"));
        scene.write(path, [format!("/// {word}\n").into_bytes(), fs::read(file)?].concat());
        changes.push(time(&word)?);
    }
    let mut queries = Vec::new();
    for query in QUERIES {
        let usual = median((0..SAMPLES).map(|_| time(query)).collect::<Result<_>>()?);
        println!("  {query:34}{usual:>10.1?}");
        queries.push(usual);
    }
    Ok([first_index, median(changes), median(queries)])
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
