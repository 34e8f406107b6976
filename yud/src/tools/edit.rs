//! `edit`: replaces an exact string.

use std::borrow::Cow;

use bstr::ByteSlice;
use serde::Deserialize;

use super::text::{self, Offsets, Rewriter, counted};
use super::{Observation, Plan, lenient};
use crate::workspace::{FileEdit, Files, MAX_FILE_BYTES, Refusal};

#[derive(Debug, Deserialize)]
pub struct Args {
    #[serde(alias = "path")]
    pub file_path: String,
    #[serde(alias = "old_str")]
    pub old_string: String,
    #[serde(alias = "new_str")]
    pub new_string: String,
    #[serde(default, deserialize_with = "lenient::flag")]
    pub replace_all: bool,
}

pub fn plan(files: &Files, args: Args) -> Result<Plan, Refusal> {
    let path = files.workspace().resolve_writable(&args.file_path)?;
    let name = files.workspace().display(&path);
    if args.old_string.is_empty() {
        return Err(Refusal(
            "old_string is empty. To insert text, give a neighbouring line in both strings; \
             to create a file, use write."
                .to_owned(),
        ));
    }
    let missing = || Refusal(format!("{name} does not exist. Find it with glob, or create it with write."));
    let file = files.load(&path)?.ok_or_else(missing)?;
    text::check_is_text(&name, &file.contents)?;
    let known = files.check_fresh(&path, &file)?;
    let Replaced { after, count, first_line } = replace(&name, &file.contents, &args)?;
    let mut text = match count {
        1 => format!("Edited {name} at line {first_line}."),
        _ => format!("Edited {name} in {count} places."),
    };
    if !args.new_string.is_ascii() && str::from_utf8(&file.contents).is_err() {
        text += " Note: the file is not UTF-8, and your new text was written as UTF-8. Convert it with iconv if that matters.";
    }
    let edit = FileEdit {
        path,
        before: Some(file.contents),
        after: Some(after),
        executable: file.executable,
        known,
    };
    Ok(Plan { edits: vec![edit], observation: Observation::new(text, counted(count, "replacement")) })
}

struct Replaced {
    after: Vec<u8>,
    count: usize,
    first_line: usize,
}

fn replace(name: &str, contents: &[u8], args: &Args) -> Result<Replaced, Refusal> {
    let (bom, body) = text::split_bom(contents);
    let view = text::view(body);
    let (old, new) = as_viewed(args, bom);
    if old == new {
        return Err(Refusal(
            "old_string and new_string are the same, so nothing would change. To change line endings, use bash."
                .to_owned(),
        ));
    }
    text::check_no_markers(&old, &view)?;
    text::check_no_markers(&new, &view)?;
    let Some(first) = view.find(&*old) else {
        return Err(Refusal(format!("old_string is not in {name}. {}", text::nearest(&view, &old))));
    };
    if !args.replace_all && text::occurrences(&view, &old).nth(1).is_some() {
        return Err(Refusal(format!(
            "old_string occurs more than once in {name}, at {}. \
             Add surrounding lines to single one out, or set replace_all.",
            text::name_lines(text::occurrences(&view, &old).map(|at| text::line_at(&view, at)))
        )));
    }

    let (rewriter, mut offsets) = (Rewriter::new(body), Offsets::new(body));
    let mut after = bom.to_vec();
    let (mut count, mut copied, mut line_end, mut ending) = (0, 0, 0, "\n");
    for at in view.as_bytes().find_iter(&*old) {
        let (start, end) = (offsets.in_bytes(at), offsets.in_bytes(at + old.len()));
        // Looked up once a line, which may be long and hold many matches.
        if start >= line_end {
            line_end = body[start..].find_byte(b'\n').map_or(body.len(), |length| start + length + 1);
            ending = text::last_ending(&body[..line_end]).unwrap_or("\n");
        }
        after.extend(&body[copied..start]);
        rewriter.rewrite(&mut after, &body[start..end], &new, ending)?;
        (count, copied) = (count + 1, end);
        if after.len() as u64 > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Refusal(format!("{name} would grow past {limit} MiB, this tool's limit. Use bash.")));
        }
    }
    after.extend(&body[copied..]);
    Ok(Replaced { after, count, first_line: text::line_at(&view, first) })
}

/// Strings copied from a command's output may hold the BOM and the CRLFs that the view lacks.
fn as_viewed<'a>(args: &'a Args, bom: &[u8]) -> (Cow<'a, str>, Cow<'a, str>) {
    let (mut old, mut new) = (args.old_string.as_str(), args.new_string.as_str());
    if let Some(rest) = old.strip_prefix('\u{feff}').filter(|rest| !bom.is_empty() && !rest.is_empty()) {
        (old, new) = (rest, new.strip_prefix('\u{feff}').unwrap_or(new));
    }
    if old.contains("\r\n") {
        (text::view(old.as_bytes()), text::view(new.as_bytes()))
    } else {
        (old.into(), new.into())
    }
}

#[cfg(test)]
mod tests {
    use bstr::BString;
    use serde_json::json;

    use super::*;
    use crate::workspace::fixture::{Fixture, args, assert_refused};

    fn edited(before: &[u8], old: &str, new: &str) -> Result<BString, Refusal> {
        let args = args(json!({"path": "f", "old_string": old, "new_string": new}));
        replace("f", before, &args).map(|replaced| replaced.after.into())
    }

    #[track_caller]
    fn check(before: &[u8], old: &str, new: &str, after: &[u8]) {
        assert_eq!(edited(before, old, new), Ok(after.into()));
    }

    #[test]
    fn line_endings_the_bom_and_a_missing_final_newline_are_kept() {
        check(b"\xef\xbb\xbfa\r\nb\r\nc\r\n", "b\nc", "2\n2.5\n3", b"\xef\xbb\xbfa\r\n2\r\n2.5\r\n3\r\n");
        check(b"\xef\xbb\xbfa\r\nb\r\n", "\u{feff}a\r\nb", "1\r\n2", b"\xef\xbb\xbf1\r\n2\r\n");
        check(b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "1\nb\nnew\nc\n4", b"1\r\nb\nnew\nc\r\n4\n");
        check(b"a\r\nb\nc\r\n", "a\nb\nc", "1\n2\n3", b"1\r\n2\n3\r\n");
        check(b"a\nb\r\nc", "c", "c\nd", b"a\nb\r\nc\r\nd");
        check(b"a\r\nb\r\n", "\nb", "", b"a\r\n");
        check(b"a\rb\n", "b", "c", b"a\rc\n");
    }

    #[test]
    fn legacy_bytes_are_kept_even_inside_the_match() {
        check(b"\xe9\xe9 x\n", "x", "y", b"\xe9\xe9 y\n");
        check(b"a\ncaf\xe9\nb\n", "a\ncaf\u{fffd}\nb", "1\ncaf\u{fffd}\n2", b"1\ncaf\xe9\n2\n");
        check(b"f(\xe9, \xe8)", "f(\u{fffd}, \u{fffd})", "g(\u{fffd}, \u{fffd})", b"g(\xe9, \xe8)");
        check(b"a\xe9 b\xe8", "a\u{fffd} b\u{fffd}", "b\u{fffd} a\u{fffd}", b"b\xe8 a\xe9");
        check(b"a", "a", "\u{fffd}", "\u{fffd}".as_bytes());
        assert_refused(edited(b"\xe9 \xe8", "\u{fffd} \u{fffd}", "\u{fffd}"), "not UTF-8");
    }

    #[test]
    fn an_ambiguous_match_is_refused_with_its_lines() {
        assert_refused(edited(b"x = 1\ny\nx = 1\r\n", "x = 1\n", ""), "at lines 1, 3. ");
        assert_refused(edited(b"aaa", "aa", "b"), "at line 1. ");
        assert_refused(edited(&b"x\n".repeat(99), "x", "y"), "7, 8 and later. ");
    }

    #[test]
    fn a_failed_match_is_refused_with_the_nearest_text() {
        let advice = |old| edited(b"fn a() {\n\tlet total = sum(x);\n}\n", old, "").unwrap_err().0;
        assert_eq!(
            advice("fn a() {\n    let total = sum(x);"),
            "old_string is not in f. The nearest text, from line 1 (line 2 differs in whitespace):\n\
             fn a() {\n\tlet total = sum(x);"
        );
        assert_eq!(
            advice("total = sum(y)"),
            "old_string is not in f. The nearest text, from line 2 (line 2 differs):\n\tlet total = sum(x);"
        );
        assert_refused(edited(b"a\nb", "b\n", ""), "no newline at its end");
        assert!(advice("unrelated").contains("Nothing in the file is close"));
    }

    #[test]
    fn markers_from_read_are_not_written() {
        let file = [&b"x\n".repeat(60)[..], b"end"].concat();
        assert_refused(edited(&file, "x\n[line 50]\nx", "y"), "marker");
        assert_refused(edited(&file, "end", "[line 50]\nend"), "marker");
        check(b"short", "short", "[line 50]", b"[line 50]");
    }

    #[test]
    fn files_that_cannot_be_edited_get_advice() {
        let fixture = Fixture::new(&[("binary", "a\0"), ("text", "a"), ("folder/a", "")]);
        fixture.put("wide", b"\xff\xfea\0");
        fixture.fifo("pipe");
        std::fs::File::create(fixture.root.join("huge")).unwrap().set_len(1 << 30).unwrap();
        for (path, old, reason) in [
            ("binary", "a", "binary"),
            ("wide", "a", "UTF-16"),
            ("pipe", "a", "pipe, socket"),
            ("huge", "a", "32 MiB"),
            ("folder", "a", "is a folder"),
            ("missing", "a", "does not exist"),
            ("text", "", "is empty"),
            ("text", "b", "the same"),
        ] {
            let args = args(json!({"file_path": path, "old_string": old, "new_string": "b"}));
            assert_refused(plan(&fixture.files, args), reason);
        }
    }

    #[test]
    fn replace_all_goes_through_a_link_and_leaves_it_a_link() {
        let fixture = Fixture::new(&[("real", "x x\r\nx\n")]);
        fixture.link("link", "real");
        let args = args(
            json!({"file_path": "link", "old_string": "x", "new_string": "a\nb", "replace_all": "true"}),
        );
        fixture.commit(plan(&fixture.files, args).map(|plan| plan.edits)).unwrap();
        assert_eq!(fixture.get("real"), "a\r\nb a\r\nb\r\na\nb\n");
        assert!(fixture.root.join("link").is_symlink());
    }

    #[test]
    fn an_edit_changes_only_its_match() {
        const PIECES: [&[u8]; 9] =
            [b"a", b"b ", b"\n", b"\r\n", b"\r.", b"\xe9", b"\xf0\x9f", b"\t", "汉".as_bytes()];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut noise =
                || (0..rng.usize(..12)).flat_map(|_| PIECES[rng.usize(..9)]).copied().collect::<Vec<_>>();
            let (head, inner, tail) = (noise(), noise(), noise());
            let file = |open: &[u8], close: &[u8]| [&head, open, &inner, close, &tail].concat();
            let viewed = text::view(&inner);
            check(&file(b"<", b">"), &format!("<{viewed}>"), &format!("(({viewed})"), &file(b"((", b")"));
        }
    }

    #[test]
    fn an_edit_is_made_at_its_only_match_or_refused_when_fuzzed() {
        let samples =
            ["fn a() {\r\n    let b = \"é\";\r\n}\r\n", "    let b = \"é\";\n}", "[line 50]\nlet b"];
        crate::fuzz::run(|fuzz| {
            let (file, new) = (fuzz.bytes(&samples), fuzz.text(&samples));
            // Carriage returns are left to the tests above, since one may join a line feed that an edit brings.
            let plain = |bytes: &[u8]| text::view(text::split_bom(bytes).1).replace(['\r', '\u{feff}'], "");
            let (viewed, new) = (text::view(text::split_bom(&file).1), format!("<{new}>"));
            for old in fuzz.pieces(&viewed).into_iter().take(3).chain([&*fuzz.text(&samples)]) {
                let (is_plain, matches) =
                    (plain(old.as_bytes()) == old, text::occurrences(&viewed, old).count());
                match edited(&file, old, &new) {
                    _ if !is_plain || old.is_empty() => {}
                    Ok(after) => {
                        assert_eq!(
                            (matches, plain(&after)),
                            (1, plain(viewed.replacen(old, &new, 1).as_bytes()))
                        );
                    }
                    Err(Refusal(why)) => {
                        assert!(matches != 1 || why.contains("not UTF-8") || why.contains("marker"), "{why}")
                    }
                }
            }
        });
    }
}
