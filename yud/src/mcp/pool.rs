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

    /// Also stops those that were started for the same workspace from another environment or definition.
    pub async fn stop(&self, server: &Server) {
        let Launch { name, root, .. } = &server.launch;
        let mut alike = self.servers.lock().clone();
        alike.retain(|other| other.launch.name == *name && other.launch.root == *root);
        for server in alike {
            server.stop().await;
        }
    }

    /// Stops the servers of worktrees that are gone, without waiting for them.
    pub fn drop_homeless(&self) {
        for server in self.servers.lock().extract_if(.., |server| !server.launch.root.exists()) {
            tokio::spawn(async move { server.stop().await });
        }
    }
}
