//! What a run was asked to do and how far it has come, from which it can be resumed.

use prost::Message;
use yu_proto::v1::{Caller, RunKind, RunOptions, RunState, StopReason};

use super::{Result, Tables, decode};

pub struct Order {
    /// Without its secrets.
    pub caller: Caller,
    pub options: RunOptions,
    /// The check as it was fixed at the start, as JSON.
    pub recipe: String,
    /// Whether the saved key is meant for the server that the run talks to.
    pub may_use_login: bool,
}

impl Tables<'_> {
    pub fn save_order(&self, run: &str, order: &Order) -> Result<()> {
        let row = (
            run,
            order.caller.encode_to_vec(),
            order.options.encode_to_vec(),
            &order.recipe,
            order.may_use_login,
        );
        self.execute("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?, ?)", row)
    }

    pub fn order(&self, run: &str) -> Result<Option<Order>> {
        self.first("SELECT * FROM orders WHERE run = ?", [run], |row| {
            let (caller, options) = (decode(row, "caller")?, decode(row, "options")?);
            Ok(Order {
                caller,
                options,
                recipe: row.get("recipe")?,
                may_use_login: row.get("may_use_login")?,
            })
        })
    }

    /// Notes that the run's task has entered the conversation, which ends any run parked in it.
    pub fn begin_run(&self, run: &str) -> Result<()> {
        let sql = "UPDATE runs SET state = ?2 WHERE state = ?3 AND begun AND session = (SELECT session FROM runs WHERE id = ?1)";
        self.execute(sql, (run, RunState::Ended as i32, RunState::Parked as i32))?;
        let sql = "UPDATE runs SET begun = 1 + (SELECT max(begun) FROM runs AS other WHERE other.session = runs.session) WHERE id = ?";
        self.execute(sql, [run])
    }

    pub fn has_begun(&self, run: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM runs WHERE id = ? AND begun", [run])
    }

    /// Whether another task has entered the conversation after this run's, or has taken over a member's mail.
    pub fn is_overtaken(&self, run: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM runs JOIN runs AS later USING (session) WHERE runs.id = ?
                   AND ((runs.begun AND later.begun > runs.begun)
                     OR (session IN (SELECT session FROM members) AND later.kind = ? AND later.number > runs.number))";
        self.exists(sql, (run, RunKind::Task as i32))
    }

    pub fn count_step(&self, run: &str) -> Result<()> {
        let sql =
            "UPDATE runs SET steps = steps + 1 WHERE id IN (?1, (SELECT part_of FROM runs WHERE id = ?1))";
        self.execute(sql, [run])
    }

    /// The runs that were parked by the daemon's end, oldest first.
    pub fn interrupted_runs(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM runs WHERE state = ? AND reason IN (0, ?) ORDER BY number";
        self.column(sql, (RunState::Parked as i32, StopReason::Interrupted as i32))
    }
}
