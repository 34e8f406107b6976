//! Python's tests and classes, by indentation. The code comes with its comments and strings blanked.

use super::outline::{Item, first_name};

/// A `def` or a `class` whose end is still to come.
struct Open {
    indent: usize,
    /// Whether a runner looks for tests in it.
    collects: bool,
    item: Option<Item>,
}

pub fn items(code: &str) -> Vec<Item> {
    let (mut items, mut open, mut decorated) = (Vec::new(), Vec::<Open>::new(), None);
    let mut close = |block: Open, end| {
        items.extend(block.item.map(|Item { name, span, body }| Item {
            name,
            span: span.start..end,
            body: body.map(|body| body.start..end),
        }));
    };
    for (start, statement) in statements(code) {
        let text = statement.trim_start();
        let indent = statement.len() - text.len();
        while let Some(block) = open.pop_if(|block| block.indent >= indent) {
            close(block, start);
        }
        if text.starts_with('@') {
            decorated.get_or_insert(start);
            continue;
        }
        let span = decorated.take().unwrap_or(start)..start;
        let is_seen = open.last().is_none_or(|outer| outer.collects);
        if let Some(class) = text.strip_prefix("class ") {
            let name = first_name(class);
            let collects = is_seen && (name.starts_with("Test") || class.contains('('));
            open.push(Open { indent, collects, item: Some(Item { name: name.into(), span, body: None }) });
        } else if let Some(function) = text.trim_start_matches("async ").strip_prefix("def ") {
            let name = first_name(function);
            let body = start + colon(statement).map_or(statement.len(), |colon| colon + 1);
            let is_test = is_seen && name.starts_with("test");
            let item = is_test.then(|| Item { name: name.into(), span, body: Some(body..body) });
            open.push(Open { indent, collects: false, item });
        }
    }
    open.into_iter().for_each(|block| close(block, code.len()));
    items
}

/// The statements that are not blank, with their offsets. Brackets join lines.
pub fn statements(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = outside_brackets(code).filter(|(_, byte)| *byte == b'\n').map(|(at, _)| at + 1);
    let mut next = 0;
    ends.chain([code.len()]).filter_map(move |end| {
        let start = std::mem::replace(&mut next, end);
        (!code[start..end].trim().is_empty()).then(|| (start, &code[start..end]))
    })
}

fn colon(statement: &str) -> Option<usize> {
    outside_brackets(statement).find(|(_, byte)| *byte == b':').map(|(at, _)| at)
}

fn outside_brackets(code: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0_usize;
    code.bytes().enumerate().filter(move |(_, byte)| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    })
}
