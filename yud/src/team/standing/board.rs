//! The task board's rules. Each change is one transaction, which is what makes a claim atomic.

use yu_proto::Problem;
use yu_proto::v1::{BoardEdit, BoardStatus, BoardTask, Team, TeamState};

use super::{Author, expect_member, life, mail};
use crate::store::{self, Tables};

const MAX_SUBJECT_BYTES: usize = 1_000;
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;

/// A team's board in one author's hands. A refusal must roll the transaction back.
pub struct Board<'a> {
    pub tables: &'a Tables<'a>,
    pub team: &'a Team,
    pub author: Author<'a>,
}

impl Board<'_> {
    pub fn get(&self, id: &str) -> Result<BoardTask, Problem> {
        self.tables.board_task(&self.team.team, id.trim_start_matches('#'))?.ok_or_else(|| {
            Problem::not_found(format!("there is no task `{id}`")).hint("List the board to see the ids.")
        })
    }

    pub fn create(&self, edit: BoardEdit) -> Result<BoardTask, Problem> {
        if self.team.state() != TeamState::Active {
            return Err(life::refusal(self.team, "takes no tasks"));
        }
        let blank = BoardTask {
            id: self.tables.next_board_id(&self.team.team)?,
            status: BoardStatus::Pending.into(),
            creator: self.author.name().into(),
            ..BoardTask::default()
        };
        self.change(&blank, edit)
    }

    pub fn update(&self, id: &str, edit: BoardEdit) -> Result<BoardTask, Problem> {
        if edit == BoardEdit::default() {
            return Err(Problem::invalid("the update changes nothing")
                .hint("Give a subject, description, status, owner or after."));
        }
        self.change(&self.get_own(id)?, edit)
    }

    /// A task that waits on others stays pending, and its owner is told when it can start.
    pub fn claim(&self, id: &str, member: &str) -> Result<BoardTask, Problem> {
        let task = self.get(id)?;
        if task.status() == BoardStatus::Completed {
            return Err(Problem::precondition(format!("task {} is completed", task.id)).hint("Take another."));
        }
        if !task.owner.is_empty() && task.owner != member {
            return Err(taken(&task));
        }
        expect_member(self.tables, self.team, member)?;
        let status = if task.blocked_by.is_empty() { BoardStatus::InProgress } else { task.status() };
        self.change(
            &task,
            BoardEdit { owner: Some(member.into()), status: status.into(), ..BoardEdit::default() },
        )
    }

    pub fn delete(&self, id: &str) -> Result<BoardTask, Problem> {
        let task = self.get_own(id)?;
        let dependents = self.tables.board_dependents(&self.team.team, &task.id)?;
        self.tables.delete_board_task(&self.team.team, &task.id)?;
        dependents.iter().try_for_each(|before| self.tell_if_ready(before))?;
        Ok(task)
    }

    /// A task that has an owner is changed only by that member, its creator or the user.
    fn get_own(&self, id: &str) -> Result<BoardTask, Problem> {
        let task = self.get(id)?;
        match self.author {
            Author::Member { name, .. }
                if !task.owner.is_empty() && task.owner != name && task.creator != name =>
            {
                Err(taken(&task))
            }
            Author::Member { .. } | Author::User => Ok(task),
        }
    }

    fn change(&self, before: &BoardTask, edit: BoardEdit) -> Result<BoardTask, Problem> {
        let (team, id) = (&self.team.team, &before.id);
        let dependents = self.tables.board_dependents(team, id)?;
        self.tables.save_board_task(team, &self.edited(before.clone(), edit)?)?;
        if self.tables.waits_on_itself(team, id)? {
            return Err(Problem::invalid(format!("task {id} would wait on itself, in a cycle"))
                .hint("Leave it out of its own `after`, and the tasks that come after it too."));
        }
        let task = self.get(id)?;
        let has_moved = task.status != before.status;
        if has_moved && task.status() != BoardStatus::Pending && !task.blocked_by.is_empty() {
            return Err(Problem::precondition(format!("task {id} waits on {}", task.blocked_by.join(", ")))
                .hint("Complete those first, or take them out of its `after`."));
        }
        if has_moved && task.status() == BoardStatus::Completed {
            self.tell(&task.creator, &task, &format!("was completed by {}", self.author.name()))?;
        }
        [before].into_iter().chain(&dependents).try_for_each(|before| self.tell_if_ready(before))?;
        Ok(task)
    }

    fn edited(&self, mut task: BoardTask, edit: BoardEdit) -> Result<BoardTask, Problem> {
        let status = edit.status();
        if let Some(owner) = edit.owner {
            if !owner.is_empty() {
                expect_member(self.tables, self.team, &owner)?;
            }
            task.owner = owner;
        }
        if status != BoardStatus::Unspecified {
            task.set_status(status);
        }
        // To start or finish a task is to claim it.
        if let (Author::Member { name, .. }, BoardStatus::InProgress | BoardStatus::Completed, "") =
            (self.author, status, task.owner.as_str())
        {
            task.owner = name.into();
        }
        if let Some(after) = edit.after {
            task.after = after.ids.iter().map(|id| Ok(self.get(id)?.id)).collect::<Result<_, Problem>>()?;
        }
        task.subject = edit.subject.unwrap_or(task.subject).trim().into();
        task.description = edit.description.unwrap_or(task.description);
        if !(1..=MAX_SUBJECT_BYTES).contains(&task.subject.len()) || task.subject.contains('\n') {
            return Err(Problem::invalid("a task needs a subject of one line, and at most 1,000 bytes")
                .hint("Put the rest in its description."));
        }
        if task.description.len() > MAX_DESCRIPTION_BYTES {
            return Err(Problem::invalid("the description is larger than 16 KiB")
                .hint("Put the material in a file, and name it."));
        }
        Ok(task)
    }

    /// Wakes whoever waited for the task: its owner, or else the member who created it.
    fn tell_if_ready(&self, before: &BoardTask) -> Result<(), Problem> {
        let is_ready =
            |task: &BoardTask| task.blocked_by.is_empty() && task.status() != BoardStatus::Completed;
        let task = self.get(&before.id)?;
        if !is_ready(&task) || (is_ready(before) && before.owner == task.owner) {
            return Ok(());
        }
        Ok(match task.owner.as_str() {
            "" => self.tell(&task.creator, &task, "can start, and has no owner"),
            owner => self.tell(owner, &task, "is yours, and can start"),
        }?)
    }

    fn tell(&self, member: &str, task: &BoardTask, news: &str) -> store::Result<()> {
        let text = format!("Task {} {news}: {}\n{}", task.id, task.subject, task.description);
        mail::announce(self.tables, self.team, self.author, member, text.trim_end().into())
    }
}

fn taken(task: &BoardTask) -> Problem {
    Problem::precondition(format!("task {} belongs to {}", task.id, task.owner)).hint("Take another.")
}
