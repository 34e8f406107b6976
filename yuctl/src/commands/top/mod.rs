//! `yuctl top`

mod input;
mod news;

use std::cell::RefCell;
use std::io;
use std::process::ExitCode;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, mpsc};
use yu_proto::{Paths, Problem};

use crate::client::connect;
use crate::error::{Error, Result};
use crate::interrupts::fatal_signal;
use crate::render::top::{Board, Order};
use crate::terminal::{Console, Format, Window, now_ms};
use input::Input;
use news::News;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let paths = Paths::from_env()?;
    let (board, changed) = (RefCell::default(), Notify::new());
    let mut news = News::new(connect().await?, &board);
    news.refresh().await?;
    if console.format() == Format::Json || !Window::is_possible() {
        let board = board.borrow();
        console.show(&board.record(), || board.listing(now_ms(), console.width()))?;
        return Ok(ExitCode::SUCCESS);
    }
    // Side by side, so that a slow daemon never holds up a key.
    let ((orders, ordered), killed) = (mpsc::unbounded_channel(), fatal_signal()?);
    tokio::select! {
        ended = interact(console, &board, &changed, orders) => Ok(ended.map_err(|error| Problem::internal(format!("cannot use the terminal: {error}")))?),
        code = killed => Ok(code),
        never = news.follow(&paths, ordered, &changed) => match never {},
    }
}

/// Draws and takes keys until the user ends it.
async fn interact(
    console: &Console,
    board: &RefCell<Board>,
    changed: &Notify,
    orders: mpsc::UnboundedSender<Order>,
) -> io::Result<ExitCode> {
    let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
    let (mut resize, mut suspend) = (listen(Signal::WINCH)?, listen(Signal::TSTP)?);
    let mut window = Window::open(console)?;
    loop {
        window.draw(|size| board.borrow_mut().frame(now_ms(), size))?;
        let typed = tokio::select! {
            typed = window.read() => input::parse(&typed?),
            () = changed.notified() => continue,
            _ = resize.recv() => vec![Input::Redraw],
            _ = suspend.recv() => vec![Input::Suspend],
        };
        for input in typed {
            let mut board = board.borrow_mut();
            match input {
                Input::Interrupt => return Ok(Error::Interrupted.exit_code()),
                Input::Suspend => window.suspend()?,
                Input::Redraw => window.forget(),
                Input::Key(key) => match board.press(key, window.size()) {
                    Some(Order::Quit) => return Ok(ExitCode::SUCCESS),
                    Some(order) => drop(orders.send(order)),
                    // What was typed or pasted before a question could be seen is no answer to it.
                    None if board.has_dialog() => break,
                    None => {}
                },
            }
        }
    }
}
