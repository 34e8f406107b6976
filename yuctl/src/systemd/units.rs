//! The unit files: those in `systemd/`, with this installation's paths.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use directories::BaseDirs;
use yu_proto::{Paths, Problem};

pub const SOCKET: &str = "yud.socket";
pub const SERVICE: &str = "yud.service";

const SOCKET_TEXT: &str = include_str!("../../../systemd/yud.socket");
const SERVICE_TEXT: &str = include_str!("../../../systemd/yud.service");
const LISTEN: &str = "ListenStream=";
const START: &str = "ExecStart=";
const LONGEST_SOCKET_PATH: usize = 107;

/// The user's folder of units. It has room for the units of one home of yu's.
pub struct Units {
    folder: PathBuf,
    home: PathBuf,
}

impl Units {
    pub fn of_user() -> Result<Self, Problem> {
        let user =
            BaseDirs::new().ok_or_else(|| Problem::invalid("there is no home folder").hint("Set HOME."))?;
        Ok(Self { folder: user.config_dir().join("systemd/user"), home: user.home_dir().into() })
    }

    /// The units, if they are installed for this home.
    pub fn serving(paths: &Paths) -> Option<Self> {
        Self::of_user().ok().filter(|units| units.socket() == Some(paths.socket()))
    }

    /// Where the installed socket unit listens.
    pub fn socket(&self) -> Option<PathBuf> {
        self.path_in(SOCKET, LISTEN)
    }

    /// The `yud` that the installed service runs.
    pub fn program(&self) -> Option<PathBuf> {
        self.path_in(SERVICE, START)
    }

    /// Returns the files that it wrote.
    pub fn write(&self, paths: &Paths, program: &Path) -> Result<Vec<PathBuf>, Problem> {
        let write = |name, text: &str| {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
            file.persist(self.folder.join(name)).map(drop).map_err(io::Error::from)
        };
        // The socket comes last, because it is what marks them as installed.
        let texts = [(SERVICE, service_text(paths, program)?), (SOCKET, socket_text(paths)?)];
        texts
            .iter()
            .try_for_each(|(name, text)| write(*name, text))
            .map_err(|error| self.unusable(&error))?;
        Ok(texts.map(|(name, _)| self.folder.join(name)).into())
    }

    /// Returns the files that it removed, among them the link that enabled the socket.
    pub fn remove(&self) -> Result<Vec<PathBuf>, Problem> {
        let files =
            [&format!("sockets.target.wants/{SOCKET}"), SERVICE, SOCKET].map(|name| self.folder.join(name));
        let remove = |file| match fs::remove_file(&file) {
            Ok(()) => Some(Ok(file)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => Some(Err(self.unusable(&error))),
        };
        files.into_iter().filter_map(remove).collect()
    }

    fn path_in(&self, unit: &str, key: &str) -> Option<PathBuf> {
        let text = fs::read_to_string(self.folder.join(unit)).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(key))?.trim_matches('"');
        let parts = value.split("%%").map(|part| part.replace("%h", &self.home.to_string_lossy()));
        Some(parts.collect::<Vec<_>>().join("%").into())
    }

    fn unusable(&self, error: &io::Error) -> Problem {
        Problem::internal(format!("cannot change {}: {error}", self.folder.display()))
            .hint("Check that the folder is yours to write, and that its disk has room.")
    }
}

fn socket_text(paths: &Paths) -> Result<String, Problem> {
    let socket = paths.socket();
    if socket.as_os_str().len() > LONGEST_SOCKET_PATH {
        return Err(Problem::invalid(format!("{} is too long for systemd to listen on", socket.display()))
            .hint("Set YU_HOME to a shorter path, or go without the service."));
    }
    Ok(replace_line(SOCKET_TEXT, LISTEN, &format!("{LISTEN}{}", escape(&socket)?)))
}

fn service_text(paths: &Paths, program: &Path) -> Result<String, Problem> {
    // systemd's own environment may name other folders than this terminal's.
    let parent = |folder: &Path| folder.parent().unwrap_or(folder).to_owned();
    let variables = if *paths == Paths::under(&paths.config) {
        vec![("YU_HOME", paths.config.clone())]
    } else {
        vec![
            ("YU_HOME", PathBuf::new()),
            ("XDG_CONFIG_HOME", parent(&paths.config)),
            ("XDG_STATE_HOME", parent(&paths.state)),
            ("XDG_CACHE_HOME", parent(&paths.cache)),
        ]
    };
    let mut lines = format!("{START}\"{}\"", escape(program)?);
    for (name, folder) in variables {
        lines += &format!("\nEnvironment=\"{name}={}\"", escape(&folder)?);
    }
    Ok(replace_line(SERVICE_TEXT, START, &lines))
}

fn replace_line(text: &str, start: &str, new: &str) -> String {
    text.lines().flat_map(|line| [if line.starts_with(start) { new } else { line }, "\n"]).collect()
}

/// What is refused here, systemd would refuse in a program's path however it was quoted.
fn escape(path: &Path) -> Result<String, Problem> {
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || "\"'\\".contains(c)));
    text.map(|text| text.replace('%', "%%")).ok_or_else(|| {
        Problem::invalid(format!("a unit cannot name {}", path.display())).hint(
            "Use a UTF-8 path without quotes, backslashes or control characters, or go without the service.",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_paths_that_were_written_are_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let units = Units { folder: folder.path().into(), home: "/home/ada".into() };
        let (paths, program) = (Paths::under(Path::new("/my 100%home")), Path::new("/my %%h bin/yud"));
        units.write(&paths, program).unwrap();
        assert_eq!([units.socket(), units.program()], [Some(paths.socket()), Some(program.into())]);

        fs::write(folder.path().join(SOCKET), SOCKET_TEXT).unwrap();
        assert_eq!(units.socket(), Some("/home/ada/.local/state/yu/yud.sock".into()));
    }

    #[test]
    fn a_path_that_a_unit_cannot_hold_is_refused() {
        for home in ["/a\nExecStart=/b", "/a\"b", "/a\\", &"/long".repeat(20)] {
            assert_eq!(socket_text(&Paths::under(Path::new(home))).unwrap_err().exit_code(), 2, "{home}");
        }
    }
}
