//! A session's messages. They can only be appended to, so each request extends the last.

use sha2::{Digest, Sha256};
use yu_proto::v1::{CacheMiss, MissCause, Usage};

use super::miss;
use super::prompt::{self, Section};
use crate::deepseek::{Message, Transcript, weight};
use crate::profile::Profile;
use crate::store::{self, BYTES_PER_TOKEN, LastRequest, StoreError, StoredPool, Tables};
use crate::workspace::Workspace;

const OUTCOME_UNKNOWN: &str = "The run was interrupted during this call, so its outcome is unknown: it may have \
    done all, some or none of its work. Look at the present state before you repeat it.";
const NOT_RUN: &str = "Not run: the run was interrupted before this call.";

/// What a conversation starts with, as it is today. No date, id or absolute path is in it, so it stays cached.
pub struct Prefix {
    /// A JSON array.
    tools: String,
    /// The larger and steadier is first.
    sections: [Section; 2],
    /// Steps that read what the project's tasks keep reading.
    pub files: Vec<Message>,
}

impl Prefix {
    pub fn of(workspace: &Workspace, tools: &str, profile: &Profile) -> Self {
        let sections = [
            Section { subject: "project instructions", text: prompt::instructions(workspace) },
            Section { subject: "skills and personality", text: profile.text() },
        ];
        Self { tools: tools.into(), sections, files: Vec::new() }
    }

    fn instructions_digest(&self) -> String {
        self.sections.each_ref().map(|section| digest(section.text.as_deref())).join(" ")
    }

    /// The sections that differ from those with the `earlier` digest, which may be of fewer.
    fn changed_since(&self, earlier: &str) -> Vec<&Section> {
        let mut earlier = earlier.split(' ').map(String::from);
        let differs = |section: &&Section| {
            earlier.next().unwrap_or_else(|| digest(None)) != digest(section.text.as_deref())
        };
        self.sections.iter().filter(differs).collect()
    }
}

fn digest(text: Option<&str>) -> String {
    format!("{:x}", Sha256::digest(text.unwrap_or_default()))
}

#[derive(Clone)]
pub struct Conversation {
    session: String,
    pool: String,
    pool_bytes: usize,
    pool_messages: usize,
    tools: String,
    transcript: Transcript,
    last: LastRequest,
    /// The transcript's length when `last.tokens` was counted.
    counted_bytes: usize,
    /// How many messages the last request had.
    asked_messages: usize,
    /// The last message, if it is a reply that asks to finish.
    answer: Option<String>,
    /// How many messages follow the pool.
    length: usize,
}

impl Conversation {
    /// The session's conversation, ready for a request however its last run ended.
    pub fn open(tables: &Tables, session: &str, prefix: &Prefix) -> store::Result<Self> {
        let thread = tables.thread(session)?;
        let Some(pool) = thread.pool.map(|pool| tables.pool(&pool)).transpose()?.flatten() else {
            return Self::restart(tables, session, prefix);
        };
        let messages = tables.messages(session)?;
        let mut conversation = Self::on(pool, session, thread.last)?;
        messages.iter().for_each(|json| conversation.transcript.push_json(json));
        (conversation.counted_bytes, conversation.length) = (conversation.transcript.bytes(), messages.len());
        conversation.close_last_step(tables, &messages)?;
        for section in prefix.changed_since(&thread.instructions) {
            conversation.push(tables, &prompt::changed(section))?;
            tables.set_instructions(session, &prefix.instructions_digest())?;
        }
        Ok(conversation)
    }

    /// Begins the session anew from the project's pool, which is stored if this is its first use.
    pub fn restart(tables: &Tables, session: &str, prefix: &Prefix) -> store::Result<Self> {
        let thread = tables.thread(session)?;
        let messages = json(&Vec::from_iter(prompt::prefix(&prefix.sections).iter().chain(&prefix.files)))?;
        let id = format!(
            "{:.12x}",
            Sha256::digest([thread.workspace.as_str(), &prefix.tools, &messages].join("\0"))
        );
        let pool = StoredPool { id, tools: prefix.tools.clone(), messages };
        tables.add_pool(&pool, &thread.workspace)?;
        tables.begin_epoch(session, &pool.id)?;
        tables.set_instructions(session, &prefix.instructions_digest())?;
        Self::on(pool, session, LastRequest::default())
    }

    fn on(pool: StoredPool, session: &str, last: LastRequest) -> store::Result<Self> {
        let mut transcript = Transcript::default();
        parse::<Vec<&serde_json::value::RawValue>>(&pool.messages)?
            .iter()
            .for_each(|json| transcript.push_json(json.get()));
        Ok(Self {
            session: session.into(),
            pool: pool.id,
            pool_bytes: pool.tools.len() + transcript.bytes(),
            pool_messages: transcript.messages(),
            tools: pool.tools,
            transcript,
            last,
            counted_bytes: 0,
            asked_messages: 0,
            answer: None,
            length: 0,
        })
    }

    /// Answers the calls that an interruption left open. Results are stored in call order,
    /// so only the first of them can have begun to write, and sub-agents, which work together.
    fn close_last_step(&mut self, tables: &Tables, messages: &[String]) -> store::Result<()> {
        for (answered, json) in messages.iter().rev().enumerate() {
            // The API has not counted the last reply and its results as part of a request.
            self.counted_bytes -= weight(json);
            match parse(json)? {
                Message::Tool { .. } => continue,
                Message::Assistant { content, tool_calls, .. } if tool_calls.is_empty() => {
                    self.answer = Some(content)
                }
                Message::Assistant { tool_calls, .. } => {
                    for (place, call) in tool_calls.into_iter().skip(answered).enumerate() {
                        let content =
                            if place == 0 || call.name == "subagent" { OUTCOME_UNKNOWN } else { NOT_RUN };
                        let arguments =
                            parse::<serde_json::Value>(&call.arguments).unwrap_or_default().to_string();
                        let content =
                            tables.child_answer(&self.session, &arguments)?.unwrap_or_else(|| content.into());
                        self.push(tables, &Message::Tool { tool_call_id: call.id, content })?;
                    }
                }
                Message::System { .. } | Message::User { .. } | Message::Illustrated(_) => {}
            }
            break;
        }
        tables.clear_child_answers(&self.session)
    }

    /// The conversation as the last request had it, all of which is now cached.
    #[must_use]
    pub fn as_last_asked(&self) -> Self {
        let transcript = self.transcript.without_last(self.transcript.messages() - self.asked_messages);
        Self { transcript, length: 0, answer: None, ..self.clone() }
    }

    /// A copy that goes on as a session of its own, for one of `run`'s sub-agents.
    pub fn fork(&self, tables: &Tables, run: &str) -> store::Result<Self> {
        let session = store::new_id();
        tables.add_child_session(&session, &self.session, run)?;
        Ok(Self { session, ..self.clone() })
    }

    /// Serialises the message once, for the store and for every later request.
    pub fn push(&mut self, tables: &Tables, message: &Message) -> store::Result<()> {
        let json = json(message)?;
        tables.add_message(&self.session, &json)?;
        self.transcript.push_json(&json);
        (self.answer, self.length) = (None, self.length + 1);
        Ok(())
    }

    /// Puts a note in the place of every picture, and tells whether there were any. This is the one edit
    /// to a conversation, for one that the API no longer takes.
    pub fn withdraw_pictures(&mut self, tables: &Tables, why: &str) -> store::Result<bool> {
        let (mut plain, mut found) = (Transcript::default(), false);
        for old in self.transcript.iter() {
            let Message::Illustrated(message) = parse(old)? else {
                plain.push_json(old);
                continue;
            };
            let new = json(&Message::User {
                content: format!("[No picture is shown: {why}]\n{}", message.text()),
            })?;
            tables.replace_message(&self.session, old, &new)?;
            plain.push_json(&new);
            found = true;
        }
        (self.counted_bytes, self.transcript) = (self.counted_bytes.min(plain.bytes()), plain);
        Ok(found)
    }

    /// Notes a request that was answered, before its reply is pushed. Returns why it missed the cache, if it did.
    pub fn count(
        &mut self,
        tables: &Tables,
        model: &str,
        effort: &str,
        usage: Usage,
    ) -> store::Result<Option<CacheMiss>> {
        let (model, effort) = (model.into(), effort.into());
        let request = LastRequest { model, effort, time_ms: store::now_ms(), tokens: usage.hit + usage.miss };
        let missed = if self.last.tokens > 0 {
            miss::explain(&self.last, &request, usage.hit, miss::Text::Same)
        } else {
            tables.last_use_near(&self.pool)?.and_then(|(pool, last)| {
                miss::explain(
                    &last,
                    &request,
                    usage.hit,
                    if pool == self.pool { miss::Text::Same } else { miss::Text::Changed },
                )
            })
        };
        if self.last.tokens == 0 && missed.as_ref().is_some_and(|miss| miss.cause() == MissCause::Expiry) {
            tables.found_pool_expired(&self.session, &self.pool)?;
        }
        tables.use_pool(&self.pool, &request, usage)?;
        tables.set_last_request(&self.session, &request)?;
        (self.last, self.counted_bytes) = (request, self.transcript.bytes());
        self.asked_messages = self.transcript.messages();
        Ok(missed)
    }

    /// About how large the next request will be: the last as the API counted it, and an estimate of what is new.
    pub fn tokens(&self) -> u64 {
        let uncounted = self.transcript.bytes() - if self.last.tokens > 0 { self.counted_bytes } else { 0 };
        self.last.tokens + uncounted as u64 / BYTES_PER_TOKEN
    }

    /// Whether there is more to it than an opening message, which no compaction could shorten.
    pub fn can_shrink(&self) -> bool {
        self.length > 1
    }

    pub fn has_answer(&self) -> bool {
        self.answer.is_some()
    }

    /// The answer that a run had already given when it was interrupted.
    pub fn take_answer(&mut self) -> Option<String> {
        self.answer.take()
    }

    /// The pool's id and size in tokens, while it is all of this conversation that can be cached.
    pub fn unsent_pool(&self) -> Option<(&str, u64)> {
        (self.last.tokens == 0).then_some((&self.pool, self.pool_bytes as u64 / BYTES_PER_TOKEN))
    }

    /// Whether `text` is the last that the model was told under `heading`, with which it starts.
    pub fn last_said(&self, heading: &str, text: &str) -> bool {
        let [heading, text] = [heading, text].map(|text| serde_json::Value::from(text).to_string());
        let [heading, text] = [&heading, &text].map(|quoted| &quoted[1..quoted.len() - 1]);
        let told = self.transcript.iter().filter(|message| message.starts_with(r#"{"role":"user""#));
        told.filter_map(|message| Some(message[message.rfind(heading)?..].starts_with(text))).last()
            == Some(true)
    }

    /// The results of `read` that the pool holds.
    pub fn pooled_results(&self) -> store::Result<Vec<String>> {
        let results = self.transcript.iter().take(self.pool_messages).filter_map(|json| match parse(json) {
            Ok(Message::Tool { content, .. }) => Some(Ok(content)),
            other => other.err().map(Err),
        });
        results.collect()
    }

    /// The messages after the pool.
    pub fn messages(&self, tables: &Tables) -> store::Result<Vec<Message>> {
        tables.messages(&self.session)?.iter().map(|json| parse(json)).collect()
    }

    /// A transcript without the `dropped` last messages and with `question`, for a request that is not stored.
    pub fn aside(&self, dropped: usize, question: &Message) -> store::Result<Transcript> {
        let mut transcript = self.transcript.without_last(dropped);
        transcript.push_json(&json(question)?);
        Ok(transcript)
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

pub fn json(value: &impl serde::Serialize) -> store::Result<String> {
    serde_json::to_string(value).map_err(|error| StoreError::Damaged(error.to_string()))
}

pub fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> store::Result<T> {
    serde_json::from_str(json).map_err(|error| StoreError::Damaged(error.to_string()))
}
