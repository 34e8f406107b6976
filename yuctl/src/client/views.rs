//! The calls of `trace` and `top`. None of them starts a daemon.

use tonic::transport::Channel;
use yu_proto::v1::stats_service_client::StatsServiceClient;
use yu_proto::v1::trace_service_client::TraceServiceClient;
use yu_proto::v1::{GetStatsRequest, ListPoolsRequest};
use yu_proto::{MAX_MESSAGE_BYTES, Problem};

use super::Client;
use crate::render::top::Accounts;

impl Client {
    pub fn traces(&self) -> TraceServiceClient<Channel> {
        TraceServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub async fn accounts(&self) -> Result<Accounts, Problem> {
        let request = GetStatsRequest { days: 1, time_zone: std::env::var("TZ").unwrap_or_default() };
        let stats = StatsServiceClient::new(self.channel.clone()).get_stats(request).await?.into_inner();
        let pools = self.sessions().list_pools(ListPoolsRequest::default()).await?;
        let (today, this_month) = (stats.today.unwrap_or_default(), stats.this_month.unwrap_or_default());
        Ok(Accounts { pools: pools.into_inner().pools, today, this_month })
    }
}
