//! The MCP servers that all runs share.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Server;
use super::launch::Launch;

/// Beyond this many, those that neither run nor are held are forgotten, with their last errors.
const REMEMBERED: usize = 256;

pub struct Pool {
    /// Holds each server's private folder.
    scratch: PathBuf,
    servers: Mutex<Vec<Arc<Server>>>,
}

impl Pool {
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, servers: Mutex::default() }
    }

    pub(super) fn get(&self, launch: Launch) -> Arc<Server> {
        let mut servers = self.servers.lock();
        if let Some(known) = servers.iter().find(|server| server.launch == launch) {
            return Arc::clone(known);
        }
        if servers.len() >= REMEMBERED {
            servers.retain(|server| Arc::strong_count(server) > 1);
        }
        let server = Arc::new(Server::new(launch, self.scratch.clone()));
        servers.push(Arc::clone(&server));
        server
    }
}
