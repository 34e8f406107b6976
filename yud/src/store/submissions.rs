//! The idempotency keys of submissions.

use yu_proto::v1::Event;

use super::{Result, Tables, decode};

impl Tables<'_> {
    pub fn add_submission(&self, key: &str, digest: &str, run: &str) -> Result<()> {
        self.execute("INSERT INTO submissions (key, digest, run) VALUES (?, ?, ?)", (key, digest, run))
    }

    /// The digest of the request that came with `key`, and the first event of its run.
    pub fn submission(&self, key: &str) -> Result<Option<(String, Event)>> {
        let sql = "SELECT digest, body FROM submissions JOIN events USING (run) WHERE key = ? AND seq = 1";
        self.first(sql, [key], |row| Ok((row.get("digest")?, decode(row, "body")?)))
    }
}
