//! A team's mail, across broken connections and daemon restarts.

use yu_proto::v1::{Mail, WatchMailRequest};

use super::feed::{BACKOFF, MAX_BREAKS};
use super::{Client, call, is_broken};
use crate::error::Result;

impl Client {
    /// Shows each mail once, also across a crash of the daemon.
    pub async fn watch_mail(
        mut self,
        mut request: WatchMailRequest,
        show: impl Fn(&Mail) -> Result<()>,
    ) -> Result<()> {
        let mut breaks = 0;
        loop {
            let mut stream = call!(self, teams.watch_mail(request.clone())).await?;
            let status = loop {
                match stream.message().await {
                    Ok(None) => return Ok(()),
                    Ok(Some(response)) => {
                        let mail = response.mail.unwrap_or_default();
                        show(&mail)?;
                        (request.team, request.after_seq, breaks) = (mail.team, mail.seq, 0);
                    }
                    Err(status) => break status,
                }
            };
            if !is_broken(&status) || breaks == MAX_BREAKS {
                return Err(self.explain(status).into());
            }
            tokio::time::sleep(BACKOFF * breaks).await;
            breaks += 1;
            self = Self::connect_or_start(&self.paths).await?;
            // A restarted daemon has no key, so the team goes on with this client's.
            request.caller = Some(crate::caller::without_directory());
        }
    }
}
