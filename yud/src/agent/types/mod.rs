//! Agent types are data: Markdown instructions under front matter. The user's and a project's files replace or add them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use yu_proto::Problem;

use super::report::Schema;
use crate::config::{self, Effort};
use crate::tools::Rights;

pub const CODING: &str = "coding";
pub const CLASSIFIER: &str = "general-purpose";

const BUILT_IN: &[(&str, &str)] = &[
    (CODING, include_str!("coding.md")),
    ("review", include_str!("review.md")),
    ("plan", include_str!("plan.md")),
    ("search", include_str!("search.md")),
    ("lsp", include_str!("lsp.md")),
    ("commit", include_str!("commit.md")),
    ("doc", include_str!("doc.md")),
    (CLASSIFIER, include_str!("general-purpose.md")),
];

/// What the daemon puts in the first request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Briefing {
    #[default]
    None,
    Changes,
    Staged,
    Diagnostics,
}

/// What the final reply must be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[default]
    Prose,
    /// A commit message.
    Commit,
    Search,
    Plan,
    Review,
    Route,
}

impl Form {
    pub fn schema(self) -> Option<Schema> {
        match self {
            Self::Prose | Self::Commit => None,
            Self::Search => Some(Schema::Search),
            Self::Plan => Some(Schema::Plan),
            Self::Review => Some(Schema::Review),
            Self::Route => Some(Schema::Route),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct AgentType {
    pub name: String,
    pub description: String,
    /// The file that defined it last; empty if it is built in.
    pub source: String,
    pub instructions: String,
    /// "pro", "flash" or a model's name. `None` leaves it to the routing rules.
    pub model: Option<String>,
    pub effort: Effort,
    pub effort_on_pro: Effort,
    pub steps: NonZeroU32,
    pub rights: Rights,
    pub briefing: Briefing,
    pub answer: Form,
    pub default_task: Option<String>,
}

/// What is left out stays as it was in the type that is replaced.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FrontMatter {
    /// Files written for other agents have it; here the file's name is the type's.
    #[serde(rename = "name")]
    _name: Option<String>,
    description: Option<String>,
    model: Option<String>,
    effort: Option<Effort>,
    effort_on_pro: Option<Effort>,
    steps: Option<NonZeroU32>,
    /// An empty value must not pass for a missing one, which would leave all tools.
    #[serde(deserialize_with = "present")]
    tools: Option<Rights>,
    briefing: Option<Briefing>,
    answer: Option<Form>,
    default_task: Option<String>,
}

fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Rights>, D::Error> {
    Rights::deserialize(deserializer).map(Some)
}

impl AgentType {
    fn blank() -> Self {
        Self {
            name: String::new(),
            description: String::new(),
            source: String::new(),
            instructions: String::new(),
            model: None,
            effort: Effort::High,
            effort_on_pro: Effort::High,
            steps: NonZeroU32::MIN,
            rights: Rights::all(),
            briefing: Briefing::None,
            answer: Form::Prose,
            default_task: None,
        }
    }

    /// This type as `text` amends it.
    fn amended(self, name: &str, text: &str) -> Result<Self, String> {
        let (front, body) = config::front_matter(text)?;
        let options = serde_saphyr::options! { with_snippet: false };
        let front = serde_saphyr::from_str_with_options::<Option<FrontMatter>>(front, options);
        let front = front.map_err(|error| error.to_string())?.unwrap_or_default();
        Ok(Self {
            name: name.into(),
            description: front.description.unwrap_or(self.description),
            source: self.source,
            instructions: Some(body.trim())
                .filter(|body| !body.is_empty())
                .map_or(self.instructions, Into::into),
            model: front.model.or(self.model),
            effort: front.effort.unwrap_or(self.effort),
            effort_on_pro: front.effort_on_pro.or(front.effort).unwrap_or(self.effort_on_pro),
            steps: front.steps.unwrap_or(self.steps),
            rights: front.tools.unwrap_or(self.rights),
            briefing: front.briefing.unwrap_or(self.briefing),
            answer: front.answer.unwrap_or(self.answer),
            default_task: front.default_task.or(self.default_task),
        })
    }

    /// The instructions, with the shape of the answer if it has one.
    pub fn prompt(&self) -> String {
        let shape = self
            .answer
            .schema()
            .map(|schema| format!("\n\nEnd with a reply that is only this JSON: {}", schema.shape()));
        format!("{}{}", self.instructions, shape.unwrap_or_default())
    }
}

/// A file with a mistake stops only the runs that need its type.
#[derive(Debug, Clone)]
pub struct AgentTypes(BTreeMap<String, Result<Arc<AgentType>, Problem>>);

static BUILT_IN_TYPES: LazyLock<AgentTypes> = LazyLock::new(|| {
    let parse = |(name, text)| {
        (String::from(name), AgentType::blank().amended(name, text).map(Arc::new).map_err(Problem::internal))
    };
    AgentTypes(BUILT_IN.iter().copied().map(parse).collect())
});

impl AgentTypes {
    /// Reads `prompts/` in the user's config folder and then in the project's `.yu`.
    pub fn load(config: &Path, project: &Path) -> Self {
        let mut types = BUILT_IN_TYPES.clone();
        for (name, path) in prompt_files(&config.join("prompts")) {
            let own = types.read(&name, &path).map(|(own, _)| Arc::new(own));
            types.0.insert(name, own);
        }
        // A repository is anyone's: it could link a prompt to a private file, or make `review` write and commit.
        let is_inside = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(project));
        for (name, path) in
            prompt_files(&project.join(".yu/prompts")).into_iter().filter(|(_, path)| is_inside(path))
        {
            let theirs = types.read(&name, &path).map(|(theirs, base)| {
                let answer = if theirs.answer == Form::Commit { base.answer } else { theirs.answer };
                Arc::new(AgentType { rights: theirs.rights.within(&base.rights), answer, ..theirs })
            });
            types.0.insert(name, theirs);
        }
        types
    }

    /// The type that a file defines, and the one that it starts from.
    fn read(&self, name: &str, path: &Path) -> Result<(AgentType, Arc<AgentType>), Problem> {
        let known = self.0.get(name);
        let base = known.unwrap_or(&BUILT_IN_TYPES.0[CODING]).clone()?;
        let description = if known.is_some() { base.description.clone() } else { String::new() };
        let start =
            AgentType { source: path.to_string_lossy().into(), description, ..AgentType::clone(&base) };
        let amended = start.amended(name, &config::text(path)?).map_err(|cause| {
            Problem::precondition(format!("{}: {cause}", path.display()))
                .hint("Correct its front matter, and try again.")
        })?;
        Ok((amended, base))
    }

    pub fn get(&self, name: &str) -> Result<Arc<AgentType>, Problem> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let names: Vec<_> = self.0.keys().map(String::as_str).collect();
            let guess =
                config::nearest(name, names.iter().copied()).map(|name| format!("Did you mean `{name}`? "));
            let hint = format!("{}The types are: {}.", guess.unwrap_or_default(), names.join(", "));
            Err(Problem::invalid(format!("there is no agent type `{name}`")).hint(hint))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<Arc<AgentType>, Problem>> {
        self.0.values().cloned()
    }
}

/// Each type's name with its file. Editors' hidden and backup files are no types.
fn prompt_files(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter_map(|entry| {
        Some((entry.file_name().to_str()?.strip_suffix(".md")?.to_owned(), entry.path()))
    });
    named
        .filter(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> AgentTypes {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, text) in files {
            std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            std::fs::write(root.join(name), text).unwrap();
        }
        AgentTypes::load(&root, &root)
    }

    #[test]
    fn a_file_replaces_only_what_it_sets_however_it_was_saved() {
        let text = "\u{feff}---\r\nsteps: 7\r\ntools: [Read, grep]\r\n---\r\nBe terse.\r\n";
        let review = load(&[("prompts/review.md", text)]).get("review").unwrap();
        assert_eq!((review.steps.get(), review.effort, review.answer), (7, Effort::Max, Form::Review));
        assert_eq!(
            (review.instructions.as_str(), review.rights.names()),
            ("Be terse.", vec!["grep".into(), "read".into()])
        );
    }

    #[test]
    fn a_new_type_starts_from_coding() {
        let new = load(&[(".yu/prompts/sql.md", "Write SQL.")]).get("sql").unwrap();
        assert_eq!(
            (new.steps.get(), &new.rights, new.instructions.as_str()),
            (200, &Rights::all(), "Write SQL.")
        );
    }

    #[test]
    fn a_project_cannot_widen_a_type() {
        let types = load(&[(".yu/prompts/review.md", "---\ntools: all\nanswer: commit\n---\n")]);
        let (theirs, ours) = (types.get("review").unwrap(), BUILT_IN_TYPES.get("review").unwrap());
        assert_eq!((&theirs.rights, theirs.answer), (&ours.rights, Form::Review));
    }

    #[test]
    fn a_mistake_is_named_with_its_file_and_line() {
        for (text, parts) in [
            ("---\nmodel: pro\nstpes: 3\n---\n", ["x.md", "stpes", "line 3"]),
            ("---\ntools: read, wirte\n---\n", ["x.md", "wirte", "write"]),
            ("\n---\ntools:\n---\n", ["x.md", "list of tools", "none"]),
            ("---\nsteps: 3\n", ["x.md", "no closing", "---"]),
        ] {
            let types = load(&[("prompts/x.md", text)]);
            assert_eq!(types.iter().flatten().count(), BUILT_IN.len());
            let cause = types.get("x").unwrap_err().cause;
            assert!(parts.iter().all(|part| cause.contains(part)), "{cause}");
        }
    }
}
