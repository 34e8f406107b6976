//! `glob`: finds files by name.

use std::io::ErrorKind;
use std::path::Path;

use parking_lot::Mutex;
use serde::Deserialize;

use super::Observation;
use super::search::{Firsts, MAX_BYTES, SKIPPED, glob_set};
use super::text::counted;
use crate::workspace::{Files, Found, Refusal};

#[derive(Debug, Deserialize)]
pub struct Args {
    pub pattern: String,
    pub path: Option<String>,
}

pub fn run(files: &Files, args: Args) -> Result<Observation, Refusal> {
    let workspace = files.workspace();
    if args.pattern.is_empty() {
        return Err(Refusal("pattern is empty. Give a glob such as **/*.py".to_owned()));
    }
    let base = args.path.unwrap_or_default();
    files.open(&workspace.resolve(&base)?).map_err(|error| Refusal::io(&base, &error))?;
    let (folder, pattern) = split(&args.pattern);
    let start = workspace.resolve(&Path::new(&base).join(folder).to_string_lossy())?;
    let globs = glob_set([pattern.as_str()])?;

    let found = Mutex::new(Firsts::new());
    let visited = workspace.visit(&start, || {
        |file: Found| {
            if file.path.strip_prefix(&start).is_ok_and(|path| globs.is_match(path)) {
                found.lock().insert(file.path, ());
            }
        }
    });
    if let Some(error) = visited.err().filter(|error| error.kind() != ErrorKind::NotFound) {
        return Err(Refusal::io(&workspace.display(&start), &error));
    }

    let found = found.into_inner();
    let mut size = 0;
    let names = found.iter().map(|(path, ())| workspace.display(path));
    let fits = |name: &String| {
        size += name.len() + 1;
        size <= MAX_BYTES
    };
    let mut lines: Vec<_> = names.take_while(fits).collect();
    match found.total - lines.len() {
        _ if found.total == 0 => lines.push(format!("No files match. {SKIPPED}")),
        0 => {}
        more => lines.push(format!("[{more} more not shown. Narrow the pattern or path.]")),
    }
    Ok(Observation::new(lines.join("\n"), counted(found.total, "file")))
}

/// Takes the plain folders off the front of a pattern, so that only they are walked.
fn split(pattern: &str) -> (&str, String) {
    let plain = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
    match pattern[..plain].rfind('/') {
        Some(slash) => (&pattern[..=slash], format!("./{}", &pattern[slash + 1..])),
        None => ("", pattern.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::workspace::fixture::{Fixture, args, assert_refused};

    fn glob(files: &Files, pattern: &str) -> Result<String, Refusal> {
        run(files, args(json!({"pattern": pattern, "path": null}))).map(|seen| seen.text)
    }

    #[test]
    fn patterns_match_the_files_that_count() {
        let names = [
            "a.rs",
            ".b.rs",
            "src/c.rs",
            "src/x.gen.rs",
            "src/deep/d.h",
            "out/e.rs",
            "state/f.rs",
            "../o/g.rs",
        ];
        let fixture = Fixture::new(&names.map(|name| (name, "")));
        fixture.put(".gitignore", "out/\n*.gen.rs\n");
        fixture.link("away", "../o");
        let none = &*format!("No files match. {SKIPPED}");
        for (pattern, found) in [
            ("*.rs", ".b.rs\na.rs\nsrc/c.rs"),
            ("src/*", "src/c.rs"),
            ("./src/**/*.{h,rs}", "src/c.rs\nsrc/deep/d.h"),
            ("src/deep/", "src/deep/d.h"),
            (&format!("{}/src/c.rs", fixture.root.display()), "src/c.rs"),
            ("out/*.rs", "out/e.rs"),
            ("missing/*", none),
            ("HEAD", none),
        ] {
            assert_eq!(glob(&fixture.files, pattern).unwrap(), found, "{pattern}");
        }
        assert_eq!(glob(&fixture.files_in("src"), "../a.*").unwrap(), "../a.rs");
        assert_refused(glob(&fixture.files, "away/*"), "outside the workspace");
        assert_refused(glob(&fixture.files, "{a"), "Invalid glob");
    }

    #[test]
    fn a_big_tree_gives_its_first_paths_and_a_count() {
        let fixture = Fixture::new(&[]);
        let names: Vec<_> = (0..300).map(|n| format!("{}/{n:03}", n / 50)).collect();
        names.iter().for_each(|name| fixture.put(name, ""));
        let wanted =
            format!("{}\n[100 more not shown. Narrow the pattern or path.]", names[..200].join("\n"));
        assert_eq!(glob(&fixture.files, "**"), Ok(wanted));
    }
}
