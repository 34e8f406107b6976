//! Which tools an agent may call. Every agent is offered the same list; the daemon refuses the rest.

use std::collections::BTreeSet;

use serde::Deserialize;

const READING: [&str; 3] = ["read", "grep", "glob"];
const EDITING: [&str; 3] = ["edit", "write", "apply_patch"];
const OTHER: [&str; 2] = ["bash", "subagent"];

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Rights(BTreeSet<&'static str>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a list of tools, `all` or `none`")]
enum Written {
    List(Vec<String>),
    Text(String),
}

impl TryFrom<Written> for Rights {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let text = match written {
            Written::List(names) => names.join(","),
            Written::Text(text) => text,
        };
        let (all, mut rights) = (Self::all().0, BTreeSet::new());
        for name in text.to_lowercase().split([',', ' ']).filter(|name| !["", "none"].contains(name)) {
            match all.get(name) {
                Some(known) => drop(rights.insert(*known)),
                None if name == "all" => rights.extend(&all),
                // Capabilities come with the tools that they serve.
                None if name == "use" => {}
                None => {
                    return Err(format!(
                        "there is no tool `{name}`; the tools are {}",
                        Self::all().names().join(", ")
                    ));
                }
            }
        }
        Ok(Self(rights))
    }
}

impl Rights {
    pub fn all() -> Self {
        Self(READING.into_iter().chain(EDITING).chain(OTHER).collect())
    }

    #[must_use]
    pub fn within(&self, outer: &Self) -> Self {
        Self(&self.0 & &outer.0)
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.0.contains(tool)
    }

    /// Without this its commands run read-only too, or `sed` would do what `edit` may not.
    pub fn may_write(&self) -> bool {
        EDITING.iter().any(|tool| self.allows(tool))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(ToString::to_string).collect()
    }
}
