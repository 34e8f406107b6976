//! `context.md` and `plan.md`, and reading a plan back once the user has edited it.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use yu_proto::v1::StopReason;

use crate::agent::{Plan, PlannedModule};
use crate::events::Stop;

pub const CONTEXT: &str = "context.md";
pub const PLAN: &str = "plan.md";

const TITLE: &str = "# Plan";
const MODULE: &str = "## Module:";
const RISKS: &str = "## Risks";
const FILES: &str = "Files:";
const AFTER: &str = "After:";

pub fn write(folder: &Path, name: &str, text: &str) -> Result<(), Stop> {
    fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), text)).map_err(|error| {
        let cause = format!("cannot write {}: {error}", folder.join(name).display());
        Stop::new(StopReason::Internal, cause, "Make room, and `yuctl resume RUN`.")
    })
}

pub fn read(file: &Path) -> Result<String, String> {
    let text = fs::read_to_string(file).map_err(|error| error.to_string())?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

pub fn render(plan: &Plan) -> String {
    let mut text = format!("{TITLE}\n\n{}\n", escaped(&plan.summary));
    for PlannedModule { name, task, files, after, .. } in &plan.modules {
        let (files, after) = (files.join(", "), after.join(", "));
        _ = write!(text, "\n{MODULE} {name}\n\n{FILES} {files}\n{AFTER} {after}\n\n{}\n", escaped(task));
    }
    if !plan.risks.is_empty() {
        _ = write!(text, "\n{RISKS}\n\n");
        plan.risks().for_each(|risk| _ = writeln!(text, "- {}", escaped(&risk)));
    }
    text
}

/// The plan that `text` describes. A file that still says what `plan` does gives exactly that plan.
pub fn edited(plan: &Plan, text: &str) -> Result<Plan, String> {
    if text == render(plan) {
        return Ok(plan.clone());
    }
    let (mut edited, mut in_risks) = (Plan::default(), false);
    let list = |names: &str| {
        names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
    };
    for line in text.lines().filter(|line| line.trim_end() != TITLE) {
        if let Some(name) = line.strip_prefix(MODULE) {
            edited.modules.push(PlannedModule { name: name.trim().into(), ..PlannedModule::default() });
            in_risks = false;
            continue;
        }
        let words = line.strip_prefix('\\').filter(|rest| is_structure(rest)).unwrap_or(line);
        match (edited.modules.last_mut(), line.strip_prefix(FILES), line.strip_prefix(AFTER)) {
            _ if line.trim_end() == RISKS => in_risks = true,
            _ if in_risks => {
                edited.risks.extend((!line.is_empty()).then(|| words.trim_start_matches("- ").into()))
            }
            (None, ..) => _ = writeln!(edited.summary, "{words}"),
            (Some(module), Some(files), _) => module.files = list(files),
            (Some(module), _, Some(after)) => module.after = list(after),
            (Some(module), ..) => _ = writeln!(module.task, "{words}"),
        }
    }
    edited.summary = edited.summary.trim().into();
    for module in &mut edited.modules {
        module.task = module.task.trim().into();
        if module.task.is_empty() {
            return Err(format!("the module {:?} has no task", module.name));
        }
    }
    if edited.modules.is_empty() {
        return Err(format!("it has no line that starts with `{MODULE}`"));
    }
    edited.in_order()?;
    Ok(edited)
}

/// Keeps the model's prose from being read as the file's structure.
fn escaped(prose: &str) -> String {
    let line = |line: &str| if is_structure(line) { format!("\\{line}") } else { line.into() };
    prose.trim().lines().map(line).collect::<Vec<_>>().join("\n")
}

fn is_structure(line: &str) -> bool {
    [TITLE, MODULE, RISKS, FILES, AFTER].iter().any(|start| line.starts_with(start))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn original() -> Value {
        json!({
            "summary": "Split it.",
            "modules": [
                { "name": "api", "task": "Add it.\n\n## Module: forged\nAfter: lunch", "files": ["a.rs", "b.rs"], "after": [] },
                { "name": "ui", "task": "Show it.", "files": [], "after": ["api"] },
            ],
            "risks": ["It is slow."],
        })
    }

    fn after_edit(old: &str, new: &str) -> Result<Value, String> {
        let plan = serde_json::from_value(original()).unwrap();
        edited(&plan, &render(&plan).replace(old, new)).map(|plan| json!(plan))
    }

    #[test]
    fn an_edit_changes_only_what_was_edited() {
        let mut expected = original();
        expected["modules"][1]["task"] = "Hide it.".into();
        assert_eq!(after_edit("Show", "Hide"), Ok(expected));
    }

    #[test]
    fn an_edit_that_breaks_the_plan_is_named() {
        for (old, new, complaint) in [
            ("After: api", "After: apj", "unknown module \"apj\""),
            ("b.rs\nAfter: ", "b.rs\nAfter: ui", "circular"),
            ("Show it.", "", "\"ui\" has no task"),
            ("\n## Module:", "\n##", "no line that starts with"),
        ] {
            let found = after_edit(old, new).unwrap_err();
            assert!(found.contains(complaint), "{found}");
        }
    }
}
