//! When a task is worth the dearer model.

use super::phrases::count;
use super::prose::{Prose, phrase};
use super::vocabulary::{ACCIDENTS, MANY_MODULES};
use crate::config::Routing;

const SEVERAL: usize = 3;
const ENGLISH_NUMBERS: [&str; 10] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
const CHINESE_NUMBERS: [&str; 10] = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十"];

/// Why the task needs Pro, if it does: a clause that can follow "because".
pub fn needs_pro(task: &str, routing: &Routing) -> Option<String> {
    if !(routing.enabled && routing.models) {
        return None;
    }
    let prose = Prose::of(task);
    let text = prose.wanted();
    let mut words = routing.pro_words.iter().chain(&routing.pro_topics);
    if let Some(word) = words.find(|word| means(&text, &phrase(word))) {
        return Some(format!("the task matches \"{word}\""));
    }
    if routing.pro_files == 0 {
        return None;
    }
    let files = prose.files.len().max(stated(&text, ["files", "个文件"]));
    if files >= routing.pro_files {
        return Some(format!("the task is about {files} files"));
    }
    (MANY_MODULES.within(&text) || stated(&text, ["modules", "个模块"]) >= SEVERAL)
        .then(|| "the task spans several modules".to_owned())
}

/// Whether the word is in the text other than by accident.
fn means(text: &str, word: &str) -> bool {
    let uses = count(text, word);
    let accidents = ACCIDENTS.iter().filter(|accident| *accident != word && count(accident, word) > 0);
    uses > 0 && uses > accidents.map(|accident| count(text, accident)).sum()
}

/// The largest number that stands before one of the units, as in "12 files".
fn stated(text: &str, units: [&str; 2]) -> usize {
    let places = units.into_iter().flat_map(|unit| text.match_indices(unit));
    places.filter_map(|(at, _)| number(text[..at].split_whitespace().next_back()?)).max().unwrap_or(0)
}

fn number(word: &str) -> Option<usize> {
    let english = ENGLISH_NUMBERS.iter().position(|name| word == *name);
    // 第五个文件 is the fifth file.
    let chinese = CHINESE_NUMBERS
        .iter()
        .position(|name| word.strip_suffix(name).is_some_and(|before| !before.ends_with('第')));
    english.or(chinese).map(|index| index + 1).or_else(|| word.parse().ok())
}
