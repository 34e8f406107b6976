//! Installing a checkout's dependencies. That runs the repository's code, so it happens in the run's sandbox.

use std::path::Path;
use std::time::Duration;

use yu_proto::v1::NoticeKind;

use super::git::failure;
use crate::context::excerpt;
use crate::events::{Log, Stop};
use crate::shell::Stage;

const LIMIT: Duration = Duration::from_secs(1800);

/// For each language, the files that name its dependencies, with their commands. The first that exists decides.
const LANGUAGES: &[&[(&str, &str)]] = &[
    &[("Cargo.lock", "cargo fetch --locked")],
    &[("go.sum", "go mod download")],
    &[
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn install --frozen-lockfile"),
        ("bun.lock", "bun install --frozen-lockfile"),
        ("bun.lockb", "bun install --frozen-lockfile"),
        ("npm-shrinkwrap.json", "npm ci"),
        ("package-lock.json", "npm ci"),
    ],
    &[
        ("uv.lock", "uv sync --frozen"),
        ("poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
        ("Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
        // The test runner is often not among the requirements.
        (
            "requirements.txt",
            "python3 -m venv --system-site-packages .venv && .venv/bin/pip install -r requirements.txt",
        ),
    ],
];

/// A `configured` command must succeed. One that is only implied may not be needed, and the gate will tell.
pub async fn set_up(configured: Option<&str>, stage: &Stage, log: &Log) -> Result<(), Stop> {
    let scripts = configured.map_or_else(|| implied(&stage.spec().workspace), |script| vec![script]);
    for script in scripts.into_iter().filter(|script| !script.trim().is_empty()) {
        log.notice(NoticeKind::Info, format!("Setting up: {script}"))?;
        let (ending, output) = stage.prepare(script, LIMIT).await.map_err(failure)?;
        let trouble = format!("set-up with `{script}` failed ({ending}):\n{}", excerpt(output.trim()));
        match configured {
            _ if ending.is_success() => {}
            Some(_) => return Err(failure(trouble)),
            None => log.notice(NoticeKind::Warning, format!("Going on, although {trouble}"))?,
        }
    }
    Ok(())
}

fn implied(root: &Path) -> Vec<&'static str> {
    let chosen =
        LANGUAGES.iter().filter_map(|files| files.iter().find(|(name, _)| root.join(name).is_file()));
    chosen.map(|(_, script)| *script).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::fixture::Fixture;

    #[test]
    fn each_language_gets_the_command_of_its_first_lock_file() {
        let files =
            ["package-lock.json", "pnpm-lock.yaml", "Cargo.lock", "app/go.sum"].map(|name| (name, ""));
        assert_eq!(
            implied(&Fixture::new(&files).root),
            ["cargo fetch --locked", "pnpm install --frozen-lockfile"]
        );
    }
}
