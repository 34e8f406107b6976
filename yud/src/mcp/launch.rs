//! How a server is reached, which also decides which runs can share it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::Value;

use super::secrets::Secrets;
use super::variables::{Variables, assignments};
use crate::config::{self, Environment, Mcp, WebAddress};
use crate::deepseek::Route;

/// Holds secrets, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub name: String,
    pub root: PathBuf,
    pub transport: Transport,
    pub secrets: Secrets,
    pub patience: Duration,
    pub idle: Duration,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    Stdio { script: String, directory: PathBuf, environment: Environment },
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue>, route: Box<Route> },
}

/// Other clients' further fields are passed over.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Definition {
    r#type: Option<String>,
    command: Option<String>,
    args: Option<Vec<Scalar>>,
    env: Option<BTreeMap<String, Scalar>>,
    env_file: Option<String>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl")]
    url: Option<String>,
    headers: Option<BTreeMap<String, Scalar>>,
}

/// People write ports and switches without quotes.
#[derive(Deserialize)]
#[serde(untagged)]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Switch(bool),
}

/// Fills in a definition's texts, and notes the secrets among them.
struct Filler<'a> {
    variables: &'a Variables<'a>,
    spelling: Spelling,
    secrets: Secrets,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    WithVariables,
    /// An editor has filled them in already.
    Literal,
}

impl Launch {
    /// The error quotes no value.
    pub fn new(
        name: &str,
        written: &Value,
        spelling: Spelling,
        variables: &Variables,
        settings: &Mcp,
    ) -> Result<Self, String> {
        let definition: Definition =
            serde_path_to_error::deserialize(written).map_err(|error| match error.path().iter().next() {
                Some(_) => format!("`{}` has the wrong type", error.path()),
                None => "it must be an object with `command` or `url`".into(),
            })?;
        let mut filler = Filler { variables, spelling, secrets: Secrets::default() };
        let transport = match (definition.r#type.as_deref(), &definition.command, &definition.url) {
            (Some("sse"), ..) => {
                return Err(
                    "yu does not speak the retired `sse` transport; give the server's streamable HTTP \
                            address, often /mcp, with `\"type\": \"http\"`"
                        .into(),
                );
            }
            (Some("stdio") | None, Some(command), _) => filler.stdio(command, &definition)?,
            (_, _, Some(url)) => filler.http(url, &definition)?,
            (_, _, None) => {
                return Err("it needs a `url`, or a `command` and no other `type` than `stdio`".into());
            }
        };
        let [patience, idle] = [settings.start_seconds, settings.idle_seconds]
            .map(|seconds| Duration::from_secs(seconds.get().into()));
        Ok(Self {
            name: name.into(),
            root: variables.root.into(),
            transport,
            secrets: filler.secrets,
            patience,
            idle,
        })
    }
}

impl Filler<'_> {
    fn stdio(&mut self, command: &str, definition: &Definition) -> Result<Transport, String> {
        let mut words = vec![self.path(command)?];
        for argument in definition.args.iter().flatten() {
            words.push(self.scalar(argument)?);
        }
        let words = shlex::try_join(words.iter().map(String::as_str)).map_err(|error| error.to_string())?;
        let root = self.variables.root;
        let directory = match &definition.cwd {
            Some(folder) => root.join(self.path(folder)?),
            None => root.into(),
        };
        let mut own = Vec::new();
        if let Some(file) = &definition.env_file {
            let file = root.join(self.path(file)?);
            if !file.exists() {
                return Err(format!("its `envFile` {} does not exist", file.display()));
            }
            own.extend(assignments(&config::text(&file).map_err(|problem| problem.cause)?));
        }
        for (name, value) in definition.env.iter().flatten() {
            own.push((name.clone(), self.scalar(value)?));
        }
        own.iter().for_each(|(name, value)| self.secrets.consider(name, value));
        let inherited = self.variables.environment.without_secrets(&[]).without_terminal();
        let environment =
            inherited.iter().chain(own.iter().map(|(name, value)| (name.as_str(), value.as_ref())));
        Ok(Transport::Stdio {
            script: format!("exec {words}"),
            directory,
            environment: environment.collect(),
        })
    }

    fn http(&mut self, url: &str, definition: &Definition) -> Result<Transport, String> {
        let WebAddress(url) = self
            .text(url)?
            .try_into()
            .or(Err("`url` must be an address that starts with https:// or http://"))?;
        url.query_pairs().for_each(|(name, value)| self.secrets.consider(&name, &value));
        let mut headers = HashMap::new();
        for (name, value) in definition.headers.iter().flatten() {
            let value = self.scalar(value)?;
            self.secrets.consider(name, value.trim());
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, mut value) =
                header.ok_or_else(|| format!("the header {name:?} holds what no header may"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let route = Route::to(&url, self.variables.environment).map_err(|problem| problem.cause)?;
        Ok(Transport::Http { url, headers, route: Box::new(route) })
    }

    fn path(&mut self, written: &str) -> Result<String, String> {
        let path = self.text(written)?;
        Ok(match path.strip_prefix("~/").zip(self.variables.environment.text("HOME")) {
            Some((rest, home)) => format!("{home}/{rest}"),
            None => path,
        })
    }

    fn scalar(&mut self, written: &Scalar) -> Result<String, String> {
        match written {
            Scalar::Text(text) => self.text(text),
            Scalar::Number(number) => Ok(number.to_string()),
            Scalar::Switch(switch) => Ok(switch.to_string()),
        }
    }

    fn text(&mut self, written: &str) -> Result<String, String> {
        match self.spelling {
            Spelling::WithVariables => self.variables.expand(written, &mut self.secrets),
            Spelling::Literal => Ok(written.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(written: Value, expected: Result<&str, &str>) {
        let environment = [("HOME", "/h"), ("MY_TOKEN", "s3cret"), ("TMUX", "1")].into_iter().collect();
        let variables = Variables { environment: &environment, root: "/w".as_ref() };
        let launch = Launch::new("a", &written, Spelling::WithVariables, &variables, &Mcp::default());
        let shown = launch.map(|launch| match launch.transport {
            Transport::Stdio { script, directory, environment } => {
                format!("{script} in {} with {environment:?}", directory.display())
            }
            Transport::Http { url, headers, .. } => format!("{url} {:?}", Vec::from_iter(headers.keys())),
        });
        assert_eq!(shown.as_deref().map_err(String::as_str), expected);
    }

    #[test]
    fn a_program_gets_its_words_as_they_are_and_only_the_secrets_that_it_names() {
        check(
            json!({"command": "~/run", "args": ["a b; $(c)", 80], "cwd": "sub", "env": {"K": "${MY_TOKEN}"}, "x": 1}),
            Ok(r#"exec /h/run 'a b; $(c)' 80 in /w/sub with {"HOME", "K"}"#),
        );
    }

    #[test]
    fn an_address_needs_no_type() {
        check(
            json!({"url": "http://a.test/${MY_TOKEN}", "headers": {"X-A": 1}}),
            Ok(r#"http://a.test/s3cret ["x-a"]"#),
        );
    }

    #[test]
    fn a_faulty_definition_is_explained_without_its_values() {
        check(json!("s3cret"), Err("it must be an object with `command` or `url`"));
        check(json!({"command": "a", "env": "K=s3cret"}), Err("`env` has the wrong type"));
        check(json!({"url": "s3cret"}), Err("`url` must be an address that starts with https:// or http://"));
        check(
            json!({"url": "http://a.test", "headers": {"A": "s3cret\r\nB: c"}}),
            Err("the header \"A\" holds what no header may"),
        );
    }
}
