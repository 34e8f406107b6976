//! The limits on money. Each attempt at a request is admitted here, and billed here when it ends.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use parking_lot::Mutex;
use tokio::sync::Notify;
use yu_proto::v1::{StopReason, Usage};

use crate::config::Settings;
use crate::events::Stop;
use crate::store::{self, BYTES_PER_TOKEN, Spender, Store, Tables};

/// Well above the usual reply. Reserving too much only has requests near a limit go one at a time.
const RESERVED_OUTPUT_TOKENS: u64 = 16_384;

/// The most of a limit that is left unused because the next request might not fit.
const LARGEST_REMAINDER: f64 = 0.1;

/// The money set aside for the attempts under way, in all runs.
#[derive(Default)]
pub struct Reservations {
    /// Each attempt's run, and its dollars.
    held: Mutex<Vec<(String, f64)>>,
    released: Notify,
}

/// One run's right to spend. All of its agents use clones of it.
#[derive(Clone)]
pub struct Budget {
    pub reservations: Arc<Reservations>,
    pub store: Store,
    pub settings: Arc<Settings>,
    pub settings_file: PathBuf,
    pub run: String,
    pub project: String,
    /// Where days and months begin.
    pub zone: TimeZone,
}

/// A request, as far as money goes.
#[derive(Clone, Copy)]
pub struct Purchase<'a> {
    pub budget: &'a Budget,
    pub model: &'a str,
    pub agent: &'a str,
    pub input_tokens: u64,
    /// How many of them the cache probably holds.
    pub cached_tokens: u64,
    /// What it costs apart from tokens.
    pub fee_usd: f64,
}

/// What an attempt has cost so far.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Cost {
    #[default]
    Nothing,
    Unreported {
        output_bytes: usize,
    },
    Reported(Usage),
}

/// One attempt's reservation. Its cost is stored even if it is dropped, as by a cancel.
pub struct Charge<'a> {
    purchase: Purchase<'a>,
    reserved: f64,
    pub cost: Cost,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scope {
    Run,
    Day,
    Month,
}

/// Where one limit stands, in dollars.
struct Standing {
    scope: Scope,
    limit: f64,
    used: f64,
    reserved: f64,
}

impl Standing {
    /// The input's cost is known, and must fit. The reply's is a guess, which must not stop a run far from its limit.
    fn has_room(&self, taken: f64, input: f64, wanted: f64) -> bool {
        taken + wanted.min(self.limit * LARGEST_REMAINDER).max(input) < self.limit
    }

    fn stop(&self) -> Stop {
        let cap = |setting, next| {
            format!(
                "Raise `{setting}` in config.toml, or wait until {next}. Then `yuctl resume RUN` carries on."
            )
        };
        let (name, hint) = match self.scope {
            Scope::Run => {
                let larger = (self.limit.max(self.used) * 200.0).ceil() / 100.0;
                (
                    "the run's budget",
                    format!("`yuctl resume RUN --budget {larger}` carries on with a larger total."),
                )
            }
            Scope::Day => ("the daily cap", cap("daily_usd", "tomorrow")),
            Scope::Month => ("the monthly cap", cap("monthly_usd", "next month")),
        };
        let Self { limit, used, .. } = self;
        let cause = format!("{name} of ${limit} has no room for another request: ${used:.4} is spent");
        Stop::new(StopReason::Budget, cause, hint)
    }
}

impl Budget {
    fn now(&self) -> Zoned {
        Timestamp::now().to_zoned(self.zone.clone())
    }

    /// The widest limit is first, since raising a narrower one would not help.
    fn standings(&self, tables: &Tables, held: &[(String, f64)]) -> store::Result<Vec<Standing>> {
        // The caps are the user's alone, so an edit to their file reaches the runs that are under way.
        let edited = Settings::of_file(&self.settings_file);
        let Settings { daily_usd, monthly_usd, .. } = *edited.as_ref().unwrap_or(&self.settings);
        let budget_usd = self.settings.budget_usd;
        let today = self.now().date();
        let standing = |scope, limit| {
            let used = match scope {
                Scope::Run => tables.used_by(&self.run)?,
                Scope::Day => tables.used_since(today)?,
                Scope::Month => tables.used_since(today.first_of_month())?,
            };
            let counted = held.iter().filter(|(run, _)| scope != Scope::Run || *run == self.run);
            Ok(Standing { scope, limit, used, reserved: counted.map(|(_, usd)| usd).sum() })
        };
        let limits = [(Scope::Month, monthly_usd), (Scope::Day, daily_usd), (Scope::Run, Some(budget_usd))];
        limits.into_iter().filter_map(|(scope, limit)| Some(standing(scope, limit?.get()))).collect()
    }
}

impl<'a> Purchase<'a> {
    /// Waits while the attempts under way might use up a limit, and fails once one is used up.
    pub async fn reserve(self) -> Result<Charge<'a>, Stop> {
        loop {
            let released = self.budget.reservations.released.notified();
            match self.try_reserve()? {
                Some(charge) => return Ok(charge),
                None => released.await,
            }
        }
    }

    fn try_reserve(self) -> Result<Option<Charge<'a>>, Stop> {
        let budget = self.budget;
        let wanted = self.fee_usd
            + self.price(Usage {
                miss: self.input_tokens,
                output: RESERVED_OUTPUT_TOKENS,
                ..Usage::default()
            });
        let input = self.fee_usd + self.likely_price(0);
        let mut held = budget.reservations.held.lock();
        let standings = budget.store.read(|tables| {
            // A model without a price is free, unless its server has said otherwise.
            let is_free = wanted == 0.0 && tables.used_by(&budget.run)? == 0.0;
            if is_free { Ok(Vec::new()) } else { budget.standings(tables, &held) }
        })?;
        if let Some(spent) = standings.iter().find(|limit| !limit.has_room(limit.used, input, wanted)) {
            return Err(spent.stop());
        }
        if standings.iter().any(|limit| !limit.has_room(limit.used + limit.reserved, input, wanted)) {
            return Ok(None);
        }
        held.push((budget.run.clone(), wanted));
        Ok(Some(Charge { purchase: self, reserved: wanted, cost: Cost::Nothing }))
    }

    fn price(&self, usage: Usage) -> f64 {
        self.budget.settings.prices.cost(self.model, usage, Timestamp::now())
    }

    /// With the cache holding what it probably does.
    fn likely_price(&self, output: u64) -> f64 {
        let hit = self.cached_tokens.min(self.input_tokens);
        self.price(Usage { hit, miss: self.input_tokens - hit, output, usd: 0.0 })
    }

    fn pay(&self, cost: Cost) -> store::Result<()> {
        let Self { budget, model, agent, .. } = *self;
        let spender =
            || Spender { time: budget.now(), run: &budget.run, project: &budget.project, model, agent };
        match cost {
            Cost::Nothing => Ok(()),
            Cost::Unreported { output_bytes } => {
                let usd = self.likely_price(output_bytes as u64 / BYTES_PER_TOKEN);
                budget.store.write(|tables| tables.add_unreported(&spender(), usd))
            }
            Cost::Reported(usage) => {
                let saved = self.price(Usage { miss: usage.hit, ..Usage::default() })
                    - self.price(Usage { hit: usage.hit, ..Usage::default() });
                budget.store.write(|tables| tables.bill(&spender(), usage, saved))
            }
        }
    }
}

impl Charge<'_> {
    pub fn settle(mut self) -> Result<(), Stop> {
        Ok(self.purchase.pay(std::mem::take(&mut self.cost))?)
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        // Stored before the reservation goes, so that no check finds the money in neither place.
        if let Err(error) = self.purchase.pay(self.cost) {
            tracing::error!(%error, "cannot store what an abandoned request cost");
        }
        let Budget { reservations, run, .. } = self.purchase.budget;
        let mut held = reservations.held.lock();
        if let Some(at) = held.iter().position(|(holder, usd)| holder == run && *usd == self.reserved) {
            held.swap_remove(at);
        }
        reservations.released.notify_waiters();
    }
}
