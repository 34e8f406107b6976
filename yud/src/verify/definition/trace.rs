//! Following a check from its command, through makefiles and scripts, to the tools that it uses.
//!
//! Nothing is expanded or run, so this reads words and not grammar, and errs towards finding too much.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use crate::verify::detect::MAKEFILES;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "source", "."];
const INTERPRETERS: &[&str] = &["python", "node", "ruby", "perl", "php", "deno", "bun", "tsx"];
/// These run the command that follows them.
const WRAPPERS: &[&str] =
    &["env", "exec", "time", "timeout", "if", "then", "else", "do", "!", "{", "uv", "run", "npx"];
const RUNNERS: &[&str] =
    &["make", "cargo", "pytest", "unittest", "npm", "jest", "vitest", "mocha", "mvn", "gradle"];
const TESTING_WORDS: &[&str] =
    &["check", "checks", "verify", "ci", "lint", "spec", "runtests", "selftest", "smoke", "e2e"];
const MAX_FILES: usize = 200;

type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// Paths are relative to the workspace. Some name files that did not exist, and would be used if they did.
#[derive(Default)]
pub struct Trace {
    pub makefiles: BTreeSet<PathBuf>,
    /// The scripts that do the checking, as opposed to the programs that are checked.
    pub scripts: BTreeSet<PathBuf>,
    words: HashSet<String>,
    manifests: BTreeSet<PathBuf>,
}

impl Trace {
    /// `read` gives a file as it was when the run started.
    pub fn follow(script: &str, directory: &Path, read: Read) -> Self {
        let mut trace = Self::default();
        trace.commands(script, directory, read);
        trace
    }

    pub fn uses(&self, tools: &[&str]) -> bool {
        tools.iter().any(|tool| self.words.contains(*tool))
    }

    fn commands(&mut self, text: &str, start: &Path, read: Read) {
        if self.makefiles.len() + self.scripts.len() > MAX_FILES {
            return;
        }
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim_start().starts_with('#')) {
            self.words.extend(words(line).map(str::to_lowercase));
            let mut directory = start.to_owned();
            simple_commands(line).iter().for_each(|command| self.command(command, &mut directory, read));
        }
    }

    fn command(&mut self, command: &Simple, directory: &mut PathBuf, read: Read) {
        let is_prefix = |word: &&str| {
            word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit()) || WRAPPERS.contains(word)
        };
        let words: Vec<_> = command.words.iter().map(String::as_str).skip_while(is_prefix).collect();
        let [program, arguments @ ..] = &words[..] else { return };
        let mut operands = arguments.iter().copied().filter(|word| !word.starts_with('-'));
        let option = |name| arguments.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
        if words.iter().any(|word| ["pytest", "jest", "vitest", "mocha"].contains(word)) {
            let settings = ["-c", "--config", "--require"].into_iter().filter_map(option);
            self.scripts.extend(settings.map(|name| resolve(directory, name)));
        }
        let tool = program.rsplit('/').next().unwrap_or(program);
        let interprets =
            SHELLS.contains(&tool) || INTERPRETERS.contains(&tool.trim_end_matches(is_in_version));
        match tool {
            "cd" => *directory = resolve(directory, operands.next().unwrap_or(".")),
            "make" | "gmake" => {
                let directory = resolve(directory, option("-C").unwrap_or("."));
                for name in option("-f").map_or(MAKEFILES.to_vec(), |name| vec![name]) {
                    self.makefile(resolve(&directory, name), &directory, read);
                }
            }
            "include" | "sinclude" => {
                operands.for_each(|name| self.makefile(resolve(directory, name), directory, read))
            }
            "npm" | "pnpm" | "yarn" => self.package(directory, read),
            "bun" if arguments.first() == Some(&"run") => self.package(directory, read),
            _ if interprets => {
                let module = option("-m").map(|module| module.replace('.', "/") + ".py");
                let usage = if matches!(tool, "source" | ".") { Use::Sourced } else { command.usage };
                if let Some(file) = module.as_deref().or(operands.next()) {
                    self.script(resolve(directory, file), usage, directory, read);
                }
            }
            _ if program.contains('/') => {
                self.script(resolve(directory, program), command.usage, directory, read)
            }
            _ => {}
        }
    }

    fn makefile(&mut self, path: PathBuf, directory: &Path, read: Read) {
        if self.makefiles.insert(path.clone())
            && let Some(text) = read(&path)
        {
            self.commands(&with_variables(&text), directory, read);
        }
    }

    fn package(&mut self, directory: &Path, read: Read) {
        let path = directory.join("package.json");
        let text = self.manifests.insert(path.clone()).then(|| read(&path)).flatten();
        let package: serde_json::Value = text.and_then(|text| text.parse().ok()).unwrap_or_default();
        let scripts = package["scripts"].as_object().into_iter().flat_map(|scripts| scripts.values());
        scripts
            .filter_map(|script| script.as_str())
            .for_each(|script| self.commands(script, directory, read));
    }

    /// Adds a file that the check runs, unless it is the program under test.
    fn script(&mut self, path: PathBuf, usage: Use, directory: &Path, read: Read) {
        if self.scripts.contains(&path) {
            return;
        }
        let text = read(&path).unwrap_or_default();
        let is_shell = path.extension().is_some_and(|end| end == "sh" || end == "bash")
            || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        let drives_others = || {
            let is_file = |word: &String| {
                word.contains('.')
                    && resolve(directory, word) != path
                    && read(&resolve(directory, word)).is_some()
            };
            let mut commands = text.lines().filter(|line| !line.starts_with('#')).flat_map(simple_commands);
            commands.any(|command| {
                command.words.iter().any(|word| RUNNERS.contains(&word.as_str()) || is_file(word))
            })
        };
        let defines = is_named_for_testing(&path)
            || match usage {
                Use::Sourced => true,
                Use::Examined => false,
                Use::Trusted => is_shell && drives_others(),
            };
        if defines {
            self.scripts.insert(path);
            if is_shell || usage == Use::Sourced {
                self.commands(&text, directory, read);
            } else {
                self.words.extend(words(&text).map(str::to_lowercase));
            }
        }
    }
}

/// What the check does with a file that it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Sourced,
    /// It pipes or captures the output.
    Examined,
    /// It takes the exit code at its word.
    Trusted,
}

struct Simple {
    words: Vec<String>,
    usage: Use,
}

fn simple_commands(line: &str) -> Vec<Simple> {
    // A NUL marks a command whose output is captured.
    let line = line.replace("||", ";").replace("2>&1", "").replace("| tee", "; tee").replace("$(", ";\0");
    let simple = |part: &str| {
        let usage = if part.starts_with('\0') || part.ends_with('|') { Use::Examined } else { Use::Trusted };
        let part = part
            .trim_matches(['\0', '|', ';', '&', '(', ')', '`'])
            .trim_start_matches(['\t', ' ', '@', '-', '+']);
        Simple { words: part.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect(), usage }
    };
    line.split_inclusive([';', '&', '|', '(', ')', '`']).map(simple).collect()
}

/// A makefile with its plain variables filled in.
fn with_variables(makefile: &str) -> String {
    let mut text = makefile.to_owned();
    let assignments =
        makefile.lines().filter(|line| !line.starts_with('\t')).filter_map(|line| line.split_once('='));
    let variables = assignments.map(|(name, value)| (name.trim_end_matches([':', '?', ' ']), value.trim()));
    let built_in =
        [("MAKE", "make"), ("SHELL", "sh"), ("CURDIR", "."), ("PYTHON", "python"), ("NODE", "node")];
    for (name, value) in variables
        .filter(|(_, value)| !value.contains('$') && value.len() < 200)
        .take(MAX_FILES)
        .chain(built_in)
    {
        text = text.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value);
    }
    text
}

fn is_named_for_testing(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    words(&path).any(|word| word.starts_with("test") || TESTING_WORDS.contains(&word))
}

fn is_in_version(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn resolve(directory: &Path, name: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in directory.join(name).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}
