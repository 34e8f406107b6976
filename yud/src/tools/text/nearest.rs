//! Finds what a failed match was probably aiming at, in time linear in the file. Only for advice.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::excerpt;

const QUOTED_LINES: usize = 12;

/// Advice that quotes the part of the view `file` most like `wanted`.
pub fn nearest(file: &str, wanted: &str) -> String {
    if wanted.strip_suffix('\n').is_some_and(|line| !line.is_empty() && file.ends_with(line)) {
        return "The file has no newline at its end, so leave out the last one.".to_owned();
    }
    let wanted: Vec<_> = wanted.lines().collect();
    let Some(start) = by_equal_lines(file, &wanted).or_else(|| by_similar_line(file, &wanted)) else {
        return "Nothing in the file is close. Read it, and copy the text exactly.".to_owned();
    };
    let found: Vec<_> = file.lines().skip(start).take(wanted.len()).collect();
    // The text may begin in the middle of a line.
    let agrees = |(index, (found, wanted)): (usize, (&&str, &&str))| {
        found == wanted || (index == 0 && found.ends_with(wanted))
    };
    let difference = found.iter().zip(&wanted).enumerate().position(|pair| !agrees(pair));
    let skipped = difference.unwrap_or(0).saturating_sub(QUOTED_LINES / 3);
    let quoted: Vec<_> = found.iter().skip(skipped).take(QUOTED_LINES).map(|line| excerpt(line)).collect();
    let remark = difference.map_or(String::new(), |index| {
        let only_space = found[index].split_whitespace().eq(wanted[index].split_whitespace());
        format!(" (line {} differs{})", start + index + 1, if only_space { " in whitespace" } else { "" })
    });
    format!("The nearest text, from line {}{remark}:\n{}", start + skipped + 1, quoted.join("\n"))
}

/// Each line that is also wanted votes, by its length, for the start that it implies.
fn by_equal_lines(file: &str, wanted: &[&str]) -> Option<usize> {
    let places: HashMap<_, _> = wanted.iter().enumerate().rev().map(|(at, line)| (line.trim(), at)).collect();
    let mut votes = HashMap::<usize, usize>::new();
    for (index, line) in file.lines().map(str::trim).enumerate() {
        if line.contains(char::is_alphanumeric)
            && let Some(place) = places.get(line)
        {
            *votes.entry(index.saturating_sub(*place)).or_default() += line.len();
        }
    }
    votes.into_iter().max_by_key(|&(start, votes)| (votes, Reverse(start))).map(|(start, _)| start)
}

/// Looks for the line that shares most pairs of bytes with the longest wanted line.
fn by_similar_line(file: &str, wanted: &[&str]) -> Option<usize> {
    fn pairs(line: &str) -> impl Iterator<Item = usize> {
        line.trim().as_bytes().windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
    }
    let (place, anchor) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    // For each of the anchor's pairs, the last line that had it, so that a line counts it once.
    let mut last_line = vec![None; 1 << 16];
    let size = pairs(anchor).filter(|&pair| last_line[pair].replace(usize::MAX).is_none()).count();
    let scores = file.lines().enumerate().filter_map(|(index, line)| {
        let is_new = |pair: &usize| {
            last_line[*pair].as_mut().is_some_and(|last| std::mem::replace(last, index) != index)
        };
        let shared = pairs(line).filter(is_new).count();
        (2 * shared > size).then(|| (1000 * shared / (size + line.trim().len()), Reverse(index)))
    });
    scores.max().map(|(_, Reverse(index))| index.saturating_sub(place))
}
