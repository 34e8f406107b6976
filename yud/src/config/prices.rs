//! What tokens cost, by model and by the hour.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::civil::{Date, date};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yu_proto::v1::Usage;

/// As DeepSeek listed them in December 2026.
const MODELS: [(&str, Rate); 2] = [
    ("deepseek-flash", Rate { hit: 0.006, miss: 0.30, output: 1.20, off_peak: 0.5 }),
    ("deepseek-v4-pro", Rate { hit: 0.044, miss: 1.32, output: 3.96, off_peak: 0.5 }),
];

const ALIASES: [(&str, &str); 2] =
    [("deepseek-v4-flash", "deepseek-flash"), ("deepseek-v4-flash-vision-exp", "deepseek-flash")];

/// US dollars for a thousand searches or fetches, at any hour.
const WEB: f64 = 0.75;

const PEAK_HOURS_UTC: [Range<i8>; 2] = [1..4, 6..10];

/// In Beijing, from Monday as 1.
const PEAK_WEEKDAYS: [i8; 5] = [1, 2, 3, 4, 5];

/// China's statutory holidays: the first day of each, and how many days it lasts.
const HOLIDAYS: [(Date, usize); 7] = [
    (date(2027, 1, 1), 3),
    (date(2027, 2, 5), 9),
    (date(2027, 4, 3), 3),
    (date(2027, 5, 1), 5),
    (date(2027, 6, 9), 1),
    (date(2027, 9, 15), 1),
    (date(2027, 10, 1), 7),
];

const BEIJING: Offset = Offset::constant(8);

/// The price list. Settings amend the default one:
///
/// ```toml
/// peak_hours_utc = [[1, 4], [6, 10]]  # from, until; replaces the default
/// peak_weekdays = [1, 2, 3, 4, 5]     # Monday is 1; replaces the default
/// peak_on_holidays = false
/// holidays = ["2028-01-03"]           # adds to the default
/// models.deepseek-flash = { output = 1.0 }
/// models.mine = { hit = 0.1, miss = 1, output = 2, off_peak = 0.5 }
/// aliases.my-latest = "mine"
/// web = 0.75                          # for a thousand searches or fetches
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Amendments")]
pub struct Prices {
    models: BTreeMap<String, Rate>,
    aliases: BTreeMap<String, String>,
    peak_hours_utc: Vec<Range<i8>>,
    peak_weekdays: Vec<i8>,
    peak_on_holidays: bool,
    holidays: BTreeSet<Date>,
    web: f64,
}

/// US dollars for a million tokens at peak.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
struct Rate {
    hit: f64,
    miss: f64,
    output: f64,
    /// Multiplies the others outside peak hours.
    off_peak: f64,
}

impl Default for Prices {
    fn default() -> Self {
        let days = |(first, days): (Date, usize)| first.series(jiff::Span::new().days(1)).take(days);
        Self {
            models: MODELS.into_iter().map(|(name, rate)| (name.into(), rate)).collect(),
            aliases: ALIASES.into_iter().map(|(alias, name)| (alias.into(), name.into())).collect(),
            peak_hours_utc: PEAK_HOURS_UTC.into(),
            peak_weekdays: PEAK_WEEKDAYS.into(),
            peak_on_holidays: false,
            holidays: HOLIDAYS.into_iter().flat_map(days).collect(),
            web: WEB,
        }
    }
}

impl Prices {
    /// What the tokens of `usage` cost in US dollars. A model that is not listed is free.
    pub fn cost(&self, model: &str, usage: Usage, at: Timestamp) -> f64 {
        let Some(rate) = self.rate(model) else { return 0.0 };
        let peak =
            usage.hit as f64 * rate.hit + usage.miss as f64 * rate.miss + usage.output as f64 * rate.output;
        peak / 1e6 * if self.is_peak(at) { 1.0 } else { rate.off_peak }
    }

    /// What one search or fetch costs in US dollars.
    pub fn web_request(&self) -> f64 {
        self.web / 1e3
    }

    /// Whether a cached token is known to cost less.
    pub fn has_cache(&self, model: &str) -> bool {
        self.hit_share(model).is_some()
    }

    /// A cached token's price as a share of a missed one's, if it is less.
    pub fn hit_share(&self, model: &str) -> Option<f64> {
        self.rate(model).filter(|rate| rate.hit < rate.miss).map(|rate| rate.hit / rate.miss)
    }

    /// The first moment from `now` on at which the model costs less than at peak, if one comes within a week.
    pub fn next_discount(&self, model: &str, now: Timestamp) -> Option<Timestamp> {
        self.rate(model).filter(|rate| rate.off_peak < 1.0)?;
        let this_hour = Timestamp::from_second(now.as_second() / 3_600 * 3_600).ok()?;
        let mut hours = (0..=7 * 24).map(|hours| this_hour + SignedDuration::from_hours(hours));
        hours.find(|hour| !self.is_peak(*hour)).map(|hour| hour.max(now))
    }

    fn is_peak(&self, at: Timestamp) -> bool {
        let day = BEIJING.to_datetime(at).date();
        let hour = Offset::UTC.to_datetime(at).hour();
        self.peak_weekdays.contains(&day.weekday().to_monday_one_offset())
            && (self.peak_on_holidays || !self.holidays.contains(&day))
            && self.peak_hours_utc.iter().any(|hours| hours.contains(&hour))
    }

    /// The model that `name` is an alias of, or else `name`.
    pub fn unaliased<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(name).map_or(name, String::as_str)
    }

    fn rate(&self, model: &str) -> Option<Rate> {
        self.models.get(model).or_else(|| self.models.get(self.aliases.get(model)?)).copied()
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Amendments {
    /// US dollars for a million tokens at peak hours, by model.
    models: BTreeMap<String, RateAmendment>,
    aliases: BTreeMap<String, String>,
    /// Pairs of hours: from, until.
    peak_hours_utc: Option<Vec<[i8; 2]>>,
    /// In Beijing; Monday is 1.
    peak_weekdays: Option<Vec<i8>>,
    peak_on_holidays: bool,
    /// TOML dates, or strings that hold one.
    #[schemars(with = "Vec<String>")]
    holidays: Vec<toml::Value>,
    /// US dollars for a thousand searches or fetches.
    web: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RateAmendment {
    hit: Option<f64>,
    miss: Option<f64>,
    output: Option<f64>,
    /// Multiplies the others outside peak hours.
    off_peak: Option<f64>,
}

impl RateAmendment {
    fn apply(&self, old: Option<Rate>) -> Result<Rate, &'static str> {
        let miss = self.miss.or(old.map(|old| old.miss)).ok_or("needs a `miss` price")?;
        let output = self.output.or(old.map(|old| old.output)).ok_or("needs an `output` price")?;
        let hit = self.hit.unwrap_or(old.map_or(miss, |old| old.hit));
        let off_peak = self.off_peak.unwrap_or(old.map_or(1.0, |old| old.off_peak));
        if [hit, miss, output, off_peak].iter().any(|price| !price.is_finite() || *price < 0.0) {
            return Err("has a price that is not a number from 0 up");
        }
        Ok(Rate { hit, miss, output, off_peak })
    }
}

impl TryFrom<Amendments> for Prices {
    type Error = String;

    fn try_from(amendments: Amendments) -> Result<Self, String> {
        let mut prices = Self::default();
        for (name, amendment) in amendments.models {
            let rate =
                amendment.apply(prices.rate(&name)).map_err(|why| format!("the model {name:?} {why}"))?;
            prices.models.insert(name, rate);
        }
        for (alias, name) in amendments.aliases {
            if !prices.models.contains_key(&name) {
                return Err(format!("the alias {alias:?} names {name:?}, which has no prices"));
            }
            prices.aliases.insert(alias, name);
        }
        if let Some(hours) = amendments.peak_hours_utc {
            if let Some(span) =
                hours.iter().find(|[from, until]| !(0 <= *from && from < until && *until <= 24))
            {
                return Err(format!("the peak hours {span:?} are not [from, until] within 0 to 24"));
            }
            prices.peak_hours_utc = hours.into_iter().map(|[from, until]| from..until).collect();
        }
        if let Some(days) = amendments.peak_weekdays {
            if let Some(day) = days.iter().find(|day| !(1..=7).contains(*day)) {
                return Err(format!("the peak weekday {day} is not from 1 (Monday) to 7 (Sunday)"));
            }
            prices.peak_weekdays = days;
        }
        prices.web = amendments.web.unwrap_or(WEB);
        if !prices.web.is_finite() || prices.web < 0.0 {
            return Err("the price `web` is not a number from 0 up".into());
        }
        prices.peak_on_holidays = amendments.peak_on_holidays;
        for day in amendments.holidays {
            let day = day.as_str().map_or_else(|| day.to_string(), str::to_owned);
            let date =
                day.parse().map_err(|_| format!("the holiday {day:?} is not a date like 2028-01-03"))?;
            prices.holidays.insert(date);
        }
        Ok(prices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONDAY_PEAK: &str = "2027-01-04T01:00:00Z";

    /// Prices a million tokens of each kind.
    #[track_caller]
    fn check(settings: &str, model: &str, at: &str, expected: &str) {
        let usage = Usage { hit: 1_000_000, miss: 1_000_000, output: 1_000_000, usd: 0.0 };
        let prices: Prices = toml::from_str(settings).unwrap();
        assert_eq!(format!("{:.3}", prices.cost(model, usage, at.parse().unwrap())), expected, "{at}");
    }

    #[test]
    fn each_model_has_its_price() {
        check("", "deepseek-flash", MONDAY_PEAK, "1.506");
        check("", "deepseek-v4-flash", MONDAY_PEAK, "1.506");
        check("", "deepseek-v4-pro", MONDAY_PEAK, "5.324");
        check("", "qwen3:8b", MONDAY_PEAK, "0.000");
    }

    #[test]
    fn nights_lunch_weekends_and_holidays_cost_half() {
        for at in ["01-04T00:59:59", "01-04T04:00:00", "01-04T10:00:00", "01-02T02:00:00", "02-12T02:00:00"] {
            check("", "deepseek-flash", &format!("2027-{at}Z"), "0.753");
        }
        check("", "deepseek-flash", "2027-02-15T09:59:59Z", "1.506");
    }

    #[test]
    fn settings_change_only_what_they_name() {
        let cheaper = "models.deepseek-flash.output = 1";
        check(cheaper, "deepseek-v4-flash", MONDAY_PEAK, "1.306");
        check(cheaper, "deepseek-v4-pro", MONDAY_PEAK, "5.324");
        check("models.a = { miss = 1, output = 2 }\naliases.b = 'a'", "b", "2027-01-02T00:00:00Z", "4.000");
        check("peak_hours_utc = [[2, 3]]", "deepseek-flash", MONDAY_PEAK, "0.753");
        check("holidays = [2027-01-04]", "deepseek-flash", MONDAY_PEAK, "0.753");
        check("holidays = ['2027-01-04']", "deepseek-flash", "2027-01-01T01:00:00Z", "0.753");
    }

    #[test]
    fn the_next_discount_is_now_or_when_the_peak_ends() {
        let next = |settings, model, now: &str| {
            let prices: Prices = toml::from_str(settings).unwrap();
            let next = prices.next_discount(model, format!("2027-01-{now}:00Z").parse().unwrap());
            next.map_or("never".into(), |time| time.strftime("%dT%H:%M").to_string())
        };
        let always =
            "peak_hours_utc = [[0, 24]]\npeak_weekdays = [1, 2, 3, 4, 5, 6, 7]\npeak_on_holidays = true";
        for (settings, now, expected) in [
            ("", "04T00:59", "04T00:59"),
            ("", "04T01:00", "04T04:00"),
            ("", "04T09:59", "04T10:00"),
            ("peak_hours_utc = [[22, 24], [0, 2]]", "04T22:30", "05T02:00"),
            ("peak_hours_utc = [[0, 24]]", "04T12:30", "08T16:00"),
            ("peak_weekdays = [6]", "02T02:30", "02T02:30"),
            ("peak_weekdays = [6]\npeak_on_holidays = true", "02T02:30", "02T04:00"),
            (always, "02T02:30", "never"),
        ] {
            assert_eq!(next(settings, "deepseek-flash", now), expected, "{settings} {now}");
        }
        assert_eq!(next("", "qwen3:8b", "04T01:00"), "never");
    }

    #[test]
    fn mistakes_are_named() {
        for (settings, expected) in [
            ("models.a.miss = 1", "needs an `output` price"),
            ("models.deepseek-flash.hit = -1", "not a number from 0 up"),
            ("models.deepseek-flash.mis = 1", "unknown field `mis`"),
            ("aliases.a = 'b'", "which has no prices"),
            ("peak_hours_utc = [[4, 1]]", "[4, 1] are not"),
            ("peak_weekdays = [0]", "0 is not from 1"),
            ("holidays = ['soon']", "not a date"),
        ] {
            let error = toml::from_str::<Prices>(settings).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
