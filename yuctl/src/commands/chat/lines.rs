//! A chat without an editor: each line of standard input is one message, shown as `run` shows it.

use std::io;
use std::process::ExitCode;

use tokio::sync::oneshot;
use yu_proto::Problem;

use super::conversation::Conversation;
use super::slash::{self, Effect};
use crate::client::{SessionFeed, connect};
use crate::error::{Error, Result};
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::terminal::{Console, Format, Keyboard};

/// Exits as the last run did. Where nobody is typing, an error or a cancelled run ends the chat.
pub async fn chat(mut conversation: Conversation, console: &Console) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    loop {
        let mut interrupts = Interrupts::listen()?;
        let Some(line) = beside(&mut conversation.feed, interrupts.until(1, read_line())).await? else {
            return Ok(code);
        };
        let effect = match slash::parse(&line) {
            Some((name, argument)) => {
                slash::execute(&mut conversation, name, argument, console.width()).await
            }
            None if line.trim().is_empty() => continue,
            None => conversation.send(line).await.map(|started| Effect::Started(Box::new(started))),
        };
        match effect {
            Ok(Effect::Said(lines)) if console.format() == Format::Json => console.tell(&lines),
            Ok(Effect::Said(lines)) => console.show(&(), || lines)?,
            Ok(Effect::Moved) => console.remark(&format!("Now in session {}.", conversation.session)),
            Ok(Effect::Left) => return Ok(code),
            Ok(Effect::Started(started)) => {
                let shown = follow(connect().await?, Start::Submitted(started), interrupts, console);
                code = beside(&mut conversation.feed, shown).await?;
                if code == Error::Interrupted.exit_code() && !Keyboard::is_present() {
                    return Ok(code);
                }
            }
            Err(problem) if Keyboard::is_present() => console.problem(&problem),
            Err(problem) => return Err(problem.into()),
        }
    }
}

/// Here the feed only keeps the sandbox, but it must be read to notice that a daemon has gone.
async fn beside<T>(feed: &mut SessionFeed, work: impl Future<Output = T>) -> T {
    let discard = async {
        while feed.next().await.is_ok() {}
        std::future::pending().await
    };
    tokio::select! {
        done = work => done,
        never = discard => never,
    }
}

/// On a thread that nothing waits for, so that Ctrl-C can end the program.
async fn read_line() -> Result<Option<String>, Problem> {
    let (sender, line) = oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    line.await.unwrap_or_default().transpose().map_err(|error| {
        Problem::invalid(format!("cannot read standard input: {error}"))
            .hint("Give one message a line, in UTF-8.")
    })
}
