//! Measures the secret scan on a body of code: `cargo run --release --example secrets -- FOLDER…`
//!
//! Standard output lists every finding in the files as they are. Then secrets from a seeded generator are
//! planted between real lines, and standard error tells how many were missed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use fastrand::Rng;
use yud::secrets::scan;

const HEX: &str = "0123456789abcdef";
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz0123456789";
const BASE32: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const MIXED: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const TYPED: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*()-_=+";

/// The kind, the text around the random part, and that part's alphabet and length.
const PLANTS: &[(&str, &str, &str, usize)] = &[
    ("provider token", "client = Client('sk-…')", HEX, 32),
    ("provider token", "# ghp_…", MIXED, 36),
    ("provider token", "id: AKIA…", BASE32, 16),
    ("provider token", "\"url\": \"/v1?k=AIza…\"", MIXED, 35),
    ("private key", concat!("-----BEGIN ", "PRIVATE KEY-----\n…\n-----END PRIVATE KEY-----"), BASE64, 64),
    ("named, 32 to 40 characters", "API_SECRET=…", HEX, 32),
    ("named, 32 to 40 characters", "aws_secret_access_key = …", BASE64, 40),
    ("named, 32 to 40 characters", "const authToken = \"…\";", LOWER, 32),
    ("named, 16 characters", "password: …", MIXED, 16),
    ("named, with punctuation", "SECRET_KEY = '…'", TYPED, 50),
    ("password in a URL", "postgres://app:…@db/app", MIXED, 16),
    ("named, 10 characters", "password = '…'", MIXED, 10),
    ("no prefix and no telling name", "connect(host, '…')", MIXED, 32),
];

fn main() -> anyhow::Result<()> {
    let mut chance = Rng::with_seed(1);
    let (mut files, mut bytes, mut flagged, mut spent) = (0, 0, 0, Duration::ZERO);
    let mut by_rule = BTreeMap::<&str, usize>::new();
    let mut missed = BTreeMap::<&str, (usize, usize)>::new();
    for folder in std::env::args().skip(1) {
        for entry in
            ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build()
        {
            let entry = entry?;
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                continue;
            }
            let (path, text) = (entry.path().to_string_lossy(), std::fs::read(entry.path())?);
            let began = Instant::now();
            let findings = scan(&path, &text, &[]);
            spent += began.elapsed();
            for finding in &findings {
                println!("{finding}");
                *by_rule.entry(finding.rule).or_default() += 1;
            }
            (files, bytes, flagged) =
                (files + 1, bytes + text.len(), flagged + usize::from(!findings.is_empty()));

            let (kind, around, alphabet, length) = PLANTS[files % PLANTS.len()];
            let value: String = (0..length)
                .filter_map(|_| chance.choice(alphabet.as_bytes()))
                .map(|&byte| char::from(byte))
                .collect();
            let tally = missed.entry(kind).or_default();
            tally.0 += usize::from(!is_found(&path, &text, &around.replace('…', &value), &mut chance));
            tally.1 += 1;
        }
    }
    eprintln!("{files} files, {} MB, in {spent:.1?}; {flagged} files have findings", bytes / 1_000_000);
    by_rule.iter().for_each(|(rule, count)| eprintln!("found  {count:>6}  {rule}"));
    missed.iter().for_each(|(kind, (missed, of))| eprintln!("missed {missed:>6} of {of}  {kind}"));
    Ok(())
}

/// Plants a secret amid twenty lines from anywhere in the file.
fn is_found(path: &str, text: &[u8], secret: &str, chance: &mut Rng) -> bool {
    let start = chance.usize(..=text.lines().count());
    let mut lines: Vec<&[u8]> = text.lines().skip(start).take(20).collect();
    let at = lines.len() / 2;
    lines.insert(at, secret.as_bytes());
    scan(path, lines.join(&b'\n'), &[]).iter().any(|finding| finding.line == at + 1)
}
