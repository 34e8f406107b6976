//! The tests of languages with braces. The code comes with its comments and strings blanked.

use std::collections::HashMap;
use std::ops::Range;

use super::language::Language;
use super::outline::{Item, first_name, occurrences};

struct Brackets<'a> {
    code: &'a str,
    /// Where each bracket is closed, by where it is opened.
    closing: HashMap<usize, usize>,
}

impl<'a> Brackets<'a> {
    fn new(code: &'a str) -> Self {
        let (mut closing, mut open) = (HashMap::new(), Vec::new());
        for (at, byte) in code.bytes().enumerate() {
            match byte {
                b'(' | b'{' => open.push(at),
                b')' | b'}' => closing.extend(open.pop().map(|start| (start, at))),
                _ => {}
            }
        }
        Self { code, closing }
    }

    fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.closing.get(&open).copied().unwrap_or(self.code.len())
    }

    /// The inside of the next block, past any parentheses, unless the statement ends first.
    fn block(&self, mut at: usize) -> Option<Range<usize>> {
        loop {
            at += self.code[at..].find(['(', '{', ';'])?;
            match self.code.as_bytes()[at] {
                b'(' => at = self.inside(at).end,
                b'{' => return Some(self.inside(at)),
                _ => return None,
            }
        }
    }

    /// Where the attributes of the declaration at `at` begin.
    fn start(&self, at: usize) -> usize {
        self.code[..at].rfind([';', '{', '}']).map_or(0, |end| end + 1)
    }

    fn test(&self, name: &str, at: usize) -> Option<Item> {
        let body = self.block(at)?;
        Some(Item { name: name.into(), span: self.start(at)..body.end, body: Some(body) })
    }

    /// The blocks that `keyword` declares.
    fn groups(&self, keyword: &'a str) -> impl Iterator<Item = Item> {
        occurrences(self.code, keyword).filter_map(move |at| {
            let name = first_name(&self.code[at + keyword.len()..]);
            self.test(name, at).filter(|_| !name.is_empty()).map(|item| Item { body: None, ..item })
        })
    }
}

pub fn rust(code: &str) -> Vec<Item> {
    let brackets = Brackets::new(code);
    let is_test_attribute = |attribute: &str| {
        let path = attribute.split(['(', ']']).next().unwrap_or_default();
        matches!(path.rsplit(':').next(), Some("test" | "rstest" | "test_case"))
    };
    let tests = occurrences(code, "fn")
        .filter(|at| code[brackets.start(*at)..*at].split("#[").skip(1).any(is_test_attribute))
        .filter_map(|at| brackets.test(first_name(&code[at + 2..]), at));
    tests.chain(brackets.groups("mod")).collect()
}

/// The modules that a Rust file declares without a body and without a condition other than `cfg(test)`.
pub fn rust_modules(source: &str) -> Vec<String> {
    if !source.contains("mod ") {
        return Vec::new();
    }
    let code = Language::Rust.code(source).replace("#[cfg(test)]", "");
    let declared = code.split_inclusive(';').filter_map(|statement| {
        let (attributes, rest) = statement.rsplit(['{', '}']).next()?.rsplit_once("mod ")?;
        let name = first_name(rest);
        (rest.strip_suffix(';')? == name && !attributes.contains("#[cfg(")).then(|| name.into())
    });
    declared.collect()
}

pub fn go(code: &str) -> Vec<Item> {
    let brackets = Brackets::new(code);
    let test = |at: usize| {
        let rest = code[at + 4..].trim_start();
        // A suite's tests are methods.
        let name = first_name(if rest.starts_with('(') { rest.split_once(')')?.1 } else { rest });
        let suffix = ["Test", "Fuzz", "Example"].iter().find_map(|prefix| name.strip_prefix(prefix))?;
        let is_test = name != "TestMain" && !suffix.starts_with(char::is_lowercase);
        brackets.test(name, at).filter(|_| is_test).map(|item| Item { span: at..item.span.end, ..item })
    };
    occurrences(code, "func").filter(|at| code[..*at].ends_with('\n')).filter_map(test).collect()
}

/// What keeps a whole Go file from running: build constraints, and a `TestMain` that runs no test.
pub fn go_hindrances(code: &str, source: &str) -> usize {
    let constraints =
        source.lines().filter(|line| line.starts_with("//go:build") || line.starts_with("// +build"));
    let main = code.find("func TestMain(").and_then(|at| Brackets::new(code).block(at));
    let is_idle = |body: Range<usize>| [".Run(", "(m"].iter().all(|call| !code[body.clone()].contains(call));
    constraints.count() + usize::from(main.is_some_and(is_idle))
}

pub fn jvm(code: &str) -> Vec<Item> {
    let brackets = Brackets::new(code);
    let test = |annotation: usize| {
        let mut at = annotation;
        // The method is the first name before a parenthesis that is no annotation.
        loop {
            let open = at + code[at..].find('(')?;
            let head = code[at..open].trim_end();
            let quoted = head.strip_suffix('`').and_then(|head| head.rsplit('`').next());
            let name = quoted.or_else(|| head.split_whitespace().next_back())?;
            at = brackets.inside(open).end;
            if name.starts_with('@') {
                continue;
            }
            let start = brackets.start(annotation);
            let is_expression = code[at..].trim_start_matches([')', ' ']).starts_with('=');
            let line = at..code[at..].find('\n').map_or(code.len(), |length| at + length);
            let is_one_line = is_expression && !code[line.clone()].contains('{');
            let body = if is_one_line { line } else { brackets.block(at)? };
            return Some(Item { name: name.into(), span: start..body.end, body: Some(body) });
        }
    };
    let annotations = ["@Test", "@ParameterizedTest", "@RepeatedTest", "@TestFactory"];
    let tests = annotations.into_iter().flat_map(|annotation| occurrences(code, annotation)).filter_map(test);
    tests.chain(brackets.groups("class")).collect()
}

pub fn javascript(code: &str, source: &str) -> Vec<Item> {
    let brackets = Brackets::new(code);
    let call = |at: usize| {
        // Other objects have a `test` too, such as a regular expression.
        let owner = code[..at].strip_suffix('.').map(|start| start.rsplit([' ', '\n', '\t']).next());
        if owner.is_some_and(|owner| !matches!(owner, Some("t" | "Deno"))) {
            return None;
        }
        let open = at + code[at..].find(|c: char| !c.is_alphabetic() && c != '.')?;
        let mut arguments = code[open..].starts_with('(').then(|| brackets.inside(open))?;
        // As in `test.each(table)("title", ...)`.
        if code[arguments.end..].starts_with(")(") {
            arguments = brackets.inside(arguments.end + 1);
        }
        let first = code[arguments.clone()].trim_start();
        let quote = first.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
        let title = arguments.end - first.len() + 1;
        let end = title + first[1..].find(quote)?;
        let function = code[end..arguments.end].trim_end_matches(|c: char| c != '}' && c != ')');
        let block =
            function.find("=> {").or_else(|| function.find(") {")).filter(|_| function.ends_with('}'));
        let body = block.and_then(|block| brackets.block(end + block)).unwrap_or(end..arguments.end);
        Some(Item { name: source.get(title..end)?.into(), span: at..arguments.end, body: Some(body) })
    };
    let calls =
        |names: &'static [&str]| names.iter().flat_map(|name| occurrences(code, name)).filter_map(call);
    let groups = calls(&["describe", "suite", "context", "xdescribe", "fdescribe"]);
    calls(&["it", "test", "xit", "xtest"]).chain(groups.map(|item| Item { body: None, ..item })).collect()
}
