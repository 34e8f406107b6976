//! Waiting for what is typed, without a thread.

use std::io;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::stdin;
use tokio::net::unix::pipe;

pub struct Keys(pipe::Receiver);

impl Keys {
    pub fn open() -> io::Result<Self> {
        pipe::Receiver::from_owned_fd_unchecked(stdin().try_clone_to_owned()?).map(Self)
    }

    /// At least one byte; the end of input is an error. Safe to cancel.
    pub async fn read<'a>(&self, bytes: &'a mut [u8]) -> io::Result<&'a [u8]> {
        // The shell shares this descriptor, so it stays blocking, and is read only when input is there.
        let mut read = || match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()))?
        {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => Ok(rustix::io::read(&self.0, &mut *bytes)?),
        };
        loop {
            self.0.readable().await?;
            match self.0.try_io(&mut read) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                length => return Ok(&bytes[..length?]),
            }
        }
    }
}
