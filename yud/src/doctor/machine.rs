//! What this machine offers a run's commands.

use yu_proto::{Paths, Problem};

use super::{Finding, in_time};
use crate::config::{Environment, LanguageServer, Settings};
use crate::exec::{self, Command, ExecError, Exit, Lent, Sandbox, Spec, Stdin};

const SANDBOX_REMEDY: &str =
    "Check that bash is on PATH and that the `sandbox` settings are right; `--sandbox off` runs without one.";

/// Runs a command that does nothing, in an empty workspace.
pub async fn sandbox(paths: &Paths, settings: &Settings, environment: &Environment) -> Finding {
    let made = tempfile::Builder::new().prefix("yu-doctor-").tempdir().and_then(|folder| {
        let workspace = folder.path().canonicalize()?.join("workspace");
        std::fs::create_dir(&workspace).map(|()| (folder, workspace))
    });
    let (folder, workspace) = made.map_err(|error| {
        Problem::internal(format!("cannot make a temporary folder: {error}"))
            .hint("Set TMPDIR to a folder that has room.")
    })?;
    let sandbox = Sandbox::new(Spec {
        program: "/proc/self/exe".into(),
        mode: settings.sandbox,
        container: settings.container.clone(),
        workspace,
        stand_in: None,
        lent: Lent::default(),
        git_dirs: Vec::new(),
        environment: environment.without_secrets(&settings.keep_env),
        umask: None,
        scratch: folder.path().join("scratch"),
        homes: folder.path().join("homes"),
        hidden: [&paths.config, &paths.state, &paths.cache].map(Clone::clone).into(),
        readable: settings.readable.clone(),
        writable: settings.writable.clone(),
    });
    let tried = async {
        let tried = try_out(&sandbox).await;
        sandbox.close().await;
        tried.map_err(|error| Problem::internal(error.to_string()).hint(SANDBOX_REMEDY))
    };
    let finding = in_time(tried, SANDBOX_REMEDY).await;
    let _ = exec::remove_folder(folder.path());
    finding
}

async fn try_out(sandbox: &Sandbox) -> Result<String, ExecError> {
    let directory = sandbox.spec().workspace.clone();
    let process = sandbox
        .spawn(Command { script: "true".into(), directory, network: false, stdin: Stdin::Null })
        .await?;
    match process.handle.wait().await {
        Exit::Code(0) => Ok(sandbox.strength().await?.to_string()),
        Exit::Code(code) => Err(ExecError::Start(format!("`true` exited with {code}"))),
        Exit::Signal(signal) => Err(ExecError::Start(format!("`true` got signal {signal}"))),
    }
}

pub fn git(environment: &Environment) -> Finding {
    let git = environment.find_program("git").ok_or_else(|| {
        Problem::not_found("git is not on PATH").hint("Install git: the model's commands rely on it.")
    })?;
    Ok(git.display().to_string())
}

/// Runs do without those that are missing, so this cannot fail.
pub fn language_servers(settings: &Settings, environment: &Environment) -> String {
    let describe = |(name, server): (String, LanguageServer)| {
        let program = server.command.first().and_then(|program| environment.find_program(program));
        format!("{name}: {}", program.map_or("not on PATH (optional)".into(), |it| it.display().to_string()))
    };
    let lines: Vec<_> = settings.language_servers.enabled().into_iter().map(describe).collect();
    if lines.is_empty() { "all are turned off".into() } else { lines.join("\n") }
}
