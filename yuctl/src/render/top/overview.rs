//! The first page: spending, approvals, runs and pools.

use yu_proto::v1::{Approval, Pool, Run, RunState};

use super::{Accounts, Board, Size, Snapshot};
use crate::render::run::Agent;
use crate::render::text::Line;
use crate::render::{table, theme, units};

const RUN_HEADER: [&str; 8] = ["RUN", "STATE", "AGE", "STEP", "COST", "PROJECT", "DOING", "TASK"];
const WIDE: usize = 90;
const MARGIN: usize = 2;
/// A blank line and a header.
const TABLE_CHROME: usize = 2;
/// Approvals and pools may each take one row in this many. Runs get the rest.
const SIDE_SHARE: usize = 6;
/// What a run is doing may take one column in this many, so that its task has room.
const DOING_SHARE: usize = 5;
const PROJECT_WIDTH: usize = 16;

enum Worker<'a> {
    Run(&'a Run),
    Agent(&'a Agent),
}

pub fn title(snapshot: &Snapshot) -> Line {
    let active = snapshot.runs.iter().filter(|run| run.state() != RunState::Ended).count();
    let Accounts { today, this_month, .. } = snapshot.accounts;
    let cached = if today.requests == 0 {
        String::new()
    } else {
        format!(", {} cached", units::hit_rate(today.hit, today.miss))
    };
    let spent = format!(
        " · today {}{cached} · this month {}",
        units::dollars(today.usd),
        units::dollars(this_month.usd)
    );
    let mut title = Line::styled("yu top", theme::BOLD).with(&format!(" · {active} active"), theme::PLAIN);
    if let waiting @ 1.. = snapshot.approvals.len() {
        title.push(&format!(" · {waiting} to approve"), theme::WARN.bold());
    }
    title.with(&spent, theme::PLAIN)
}

pub fn body(board: &Board, selected: Option<&str>, now_ms: i64, size: Size) -> Vec<Line> {
    let Snapshot { runs, approvals, accounts } = &board.snapshot;
    let side = Size { rows: size.rows / SIDE_SHARE, ..size };
    let approvals = section(&["RUN", "ASKS FOR", "COMMAND"], approvals, None, side, approval);
    let header = ["POOL", "PROJECT", "TOKENS", "AGE", "SESSIONS", "HIT RATE"];
    let pools = section(&header, &accounts.pools, None, side, |row| pool(row, now_ms));
    let rest = Size { rows: size.rows.saturating_sub(approvals.len() + pools.len() + TABLE_CHROME), ..size };
    let header = fitting(RUN_HEADER, size.columns);
    let mut workers = Vec::new();
    for run in runs {
        workers.push(Worker::Run(run));
        workers.extend(board.agents_of(run).map(Worker::Agent));
    }
    let selected =
        workers.iter().position(|worker| matches!(worker, Worker::Run(run) if selected == Some(&run.run)));
    let runs = match workers.as_slice() {
        [] => vec![Line::default(), Line::spaces(MARGIN).with("No runs yet.", theme::DIM)],
        workers => section(&header, workers, selected, rest, |worker| match worker {
            Worker::Run(row) => run(board, row, now_ms, size.columns),
            Worker::Agent(row) => agent(row, now_ms, size.columns),
        }),
    };
    [approvals, runs, pools].concat()
}

/// A table of the page of `items` that holds the selected one. `size.rows` counts items only.
fn section<T>(
    header: &[&str],
    items: &[T],
    selected: Option<usize>,
    size: Size,
    cells: impl Fn(&T) -> Vec<Line>,
) -> Vec<Line> {
    if items.is_empty() || size.rows == 0 {
        return Vec::new();
    }
    let first = (selected.unwrap_or(0) / size.rows * size.rows).min(items.len().saturating_sub(size.rows));
    let rows: Vec<_> = items[first..].iter().take(size.rows).map(cells).collect();
    let range = format!("{}–{} of {}", first + 1, first + rows.len(), items.len());
    let above = if rows.len() < items.len() {
        Line::spaces(size.columns.saturating_sub(range.chars().count())).with(&range, theme::DIM)
    } else {
        Line::default()
    };
    let lines = table::listing(header, rows, size.columns.saturating_sub(MARGIN));
    let marked = lines.iter().enumerate().map(|(index, line)| {
        let is_selected = selected.is_some_and(|at| at - first + 1 == index);
        if is_selected { Line::styled("▸ ", theme::ACCENT.bold()) } else { Line::spaces(MARGIN) }.then(line)
    });
    [above].into_iter().chain(marked).collect()
}

fn approval(waiting: &Approval) -> Vec<Line> {
    let question = waiting.question.iter().flat_map(|question| {
        [
            Line::styled(&question.permissions.join(", "), theme::WARN),
            Line::headline(&question.command, theme::PLAIN),
        ]
    });
    [Line::plain(&waiting.run)].into_iter().chain(question).collect()
}

fn run(board: &Board, run: &Run, now_ms: i64, width: usize) -> Vec<Line> {
    let doing = match (run.state(), board.activities.get(&run.run)) {
        (RunState::Running, Some(activity)) => activity.status.activity(),
        (RunState::Waiting, _) => Line::styled("Asking", theme::WARN),
        _ => Line::default(),
    };
    let cells = [
        Line::plain(&run.run),
        theme::state(run),
        Line::plain(&units::age(run.started_ms, now_ms)),
        Line::plain(&run.steps.to_string()),
        Line::plain(&units::dollars(run.usage.unwrap_or_default().usd)),
        project(&run.workspace),
        doing.clip(width / DOING_SHARE),
        Line::headline(&run.title, theme::PLAIN),
    ];
    fitting(cells, width)
}

fn agent(agent: &Agent, now_ms: i64, width: usize) -> Vec<Line> {
    let cells = [
        Line::styled(&format!("└ {}", agent.path), theme::DIM),
        Line::styled(agent.occupation(), theme::DIM).clip(PROJECT_WIDTH),
        Line::plain(&units::age(agent.started_ms, now_ms)),
        Line::plain(&agent.steps.to_string()),
        Line::plain(&units::dollars(agent.usd)),
        Line::default(),
        agent.status.activity().clip(width / DOING_SHARE),
        Line::headline(&agent.started.task, theme::DIM),
    ];
    fitting(cells, width)
}

/// On a narrow screen, the age and the project give way to the task.
fn fitting<T>(cells: [T; RUN_HEADER.len()], width: usize) -> Vec<T> {
    let kept =
        RUN_HEADER.iter().zip(cells).filter(|(name, _)| width >= WIDE || !["AGE", "PROJECT"].contains(name));
    kept.map(|(_, cell)| cell).collect()
}

fn pool(pool: &Pool, now_ms: i64) -> Vec<Line> {
    vec![
        Line::plain(&units::short_id(&pool.pool)),
        project(&pool.workspace),
        Line::plain(&units::tokens(pool.tokens)),
        Line::plain(&units::age(pool.created_ms, now_ms)),
        Line::plain(&pool.sessions.to_string()),
        Line::plain(&units::hit_rate(pool.hit, pool.miss)),
    ]
}

fn project(workspace: &str) -> Line {
    table::project(workspace).clip(PROJECT_WIDTH)
}
