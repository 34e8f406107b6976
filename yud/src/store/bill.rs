//! What was spent: each attempt's usage, and the sums by day from which all questions are answered.

use std::collections::BTreeMap;

use jiff::Zoned;
use jiff::civil::Date;
use rusqlite::Row;
use yu_proto::v1::{GetStatsResponse, Share, Spending, Usage};

use super::{Result, Tables};

/// Who made an attempt, and when.
pub struct Spender<'a> {
    pub time: Zoned,
    pub run: &'a str,
    pub project: &'a str,
    pub model: &'a str,
    pub agent: &'a str,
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
        self.execute(sql, (spender.time.date().to_string(), spender.run, usd))
    }

    /// What counts against the run's budget.
    pub fn used_by(&self, run: &str) -> Result<f64> {
        let sql = "SELECT usd + (SELECT total(usd) FROM unreported WHERE run = ?1) FROM runs WHERE id = ?1";
        Ok(self.value(sql, [run])?.unwrap_or_default())
    }

    /// What counts against a cap whose time began on `day`.
    pub fn used_since(&self, day: Date) -> Result<f64> {
        let sql = "SELECT total(usd) + (SELECT total(usd) FROM unreported WHERE day >= ?1) FROM bill_days WHERE day >= ?1";
        Ok(self.value(sql, [day.to_string()])?.unwrap_or_default())
    }

    /// One pass over the rows serves every breakdown; grouping in SQL would sort them once for each.
    pub fn stats(&self, since: Date, today: Date) -> Result<GetStatsResponse> {
        let [since, month, today] = [since, today.first_of_month(), today].map(|day| day.to_string());
        let [mut total, mut this_month, mut this_day] = [Spending::default(); 3];
        let mut breakdowns: [BTreeMap<String, Spending>; 4] = Default::default();
        let sql = "SELECT day, project, model, agent, hit, miss, output, requests, usd, saved_usd
                   FROM bill_days WHERE day >= min(?, ?)";
        self.all(sql, (&since, &month), |row| {
            let (day, spent): (String, _) = (row.get(0)?, spending(row)?);
            for (first, sum) in [(&since, &mut total), (&month, &mut this_month), (&today, &mut this_day)] {
                if day >= *first {
                    *sum += spent;
                }
            }
            if day >= since {
                for (column, breakdown) in breakdowns.iter_mut().enumerate() {
                    *breakdown.entry(row.get(column)?).or_default() += spent;
                }
            }
            Ok(())
        })?;
        let [by_day, projects, models, agents] = breakdowns.map(|breakdown| {
            breakdown.into_iter().map(|(name, spent)| Share { name, spending: Some(spent) }).collect()
        });
        let [by_project, by_model, by_agent] = [projects, models, agents].map(costliest_first);
        let [total, this_month, today] = [total, this_month, this_day].map(Some);
        Ok(GetStatsResponse { total, today, this_month, by_day, by_project, by_model, by_agent })
    }
}

fn spending(row: &Row) -> Result<Spending> {
    let count = |column| row.get(column).map(i64::cast_unsigned);
    let (hit, miss, output, requests) = (count(4)?, count(5)?, count(6)?, count(7)?);
    Ok(Spending { hit, miss, output, requests, usd: row.get(8)?, saved_usd: row.get(9)? })
}

fn costliest_first(mut shares: Vec<Share>) -> Vec<Share> {
    let usd = |share: &Share| share.spending.unwrap_or_default().usd;
    shares.sort_by(|a, b| usd(b).total_cmp(&usd(a)));
    shares
}
