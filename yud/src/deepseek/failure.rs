//! Why one attempt failed, and whether another can succeed.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::ApiError;

/// Less room than this holds no useful reply, so the conversation itself is too long.
const SMALLEST_BUDGET: u32 = 2_048;

/// How DeepSeek and OpenRouter, llama.cpp, and others say that the prompt does not fit.
const OVERFLOW: [&str; 5] =
    ["maximum context length", "context size", "context length", "context window", "prompt too long"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Failure {
    Final(ApiError),
    Passing(String),
    /// A 429. `limit` is the number of parallel requests that it allows, if it says.
    Crowded {
        cause: String,
        limit: Option<u32>,
    },
    /// The prompt fits, but not together with `max_tokens`.
    BudgetTooLarge {
        cause: String,
        room: u32,
    },
}

impl Failure {
    /// DeepSeek's error codes are all alike, so only the status and the words tell.
    pub fn of(status: u16, message: String) -> Self {
        let text = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let cause = || format!("HTTP {status}: {message}");
        Self::Final(match status {
            401 => ApiError::KeyRefused(message),
            402 => ApiError::NoBalance(message),
            413 => ApiError::ContextOverflow(message),
            429 => {
                return Self::Crowded { cause: cause(), limit: number_after(&text, "concurrency limit of ") };
            }
            _ if says(&OVERFLOW) => match room(&text) {
                Some(room @ SMALLEST_BUDGET..) => return Self::BudgetTooLarge { cause: message, room },
                _ => ApiError::ContextOverflow(message),
            },
            _ if says(&["content exists risk", "was flagged"]) => ApiError::Moderation(message),
            200..300 => return Self::Passing(message),
            408 | 500 | 502.. => return Self::Passing(cause()),
            _ if says(&["supported api model names", "model not exist", "not a valid model"])
                || (text.contains("model") && says(&["not found", "does not exist"])) =>
            {
                ApiError::UnknownModel(message)
            }
            _ if says(&["image"]) => ApiError::PictureRefused(message),
            _ => ApiError::Refused { status, message },
        })
    }
}

/// The tokens left for a reply, from an overflow message that counts the completion.
fn room(text: &str) -> Option<u32> {
    let (before, _) = text.split_once(" in the completion").or_else(|| text.split_once(" in the output"))?;
    let asked: u32 = before.rsplit([' ', '(']).next()?.parse().ok()?;
    let total = number_after(text, "requested ").or_else(|| number_after(text, "requested about "))?;
    asked.checked_sub(total.checked_sub(number_after(text, "context length is ")?)?)
}

fn number_after(text: &str, phrase: &str) -> Option<u32> {
    text.split_once(phrase)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// What a server said was wrong.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Complaint {
    /// The status that gateways give to an error inside a 200.
    pub status: Option<u16>,
    pub message: String,
}

impl Complaint {
    /// Reads the body of an error response: JSON, an HTML page or plain text.
    pub fn from_body(body: &str) -> Self {
        match body.parse::<Value>() {
            Ok(json) => Self::from_json(json.get("error").unwrap_or(&json)),
            Err(_) => Self { status: None, message: page_title(body).unwrap_or(body).trim().to_owned() },
        }
    }

    pub fn from_json(error: &Value) -> Self {
        let said = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let mut message = said.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter keeps the provider's own words here.
        message.extend(error["metadata"]["raw"].as_str().map(|raw| format!(": {raw}")));
        let status = error["code"].as_u64().filter(|code| (400..600).contains(code));
        Self { status: status.map(|code| code as u16), message }
    }
}

fn page_title(body: &str) -> Option<&str> {
    let lower = body.to_ascii_lowercase();
    let start = lower.find("<title>")? + "<title>".len();
    Some(&body[start..start + lower[start..].find('<')?])
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub(super) fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => jiff::fmt::rfc2822::parse(header).ok()?.timestamp().duration_since(now).try_into().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overflow(prompt: u32, completion: u32) -> String {
        format!(
            "This model's maximum context length is 100000 tokens. However, you requested {} tokens ({prompt} in \
             the messages, {completion} in the completion). Please reduce the length of the messages or completion.",
            prompt + completion
        )
    }

    #[track_caller]
    fn check_final(status: u16, message: &str, expected: impl Fn(String) -> ApiError) {
        assert_eq!(Failure::of(status, message.into()), Failure::Final(expected(message.into())));
    }

    #[test]
    fn refusals_are_told_apart_and_final() {
        check_final(401, "Authentication Fails", ApiError::KeyRefused);
        check_final(402, "Insufficient Balance", ApiError::NoBalance);
        check_final(413, "Request Entity Too Large", ApiError::ContextOverflow);
        check_final(400, &overflow(100_001, 0), ApiError::ContextOverflow);
        check_final(400, &overflow(99_900, 5_000), ApiError::ContextOverflow);
        check_final(400, "request (9 tokens) exceeds the available context size", ApiError::ContextOverflow);
        check_final(400, "Content Exists Risk", ApiError::Moderation);
        check_final(200, "Content Exists Risk", ApiError::Moderation);
        check_final(400, "The supported API model names are a, b", ApiError::UnknownModel);
        check_final(404, "model \"x\" not found, try pulling it first", ApiError::UnknownModel);
        for status in [307, 400, 403, 404, 422, 501] {
            check_final(status, "no", |message| ApiError::Refused { status, message });
        }
    }

    #[test]
    fn server_trouble_passes() {
        for status in [408, 500, 502, 503, 504, 529] {
            assert_eq!(Failure::of(status, "busy".into()), Failure::Passing(format!("HTTP {status}: busy")));
        }
        assert_eq!(Failure::of(200, "too late".into()), Failure::Passing("too late".into()));
    }

    #[test]
    fn a_crowded_account_may_name_its_limit() {
        let named = "Your current concurrency is 40, which exceeds your concurrency limit of 39 based on your \
                     remaining balance.";
        for (message, limit) in [(named, Some(39)), ("Rate limit reached", None)] {
            let cause = format!("HTTP 429: {message}");
            assert_eq!(Failure::of(429, message.into()), Failure::Crowded { cause, limit });
        }
    }

    #[test]
    fn an_overflow_by_the_budget_alone_says_what_fits() {
        let gateway = "This endpoint's maximum context length is 100000 tokens. However, you requested about \
                       110000 tokens (89000 of text input, 1000 of tool input, 20000 in the output).";
        for cause in [overflow(90_000, 20_000), gateway.to_owned()] {
            assert_eq!(Failure::of(400, cause.clone()), Failure::BudgetTooLarge { cause, room: 10_000 });
        }
    }

    #[test]
    fn the_message_is_found_in_any_body() {
        for (body, status, message) in [
            (r#"{"error":{"message":"a","code":"invalid_request_error"}}"#, None, "a"),
            (r#"{"error":{"message":"a","code":402,"metadata":{"raw":"b"}}}"#, Some(402), "a: b"),
            (r#"{"error":"a"}"#, None, "a"),
            (r#"{"detail":"a"}"#, None, "a"),
            ("<html><TITLE>413 Too Large</TITLE><body>…", None, "413 Too Large"),
            ("404 page not found\n", None, "404 page not found"),
        ] {
            assert_eq!(Complaint::from_body(body), Complaint { status, message: message.into() });
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2027-01-04T00:00:00Z".parse().unwrap();
        let headers =
            ["2", "Mon, 04 Jan 2027 00:00:09 GMT", "Sun, 03 Jan 2027 00:00:00 GMT", "-1", "NaN", "soon"];
        let waits = headers.map(|header| retry_after(header, now).map(|wait| wait.as_secs()));
        assert_eq!(waits, [Some(2), Some(9), None, None, None, None]);
    }
}
