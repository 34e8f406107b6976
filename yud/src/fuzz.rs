//! Seeded mutation of real samples, for the tests of parsers. `YU_FUZZ_CASES` asks for more cases.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bstr::{BString, ByteSlice};
use fastrand::Rng;

const CASES: u64 = 200;
const AWKWARD: [&[u8]; 20] = [
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"\t",
    b"\0",
    b"\xff",
    b"\xf0\x9f",
    b"\xef\xbb\xbf",
    "汉".as_bytes(),
    b"\x1b[",
    b"\"",
    b"\\",
    b"{",
    b"[",
    b"-",
    b"0",
    b"4294967295",
    b"18446744073709551615",
    b"99999999999999999999999",
];

pub struct Mutator {
    dice: Rng,
    made: Vec<BString>,
}

impl Mutator {
    /// One of the samples, after a few changes.
    pub fn bytes(&mut self, samples: &[&str]) -> Vec<u8> {
        let dice = &mut self.dice;
        let mut bytes = samples[dice.usize(..samples.len())].as_bytes().to_vec();
        for _ in 0..1 << dice.u32(..5) {
            let start = dice.usize(..=bytes.len());
            let mut span = start..(start + dice.usize(..24) / dice.usize(1..24)).min(bytes.len());
            let new = match dice.u8(..6) {
                0 => Vec::new(),
                1 => bytes[span.clone()].repeat(dice.usize(2..40)),
                2 => {
                    let other = samples[dice.usize(..samples.len())].as_bytes();
                    other.iter().skip(dice.usize(..=other.len())).take(dice.usize(..120)).copied().collect()
                }
                // Numbers are where parsers overflow.
                3 if let Some(offset) = bytes[start..].find_byteset("0123456789") => {
                    span = start + offset..start + offset + 1;
                    AWKWARD[dice.usize(16..AWKWARD.len())].to_vec()
                }
                _ => AWKWARD[dice.usize(..AWKWARD.len())].to_vec(),
            };
            bytes.splice(span, new);
        }
        self.made.push(bytes.clone().into());
        bytes
    }

    pub fn text(&mut self, samples: &[&str]) -> String {
        self.bytes(samples).to_str_lossy().into_owned()
    }

    /// The text, cut at random places.
    pub fn pieces<'a>(&mut self, mut text: &'a str) -> Vec<&'a str> {
        let mut pieces = Vec::new();
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.ceil_char_boundary(self.dice.usize(1..12)));
            pieces.push(piece);
            text = rest;
        }
        pieces
    }
}

/// Runs `case` with a fresh mutator for each seed.
pub fn run(case: impl Fn(&mut Mutator)) {
    for seed in 0..std::env::var("YU_FUZZ_CASES").map_or(CASES, |cases| cases.parse().unwrap()) {
        let mut mutator = Mutator { dice: Rng::with_seed(seed), made: Vec::new() };
        if catch_unwind(AssertUnwindSafe(|| case(&mut mutator))).is_err() {
            panic!("seed {seed} fails with {:?}", mutator.made);
        }
    }
}
