//! Reading the user's files under one limit for all of them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The bytes that are left.
pub struct Allowance(pub usize);

impl Allowance {
    /// `None` if the file does not fit. Reading stops just past the limit: a file may be endless.
    pub fn read(&mut self, path: impl AsRef<Path>) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(self.0 as u64 + 1).read_to_end(&mut bytes)?;
        Ok(self.0.checked_sub(bytes.len()).map(|left| {
            self.0 = left;
            bytes
        }))
    }
}
