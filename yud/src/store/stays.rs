//! The sessions of backends other than yu's own agent.

use prost::Message;
use yu_proto::v1::Usage;

use super::{Result, Tables, decode};

#[derive(Debug, Clone, Default)]
pub struct Stay {
    /// The shipment's session.
    pub session: String,
    /// The backend's name for its own.
    pub id: String,
    /// The checkout that it last worked in, and the run whose task it was given last.
    pub folder: String,
    pub run: String,
    /// `None` until it has finished its turn.
    pub answer: Option<String>,
    /// The last running total that it reported, if it reports those.
    pub spent: Usage,
}

impl Tables<'_> {
    pub fn save_stay(&self, Stay { session, id, folder, run, answer, spent }: &Stay) -> Result<()> {
        let row = (session, id, folder, run, answer, spent.encode_to_vec());
        self.execute("INSERT OR REPLACE INTO stays VALUES (?, ?, ?, ?, ?, ?)", row)
    }

    pub fn stay(&self, session: &str) -> Result<Option<Stay>> {
        self.first("SELECT id, folder, run, answer, spent FROM stays WHERE session = ?", [session], |row| {
            let (id, folder, run, answer) = row.try_into()?;
            Ok(Stay { session: session.into(), id, folder, run, answer, spent: decode(row, "spent")? })
        })
    }
}
