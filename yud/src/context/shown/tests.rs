use super::*;
use crate::context::json;

fn file(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("let value_{number} = compute(input, {number});")).collect()
}

/// As `read` shows it.
fn shown(file: &[String], span: RangeInclusive<usize>) -> String {
    let mut text = format!("[f: {}-{} of {} lines]", span.start(), span.end(), file.len());
    for number in span.clone() {
        if (number as u64).is_multiple_of(MARKER_INTERVAL) && number > *span.start() {
            _ = write!(text, "\n[line {number}]");
        }
        _ = write!(text, "\n{}", file[number - 1]);
    }
    text
}

#[derive(Default)]
struct Talk(Transcript);

impl Talk {
    fn reply(&mut self) {
        let reply = Message::Assistant {
            content: String::new(),
            reasoning_content: String::new(),
            tool_calls: Vec::new(),
        };
        self.0.push_json(&json(&reply).unwrap());
    }

    /// What the model is given, in a step of its own.
    fn read(&mut self, text: &str) -> String {
        self.reply();
        let content = Excerpt::parse(text).unwrap().after(&self.0).unwrap_or(text.into());
        self.0
            .push_json(&json(&Message::Tool { tool_call_id: "1".into(), content: content.clone() }).unwrap());
        content
    }
}

#[test]
fn known_lines_are_pointed_to_unless_the_model_asks_again_at_once() {
    let (mut talk, page) = (Talk::default(), shown(&file(300), 1..=200));
    let pointer = "[f: 1-200 of 300 lines; read again to have all repeated]\n[lines 1-200 are as last shown]";
    assert_eq!([(); 4].map(|()| talk.read(&page)), [&page, pointer, &page, pointer]);
    talk.reply();
    assert_eq!(talk.read(&page), pointer);
}

#[test]
fn a_changed_file_is_sent_as_what_changed_with_its_neighbours() {
    let (mut talk, mut lines) = (Talk::default(), file(100));
    talk.read(&shown(&lines, 1..=100));
    lines.insert(49, "new".into());
    let [a, b, c, d] = [47, 48, 50, 51].map(|index| &lines[index]);
    assert_eq!(
        talk.read(&shown(&lines, 1..=101)).split_once('\n').unwrap().1,
        format!(
            "[lines 1-47 are as last shown]\n{a}\n{b}\n[line 50]\nnew\n{c}\n{d}\n[lines 53-101 are as last shown at 52-100]"
        )
    );
}

#[test]
fn a_line_that_changed_back_is_shown_although_it_stands_further_up() {
    let (mut talk, original) = (Talk::default(), file(100));
    let mut changed = original.clone();
    changed[30] = "changed".into();
    [&original, &changed].iter().for_each(|version| drop(talk.read(&shown(version, 1..=100))));
    talk.reply();
    assert!(talk.read(&shown(&original, 1..=100)).contains(&original[30]));
}

#[test]
fn nothing_counts_from_before_the_models_change_was_overwritten() {
    let (mut talk, lines) = (Talk::default(), file(200));
    talk.read(&shown(&lines, 1..=200));
    for page in [format!("{}\n{OVERWRITTEN}", shown(&lines, 1..=100)), shown(&lines, 101..=200)] {
        assert_eq!(talk.read(&page), page);
    }
}

#[test]
fn moved_lines_are_found_with_what_was_put_among_them() {
    let mut lines = file(300);
    let earlier = shown(&lines, 101..=200);
    lines.splice(150..150, ["new".into(), "new".into()]);
    lines.drain(..10);
    lines[90] = "changed".into();
    let now = shown(&lines, 1..=292);
    assert_eq!(Excerpt::parse(&now).unwrap().whereabouts(&Excerpt::parse(&earlier).unwrap()), Some(91..=192));
}

/// A reader who follows the pointers always arrives at the file as it is.
#[test]
fn pointers_resolve_to_the_present_lines_whatever_was_edited_and_read() {
    let odd = ["", "}", "[line 50]", "[lines 1-9 are as last shown]", "[For more, read with offset=3]"];
    let mut abridged = 0;
    for seed in 0..40 {
        let (mut dice, mut talk, mut lines, mut given) =
            (fastrand::Rng::with_seed(seed), Talk::default(), file(240), Vec::new());
        for step in 0..20 {
            let (at, from) = (dice.usize(..lines.len() - 20), dice.usize(..lines.len() - 20));
            let new = match dice.u8(..4) {
                0 => vec![odd[dice.usize(..odd.len())].into(); dice.usize(..6)],
                1 => lines[from..from + 20].to_vec(),
                _ => vec![format!("step {step}")],
            };
            lines.splice(at..at + dice.usize(..4), new);
            let first = dice.usize(1..lines.len());
            let last = (first + dice.usize(..200)).min(lines.len());
            given.push(talk.read(&shown(&lines, first..=last)));

            let known = Likeness::of(given.iter().map(String::as_str));
            let seen: Vec<_> = (first..=last).map(|number| known.lines[&(number as u64)]).collect();
            assert_eq!(seen, lines[first - 1..last], "seed {seed}, step {step}");
        }
        abridged += given.iter().filter(|text| text.contains(ABRIDGED)).count();
    }
    assert!(abridged > 200, "{abridged}");
}

#[test]
fn output_that_looks_like_an_excerpt_never_hides_lines_that_it_does_not_hold_when_fuzzed() {
    let (text, other) = (shown(&file(60), 1..=60), shown(&vec!["other ".repeat(9); 60], 1..=60));
    let abridged = Excerpt::parse(&text).unwrap().abridged(&Likeness::of([&*text])).unwrap();
    crate::fuzz::run(|fuzz| {
        let earlier = [(); 2].map(|()| fuzz.text(&[&text, &abridged]));
        assert_eq!(
            Excerpt::parse(&other).unwrap().abridged(&Likeness::of(earlier.iter().map(String::as_str))),
            None
        );
    });
}
