//! Landlock: all of the file rules where there are no namespaces, and the socket rules where there are.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope,
};
use rustix::fs::FileType;

use super::root::DEVICES;
use super::tree;
use crate::exec::Command;
use crate::exec::strength::{ABI_SCOPES, ABI_SOCKET_PATHS};
use crate::exec::view::{Plan, Source};

/// The newest version whose rights have been considered here. An older kernel enforces those it knows.
const KNOWN: ABI = ABI::V9;

/// Folders beyond the plan, which commands reach by their own paths.
pub struct Further {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

/// Restricts this process and its descendants to the host's files that the plan shows.
pub fn restrict_to(plan: &Plan, further: &Further) -> anyhow::Result<()> {
    let read = AccessFs::from_read(KNOWN);
    // Sockets that were made inside the sandbox need no right.
    let write =
        AccessFs::from_all(KNOWN) & !(AccessFs::ResolveUnix | AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(KNOWN))?
        .scope(Scope::from_all(KNOWN))?
        .create()?;

    let holes: Vec<_> = plan
        .entries()
        .filter(|(path, source)| !source.shows_host() && path.symlink_metadata().is_ok())
        .map(|(path, _)| path)
        .collect();
    for (path, source) in plan.entries() {
        match source {
            Source::ReadOnly => allow_around(&mut ruleset, path, read, &holes)?,
            Source::Writable => allow_around(&mut ruleset, path, write, &holes)?,
            Source::StandIn(copy) => allow(&mut ruleset, copy, write)?,
            Source::Cache
            | Source::NewCache
            | Source::Lent(_)
            | Source::Private(_)
            | Source::Blank
            | Source::Link(_)
            | Source::Text(_)
            | Source::Hidden => {}
        }
    }
    for path in further.readable.iter().map(PathBuf::as_path).chain([Path::new("/proc")]) {
        allow(&mut ruleset, path, read)?;
    }
    for path in DEVICES.iter().map(Path::new).chain(further.writable.iter().map(PathBuf::as_path)) {
        allow(&mut ruleset, path, write)?;
    }
    ensure!(ruleset.restrict_self()?.ruleset != RulesetStatus::NotEnforced, "Landlock enforces nothing");
    Ok(())
}

/// Keeps a command from the sockets that namespaces leave in reach: those in read-only folders, and
/// the abstract ones of the host's network.
pub fn for_sockets(plan: &Plan, command: &Command, abi: u32) -> anyhow::Result<Option<RulesetCreated>> {
    let (by_path, by_name) = (abi >= ABI_SOCKET_PATHS, abi >= ABI_SCOPES && command.network);
    if !by_path && !by_name {
        return Ok(None);
    }
    // Moving files between folders is denied unless it is handled and allowed.
    let mut ruleset = Ruleset::default().handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?;
    if by_name {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
    }
    let mut ruleset = ruleset.create()?;
    allow(&mut ruleset, Path::new("/"), AccessFs::Refer.into())?;
    if by_path {
        // Each command is a domain of its own, and must reach the servers that earlier ones started.
        // The home is left out, because its right would extend to the toolchains inside it.
        let writable = plan
            .entries()
            .filter(|(_, source)| matches!(source, Source::Writable | Source::StandIn(_)))
            .map(|(path, _)| path);
        for path in writable.chain(["/tmp", "/dev/shm"].map(Path::new)) {
            allow(&mut ruleset, path, AccessFs::ResolveUnix.into())?;
        }
    }
    Ok(Some(ruleset))
}

/// Rights reach all the way down, so a folder with a hole in it is allowed entry by entry.
fn allow_around(
    ruleset: &mut RulesetCreated,
    path: &Path,
    access: BitFlags<AccessFs>,
    holes: &[&Path],
) -> anyhow::Result<()> {
    let inside: Vec<_> = holes.iter().copied().filter(|hole| hole.starts_with(path)).collect();
    if inside.is_empty() {
        return allow(ruleset, path, access);
    }
    if !inside.contains(&path) {
        allow(ruleset, path, AccessFs::ReadDir.into())?;
        for entry in path.read_dir().into_iter().flatten().flatten() {
            allow_around(ruleset, &entry.path(), access, &inside)?;
        }
    }
    Ok(())
}

/// What is gone needs no rule, and a link is judged by where it leads.
fn allow(ruleset: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> anyhow::Result<()> {
    let Ok(file) = tree::open(path) else { return Ok(()) };
    let access = match tree::kind(&file)? {
        FileType::Directory => access,
        FileType::Symlink => return Ok(()),
        _ => access & AccessFs::from_file(KNOWN),
    };
    ruleset.add_rule(PathBeneath::new(file, access))?;
    Ok(())
}
