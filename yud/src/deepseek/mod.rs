//! The one door to the model: streamed Chat Completions, from DeepSeek or a server like it.
//!
//! [`Client::complete`] repeats what fails in passing and pays for each attempt. A reply that the
//! model itself got wrong comes back with a [`Flaw`], because correcting it changes the conversation.

mod account;
mod assembly;
mod attempt;
mod chunk;
mod client;
mod endpoint;
mod error;
mod failure;
mod flaw;
mod leak;
mod message;
mod picture;
mod repetition;
mod request;
mod route;
mod throttle;
mod web;

use std::time::Duration;

use yu_proto::v1::Usage;

pub use client::Client;
pub use endpoint::Endpoint;
pub use error::ApiError;
pub use flaw::Flaw;
pub use message::{Call, Message, Transcript};
pub use picture::{MAX_PICTURES, Picture, weight};
pub use request::{Request, larger_budget};
pub use route::{Route, is_loopback};
pub use web::{Address, Query, Web};

/// What happens while a request is under way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Progress<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// The request will be sent again, and what was streamed so far is void. `attempt` counts from 1.
    Retry {
        attempt: u32,
        delay: Duration,
        cause: &'a str,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    /// Exactly what the model said, up to any tool markup that leaked into it.
    pub content: String,
    pub reasoning: String,
    /// Empty when there is a flaw. Ids are unique; arguments may still be invalid JSON.
    pub calls: Vec<Call>,
    /// Of the attempt that gave this reply, which is already on the bill.
    pub usage: Usage,
    pub flaw: Option<Flaw>,
}

type OnProgress<'a> = &'a mut (dyn FnMut(Progress<'_>) + Send);
