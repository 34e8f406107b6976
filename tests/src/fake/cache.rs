//! A prefix cache that follows DeepSeek's documentation and published measurements. Only a test expires it.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use deepseek_recipe::request::ModelVersion;

pub(super) const BYTES_PER_TOKEN: usize = 4;
const BLOCK_TOKENS: usize = 128;

pub(super) fn tokens(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

/// Caches are shared only within one account and model.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub key: &'a str,
    pub version: ModelVersion,
}

/// Each prefix is known by a hash of its owner and all its blocks.
#[derive(Default)]
pub(super) struct Cache {
    seen: HashSet<u64>,
    /// The ends of inputs and outputs, and the places where two requests parted.
    units: HashSet<u64>,
}

impl Cache {
    /// How many of the prompt's tokens are cached.
    pub fn hit(&self, owner: Owner<'_>, prompt: &str) -> usize {
        let prefixes = prefixes(owner, prompt);
        let (known, usable) = match owner.version {
            ModelVersion::DeepseekV4Pro => (&self.units, &prefixes[..]),
            // Flash resumes at any block, but always replays the last.
            _ => (&self.seen, &prefixes[..prefixes.len().saturating_sub(1)]),
        };
        usable.iter().rposition(|prefix| known.contains(prefix)).map_or(0, |last| (last + 1) * BLOCK_TOKENS)
    }

    pub fn store(&mut self, owner: Owner<'_>, prompt: &str, output: &str) {
        let (input, whole) = (prefixes(owner, prompt), prefixes(owner, &format!("{prompt}{output}")));
        let parting = input.iter().rfind(|prefix| self.seen.contains(prefix));
        self.units.extend([parting, input.last(), whole.last()].into_iter().flatten());
        self.seen.extend(whole);
    }
}

fn prefixes(owner: Owner<'_>, text: &str) -> Vec<u64> {
    let mut hasher = DefaultHasher::new();
    (owner.key, std::mem::discriminant(&owner.version)).hash(&mut hasher);
    let blocks = text.as_bytes().chunks_exact(BLOCK_TOKENS * BYTES_PER_TOKEN);
    blocks
        .map(|block| {
            hasher.write(block);
            hasher.finish()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends prompts in which each letter stands for a block, and compares the blocks that hit.
    #[track_caller]
    fn check(version: ModelVersion, requests: &[(&str, &str, usize)]) {
        let mut cache = Cache::default();
        for &(key, letters, expected) in requests {
            let prompt: String = letters.chars().flat_map(|c| [c; BLOCK_TOKENS * BYTES_PER_TOKEN]).collect();
            assert_eq!(cache.hit(Owner { key, version }, &prompt), expected * BLOCK_TOKENS, "{letters}");
            cache.store(Owner { key, version }, &prompt, "");
        }
    }

    #[test]
    fn flash_resumes_at_any_block_of_the_same_account() {
        let requests =
            [("k", "abc", 0), ("k", "abc", 2), ("k", "abcd", 3), ("k", "axy", 1), ("other", "abc", 0)];
        check(ModelVersion::DeepseekV41Flash, &requests);
    }

    #[test]
    fn pro_finds_a_shared_start_only_at_the_third_request() {
        check(
            ModelVersion::DeepseekV4Pro,
            &[("k", "ab", 0), ("k", "ac", 0), ("k", "ad", 1), ("k", "ade", 2)],
        );
    }
}
