//! Which forge a remote is on.

use std::time::Duration;

use reqwest::Url;
use serde_json::Value;
use yu_proto::Problem;

use super::api::Api;
use super::{ForgeError, Result};
use crate::config::{Environment, ForgeKind, Forges};
use crate::deepseek::is_loopback;

const PROBE_LIMIT: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    pub kind: ForgeKind,
    /// The forge's front page. Its path ends in a slash.
    pub root: Url,
    pub owner: String,
    pub name: String,
}

impl Site {
    /// A server that is neither GitHub's own nor in the settings is asked what it is, without any token.
    pub async fn recognise(remote: &str, forges: &Forges, environment: &Environment) -> Result<Self> {
        let (mut site, known) = Self::read(remote, forges)?;
        if !known {
            let probed = tokio::time::timeout(PROBE_LIMIT, site.probe(environment)).await;
            site.kind = probed
                .map_err(|_| ForgeError::Unreachable { host: site.host(), cause: "no answer".into() })??;
        }
        Ok(site)
    }

    /// The site as far as its address tells, and whether that settles its kind.
    pub(super) fn read(remote: &str, forges: &Forges) -> Result<(Self, bool)> {
        let no_forge = || ForgeError::NoForge(crate::config::without_secrets(remote));
        let url = as_url(remote).ok_or_else(no_forge)?;
        let path = url.path().trim_end_matches('/');
        let mut parts = path.strip_suffix(".git").unwrap_or(path).rsplitn(3, '/');
        let mut part = || parts.next().filter(|part| !part.is_empty());
        let (name, owner) = part().zip(part()).ok_or_else(no_forge)?;
        let host = url.host_str().unwrap_or_default().to_lowercase();
        let is_web = url.scheme() != "ssh";
        let root = match host.as_str() {
            "github.com" | "www.github.com" | "ssh.github.com" => "https://github.com/".into(),
            _ if is_web => format!("{}{}/", url.origin().ascii_serialization(), part().unwrap_or_default()),
            _ => format!("https://{host}/"),
        };
        let root = Url::parse(&root).map_err(|_| no_forge())?;
        let mut site = Self { kind: ForgeKind::GitHub, root, owner: owner.into(), name: name.into() };
        let named = forges.iter().find(|(address, forge)| {
            site.is_at(&address.0)
                || !is_web && forge.ssh_host.as_deref().or(address.0.host_str()) == Some(&host)
        });
        if let Some((address, forge)) = named {
            (site.kind, site.root) = (forge.kind, address.0.clone());
            site.root.set_path(&format!("{}/", address.0.path().trim_end_matches('/')));
        } else if site.root.scheme() == "http" && !is_loopback(&site.root) {
            let hint = "Use its https address, or allow this one by naming it under [forges] in config.toml.";
            return Err(Problem::invalid(format!("a token for {} would travel unencrypted", site.root))
                .hint(hint)
                .into());
        }
        let known = named.is_some() || site.is_hosted_by_github();
        Ok((site, known))
    }

    async fn probe(&self, environment: &Environment) -> Result<ForgeKind> {
        let api = Api::new(self, "".into(), environment)?;
        let version = api.ask(self.below(["api", "v1", "version"])).await?;
        let said: Value = serde_json::from_slice(&version.body).unwrap_or_default();
        // A Gitea that shows nothing without a login refuses in words of its own.
        let is_closed =
            said["message"].as_str().is_some_and(|message| message.starts_with("Only signed in user"));
        if said["version"].is_string() || is_closed {
            return Ok(ForgeKind::Gitea);
        }
        let meta = api.ask(self.below(["api", "v3", "meta"])).await?;
        let is_github = meta.headers.contains_key("x-github-enterprise-version");
        is_github.then_some(ForgeKind::GitHub).ok_or_else(|| ForgeError::NoForge(self.host()))
    }

    /// With its port, if that is not the scheme's own.
    pub fn host(&self) -> String {
        let host = self.root.host_str().unwrap_or_default();
        self.root.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"))
    }

    pub(super) fn is_at(&self, address: &Url) -> bool {
        address.origin() == self.root.origin()
            && address.path().trim_end_matches('/') == self.root.path().trim_end_matches('/')
    }

    pub(super) fn is_hosted_by_github(&self) -> bool {
        self.host() == "github.com" || self.host().ends_with(".ghe.com")
    }

    /// The repository in the forge's API.
    pub(super) fn api(&self) -> Url {
        let repository = ["repos", &self.owner, &self.name];
        match self.kind {
            ForgeKind::GitHub if self.is_hosted_by_github() => {
                let mut url = self.below(repository);
                // A prefix cannot spoil a valid name.
                let _ = url.set_host(Some(&format!("api.{}", self.host())));
                url
            }
            ForgeKind::GitHub => self.below(["api", "v3"].into_iter().chain(repository)),
            ForgeKind::Gitea => self.below(["api", "v1"].into_iter().chain(repository)),
        }
    }

    fn below<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        extended(&self.root, segments)
    }
}

/// Escapes each segment, so that no name can lead elsewhere.
pub(super) fn extended<'a>(url: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = url.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Git takes `host:path` for SSH, unless a slash comes before the colon.
fn as_url(remote: &str) -> Option<Url> {
    let url = match remote.split_once(':')? {
        (_, rest) if rest.starts_with("//") => Url::parse(remote),
        (host, _) if host.contains('/') => return None,
        (host, path) => Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))),
    };
    url.ok().filter(|url| ["http", "https", "ssh"].contains(&url.scheme()))
}
