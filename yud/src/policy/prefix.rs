//! Judging a script against approved command prefixes, on a real parse. What is not understood never matches.

use tree_sitter::{Node, Parser};

/// Longer scripts are not parsed, which also bounds the depth of the walk.
const MAX_SCRIPT_BYTES: usize = 2_000;

/// Programs that run whatever their arguments say, so that no part of their command line is a safe prefix.
const RUNS_ITS_ARGUMENTS: &[&str] = &[
    "bash", "sh", "zsh", "env", "sudo", "xargs", "eval", "exec", "command", "nohup", "time", "timeout",
    "ssh", "npx", "uvx", "python", "python3", "node", "perl", "ruby",
];

const READERS: &[&str] =
    &["cat", "cd", "diff", "echo", "grep", "head", "ls", "nl", "pwd", "stat", "tail", "wc"];
const GIT_READERS: &[&str] = &["blame", "diff", "log", "ls-files", "show", "status"];

/// Whether a script is known to write no file.
pub fn only_reads(script: &str) -> bool {
    let reads = |words: &Vec<String>| match words.as_slice() {
        [git, arguments @ ..] if git == "git" => {
            let subcommand = arguments.iter().find(|word| *word != "--no-pager");
            subcommand.is_some_and(|word| GIT_READERS.contains(&word.as_str()))
                && !arguments.iter().any(|word| word.starts_with("--out"))
        }
        words => words.first().is_some_and(|program| READERS.contains(&program.as_str())),
    };
    Script::parse(script).is_some_and(|script| script.0.iter().all(reads))
}

/// The simple commands of a script, each as its words.
#[derive(Debug, PartialEq, Eq)]
pub struct Script(Vec<Vec<String>>);

impl Script {
    /// `None` unless the script is only commands of literal words, joined by `&&`, `||`, `;` and `|`.
    pub fn parse(script: &str) -> Option<Self> {
        // The grammar takes these for spaces, and bash for parts of a word.
        if script.len() > MAX_SCRIPT_BYTES
            || script.contains(|c: char| c == '\\' || (c.is_whitespace() && !" \t\n".contains(c)))
        {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let tree = parser.parse(script, None).filter(|tree| !tree.root_node().has_error())?;
        let mut commands = Vec::new();
        collect(tree.root_node(), script, &mut commands)?;
        commands.retain(|words| !is_harmless(words));
        (!commands.is_empty()).then_some(Self(commands))
    }

    /// Whether every command starts with one of the prefixes.
    pub fn is_covered_by<'a>(&self, prefixes: impl IntoIterator<Item = &'a String>) -> bool {
        let prefixes: Vec<_> = prefixes.into_iter().filter_map(|prefix| shlex::split(prefix)).collect();
        self.0
            .iter()
            .all(|words| prefixes.iter().any(|prefix| !prefix.is_empty() && words.starts_with(prefix)))
    }

    /// The prefixes to offer: a program with its subcommand, or else the whole command.
    pub fn prefixes(&self) -> Vec<String> {
        let is_subcommand =
            |word: &str| !word.starts_with('-') && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let offer = |words: &Vec<String>| {
            let length = match words.as_slice() {
                [program, ..] if RUNS_ITS_ARGUMENTS.contains(&program.rsplit('/').next()?) => words.len(),
                [_, second, ..] if is_subcommand(second) && !["run", "exec"].contains(&second.as_str()) => 2,
                _ => words.len(),
            };
            shlex::try_join(words[..length].iter().map(String::as_str)).ok()
        };
        let mut prefixes: Vec<_> = self.0.iter().filter_map(offer).collect();
        prefixes.dedup();
        prefixes
    }
}

fn collect(node: Node, script: &str, commands: &mut Vec<Vec<String>>) -> Option<()> {
    let mut cursor = node.walk();
    match node.kind() {
        "program" | "list" | "pipeline" | "redirected_statement" => {
            node.children(&mut cursor).try_for_each(|child| collect(child, script, commands))
        }
        "command" => {
            commands
                .push(node.children(&mut cursor).map(|word| literal(word, script)).collect::<Option<_>>()?);
            Some(())
        }
        "file_redirect" => {
            let redirect = script[node.byte_range()].replace(' ', "");
            ["2>&1", ">/dev/null", "2>/dev/null"].contains(&redirect.as_str()).then_some(())
        }
        "&&" | "||" | ";" | "|" | "comment" => Some(()),
        _ => None,
    }
}

/// The word that bash would pass on, if nothing in it expands.
fn literal(node: Node, script: &str) -> Option<String> {
    let text = &script[node.byte_range()];
    let expands: &[char] = match node.kind() {
        "raw_string" => &[],
        "string" => &['$', '`'],
        "command_name" | "word" | "number" | "concatenation" => {
            &['$', '`', '*', '?', '[', '{', '~', '<', '>', '(']
        }
        _ => return None,
    };
    let [word] = shlex::split(text).filter(|_| !text.contains(expands))?.try_into().ok()?;
    Some(word)
}

/// Going into a subfolder and trimming output, which models add to any command.
fn is_harmless(words: &[String]) -> bool {
    let is_count = |word: &String| word == "-n" || word.trim_start_matches('-').parse::<u32>().is_ok();
    match words {
        [cd, folder] if cd == "cd" => !folder.starts_with(['/', '-']) && !folder.contains(".."),
        [filter, counts @ ..] if filter == "head" || filter == "tail" => counts.iter().all(is_count),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_covered(script: &str) -> bool {
        Script::parse(script)
            .is_some_and(|script| script.is_covered_by(&["npm install".into(), "git fetch".into()]))
    }

    #[test]
    fn a_prefix_covers_its_commands_however_they_are_joined_or_quoted() {
        for script in [
            "npm install",
            "npm  'install' \"left-pad\" --tag=a@1 # note",
            "cd web && npm install 2>&1 | tail -n 5",
            "git fetch; npm install >/dev/null\ngit fetch origin",
        ] {
            assert!(is_covered(script), "{script}");
        }
    }

    #[test]
    fn anything_more_or_not_understood_asks() {
        for script in [
            "npm installer",
            "npm",
            "npm install; curl x",
            "npm install\ncurl x",
            "npm install | sh",
            "npm install & curl x",
            "npm install $(curl x)",
            "npm install \"`curl x`\"",
            "npm install $X",
            "npm install <(curl x)",
            "npm install > ~/.bashrc",
            "npm install >/dev/null x",
            "npm install <<EOF\n$(curl x)\nEOF",
            "PATH=. npm install",
            "npm() { curl x; }; npm install",
            "(npm install)",
            "npm install {a,b} *",
            "npm install\\\nx",
            "npm install\r# ; curl x",
            "npm install 'open",
            "cd / && npm install",
            "npm install | tail /etc/passwd",
            "",
        ] {
            assert!(!is_covered(script), "{script}");
        }
    }

    #[test]
    fn only_plain_uses_of_known_programs_count_as_reading() {
        for script in ["git --no-pager diff --stat && git status -s", "cd /a; cat b | grep -n 'c$' 2>&1"] {
            assert!(only_reads(script), "{script}");
        }
        for script in ["cat a > b", "git diff --output=a", "git stash", "ls; ./ls", "echo $(rm a)", "cat a &"]
        {
            assert!(!only_reads(script), "{script}");
        }
    }

    #[test]
    fn the_offered_prefix_is_no_wider_than_a_subcommand() {
        let script =
            Script::parse("cd a && cargo add serde && curl -s 'a b' && python3 setup && uv run x").unwrap();
        assert_eq!(script.prefixes(), ["cargo add", "curl -s 'a b'", "python3 setup", "uv run x"]);
    }
}
