//! Tells what a generator made from what a person typed.

use bstr::ByteSlice;

/// They count only in one case or capitalised, which chance all but never gives.
const PLACEHOLDER_WORDS: &[&str] = &[
    "example",
    "sample",
    "placeholder",
    "your",
    "dummy",
    "fake",
    "redacted",
    "changeme",
    "replace",
    "xxxxx",
];

pub fn is_placeholder(value: &[u8]) -> bool {
    let holds = |word: &&str| {
        let upper = word.to_uppercase();
        let capitalised = format!("{}{}", &upper[..1], &word[1..]);
        value.contains_str(word) || value.contains_str(upper) || value.contains_str(capitalised)
    };
    is_filler(value) || PLACEHOLDER_WORDS.iter().any(holds)
}

/// Whether it is mostly runs such as `0000`, `1234` and `abcd`.
pub fn is_filler(value: &[u8]) -> bool {
    let continuing = value.windows(2).filter(|pair| pair[1].wrapping_sub(pair[0]) <= 1).count();
    continuing * 5 >= value.len() * 3
}

/// Whether it has a long random part. The parts of `dotted.names` and `snake_case` are short.
pub fn is_random(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| b"._-".contains(byte)).filter(|part| part.len() >= 12);
    entropy(value) >= 2.75 && parts.any(is_gibberish)
}

/// Entropy alone cannot tell a key from `AbstractSingletonProxyFactory`.
fn is_gibberish(part: &[u8]) -> bool {
    let numbers = words(part).filter(|word| word[0].is_ascii_digit()).count();
    let length: usize = words(part).map(<[u8]>::len).sum();
    let readable: usize = words(part).filter(|word| is_readable(word)).map(<[u8]>::len).sum();
    let is_choppy = numbers >= 3 || words(part).count() * 5 >= length * 2;
    part.iter().any(u8::is_ascii_alphabetic)
        && (is_choppy || readable * 2 < length || part.iter().all(u8::is_ascii_hexdigit))
}

/// Splits at punctuation, between letters and digits, and where `camelCase` or `HTTPServer` starts a word.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphanumeric)?..];
        let run = |from: usize, class: fn(&u8) -> bool| {
            from + rest[from..].iter().take_while(|byte| class(byte)).count()
        };
        let length = match run(0, u8::is_ascii_uppercase) {
            0 if rest[0].is_ascii_digit() => run(0, u8::is_ascii_digit),
            capitals @ (0 | 1) => run(capitals, u8::is_ascii_lowercase),
            capitals => capitals - usize::from(rest.get(capitals).is_some_and(u8::is_ascii_lowercase)),
        };
        let word;
        (word, rest) = rest.split_at(length);
        Some(word)
    })
}

fn is_readable(word: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    word.len() >= 3
        && word.iter().filter(|letter| is_vowel(letter)).count() * 5 >= word.len()
        && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
}

/// Shannon's, in bits a byte.
fn entropy(value: &[u8]) -> f64 {
    let mut sorted = value.to_vec();
    sorted.sort_unstable();
    let shares = sorted.chunk_by(u8::eq).map(|same| same.len() as f64 / value.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
