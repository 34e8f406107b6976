//! Builds the programs under test: cargo offers a test only the programs of its own package.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

/// Names a `yuctl` to use instead of building one.
pub const PREBUILT: &str = "YU_TEST_YUCTL";

/// The path of an up-to-date `yuctl`, which has `yud` beside it.
pub fn yuctl() -> &'static Path {
    static YUCTL: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::var_os(PREBUILT).map_or_else(build, Into::into));
    &YUCTL
}

pub fn yud() -> PathBuf {
    yuctl().with_file_name("yud")
}

fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["build", "--message-format=json-render-diagnostics"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    if std::env::current_exe().unwrap().parent().is_some_and(|folder| folder.ends_with("deps")) {
        // Naming a test gives the dependencies the features that `cargo test` has just built them with.
        cargo.args(["--quiet", "--workspace", "--bins", "--test", "e2e"]);
    } else {
        cargo.args(["--package", "yud", "--package", "yuctl"]);
    }
    // Build scripts watch these, and would run again if they saw this package's.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    let built = cargo.stderr(Stdio::inherit()).output().expect("cargo starts");
    assert!(built.status.success(), "the programs did not build");
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
    let mut programs = messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    programs.find(|program| program.ends_with("yuctl")).expect("cargo names yuctl")
}
