//! Recognising lines of a file in a command's output, since many models read with `cat`, `head` or `sed -n`.
//!
//! The command only suggests which files to try. What it printed decides.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::text::{self, counted};
use super::{load_source, places};
use crate::context::shown::{MIN_POINTED_BYTES, OVERWRITTEN, PRINTED};
use crate::workspace::{Extent, Files};

const FILES_TRIED: usize = 3;

/// `output` under a header like that of `read`, if it is all lines from one place in a file that `command` names.
pub fn as_excerpt(files: &Files, command: &str, output: &str) -> Option<String> {
    if output.len() < MIN_POINTED_BYTES {
        return None;
    }
    let output = output.strip_prefix('\u{feff}').unwrap_or(output);
    let named: BTreeSet<_> = places::files(files.workspace(), command).take(FILES_TRIED + 1).collect();
    let mut found = named.iter().filter_map(|path| locate(files, path, output));
    // After `cp a b; cat b`, nothing says which of the two was printed.
    let Printed { path, contents, first, total } =
        found.next().filter(|_| named.len() <= FILES_TRIED && found.next().is_none())?;
    let last = first + output.matches('\n').count();

    let extent = if last == total { Extent::Whole } else { Extent::FirstLines(last as u64) };
    let was_overwritten = files.saw(path, contents, first as u64 - 1, extent);
    let (name, total) = (files.workspace().display(path), counted(total, "line"));
    let mut excerpt = format!("[{name}: {first}-{last} of {total}{PRINTED}\n{output}");
    excerpt.extend(was_overwritten.then(|| format!("\n{OVERWRITTEN}")));
    Some(excerpt)
}

struct Printed<'a> {
    path: &'a Path,
    contents: Sha256,
    first: usize,
    total: usize,
}

fn locate<'a>(files: &Files, path: &'a Path, output: &str) -> Option<Printed<'a>> {
    let contents = load_source(files.workspace(), path)?;
    let view = text::view(text::split_bom(&contents).1);
    // With a line feed on both sides, only whole lines match.
    let (file, wanted) =
        (format!("\n{}\n", view.strip_suffix('\n').unwrap_or(&view)), format!("\n{output}\n"));
    let mut places = text::occurrences(&file, &wanted);
    let place = places.next().filter(|_| places.next().is_none())?;
    let (first, total) = (text::line_at(&file, place), view.lines().count());
    Some(Printed { path, contents: Sha256::new_with_prefix(&contents), first, total })
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use super::*;
    use crate::context::shown::Excerpt;
    use crate::workspace::fixture::Fixture;

    fn lines(span: RangeInclusive<u32>) -> String {
        Vec::from_iter(span.map(|number| format!("let value_{number} = compute({number});"))).join("\n")
    }

    #[test]
    fn only_whole_lines_from_one_place_in_a_named_file_count() {
        let (all, part) = (lines(1..=90), lines(31..=70));
        let saved_on_windows = format!("\u{feff}{all}\n").replace('\n', "\r\n");
        let twice = format!("{all}\n{all}");
        let fixture = Fixture::new(&[("src/a", &all), ("windows", &saved_on_windows), ("twice", &twice)]);
        for (command, output, expected) in [
            ("cat src/a", all.clone(), Some(("src/a", 1..=90))),
            ("cd src && sed -n '31,70p' a", part.clone(), Some(("src/a", 31..=70))),
            ("cat windows", format!("\u{feff}{all}"), Some(("windows", 1..=90))),
            ("cp src/a windows; cat windows", all.clone(), None),
            ("cat src/a | tee src/a", all.clone(), Some(("src/a", 1..=90))),
            ("./print", part.clone(), None),
            ("head twice", part.clone(), None),
            ("cut -c2- src/a", part[1..].into(), None),
            ("sed /_50/d src/a", [lines(1..=49), lines(51..=90)].join("\n"), None),
            ("cat src/a; echo done", all.clone() + "\ndone", None),
        ] {
            let text = as_excerpt(&fixture.files, command, &output);
            let excerpt = text.as_deref().map(|text| Excerpt::parse(text).unwrap());
            assert_eq!(excerpt.map(|excerpt| (excerpt.name, excerpt.span())), expected, "{command}");
        }
    }

    #[test]
    fn a_model_is_told_when_its_own_change_is_gone() {
        let fixture = Fixture::new(&[("a", &lines(1..=40))]);
        let cat = || as_excerpt(&fixture.files, "cat a", &lines(1..=40)).unwrap();
        assert!(!cat().contains(OVERWRITTEN));
        fixture.put("a", "its own change");
        fixture.files.changed_by_own_command("a");
        fixture.put("a", lines(1..=40));
        assert!(cat().ends_with(OVERWRITTEN));
    }
}
