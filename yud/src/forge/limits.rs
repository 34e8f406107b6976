//! Rate limits, as GitHub documents them. A proxy in front of Gitea uses the same `Retry-After`.

use bstr::ByteSlice;
use jiff::{SignedDuration, Timestamp};

use super::api::Answer;

/// When requests may go on, if `answer` says that there were too many. `refusals` came just before it.
pub fn limited_until(answer: &Answer, refusals: u32, now: Timestamp) -> Option<Timestamp> {
    if ![403, 429].contains(&answer.status) {
        return None;
    }
    let number = |name| answer.header(name)?.parse::<i64>().ok();
    let date =
        |name| jiff::fmt::rfc2822::parse(answer.header(name)?).ok().map(|date| date.timestamp().as_second());
    // Times are compared with the server's own clock, since ours may be wrong.
    let from_now = |moment: i64| moment.saturating_sub(date("date").unwrap_or(now.as_second()));
    let is_used_up = number("x-ratelimit-remaining") == Some(0);
    let is_limit = is_used_up || answer.status == 429 || answer.body.contains_str("rate limit");
    let seconds = number("retry-after")
        .or_else(|| date("retry-after").map(from_now))
        .or_else(|| number("x-ratelimit-reset").filter(|_| is_used_up).map(from_now))
        .or_else(|| is_limit.then_some(60 << refusals))?;
    now.checked_add(SignedDuration::from_secs(seconds.clamp(0, 24 * 3600))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(status: u16, headers: &[(&'static str, &str)], body: &'static str, expected: Option<i64>) {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let until = limited_until(&Answer { status, headers, body: body.into() }, 1, Timestamp::UNIX_EPOCH);
        assert_eq!(until.map(Timestamp::as_second), expected);
    }

    #[test]
    fn the_wait_is_what_the_forge_asks_for_or_else_a_minute_that_doubles() {
        let date = ("date", "Thu, 01 Jan 1970 00:01:40 GMT");
        check(403, &[("retry-after", "7"), ("x-ratelimit-remaining", "0")], "", Some(7));
        check(429, &[("retry-after", "Thu, 01 Jan 1970 00:01:45 GMT"), date], "", Some(5));
        check(403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "900"), date], "", Some(800));
        check(403, &[("x-ratelimit-remaining", "9")], "You have exceeded a secondary rate limit", Some(120));
        check(403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "900")], "Forbidden", None);
        check(200, &[("x-ratelimit-remaining", "0")], "", None);
    }
}
