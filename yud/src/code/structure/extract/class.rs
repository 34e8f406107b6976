//! An interface from a class's public members. Types that are not written are taken from plain initial values.

use tree_sitter::Node;
use yu_proto::Problem;

use super::{Draft, field, generics, margin, outdented, type_parameters};
use crate::code::structure::splice::Splice;
use crate::code::syntax::{Source, children, descendants};

const UNKNOWN: &str = "unknown";
/// What returns for itself, not for the function around it.
const FUNCTIONS: [&str; 6] = [
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
];

pub fn is_class(node: Node) -> bool {
    matches!(node.kind(), "class_declaration" | "abstract_class_declaration")
}

pub fn draft(source: &Source, class: Node, name: &str) -> Result<Draft, Problem> {
    let all: Vec<_> = class.child_by_field_name("body").into_iter().flat_map(children).collect();
    let outer = margin(source, class.start_byte());
    let own_line = all.iter().find(|it| it.is_named() && margin(source, it.start_byte()).len() > outer.len());
    let indent = own_line.and_then(|it| margin(source, it.start_byte()).strip_prefix(outer)).unwrap_or("  ");

    let (mut writer, mut body) = (Writer { source, untyped: Vec::new() }, String::new());
    for member in public_members(source, &all) {
        let lines = [doc_comment(source, member), Some(writer.member(member) + ";")];
        let text = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        for line in outdented(&text, margin(source, member.start_byte())).lines() {
            body.extend([indent, line, "\n"]);
        }
    }
    if body.is_empty() {
        return Err(Problem::invalid("the class has no public members"));
    }

    let [parameters, passed] = generics(source, &type_parameters(class));
    // The body is last, and what is implemented comes directly before it.
    let head = children(class)
        .into_iter()
        .rfind(|it| !matches!(it.kind(), "class_body" | "comment"))
        .unwrap_or(class);
    let joint = if has(head, "implements_clause") { "," } else { " implements" };
    let uses = vec![Splice::insertion(head.end_byte(), format!("{joint} {name}{passed}"))];
    let untyped = (!writer.untyped.is_empty()).then(|| writer.untyped.join(", "));
    let notes =
        untyped.map(|names| format!("These have no written type, and are `{UNKNOWN}` in {name}: {names}."));
    Ok(Draft { parameters, body: format!("{{\n{body}}}"), uses, notes: notes.into_iter().collect() })
}

/// With the properties that the constructor's parameters declare, and an overloaded method's signatures alone.
fn public_members<'a>(source: &Source, all: &[Node<'a>]) -> Vec<Node<'a>> {
    let name = |node: Node| field(source, node, "name");
    let is_public = |node: &Node| {
        let is_closed = |part: &Node| matches!(source.text_of(*part), "private" | "protected");
        !children(*node).iter().any(|part| part.kind() == "accessibility_modifier" && is_closed(part))
            && !has(*node, "static")
            && !name(*node).starts_with('#')
    };
    let is_overloaded = |method: Node| {
        all.iter().any(|other| {
            other.kind() == "method_signature" && name(*other) == name(method) && is_public(other)
        })
    };
    let declared = |&member: &Node<'a>| match member.kind() {
        "method_definition" if name(member) == "constructor" => {
            let is_property = |it: &Node| has(*it, "accessibility_modifier") || has(*it, "readonly");
            parameters(member).into_iter().filter(is_property).collect()
        }
        "method_signature" if name(member) == "constructor" => Vec::new(),
        "method_definition" if is_overloaded(member) => Vec::new(),
        "method_definition"
        | "method_signature"
        | "abstract_method_signature"
        | "public_field_definition"
        | "index_signature" => vec![member],
        _ => Vec::new(),
    };
    all.iter().flat_map(declared).filter(is_public).collect()
}

fn doc_comment(source: &Source, member: Node) -> Option<String> {
    let mut above = std::iter::successors(member.prev_sibling(), Node::prev_sibling);
    let text = source.text_of(above.find(|it| it.kind() != "decorator")?);
    text.starts_with("/**").then(|| text.into())
}

struct Writer<'a> {
    source: &'a Source,
    /// The members whose type could not be told.
    untyped: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    fn member(&mut self, member: Node) -> String {
        let source = self.source;
        let name = [field(source, member, "name"), field(source, member, "pattern")].concat();
        let optional = if has(member, "?") { "?" } else { "" };
        match member.kind() {
            "index_signature" => source.text_of(member).into(),
            "public_field_definition" | "required_parameter" | "optional_parameter" => {
                let readonly = if has(member, "readonly") { "readonly " } else { "" };
                let written = self.annotation(member, "type").or_else(|| self.value_type(member));
                format!("{readonly}{name}{optional}: {}", written.unwrap_or_else(|| self.unknown(member)))
            }
            _ if has(member, "set") => format!("set {name}{}", self.head(member)),
            _ => {
                let getter = if has(member, "get") { "get " } else { "" };
                format!("{getter}{name}{optional}{}: {}", self.head(member), self.result(member, member))
            }
        }
    }

    /// A function's type parameters and parameters, without initial values and patterns.
    fn head(&mut self, function: Node) -> String {
        let all = parameters(function);
        let may_be_left_out = |it: &Node| {
            has(*it, "?") || has(*it, "rest_pattern") || it.child_by_field_name("value").is_some()
        };
        let mut list: Vec<_> = function
            .child_by_field_name("parameter")
            .iter()
            .map(|only| format!("{}: any", self.source.text_of(*only)))
            .collect();
        for (index, &parameter) in all.iter().enumerate() {
            let (pattern, is_rest) =
                (field(self.source, parameter, "pattern"), has(parameter, "rest_pattern"));
            let name = if pattern.starts_with(['{', '[']) { format!("arg{index}") } else { pattern.into() };
            let optional = if !is_rest && all[index..].iter().all(may_be_left_out) { "?" } else { "" };
            let written = self.annotation(parameter, "type").or_else(|| self.value_type(parameter));
            let implied = if is_rest { "any[]" } else { "any" };
            list.push(format!("{name}{optional}: {}", written.as_deref().unwrap_or(implied)));
        }
        format!("{}({})", field(self.source, function, "type_parameters"), list.join(", "))
    }

    fn result(&mut self, function: Node, member: Node) -> String {
        if let Some(written) = self.annotation(function, "return_type") {
            return written;
        }
        let gives_value = |node: Node| node.kind() == "return_statement" && node.named_child_count() > 0;
        let body = function.child_by_field_name("body").filter(|body| body.kind() == "statement_block");
        let is_void = !has(function, "*")
            && body
                .is_some_and(|body| !descendants(body, |it| FUNCTIONS.contains(&it.kind())).any(gives_value));
        let result = if is_void { "void".into() } else { self.unknown(member) };
        if has(function, "async") && !has(function, "*") { format!("Promise<{result}>") } else { result }
    }

    fn annotation(&self, node: Node, name: &str) -> Option<String> {
        Some(field(self.source, node, name).strip_prefix(':')?.trim().into())
    }

    fn value_type(&mut self, holder: Node) -> Option<String> {
        let value = holder.child_by_field_name("value")?;
        Some(match value.kind() {
            "number" if self.source.text_of(value).ends_with('n') => "bigint".into(),
            "number" => "number".into(),
            "string" | "template_string" => "string".into(),
            "true" | "false" => "boolean".into(),
            // Without its arguments, a generic class is no type.
            "new_expression" if has(value, "type_arguments") => {
                ["constructor", "type_arguments"].map(|part| field(self.source, value, part)).concat()
            }
            "arrow_function" => format!("{} => {}", self.head(value), self.result(value, holder)),
            _ => return None,
        })
    }

    fn unknown(&mut self, member: Node) -> String {
        let name = member.child_by_field_name("name").or(member.child_by_field_name("pattern"));
        self.untyped.extend(name.map(|name| self.source.text_of(name)));
        UNKNOWN.into()
    }
}

fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    let list = function.child_by_field_name("parameters").into_iter().flat_map(children);
    list.filter(|child| child.kind().ends_with("_parameter")).collect()
}

fn has(node: Node, kind: &str) -> bool {
    children(node).iter().any(|child| child.kind() == kind)
}
