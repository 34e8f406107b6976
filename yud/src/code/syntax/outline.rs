//! What a file declares.

use std::cmp::Reverse;
use std::ops::Range;

use tree_sitter::{Node, QueryCursor, StreamingIterator};
use yu_proto::v1::CodeSymbol;

use super::{Source, shortened};

pub struct Declaration {
    /// Where its name starts.
    pub offset: usize,
    /// The names of what holds it, then its own.
    pub names: Vec<String>,
    kind: &'static str,
    span: Range<usize>,
    signature: String,
    depth: u32,
}

impl Declaration {
    /// Rust's `impl` holds declarations, but the name in it is a use.
    pub fn introduces_name(&self) -> bool {
        self.kind != "impl"
    }
}

impl Source {
    /// In the text's order.
    pub fn declarations(&self) -> &[Declaration] {
        self.declarations.get_or_init(|| nested(self.matches()))
    }

    /// The names of the innermost declaration around `offset`.
    pub fn names_around(&self, offset: usize) -> &[String] {
        let around = self.declarations().iter().rfind(|declaration| declaration.span.contains(&offset));
        around.map_or(&[], |declaration| &declaration.names)
    }

    /// The declaration whose name starts at `offset`.
    pub fn declaration_at(&self, offset: usize) -> Option<&Declaration> {
        self.declarations().iter().find(|it| it.offset == offset && it.introduces_name())
    }

    pub fn symbol(&self, declaration: &Declaration) -> CodeSymbol {
        let (line, column) = self.place(declaration.offset);
        CodeSymbol {
            path: self.path.to_string_lossy().into(),
            line,
            column,
            end_line: self.place(declaration.span.end).0,
            kind: declaration.kind.into(),
            name: declaration.names.join("."),
            signature: declaration.signature.clone(),
            depth: declaration.depth,
        }
    }

    /// The declarations, which do not yet know what holds them.
    fn matches(&self) -> Vec<Declaration> {
        let (query, mut cursor, mut found) = (self.language.declarations(), QueryCursor::new(), Vec::new());
        let mut matches = cursor.matches(query, self.root(), self.text.as_bytes());
        while let Some(matched) = matches.next() {
            let labelled =
                matched.captures().iter().map(|it| (query.capture_names()[it.index as usize], it.node));
            let (naming, whole): (Vec<_>, Vec<_>) =
                labelled.partition(|(label, _)| matches!(*label, "owner" | "name"));
            let (Some((_, name)), Some(&(kind, node))) = (naming.last(), whole.first()) else { continue };
            let declaration = Declaration {
                offset: name.start_byte(),
                names: naming.iter().map(|(_, name)| bare_name(self.text_of(*name)).into()).collect(),
                kind,
                span: node.byte_range(),
                signature: self.signature(node),
                depth: 0,
            };
            found.push((matched.pattern_index, declaration));
        }
        found.sort_by_key(|(pattern, it)| (it.span.start, Reverse(it.span.end), it.offset, *pattern));
        found.dedup_by_key(|(_, declaration)| declaration.offset);
        found.into_iter().map(|(_, declaration)| declaration).collect()
    }

    fn signature(&self, node: Node) -> String {
        let function = node.child_by_field_name("value").unwrap_or(node);
        let head = match function.child_by_field_name("body") {
            Some(body) => &self.text[node.start_byte()..body.start_byte()],
            None => self.text_of(node).lines().next().unwrap_or_default(),
        };
        shortened(head.trim_end().trim_end_matches([' ', '{', ':', ';']))
    }
}

fn nested(mut declarations: Vec<Declaration>) -> Vec<Declaration> {
    let mut around = Vec::<(Range<usize>, Vec<String>)>::new();
    for Declaration { names, span, depth, .. } in &mut declarations {
        // Go declares several names in one span.
        while around.pop_if(|(outer, _)| outer.end <= span.start || outer == span).is_some() {}
        *depth = around.len() as u32;
        names.splice(..0, around.last().into_iter().flat_map(|(_, outer)| outer.clone()));
        around.push((span.clone(), names.clone()));
    }
    declarations
}

/// `Cart` of `&'a shop::Cart<T>` or `*Cart[T]`.
fn bare_name(text: &str) -> &str {
    let without_arguments = text.split(['<', '[']).next().unwrap_or_default();
    without_arguments.rsplit([' ', ':', '*', '&']).next().filter(|name| !name.is_empty()).unwrap_or(text)
}
