//! The token for a forge. A remote's address may come from anyone, so a token is used only for a host
//! that the user has tied it to.

use std::process::Stdio;
use std::time::Duration;

use reqwest::Url;
use secrecy::SecretString;
use yu_proto::Paths;

use super::{ForgeError, Result, Site};
use crate::config::{self, Environment, ForgeKind, Forges};
use crate::deepseek::is_loopback;

/// It may wait for a keyring to be unlocked.
const GH_LIMIT: Duration = Duration::from_secs(20);

pub async fn find(
    site: &Site,
    forges: &Forges,
    paths: &Paths,
    environment: &Environment,
) -> Result<SecretString> {
    let variables = variables(site, forges, environment);
    let given = variables.iter().find_map(|name| environment.text(name).and_then(trimmed));
    let found = match given {
        Some(token) => Some(token),
        None => match trimmed(&config::text(&paths.saved_token(&site.host()))?) {
            None if site.kind == ForgeKind::GitHub => from_gh(&site.host(), environment).await,
            saved => saved,
        },
    };
    let how = match (variables.first(), site.kind) {
        (Some(variable), _) => format!("set {variable}"),
        (None, ForgeKind::GitHub) => format!("set GH_ENTERPRISE_TOKEN and GH_HOST={}", site.host()),
        (None, ForgeKind::Gitea) => format!("set GITEA_TOKEN and GITEA_URL={}", site.root),
    };
    found.ok_or(ForgeError::NoToken { host: site.host(), how })
}

/// The variables whose token is meant for this site, best first.
pub(super) fn variables<'a>(site: &Site, forges: &'a Forges, environment: &Environment) -> Vec<&'a str> {
    let named = forges.iter().find(|(address, _)| site.is_at(&address.0));
    if let Some(variable) = named.and_then(|(_, forge)| forge.token_variable.as_deref()) {
        return vec![variable];
    }
    let points_here = |variable| Some(is_address_of(site, environment.text(variable)?.trim()));
    let mut variables = Vec::new();
    // In a forge's own CI, these hold that forge's token.
    if points_here("GITHUB_SERVER_URL").unwrap_or(site.is_hosted_by_github()) {
        variables.extend(["GH_TOKEN", "GITHUB_TOKEN"]);
    }
    let (host, tokens): (_, &[&str]) = match site.kind {
        ForgeKind::GitHub if site.is_hosted_by_github() => return variables,
        ForgeKind::GitHub => ("GH_HOST", &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]),
        ForgeKind::Gitea => ("GITEA_URL", &["GITEA_TOKEN"]),
    };
    if points_here(host).unwrap_or_else(|| is_the_only_one(site, forges)) {
        variables.extend(tokens);
    }
    variables
}

fn is_address_of(site: &Site, address: &str) -> bool {
    address.eq_ignore_ascii_case(&site.host())
        || Url::parse(address).is_ok_and(|url| url.origin() == site.root.origin())
}

/// Whether a token that names no host can be meant for no other forge of this kind.
fn is_the_only_one(site: &Site, forges: &Forges) -> bool {
    let mut rivals =
        forges.iter().filter(|(_, forge)| forge.kind == site.kind && forge.token_variable.is_none());
    match (rivals.next(), rivals.next()) {
        (None, _) => is_loopback(&site.root),
        (Some((address, _)), None) => site.is_at(&address.0),
        (Some(_), Some(_)) => false,
    }
}

async fn from_gh(host: &str, environment: &Environment) -> Option<SecretString> {
    let mut gh = tokio::process::Command::new(environment.find_program("gh")?);
    gh.args(["auth", "token", "--hostname", host]).current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
    // Given a token in a variable, gh would repeat it for any host.
    gh.env_clear().envs(environment.without_secrets(&[]).iter());
    let output = tokio::time::timeout(GH_LIMIT, gh.output()).await.ok()?.ok()?;
    trimmed(str::from_utf8(&output.stdout).ok().filter(|_| output.status.success())?)
}

fn trimmed(token: &str) -> Option<SecretString> {
    Some(token.trim()).filter(|token| !token.is_empty()).map(SecretString::from)
}
