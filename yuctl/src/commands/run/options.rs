//! The flags that every command which starts a run takes.

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use yu_proto::v1::{Asking, RunOptions};

#[derive(Debug, Clone, PartialEq, clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub routing: Routing,
    /// Stop after this many steps
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// Stop after working for this long
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    time_limit: Option<u32>,
    /// Stop once the run has spent this many US dollars in all
    #[arg(long, value_name = "USD", value_parser = dollars, allow_negative_numbers = true)]
    budget: Option<f64>,
    /// Wait for the half-price hours before starting
    #[arg(long)]
    off_peak: bool,
    /// Do not wait for the half-price hours
    #[arg(long, conflicts_with = "off_peak")]
    now: bool,
    /// The shell command that must pass for a change to count as verified
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    check: Option<String>,
    /// The time limit for each command, and for the check
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    command_timeout: Option<u32>,
    /// How commands are confined
    #[arg(long, value_name = "MODE", value_parser = ["workspace", "read-only", "container", "off"])]
    sandbox: Option<String>,
    /// Ask before every command and every edit
    #[arg(long)]
    ask: bool,
    /// Grant the model's requests without asking; other commands stay in the sandbox
    #[arg(long, short, conflicts_with = "ask")]
    yes: bool,
    /// Work in a copy of your present files, until `yuctl apply` merges the result back
    #[arg(long)]
    worktree: bool,
}

// The flags that decide who does a task. A doc comment would replace the description of each command.
#[derive(Debug, Clone, PartialEq, clap::Args)]
#[group(skip)]
pub struct Routing {
    /// The agent type, instead of the one that the task is routed to; `yuctl agents` lists them
    #[arg(long, value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
    pub agent: Option<String>,
    /// The model to use
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// How hard the model thinks, such as low, high or max
    #[arg(long, value_name = "EFFORT", value_parser = NonEmptyStringValueParser::new())]
    reasoning_effort: Option<String>,
    /// Turn the model's thinking off
    #[arg(long, conflicts_with = "reasoning_effort")]
    no_thinking: bool,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let usd = text.parse().ok().filter(|usd: &f64| usd.is_finite() && *usd > 0.0);
    usd.ok_or("expected an amount of US dollars above 0, such as 2.50")
}

impl From<Options> for RunOptions {
    fn from(options: Options) -> Self {
        Self {
            max_turns: options.max_turns,
            time_limit_seconds: options.time_limit,
            budget_usd: options.budget,
            off_peak: (options.off_peak || options.now).then_some(options.off_peak),
            check: options.check,
            command_timeout_seconds: options.command_timeout,
            sandbox: options.sandbox,
            worktree: options.worktree,
            asking: match (options.ask, options.yes) {
                (true, _) => Asking::Always,
                (_, true) => Asking::Never,
                _ => Asking::Unspecified,
            }
            .into(),
            ..options.routing.into()
        }
    }
}

impl From<Routing> for RunOptions {
    fn from(Routing { agent, model, reasoning_effort, no_thinking }: Routing) -> Self {
        let reasoning_effort = if no_thinking { Some("none".into()) } else { reasoning_effort };
        Self { agent, model, reasoning_effort, ..Self::default() }
    }
}
