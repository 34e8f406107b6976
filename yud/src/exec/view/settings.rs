//! The user's settings for git and package managers, copied without their credentials.

use std::path::{Path, PathBuf};

use super::Source;
use super::survey::{Place, Survey, read_small};
use crate::config::looks_secret;

/// The variable that moves a file, if there is one, and its default place.
const PERSONAL: &[(Option<&str>, Place, &str)] = &[
    (Some("GIT_CONFIG_GLOBAL"), Place::HOME, ".gitconfig"),
    (None, Place::CONFIG, "git/config"),
    (None, Place::CONFIG, "git/ignore"),
    (None, Place::CONFIG, "git/attributes"),
    (None, Place::CARGO, "config"),
    (None, Place::CARGO, "config.toml"),
    (Some("NPM_CONFIG_USERCONFIG"), Place::HOME, ".npmrc"),
    (None, Place::HOME, ".yarnrc"),
    (None, Place::HOME, ".yarnrc.yml"),
    (None, Place::HOME, ".bunfig.toml"),
    (None, Place::CONFIG, "pnpm/rc"),
    (Some("PIP_CONFIG_FILE"), Place::CONFIG, "pip/pip.conf"),
    (None, Place::HOME, ".pip/pip.conf"),
    (Some("UV_CONFIG_FILE"), Place::CONFIG, "uv/uv.toml"),
    (Some("GOENV"), Place::CONFIG, "go/env"),
    (None, Place::HOME, ".m2/settings.xml"),
    (None, Place::GRADLE, "gradle.properties"),
    (None, Place::HOME, ".tool-versions"),
    (None, Place::CONFIG, "mise/config.toml"),
];

/// Files that are seen anyway, under `/` or in a toolchain, and may need cleaning.
const SHARED: &[&str] = &["etc/gitconfig", "etc/npmrc", "etc/pip.conf", "etc/uv/uv.toml", "pip.conf"];

const SYSTEM_GIT_COPY: &str = ".config/git/system";

/// Beyond the names that make a variable secret. Signing goes too, since its keys are out of reach.
const SECRET_SETTINGS: &[&str] = &["askpass", "authident", "extraheader", "gpgsign", "helper"];

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;

pub fn add(survey: &mut Survey<'_>, shown: &[PathBuf]) {
    for &(variable, place, name) in PERSONAL {
        let moved = variable.and_then(|name| survey.variable(name));
        let path = moved.unwrap_or_else(|| survey.locate(place).join(name));
        copy(survey, &path, &Path::new(place.default).join(name), 0);
        survey.moved_home.variables.extend(variable.map(|name| (name, None)));
    }
    let roots = shown.iter().map(PathBuf::as_path).chain(["/", "/usr"].map(Path::new));
    for path in roots.flat_map(|root| SHARED.iter().map(|name| root.join(name))) {
        if let Some(text) = read_small(&path)
            && let Some(found) = survey.trace(&path)
            && let clean = without_credentials(&text)
            && clean != text
        {
            // Landlock can only deny the original, and git gives up if it cannot read its settings.
            if path == Path::new("/etc/gitconfig") {
                survey.moved_home.files.push((SYSTEM_GIT_COPY.into(), clean.clone().into()));
                survey.moved_home.variables.push(("GIT_CONFIG_SYSTEM", Some(SYSTEM_GIT_COPY.into())));
            }
            survey.wish(found.real, Source::Text(clean.into()));
        }
    }
}

/// Copies a file to its own path, or to `in_home` if the home is moved, and then the files that it names.
fn copy(survey: &mut Survey<'_>, path: &Path, in_home: &Path, depth: usize) -> Option<()> {
    let text = read_small(path)?;
    let found = survey.trace(path)?;
    let folder = survey.trace(path.parent()?)?;
    let clean = match path.file_name()?.to_str() {
        Some("settings.xml") => without_elements(&text, &["servers", "proxies", "properties"]),
        // Patterns, in which a word such as "secret" is no credential.
        Some(name) if name.contains("ignore") || name.contains("attributes") => text,
        _ => without_credentials(&text),
    };
    let copy_at = folder.real.join(path.file_name()?);
    if !copy_at.starts_with(&survey.workspace) {
        survey.keep_links(&folder);
        survey.wish(copy_at, Source::Text(clean.clone().into()));
    }
    if depth < MAX_INCLUDE_DEPTH && !survey.is_tainted(&found.real) {
        for named in named_files(&clean) {
            match named.strip_prefix("~") {
                Ok(rest) => copy(survey, &survey.home.join(rest), rest, depth + 1),
                Err(_) => {
                    copy(survey, &path.with_file_name(named), &in_home.with_file_name(named), depth + 1)
                }
            };
        }
    }
    survey.moved_home.files.push((in_home.into(), clean.into()));
    Some(())
}

/// The files that git's settings include or refer to.
fn named_files(text: &str) -> impl Iterator<Item = &Path> {
    let names_file =
        |key: &str| ["path", "excludesfile", "attributesfile"].contains(&&*key.trim().to_lowercase());
    let settings = text.lines().filter_map(|line| line.split_once('='));
    settings
        .filter(move |(key, _)| names_file(key))
        .map(|(_, value)| Path::new(value.trim().trim_matches('"')))
}

/// Works on any format with a setting to a line: INI, TOML, YAML and properties.
fn without_credentials(text: &str) -> String {
    let mut clean = String::new();
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        let line = without_url_users(line);
        if !is_secret(&line) {
            clean += &line;
            continue;
        }
        let mut value = line;
        while value.trim_end().ends_with('\\') || value.contains("= [") && !value.contains(']') {
            let Some(rest) = lines.next() else { break };
            value += rest;
        }
    }
    clean
}

fn is_secret(line: &str) -> bool {
    let line = line.trim().trim_start_matches(['#', ';', ' ']);
    if line.starts_with('[') {
        return false;
    }
    // An inline table holds several settings.
    line.split(['{', ',']).any(|setting| {
        let (key, value) = setting.trim().split_once(['=', ' ', '\t']).unwrap_or((setting, ""));
        let value = value.trim_matches(['=', ' ', '"', '\'']);
        looks_secret(key, value.as_ref())
            || SECRET_SETTINGS.iter().any(|name| key.to_lowercase().contains(name))
            || value.to_lowercase().contains("authorization:")
    })
}

/// Turns `https://user:password@host` into `https://host`. The user of an SSH address is no secret.
fn without_url_users(line: &str) -> String {
    let mut parts = line.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', ' ', '"', '\'']).next().unwrap_or_default();
        let host = authority.rfind('@').filter(|_| !clean.ends_with("ssh")).map_or(0, |at| at + 1);
        clean = clean + "://" + &part[host..];
    }
    clean
}

fn without_elements(xml: &str, names: &[&str]) -> String {
    names.iter().fold(without_url_users(xml), |xml, name| {
        let (open, close) = (format!("<{name}>"), format!("</{name}>"));
        let mut parts = xml.split(&open);
        let before = parts.next().into_iter();
        before.chain(parts.filter_map(|part| Some(part.split_once(&close)?.1))).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_settings_stay() {
        let cases = [
            ("[user]\n\tname = Ada Key\n\tsigningkey = AB12\n", "[user]\n\tname = Ada Key\n"),
            ("[credential]\n\thelper = \"!f() { \\\n echo password=x; }; f\"\n[a]\n", "[credential]\n[a]\n"),
            ("[http]\nextraHeader = Authorization: Basic eA==\n", "[http]\n"),
            (
                "[url \"https://tok@host/\"]\ninsteadOf = ssh://git@host/\n",
                "[url \"https://host/\"]\ninsteadOf = ssh://git@host/\n",
            ),
            ("registry=https://m/\n//m/:_authToken=x\n# //m/:_password=y\n", "registry=https://m/\n"),
            ("index-url = https://me:p@ss@m/simple\n", "index-url = https://m/simple\n"),
            ("token = \"x\"\ncredential-provider = [\n \"a\",\n]\nindex = \"i\"\n", "index = \"i\"\n"),
            ("npmAuthToken: x\nnpmAuthIdent: a:b\nnodeLinker: pnp\n", "nodeLinker: pnp\n"),
            ("org = { url = \"https://m\", token = \"x\" }\n", ""),
        ];
        for (text, clean) in cases {
            assert_eq!(without_credentials(text), clean);
        }
    }

    #[test]
    fn maven_keeps_its_mirrors_and_loses_its_servers() {
        let xml = "<settings><servers><password>x</password></servers><mirrors>m</mirrors></settings>";
        assert_eq!(without_elements(xml, &["servers"]), "<settings><mirrors>m</mirrors></settings>");
    }
}
