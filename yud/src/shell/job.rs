//! One command, and what it has printed.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::SetOnce;

use crate::context::{Condensed, Digest, condense, may_condense};
use crate::exec::{Command, ExecError, Exit, Handle, Sandbox};

/// Output beyond this reaches the digest, but cannot be read again.
pub const MAX_LOG_BYTES: usize = 32 << 20;
/// More than this at once is only bounded, since condensing holds it in memory.
const MAX_CONDENSED_BYTES: usize = 8 << 20;
const IN_MEMORY_BYTES: usize = 8 << 10;
const READ_BYTES: usize = 64 << 10;
/// A pipe holds at most 1 MiB unless root raised the limit.
const READS_TO_EMPTY_A_PIPE: usize = (1 << 20) / READ_BYTES;

pub struct Job {
    pub number: u64,
    handle: Handle,
    /// Where the command started, if its output may be condensed.
    condensed_in: Option<PathBuf>,
    output: Mutex<Output>,
    /// Set once all that the shell printed is in `output`.
    exit: SetOnce<Exit>,
}

struct Output {
    unread: Digest,
    log: SpooledTempFile,
    bytes: usize,
    /// The bytes and the lines that were digested before.
    taken: (usize, usize),
}

impl Job {
    pub(super) async fn spawn(
        number: u64,
        sandbox: &Sandbox,
        command: Command,
        scratch: &Path,
    ) -> Result<Arc<Self>, ExecError> {
        let condensed_in = may_condense(&command.script).then(|| command.directory.clone());
        let process = sandbox.spawn(command).await?;
        let log = tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, scratch);
        let output = Mutex::new(Output { unread: Digest::default(), log, bytes: 0, taken: (0, 0) });
        let job =
            Arc::new(Self { number, handle: process.handle, condensed_in, output, exit: SetOnce::new() });
        tokio::spawn(Arc::clone(&job).pump(process.output));
        Ok(job)
    }

    pub async fn wait(&self) -> Exit {
        *self.exit.wait().await
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit.get().copied()
    }

    pub fn left_processes(&self) -> bool {
        self.handle.left_processes()
    }

    pub async fn kill(&self) -> Exit {
        self.handle.kill();
        self.wait().await
    }

    /// The digest of what was printed since the last call.
    pub fn take_output(&self) -> String {
        let mut output = self.output.lock();
        let rest = format!(
            r#"For more: use job_output {{"job": {}, "offset": LINE}} or "pattern": REGEX."#,
            self.number
        );
        let (unread, job, before) = (std::mem::take(&mut output.unread), self.number, output.taken.1);
        let lines = unread.lines();
        let text = match self.condensed_in.as_deref().and_then(|directory| output.condense(directory)) {
            None => unread.finish(&rest),
            Some(condensed) => {
                let (left_out, offset) = (condensed.left_out(), before + 1);
                let text = Digest::condensed(before, condensed).finish(&rest);
                format!(
                    "{text}\n[Left out: {left_out}. All: use job_output {{\"job\": {job}, \"offset\": {offset}}}]"
                )
            }
        };
        (output.unread, output.taken) = (Digest::after(lines), (output.bytes, lines));
        text
    }

    /// Visits the kept lines from the first, until `visit` returns false.
    pub fn read_log(&self, mut visit: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        let mut output = self.output.lock();
        output.log.rewind()?;
        for line in BufReader::new(&mut output.log).split(b'\n') {
            if !visit(&line?) {
                break;
            }
        }
        Ok(())
    }

    pub fn is_log_whole(&self) -> bool {
        self.output.lock().bytes <= MAX_LOG_BYTES
    }

    async fn pump(self: Arc<Self>, mut pipe: pipe::Receiver) {
        let mut bytes = vec![0; READ_BYTES];
        let exit = loop {
            tokio::select! {
                exit = self.handle.wait() => break exit,
                read = pipe.read(&mut bytes) => match read {
                    Ok(length @ 1..) => self.record(&bytes[..length]),
                    Ok(0) | Err(_) => break self.handle.wait().await,
                },
            }
        };
        // What the shell wrote is in the pipe by now, though the runtime may not have heard of it yet.
        for _ in 0..READS_TO_EMPTY_A_PIPE {
            let Ok(length @ 1..) = rustix::io::read(&pipe, &mut bytes[..]) else { break };
            self.record(&bytes[..length]);
        }
        let _ = self.exit.set(exit);
        drop((self, bytes));
        // A server that the command left running would die of a closed pipe.
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }

    fn record(&self, bytes: &[u8]) {
        let Output { unread, log, bytes: total, .. } = &mut *self.output.lock();
        unread.push(bytes);
        let kept = &bytes[..bytes.len().min(MAX_LOG_BYTES.saturating_sub(*total))];
        let written = kept.is_empty() || log.seek(SeekFrom::End(0)).and_then(|_| log.write_all(kept)).is_ok();
        // A full disk ends the log as the limit does.
        *total = if written { total.saturating_add(bytes.len()) } else { usize::MAX };
    }
}

impl Output {
    fn condense(&mut self, directory: &Path) -> Option<Condensed> {
        if self.bytes > MAX_LOG_BYTES || self.bytes - self.taken.0 > MAX_CONDENSED_BYTES {
            return None;
        }
        let mut unread = Vec::new();
        self.log
            .seek(SeekFrom::Start(self.taken.0 as u64))
            .and_then(|_| self.log.read_to_end(&mut unread))
            .ok()?;
        condense(&unread, directory)
    }
}
