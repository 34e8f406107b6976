//! Looking at the host without being misled by what an earlier command left there.

use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use super::{MovedHome, Source, project};
use crate::config::Environment;
use crate::exec::Spec;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

pub struct Resolved {
    /// Need not exist.
    pub real: PathBuf,
    /// The links that led there, and what each holds.
    links: Vec<(PathBuf, PathBuf)>,
}

/// Follows every link in an absolute path.
pub fn resolve(path: &Path) -> Option<Resolved> {
    let mut resolved = Resolved { real: "/".into(), links: Vec::new() };
    (path.is_absolute() && resolved.walk(path)).then_some(resolved)
}

impl Resolved {
    pub fn links(&self) -> impl Iterator<Item = &Path> {
        self.links.iter().map(|(link, _)| link.as_path())
    }

    fn walk(&mut self, path: &Path) -> bool {
        path.components().all(|component| {
            if component == Component::ParentDir {
                self.real.pop();
            } else if component != Component::CurDir {
                self.real.push(component);
                if let Ok(target) = self.real.read_link() {
                    self.links.push((self.real.clone(), target.clone()));
                    self.real.pop();
                    return self.links.len() <= MAX_LINKS && self.walk(&target);
                }
            }
            true
        })
    }
}

/// Reads a small regular file. A pipe or a device in its place cannot hold up the start.
pub fn read_small(path: &Path) -> Option<String> {
    let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok().filter(|metadata| metadata.is_file())?;
    let mut bytes = Vec::new();
    file.take(MAX_SETTINGS_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Where a tool keeps something: in the place that a variable names, or else in the home.
#[derive(Clone, Copy)]
pub struct Place {
    pub variable: Option<&'static str>,
    pub default: &'static str,
}

impl Place {
    pub const HOME: Self = Self::fixed("");
    pub const GRADLE: Self = Self::named("GRADLE_USER_HOME", ".gradle");
    pub const CARGO: Self = Self::named("CARGO_HOME", ".cargo");
    pub const CACHE: Self = Self::named("XDG_CACHE_HOME", ".cache");
    pub const CONFIG: Self = Self::named("XDG_CONFIG_HOME", ".config");
    pub const DATA: Self = Self::named("XDG_DATA_HOME", ".local/share");
    pub const STATE: Self = Self::named("XDG_STATE_HOME", ".local/state");

    pub const fn named(variable: &'static str, default: &'static str) -> Self {
        Self { variable: Some(variable), default }
    }

    pub const fn fixed(default: &'static str) -> Self {
        Self { variable: None, default }
    }
}

/// Collects the wishes that become the plan. Its paths are free of links.
pub struct Survey<'a> {
    pub environment: &'a Environment,
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub hidden: Vec<PathBuf>,
    /// Folders in which commands may have written.
    tainted: Vec<PathBuf>,
    pub wishes: Vec<(PathBuf, Source)>,
    pub moved_home: MovedHome,
}

impl<'a> Survey<'a> {
    pub fn new(spec: &'a Spec, home: &Path, workspace: &Path, git_dirs: &[PathBuf]) -> Self {
        let real = |path: &PathBuf| Some(resolve(path)?.real);
        Self {
            environment: &spec.environment,
            home: home.into(),
            workspace: workspace.into(),
            hidden: spec.hidden.iter().chain([&spec.scratch, &spec.homes]).filter_map(real).collect(),
            tainted: spec
                .writable
                .iter()
                .chain(git_dirs)
                .filter_map(real)
                .chain([workspace.into()])
                .chain(project::lender(spec))
                .collect(),
            wishes: Vec::new(),
            moved_home: MovedHome::default(),
        }
    }

    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        self.environment.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn locate(&self, place: Place) -> PathBuf {
        place.variable.and_then(|name| self.variable(name)).unwrap_or_else(|| self.home.join(place.default))
    }

    pub fn is_tainted(&self, path: &Path) -> bool {
        self.tainted.iter().any(|folder| path.starts_with(folder))
    }

    pub fn is_hidden(&self, path: &Path) -> bool {
        self.hidden.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether a folder holds much besides what any one tool needs.
    pub fn is_too_wide(&self, folder: &Path) -> bool {
        let personal =
            [Place::CACHE, Place::CONFIG, Place::DATA, Place::STATE].map(|place| self.locate(place));
        let shared =
            ["/tmp", "/var/tmp", "/var/lib", "/run/user", "/mnt", "/media", "/srv"].map(PathBuf::from);
        ["/proc", "/dev"].iter().any(|kernel| folder.starts_with(kernel))
            || personal.iter().chain(&shared).chain([&self.home]).any(|wide| wide.starts_with(folder))
    }

    /// Resolves a path, unless it is hidden or a command could have chosen where it leads.
    pub fn trace(&self, path: &Path) -> Option<Resolved> {
        resolve(path)
            .filter(|found| !self.is_hidden(&found.real) && !found.links().any(|link| self.is_tainted(link)))
    }

    /// Shows what is at `path` on the host, if anything, and gives its real path.
    pub fn show(&mut self, path: &Path, source: Source) -> Option<PathBuf> {
        let found = self.trace(path).filter(|found| found.real.exists())?;
        let real = found.real.clone();
        self.place(found, source);
        Some(real)
    }

    pub fn place(&mut self, found: Resolved, source: Source) {
        self.keep_links(&found);
        self.wish(found.real, source);
    }

    /// Makes the path that was resolved lead to the same place in the sandbox.
    pub fn keep_links(&mut self, found: &Resolved) {
        self.wishes
            .extend(found.links.iter().map(|(link, target)| (link.clone(), Source::Link(target.clone()))));
    }

    pub fn wish(&mut self, path: impl Into<PathBuf>, source: Source) {
        self.wishes.push((path.into(), source));
    }
}
