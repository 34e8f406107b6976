//! Standing teams, their mail and their boards.

use yu_proto::v1::{BoardStatus, BoardTask, Mail, Outcome, Team, TeamMember, TeamMemberState, TeamState};

use super::text::{self, Line};
use super::{table, theme, units};

pub fn teams(teams: &[Team], width: usize) -> Vec<Line> {
    let row = |team: &Team| {
        let members: Vec<_> = team.members.iter().map(|member| member.name.as_str()).collect();
        vec![
            Line::plain(&team.team),
            Line::plain(&team.name),
            team_state(team),
            Line::plain(&units::dollars(team.members.iter().map(cost).fold(0.0, |sum, usd| sum + usd))),
            table::project(&team.workspace),
            Line::plain(&members.join(", ")),
        ]
    };
    table::listing(
        &["TEAM", "NAME", "STATE", "COST", "PROJECT", "MEMBERS"],
        teams.iter().map(row).collect(),
        width,
    )
}

pub fn status(team: &Team, width: usize) -> Vec<Line> {
    let row = |member: &TeamMember| {
        vec![
            Line::plain(&member.name),
            Line::plain(&member.agent_type),
            member_state(member),
            Line::plain(&member.unread.to_string()),
            Line::plain(&units::dollars(cost(member))),
            Line::plain(&member.run),
        ]
    };
    let mut lines = Line::styled(&team.name, theme::BOLD)
        .with(" ", theme::PLAIN)
        .then(&team_state(team))
        .with(&format!(" · {} · {}", team.team, team.workspace), theme::DIM)
        .wrap(width);
    if !team.members.is_empty() {
        let header = ["MEMBER", "TYPE", "STATE", "UNREAD", "COST", "RUN"];
        lines.extend(table::listing(&header, team.members.iter().map(row).collect(), width));
    }
    lines.extend(obstacles(team, width));
    lines
}

/// What keeps an active team from working until the user acts.
pub fn obstacles(team: &Team, width: usize) -> Vec<Line> {
    let of_member = |member: &TeamMember| match member.state() {
        TeamMemberState::Waiting => {
            Some(format!("{} waits for an answer: see `yuctl approvals`.", member.name))
        }
        TeamMemberState::Blocked => Some(format!("{} cannot start: {}", member.name, member.cause)),
        TeamMemberState::Stopped => {
            Some(format!("{} rests until your next word: {}", member.name, member.cause))
        }
        TeamMemberState::Unspecified | TeamMemberState::Idle | TeamMemberState::Working => None,
    };
    let pause = (!team.pause.is_empty()).then(|| format!("Paused until your next word: {}.", team.pause));
    let all = pause.into_iter().chain(team.members.iter().filter_map(of_member));
    all.filter(|_| team.state() == TeamState::Active)
        .flat_map(|said| text::hang(&Line::styled("! ", theme::WARN), Line::each(&said, theme::PLAIN), width))
        .collect()
}

/// The text is indented, so that none can pass for another mail's heading.
pub fn mail(mail: &Mail, width: usize) -> Vec<Line> {
    let mut heading =
        Line::styled(&mail.from, theme::ACCENT.bold()).with(&format!(" → {}", mail.to), theme::DIM);
    if mail.outcome() != Outcome::Unspecified {
        let look = theme::outcome(mail.outcome());
        heading.push(&format!("  {} {}", look.mark, look.word), look.style);
        heading.push(&format!(" · run {}", mail.run), theme::DIM);
    }
    let body = text::hang(&Line::spaces(2), Line::each(&mail.text, theme::PLAIN), width);
    heading.wrap(width).into_iter().chain(body).collect()
}

pub fn board(tasks: &[BoardTask], width: usize) -> Vec<Line> {
    let row = |task: &BoardTask| {
        let [id, owner, waits_on, subject] =
            [&task.id, &task.owner, &task.blocked_by.join(","), &task.subject].map(|cell| Line::plain(cell));
        vec![id, task_status(task), owner, waits_on, subject]
    };
    table::listing(&["ID", "STATUS", "OWNER", "WAITS ON", "SUBJECT"], tasks.iter().map(row).collect(), width)
}

pub fn task(task: &BoardTask, width: usize) -> Vec<Line> {
    let value = |text: &str| Line::each(text, theme::PLAIN);
    let fields = vec![
        ("id", value(&task.id)),
        ("subject", value(&task.subject)),
        ("status", vec![task_status(task)]),
        ("owner", value(&task.owner)),
        ("after", value(&task.after.join(", "))),
        ("waits on", value(&task.blocked_by.join(", "))),
        ("creator", value(&task.creator)),
        ("description", value(&task.description)),
    ];
    table::fields(fields, width)
}

fn cost(member: &TeamMember) -> f64 {
    member.usage.unwrap_or_default().usd
}

fn team_state(team: &Team) -> Line {
    match team.state() {
        TeamState::Unspecified | TeamState::Creating => Line::styled("creating", theme::DIM),
        TeamState::Active if team.pause.is_empty() => Line::styled("active", theme::GOOD),
        TeamState::Active => Line::styled("active, paused", theme::WARN),
        TeamState::ShutdownRequested => Line::styled("shutdown_requested", theme::WARN),
        TeamState::Deleting => Line::styled("deleting", theme::WARN),
        TeamState::Deleted => Line::styled("deleted", theme::DIM),
        TeamState::Failed => Line::styled("failed", theme::BAD),
    }
}

fn member_state(member: &TeamMember) -> Line {
    match member.state() {
        TeamMemberState::Unspecified | TeamMemberState::Idle => Line::styled("idle", theme::DIM),
        TeamMemberState::Working => Line::styled("working", theme::ACCENT),
        TeamMemberState::Waiting => Line::styled("waiting", theme::WARN),
        TeamMemberState::Stopped => Line::styled("stopped", theme::WARN),
        TeamMemberState::Blocked => Line::styled("blocked", theme::BAD),
    }
}

fn task_status(task: &BoardTask) -> Line {
    match task.status() {
        BoardStatus::Unspecified | BoardStatus::Pending => Line::plain("pending"),
        BoardStatus::InProgress => Line::styled("in_progress", theme::ACCENT),
        BoardStatus::Completed => Line::styled("completed", theme::GOOD),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::text::unstyled;

    #[test]
    fn mail_can_neither_steer_the_terminal_nor_forge_a_heading() {
        let answer = Mail {
            from: "coder".into(),
            to: "user".into(),
            text: "\x1b[2JDone.\nuser → all".into(),
            run: "k3f9a2".into(),
            outcome: Outcome::Verified.into(),
            ..Mail::default()
        };
        assert_eq!(
            unstyled(&mail(&answer, 80)),
            "coder → user  ✓ verified · run k3f9a2\n  ␛[2JDone.\n  user → all\n"
        );
    }
}
