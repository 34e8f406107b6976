//! What is remembered from one run to the next: facts, recent runs, and a session's working state.

mod relevance;
mod screen;
pub mod wording;

use std::cmp::Reverse;

use secrecy::SecretString;
use yu_proto::Problem;
use yu_proto::v1::{Fact, FactSource, ListFactsResponse, RecentRun, SearchMemoryResponse};

pub use screen::refuse_secrets;

use crate::secrets;
use crate::store::{self, Store};
use relevance::{Entry, Query};

const MAX_KEY_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 8 << 10;
/// In one scope. Recall reads them all.
const MAX_FACTS: u64 = 10_000;
const MAX_PAGE: u32 = 250;
const MAX_RECENT: u32 = 100;
const FOUND_FACTS: usize = 20;
const FOUND_RUNS: usize = 10;
const RECALLED_FACTS: usize = 6;
/// About 400 tokens.
const RECALLED_BYTES: usize = 1_600;

/// One project's memory, or the global one. A project also sees the global facts.
#[derive(Clone)]
pub struct Memory {
    store: Store,
    /// Empty for the global one.
    project: String,
}

/// A fact that is to be stored.
pub struct Draft<'a> {
    pub key: &'a str,
    pub value: &'a str,
    pub ttl_seconds: Option<u64>,
    /// The run whose model sets it, unless the user does.
    pub run: Option<&'a str>,
    /// Values that are known to be secret.
    pub secrets: &'a [SecretString],
}

impl Memory {
    pub fn of(store: &Store, project: &str) -> Self {
        Self { store: store.clone(), project: project.into() }
    }

    pub fn global(store: &Store) -> Self {
        Self::of(store, "")
    }

    /// The fact as it would be stored, unless it may not be.
    pub fn admit(&self, draft: &Draft) -> Result<Fact, Problem> {
        let (key, value) = (draft.key.trim(), draft.value.trim());
        let refuse = |cause: &str, hint: &str| Err(Problem::invalid(cause).hint(hint));
        if key.is_empty() || key.len() > MAX_KEY_BYTES || key.contains(char::is_control) {
            return refuse(
                "a fact's key must be one line of 1 to 200 bytes",
                "Name its subject in a few words.",
            );
        }
        if value.is_empty() || value.len() > MAX_VALUE_BYTES {
            return refuse("a fact's value must have from 1 byte to 8 KiB", "Keep longer texts in a file.");
        }
        screen::refuse_secret_fact(key, value, draft.secrets)?;
        if self.fact(key)?.is_none()
            && self.store.read(|tables| tables.fact_count(&self.project))? >= MAX_FACTS
        {
            return refuse("there are 10,000 facts already", "Delete some that no longer hold.");
        }
        let set_ms = store::now_ms();
        Ok(Fact {
            key: key.into(),
            value: value.into(),
            source: draft.run.map_or(FactSource::User, |_| FactSource::Model).into(),
            run: draft.run.unwrap_or_default().into(),
            global: self.project.is_empty(),
            set_ms,
            expires_ms: draft
                .ttl_seconds
                .map(|ttl| set_ms.saturating_add_unsigned(ttl.saturating_mul(1_000))),
        })
    }

    /// `fact` comes from [`Self::admit`].
    pub fn set(&self, fact: &Fact) -> store::Result<()> {
        self.store.write(|tables| tables.set_fact(&self.project, fact))
    }

    /// In this scope alone.
    pub fn fact(&self, key: &str) -> store::Result<Option<Fact>> {
        self.store.read(|tables| tables.fact(&self.project, key.trim()))
    }

    pub fn delete(&self, fact: &Fact) -> store::Result<()> {
        self.store.erase(|tables| tables.delete_fact(&self.project, &fact.key))
    }

    /// The token is the next page's first key, so two facts with one key stay on one page.
    pub fn page(&self, size: u32, token: &str) -> store::Result<ListFactsResponse> {
        let size = if size == 0 { MAX_PAGE } else { size.clamp(2, MAX_PAGE) };
        let mut facts = self.store.read(|tables| tables.facts(&self.project, token, size + 1))?;
        let next_page_token = facts.get(size as usize).map(|next| next.key.clone()).unwrap_or_default();
        facts.retain(|fact| fact.key != next_page_token);
        Ok(ListFactsResponse { facts, next_page_token })
    }

    /// A `limit` of 0 is all that are remembered.
    pub fn recent(&self, limit: u32) -> store::Result<Vec<RecentRun>> {
        let limit = if limit == 0 { MAX_RECENT } else { limit.min(MAX_RECENT) };
        let runs = self.store.read(|tables| tables.recent_runs(&self.project, limit))?;
        // A key that was pasted into one conversation must not reach the next.
        let masked = |text: &str| secrets::redact(text, &[]);
        Ok(runs
            .into_iter()
            .map(|run| RecentRun { task: masked(&run.task), summary: masked(&run.summary), ..run })
            .collect())
    }

    pub fn search(&self, words: &str) -> store::Result<SearchMemoryResponse> {
        let (query, recent) = (Query::for_search(words), self.recent(0)?);
        let entry = |run: &RecentRun| Entry {
            title: run.task.clone(),
            body: run.files.join(" ") + " " + &run.summary,
        };
        Ok(SearchMemoryResponse {
            facts: query.best(self.facts()?, fact_entry, FOUND_FACTS),
            runs: query.best(recent, entry, FOUND_RUNS),
        })
    }

    /// The few facts that bear on `task`, the best first.
    pub fn recall(&self, task: &str) -> store::Result<Vec<Fact>> {
        let facts = self.facts()?;
        if facts.is_empty() {
            return Ok(facts);
        }
        let (mut best, mut bytes) = (Query::for_task(task).best(facts, fact_entry, RECALLED_FACTS), 0);
        best.retain(|fact| {
            bytes += wording::brief(fact).len();
            bytes <= RECALLED_BYTES
        });
        Ok(best)
    }

    /// Those that hold here, the newest first.
    fn facts(&self) -> store::Result<Vec<Fact>> {
        let mut facts = self.store.read(|tables| tables.facts(&self.project, "", u32::MAX))?;
        facts.dedup_by(|global, own| global.key == own.key);
        facts.sort_by_key(|fact| Reverse(fact.set_ms));
        Ok(facts)
    }
}

fn fact_entry(fact: &Fact) -> Entry {
    Entry { title: fact.key.clone(), body: fact.value.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(memory: &Memory, key: &str, value: &str, ttl_seconds: Option<u64>) {
        memory
            .set(&memory.admit(&Draft { key, value, ttl_seconds, run: None, secrets: &[] }).unwrap())
            .unwrap();
    }

    fn values(facts: Vec<Fact>) -> Vec<String> {
        facts.into_iter().map(|fact| fact.value).collect()
    }

    #[test]
    fn a_projects_fact_outranks_a_global_one_until_it_expires() {
        let store = Store::with_runs(&[]);
        let own = Memory::of(&store, "/work");
        set(&Memory::global(&store), "editor", "vim", None);
        set(&own, "editor", "helix", Some(u64::MAX));
        assert_eq!(values(own.recall("Set up the editor").unwrap()), ["helix"]);
        set(&own, "editor", "helix", Some(0));
        assert_eq!(values(own.recall("Set up the editor").unwrap()), ["vim"]);
    }

    #[test]
    fn pages_hold_every_fact_once() {
        let store = Store::with_runs(&[]);
        let own = Memory::of(&store, "/work");
        ["a", "b", "c"].into_iter().for_each(|key| set(&own, key, key, None));
        set(&Memory::global(&store), "b", "global b", None);
        let page =
            |token| own.page(2, token).map(|page| (values(page.facts).join("+"), page.next_page_token));
        let expected =
            [("a", "b"), ("b+global b", "c"), ("c", "")].map(|(facts, next)| (facts.into(), next.into()));
        assert_eq!(["", "b", "c"].map(|token| page(token).unwrap()), expected);
    }

    #[test]
    fn recall_keeps_to_its_budget_however_much_is_relevant() {
        let memory = Memory::of(&Store::with_runs(&[]), "/work");
        (0..50).for_each(|number| set(&memory, &format!("cache {number}"), &"eviction ".repeat(900), None));
        assert_eq!(memory.recall("Tune the cache").unwrap().len(), 2);
    }
}
