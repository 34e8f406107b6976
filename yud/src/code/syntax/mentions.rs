//! Where a name stands in code, and what it does there.

use tree_sitter::Node;

use super::{Source, ancestors};

/// The fields in which a path or a member access has the name that it ends with.
const LAST_NAMES: [&str; 4] = ["name", "field", "property", "attribute"];
/// The fields in which a call has what it calls.
const CALLEES: [&str; 3] = ["function", "constructor", "macro"];
const PATHS: [&str; 5] =
    ["scoped_identifier", "field_expression", "attribute", "member_expression", "selector_expression"];

impl Source {
    /// Where `name` starts as an identifier, so never in a string or a comment.
    pub fn mentions(&self, name: &str) -> Vec<usize> {
        let is_identifier = |&start: &usize| {
            let node = self.node_at(start);
            node.kind().contains("identifier") && node.byte_range() == (start..start + name.len())
        };
        self.text.match_indices(name).map(|(start, _)| start).filter(is_identifier).collect()
    }

    pub fn is_comment(&self, offset: usize) -> bool {
        ancestors(self.node_at(offset)).any(|node| node.kind().ends_with("comment"))
    }

    /// Whether the name at `offset` is called.
    pub fn is_call(&self, offset: usize) -> bool {
        let mut callee = self.node_at(offset);
        while let Some(outer) = callee.parent() {
            let is_among =
                |fields: &[&str]| fields.iter().any(|field| outer.child_by_field_name(field) == Some(callee));
            match outer.kind() {
                kind if PATHS.contains(&kind) && is_among(&LAST_NAMES) => callee = outer,
                // What a Rust macro is given stays unparsed.
                "token_tree" => {
                    return callee.next_sibling().is_some_and(|next| self.text_of(next).starts_with('('));
                }
                "jsx_opening_element" | "jsx_self_closing_element" => return is_among(&["name"]),
                "generic_function" if is_among(&CALLEES) => callee = outer,
                kind => return kind == "decorator" || is_among(&CALLEES),
            }
        }
        false
    }

    fn node_at(&self, offset: usize) -> Node<'_> {
        self.root().descendant_for_byte_range(offset, offset + 1).unwrap_or(self.root())
    }
}
