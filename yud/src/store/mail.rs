//! A team's log, and its members' mailboxes.

use prost::Message;
use yu_proto::v1::Mail;

use super::{Result, Tables, count, decode, now_ms};

impl Tables<'_> {
    /// Appends to the team's log, and returns the mail with its place and time.
    pub fn add_mail(&self, mail: Mail) -> Result<Mail> {
        let sql = "SELECT seq FROM mail WHERE team = ? ORDER BY seq DESC LIMIT 1";
        let last = self.first(sql, [&mail.team], |row| count(row, "seq"))?.unwrap_or(0);
        let mail = Mail { seq: last + 1, time_ms: now_ms(), ..mail };
        let row = (&mail.team, mail.seq.cast_signed(), mail.encode_to_vec());
        self.execute("INSERT INTO mail VALUES (?, ?, ?)", row)?;
        Ok(mail)
    }

    pub fn mail(&self, team: &str, after_seq: u64, limit: u32) -> Result<Vec<Mail>> {
        let sql = "SELECT body FROM mail WHERE team = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.all(sql, (team, i64::try_from(after_seq).unwrap_or(i64::MAX), limit), |row| decode(row, "body"))
    }

    pub fn put_in_mailbox(&self, member: &str, mail: &Mail, depth: u32) -> Result<()> {
        let sql = "INSERT INTO mailboxes (session, seq, depth)
                   SELECT session, ?, ? FROM members WHERE team = ? AND name = ?";
        self.execute(sql, (mail.seq.cast_signed(), depth, &mail.team, member))
    }

    pub fn oldest_unread(&self, session: &str) -> Result<Option<Mail>> {
        let sql = "SELECT body FROM mail WHERE team = (SELECT team FROM members WHERE session = ?1)
                   AND seq = (SELECT min(seq) FROM mailboxes WHERE session = ?1 AND run IS NULL)";
        self.first(sql, [session], |row| decode(row, "body"))
    }

    pub fn mark_read(&self, session: &str, seq: u64, run: &str) -> Result<()> {
        let sql = "UPDATE mailboxes SET run = ? WHERE session = ? AND seq = ?";
        self.execute(sql, (run, session, seq.cast_signed()))
    }

    /// The longest chain of replies that has reached `run`. A run that has changed a file starts a new one.
    pub fn reply_depth(&self, run: &str) -> Result<u32> {
        let sql = "SELECT ifnull(max(depth), 0) FROM mailboxes
                   WHERE session = (SELECT session FROM runs WHERE id = ?1) AND run = ?1
                     AND NOT EXISTS (SELECT 1 FROM changes WHERE run = ?1)";
        Ok(self.value(sql, [run])?.unwrap_or(0))
    }
}
