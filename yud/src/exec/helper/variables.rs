//! The environment that commands get.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use crate::config::Environment;
use crate::exec::confine::Overrides;
use crate::exec::confine::lend::Relocation;
use crate::exec::{Mode, Spec};

/// Nobody is there to page, edit or answer, and Python's bytecode would look like a change.
const UNATTENDED: &[(&str, &str)] = &[
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("TERM", "dumb"),
];

/// These change how the shell behaves, or bring colours back.
const OF_THE_TERMINAL: &[&str] =
    &["BASHOPTS", "BASH_ENV", "CDPATH", "CLICOLOR_FORCE", "ENV", "FORCE_COLOR", "OLDPWD", "SHELLOPTS"];

/// Git sets these for a hook or an alias, and would follow them to another repository.
const OF_ANOTHER_REPOSITORY: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// systemd sets these for one process, here a client that is itself a service.
const OF_A_SERVICE: &[&str] =
    &["LISTEN_FDNAMES", "LISTEN_FDS", "LISTEN_PID", "NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"];

/// An outer make sets these, and they can have an inner one skip its recipes or ignore their failures.
const OF_ANOTHER_MAKE: &[&str] = &["GNUMAKEFLAGS", "MAKEFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "MFLAGS"];

/// These name what a confined command cannot reach.
const OF_THE_HOST: &[&str] = &[
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "GIT_ASKPASS",
    "GPG_AGENT_INFO",
    "GPG_TTY",
    "SSH_AGENT_PID",
    "SSH_ASKPASS",
    "SSH_AUTH_SOCK",
    "TEMP",
    "TMP",
    "TMUX",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
];

pub fn for_commands(spec: &Spec, overrides: &Overrides, relocation: &Relocation) -> Environment {
    let is_hidden = |path: &Path| {
        // The workspace may itself lie in a hidden folder.
        let beside_workspace =
            |hidden: &Path| spec.workspace.starts_with(hidden) && path.starts_with(&spec.workspace);
        spec.hidden.iter().any(|hidden| path.starts_with(hidden) && !beside_workspace(hidden))
    };
    let is_dropped = |name: &str, value: &OsStr| {
        OF_THE_TERMINAL.contains(&name)
            || name.starts_with("BASH_FUNC_")
            || OF_A_SERVICE.contains(&name)
            || OF_ANOTHER_REPOSITORY.contains(&name)
            || OF_ANOTHER_MAKE.contains(&name) && !only_sets_jobs(value)
            || spec.mode != Mode::Off
                && (OF_THE_HOST.contains(&name) || name != "PATH" && is_hidden(Path::new(value)))
    };
    let kept = spec.environment.iter().filter(|(name, value)| !is_dropped(name, value));
    let mut variables: BTreeMap<_, _> = kept.map(|(name, value)| (name, relocation.value(value))).collect();
    variables.extend(UNATTENDED.iter().map(|&(name, value)| (name, value.into())));
    for (name, value) in overrides {
        match value {
            Some(path) => variables.insert(name, path.into()),
            None => variables.remove(name),
        };
    }
    variables.into_iter().collect()
}

fn only_sets_jobs(flags: &OsStr) -> bool {
    let jobs = flags.to_str().and_then(|flags| flags.trim().strip_prefix("-j"));
    jobs.is_some_and(|jobs| jobs.trim().parse::<u32>().is_ok())
}
