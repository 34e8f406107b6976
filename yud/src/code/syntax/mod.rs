//! One source file as tree-sitter reads it: its `outline`, and the `mentions` of a name.

mod language;
mod mentions;
mod outline;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::OnceLock;

use tree_sitter::{Node, Parser, Tree};

pub use language::Language;
pub use outline::Declaration;

use super::lsp::Position;
use crate::workspace::FileEdit;

const BOM: &str = "\u{feff}";
const MAX_SHOWN_CHARS: usize = 160;

/// Offsets count the bytes of `text`. It is parsed when that is first needed.
pub struct Source {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub language: Language,
    /// Without a byte order mark, as editors show it to language servers.
    pub text: String,
    bom: &'static str,
    line_starts: Vec<usize>,
    tree: OnceLock<Tree>,
    declarations: OnceLock<Vec<Declaration>>,
}

impl Source {
    pub fn new(path: PathBuf, language: Language, contents: &str) -> Self {
        let (bom, text) = contents.strip_prefix(BOM).map_or(("", contents), |text| (BOM, text));
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let (tree, declarations) = Default::default();
        Self { path, language, text: text.into(), bom, line_starts, tree, declarations }
    }

    /// The same file with another text.
    pub fn with_text(&self, text: &str) -> Self {
        Self::new(self.path.clone(), self.language, &[self.bom, text].concat())
    }

    pub fn edit_into(&self, changed: &Self) -> FileEdit {
        let [before, after] = [self, changed].map(|side| Some([side.bom, &side.text].concat().into_bytes()));
        FileEdit { path: self.path.clone(), before, after, executable: false, known: false }
    }

    #[expect(clippy::expect_used, reason = "the grammars are built in, and nothing cancels the parser")]
    pub fn root(&self) -> Node<'_> {
        let parse = || {
            let mut parser = Parser::new();
            parser.set_language(&self.language.grammar()).ok()?;
            parser.parse(&self.text, None)
        };
        self.tree.get_or_init(|| parse().expect("any text has a tree")).root_node()
    }

    pub fn text_of(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    /// The line's index, and its text before `offset`.
    pub fn line_before(&self, offset: usize) -> (usize, &str) {
        let index = self.line_starts.partition_point(|start| *start <= offset) - 1;
        (index, &self.text[self.line_starts[index]..offset])
    }

    /// The line and column as people count them.
    pub fn place(&self, offset: usize) -> (u32, u32) {
        let (index, before) = self.line_before(offset);
        (index as u32 + 1, before.chars().count() as u32 + 1)
    }

    /// The line around `offset`, short enough to show.
    pub fn line_at(&self, offset: usize) -> String {
        let start = offset - self.line_before(offset).1.len();
        shortened(self.text[start..].lines().next().unwrap_or_default())
    }

    pub fn position(&self, offset: usize) -> Position {
        let (line, before) = self.line_before(offset);
        Position { line, character: before.encode_utf16().count() }
    }

    /// As in the protocol, a position past the end of a line or of the text means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.line_starts.get(line) else { return self.text.len() };
        let mut units = 0;
        let before = self.text[start..].chars().take_while(|c| {
            units += c.len_utf16();
            units <= character && !matches!(c, '\r' | '\n')
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

/// The node and those around it, the innermost first.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The node and all below it in the text's order, without what lies below one that `is_leaf`.
pub fn descendants<'a>(node: Node<'a>, is_leaf: impl Fn(Node) -> bool) -> impl Iterator<Item = Node<'a>> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if !is_leaf(node) {
            pending.extend(children(node).into_iter().rev());
        }
        Some(node)
    })
}

fn shortened(text: &str) -> String {
    let mut spaced = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let shown: String = spaced.by_ref().take(MAX_SHOWN_CHARS).collect();
    shown + spaced.next().map_or("", |_| "…")
}
