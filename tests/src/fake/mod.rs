//! A DeepSeek server on the loopback whose model is a script.
//!
//! DeepSeek's own `deepseek-recipe` crates validate each request, render its prompt and cut the reply
//! into chunks, so the fake refuses what the hosted API refuses. HTTP, the faults and the cache are ours,
//! and tokens are approximate: one for every four bytes.

mod account;
mod cache;
mod request;
mod respond;
mod script;
mod turn;
mod web;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::Router;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

pub use account::Account;
pub use request::Request;
pub use script::Script;
pub use turn::{Fault, Turn};

use cache::Cache;
use script::Part;

/// Serves until it is dropped.
pub struct Fake {
    url: String,
    state: Arc<State>,
    _runtime: Runtime,
}

#[derive(Default)]
struct State {
    parts: Mutex<Vec<Arc<Part>>>,
    account: Mutex<Account>,
    cache: Mutex<Cache>,
    refusals: Mutex<Vec<String>>,
    connections: AtomicUsize,
    web: Mutex<web::Web>,
}

impl Fake {
    pub fn start() -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(State::default());
        let counter = Arc::clone(&state);
        let listener = listener.tap_io(move |connection| {
            counter.connections.fetch_add(1, Relaxed);
            let _ = connection.set_nodelay(true);
        });
        let routes = Router::new()
            .route("/chat/completions", post(respond::respond))
            .route("/v1/chat/completions", post(respond::respond))
            .route("/v1/tools/{tool}", post(web::respond))
            .route("/models", get(account::models))
            .route("/user/balance", get(account::balance))
            .with_state(Arc::clone(&state));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, state, _runtime: runtime }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers the conversations in which a user message holds `task`. The newest such script wins.
    pub fn script(&self, task: &str) -> Script {
        let (script, part) = Script::new(task);
        self.state.parts.lock().push(part);
        script
    }

    /// Drops all scripts, so that thousands of tasks do not slow the server.
    pub fn forget(&self) {
        self.state.parts.lock().clear();
    }

    /// Empties the prefix cache, as a long pause would.
    pub fn expire_cache(&self) {
        *self.state.cache.lock() = Cache::default();
    }

    /// Decides what `/models` and `/user/balance` say.
    pub fn set_account(&self, account: Account) {
        *self.state.account.lock() = account;
    }

    /// How many connections clients have opened.
    pub fn connections(&self) -> usize {
        self.state.connections.load(Relaxed)
    }

    /// Why requests were refused since the last call. Scripted faults are not among them.
    pub fn take_refusals(&self) -> Vec<String> {
        std::mem::take(&mut self.state.refusals.lock())
    }
}
