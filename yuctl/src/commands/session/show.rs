//! `yuctl session show`

use yu_proto::v1::WatchSessionRequest;

use crate::client::connect;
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
        let mut client = connect().await?;
        let (live, (found, remarks)) = if self.follow {
            let request = WatchSessionRequest { session: self.session.id.clone(), ..Default::default() };
            let live = (client.clone().watch_session(request).await?, Interrupts::listen()?);
            (Some(live), client.settled_session(&self.session.id).await?)
        } else {
            (None, client.session(&self.session.id).await?)
        };
        console.show(&found, || session::heading(&found, console.width()))?;
        console.show_all(&remarks, || session::conversation(&remarks, console.width()))?;
        let Some((feed, interrupts)) = live else { return Ok(()) };
        follow_session(feed, interrupts, console).await
    }
}
