//! The language servers that all runs share.

use std::collections::VecDeque;
use std::path::PathBuf;

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedSender, error::SendError, unbounded_channel};

use super::launch::Launch;
use super::server::{Job, Server};
use crate::store;

/// A server can take gigabytes. Beyond this many, the least recently used ends once its jobs are done.
const MAX_SERVERS: usize = 8;

pub struct Pool {
    /// Holds each server's private folder.
    scratch: PathBuf,
    /// The most recently used first.
    servers: Mutex<VecDeque<(Launch, UnboundedSender<Job>)>>,
}

impl Pool {
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, servers: Mutex::default() }
    }

    /// Queues the job, and starts its server if need be. Never waits.
    pub(super) fn submit(&self, launch: &Launch, job: Job) {
        let mut servers = self.servers.lock();
        let known = servers.iter().position(|(known, _)| known.is_like(launch));
        let sent = match known.and_then(|position| servers.remove(position)) {
            Some((_, jobs)) => jobs.send(job).map(|()| jobs),
            None => Err(SendError(job)),
        };
        let jobs = sent.unwrap_or_else(|SendError(job)| self.start(launch, job));
        servers.retain(|(_, jobs)| !jobs.is_closed());
        servers.push_front((launch.clone(), jobs));
        servers.truncate(MAX_SERVERS);
    }

    fn start(&self, launch: &Launch, first: Job) -> UnboundedSender<Job> {
        let (jobs, queue) = unbounded_channel();
        tokio::spawn(Server::new(launch.clone(), self.scratch.join(store::new_id())).serve(first, queue));
        jobs
    }
}
