//! The scripts of a team run's members.

use serde_json::{Value, json};

use crate::fake::{Script, Turn};
use crate::scene::Scene;

pub const TASK: &str = "Add the feature.";

/// A module's name, and those that it comes after.
pub type Planned<'a> = (&'a str, &'a [&'a str]);

/// A coder's conversation holds the searcher's, so the later scripts must be the newer ones.
pub struct Cast {
    pub searcher: Script,
    pub architect: Script,
    pub coders: Vec<Script>,
    pub reviewers: Vec<Script>,
    pub integrator: Script,
}

impl Cast {
    /// Nobody has a reply yet.
    pub fn new(scene: &Scene, modules: &[Planned]) -> Self {
        let each = |words: &str| {
            modules.iter().map(|(name, _)| scene.fake.script(&format!("{words} `{name}`"))).collect()
        };
        Self {
            searcher: scene.fake.script("Role: search"),
            architect: scene.fake.script("Role: plan"),
            coders: each("Build only the module"),
            reviewers: each("You review only its module"),
            integrator: scene.fake.script("who joins the team's work"),
        }
    }

    /// The research is done at once, and gives these modules.
    pub fn planning(scene: &Scene, modules: &[Planned]) -> Self {
        let cast = Self::new(scene, modules);
        cast.searcher.reply(found());
        cast.architect.reply(plan(modules));
        cast
    }

    #[must_use]
    pub fn approving(self) -> Self {
        self.reviewers.iter().for_each(|reviewer| reviewer.answer_by(|_| approval()));
        self
    }
}

pub fn found() -> Turn {
    Turn::say(r#"{"results": [{"source": "codebase", "path": "a.txt", "title": "The place"}]}"#)
}

pub fn plan(modules: &[Planned]) -> Turn {
    let module = |(name, after): &Planned| json!({ "name": name, "task": format!("Write {name}."), "files": [], "after": after });
    let modules: Value = modules.iter().map(module).collect();
    Turn::say(&json!({ "summary": "Split it.", "modules": modules, "risks": [] }).to_string())
}

pub fn approval() -> Turn {
    Turn::say(r#"{"status": "approved", "findings": []}"#)
}

pub fn objection(message: &str) -> Turn {
    let finding = json!({ "severity": "high", "file": "a.txt", "line": 1, "message": message });
    Turn::say(&json!({ "status": "changes_requested", "findings": [finding] }).to_string())
}
