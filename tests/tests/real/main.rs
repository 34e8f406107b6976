//! The real `yuctl` and `yud` with real outside programs, which `tests/real.sh` installs and puts on `PATH`.

#![allow(clippy::unwrap_used, reason = "helpers are test code too")]

mod api;
mod backends;
mod browser;
mod container;
mod disk;
mod editors;
mod gate;
mod gitea;
mod install;
mod language_servers;
mod mcp;
mod refactor;
mod systemd;
mod toolchains;

fn checkout() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
