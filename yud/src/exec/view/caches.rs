//! The user's package and build caches, which commands can use but not change.

use std::path::{Path, PathBuf};

use super::Source;
use super::survey::{Place, Survey};

const BUN: Place = Place::named("BUN_INSTALL", ".bun");
const GO: Place = Place::named("GOPATH", "go");
const MAVEN: Place = Place::fixed(".m2");
const NPM: Place = Place::named("npm_config_cache", ".npm");
const YARN: Place = Place::fixed(".yarn/berry");

/// Folders that tools expect to write in. Of the user's, only the caches below are shown.
const TOOL_HOMES: &[Place] = &[
    BUN,
    GO,
    Place::GRADLE,
    NPM,
    Place::CACHE,
    Place::CARGO,
    Place::CONFIG,
    Place::DATA,
    Place::STATE,
    Place::named("NPM_CONFIG_CACHE", ".npm"),
];

/// The variable that moves a cache, if there is one, and its default place.
const CACHES: &[(Option<&str>, Place, &str)] = &[
    (None, Place::CARGO, "registry"),
    (None, Place::CARGO, "git"),
    (None, NPM, "_cacache"),
    (None, Place::named("NPM_CONFIG_CACHE", ".npm"), "_cacache"),
    (Some("COREPACK_HOME"), Place::CACHE, "node/corepack"),
    (Some("npm_config_store_dir"), Place::named("PNPM_HOME", ".local/share/pnpm"), "store"),
    (None, Place::CACHE, "pnpm"),
    (Some("YARN_CACHE_FOLDER"), Place::CACHE, "yarn"),
    (None, YARN, "cache"),
    (Some("BUN_INSTALL_CACHE_DIR"), BUN, "install/cache"),
    (Some("PIP_CACHE_DIR"), Place::CACHE, "pip"),
    (Some("UV_CACHE_DIR"), Place::CACHE, "uv"),
    (Some("GOMODCACHE"), GO, "pkg/mod"),
    (Some("GOCACHE"), Place::CACHE, "go-build"),
    (None, MAVEN, "repository"),
    (None, MAVEN, "wrapper"),
    (None, Place::GRADLE, "caches"),
    (None, Place::GRADLE, "jdks"),
    (None, Place::GRADLE, "wrapper"),
];

/// Variables that move build output out of the workspace. That is code, so no later run gets it.
const OUTPUTS: &[&str] = &["CARGO_BUILD_TARGET_DIR", "CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"];

pub fn tool_homes<'a>(survey: &'a Survey<'_>) -> impl Iterator<Item = PathBuf> + 'a {
    TOOL_HOMES.iter().filter_map(|&place| Some(survey.trace(&survey.locate(place))?.real))
}

pub fn add(survey: &mut Survey<'_>) {
    for &place in TOOL_HOMES {
        if let Some(found) =
            survey.trace(&survey.locate(place)).filter(|found| !survey.home.starts_with(&found.real))
        {
            survey.place(found, Source::Blank);
        }
        forget(survey, place.variable);
    }
    for &(variable, place, name) in CACHES {
        let moved = variable.and_then(|name| survey.variable(name));
        let folder = moved.unwrap_or_else(|| survey.locate(place).join(name));
        if let Some(found) = survey.trace(&folder).filter(|found| !survey.is_too_wide(&found.real)) {
            let source = if found.real.is_dir() { Source::Cache } else { Source::NewCache };
            survey.place(found, source);
        }
        survey.moved_home.caches.insert(Path::new(place.default).join(name));
        forget(survey, variable);
    }
    for &variable in OUTPUTS {
        let found = survey.variable(variable).and_then(|folder| survey.trace(&folder));
        if let Some(found) =
            found.filter(|found| !survey.is_too_wide(&found.real) && !survey.is_tainted(&found.real))
        {
            let source = if found.real.is_dir() { Source::Lent(found.real.clone()) } else { Source::Blank };
            survey.place(found, source);
        }
        forget(survey, Some(variable));
    }
}

/// In a moved home, a tool must fall back to its default place unless it may write where it was sent.
fn forget(survey: &mut Survey<'_>, variable: Option<&'static str>) {
    if let Some(name) = variable
        && survey.variable(name).is_some_and(|folder| !survey.is_tainted(&folder))
    {
        survey.moved_home.variables.push((name, None));
    }
}
