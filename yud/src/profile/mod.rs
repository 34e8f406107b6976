//! What the user and a project give every run beside its instructions: skills and a personality.

pub mod personality;
mod skills;

use std::path::Path;
use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::Personality;

pub use skills::Skills;

use crate::workspace::Workspace;

/// Where the files are looked for.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub config: &'a Path,
    pub home: Option<&'a Path>,
    pub project: Option<&'a Workspace>,
}

pub struct Profile {
    pub skills: Arc<Skills>,
    pub personality: Personality,
}

impl Profile {
    /// Reads the files afresh, so an edit applies to the next run.
    pub fn load(places: Places) -> Result<Self, Problem> {
        Ok(Self { skills: Arc::new(Skills::find(places)), personality: personality::load(places)? })
    }

    /// The profile as the model reads it, unless it is empty.
    pub fn text(&self) -> Option<String> {
        let parts: Vec<_> =
            self.skills.listing().into_iter().chain(personality::text(&self.personality)).collect();
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }
}
