//! Which memories bear on a text: those that share a telling word with it.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// The start of a task says what it is about; the rest is usually pasted material.
const QUERY_BYTES: usize = 8 << 10;
const TITLE_WEIGHT: f64 = 2.0;

/// Words that any task may have, whatever it is about.
const COMMON_WORDS: &str = "about add after again all also always am an and any are as at be because been before \
    being both bug but by can change check code could create did do does don done each else every file find first \
    fix for from get give go goes had has have he help her here him his how if implement in into is it its just \
    keep know let like ll look make many may me more most much must my need never new no not note now of off on \
    once one only or other our out over own please project put re remove said same say see set she should show so \
    some still such take task tell than that the their them then there these they thing this those through to too \
    try under up update us use ve very via want was way we were what when where which while who why will with \
    without work would write yes you your \
    修复 修改 添加 增加 删除 更新 实现 使用 需要 可以 应该 必须 文件 代码 项目 问题 错误 任务 如何 怎么 什么 为什 一下 \
    一个 所有 进行 通过 没有 不要 然后 现在 帮忙";
/// Chinese particles and pronouns, at which a run of characters is cut.
const PARTICLES: &str = "的了是在和我你他她它们这那请把被吗呢吧也都就与或";

static COMMON: LazyLock<HashSet<String>> = LazyLock::new(|| COMMON_WORDS.split(' ').map(stem).collect());

pub struct Entry {
    pub title: String,
    pub body: String,
}

pub struct Query {
    terms: Vec<String>,
    /// In lower case. Whatever holds it matches, even inside a word.
    phrase: Option<String>,
}

impl Query {
    pub fn for_task(task: &str) -> Self {
        let terms = terms(&task[..task.floor_char_boundary(QUERY_BYTES)]);
        Self { terms: terms.into_iter().collect(), phrase: None }
    }

    pub fn for_search(words: &str) -> Self {
        Self { phrase: Some(words.trim().to_lowercase()), ..Self::for_task(words) }
    }

    /// Up to `limit` of the items that match, the best first. A term counts for more the fewer items have it.
    pub fn best<T>(&self, items: Vec<T>, entry: impl Fn(&T) -> Entry, limit: usize) -> Vec<T> {
        let matches: Vec<_> = items.iter().map(|item| self.matches(&entry(item))).collect();
        let mut holders = vec![0.0; self.terms.len() + 1];
        matches.iter().flatten().for_each(|(term, _)| holders[*term] += 1.0);
        let total = items.len() as f64;
        let score = |found: &Vec<(usize, f64)>| -> f64 {
            found.iter().map(|(term, weight)| weight * (total / holders[*term]).ln_1p()).sum()
        };
        let mut scored: Vec<_> =
            matches.iter().map(score).zip(items).filter(|(score, _)| *score > 0.0).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(limit).map(|(_, item)| item).collect()
    }

    /// The place of each term that the entry has, with its weight. The phrase's place is after the terms.
    fn matches(&self, Entry { title, body }: &Entry) -> Vec<(usize, f64)> {
        let mut found = Vec::new();
        for (text, weight) in [(title, TITLE_WEIGHT), (body, 1.0)] {
            let has_phrase = self.phrase.as_ref().is_some_and(|phrase| text.to_lowercase().contains(phrase));
            let places = terms(text).into_iter().filter_map(|term| self.terms.binary_search(&term).ok());
            found.extend(places.chain(has_phrase.then_some(self.terms.len())).map(|place| (place, weight)));
        }
        found.sort_by_key(|(place, _)| *place);
        found.dedup_by_key(|(place, _)| *place);
        found
    }
}

/// The stems of the telling words, and of Chinese, which has no spaces, each pair of neighbouring characters.
fn terms(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() || is_unspaced(c));
    let is_telling = |word: &&str| word.len() > if word.starts_with(char::is_numeric) { 2 } else { 1 };
    let mut terms: BTreeSet<_> =
        words.flat_map(|word| humps(word).chain([word])).filter(is_telling).map(stem).collect();
    for run in text.split(|c| !is_unspaced(c) || PARTICLES.contains(c)) {
        terms.extend(run.chars().zip(run.chars().skip(1)).map(|(a, b)| String::from_iter([a, b])));
    }
    terms.retain(|term| !COMMON.contains(term));
    terms
}

/// Chinese characters and Japanese kana.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The parts of a name like `retryLimit`.
fn humps(word: &str) -> impl Iterator<Item = &str> {
    let parts = word.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    parts.flat_map(str::from_utf8).filter(|part| part.len() < word.len())
}

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&word.to_lowercase()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FACTS: [(&str, &str); 5] = [
        ("deploy", "Releases go through the canary script."),
        ("storage", "We use PostgreSQL; deploying needs its migrations."),
        ("network", "Always keep retry_limit at 3, and use port 8080."),
        ("登录", "我们的登录模块使用令牌。"),
        ("style", "请使用制表符缩进代码。"),
    ];

    #[track_caller]
    fn check(query: Query, expected: &[&str]) {
        let entry = |(key, value): &(&str, &str)| Entry { title: (*key).into(), body: (*value).into() };
        let keys: Vec<_> = query.best(FACTS.into(), entry, 9).iter().map(|(key, _)| *key).collect();
        assert_eq!(keys, expected);
    }

    #[test]
    fn a_task_finds_what_shares_a_word_with_it_in_any_form() {
        for (task, expected) in [
            ("Fix the deployment.", &["deploy", "storage"][..]),
            ("Why is postgresql slow?", &["storage"]),
            ("Raise `retryLimit`.", &["network"]),
            ("Nothing listens on 8080", &["network"]),
            ("修复登录页面的问题", &["登录"]),
            ("令牌过期了, see the canary", &["deploy", "登录"]),
        ] {
            check(Query::for_task(task), expected);
        }
    }

    #[test]
    fn common_words_find_nothing() {
        for task in
            ["Always use the code that we keep, and fix bug 3.", "请使用我们的代码修复问题", "\"*( AND"]
        {
            check(Query::for_task(task), &[]);
        }
    }

    #[test]
    fn a_search_also_finds_a_part_of_a_word() {
        check(Query::for_search("Canar"), &["deploy"]);
        check(Query::for_search("牌"), &["登录"]);
    }
}
