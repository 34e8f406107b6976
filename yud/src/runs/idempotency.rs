//! Making a submission safe to repeat.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use prost::Message;
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex as Turn, OwnedMutexGuard};
use yu_proto::Problem;
use yu_proto::v1::{Caller, Event};

use super::Runs;
use crate::store::{self, Tables};

const MAX_KEY_BYTES: usize = 256;

/// The keys whose submissions are being admitted.
#[derive(Default)]
pub struct Claims(Mutex<HashMap<String, Weak<Turn<()>>>>);

impl Claims {
    fn turn(&self, key: &str) -> Arc<Turn<()>> {
        let mut turns = self.0.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(key).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(key.into(), Arc::downgrade(&turn));
        turn
    }
}

/// While this lives, other calls with its key wait.
pub(super) struct Claim {
    key: String,
    digest: String,
    /// The first event of the run that the same request has already started.
    pub earlier: Option<Event>,
    _turn: OwnedMutexGuard<()>,
}

impl Claim {
    /// Belongs in the transaction that stores the run, so that no crash can part them.
    pub fn record(&self, tables: &Tables, run: &str) -> store::Result<()> {
        tables.add_submission(&self.key, &self.digest, run)
    }
}

impl Runs {
    /// `None` without a key. `request` has had its caller taken out.
    ///
    /// Of the caller only the directory counts: a retry may come from another process, and secrets are never stored.
    pub(super) async fn claim(
        &self,
        key: &str,
        caller: &Caller,
        request: &impl Message,
    ) -> Result<Option<Claim>, Problem> {
        if key.is_empty() {
            return Ok(None);
        }
        if key.len() > MAX_KEY_BYTES {
            let cause = format!("the idempotency key is longer than {MAX_KEY_BYTES} bytes");
            return Err(Problem::invalid(cause).hint("Use a UUID."));
        }
        let hasher =
            Sha256::new_with_prefix(request.encode_length_delimited_to_vec()).chain_update(&caller.directory);
        let digest = format!("{:x}", hasher.finalize());
        let _turn = self.services.claims.turn(key).lock_owned().await;
        match self.services.store.read(|tables| tables.submission(key))? {
            Some((other, started)) if other != digest => {
                let cause = format!(
                    "the idempotency key came with another request, which started run {}",
                    started.run
                );
                Err(Problem::exists(cause).hint("Give each new request a new key."))
            }
            found => {
                Ok(Some(Claim { key: key.into(), digest, earlier: found.map(|(_, started)| started), _turn }))
            }
        }
    }
}
