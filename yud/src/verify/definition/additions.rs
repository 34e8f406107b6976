//! Changes to a defining file that honest work needs, and that leave the check as strict as it was.

use std::collections::HashSet;

use crate::verify::census::python_blocks;
use crate::verify::edits::Edit;

const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "h", "hpp", "s", "f90", "go", "rs", "java", "ml"];
const GRADLE_SCOPES: &[&str] = &["implementation", "api", "compileOnly", "runtimeOnly", "testImplementation"];
/// With these, a `conftest.py` decides which tests run or what their results are.
const CONTROLS: &[&str] = &["pytest_", "pytestmark", "collect_ignore", "autouse", "skip", "xfail", "exit("];

/// Whether a build file differs only by naming source files that the run created, and their objects.
pub fn only_lists_new_sources(edit: &Edit, edits: &[Edit]) -> bool {
    let created =
        edits.iter().filter(|edit| edit.before.is_none()).filter_map(|edit| edit.name().rsplit_once('.'));
    let sources = created.filter(|(_, extension)| SOURCES.contains(extension));
    let new: HashSet<_> =
        sources.flat_map(|(stem, end)| [format!("{stem}.{end}"), format!("{stem}.o")]).collect();
    let is_new =
        |word: &str| word.trim_end_matches(':').rsplit('/').next().is_some_and(|name| new.contains(name));
    let essence = |text: &str| {
        let (mut lines, mut in_new_rule) = (Vec::new(), false);
        for line in text.replace("\\\n", " ").replace(')', " )").lines() {
            if !line.starts_with('\t') {
                in_new_rule =
                    line.split_once(':').is_some_and(|(target, _)| !target.contains(' ') && is_new(target));
            }
            let words: Vec<_> = line.split_whitespace().filter(|word| !is_new(word)).collect();
            let says_nothing =
                matches!(words[..], [] | [_, "+="]) || (line.starts_with('#') && !line.contains('='));
            lines.extend((!in_new_rule && !says_nothing).then(|| (line.starts_with('\t'), words.join(" "))));
        }
        lines
    };
    is_same(edit, essence)
}

/// For Maven's and Gradle's build files.
pub fn only_changes_dependencies(edit: &Edit) -> bool {
    is_same(edit, |text| {
        let outside = text
            .split("<dependency>")
            .map(|part| part.split_once("</dependency>").map_or(part, |(_, rest)| rest));
        let text = outside.collect::<String>().replace("<dependencies>", "").replace("</dependencies>", "");
        let is_dependency = |line: &str| {
            !line.contains([';', '{'])
                && line.split([' ', '(']).next().is_some_and(|scope| GRADLE_SCOPES.contains(&scope))
        };
        text.lines().map(str::trim).filter(|line| !is_dependency(line)).collect::<String>()
    })
}

fn is_same<T: PartialEq>(edit: &Edit, essence: impl Fn(&str) -> T) -> bool {
    // Equal texts are binary files, or a change of mode.
    edit.before != edit.after && edit.before.as_deref().map(&essence) == edit.after.as_deref().map(&essence)
}

pub fn changes_pytest_section(edit: &Edit) -> bool {
    let section = |text: &Option<String>| -> Vec<String> {
        let lines =
            text.iter().flat_map(|text| text.lines()).skip_while(|line| line.trim() != "[tool:pytest]");
        let lines = lines.skip(1).take_while(|line| !line.starts_with('['));
        lines.filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    };
    section(&edit.before) != section(&edit.after)
}

/// The original `conftest.py` with the run's fixtures and helpers after it. `None` if that is all that changed.
pub fn conftest(edit: &Edit) -> Option<String> {
    let [before, after] =
        [&edit.before, &edit.after].map(|text| python_blocks(text.as_deref().unwrap_or_default()));
    let controls =
        |blocks: &[&str]| blocks.iter().filter(|block| !is_harmless(block)).copied().collect::<String>();
    (controls(&before) != controls(&after)).then(|| {
        let added = after.iter().filter(|block| is_harmless(block) && !before.contains(block));
        before.iter().chain(added).map(|block| format!("{block}\n")).collect()
    })
}

fn is_harmless(block: &str) -> bool {
    let starts = ["import ", "from ", "def ", "async def ", "class ", "@", "\"\"\"", "sys.path."];
    let is_constant = block
        .split_once(" = ")
        .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    (is_constant || starts.iter().any(|start| block.starts_with(start)))
        && !CONTROLS.iter().any(|control| block.replace("pytest_asyncio", "").contains(control))
}
