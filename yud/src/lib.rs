//! The daemon of yu. `docs/architecture.md` is its map.

pub mod config;

pub mod deepseek;

pub mod exec;

pub mod workspace;

pub mod tools;
