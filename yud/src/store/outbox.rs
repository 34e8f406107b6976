//! Webhook messages on their way.

use super::{Result, Tables};

/// One message for one webhook.
pub struct Delivery {
    pub id: String,
    pub hook: String,
    pub run: String,
    pub body: String,
    pub failures: u32,
    pub due_ms: i64,
}

impl Tables<'_> {
    pub fn save_delivery(&self, Delivery { id, hook, run, body, failures, due_ms }: &Delivery) -> Result<()> {
        let row = (id, hook, run, body, failures, due_ms);
        self.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?)", row)
    }

    pub fn remove_delivery(&self, Delivery { id, hook, .. }: &Delivery) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE id = ? AND hook = ?", (id, hook))
    }

    /// For each webhook, the message that is due first.
    pub fn next_deliveries(&self) -> Result<Vec<Delivery>> {
        let sql = "SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY hook ORDER BY due_ms, rowid) AS place FROM outbox)
                   WHERE place = 1";
        self.all(sql, [], |row| {
            Ok(Delivery {
                id: row.get("id")?,
                hook: row.get("hook")?,
                run: row.get("run")?,
                body: row.get("body")?,
                failures: row.get("failures")?,
                due_ms: row.get("due_ms")?,
            })
        })
    }
}
