//! A session's messages. They can only be appended to, so each request extends the last.

use crate::deepseek::{Message, Transcript};
use crate::store::{self, StoreError, Tables};

pub struct Conversation {
    session: String,
    tools: String,
    transcript: Transcript,
}

impl Conversation {
    /// A new session that offers `tools`, a JSON array.
    pub fn new(tools: String) -> Self {
        Self { session: store::new_id(), tools, transcript: Transcript::default() }
    }

    /// Serialises the message once, for the store and for every later request.
    pub fn push(&mut self, tables: &Tables, message: &Message) -> store::Result<()> {
        let json = serde_json::to_string(message).map_err(|error| StoreError::Damaged(error.to_string()))?;
        tables.add_message(&self.session, &json)?;
        self.transcript.push_json(&json);
        Ok(())
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    pub fn tools(&self) -> &str {
        &self.tools
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }
}
