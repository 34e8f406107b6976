//! Skills: folders with a `SKILL.md`, of which the model sees only names and descriptions until it loads one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use yu_proto::Problem;
use yu_proto::v1::Skill;

use super::Places;
use crate::config;
use crate::workspace::Workspace;

const FILE: &str = "SKILL.md";
/// In the home folder and in a project. Of two skills with one name, the later wins.
const FOLDERS: [&str; 3] = [".claude/skills", ".agents/skills", ".yu/skills"];
const MAX_SKILLS: usize = 1_000;
/// How far a place is searched. It is done for each run, and a link may lead to any tree.
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 5_000;
/// The format's own limits.
const NAME_CHARS: usize = 64;
const DESCRIPTION_CHARS: usize = 1_024;
/// The list is in every request.
const LISTING_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Skills {
    /// Each with its instructions, as they were when its links were judged.
    by_name: BTreeMap<String, (Skill, String)>,
    /// Why some were passed over. A faulty skill stops no run.
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    disable_model_invocation: bool,
}

impl Skills {
    pub fn find(Places { config, home, project }: Places) -> Self {
        let mut skills = Self::default();
        let users = home.into_iter().flat_map(|home| FOLDERS.map(|folder| home.join(folder)));
        for place in users.chain([config.join("skills")]) {
            skills.add_all(&place, None);
        }
        if let Some(project) = project {
            FOLDERS.into_iter().for_each(|place| skills.add_all(&project.root().join(place), Some(project)));
        }
        skills
    }

    /// A project's skills must lie `within` it.
    fn add_all(&mut self, place: &Path, within: Option<&Workspace>) {
        let mut names = BTreeSet::new();
        for folder in skill_folders(place) {
            let refuse = |why: &str| Err(Problem::invalid(why).about(folder.display()));
            let is_outside = |project: &Workspace| {
                !folder.starts_with(project.root()) || project.own_file(&folder.join(FILE)).is_none()
            };
            let found = if within.is_some_and(is_outside) {
                refuse("it is outside the project")
            } else {
                read(&folder)
            };
            let admitted = found.and_then(|skill| match &skill.0.name {
                _ if self.by_name.len() >= MAX_SKILLS => refuse("there are more than 1,000"),
                name if !names.insert(name.clone()) => refuse(&format!("another there is named `{name}`")),
                _ => Ok(skill),
            });
            match admitted {
                Ok(skill) => drop(self.by_name.insert(skill.0.name.clone(), skill)),
                Err(problem) => self.warnings.push(format!("A skill is passed over: {problem}.")),
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Skill> {
        self.by_name.values().map(|(skill, _)| skill)
    }

    /// One line for each skill that the model may choose.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.iter()
            .filter(|skill| !skill.unlisted)
            .map(|skill| format!("\n- {}: {}", skill.name, skill.description))
    }

    pub(super) fn listing(&self) -> Option<String> {
        let mut lines = String::new();
        for line in self.lines() {
            if lines.len() + line.len() > LISTING_BYTES {
                lines += "\n[There are more: `skill` without a name lists them all.]";
                break;
            }
            lines += &line;
        }
        let title = "Skills. Before a task that one fits, load it with the capability `skill` {name}:";
        (!lines.is_empty()).then(|| format!("{title}{lines}"))
    }

    /// A skill and its instructions.
    pub fn get(&self, name: &str) -> Result<&(Skill, String), Problem> {
        self.by_name.get(name).ok_or_else(|| {
            let problem = Problem::not_found(format!("there is no skill `{name}`"));
            match config::nearest(name, self.by_name.keys().map(String::as_str)) {
                Some(nearest) => problem.hint(format!("Did you mean `{nearest}`?")),
                None => problem.hint("Leave out the name to list them."),
            }
        })
    }

    /// Another file of a skill. Hidden files, where people keep keys, are not among them.
    pub fn file(&self, name: &str, file: &str) -> Result<String, Problem> {
        let folder = Path::new(&self.get(name)?.0.folder);
        let is_shown = |inside: &Path| !inside.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        match folder.join(file).canonicalize() {
            Ok(real) if real.strip_prefix(folder).is_ok_and(is_shown) => config::text(&real),
            _ => Err(Problem::not_found(format!("the skill `{name}` has no file {file}"))),
        }
    }
}

/// The real paths of the skills below `place`: the nearest first, then by name. What is inside a skill is its own.
fn skill_folders(place: &Path) -> Vec<PathBuf> {
    let (mut skills, mut groups, mut seen) = (Vec::new(), vec![place.to_owned()], BTreeSet::new());
    for _ in 0..MAX_DEPTH {
        let entries = groups.drain(..).flat_map(|group| group.read_dir()).flatten().flatten();
        let folders = entries.map(|entry| entry.path()).filter(|path| path.is_dir());
        let mut folders: Vec<_> = folders.take(MAX_FOLDERS - seen.len()).collect();
        folders.sort();
        for folder in folders {
            let Some(real) = folder.canonicalize().ok().filter(|real| seen.insert(real.clone())) else {
                continue;
            };
            let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
            if real.join(FILE).exists() {
                skills.push(real);
            } else if !name.starts_with(b".") && name != b"node_modules" {
                groups.push(folder);
            }
        }
    }
    skills
}

fn read(folder: &Path) -> Result<(Skill, String), Problem> {
    let path = folder.join(FILE);
    let text = config::text(&path)?;
    parse(folder, &text).map_err(|cause| Problem::invalid(cause).about(path.display()))
}

fn parse(folder: &Path, text: &str) -> Result<(Skill, String), &'static str> {
    let (front, instructions) = config::front_matter(text)?;
    let front = match serde_saphyr::from_str::<Option<FrontMatter>>(front) {
        Ok(parsed) => parsed.unwrap_or_default(),
        // Many published skills have a bare colon in their description, which other agents let pass.
        Err(_) => {
            let field = |name: &str| {
                front.lines().find_map(|line| line.strip_prefix(name)).map(|value| value.trim().to_owned())
            };
            let is_manual = field("disable-model-invocation:").is_some_and(|value| value == "true");
            FrontMatter {
                name: field("name:"),
                description: field("description:"),
                disable_model_invocation: is_manual,
            }
        }
    };
    let line = |text: Option<String>, chars| {
        let line: String =
            text?.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(chars).collect();
        Some(line).filter(|line| !line.is_empty())
    };
    let own_name = || folder.file_name().unwrap_or_default().to_string_lossy().into();
    let skill = Skill {
        name: line(front.name, NAME_CHARS).unwrap_or_else(own_name),
        description: line(front.description, DESCRIPTION_CHARS)
            .ok_or("its front matter has no `description`")?,
        folder: folder.to_string_lossy().into(),
        unlisted: front.disable_model_invocation,
    };
    Ok((skill, instructions.trim().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: Result<[&str; 3], &str>) {
        let parsed = parse(Path::new("/skills/folder"), text);
        let parts =
            parsed.as_ref().map(|(skill, body)| [&skill.name, &skill.description, body].map(String::as_str));
        assert_eq!(parts.map_err(|cause| *cause), expected);
    }

    #[test]
    fn skills_are_found_in_groups_and_not_inside_other_skills() {
        let config = tempfile::tempdir().unwrap();
        let place = config.path().join("skills");
        for folder in
            ["pdf", "pdf/sample", "web/deploy", "web/pdf", "a/b/c/deep", "a/b/c/d/too-deep", ".git/old"]
        {
            std::fs::create_dir_all(place.join(folder)).unwrap();
            std::fs::write(place.join(folder).join(FILE), format!("---\ndescription: {folder}\n---"))
                .unwrap();
        }
        std::os::unix::fs::symlink(&place, place.join("loop")).unwrap();
        let skills = Skills::find(Places { config: config.path(), home: None, project: None });
        assert_eq!(
            String::from_iter(skills.lines()),
            "\n- deep: a/b/c/deep\n- deploy: web/deploy\n- pdf: pdf"
        );
        let [warning] = &skills.warnings[..] else { panic!("{:?}", skills.warnings) };
        assert!(warning.ends_with("web/pdf: another there is named `pdf`."), "{warning}");
    }

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        check(
            "---\nname: pdf\ndescription: >\n  Fills\n  forms.\nlicense: MIT\n---\n# How\n",
            Ok(["pdf", "Fills forms.", "# How"]),
        );
        check(
            "---\ndescription: Use when: a release is due\n---\nTag it.",
            Ok(["folder", "Use when: a release is due", "Tag it."]),
        );
        check("# No front matter", Err("its front matter has no `description`"));
        check("---\nname: open", Err("the front matter has no closing `---`"));
    }
}
