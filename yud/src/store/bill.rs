//! What was spent: each attempt's usage, and the sums by day from which all questions are answered.

use jiff::Zoned;
use jiff::civil::Date;
use rusqlite::Row;
use yu_proto::v1::{Share, Spending, Usage};

use super::{Result, Tables, count};

const SUMS: &str =
    "ifnull(sum(requests), 0) AS requests, ifnull(sum(hit), 0) AS hit, ifnull(sum(miss), 0) AS miss,
                    ifnull(sum(output), 0) AS output, total(usd) AS usd, total(saved_usd) AS saved_usd";

/// Who made an attempt, and when.
pub struct Spender<'a> {
    pub time: Zoned,
    pub run: &'a str,
    pub project: &'a str,
    pub model: &'a str,
    pub agent: &'a str,
}

#[derive(Debug, Clone, Copy)]
pub enum Breakdown {
    Day,
    Project,
    Model,
    Agent,
}

impl Tables<'_> {
    pub fn bill(&self, spender: &Spender, usage: Usage, saved_usd: f64) -> Result<()> {
        let Spender { time, run, project, model, agent } = spender;
        let [hit, miss, output] = [usage.hit, usage.miss, usage.output].map(u64::cast_signed);
        self.execute(
            "INSERT INTO bill VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                time.timestamp().as_millisecond(),
                run,
                project,
                model,
                agent,
                hit,
                miss,
                output,
                usage.usd,
                saved_usd,
            ),
        )?;
        self.execute(
            "INSERT INTO bill_days VALUES (?1, ?2, ?3, ?4, 1, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET
                 requests = requests + 1, hit = hit + ?5, miss = miss + ?6, output = output + ?7,
                 usd = usd + ?8, saved_usd = saved_usd + ?9",
            (time.date().to_string(), project, model, agent, hit, miss, output, usage.usd, saved_usd),
        )?;
        self.add_usage(run, usage)
    }

    /// Counts `usd` against the limits, and leaves it out of the bill.
    pub fn add_unreported(&self, spender: &Spender, usd: f64) -> Result<()> {
        let sql = "INSERT INTO unreported VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET usd = usd + ?3";
        self.execute(sql, (spender.time.date().to_string(), spender.run, usd)).map(drop)
    }

    /// What counts against the run's budget.
    pub fn used_by(&self, run: &str) -> Result<f64> {
        let sql = "SELECT usd + (SELECT total(usd) FROM unreported WHERE run = ?1) FROM runs WHERE id = ?1";
        Ok(self.first(sql, [run], |row| Ok(row.get(0)?))?.unwrap_or_default())
    }

    /// What counts against a cap whose time began on `day`.
    pub fn used_since(&self, day: Date) -> Result<f64> {
        let sql = "SELECT total(usd) + (SELECT total(usd) FROM unreported WHERE day >= ?1) FROM bill_days WHERE day >= ?1";
        Ok(self.first(sql, [day.to_string()], |row| Ok(row.get(0)?))?.unwrap_or_default())
    }

    pub fn spending(&self, since: Date) -> Result<Spending> {
        let sql = format!("SELECT {SUMS} FROM bill_days WHERE day >= ?");
        Ok(self.first(&sql, [since.to_string()], spending)?.unwrap_or_default())
    }

    pub fn shares(&self, breakdown: Breakdown, since: Date) -> Result<Vec<Share>> {
        let (column, order) = match breakdown {
            Breakdown::Day => ("day", "day"),
            Breakdown::Project => ("project", "usd DESC, project"),
            Breakdown::Model => ("model", "usd DESC, model"),
            Breakdown::Agent => ("agent", "usd DESC, agent"),
        };
        let sql =
            format!("SELECT {column}, {SUMS} FROM bill_days WHERE day >= ? GROUP BY 1 ORDER BY {order}");
        self.all(&sql, [since.to_string()], |row| {
            Ok(Share { name: row.get(0)?, spending: Some(spending(row)?) })
        })
    }
}

fn spending(row: &Row) -> Result<Spending> {
    let Usage { hit, miss, output, usd } = super::runs::usage(row)?;
    Ok(Spending {
        hit,
        miss,
        output,
        usd,
        saved_usd: row.get("saved_usd")?,
        requests: count(row, "requests")?,
    })
}
