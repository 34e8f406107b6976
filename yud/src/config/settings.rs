//! The settings of one run, layered from defaults, files, the environment and flags.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use toml::{Table, Value};
use yu_proto::v1::RunOptions;
use yu_proto::{Paths, Problem};

use super::{Effort, Environment, Patience, Prices, file};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub base_url: String,
    pub model: String,
    pub reasoning_effort: Effort,
    pub max_turns: NonZeroU32,
    /// Outranks the check that the project's files imply.
    pub check: Option<String>,
    /// When set, no command or check runs longer, whatever the model asks for.
    pub command_timeout_seconds: Option<NonZeroU32>,
    /// Further folders that commands may read.
    pub readable: Vec<PathBuf>,
    /// Further folders that commands may write.
    pub writable: Vec<PathBuf>,
    /// Variables that commands get although they look like secrets.
    pub keep_env: Vec<String>,
    pub api: Patience,
    pub prices: Prices,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            base_url: "https://api.deepseek.com".into(),
            model: "deepseek-flash".into(),
            reasoning_effort: Effort::High,
            max_turns: const { NonZeroU32::new(200).unwrap() },
            check: None,
            command_timeout_seconds: None,
            readable: Vec::new(),
            writable: Vec::new(),
            keep_env: Vec::new(),
            api: Patience::default(),
            prices: Prices::default(),
        }
    }
}

impl Settings {
    /// Reads the files afresh, so an edit applies to the next run.
    pub fn load(paths: &Paths, environment: &Environment, options: &RunOptions) -> Result<Self, Problem> {
        let mut table = file::read::<Self>(&paths.settings())?;
        table.extend(from_environment(environment));
        table.extend(from_options(options)?);
        let mut settings: Self = table.try_into().map_err(|error| Problem::invalid(error.message()))?;
        for folder in settings.readable.iter_mut().chain(&mut settings.writable) {
            if let (Ok(rest), Some(home)) = (folder.strip_prefix("~"), environment.home()) {
                *folder = home.join(rest);
            }
            if folder.is_relative() {
                let cause =
                    format!("{}: `{}` is a relative path", paths.settings().display(), folder.display());
                return Err(Problem::invalid(cause).hint("Start it with / or ~/."));
            }
        }
        // A blank command would pass every time.
        if settings.check.as_ref().is_some_and(|check| check.trim().is_empty()) {
            return Err(Problem::invalid("the check is empty").hint("Give a command, such as `make test`."));
        }
        if settings.model.trim().is_empty() {
            return Err(
                Problem::invalid("the model's name is empty").hint("Name one, such as deepseek-flash.")
            );
        }
        Ok(settings)
    }

    pub fn command_limit(&self) -> Option<Duration> {
        self.command_timeout_seconds.map(|seconds| Duration::from_secs(seconds.get().into()))
    }
}

fn from_environment(environment: &Environment) -> Table {
    [("base_url", "DEEPSEEK_BASE_URL"), ("model", "DEEPSEEK_MODEL")]
        .into_iter()
        .filter_map(|(key, variable)| Some((key.to_owned(), environment.text(variable)?.trim().into())))
        .collect()
}

fn from_options(options: &RunOptions) -> Result<Table, Problem> {
    let RunOptions { model, reasoning_effort, max_turns, check, command_timeout_seconds } = options.clone();
    let given = [
        ("model", model.map(Value::from)),
        ("reasoning_effort", reasoning_effort.map(Value::from)),
        ("max_turns", max_turns.map(Value::from)),
        ("check", check.map(Value::from)),
        ("command_timeout_seconds", command_timeout_seconds.map(Value::from)),
    ];
    let mut table = Table::new();
    for (key, value) in given {
        let Some(value) = value else { continue };
        let alone = Table::from_iter([(key.to_owned(), value)]);
        alone
            .clone()
            .try_into::<Settings>()
            .map_err(|error| Problem::invalid(format!("{key}: {}", error.message())))?;
        table.extend(alone);
    }
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, environment: &[(&str, &str)], options: &RunOptions) -> Result<Settings, Problem> {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        std::fs::write(paths.settings(), file).unwrap();
        Settings::load(&paths, &environment.iter().copied().collect(), options).map_err(|problem| Problem {
            cause: problem.cause.replace(&format!("{}/", home.path().display()), ""),
            ..problem
        })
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
            Problem::invalid("config.toml:2: unknown setting `modle`").hint("Did you mean `model`?")
        );
    }

    #[test]
    fn values_that_cannot_work_are_refused() {
        let cause = |file| load(file, &[], &RunOptions::default()).unwrap_err().cause;
        assert_eq!(cause("check = ' '"), "the check is empty");
        assert_eq!(cause("readable = ['lib']"), "config.toml: `lib` is a relative path");
        assert!(cause("\nmax_turns = 0").starts_with("config.toml:2: invalid value"));
    }
}
