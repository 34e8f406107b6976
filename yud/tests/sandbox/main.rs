//! Real commands in real sandboxes. Each test checks what the strength that it gets promises.
#![cfg(test)]

mod files;
mod fixture;
mod git;
mod network;
mod processes;
