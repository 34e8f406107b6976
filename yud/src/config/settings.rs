//! The settings of one run, layered from defaults, files, the environment and flags.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use toml::{Table, Value};
use yu_proto::v1::RunOptions;
use yu_proto::{Paths, Problem};

use super::{
    Container, Dollars, Effort, Environment, Forges, LanguageServers, Mcp, Patience, Prices, Project, Repo,
    Routing, SandboxMode, Shipping, Subagents, WebAddress, Webhooks, file,
};

/// The settings in yu's `config.toml`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Any server that speaks Chat Completions.
    #[serde(deserialize_with = "address")]
    pub base_url: String,
    /// Setting it turns off the choice between Flash and Pro.
    #[serde(deserialize_with = "words")]
    pub model: String,
    /// The models that take no pictures. Any other is tried.
    pub text_only_models: Vec<String>,
    /// How hard the model thinks. Unless it is set, the agent type decides.
    pub reasoning_effort: Effort,
    /// The step limit. Unless it is set, the agent type decides.
    pub max_turns: NonZeroU32,
    /// How long a run may work.
    pub time_limit_seconds: Option<NonZeroU32>,
    /// The most that one run may spend.
    pub budget_usd: Dollars,
    /// The most that all runs together may spend in a day.
    pub daily_usd: Option<Dollars>,
    /// The most that all runs together may spend in a month.
    pub monthly_usd: Option<Dollars>,
    /// Whether a run waits for its model's cheaper hours.
    pub off_peak: bool,
    /// A longer conversation is replaced by a summary.
    pub compact_at_tokens: NonZeroU64,
    /// Whether the lines that a project's tasks keep reading go into its pool.
    pub pool_files: bool,
    /// Outranks the check that the project's files imply.
    #[serde(deserialize_with = "command")]
    pub check: Option<String>,
    /// When set, no command or check runs longer, whatever the model asks for.
    pub command_timeout_seconds: Option<NonZeroU32>,
    /// How commands are confined.
    pub sandbox: SandboxMode,
    /// For `sandbox = "container"`.
    pub container: Container,
    /// Further folders that commands may read.
    #[serde(deserialize_with = "folders")]
    pub readable: Vec<PathBuf>,
    /// Further folders that commands may write.
    #[serde(deserialize_with = "folders")]
    pub writable: Vec<PathBuf>,
    /// Variables that commands get although they look like secrets.
    pub keep_env: Vec<String>,
    /// Whether agents have `web_search` and `web_fetch`.
    pub web: bool,
    pub language_servers: LanguageServers,
    pub mcp: Mcp,
    pub routing: Routing,
    pub subagents: Subagents,
    /// A standing team is paused by a longer chain of replies that changes no file.
    pub team_reply_limit: u32,
    pub ship: Shipping,
    /// The repositories that `yuctl ship` knows by name.
    pub repos: BTreeMap<String, Repo>,
    /// The GitHub and Gitea servers that are not known by their name, by address.
    pub forges: Forges,
    pub webhooks: Webhooks,
    /// How long to wait for the API, and how often to ask again.
    pub api: Patience,
    /// Amends the built-in price list.
    #[schemars(with = "super::prices::Amendments")]
    pub prices: Prices,
    #[serde(skip)]
    pub given: Given,
}

/// Which settings the user has set anywhere. The others are left to the agent type and the routing rules.
#[derive(Debug, Clone, Copy, Default)]
pub struct Given {
    pub model: bool,
    pub reasoning_effort: bool,
    pub max_turns: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            base_url: "https://api.deepseek.com".into(),
            model: "deepseek-flash".into(),
            text_only_models: vec!["deepseek-v4-pro".into()],
            reasoning_effort: Effort::High,
            max_turns: const { NonZeroU32::new(200).unwrap() },
            time_limit_seconds: None,
            budget_usd: Dollars::DEFAULT_BUDGET,
            daily_usd: None,
            monthly_usd: None,
            off_peak: false,
            compact_at_tokens: const { NonZeroU64::new(200_000).unwrap() },
            pool_files: true,
            check: None,
            command_timeout_seconds: None,
            sandbox: SandboxMode::default(),
            container: Container::default(),
            readable: Vec::new(),
            writable: Vec::new(),
            keep_env: Vec::new(),
            web: true,
            language_servers: LanguageServers::default(),
            mcp: Mcp::default(),
            routing: Routing::default(),
            subagents: Subagents::default(),
            team_reply_limit: 20,
            ship: Shipping::default(),
            repos: BTreeMap::new(),
            given: Given::default(),
            forges: Forges::default(),
            webhooks: Webhooks::default(),
            api: Patience::default(),
            prices: Prices::default(),
        }
    }
}

impl Settings {
    /// Reads the files afresh, so an edit applies to the next run.
    pub fn load(
        paths: &Paths,
        project: &Project,
        environment: &Environment,
        options: &RunOptions,
    ) -> Result<Self, Problem> {
        let mut table = file::parse::<Self>(&paths.settings(), &file::text(&paths.settings())?)?;
        table.extend(project.layer());
        table.extend(from_environment(environment)?);
        table.extend(from_options(options)?);
        let [model, reasoning_effort, max_turns] =
            ["model", "reasoning_effort", "max_turns"].map(|key| table.contains_key(key));
        let mut settings: Self = table.try_into().map_err(|error| Problem::invalid(error.message()))?;
        settings.given = Given { model, reasoning_effort, max_turns };
        for folder in settings.readable.iter_mut().chain(&mut settings.writable) {
            if let (Ok(rest), Some(home)) = (folder.strip_prefix("~"), environment.home()) {
                *folder = home.join(rest);
            }
        }
        if settings.sandbox == SandboxMode::Container && settings.container.image.is_none() {
            let hint = format!("Set `container.image` in {}.", paths.settings().display());
            return Err(Problem::precondition("the container sandbox has no image").hint(hint));
        }
        settings.language_servers.check()?;
        Ok(settings)
    }

    /// One file's settings alone. `None` if it is faulty, as it may be while someone edits it.
    pub fn of_file(path: &std::path::Path) -> Option<Self> {
        toml::from_str(&file::text(path).ok()?).ok()
    }

    pub fn takes_pictures(&self) -> bool {
        !self.text_only_models.iter().any(|model| model == self.prices.unaliased(&self.model))
    }

    pub fn command_limit(&self) -> Option<Duration> {
        self.command_timeout_seconds.map(|seconds| Duration::from_secs(seconds.get().into()))
    }
}

/// The settings that have a variable, and its name.
pub(super) const VARIABLES: [(&str, &str); 2] =
    [("base_url", "DEEPSEEK_BASE_URL"), ("model", "DEEPSEEK_MODEL")];

fn from_environment(environment: &Environment) -> Result<Table, Problem> {
    let given =
        VARIABLES.into_iter().filter_map(|(key, name)| Some((key, name, environment.text(name)?.trim())));
    given.map(|(key, name, value)| checked(name, key, value.into())).collect()
}

fn from_options(options: &RunOptions) -> Result<Table, Problem> {
    let RunOptions {
        model,
        reasoning_effort,
        max_turns,
        time_limit_seconds,
        check,
        command_timeout_seconds,
        sandbox,
        budget_usd,
        off_peak,
        asking: _,
        worktree: _,
        agent: _,
    } = options.clone();
    let given = [
        ("model", model.map(Value::from)),
        ("reasoning_effort", reasoning_effort.map(Value::from)),
        ("max_turns", max_turns.map(Value::from)),
        ("time_limit_seconds", time_limit_seconds.map(Value::from)),
        ("budget_usd", budget_usd.map(Value::from)),
        ("off_peak", off_peak.map(Value::from)),
        ("check", check.map(Value::from)),
        ("command_timeout_seconds", command_timeout_seconds.map(Value::from)),
        ("sandbox", sandbox.map(Value::from)),
    ];
    given.into_iter().filter_map(|(key, value)| Some(checked(&key.replace('_', "-"), key, value?))).collect()
}

/// Tries one setting alone, so that an error can name where it came from.
fn checked(source: &str, key: &str, value: Value) -> Result<(String, Value), Problem> {
    let alone = Table::from_iter([(key.to_owned(), value.clone())]);
    alone
        .try_into::<Settings>()
        .map_err(|error| Problem::invalid(format!("{source}: {}", error.message())))?;
    Ok((key.into(), value))
}

fn such_that<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
    holds: impl Fn(&T) -> bool,
    expected: &str,
) -> Result<T, D::Error> {
    Some(T::deserialize(deserializer)?)
        .filter(holds)
        .ok_or_else(|| Error::custom(format!("expected {expected}")))
}

fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let is_web = |url: &String| WebAddress::try_from(url.clone()).is_ok();
    such_that(deserializer, is_web, "a base URL, such as https://api.deepseek.com")
}

pub(super) fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    such_that(deserializer, |text: &String| !text.trim().is_empty(), "a value that is not blank")
}

/// A blank command would pass every time.
pub(super) fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    words(deserializer).map(Some)
}

fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let are_absolute =
        |paths: &Vec<PathBuf>| paths.iter().all(|path| path.is_absolute() || path.starts_with("~"));
    such_that(deserializer, are_absolute, "paths that start with / or ~/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, environment: &[(&str, &str)], options: &RunOptions) -> Result<Settings, Problem> {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        std::fs::write(paths.settings(), file).unwrap();
        Settings::load(&paths, &Project::default(), &environment.iter().copied().collect(), options).map_err(
            |problem| Problem {
                cause: problem.cause.replace(&format!("{}/", home.path().display()), ""),
                ..problem
            },
        )
    }

    #[test]
    fn flags_outrank_the_environment_which_outranks_the_file() {
        let flag = RunOptions { model: Some("flag".into()), ..RunOptions::default() };
        let model = |environment, options| load("model = 'file'", environment, options).unwrap().model;
        let no_flag = RunOptions::default();
        assert_eq!(model(&[], &no_flag), "file");
        assert_eq!(model(&[("DEEPSEEK_MODEL", "variable")], &no_flag), "variable");
        assert_eq!(model(&[("DEEPSEEK_MODEL", "variable")], &flag), "flag");
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings =
            load("\u{feff}model = 'm'\r\ncheck = '''\r\na\r\nb'''\r\n", &[], &RunOptions::default()).unwrap();
        assert_eq!((settings.model.as_str(), settings.check.as_deref()), ("m", Some("a\nb")));
    }

    #[test]
    fn a_misspelt_setting_is_named_with_its_line_and_the_nearest_name() {
        let problem = load("# mine\nmodle = 'x'", &[], &RunOptions::default()).unwrap_err();
        assert_eq!(
            problem,
            Problem::precondition("config.toml:2: unknown setting `modle`").hint("Did you mean `model`?")
        );
    }

    #[test]
    fn values_that_cannot_work_are_refused() {
        let cause = |file| load(file, &[], &RunOptions::default()).unwrap_err().cause;
        assert_eq!(cause("check = ' '"), "config.toml:1: expected a value that is not blank");
        assert_eq!(cause("readable = ['lib']"), "config.toml:1: expected paths that start with / or ~/");
        assert!(cause("\nmax_turns = 0").starts_with("config.toml:2: invalid value"));
    }
}
