//! Naming the cause when a request misses more of the cache than it should.

use yu_proto::v1::{CacheMiss, MissCause};

use crate::store::LastRequest;

/// The cache works in blocks of 128 tokens and may hold the last two back, and a pool's size is an estimate.
const ALLOWANCE_TOKENS: u64 = 512;

/// Whether a request starts with the same text as the one that it is compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Text {
    Same,
    Changed,
}

pub fn explain(last: &LastRequest, now: &LastRequest, hit: u64, text: Text) -> Option<CacheMiss> {
    let expected = last.tokens.min(now.tokens);
    if hit + ALLOWANCE_TOKENS.max(expected / 4) >= expected {
        return None;
    }
    let (cause, detail) = if last.model != now.model {
        (MissCause::Model, format!("the model changed from {} to {}", last.model, now.model))
    } else if last.effort != now.effort {
        (MissCause::Effort, format!("the effort changed from {} to {}", last.effort, now.effort))
    } else if text == Text::Changed {
        (MissCause::Instructions, "the instructions or the pooled files changed".into())
    } else {
        let minutes = (now.time_ms - last.time_ms) / 60_000;
        (MissCause::Expiry, format!("the server no longer held the prefix, last used {minutes} min ago"))
    };
    Some(CacheMiss { cause: cause.into(), detail, lost_tokens: expected - hit })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_miss_is_explained_and_by_its_first_cause() {
        let request = |model: &str, effort: &str| LastRequest {
            model: model.into(),
            effort: effort.into(),
            time_ms: 0,
            tokens: 9000,
        };
        let cause =
            |now, hit, text| explain(&request("flash", "high"), &now, hit, text).map(|miss| miss.cause());
        assert_eq!(cause(request("flash", "high"), 8704, Text::Same), None);
        assert_eq!(cause(request("pro", "max"), 0, Text::Changed), Some(MissCause::Model));
        assert_eq!(cause(request("flash", "max"), 0, Text::Changed), Some(MissCause::Effort));
        assert_eq!(cause(request("flash", "high"), 1024, Text::Changed), Some(MissCause::Instructions));
        assert_eq!(cause(request("flash", "high"), 0, Text::Same), Some(MissCause::Expiry));
    }
}
