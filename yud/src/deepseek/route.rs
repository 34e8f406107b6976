//! How a run reaches the API: through which proxy, and trusting which certificates.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::{NoProxy, Proxy, Url, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_native_certs::load_certs_from_paths;
use yu_proto::Problem;

use super::ApiError;
use crate::config::Environment;

/// Where distributions keep their roots. The library's own search would read the daemon's environment.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Runs with equal routes share their connections.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    proxy: Option<ProxyChoice>,
    /// `None` when no hop uses TLS, which saves reading them.
    roots: Option<Roots>,
}

#[derive(Clone, PartialEq, Eq)]
struct ProxyChoice {
    url: Url,
    except: String,
}

/// Leaves out the proxy's password.
impl std::fmt::Debug for ProxyChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.url.host_str().fmt(formatter)
    }
}

/// With neither a file nor folders, the system's.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Roots {
    file: Option<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Route {
    pub fn to(url: &Url, environment: &Environment) -> Result<Self, Problem> {
        let proxy = if is_loopback(url) { None } else { ProxyChoice::of(url.scheme(), environment)? };
        let tls =
            url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.url.scheme() == "https");
        Ok(Self { proxy, roots: tls.then(|| Roots::of(environment)) })
    }

    /// A client for a service other than the model's.
    pub async fn connect(self) -> Result<reqwest::Client, Problem> {
        let opened = tokio::task::spawn_blocking(move || self.open()).await;
        let opened = opened.map_err(|error| Problem::internal(error.to_string()))?;
        opened.map_err(|error| Problem::invalid(error.to_string()).hint(error.hint()))
    }

    /// Blocks while it reads certificates.
    pub fn open(&self) -> Result<reqwest::Client, ApiError> {
        self.builder()?.build().map_err(cannot_connect)
    }

    /// The same, for a caller with further choices to make.
    pub fn builder(&self) -> Result<reqwest::ClientBuilder, ApiError> {
        let roots = self.roots.as_ref().map_or(Ok(RootCertStore::empty()), Roots::load)?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is quick to build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(cannot_connect)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            // HTTP/2 would queue many long replies behind one connection's limit on streams.
            .http1_only()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(format!("yu/{}", yu_proto::VERSION))
            .no_proxy();
        if let Some(ProxyChoice { url, except }) = &self.proxy {
            let proxy = Proxy::all(url.clone()).map_err(cannot_connect)?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(except)));
        }
        Ok(builder)
    }
}

fn cannot_connect(error: impl ToString) -> ApiError {
    ApiError::Unreachable { attempts: 1, cause: error.to_string() }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

impl ProxyChoice {
    fn of(scheme: &str, environment: &Environment) -> Result<Option<Self>, Problem> {
        // Lower case wins, as it does for curl.
        let variable = |kind: &str| {
            let name = format!("{kind}_proxy");
            [name.clone(), name.to_uppercase()]
                .into_iter()
                .find_map(|name| Some((environment.text(&name)?, name)))
        };
        let Some((address, name)) = variable(scheme).or_else(|| variable("all")) else { return Ok(None) };
        let url = Url::parse(&format!("{}{address}", if address.contains("://") { "" } else { "http://" }))
            .ok()
            .filter(|url| PROXY_SCHEMES.contains(&url.scheme()) && url.has_host())
            .ok_or_else(|| {
                Problem::invalid(format!("{name} is not the address of a proxy"))
                    .hint("Unset it, or write it as http://HOST:PORT or socks5h://HOST:PORT.")
            })?;
        Ok(Some(Self { url, except: variable("no").unwrap_or_default().0.to_owned() }))
    }
}

impl Roots {
    fn of(environment: &Environment) -> Self {
        let here = Path::new(environment.get("PWD").unwrap_or_default());
        let folders = environment.get("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
        Self {
            file: environment.get("SSL_CERT_FILE").map(|file| here.join(file)),
            folders: folders.map(|folder| here.join(folder)).collect(),
        }
    }

    fn load(&self) -> Result<RootCertStore, ApiError> {
        let system = || SYSTEM_BUNDLES.into_iter().map(Path::new).find(|bundle| bundle.exists());
        let file = self.file.as_deref().or_else(|| self.folders.is_empty().then(system)?);
        let folders = self.folders.iter().map(|folder| load_certs_from_paths(None, Some(folder)));
        let mut store = RootCertStore::empty();
        let mut cause = "no root certificates were found".to_owned();
        for found in folders.chain([load_certs_from_paths(file, None)]) {
            store.add_parsable_certificates(found.certs);
            cause.extend(found.errors.first().map(|error| format!(": {error}")));
        }
        if store.is_empty() { Err(ApiError::Untrusted(cause)) } else { Ok(store) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(url: &str, variables: &[(&str, &str)]) -> Result<Route, Problem> {
        Route::to(&url.parse().unwrap(), &variables.iter().copied().collect())
    }

    #[track_caller]
    fn check(url: &str, variables: &[(&str, &str)], expected: Option<&str>) {
        let proxy = route(url, variables).unwrap().proxy;
        assert_eq!(proxy.as_ref().map(|proxy| proxy.url.as_str()), expected);
    }

    #[test]
    fn the_proxy_follows_the_scheme() {
        let variables = [("HTTPS_PROXY", "secure:1"), ("all_proxy", "socks5h://any:2"), ("http_proxy", "")];
        check("https://a.test", &variables, Some("http://secure:1/"));
        check("http://a.test", &variables, Some("socks5h://any:2"));
        check("https://a.test", &[("HTTP_PROXY", "plain:3")], None);
    }

    #[test]
    fn loopback_is_never_proxied() {
        for url in ["http://localhost:1", "http://127.0.0.2", "https://[::1]", "http://0.0.0.0:11434"] {
            check(url, &[("ALL_PROXY", "any:2")], None);
        }
    }

    #[test]
    fn a_bad_proxy_is_named_by_its_variable() {
        let problem = route("https://a.test", &[("HTTPS_PROXY", "ftp://u:secret@p")]).unwrap_err();
        assert_eq!(problem.cause, "HTTPS_PROXY is not the address of a proxy");
    }

    #[test]
    fn certificates_are_read_only_for_tls() {
        let variables = [("SSL_CERT_FILE", "roots.pem"), ("PWD", "/missing")];
        assert!(route("http://a.test", &variables).unwrap().open().is_ok());
        let error = route("https://a.test", &variables).unwrap().open().unwrap_err();
        assert!(
            matches!(&error, ApiError::Untrusted(cause) if cause.contains("/missing/roots.pem")),
            "{error}"
        );
    }
}
