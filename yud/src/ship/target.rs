//! Which repository and which branches a request means.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use reqwest::Url;
use yu_proto::Problem;

use super::mirror::Heads;
use crate::config::{self, Repo, Settings};
use crate::store::Docket;

const MAX_NAME_WORDS: usize = 5;
/// A longer word could be a secret.
const MAX_WORD_CHARS: usize = 15;

/// The settings of the repository that `given` names, with its URL or its real path.
/// A configured one keeps its settings however it is named.
pub fn find_repo(
    given: &str,
    settings: &Settings,
    directory: &Path,
    home: Option<&Path>,
) -> Result<Repo, Problem> {
    let configured = |repo: &Repo| {
        let url = locate(&repo.url, home.unwrap_or(Path::new("/")), home)?;
        Ok(Repo { url, ..repo.clone() })
    };
    if let Some(repo) = settings.repos.get(given) {
        return configured(repo).map_err(|problem: Problem| problem.about(format!("repos.{given}.url")));
    }
    let url = locate(given, directory, home).map_err(|problem| {
        match config::nearest(given, settings.repos.keys().map(String::as_str)) {
            Some(name) => problem.hint(format!("Did you mean `{name}`?")),
            None => problem,
        }
    })?;
    let same =
        settings.repos.values().flat_map(configured).find(|repo| identity(&repo.url) == identity(&url));
    Ok(Repo { url, ..same.unwrap_or_default() })
}

/// A shipment's repository, with its settings as they are now.
pub fn repo_of(docket: &Docket, settings: &Settings, home: Option<&Path>) -> Result<Repo, Problem> {
    let (name, url) = (&docket.progress.repo_name, &docket.shipment.repo);
    find_repo(if settings.repos.contains_key(name) { name } else { url }, settings, Path::new("/"), home)
}

fn locate(given: &str, directory: &Path, home: Option<&Path>) -> Result<String, Problem> {
    const HINT: &str = "Give --repo a URL, a path, or a name from `[repos]` in config.toml.";
    match Url::parse(given) {
        Ok(url)
            if url.password().is_some()
                || (url.scheme().starts_with("http") && !url.username().is_empty()) =>
        {
            Err(Problem::invalid("the repository's URL holds credentials")
                .hint("Leave them out, and put the token in GITHUB_TOKEN or GITEA_TOKEN."))
        }
        _ if given.is_empty() || given.starts_with('-') || given.contains("::") => {
            Err(Problem::invalid(format!("`{given}` names no repository")).hint(HINT))
        }
        // As git has it: a colon before the first slash makes it an address.
        _ if given.split('/').next().is_some_and(|start| start.contains(':')) => {
            Ok(given.trim_end_matches('/').into())
        }
        _ => {
            let in_home = given.strip_prefix("~/").zip(home).map(|(rest, home)| home.join(rest));
            let real = in_home.unwrap_or_else(|| directory.join(given)).canonicalize();
            let missing =
                |error| Problem::not_found(format!("there is no repository `{given}`: {error}")).hint(HINT);
            Ok(real.map_err(missing)?.to_string_lossy().into())
        }
    }
}

/// The same for a repository's addresses over HTTPS and SSH.
fn identity(url: &str) -> String {
    let place = match Url::parse(url) {
        Ok(url) if url.has_host() || url.scheme() == "file" => {
            format!("{}{}", url.host_str().unwrap_or(""), url.path())
        }
        _ if url.starts_with('/') => url.into(),
        _ => url.split_once('@').map_or(url, |(_, rest)| rest).replacen(':', "/", 1),
    };
    place.trim_end_matches(".git").trim_end_matches('/').to_lowercase()
}

pub fn protected_paths(repo: &Repo) -> Result<Gitignore, Problem> {
    let invalid = |error: ignore::Error| Problem::invalid(format!("`protected` in config.toml: {error}"));
    let mut patterns = GitignoreBuilder::new("");
    repo.protected
        .iter()
        .try_for_each(|pattern| patterns.add_line(None, pattern).map(drop))
        .map_err(invalid)?;
    patterns.build().map_err(invalid)
}

pub fn check_branch_name(name: &str) -> Result<(), Problem> {
    if git2::Branch::name_is_valid(name) == Ok(true) && !name.starts_with("refs/") {
        return Ok(());
    }
    Err(Problem::invalid(format!("`{name}` cannot be a branch's name"))
        .hint("Give a name such as fix/parser."))
}

/// The base, once it is known to exist and to differ from the `branch`.
pub fn choose_base(wanted: Option<&str>, branch: &str, heads: &Heads) -> Result<String, Problem> {
    let default = heads.default_branch.as_deref();
    let Some(base) = wanted.or(default).filter(|_| heads.has_base) else {
        let missing = wanted.map_or("default branch".into(), |base| format!("branch `{base}`"));
        return Err(
            Problem::not_found(format!("the repository has no {missing}")).hint("Name one with --base.")
        );
    };
    if branch == base || Some(branch) == default {
        return Err(Problem::invalid(format!(
            "`{branch}` is the base or the default branch, and yu never pushes to those"
        ))
        .hint("Give --branch another name, or leave it out."));
    }
    Ok(base.into())
}

pub fn branch_for(title: &str, run: &str) -> String {
    let is_plain =
        |word: &&str| word.len() <= MAX_WORD_CHARS && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let words = title
        .split_whitespace()
        .map(|word| word.trim_end_matches(['.', ',', ':']))
        .filter(|word| !word.is_empty());
    let words: Vec<_> = words.filter(is_plain).take(MAX_NAME_WORDS).chain([run]).collect();
    format!("yu/{}", words.join("-").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_configured_repository_keeps_its_settings_by_any_address() {
        let settings: Settings =
            toml::from_str("repos.app = { url = 'https://forge.test/Me/app.git', protected = ['ci/'] }")
                .unwrap();
        let find = |given| find_repo(given, &settings, Path::new("/"), None);
        for given in [
            "app",
            "https://forge.test/me/app/",
            "git@forge.test:me/app.git",
            "ssh://git@forge.test:22/me/app",
        ] {
            assert_eq!(find(given).unwrap().protected, ["ci/"], "{given}");
        }
        assert_eq!(find("https://forge.test/me/other").unwrap().protected, [""; 0]);
        assert_eq!(find("apq").unwrap_err().hint.unwrap(), "Did you mean `app`?");
        for refused in
            ["https://me:word@forge.test/a", "https://word@forge.test/a", "--upload-pack=x", "ext::sh", ""]
        {
            assert!(!find(refused).unwrap_err().cause.contains("word"), "{refused}");
        }
    }

    #[test]
    fn a_branch_is_named_after_the_plain_words_of_its_title() {
        assert_eq!(
            branch_for("Fix: use key_9f3a in the HTTP client, again", "k3"),
            "yu/fix-use-in-the-http-k3"
        );
        assert_eq!(branch_for("修复错误", "k3"), "yu/k3");
    }
}
