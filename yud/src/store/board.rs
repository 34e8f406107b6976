//! A team's task board. Ids are text to callers, and the columns' affinity makes numbers of them.

use rusqlite::Row;
use yu_proto::v1::{BoardStatus, BoardTask};

use super::{Result, Tables};

/// `?1` is the team, and `?2` the completed status.
macro_rules! select_tasks {
    ($rest:literal) => {
        concat!(
            "SELECT *,
                (SELECT group_concat(needs ORDER BY needs) FROM board_dependencies
                 WHERE team = ?1 AND task = board.id) AS needed,
                (SELECT group_concat(needs ORDER BY needs) FROM board_dependencies
                 WHERE team = ?1 AND task = board.id
                   AND (SELECT status FROM board AS other WHERE team = ?1 AND id = needs) != ?2) AS unfinished
             FROM board WHERE team = ?1 AND ",
            $rest
        )
    };
}

const COMPLETED: i32 = BoardStatus::Completed as i32;

impl Tables<'_> {
    pub fn next_board_id(&self, team: &str) -> Result<String> {
        let sql = "UPDATE teams SET tasks = tasks + 1 WHERE id = ? RETURNING CAST(tasks AS TEXT)";
        Ok(self.column(sql, [team])?.pop().unwrap_or_default())
    }

    pub fn save_board_task(&self, team: &str, task: &BoardTask) -> Result<()> {
        let BoardTask { id, subject, status, owner, creator, description, after, blocked_by: _ } = task;
        let sql = "INSERT INTO board VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                   ON CONFLICT DO UPDATE SET subject = ?3, status = ?4, owner = ?5, description = ?7";
        self.execute(sql, (team, id, subject, status, owner, creator, description))?;
        self.execute("DELETE FROM board_dependencies WHERE team = ? AND task = ?", (team, id))?;
        after.iter().try_for_each(|needs| {
            self.execute("INSERT OR IGNORE INTO board_dependencies VALUES (?, ?, ?)", (team, id, needs))
        })
    }

    pub fn board_task(&self, team: &str, id: &str) -> Result<Option<BoardTask>> {
        self.first(select_tasks!("id = ?3"), (team, COMPLETED, id), read_task)
    }

    pub fn board_tasks(&self, team: &str, after_id: u32, limit: u32) -> Result<Vec<BoardTask>> {
        self.all(select_tasks!("id > ?3 ORDER BY id LIMIT ?4"), (team, COMPLETED, after_id, limit), read_task)
    }

    /// The tasks that name this one in their `after`.
    pub fn board_dependents(&self, team: &str, id: &str) -> Result<Vec<BoardTask>> {
        let sql = select_tasks!(
            "id IN (SELECT task FROM board_dependencies WHERE team = ?1 AND needs = ?3) ORDER BY id"
        );
        self.all(sql, (team, COMPLETED, id), read_task)
    }

    pub fn waits_on_itself(&self, team: &str, id: &str) -> Result<bool> {
        let sql = "WITH RECURSIVE needed (id) AS (
                       SELECT needs FROM board_dependencies WHERE team = ?1 AND task = ?2
                       UNION SELECT needs FROM needed CROSS JOIN board_dependencies WHERE team = ?1 AND task = id)
                   SELECT 1 FROM needed WHERE id = CAST(?2 AS INTEGER)";
        self.exists(sql, (team, id))
    }

    pub fn delete_board_task(&self, team: &str, id: &str) -> Result<()> {
        self.execute("DELETE FROM board WHERE team = ? AND id = ?", (team, id))
    }
}

fn read_task(row: &Row) -> Result<BoardTask> {
    let ids = |column: &str| -> Result<Vec<String>> {
        let joined: Option<String> = row.get(column)?;
        Ok(joined.iter().flat_map(|joined| joined.split(',')).map(Into::into).collect())
    };
    Ok(BoardTask {
        id: row.get::<_, i64>("id")?.to_string(),
        subject: row.get("subject")?,
        status: row.get("status")?,
        owner: row.get("owner")?,
        after: ids("needed")?,
        blocked_by: ids("unfinished")?,
        description: row.get("description")?,
        creator: row.get("creator")?,
    })
}
