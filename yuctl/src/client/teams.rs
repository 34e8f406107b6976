//! The calls on standing teams.

use tonic::transport::Channel;
use tonic::{Response, Status};
use yu_proto::v1::team_service_client::TeamServiceClient;
use yu_proto::v1::{Mail, WatchMailRequest};
use yu_proto::{MAX_MESSAGE_BYTES, Problem};

use super::feed::{BACKOFF, MAX_BREAKS};
use super::{Client, is_broken};
use crate::error::Result;

type Teams = TeamServiceClient<Channel>;

impl Client {
    /// Like `call`, for a method of the team service.
    pub async fn call_teams<Q: Clone, A, F>(
        &mut self,
        request: Q,
        method: impl Fn(Teams, Q) -> F,
    ) -> Result<A, Problem>
    where
        F: Future<Output = Result<Response<A>, Status>>,
    {
        let teams = |client: Self| Teams::new(client.channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        self.call(request, |client, request| method(teams(client), request)).await
    }

    /// Shows each mail once, also across a crash of the daemon.
    pub async fn watch_mail(
        mut self,
        mut request: WatchMailRequest,
        show: impl Fn(&Mail) -> Result<()>,
    ) -> Result<()> {
        let watch = |mut teams: Teams, request| async move { teams.watch_mail(request).await };
        let mut breaks = 0;
        loop {
            let mut stream = self.call_teams(request.clone(), watch).await?;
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
