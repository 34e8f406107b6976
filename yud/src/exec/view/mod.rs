//! What commands may see of the machine. This only looks; `confine` makes it so.

mod caches;
mod git;
mod guards;
mod original;
mod plan;
pub mod project;
mod settings;
mod survey;
mod toolchains;

use std::collections::BTreeSet;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

pub use self::guards::{Guard, Guards};
pub use self::plan::{Plan, Source};
use self::survey::{Survey, resolve};
use super::{Mode, Spec};

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    // Often a link into `/run`.
    "/etc/resolv.conf",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix",
    "/opt",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/lib/dpkg",
];

/// File modes keep these from most users, but not from root.
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/NetworkManager/system-connections",
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/credstore",
    "/etc/credstore.encrypted",
    "/etc/docker",
    "/etc/environment",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/krb5.keytab",
    "/etc/kubernetes",
    "/etc/letsencrypt",
    "/etc/pki/tls/private",
    "/etc/rancher",
    "/etc/security/opasswd",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/sudoers",
    "/etc/sudoers.d",
    "/etc/wireguard",
];

/// Hidden in the home and at the top of every folder that is shown besides the workspace.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker",
    ".env",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".ssh",
    "credentials",
    "credentials.toml",
];

pub struct View {
    pub plan: Plan,
    pub guards: Guards,
    /// For a home that is not at the real one's path.
    pub moved_home: MovedHome,
}

/// What tools need in order to work when `HOME` names another folder.
#[derive(Default)]
pub struct MovedHome {
    /// Variables to set, or with `None` to remove. A relative path is one in the home.
    pub variables: Vec<(&'static str, Option<PathBuf>)>,
    /// Settings files, by their path in the home.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Where in the home tools keep their caches.
    pub caches: BTreeSet<PathBuf>,
}

/// What commands get instead of the real ones.
pub struct PrivateFolders<'a> {
    pub home: &'a Path,
    pub tmp: &'a Path,
}

/// The home's path as commands know it.
pub fn home(spec: &Spec) -> &Path {
    let usable = |home: &&Path| home.is_absolute() && home.parent().is_some();
    spec.environment.home().filter(usable).unwrap_or(Path::new("/home/sandbox"))
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

impl View {
    /// Where two steps name the same path, the later one decides.
    pub fn of(spec: &Spec, private: &PrivateFolders<'_>) -> anyhow::Result<Self> {
        let workspace = resolve(&spec.workspace)
            .filter(|workspace| workspace.real.is_dir())
            .with_context(|| format!("the workspace {} is not a folder", spec.workspace.display()))?;
        let root = project::root(spec).context("the copy of the workspace is gone")?;
        let home = resolve(home(spec)).context("the home's path is a loop of links")?;
        let git_dirs = git::own_dirs(&workspace.real, &spec.git_dirs);
        let mut survey = Survey::new(spec, &home.real, &workspace.real, &git_dirs);

        for folder in SYSTEM {
            survey.show(Path::new(folder), Source::ReadOnly);
        }
        let mut shown = toolchains::add(&mut survey, &project::loans(spec));
        survey.place(home, Source::Private(private.home.into()));
        caches::add(&mut survey);
        if spec.mode == Mode::Container {
            // The image has a system and toolchains of its own.
            survey.wishes.clear();
            shown.clear();
        }
        shown.extend(spec.readable.iter().filter_map(|folder| survey.show(folder, Source::ReadOnly)));
        for tmp in ["/tmp", "/var/tmp"] {
            survey.wish(tmp, Source::Private(private.tmp.into()));
        }
        shown.extend(spec.writable.iter().filter_map(|folder| survey.show(folder, Source::Writable)));
        hide_secrets(&mut survey, &shown);
        settings::add(&mut survey, &shown);
        project::add(&mut survey, spec, workspace, &git_dirs, &root);

        let protected = git::protected(&survey, &git_dirs);
        let plan = Plan::new(survey.wishes);
        // Only what exists can be covered, and the daemon may fill these folders later.
        for hidden in survey.hidden.iter().filter(|hidden| plan.around(hidden) == Some(&Source::Writable)) {
            let _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(hidden);
        }
        Ok(Self { guards: Guards::new(&plan, protected), plan, moved_home: survey.moved_home })
    }
}

fn hide_secrets(survey: &mut Survey<'_>, shown: &[PathBuf]) {
    let folders = shown.iter().chain([&survey.home]);
    let credentials = folders.flat_map(|folder| CREDENTIALS.iter().map(|name| folder.join(name)));
    let secrets: Vec<_> = credentials
        .chain(SYSTEM_SECRETS.iter().map(PathBuf::from))
        .filter(|secret| secret.exists() && !secret.starts_with(&survey.workspace))
        .filter_map(|secret| Some(resolve(&secret)?.real))
        .chain(survey.hidden.clone())
        .collect();
    for secret in secrets {
        survey.wish(secret, Source::Hidden);
    }
}
