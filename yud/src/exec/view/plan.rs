//! The file system that commands see, as plain data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What is found at a path, and below it unless a deeper entry says otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The host's file or folder of the same path.
    ReadOnly,
    Writable,
    /// The host's folder of the same path, with changes kept apart.
    Cache,
    /// A cache that the host lacks: empty at first, and kept between runs.
    NewCache,
    /// This folder of the host, with changes kept apart until the run ends.
    Lent(PathBuf),
    /// This copy of the workspace.
    StandIn(PathBuf),
    /// This other folder, which only sandboxes use.
    Private(PathBuf),
    /// An empty folder of its own, until the run ends.
    Blank,
    Link(PathBuf),
    /// A file with these contents.
    Text(Vec<u8>),
    Hidden,
}

impl Source {
    pub fn shows_host(&self) -> bool {
        match self {
            Self::ReadOnly | Self::Writable | Self::Cache | Self::Lent(_) => true,
            Self::NewCache
            | Self::StandIn(_)
            | Self::Private(_)
            | Self::Blank
            | Self::Link(_)
            | Self::Text(_)
            | Self::Hidden => false,
        }
    }
}

/// An allow-list: a path with no entry at or above it does not exist. No path passes through a link.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan(BTreeMap<PathBuf, Source>);

impl Plan {
    /// Keeps the last wish for each path, and leaves out those that would change nothing or do harm.
    pub fn new(wishes: impl IntoIterator<Item = (PathBuf, Source)>) -> Self {
        let wishes: BTreeMap<_, _> = wishes.into_iter().collect();
        let mut plan = Self::default();
        for (path, source) in wishes {
            let around = plan.around(&path);
            let on_host = around.is_some_and(Source::shows_host);
            let needed = match source {
                Source::ReadOnly | Source::Link(_) => !on_host,
                Source::Writable | Source::Cache | Source::Private(_) => around != Some(&Source::Writable),
                Source::NewCache => !matches!(
                    around,
                    Some(Source::Writable | Source::Cache | Source::NewCache | Source::Hidden)
                ),
                Source::Lent(_) | Source::StandIn(_) => true,
                Source::Blank => matches!(around, None | Some(Source::ReadOnly)),
                Source::Text(_) => around != Some(&Source::Hidden),
                Source::Hidden => on_host,
            };
            if needed && path.parent().is_some() {
                plan.0.insert(path, source);
            }
        }
        plan
    }

    /// Parents come before their children.
    pub fn entries(&self) -> impl Iterator<Item = (&Path, &Source)> {
        self.0.iter().map(|(path, source)| (path.as_path(), source))
    }

    /// The source of the folder that holds `path`.
    pub fn around(&self, path: &Path) -> Option<&Source> {
        self.entry_around(path).map(|(_, source)| source)
    }

    pub fn entry_around(&self, path: &Path) -> Option<(&PathBuf, &Source)> {
        path.ancestors().skip(1).find_map(|ancestor| self.0.get_key_value(ancestor))
    }
}

#[cfg(test)]
mod tests {
    use super::Source::*;
    use super::*;

    #[track_caller]
    fn check(wishes: &[(&str, Source)], kept: &[&str]) {
        let plan = Plan::new(wishes.iter().map(|(path, source)| (path.into(), source.clone())));
        let paths: Vec<_> = plan.entries().map(|(path, _)| path.to_str().unwrap()).collect();
        assert_eq!(paths, kept);
    }

    #[test]
    fn parents_come_first_whatever_their_siblings_are_called() {
        check(
            &[("/tmp/work", Writable), ("/tmp-x", ReadOnly), ("/tmp", Private("/s".into()))],
            &["/tmp", "/tmp/work", "/tmp-x"],
        );
    }

    #[test]
    fn a_toolchain_or_cache_in_the_workspace_stays_part_of_it() {
        check(&[("/w", Writable), ("/w/.venv", ReadOnly), ("/w/target", Cache), ("/w/x", Blank)], &["/w"]);
    }

    #[test]
    fn only_what_would_be_seen_is_hidden() {
        check(
            &[
                ("/h", Private("/s".into())),
                ("/h/.ssh", Hidden),
                ("/h/sdk", ReadOnly),
                ("/h/sdk/.ssh", Hidden),
            ],
            &["/h", "/h/sdk", "/h/sdk/.ssh"],
        );
    }

    #[test]
    fn a_workspace_in_a_hidden_folder_is_still_shown() {
        check(
            &[("/opt", ReadOnly), ("/opt/yu", Hidden), ("/opt/yu/tree", ReadOnly)],
            &["/opt", "/opt/yu", "/opt/yu/tree"],
        );
    }

    #[test]
    fn links_are_made_only_where_the_host_s_are_not_seen() {
        check(
            &[("/usr", ReadOnly), ("/bin", Link("usr/bin".into())), ("/usr/lib64", Link("lib".into()))],
            &["/bin", "/usr"],
        );
    }

    #[test]
    fn the_root_is_never_shown_whole() {
        check(&[("/", ReadOnly), ("/usr", ReadOnly)], &["/usr"]);
    }

    #[test]
    fn the_last_wish_for_a_path_decides() {
        let plan = Plan::new([("/a".into(), ReadOnly), ("/a".into(), Writable)]);
        assert_eq!(plan.entries().collect::<Vec<_>>(), [(Path::new("/a"), &Writable)]);
    }
}
