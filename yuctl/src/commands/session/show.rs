//! `yuctl session show`

use yu_proto::v1::{RunState, WatchSessionRequest};

use crate::error::Result;
use crate::follow::follow_session;
use crate::interrupts::Interrupts;
use crate::render::session;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Show {
    #[command(flatten)]
    session: super::Id,
    /// Then show its runs as they happen, until Ctrl-C
    #[arg(short, long)]
    follow: bool,
}

impl Show {
    pub async fn execute(self, console: &Console) -> Result<()> {
        let mut client = super::connect().await?;
        let mut live = None;
        if self.follow {
            let request = WatchSessionRequest { session: self.session.id.clone(), ..Default::default() };
            live = Some((client.clone().watch_session(request).await?, Interrupts::listen()?));
        }
        let (found, mut remarks) = client.session(&self.session.id).await?;
        if self.follow {
            // The feed tells an active run from its start.
            let mut active = client.runs_of(&found.session, 0).await?;
            active.retain(|run| run.state() != RunState::Parked);
            remarks.retain(|remark| active.iter().all(|run| run.run != remark.run));
        }
        console.show(&found, || session::heading(&found, console.width()))?;
        console.show_all(&remarks, || session::conversation(&remarks, console.width()))?;
        let Some((feed, interrupts)) = live else { return Ok(()) };
        follow_session(feed, interrupts, console).await
    }
}
