//! Finding the tool that a call means, and keeping a bad call from harming anything but itself.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use futures::future::join_all;
use serde_json::{Map, Value, json};

use super::{
    Access, Desk, MAX_RESULT_CHARS, Observation, Rights, Tool, ToolError, bash, file_tool, jobs, picture,
    places, text_of,
};
use crate::config::nearest;
use crate::events::Stop;

const MAX_SUBJECT_BYTES: usize = 2_000;

#[expect(clippy::expect_used, reason = "the file is a constant")]
static SCHEMAS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("schemas.json")).expect("schemas.json is a JSON array")
});

/// The tool list as it is sent: the same for every agent and project, so that all share one cached prefix.
pub static TOOL_LIST: LazyLock<String> = LazyLock::new(|| {
    SCHEMAS
        .iter()
        .map(|function| json!({"type": "function", "function": function}))
        .collect::<Value>()
        .to_string()
});

/// The tools and capabilities that one agent can call.
pub struct Toolbox {
    allowed: Vec<Arc<dyn Tool>>,
    withheld: Vec<Arc<dyn Tool>>,
}

impl Toolbox {
    /// `handed_down` are the tools that an upper floor offers.
    pub fn new(rights: &Rights, handed_down: impl IntoIterator<Item = Arc<dyn Tool>>) -> Self {
        let commands: [Arc<dyn Tool>; 3] =
            [Arc::new(bash::Bash), Arc::new(jobs::JobOutput), Arc::new(jobs::JobKill)];
        let all = file_tool::all().into_iter().chain(commands).chain(handed_down);
        let (allowed, withheld) = all.partition(|tool| rights.allows(tool.right()));
        Self { allowed, withheld }
    }

    pub fn add(&mut self, tool: Arc<dyn Tool>) {
        self.allowed.push(tool);
    }

    /// What is reached through `use`.
    pub fn capabilities(&self) -> Vec<&str> {
        self.allowed.iter().filter(|tool| tool.help().is_some()).map(|tool| tool.name()).collect()
    }

    pub fn prepare(&self, name: &str, arguments: &str) -> Prepared {
        let (name, arguments) = match object(Value::String(arguments.into())) {
            Ok(mut outer) if name == "use" => match outer.shift_remove("name") {
                // A model sometimes puts the arguments beside the name.
                Some(Value::String(inner)) => {
                    (inner, object(outer.shift_remove("arguments").unwrap_or(outer.into())))
                }
                _ => {
                    return Prepared::settled(
                        name,
                        Observation::failure("`use` needs a `name`; \"help\" lists them."),
                    );
                }
            },
            arguments => (name.to_owned(), arguments),
        };
        match (self.find(&name), arguments) {
            (None, arguments) if name == "help" => {
                let topic = text_of(&arguments.unwrap_or_default(), &["name", "server"]);
                let work = Work::Help(self.help(), self.allowed.clone());
                Prepared { name, subject: topic, access: Access::Reads, work }
            }
            (None, _) => Prepared::settled(&name, self.unknown(&name)),
            (Some(_), Err(advice)) => Prepared::settled(&name, Observation::failure(advice)),
            (Some(tool), Ok(arguments)) => {
                let mut subject = tool.subject(&arguments);
                subject.truncate(subject.floor_char_boundary(MAX_SUBJECT_BYTES));
                Prepared { name, subject, access: tool.access(), work: Work::Call(tool, arguments) }
            }
        }
    }

    fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let named = self.allowed.iter().find(|tool| tool.name() == name).cloned();
        named.or_else(|| {
            let members = self.allowed.iter().filter_map(|head| Some((head.name(), head.member(name)?)));
            // One family's name may start with another's.
            members.max_by_key(|(family, _)| family.len()).map(|(_, member)| member)
        })
    }

    fn help(&self) -> Observation {
        let lines: Vec<_> = self
            .allowed
            .iter()
            .filter_map(|tool| Some(format!("{} {}", tool.name(), tool.help()?)))
            .collect();
        if lines.is_empty() {
            return Observation::new("Your role has no capabilities.", "none");
        }
        Observation::new(lines.join("\n"), format!("{} capabilities", lines.len()))
    }

    fn unknown(&self, name: &str) -> Observation {
        let names: Vec<_> = self.allowed.iter().map(|tool| tool.name()).collect();
        if self.withheld.iter().any(|tool| tool.name() == name) {
            return Observation::failure(format!(
                "Your role may not use `{name}`. It may use: {}.",
                names.join(", ")
            ));
        }
        let guess = nearest(name, names.iter().copied())
            .map(|name| format!(" Did you mean `{name}`?"))
            .unwrap_or_default();
        Observation::failure(format!(
            "There is no tool `{name}`.{guess} The tools are: {}.",
            names.join(", ")
        ))
    }
}

/// Arguments as an object, which may come as JSON text.
fn object(arguments: Value) -> Result<Map<String, Value>, String> {
    match arguments {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(parsed) => object(parsed),
            Err(error) => Err(format!(
                "The arguments are not valid JSON ({error}), so nothing ran. Send the call again."
            )),
        },
        _ => Err("The arguments must be a JSON object.".into()),
    }
}

/// A call that is ready to run.
pub struct Prepared {
    pub name: String,
    pub subject: String,
    pub access: Access,
    work: Work,
}

enum Work {
    Call(Arc<dyn Tool>, Map<String, Value>),
    Settled(Observation),
    /// What is known at once, and the tools that may have more to say.
    Help(Observation, Vec<Arc<dyn Tool>>),
}

impl Prepared {
    fn settled(name: &str, observation: Observation) -> Self {
        Self {
            name: name.into(),
            subject: String::new(),
            access: Access::Reads,
            work: Work::Settled(observation),
        }
    }

    /// Where it works, as far as its arguments tell.
    pub fn folders(&self, desk: &Desk) -> Vec<PathBuf> {
        match &self.work {
            Work::Call(_, arguments) => places::folders(&desk.workspace, arguments),
            Work::Settled(_) | Work::Help(..) => Vec::new(),
        }
    }

    pub async fn run(&self, desk: &Arc<Desk>) -> Result<Observation, Stop> {
        let mut observation = match &self.work {
            Work::Settled(observation) => observation.clone(),
            Work::Help(known, tools) => {
                let more = join_all(tools.iter().map(|tool| tool.more_help(desk, &self.subject))).await;
                let parts: Vec<_> =
                    [known.text.clone()].into_iter().chain(more.into_iter().flatten()).collect();
                Observation::new(parts.join("\n\n"), &known.summary)
            }
            Work::Call(tool, arguments) => match tool.call(desk, arguments).await {
                Ok(observation) => picture::for_model(observation, &desk.settings),
                Err(ToolError::Refused(advice)) => Observation::failure(advice),
                Err(ToolError::Fatal(stop)) => return Err(stop),
            },
        };
        const CUT: &str = "\n[Cut here.]";
        if observation.text.chars().nth(MAX_RESULT_CHARS).is_some() {
            observation.text =
                observation.text.chars().take(MAX_RESULT_CHARS - CUT.len()).chain(CUT.chars()).collect();
        }
        Ok(observation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prepared(name: &str, arguments: &str) -> String {
        let prepared = Toolbox::new(&Rights::all(), []).prepare(name, arguments);
        match prepared.work {
            Work::Call(tool, arguments) => format!("{} {}", tool.name(), Value::from(arguments)),
            Work::Settled(observation) | Work::Help(observation, _) => observation.text,
        }
    }

    #[test]
    fn a_capability_is_reached_however_the_model_words_it() {
        for (name, arguments) in [
            ("use", r#"{"name": "job_kill", "arguments": {"job": 1}}"#),
            ("use", r#"{"name": "job_kill", "arguments": "{\"job\": 1}"}"#),
            ("use", r#"{"name": "job_kill", "job": 1}"#),
            ("job_kill", r#"{"job": 1}"#),
        ] {
            assert_eq!(prepared(name, arguments), r#"job_kill {"job":1}"#);
        }
    }

    #[test]
    fn a_bad_call_gets_advice() {
        assert!(
            prepared("bash", r#"{"command": "rm -r "#).starts_with("Error: The arguments are not valid JSON")
        );
        assert!(
            prepared("read_file", "{}")
                .starts_with("Error: There is no tool `read_file`. Did you mean `read`?")
        );
        assert!(prepared("use", r#"{"name": "help"}"#).starts_with("job_output {"));
    }
}
