//! Sending what is in the outbox, signed as <https://www.standardwebhooks.com> describes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hmac::{Hmac, Mac};
use reqwest::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use sha2::Sha256;
use tokio::time::sleep;

use super::Outbox;
use crate::config::Environment;
use crate::deepseek::Route;
use crate::store::{self, Delivery};

const ANSWER_LIMIT: Duration = Duration::from_secs(15);
/// After each failure in turn. Together they are about two days.
const PAUSE_SECONDS: [i64; 11] = [1, 5, 30, 120, 600, 1800, 3600, 10_800, 28_800, 43_200, 86_400];
/// After the database has failed, as it does on a full disk.
const STORE_PAUSE: Duration = Duration::from_secs(60);

impl Outbox {
    pub(super) async fn deliver(self: Arc<Self>) {
        while let Err(error) = self.deliver_as_due().await {
            tracing::warn!(%error, "cannot use the webhooks' outbox");
            sleep(STORE_PAUSE).await;
        }
    }

    /// Each webhook gets one message at a time, and a slow one holds up no other. No timer runs while none waits.
    async fn deliver_as_due(&self) -> store::Result<()> {
        let (mut attempts, mut busy) = (FuturesUnordered::new(), HashSet::new());
        loop {
            let (next, now) = (self.store.read(|tables| tables.next_deliveries())?, store::now_ms());
            let (due, later): (Vec<_>, _) = next.into_iter().partition(|delivery| delivery.due_ms <= now);
            attempts
                .extend(due.into_iter().filter(|it| busy.insert(it.hook.clone())).map(|it| self.attempt(it)));
            let wait_ms = later.iter().map(|delivery| delivery.due_ms.abs_diff(now)).min();
            tokio::select! {
                Some(hook) = attempts.next() => drop(busy.remove(&hook?)),
                () = sleep(Duration::from_millis(wait_ms.unwrap_or_default())), if wait_ms.is_some() => {}
                () = self.added.notified() => {}
            }
        }
    }

    /// Gives back the webhook's name.
    async fn attempt(&self, mut delivery: Delivery) -> store::Result<String> {
        let pause = self.send(&delivery).await.err().and_then(|error| {
            let pause = PAUSE_SECONDS.get(delivery.failures as usize);
            let Delivery { hook, id, .. } = &delivery;
            tracing::warn!(hook, id, given_up = pause.is_none(), "a webhook failed: {error:#}");
            pause
        });
        self.store.write(|tables| match pause {
            Some(seconds) => {
                delivery.failures += 1;
                delivery.due_ms = store::now_ms() + seconds * 1000;
                tables.save_delivery(&delivery)
            }
            None => tables.remove_delivery(&delivery),
        })?;
        Ok(delivery.hook)
    }

    /// A webhook that the user has removed is owed nothing.
    async fn send(&self, Delivery { id, hook, run, body, .. }: &Delivery) -> anyhow::Result<()> {
        let hooks = self.hooks().context("config.toml is faulty")?;
        let Some(hook) = hooks.get(hook) else { return Ok(()) };
        // The proxy and the certificates are those of the run's client.
        let variables = self.store.read(|tables| tables.order(run))?.map(|order| order.caller.environment);
        let environment: Environment = variables
            .into_iter()
            .flatten()
            .flat_map(|(name, value)| Some((name, String::from_utf8(value).ok()?)))
            .collect();
        let client = Route::to(&hook.url.0, &environment)?.connect().await?;
        let timestamp = store::now_ms() / 1000;
        let request = client
            .post(hook.url.0.clone())
            .timeout(ANSWER_LIMIT)
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature(hook.secret.expose_secret(), id, timestamp, body)?);
        let status = request.body(body.clone()).send().await.map_err(reqwest::Error::without_url)?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }
}

fn signature(key: &[u8], id: &str, timestamp: i64, body: &str) -> anyhow::Result<String> {
    let signed = Hmac::<Sha256>::new_from_slice(key)?.chain_update(format!("{id}.{timestamp}.{body}"));
    Ok(format!("v1,{}", STANDARD.encode(signed.finalize().into_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example that the standard's own libraries are tested with.
    #[test]
    fn the_signature_is_the_standards() {
        let key = STANDARD.decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        let signature =
            signature(&key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, r#"{"test": 2432232314}"#);
        assert_eq!(signature.unwrap(), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
}
