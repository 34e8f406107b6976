//! Real commands in real sandboxes. Each test checks what the strength that it gets promises.
#![cfg(test)]

mod copies;
mod files;
mod fixture;
mod git;
mod network;
mod processes;
