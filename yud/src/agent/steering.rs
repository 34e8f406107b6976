//! Words that the user adds while a run works.

use parking_lot::Mutex;

use crate::store::{self, Store};

/// A run's stored steering, and whether the run can still hear more.
pub struct Steering {
    store: Store,
    run: String,
    closed: Mutex<bool>,
}

impl Steering {
    pub fn new(store: Store, run: String) -> Self {
        Self { store, run, closed: Mutex::new(false) }
    }

    /// False if the run has finished, and will never hear it.
    pub fn send(&self, text: &str) -> store::Result<bool> {
        let closed = self.closed.lock();
        if !*closed {
            self.store.write(|tables| tables.add_steering(&self.run, text))?;
        }
        Ok(!*closed)
    }

    /// Lets the run finish, unless there are words that it has not heard.
    pub fn close(&self) -> store::Result<bool> {
        let mut closed = self.closed.lock();
        *closed = self.store.read(|tables| tables.steering(&self.run))?.is_none();
        Ok(*closed)
    }
}
