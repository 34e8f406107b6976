//! `yuctl skills` and `yuctl personality`

use std::path::Path;
use std::process::ExitCode;

use yu_proto::Paths;
use yu_proto::v1::{GetPersonalityRequest, GetSkillRequest, ListSkillsRequest, Personality, Skill};

use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::{self, Line};
use crate::render::{table, theme};
use crate::terminal::{Console, Format};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Skills {
    /// Show this skill's instructions
    name: Option<String>,
}

impl Skills {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let project = Some(caller::project(Path::new("."))?);
        let mut client = connect().await?;
        if let Some(name) = self.name {
            let found = call!(client, profile.get_skill(GetSkillRequest { project, name })).await?;
            match console.format() {
                Format::Json => console.json(&found)?,
                Format::Text => console.text(&(found.instructions + "\n"))?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        let found = call!(client, profile.list_skills(ListSkillsRequest { project })).await?;
        console.tell(
            &found.warnings.iter().map(|warning| Line::styled(warning, theme::WARN)).collect::<Vec<_>>(),
        );
        if found.skills.is_empty() {
            console.remark(
                "No skills. A skill is a folder with a SKILL.md, such as .agents/skills/NAME/SKILL.md.",
            );
        }
        let lines = |skill: &Skill| {
            let title =
                Line::styled(&skill.name, theme::BOLD).with(&format!(" · {}", skill.folder), theme::DIM);
            [
                vec![title],
                text::hang(&Line::spaces(2), vec![Line::plain(&skill.description)], console.width()),
            ]
            .concat()
        };
        console.show_all(&found.skills, || found.skills.iter().flat_map(lines).collect())?;
        Ok(ExitCode::SUCCESS)
    }
}

pub async fn personality(console: &Console) -> Result<ExitCode> {
    let request = GetPersonalityRequest { project: Some(caller::project(Path::new("."))?) };
    let paths = Paths::from_env()?;
    let found =
        call!(connect().await?, profile.get_personality(request)).await?.personality.unwrap_or_default();
    let Personality { name, tone, language, rules, traits, files } = &found;
    if files.is_empty() {
        let own = paths.config.join("personality.json");
        console.remark(&format!(
            "No personality is set. Write {}, or .yu/personality.json in a project.",
            own.display()
        ));
    }
    let lines = |texts: &[String]| texts.iter().flat_map(|text| text.lines()).map(Line::plain).collect();
    let single = [("Name", name), ("Tone", tone), ("Language", language)]
        .map(|(label, text)| (label, std::slice::from_ref(text)));
    let fields = single.into_iter().chain([("Rules", &rules[..]), ("Also", traits), ("From", files)]);
    console.show(&found, || {
        table::fields(fields.map(|(label, texts)| (label, lines(texts))).collect(), console.width())
    })?;
    Ok(ExitCode::SUCCESS)
}
