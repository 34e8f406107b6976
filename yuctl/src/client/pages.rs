//! The lists that commands need whole.

use yu_proto::Problem;
use yu_proto::v1::{ListPoolsRequest, ListRunsRequest, Pool, Run};

use super::Client;

impl Client {
    /// The active runs and the newest `ended` others, oldest first.
    pub async fn all_runs(&mut self, ended: u32) -> Result<Vec<Run>, Problem> {
        let list = |client: Self, request| async move { client.runs().list_runs(request).await };
        let (mut runs, mut page_token) = (Vec::new(), String::new());
        loop {
            let page = self.call(ListRunsRequest { ended, page_size: 0, page_token }, list).await?;
            runs.extend(page.runs);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(runs);
            }
        }
    }

    pub async fn pools(&mut self) -> Result<Vec<Pool>, Problem> {
        let list = |client: Self, request| async move { client.sessions().list_pools(request).await };
        let (mut pools, mut page_token) = (Vec::new(), String::new());
        loop {
            let page = self.call(ListPoolsRequest { page_size: 0, page_token }, list).await?;
            pools.extend(page.pools);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(pools);
            }
        }
    }
}
