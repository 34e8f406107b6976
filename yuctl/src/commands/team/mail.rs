//! `yuctl team send` and `yuctl team tail`

use yu_proto::v1::{SendMailRequest, WatchMailRequest};

use super::Name;
use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::standing;
use crate::render::text::Line;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Send {
    #[command(flatten)]
    name: Name,
    /// A member's name, or `all`
    member: String,
    /// What to say
    #[arg(required = true)]
    text: Vec<String>,
}

impl Send {
    pub async fn execute(self, console: &Console) -> Result<()> {
        let (team, caller) = (self.name.team, Some(caller::without_directory()));
        let request = SendMailRequest { team, to: self.member, text: self.text.join(" "), caller };
        let mut client = connect().await?;
        let sent = call!(client, teams.send_mail(request)).await?;
        let (mail, team) = (sent.mail.unwrap_or_default(), sent.team.unwrap_or_default());
        console.show(&mail, || vec![Line::plain(&format!("Sent to {}.", mail.to))])?;
        console.tell(&standing::obstacles(&team, console.width()));
        console.remark(&format!("`yuctl team tail {}` shows the answers.", team.name));
        Ok(())
    }
}

#[derive(Debug, PartialEq, clap::Args)]
pub struct Tail {
    #[command(flatten)]
    name: Name,
    /// Stop after the mail so far, instead of following it until the team is shut down
    #[arg(long)]
    no_follow: bool,
}

impl Tail {
    pub async fn execute(self, console: &Console) -> Result<()> {
        let request =
            WatchMailRequest { team: self.name.team, follow: !self.no_follow, ..Default::default() };
        connect()
            .await?
            .watch_mail(request, |mail| console.show(mail, || standing::mail(mail, console.width())))
            .await
    }
}
