//! Keeps the board up to date, and carries its orders to the daemon.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, mpsc};
use yu_proto::v1::{CancelRequest, CatchUpRequest, ListApprovalsRequest, ListPoolsRequest, ListRunsRequest};
use yu_proto::{Paths, Problem};

use crate::client::{Client, stats_request};
use crate::render::text::Line;
use crate::render::top::{Accounts, Board, Order, Snapshot};
use crate::render::{approval, theme};

const ENDED_RUNS: u32 = 20;
const REFRESH: Duration = Duration::from_secs(1);
const REFRESH_OF_OPEN_RUN: Duration = Duration::from_millis(250);
/// Sums take the daemon longest, so they are asked for only when a run has spent something, or this seldom.
const REFRESH_OF_ACCOUNTS: Duration = Duration::from_secs(60);

/// It avoids `Client::call`, which would start a daemon that the user has just stopped.
pub struct News<'a> {
    client: Client,
    board: &'a RefCell<Board>,
    /// When the accounts were read, and the tokens that the listed runs had used by then.
    counted: Option<(Instant, u64)>,
}

impl<'a> News<'a> {
    pub fn new(client: Client, board: &'a RefCell<Board>) -> Self {
        Self { client, board, counted: None }
    }

    pub async fn follow(
        mut self,
        paths: &Paths,
        mut orders: mpsc::UnboundedReceiver<Order>,
        changed: &Notify,
    ) -> Infallible {
        loop {
            let pause = if self.board.borrow().has_run_open() { REFRESH_OF_OPEN_RUN } else { REFRESH };
            if let Ok(Some(order)) = tokio::time::timeout(pause, orders.recv()).await {
                let told = self.obey(order).await;
                let told = told.unwrap_or_else(|problem| Some(Line::styled(&problem.cause, theme::BAD)));
                told.into_iter().for_each(|message| self.board.borrow_mut().tell(message));
            }
            if self.refresh().await.is_err()
                && let Err(problem) = self.reconnect(paths).await
            {
                self.board.borrow_mut().lose_touch(problem.cause);
            }
            changed.notify_one();
        }
    }

    pub async fn refresh(&mut self) -> Result<(), Problem> {
        let listed = ListRunsRequest { ended: ENDED_RUNS, page_size: u32::MAX, ..ListRunsRequest::default() };
        let runs = self.client.runs().list_runs(listed).await?.into_inner().runs;
        let approvals =
            self.client.approvals().list_approvals(ListApprovalsRequest {}).await?.into_inner().approvals;
        let tokens = runs.iter().filter_map(|run| run.usage).map(|usage| usage.hit + usage.miss).sum();
        let accounts = match self.counted {
            Some((time, counted)) if counted == tokens && time.elapsed() < REFRESH_OF_ACCOUNTS => {
                self.board.borrow().snapshot().accounts.clone()
            }
            _ => self.accounts().await.inspect(|_| self.counted = Some((Instant::now(), tokens)))?,
        };
        self.board.borrow_mut().update(Snapshot { runs, approvals, accounts });

        let after_seq = self.board.borrow().cursors();
        let mut events = self.client.traces().catch_up(CatchUpRequest { after_seq }).await?.into_inner();
        while let Some(response) = events.message().await? {
            response.event.into_iter().for_each(|event| self.board.borrow_mut().event(event));
        }
        Ok(())
    }

    async fn accounts(&self) -> Result<Accounts, Problem> {
        let stats = self.client.stats().get_stats(stats_request(1)).await?.into_inner();
        let pools = self.client.sessions().list_pools(ListPoolsRequest::default()).await?.into_inner().pools;
        Ok(Accounts {
            pools,
            today: stats.today.unwrap_or_default(),
            this_month: stats.this_month.unwrap_or_default(),
        })
    }

    async fn reconnect(&mut self, paths: &Paths) -> Result<(), Problem> {
        let absent = || Problem::unavailable("the daemon is not running; waiting for it");
        self.client = Client::connect(paths).await?.ok_or_else(absent)?;
        self.refresh().await
    }

    async fn obey(&self, order: Order) -> Result<Option<Line>, Problem> {
        match order {
            Order::Quit | Order::Refresh => Ok(None),
            Order::Cancel(run) => {
                let run = self.client.runs().cancel(CancelRequest { run }).await?.into_inner().run;
                Ok(run.map(|run| {
                    Line::plain(&format!("Run {} has ended: ", run.run)).then(&theme::state(&run))
                }))
            }
            Order::Decide(request) => {
                let decision = request.decision();
                self.client.approvals().decide(request).await?;
                Ok(Some(approval::decision(decision)))
            }
        }
    }
}
