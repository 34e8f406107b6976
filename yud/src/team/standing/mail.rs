//! Mail: who may send it, how it reads to a model, and the two limits that pause it.

use yu_proto::Problem;
use yu_proto::v1::{Mail, RunResult, StopReason, Team, TeamMember, TeamMemberState, TeamState};

use super::{ALL, Author, BOARD, DAEMON, USER, expect_member, life};
use crate::store::{self, Speaker, Tables};

const MAX_BYTES: usize = 256 << 10;

/// `to` is a member, `all` or `user`.
pub fn send(tables: &Tables, team: &Team, author: Author, to: &str, text: &str) -> Result<Mail, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::invalid("the mail is empty").hint("Say something."));
    }
    if text.len() > MAX_BYTES {
        return Err(Problem::invalid("the mail is larger than 256 KiB")
            .hint("Put the material in a file, and name it."));
    }
    let recipients = match to {
        _ if to == author.name() => {
            return Err(Problem::invalid(format!("`{to}` is the sender")).hint("Write to someone else."));
        }
        // A member that is finishing its last step can still tell the user.
        USER => Vec::new(),
        _ if team.state() != TeamState::Active => return Err(life::refusal(team, "takes no mail")),
        ALL => tables.member_names(&team.team)?.into_iter().filter(|name| name != author.name()).collect(),
        _ => expect_member(tables, team, to).map(|()| vec![to.to_owned()])?,
    };
    let mail = Mail { from: author.name().into(), to: to.into(), text: text.into(), ..Mail::default() };
    Ok(deliver(tables, team, author, mail, &recipients)?)
}

/// Tells a member what `author` did to the board.
pub(super) fn announce(
    tables: &Tables,
    team: &Team,
    author: Author,
    to: &str,
    text: String,
) -> store::Result<()> {
    if team.state() == TeamState::Active && to != author.name() && to != USER {
        let mail = Mail { from: BOARD.into(), to: to.into(), text, ..Mail::default() };
        deliver(tables, team, author, mail, &[to.to_owned()])?;
    }
    Ok(())
}

/// Mail past the reply limit is stored like any other. The pause is what keeps it unread.
fn deliver(tables: &Tables, team: &Team, author: Author, mail: Mail, to: &[String]) -> store::Result<Mail> {
    let (run, depth) = match author {
        Author::User => ("", 0),
        Author::Member { run, .. } => (run, tables.reply_depth(run)? + 1),
    };
    let mail = tables.add_mail(Mail { team: team.team.clone(), run: run.into(), ..mail })?;
    to.iter().try_for_each(|member| tables.put_in_mailbox(member, &mail, depth))?;
    if depth > team.reply_limit && !to.is_empty() {
        let limit = team.reply_limit;
        pause(
            tables,
            team,
            &format!("its members reached the limit of {limit} replies without changing a file"),
        )?;
    }
    Ok(mail)
}

/// Pauses a team that has used up its budget, and then returns the cause.
pub fn pause_if_spent(tables: &Tables, team: &Team) -> store::Result<Option<String>> {
    if team.unattended_usd < team.budget_usd {
        return Ok(None);
    }
    let cause = format!("the team has spent its budget of ${} since your last word", team.budget_usd);
    pause(tables, team, &cause).map(|()| Some(cause))
}

fn pause(tables: &Tables, team: &Team, cause: &str) -> store::Result<()> {
    if tables.pause_team(&team.team, cause)? {
        notify(tables, team, &format!("The team is paused: {cause}. No mail is lost. {}", go_on(team)))?;
    }
    Ok(())
}

pub(super) fn go_on(team: &Team) -> String {
    format!("`yuctl team send {} MEMBER TEXT` lets it go on.", team.name)
}

/// The daemon's own words to the user.
pub(super) fn notify(tables: &Tables, team: &Team, text: &str) -> store::Result<()> {
    let (team, from, to) = (team.team.clone(), DAEMON.into(), USER.into());
    tables.add_mail(Mail { team, from, to, text: text.into(), ..Mail::default() }).map(drop)
}

/// Tells the user, once, why the member's run cannot start.
pub fn report_obstacle(
    tables: &Tables,
    team: &Team,
    member: &TeamMember,
    why: &Problem,
) -> store::Result<()> {
    let cause = sentences(&why.cause, why.hint.as_deref().unwrap_or_default());
    if tables.set_member_state(&member.session, TeamMemberState::Blocked, &cause)? {
        notify(tables, team, &format!("{} has work, and cannot start: {cause}", member.name))?;
    }
    Ok(())
}

/// Gives the user, once, the result of the member's latest run. One that the daemon's end cut short has none yet.
pub fn report_result(tables: &Tables, team: &Team, member: &TeamMember) -> store::Result<()> {
    let Some(result) = tables.result(&member.run)? else { return Ok(()) };
    if result.reason() == StopReason::Interrupted
        || !tables.mark_reported(&member.session, &member.run, tables.last_seq(&member.run)?)?
    {
        return Ok(());
    }
    let cause = sentences(&result.cause, &result.hint);
    if may_be_woken_after(&result) {
        tables.set_member_state(&member.session, TeamMemberState::Idle, "")?;
    } else {
        tables.set_member_state(&member.session, TeamMemberState::Stopped, &cause)?;
    }
    let text = [result.summary.as_str(), &cause].join("\n\n");
    let answer = Mail {
        team: team.team.clone(),
        from: member.name.clone(),
        to: USER.into(),
        text: text[..text.floor_char_boundary(MAX_BYTES)].trim().into(),
        run: member.run.clone(),
        outcome: result.outcome,
        ..Mail::default()
    };
    tables.add_mail(answer).map(drop)
}

/// Whether the run ended by its own work. Any other end would meet the next run too, or is the user's wish.
fn may_be_woken_after(result: &RunResult) -> bool {
    use StopReason::{BadReplies, CheckFailed, Finished, NoProgress, StepLimit};
    matches!(result.reason(), Finished | CheckFailed | StepLimit | NoProgress | BadReplies)
}

fn sentences(cause: &str, hint: &str) -> String {
    if hint.is_empty() { cause.into() } else { format!("{cause}. {hint}") }
}

pub(super) fn speaker(mail: &Mail) -> Speaker {
    if mail.from == USER { Speaker::User } else { Speaker::Teammate }
}

/// The mail as a model reads it. Only the user's can start a line, so no other can pass for the user's.
pub fn letter(mail: &Mail) -> String {
    let is_break = |c: char| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let quoted = || mail.text.replace("\r\n", "\n").replace(is_break, "\n> ");
    let audience = if mail.to == ALL { " to all" } else { "" };
    match mail.from.as_str() {
        USER => format!("From the user{audience}: {}", mail.text),
        BOARD => format!("From the board: {}", quoted()),
        teammate => format!("From your teammate {teammate}{audience}, not the user: {}", quoted()),
    }
}
