//! An interface from an object type that is written where it is used.

use tree_sitter::Node;
use yu_proto::Problem;

use super::{Draft, field, generics, margin, outdented, statement, type_parameters};
use crate::code::structure::splice::Splice;
use crate::code::syntax::{Source, ancestors, children, descendants};

pub fn is_inline(node: Node) -> bool {
    node.kind() == "object_type" && node.parent().is_some_and(|it| it.kind() != "type_alias_declaration")
}

/// An interface cannot be a mapped type, and would lose what `infer`, a mapped type's key or `this` stands for.
pub fn can_stand_alone(node: Node) -> bool {
    let is_mapping =
        |node: Node| node.named_child(0).is_some_and(|first| first.kind() == "mapped_type_clause");
    node.named_child_count() > 0
        && !ancestors(node).any(|outer| outer.kind() == "conditional_type" || is_mapping(outer))
        && !descendants(node, |inner| inner != node && inner.kind() == "object_type").any(is_mapping)
        && !descendants(node, |_| false).any(|inner| inner.kind() == "this_type")
}

/// Whether one interface can stand for both.
pub fn is_copy(source: &Source, first: Node, other: Node) -> bool {
    let tokens = |node| {
        let leaves = descendants(node, |_| false).filter(|it| it.child_count() == 0);
        leaves.map(|leaf| source.text_of(leaf)).filter(|token| !matches!(*token, "," | ";"))
    };
    let context = |node| (statement(node).parent(), generics(source, &borrowed(source, node)));
    tokens(first).eq(tokens(other)) && context(first) == context(other)
}

pub fn draft(source: &Source, copies: &[Node], name: &str) -> Result<Draft, Problem> {
    if let Some(parameter) = copies.iter().find_map(|copy| queried_parameter(source, *copy)) {
        return Err(Problem::invalid(format!("the type depends on the parameter `{parameter}`")));
    }
    let [parameters, passed] = generics(source, &borrowed(source, copies[0]));
    let body = outdented(source.text_of(copies[0]), margin(source, copies[0].start_byte()));
    let uses = copies.iter().map(|copy| Splice { range: copy.byte_range(), text: format!("{name}{passed}") });
    Ok(Draft { parameters, body, uses: uses.collect(), notes: Vec::new() })
}

/// What lies between a type and the place of its interface, the innermost first.
fn left_behind(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let block = statement(node).parent();
    ancestors(node).skip(1).take_while(move |outer| Some(*outer) != block)
}

/// The type parameters around it that it uses, also through their constraints.
fn borrowed<'a>(source: &Source, node: Node<'a>) -> Vec<Node<'a>> {
    let around: Vec<_> = left_behind(node).flat_map(type_parameters).collect();
    let (mut used, mut unread) = (Vec::new(), vec![node]);
    while let Some(user) = unread.pop() {
        for name in descendants(user, |_| false).filter(|it| it.kind() == "type_identifier") {
            let declared = around.iter().find(|it| field(source, **it, "name") == source.text_of(name));
            if let Some(&parameter) = declared.filter(|it| !used.contains(*it)) {
                used.push(parameter);
                unread.push(parameter);
            }
        }
    }
    used.sort_by_key(Node::start_byte);
    used
}

/// A parameter of the function around it that it names with `typeof`.
fn queried_parameter<'a>(source: &'a Source, node: Node) -> Option<&'a str> {
    let values = |node| descendants(node, |_| false).filter(|it| it.kind() == "identifier");
    let queries = descendants(node, |_| false).filter(|it| it.kind() == "type_query");
    let queried: Vec<_> = queries.flat_map(values).map(|name| source.text_of(name)).collect();
    let lists = left_behind(node).filter_map(|outer| outer.child_by_field_name("parameters"));
    let mut parameters = lists.flat_map(children).map(|it| field(source, it, "pattern"));
    parameters.find(|name| queried.contains(name))
}
