//! Where yu keeps its files.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::Problem;

const SOCKET: &str = "yud.sock";

/// yu's three folders: under `YU_HOME` when that is set, otherwise where XDG puts them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paths {
    /// What the user writes: settings and the saved key.
    pub config: PathBuf,
    /// The database and the socket. They share a folder so that every terminal that would use
    /// one database finds the one daemon, whatever its `XDG_RUNTIME_DIR`.
    pub state: PathBuf,
    /// What can be deleted while no daemon runs: scratch folders and the sandbox's caches.
    pub cache: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Self, Problem> {
        if let Some(home) = std::env::var_os("YU_HOME").filter(|home| !home.is_empty()) {
            let home =
                std::path::absolute(home).map_err(|error| Problem::invalid(format!("YU_HOME: {error}")))?;
            return Ok(Self::under(&home));
        }
        let xdg = ProjectDirs::from("", "", "yu")
            .ok_or_else(|| Problem::invalid("there is no home folder").hint("Set HOME or YU_HOME."))?;
        Ok(Self {
            config: xdg.config_dir().into(),
            state: xdg.state_dir().unwrap_or(xdg.data_local_dir()).into(),
            cache: xdg.cache_dir().into(),
        })
    }

    pub fn under(home: &Path) -> Self {
        Self { config: home.into(), state: home.join("state"), cache: home.join("cache") }
    }

    /// Creates the state and cache folders, closed to other users.
    pub fn create(&self) -> Result<(), Problem> {
        for folder in [&self.state, &self.cache] {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
                .and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o700)))
                .map_err(|error| {
                    Problem::invalid(format!("cannot create {}: {error}", folder.display()))
                        .hint("Set YU_HOME to a folder that you can write to.")
                })?;
        }
        Ok(())
    }

    pub fn settings(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Holds the key that `yuctl login` saved, and nothing else.
    pub fn saved_key(&self) -> PathBuf {
        self.config.join("api-key")
    }

    /// Holds the token that `yuctl login --forge` saved for a host, and nothing else.
    pub fn saved_token(&self, host: &str) -> PathBuf {
        self.config.join(format!("forge-token-{host}"))
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("yu.db")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("yud.log")
    }

    /// Locked by the daemon for as long as it lives.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state.join("yud.lock")
    }

    /// Locked by the one client that is starting a daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.state.join("start.lock")
    }

    pub fn socket(&self) -> PathBuf {
        self.state.join(SOCKET)
    }

    /// The socket by a name that fits the 107 bytes of a socket address, however long the home's path is.
    pub fn short_socket(&self) -> io::Result<ShortSocket> {
        let folder = File::open(&self.state)?;
        Ok(ShortSocket {
            path: format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into(),
            _folder: folder,
        })
    }
}

/// A path to the socket that is valid in this process while the value lives.
#[derive(Debug)]
pub struct ShortSocket {
    path: PathBuf,
    _folder: File,
}

impl AsRef<Path> for ShortSocket {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
