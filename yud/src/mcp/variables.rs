//! `${…}` in a server's definition, as Claude Code and Cursor write it.

use std::path::Path;

use super::secrets::Secrets;
use crate::config::Environment;

pub struct Variables<'a> {
    /// The client's, with its secrets.
    pub environment: &'a Environment,
    pub root: &'a Path,
}

impl Variables<'_> {
    /// What is put in is not expanded again. `${…}` of any other form stays, since it may be a shell's.
    pub fn expand(&self, text: &str, secrets: &mut Secrets) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            expanded += before;
            expanded += &self.value(inside, secrets)?.unwrap_or_else(|| format!("${{{inside}}}"));
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn value(&self, inside: &str, secrets: &mut Secrets) -> Result<Option<String>, String> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, or)| (name, Some(or)));
        let name = match name {
            "workspaceFolder" | "CLAUDE_PROJECT_DIR" => return Ok(Some(self.root.to_string_lossy().into())),
            "workspaceFolderBasename" => {
                return Ok(self.root.file_name().map(|name| name.to_string_lossy().into()));
            }
            "pathSeparator" | "/" => return Ok(Some("/".into())),
            "userHome" => "HOME",
            _ if name.starts_with("input:") => {
                return Err(format!(
                    "yu does not prompt for `${{{name}}}`; use a variable, as in `${{TOKEN}}`"
                ));
            }
            _ => name.strip_prefix("env:").unwrap_or(name),
        };
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match (self.environment.text(name), default) {
            _ if !is_name => Ok(None),
            (Some(value), _) => {
                secrets.consider(name, value);
                Ok(Some(value.into()))
            }
            (None, Some(default)) => Ok(Some(default.into())),
            (None, None) if self.environment.iter().any(|(set, value)| set == name && value.is_empty()) => {
                Ok(Some(String::new()))
            }
            (None, None) => {
                Err(format!("the variable {name} is not set; set it, or write `${{{name}:-default}}`"))
            }
        }
    }
}

/// The variables of a `.env` file.
pub fn assignments(text: &str) -> impl Iterator<Item = (String, String)> {
    text.lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        let value = value.trim();
        let quoted =
            ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
        let bare = || value.split(" #").next().unwrap_or_default().trim_end();
        Some((name.trim().into(), quoted.unwrap_or_else(bare).into()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: Result<&str, &str>) {
        let environment =
            [("A", "one"), ("EMPTY", ""), ("NESTED", "${A}"), ("HOME", "/h")].into_iter().collect();
        let variables = Variables { environment: &environment, root: Path::new("/w/app") };
        let expanded = variables.expand(text, &mut Secrets::default());
        assert_eq!(expanded.as_deref().map_err(String::as_str), expected);
    }

    #[test]
    fn every_usual_form_is_expanded_once() {
        check("${A}-${env:A}-${A:-x}-${B:-x:-y}-${EMPTY:-z}-${EMPTY}.", Ok("one-one-one-x:-y-z-."));
        check("${workspaceFolder}${/}${workspaceFolderBasename} ${userHome}", Ok("/w/app/app /h"));
        check("${NESTED} $A ${1} ${A%e} ${} ${A", Ok("${A} $A ${1} ${A%e} ${} ${A"));
    }

    #[test]
    fn what_cannot_be_filled_in_is_named() {
        check("${B}", Err("the variable B is not set; set it, or write `${B:-default}`"));
        check("${input:key}", Err("yu does not prompt for `${input:key}`; use a variable, as in `${TOKEN}`"));
    }

    #[test]
    fn a_file_of_variables_may_have_comments_and_quotes() {
        let read: Vec<_> = assignments("# A=0\nexport A=1 # one\n\nB = \"x # y\"\nC='a=b'").collect();
        assert_eq!(
            read,
            [("A", "1"), ("B", "x # y"), ("C", "a=b")].map(|(n, v)| (n.to_owned(), v.to_owned()))
        );
    }
}
