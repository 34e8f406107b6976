//! The daemon of yu. `docs/architecture.md` is its map.
//!
//! The modules are listed from the top floor down. Imports go down or sideways, never up.

pub mod daemon;
pub mod doctor;
mod rpc;

mod runs;

mod ship;
mod task;
mod team;

mod agent;

mod code;
mod context;
mod forge;
mod knowledge;
mod mcp;
mod memory;
mod pool;
mod profile;
mod shell;
mod tools;
mod verify;
mod webhooks;

mod deepseek;
pub mod exec;
pub mod workspace;

pub mod config;
mod events;
#[cfg(test)]
mod fuzz;
mod policy;
pub mod secrets;
mod shorten;
mod store;
pub mod systemd;
