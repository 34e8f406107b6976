//! Confinement, in two steps. A path's links are resolved and the result is judged; then that
//! result is opened with links forbidden, so nothing swapped in meanwhile can lead elsewhere.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use super::{Refusal, Workspace};

// The kernel's own limits.
const MAX_LINKS: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

impl Workspace {
    /// The place that the model means by `path`: relative to the root, with no link left in it.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, Refusal> {
        if path.len() > MAX_PATH_BYTES {
            return Err(Refusal(
                "The path is too long to be one. Check the order of the arguments.".to_owned(),
            ));
        }
        self.confine(&self.directory().join(path), path)
    }

    /// Like [`Self::resolve`], for a file that is to be changed.
    pub fn resolve_writable(&self, path: &str) -> Result<PathBuf, Refusal> {
        if path.is_empty() || path.ends_with('/') {
            return Err(Refusal(format!("{path:?} is not the path of a file. Add the file's name.")));
        }
        let resolved = self.resolve(path)?;
        // The path as given counts too, because a nested `.git` may be a link to a plain name.
        let given = Path::new(path);
        if has_reserved_name(given.strip_prefix(self.root()).unwrap_or(given)) {
            return Err(reserved(path));
        }
        self.check_writable(&resolved, &self.protected())?;
        Ok(resolved)
    }

    pub(super) fn check_writable(&self, path: &Path, protected: &[PathBuf]) -> Result<(), Refusal> {
        let (absolute, name) = (self.root().join(path), self.display(path));
        if self.confine(&absolute, &name)? != path {
            return Err(Refusal(format!("{name} now leads somewhere else. Look at it again.")));
        }
        // Some file systems ignore case.
        let folded = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        if has_reserved_name(path)
            || protected.iter().any(|place| folded(&absolute).starts_with(folded(place)))
        {
            return Err(reserved(&name));
        }
        Ok(())
    }

    fn confine(&self, absolute: &Path, name: &str) -> Result<PathBuf, Refusal> {
        let real = real_path(absolute).map_err(|error| Refusal::io(name, &error))?;
        if self.hides(&real) {
            return Err(Refusal(format!("{name} is among yu's own files, which no tool may use.")));
        }
        real.strip_prefix(self.root()).map(Path::to_owned).map_err(|_| {
            Refusal(format!(
                "{name} leads outside the workspace ({}), where this tool does not reach. \
                 Use bash to read it, or for temporary files.",
                self.root().display()
            ))
        })
    }

    /// How to name a resolved `path` to the model: on one line, and from the client's directory.
    pub fn display(&self, path: &Path) -> String {
        let absolute = self.root().join(path);
        let mut from_directory = PathBuf::new();
        for folder in self.directory().ancestors() {
            if let Ok(rest) = absolute.strip_prefix(folder) {
                from_directory.extend(rest);
                break;
            }
            from_directory.push("..");
        }
        match from_directory.to_string_lossy() {
            name if name.is_empty() => ".".to_owned(),
            name if name.contains(char::is_control) => format!("{name:?}"),
            name => name.into_owned(),
        }
    }

    /// Opens a resolved `path`.
    pub(super) fn open(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        open_without_links(CWD, &self.root().join(path), flags)
    }

    /// The open folder that holds a resolved `path`, and its name there.
    pub(super) fn locate<'p>(&self, path: &'p Path) -> io::Result<(File, &'p OsStr)> {
        let (parent, name) = split(path)?;
        Ok((self.open(parent, OFlags::PATH)?, name))
    }
}

pub(super) fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    path.parent().zip(path.file_name()).ok_or_else(|| io::Error::other("the workspace's folder is gone"))
}

/// Never waits, even if a pipe has taken the file's place.
pub(super) fn open_without_links(folder: impl AsFd, path: &Path, flags: OFlags) -> io::Result<File> {
    let patience =
        if flags.contains(OFlags::PATH) { OFlags::empty() } else { OFlags::NONBLOCK | OFlags::NOCTTY };
    let flags = flags | patience | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

/// Like `canonicalize` for an absolute path, but its end, or the target of a link, need not exist.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    follow(&mut real, path, &mut 0)?;
    Ok(real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut u32) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                let Ok(target) = fs::read_link(&real) else { continue };
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(rustix::io::Errno::LOOP.into());
                }
                real.pop();
                follow(real, &target, links)?;
            }
        }
    }
    Ok(())
}

fn has_reserved_name(path: &Path) -> bool {
    let is_reserved = |name: &OsStr| name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".yu");
    path.iter().any(is_reserved)
}

fn reserved(name: &str) -> Refusal {
    Refusal(format!(
        "{name} is among the settings, data or hooks of git or yu, which you may not write. \
         If the task needs that change, tell the user."
    ))
}

#[cfg(test)]
mod tests {
    use crate::workspace::fixture::{Fixture, assert_refused};

    #[test]
    fn links_that_stay_inside_are_resolved() {
        let fixture = Fixture::new(&[("src/a", "")]);
        fixture.link("absolute", fixture.root.join("src"));
        fixture.link("dangling", "../work/src/new");
        for (path, resolved) in
            [("absolute/a", "src/a"), ("dangling", "src/new"), ("./x/../absolute/b", "src/b")]
        {
            assert_eq!(fixture.files.workspace().resolve_writable(path), Ok(resolved.into()));
        }
    }

    #[test]
    fn no_path_or_link_reaches_what_may_not_be_written() {
        let fixture = Fixture::new(&[(".git/config", "[core]\nhooksPath = tools/hooks\n"), ("sub/a", "")]);
        let links =
            [("up", ".."), ("dangling", "../new"), ("git", ".git"), (".yu", "settings"), ("loop", "loop")];
        for (link, target) in links.into_iter().chain([("sub/.git", "../plain")]) {
            fixture.link(link, target);
        }
        let check = |paths: &[&str], reason| {
            for path in paths {
                assert_refused(fixture.files.workspace().resolve_writable(path), reason);
            }
        };
        check(&["../x", "../work2/x", "up/x", "dangling", "new/../../x"], "outside the workspace");
        check(&[".git/config", "git/config", "a/.GIT/x", "a/.Yu/x", "sub/.git/config"], "may not write");
        check(&["settings/config.toml", "tools/hooks/pre-commit"], "may not write");
        check(&["state/key"], "yu's own files");
        check(&[&"a/b".repeat(9999)], "too long");
        check(&["loop"], "symbolic links");
        check(&["", "new/"], "not the path of a file");
    }

    #[test]
    fn a_link_that_appears_after_resolving_is_not_followed() {
        let fixture = Fixture::new(&[("../outside/a", "secret")]);
        let path = fixture.files.workspace().resolve("folder/a").unwrap();
        fixture.link("folder", "../outside");
        assert_refused(fixture.files.load(&path), "symbolic links");
    }

    #[test]
    fn paths_are_named_from_the_clients_directory() {
        let files = Fixture::new(&[("a/b/c", "")]).files_in("a/b");
        let names =
            ["a/b/c", "a/b", "x/y", "", "a/b/two\nlines"].map(|p| files.workspace().display(p.as_ref()));
        assert_eq!(names, ["c", ".", "../../x/y", "../..", "\"two\\nlines\""]);
    }
}
