//! Cutting lists into pages. A token names the last item's place, so that items may come and go between pages.

use std::ops::RangeInclusive;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;
use yu_proto::Problem;

use crate::store;

/// For lists whose items are small.
pub const LARGE: RangeInclusive<u32> = 1000..=10_000;

/// The page that a request asks for.
pub struct Page<'a> {
    pub size: u32,
    pub token: &'a str,
    /// From what a `size` of 0 stands for, to the largest.
    pub sizes: RangeInclusive<u32>,
}

impl Page<'_> {
    /// The items and the next page's token. `read` gives at most so many items after a place, and `place` an item's own.
    pub fn read<Place: Serialize + DeserializeOwned, T>(
        self,
        place: impl FnOnce(&T) -> Place,
        read: impl FnOnce(Option<Place>, u32) -> store::Result<Vec<T>>,
    ) -> Result<(Vec<T>, String), Problem> {
        let size = if self.size == 0 { *self.sizes.start() } else { self.size }.min(*self.sizes.end());
        let after = Some(self.token).filter(|token| !token.is_empty()).map(decode).transpose()?;
        let mut rows = read(after, size + 1)?;
        let has_more = rows.len() > size as usize;
        rows.truncate(size as usize);
        let last = rows.last().filter(|_| has_more).map(|last| serde_json::json!(place(last)).to_string());
        let token = BASE64_URL_SAFE_NO_PAD.encode(last.unwrap_or_default());
        Ok((rows, token))
    }
}

fn decode<Place: DeserializeOwned>(token: &str) -> Result<Place, Problem> {
    let place = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|json| serde_json::from_slice(&json).ok());
    place.ok_or_else(|| {
        Problem::invalid("the page token is not one of this list's")
            .hint("Leave it empty for the first page.")
    })
}
