//! What the daemon tells systemd. Without systemd, none of it does anything.

use std::fmt;

use sd_notify::NotifyState;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub fn ready() {
    notify(NotifyState::Ready);
}

pub fn stopping() {
    notify(NotifyState::Stopping);
}

/// Feeds the watchdog for as long as the runtime turns and `probe` returns.
pub async fn feed_watchdog(probe: impl Fn() + Clone + Send + 'static) {
    let Some(limit) = sd_notify::watchdog_enabled() else { return };
    while tokio::task::spawn_blocking(probe.clone()).await.is_ok() {
        notify(NotifyState::Watchdog);
        tokio::time::sleep(limit / 2).await;
    }
}

fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}

/// The journal's log format: a priority, and no time, which the journal adds itself.
pub struct Journal;

impl Journal {
    /// The variable alone would not tell: children with another standard error inherit it.
    pub fn is_stderr() -> bool {
        let stream = rustix::fs::fstat(std::io::stderr()).map(|it| format!("{}:{}", it.st_dev, it.st_ino));
        stream.is_ok_and(|stream| std::env::var("JOURNAL_STREAM") == Ok(stream))
    }
}

impl<S, N> FormatEvent<S, N> for Journal
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut line: Writer, event: &Event) -> fmt::Result {
        let priority = match *event.metadata().level() {
            Level::ERROR => 3,
            Level::WARN => 4,
            Level::INFO => 6,
            Level::DEBUG | Level::TRACE => 7,
        };
        write!(line, "<{priority}>")?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
