//! `yuctl top`

mod input;
mod news;
mod window;

use std::cell::RefCell;
use std::io;
use std::process::ExitCode;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, mpsc};
use yu_proto::{Paths, Problem};

use crate::client::Client;
use crate::error::Result;
use crate::render::top::{Board, Order};
use crate::terminal::{Console, Format, now_ms};
use input::Input;
use news::News;
use window::Window;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let paths = Paths::from_env()?;
    let (board, changed) = (RefCell::default(), Notify::new());
    let mut news = News::new(Client::connect_or_start(&paths).await?, &board);
    news.refresh().await?;
    if console.format() == Format::Json || !Window::is_possible() {
        let board = board.borrow();
        console.show(board.snapshot(), || board.listing(now_ms(), console.width()))?;
        return Ok(ExitCode::SUCCESS);
    }
    // Side by side, so that a slow daemon never holds up a key.
    let (orders, ordered) = mpsc::unbounded_channel();
    tokio::select! {
        ended = interact(console, &board, &changed, orders) => Ok(ended.map_err(|error| Problem::internal(format!("cannot use the terminal: {error}")))?),
        never = news.follow(&paths, ordered, &changed) => match never {},
    }
}

/// Draws and takes keys until the user or a signal ends it.
async fn interact(
    console: &Console,
    board: &RefCell<Board>,
    changed: &Notify,
    orders: mpsc::UnboundedSender<Order>,
) -> io::Result<ExitCode> {
    let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
    let killed = |number: Signal| Ok(ExitCode::from(128 + number.as_raw() as u8));
    let (mut interrupt, mut terminate) = (listen(Signal::INT)?, listen(Signal::TERM)?);
    let (mut hang_up, mut quit) = (listen(Signal::HUP)?, listen(Signal::QUIT)?);
    let (mut resize, mut suspend) = (listen(Signal::WINCH)?, listen(Signal::TSTP)?);
    let mut window = Window::open(console)?;
    loop {
        window.draw(|size| board.borrow_mut().frame(now_ms(), size))?;
        let typed = tokio::select! {
            typed = window.read() => typed?,
            () = changed.notified() => continue,
            _ = resize.recv() => vec![Input::Redraw],
            _ = suspend.recv() => vec![Input::Suspend],
            _ = interrupt.recv() => return killed(Signal::INT),
            _ = terminate.recv() => return killed(Signal::TERM),
            _ = hang_up.recv() => return killed(Signal::HUP),
            _ = quit.recv() => return killed(Signal::QUIT),
        };
        for input in typed {
            let mut board = board.borrow_mut();
            match input {
                Input::Interrupt => return killed(Signal::INT),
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
