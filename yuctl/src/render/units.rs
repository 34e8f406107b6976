//! Quantities, in the few characters that a glance takes in.

use yu_proto::v1::Usage;

/// The milliseconds from one time to another, or zero if the clock was set back.
pub fn between(start_ms: i64, end_ms: i64) -> u64 {
    end_ms.saturating_sub(start_ms).try_into().unwrap_or(0)
}

pub fn duration(ms: u64) -> String {
    match ms / 1000 {
        seconds @ 0..10 => format!("{seconds}.{}s", ms % 1000 / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// The time from one moment to another, in its largest unit only.
pub fn age(start_ms: i64, end_ms: i64) -> String {
    match between(start_ms, end_ms) / 1000 {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.000_05 {
        "<$0.0001".into()
    } else if usd < 1.0 {
        format!("${usd:.4}")
    } else {
        format!("${usd:.2}")
    }
}

pub fn tokens(count: u64) -> String {
    let tenths = |unit: u64, mark| format!("{}.{}{mark}", count / unit, count % unit / (unit / 10));
    match count {
        0..1_000 => count.to_string(),
        1_000..1_000_000 => tenths(1_000, 'k'),
        1_000_000..1_000_000_000 => tenths(1_000_000, 'M'),
        _ => tenths(1_000_000_000, 'B'),
    }
}

pub fn hit_rate(hit: u64, miss: u64) -> String {
    format!("{}%", hit * 100 / (hit + miss).max(1))
}

/// Enough of a hash to tell it from others.
pub fn short_id(hash: &str) -> String {
    format!("{hash:.10}")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The cost and the share of input read from the cache; nothing before the first reply.
pub fn spending(usage: Usage) -> Vec<String> {
    let share = (usage.hit * 100).checked_div(usage.hit + usage.miss);
    share.map_or_else(Vec::new, |share| vec![dollars(usage.usd), format!("{share}% cached")])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_change_unit_without_rounding_up_to_it() {
        assert_eq!(
            [0, 9_999, 59_999, 61_000, 3_720_000].map(duration),
            ["0.0s", "9.9s", "59s", "1m 01s", "1h 02m"]
        );
        assert_eq!([59_999, 60_000, 86_399_000, 86_400_000].map(|ms| age(0, ms)), ["59s", "1m", "23h", "1d"]);
        assert_eq!([0.0, 0.000_01, 0.0058, 12.3].map(dollars), ["$0.0000", "<$0.0001", "$0.0058", "$12.30"]);
    }
}
