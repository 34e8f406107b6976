//! Builds a reply from its chunks and judges it. No I/O.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::chunk::{CallDelta, Chunk, Delta, Tokens};
use super::failure::Failure;
use super::leak::{Screen, Text, ends_in_call};
use super::repetition::Watch;
use super::{ApiError, Call, Flaw, OnProgress, Progress, Reply};

/// Several times the largest `max_tokens`, so only a broken server reaches it.
pub(super) const LARGEST_REPLY: usize = 16 << 20;
const MOST_CALLS: usize = 1_024;

#[derive(Debug)]
pub(super) struct Assembly {
    content: Channel,
    reasoning: Channel,
    /// Each with the index that the server gave it.
    calls: Vec<(Option<i64>, Call)>,
    /// Bytes of output so far.
    size: usize,
    finish_reason: Option<String>,
    pub tokens: Option<Tokens>,
}

#[derive(Debug)]
struct Channel {
    text: String,
    screen: Screen,
    watch: Watch,
    stuck: bool,
}

impl Channel {
    fn new(watch: Watch) -> Self {
        Self { text: String::new(), screen: Screen::default(), watch, stuck: false }
    }

    /// Returns what there is to show.
    fn push(&mut self, piece: &str, state: Text) -> Option<&str> {
        self.text.push_str(piece);
        self.stuck |= self.watch.is_stuck(&self.text);
        Some(self.screen.advance(&self.text, state)).filter(|shown| !shown.is_empty())
    }
}

impl Assembly {
    pub fn new() -> Self {
        Self {
            content: Channel::new(Watch::content()),
            reasoning: Channel::new(Watch::reasoning()),
            calls: Vec::new(),
            size: 0,
            finish_reason: None,
            tokens: None,
        }
    }

    /// Grows with real output only: not with keep-alives, roles or empty strings.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn has_finished(&self) -> bool {
        self.finish_reason.is_some()
    }

    pub fn is_stuck(&self) -> bool {
        self.content.stuck || self.reasoning.stuck
    }

    pub fn push(&mut self, chunk: Chunk, progress: OnProgress<'_>) -> Result<(), Failure> {
        self.tokens = chunk.usage.or(self.tokens.take());
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        self.finish_reason = self.finish_reason.take().or(non_empty(choice.finish_reason));
        let Delta { content, reasoning_content, reasoning, tool_calls } =
            choice.delta.or(choice.message).unwrap_or_default();
        let reasoning = non_empty(reasoning_content).or(reasoning).unwrap_or_default();
        self.push_texts(&reasoning, &content.unwrap_or_default(), Text::Growing, progress);
        tool_calls.into_iter().flatten().for_each(|delta| self.push_call(delta));
        if self.size > LARGEST_REPLY || self.calls.len() > MOST_CALLS {
            return Err(Failure::Final(ApiError::ReplyTooLarge));
        }
        Ok(())
    }

    fn push_texts(&mut self, reasoning: &str, content: &str, state: Text, progress: OnProgress<'_>) {
        self.size += reasoning.len() + content.len();
        if let Some(shown) = self.reasoning.push(reasoning, state) {
            progress(Progress::Reasoning(shown));
        }
        if let Some(shown) = self.content.push(content, state) {
            progress(Progress::Text(shown));
        }
    }

    /// Servers omit or reuse both indexes and ids, so neither alone says where a call starts.
    fn push_call(&mut self, CallDelta { index, id, function }: CallDelta) {
        let function = function.unwrap_or_default();
        let (id, name) = (non_empty(id), non_empty(function.name));
        let arguments = match function.arguments {
            Some(Value::String(text)) => text,
            other => other.map(|object| object.to_string()).unwrap_or_default(),
        };
        let same_index = self.calls.iter_mut().rev().find(|(known, _)| index.is_none() || index == *known);
        let continued = same_index.map(|(_, call)| call).filter(|call| {
            let Some(name) = name.as_ref().filter(|_| !call.name.is_empty()) else { return true };
            let starts_over = arguments.is_empty() || arguments.starts_with('{');
            *name == call.name
                && id.as_ref().is_none_or(|id| *id == call.id)
                && !(starts_over && is_whole(&call.arguments))
        });
        self.size += arguments.len();
        let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
        match continued {
            Some(call) => {
                call.arguments += &arguments;
                for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
                    if field.is_empty() {
                        self.size += value.len();
                        *field = value;
                    }
                }
            }
            None => {
                self.size += id.len() + name.len();
                self.calls.push((index, Call { id, name, arguments }));
            }
        }
    }

    /// The reply, still without its usage. `tools` is the list that the request offered.
    pub fn finish(mut self, tools: &str, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        // A closing chunk that names a call again adds nothing to it.
        self.calls.dedup_by(|(_, again), (_, call)| {
            again.arguments.is_empty() && (&again.id, &again.name) == (&call.id, &call.name)
        });
        let cut = self.ending()?;
        self.push_texts("", "", Text::Whole, progress);
        let flaw = cut.or_else(|| self.flaw(tools));
        let calls = if flaw.is_some() { Vec::new() } else { with_unique_ids(self.calls) };
        self.content.text.truncate(self.content.screen.passed());
        Ok(Reply {
            content: self.content.text,
            reasoning: self.reasoning.text,
            calls,
            flaw,
            ..Reply::default()
        })
    }

    fn ending(&self) -> Result<Option<Flaw>, Failure> {
        let passing = |cause: &str| Err(Failure::Passing(cause.to_owned()));
        match self.finish_reason.as_deref() {
            _ if self.is_stuck() => Ok(Some(Flaw::Repetition)),
            None => passing("the stream ended before the reply did"),
            Some("length") => Ok(Some(Flaw::CutByLength)),
            Some("content_filter") => {
                Err(Failure::Final(ApiError::Moderation("the reply was withheld".into())))
            }
            Some(reason @ ("insufficient_system_resource" | "aborted" | "error")) => {
                passing(&format!("the server gave up on the reply ({reason})"))
            }
            // DeepSeek also says "stop" when its backend merely went away.
            Some("stop") if self.calls.last().is_some_and(|(_, call)| !is_whole(&call.arguments)) => {
                passing("the reply stopped in the middle of a tool call")
            }
            Some(_) => Ok(None),
        }
    }

    fn flaw(&self, tools: &str) -> Option<Flaw> {
        let leak = self.content.screen.flaw();
        if leak.is_some() || !self.calls.is_empty() {
            leak
        } else if self.reasoning.screen.flaw() == Some(Flaw::LeakedMarkup) {
            Some(Flaw::LeakedMarkup)
        } else if !self.content.text.trim().is_empty() {
            ends_in_call(&self.content.text, tools).then_some(Flaw::CallAsText)
        } else if !self.reasoning.text.trim().is_empty() {
            Some(Flaw::ReasoningOnly)
        } else {
            Some(Flaw::Empty)
        }
    }
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// Whether JSON text has reached its end, or an error that more text would not mend.
fn is_whole(arguments: &str) -> bool {
    !serde_json::from_str::<IgnoredAny>(arguments).is_err_and(|error| error.is_eof())
}

/// A result is tied to its call by the id. DeepSeek's own ids are always kept.
fn with_unique_ids(calls: Vec<(Option<i64>, Call)>) -> Vec<Call> {
    let mut seen = HashSet::new();
    let mut calls: Vec<_> = calls.into_iter().map(|(_, call)| call).collect();
    for call in &mut calls {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            call.id = format!("call_{:016x}", fastrand::u64(..));
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yu_proto::v1::Usage;

    use super::*;

    fn assemble(deltas: &[Value], finish_reason: Option<&str>) -> Result<Reply, Failure> {
        let mut assembly = Assembly::new();
        let mut shown = String::new();
        let mut show = |progress: Progress<'_>| {
            if let Progress::Text(text) = progress {
                shown += text;
            }
        };
        let choices = deltas.iter().map(|delta| json!({"delta": delta}));
        for choice in choices.chain([json!({"finish_reason": finish_reason})]) {
            assembly.push(serde_json::from_value(json!({"choices": [choice]})).unwrap(), &mut show)?;
        }
        let reply = assembly.finish(r#"[{"function":{"name":"read"}}]"#, &mut show)?;
        assert_eq!(shown, reply.content);
        Ok(reply)
    }

    fn call(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: impl Into<Value>) -> Value {
        json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}}]})
    }

    fn read(arguments: &str) -> Value {
        call(Some(0), Some("a"), Some("read"), arguments)
    }

    #[test]
    fn texts_and_calls_keep_their_exact_bytes() {
        let deltas = [
            json!({"role": "assistant", "content": null, "reasoning_content": ""}),
            json!({"reasoning_content": " a\n", "reasoning": " a\n"}),
            json!({"reasoning": "b "}),
            json!({"content": "x <"}),
            read(""),
            call(Some(0), None, None, "{\"b\": 1, "),
            call(Some(0), None, None, "\"a\": [}"),
        ];
        let calls =
            vec![Call { id: "a".into(), name: "read".into(), arguments: r#"{"b": 1, "a": [}"#.into() }];
        let expected = Reply { content: "x <".into(), reasoning: " a\nb ".into(), calls, ..Reply::default() };
        assert_eq!(assemble(&deltas, Some("tool_calls")), Ok(expected));
    }

    #[test]
    fn two_calls_are_told_apart_in_every_dialect() {
        let (one, two, name) = (r#"{"n":1}"#, r#"{"n":2}"#, Some("read"));
        let second = |arguments| call(Some(1), Some("b"), name, arguments);
        for deltas in [
            vec![read(one), call(Some(0), Some("b"), name, two)],
            vec![read(one), read(two)],
            vec![
                call(None, None, name, one),
                call(None, None, name, ""),
                call(None, Some(""), Some(""), two),
            ],
            vec![read(""), second(two), call(Some(0), None, None, one)],
            vec![read("{\"n\""), read(":1}"), read(""), second(two)],
            vec![read(one), call(Some(1), Some("a"), name, json!({"n": 2}))],
        ] {
            let calls = assemble(&deltas, Some("stop")).unwrap().calls;
            assert_eq!(
                calls.iter().map(|call| &call.arguments).collect::<Vec<_>>(),
                [one, two],
                "{deltas:?}"
            );
            assert!(calls[0].id != calls[1].id && !calls[0].id.is_empty());
        }
    }

    #[test]
    fn a_flawed_reply_has_no_calls() {
        let markup = "<｜DSML｜ calls>";
        for (deltas, finish_reason, flaw) in [
            (vec![read("{}")], "length", Flaw::CutByLength),
            (vec![json!({"content": "\n"})], "stop", Flaw::Empty),
            (vec![json!({"reasoning_content": "Hm."})], "stop", Flaw::ReasoningOnly),
            (vec![json!({"content": markup}), read("{}")], "tool_calls", Flaw::LeakedMarkup),
            (vec![json!({"reasoning_content": markup, "content": "On it."})], "stop", Flaw::LeakedMarkup),
            (vec![json!({"content": "read{}"})], "stop", Flaw::CallAsText),
            (vec![json!({"reasoning_content": "Go. ".repeat(20_000)}), read("{}")], "stop", Flaw::Repetition),
        ] {
            let reply = assemble(&deltas, Some(finish_reason)).unwrap();
            assert_eq!((reply.flaw, reply.calls), (Some(flaw), vec![]));
        }
    }

    #[test]
    fn an_unfinished_reply_is_a_passing_failure() {
        for (arguments, finish_reason) in [
            ("{}", None),
            ("{}", Some("aborted")),
            ("{}", Some("insufficient_system_resource")),
            ("{\"a\": \"ha", Some("stop")),
        ] {
            assert!(matches!(assemble(&[read(arguments)], finish_reason), Err(Failure::Passing(_))));
        }
    }

    #[test]
    fn filtered_and_endless_replies_are_final_failures() {
        assert!(matches!(
            assemble(&[], Some("content_filter")),
            Err(Failure::Final(ApiError::Moderation(_)))
        ));
        let endless = vec![read("{}"); MOST_CALLS + 1];
        assert_eq!(assemble(&endless, None), Err(Failure::Final(ApiError::ReplyTooLarge)));
    }

    #[test]
    fn usage_is_read_in_both_dialects() {
        for (tokens, usd) in [
            (json!({"prompt_tokens": 9, "prompt_cache_hit_tokens": 4, "completion_tokens": 2}), 1.0),
            (
                json!({"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 4}, "completion_tokens": 2, "cost": 0.5}),
                0.5,
            ),
        ] {
            let tokens: Tokens = serde_json::from_value(tokens).unwrap();
            assert_eq!(tokens.priced(|_| 1.0), Usage { hit: 4, miss: 5, output: 2, usd });
        }
    }

    #[test]
    fn a_reply_is_the_same_however_its_text_is_cut_when_fuzzed() {
        let texts = [
            "Done. Use `<｜DSML｜ calls>` for a call.",
            "<｜DSML｜ calls>\n<｜DSML｜ invoke name=\"read\">",
            "So: read {\"file_path\": \"a\"}",
            "```\n<think>a</think>\n```\n<｜end▁of▁sentence｜>",
        ];
        crate::fuzz::run(|fuzz| {
            let text = fuzz.text(&texts);
            let reply = |pieces: Vec<&str>| {
                let deltas = Vec::from_iter(pieces.iter().map(|piece| json!({ "content": piece })));
                assemble(&deltas, Some("stop")).map(|reply| (reply.flaw, reply.content)).unwrap()
            };
            let (cut, whole) = (reply(fuzz.pieces(&text)), reply(vec![&text]));
            assert_eq!(cut, whole);
        });
    }

    #[test]
    fn calls_have_distinct_ids_when_fuzzed() {
        let opening = call(Some(0), Some("a"), Some("read"), "{\"file_path\"").to_string();
        let deltas =
            [&*opening, r#"{"tool_calls":[{"index":1,"function":{"arguments":":\"a\"}"}}],"content":"x"}"#];
        crate::fuzz::run(|fuzz| {
            let texts = Vec::from_iter((0..20).map(|_| fuzz.text(&deltas)));
            let readable = texts.iter().filter(|text| serde_json::from_str::<Delta>(text).is_ok());
            let reply = assemble(&Vec::from_iter(readable.flat_map(|text| text.parse())), Some("tool_calls"))
                .unwrap();
            assert_eq!(
                HashSet::<_>::from_iter(reply.calls.iter().map(|call| &call.id)).len(),
                reply.calls.len()
            );
        });
    }
}
