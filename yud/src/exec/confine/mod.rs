//! Having the kernel hold commands to their view of the machine.

mod container;
mod folders;
mod landlock;
pub mod lend;
mod mounts;
mod namespaces;
mod root;
mod seccomp;
mod tree;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use ::landlock::RulesetCreated;
use anyhow::Context;
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;

pub use self::container::Container;
pub use self::folders::Folders;
use self::landlock::Further;
use self::lend::Relocation;
pub use self::namespaces::{Forbidden, User};
use self::root::Root;
use self::seccomp::Sockets;
use super::strength::{ABI_SCOPES, ABI_SOCKET_PATHS};
use super::view::{self, Guards, Plan, View};
use super::{Command, Spec, Strength, sys};

/// Variables to set, or with `None` to remove.
pub type Overrides = Vec<(&'static str, Option<PathBuf>)>;

/// The state of a server that has confined itself.
pub struct Confinement {
    method: Method,
    pub variables: Overrides,
    pub relocation: Relocation,
    pub guards: Guards,
}

enum Method {
    Namespaces { plan: Plan, private_network: OwnedFd },
    Landlock,
    Container(Box<Container>),
    Off,
}

impl Confinement {
    /// For the first process of new namespaces. Fails with [`Forbidden`] if they prove useless.
    pub fn namespaces(spec: &Spec, folders: &Folders, user: &User) -> anyhow::Result<Self> {
        user.map().context(Forbidden)?;
        let private_network = namespaces::private_network().context(Forbidden)?;
        let root = Root::new().context(Forbidden)?;
        // A command can influence these two steps, so their failure must never weaken the next sandbox.
        let View { plan, guards, .. } = View::of(spec, &folders.private())?;
        root.fill(&plan, folders)?;
        root.enter().context(Forbidden)?;
        seccomp::forbid_escapes()?;
        let variables = vec![("HOME", Some(view::home(spec).into())), ("TMPDIR", Some("/tmp".into()))];
        Ok(Self {
            method: Method::Namespaces { plan, private_network },
            variables,
            relocation: Relocation::default(),
            guards,
        })
    }

    /// Restricts the server itself, so that all commands share one domain and can signal each other.
    pub fn landlock(spec: &Spec, folders: &Folders) -> anyhow::Result<Self> {
        let View { plan, guards, moved_home } = View::of(spec, &folders.private())?;
        folders.furnish_home(&moved_home.files)?;
        lend::point_to_repository(spec)?;
        let mut writable = folders.link_caches(&moved_home.caches)?;
        writable.extend([folders.home.clone(), folders.tmp.clone()]);
        landlock::restrict_to(&plan, &Further { readable: lend::link(spec)?, writable })?;
        seccomp::forbid_escapes()?;
        let in_home = |(name, path): (_, Option<PathBuf>)| (name, path.map(|path| folders.home.join(path)));
        let mut variables: Overrides = moved_home.variables.into_iter().map(in_home).collect();
        variables.extend([("HOME", Some(folders.home.clone())), ("TMPDIR", Some(folders.tmp.clone()))]);
        Ok(Self { method: Method::Landlock, variables, relocation: Relocation::of(spec), guards })
    }

    pub fn container(container: Container, guards: Guards) -> Self {
        let method = Method::Container(container.into());
        Self { method, variables: Vec::new(), relocation: Relocation::default(), guards }
    }

    pub fn off(spec: &Spec) -> anyhow::Result<Self> {
        lend::link(spec)?;
        let mut variables = vec![("TMPDIR", Some(Folders::tmp_of(spec)?))];
        // Nothing would keep git from writing a repository, so a stand-in finds none.
        let above_copy = spec.stand_in.as_ref().and_then(|copy| copy.parent());
        variables.extend(above_copy.map(|folder| ("GIT_CEILING_DIRECTORIES", Some(folder.into()))));
        Ok(Self {
            method: Method::Off,
            variables,
            relocation: Relocation::of(spec),
            guards: Guards::default(),
        })
    }

    pub fn strength(&self) -> Strength {
        match self.method {
            Method::Namespaces { .. } => Strength::Namespaces,
            Method::Landlock => Strength::Landlock { abi: sys::landlock_abi() },
            Method::Container(_) => Strength::Container,
            Method::Off => Strength::None,
        }
    }

    pub fn as_container(&self) -> Option<&Container> {
        match &self.method {
            Method::Container(container) => Some(container),
            Method::Namespaces { .. } | Method::Landlock | Method::Off => None,
        }
    }

    /// Takes the guarded paths as they are for the user's. For when no command has a keeper.
    pub fn note_guarded(&mut self) {
        match self.method {
            Method::Namespaces { .. } => self.guards.note(|_| false),
            Method::Landlock => self.guards.note(|_| true),
            // In a container, processes outlive their keeper.
            Method::Container(_) | Method::Off => {}
        }
    }

    /// Comes before each command, because replacing a file on the host takes away the mount on it.
    pub fn renew(&self) -> anyhow::Result<()> {
        match self.method {
            Method::Namespaces { .. } => self.guards.present().try_for_each(|(path, guard)| {
                mounts::guard(path, guard).with_context(|| format!("cannot protect {}", path.display()))
            }),
            Method::Landlock | Method::Container(_) | Method::Off => Ok(()),
        }
    }

    pub fn restrictions(&self, command: &Command) -> anyhow::Result<Option<Restrictions>> {
        let abi = sys::landlock_abi();
        Ok(match &self.method {
            Method::Namespaces { plan, private_network } => Some(Restrictions {
                network: (!command.network).then(|| private_network.try_clone()).transpose()?,
                ruleset: landlock::for_sockets(plan, command, abi)?,
                // The host's abstract sockets come with its network.
                filter: (command.network && abi < ABI_SCOPES)
                    .then(|| seccomp::only(Sockets { internet: true, unix: false }))
                    .transpose()?,
            }),
            Method::Landlock => Some(Restrictions {
                network: None,
                ruleset: None,
                filter: Some(seccomp::only(Sockets {
                    internet: command.network,
                    unix: abi >= ABI_SOCKET_PATHS,
                })?),
            }),
            Method::Container(_) | Method::Off => None,
        })
    }
}

/// What one command's shell takes on before it starts.
pub struct Restrictions {
    network: Option<OwnedFd>,
    ruleset: Option<RulesetCreated>,
    filter: Option<BpfProgram>,
}

impl Restrictions {
    pub fn apply(self) -> io::Result<()> {
        if let Some(network) = self.network {
            rustix::thread::move_into_link_name_space(network.as_fd(), None)?;
        }
        if let Some(ruleset) = self.ruleset {
            ruleset.restrict_self().map_err(io::Error::other)?;
        }
        if let Some(filter) = self.filter {
            seccompiler::apply_filter(&filter).map_err(io::Error::other)?;
        }
        // Root often works in a tree that another user owns.
        let kept = if rustix::process::geteuid().is_root() {
            let over_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
            over_files & rustix::thread::capabilities(None)?.permitted
        } else {
            CapabilitySet::empty()
        };
        // With this, not even root gets capabilities back by starting a program.
        rustix::thread::set_no_new_privs(true)?;
        let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
        Ok(rustix::thread::set_capabilities(None, sets)?)
    }
}
