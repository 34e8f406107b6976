//! Extracting a TypeScript interface, from an `inline` object type or from a `class`.

mod class;
mod inline;
#[cfg(test)]
mod tests;

use tree_sitter::Node;
use yu_proto::Problem;

use super::splice::{self, Splice};
use super::target::Place;
use super::{Proposal, ambiguity};
use crate::code::syntax::{Language, Source, ancestors, children, descendants};

const BUILT_IN_TYPES: [&str; 10] =
    ["any", "bigint", "boolean", "never", "number", "object", "string", "symbol", "undefined", "unknown"];

/// An interface without its name, and the changes that put it to use.
struct Draft {
    /// Such as `<T extends Key>`.
    parameters: String,
    /// With its braces, and indented as if at the top level.
    body: String,
    uses: Vec<Splice>,
    notes: Vec<String>,
}

pub fn propose(source: &Source, file: &str, place: &Place, name: &str) -> Result<Proposal, Problem> {
    if !matches!(source.language, Language::TypeScript | Language::Tsx) {
        return Err(Problem::invalid(format!("{file} is not TypeScript, so it cannot hold an interface")));
    }
    if !source.language.allows_name(name) || name.starts_with('#') || BUILT_IN_TYPES.contains(&name) {
        return Err(Problem::invalid(format!("`{name}` is a keyword, or no identifier")));
    }
    let line = |offset| source.place(offset).0;
    if let Some(&offset) = source.mentions(name).first() {
        return Err(Problem::invalid(format!("`{name}` is already used at {file}:{}", line(offset)))
            .hint("Give a new name for the interface."));
    }
    if let Some(error) =
        descendants(source.root(), |node| !node.has_error()).find(|it| it.is_error() || it.is_missing())
    {
        return Err(Problem::invalid(format!("cannot parse {file}:{}", line(error.start_byte()))));
    }

    let nodes = choose(source, file, place)?;
    let is_class = class::is_class(nodes[0]);
    let draft =
        if is_class { class::draft(source, nodes[0], name) } else { inline::draft(source, &nodes, name) };
    let Draft { parameters, body, uses, notes } =
        draft.map_err(|it| it.about(format!("{file}:{}", line(nodes[0].start_byte()))))?;

    let start = start_with_comments(source, statement(nodes[0]));
    let is_exported = nodes.iter().any(|node| statement(*node).kind() == "export_statement");
    let declaration =
        format!("{}interface {name}{parameters} {body}\n\n", if is_exported { "export " } else { "" });
    let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
    let margin = margin(source, start);
    let lines = declaration.lines().enumerate().map(|(index, line)| {
        [if index == 0 || line.is_empty() { "" } else { margin }, line, newline].concat()
    });
    let splices: Vec<_> =
        [Splice::insertion(start, lines.collect::<String>() + margin)].into_iter().chain(uses).collect();
    let changed = splice::apply(&source.text, &splices).map(|text| source.with_text(&text));
    let changed = changed.filter(|changed| !changed.root().has_error());
    let changed = changed
        .ok_or_else(|| Problem::invalid(format!("{file} would no longer parse with the interface")))?;
    Ok(Proposal {
        title: format!("Extract interface {name}"),
        edits: vec![source.edit_into(&changed)],
        notes,
    })
}

/// The one class at the place, or the one inline type there together with its copies.
fn choose<'a>(source: &'a Source, file: &str, place: &Place) -> Result<Vec<Node<'a>>, Problem> {
    let mut groups: Vec<Vec<Node>> = Vec::new();
    for node in descendants(source.root(), inline::is_inline) {
        if class::is_class(node) {
            groups.push(vec![node]);
        } else if inline::is_inline(node) && inline::can_stand_alone(node) {
            match groups.iter_mut().find(|group| inline::is_copy(source, group[0], node)) {
                Some(group) => group.push(node),
                None => groups.push(vec![node]),
            }
        }
    }
    // A class may start with decorators, lines above.
    let start = |node: &Node| node.child_by_field_name("name").unwrap_or(*node).start_byte();
    groups.retain(|group| group.iter().any(|node| place.holds(source, start(node))));
    if groups.len() > 1 {
        let listed = groups.iter().map(|group| {
            let (line, column) = source.place(start(&group[0]));
            format!("{file}:{line}:{column}  {}", source.line_at(start(&group[0])))
        });
        return Err(ambiguity(
            format!("{file} has {} types or classes to extract from", groups.len()),
            listed,
        ));
    }
    let there = place.line.map(|line| format!(" that starts at line {line}")).unwrap_or_default();
    groups
        .pop()
        .ok_or_else(|| Problem::not_found(format!("{file} has no inline object type or class{there}")))
}

/// The statement around a node, before which an interface sees the same types.
fn statement(node: Node<'_>) -> Node<'_> {
    let is_block = |node: Node| matches!(node.kind(), "program" | "statement_block");
    ancestors(node).find(|node| node.parent().is_some_and(is_block)).unwrap_or(node)
}

/// A statement's comments and a function's overloads must stay directly above it.
fn start_with_comments(source: &Source, statement: Node) -> usize {
    let mut first = statement;
    while let Some(above) = first.prev_named_sibling() {
        let (text, begins_line) =
            (source.text_of(above), source.line_before(above.start_byte()).1.trim().is_empty());
        let is_directive = text.starts_with("///") || text.contains("@ts-nocheck");
        let is_adjacent = above.end_position().row + 1 >= first.start_position().row;
        let is_comment = above.kind() == "comment" && begins_line && is_adjacent && !is_directive;
        if !is_comment
            && above.child_by_field_name("declaration").unwrap_or(above).kind() != "function_signature"
        {
            break;
        }
        first = above;
    }
    first.start_byte()
}

/// The white space that starts the line around `offset`.
fn margin(source: &Source, offset: usize) -> &str {
    let before = source.line_before(offset).1;
    &before[..before.len() - before.trim_start().len()]
}

fn outdented(text: &str, margin: &str) -> String {
    text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// Type parameters as an interface declares them, and as its users pass them on.
fn generics(source: &Source, parameters: &[Node]) -> [String; 2] {
    let declared = parameters.iter().map(|it| source.text_of(*it).trim_start_matches("const ")).collect();
    let passed = parameters.iter().map(|it| field(source, *it, "name")).collect();
    [declared, passed]
        .map(|list: Vec<_>| if list.is_empty() { String::new() } else { format!("<{}>", list.join(", ")) })
}

fn type_parameters(node: Node<'_>) -> Vec<Node<'_>> {
    let list = node.child_by_field_name("type_parameters").into_iter().flat_map(children);
    list.filter(|child| child.kind() == "type_parameter").collect()
}

/// Empty if the node has no such field.
fn field<'a>(source: &'a Source, node: Node, name: &str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| source.text_of(child))
}
