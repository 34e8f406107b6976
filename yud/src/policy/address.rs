//! Whether the user has named an address. Only the whole of it counts: anything added could be data.

/// What may stand between an address and the next word.
const CLOSERS: &str = "/.,;:!?)]}>*";

/// The scheme may differ, and may be left out before a path or `www.`.
pub fn mentions(text: &str, address: &str) -> bool {
    let bare = address.split_once("://").map_or(address, |(_, rest)| rest);
    let bare = bare.split('#').next().unwrap_or_default().trim_end_matches('/');
    // Alone, a host cannot be told from a file's name.
    let is_plain = bare.contains('/') || bare.starts_with("www.");
    let starts = |before: &str| {
        before.ends_with("://")
            || (is_plain && !before.ends_with(|c: char| c.is_ascii_alphanumeric() || "./-_@=".contains(c)))
    };
    let ends = |after: &str| {
        let after = after.trim_start_matches(|c| CLOSERS.contains(c));
        after.chars().next().is_none_or(|c| !c.is_ascii_graphic() || "#\"'`(<".contains(c))
    };
    !bare.is_empty()
        && text.match_indices(bare).any(|(at, _)| starts(&text[..at]) && ends(&text[at + bare.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_found_whatever_surrounds_it() {
        for text in [
            "See https://a.test/doc.",
            "[it](https://a.test/doc/), then",
            "[https://a.test/doc](x)",
            "请看http://a.test/doc，然后",
            "`a.test/doc#usage`",
        ] {
            assert!(mentions(text, "https://a.test/doc"), "{text}");
        }
    }

    #[test]
    fn a_longer_shorter_or_similar_address_is_another() {
        for address in [
            "https://docs.a.test/guide?key=1",
            "https://docs.a.test/guide/more",
            "https://docs.a.test/gui",
            "https://docs.a.test",
            "https://a.test/guide",
            "https://docs.a.test.b.test/guide",
            "https://main.rs",
        ] {
            assert!(!mentions("Read https://docs.a.test/guide and fix main.rs", address), "{address}");
        }
    }
}
