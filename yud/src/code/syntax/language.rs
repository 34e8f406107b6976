//! The languages whose structure is known.

use std::path::Path;
use std::sync::OnceLock;

use tree_sitter::Query;

/// The words that cannot be names. The grammars cannot tell: they take a keyword for a name wherever one fits.
const RUST_WORDS: &str = "_ Self abstract as async await become box break const continue crate do dyn else enum \
    extern false final fn for if impl in let loop macro match mod move mut override priv pub ref return self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield";
const PYTHON_WORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
const GO_WORDS: &str = "_ break case chan const continue default defer else fallthrough for func go goto if import \
    interface map package range return select struct switch type var";
const ECMASCRIPT_WORDS: &str = "await break case catch class const continue debugger default delete do else enum \
    export extends false finally for function if implements import in instanceof interface let new null package \
    private protected public return static super switch this throw true try typeof var void while with yield";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Go,
    JavaScript,
    TypeScript,
    Tsx,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            _ => return None,
        })
    }

    /// The same for languages that can use each other's symbols.
    pub fn family(self) -> Self {
        if matches!(self, Self::JavaScript | Self::Tsx) { Self::TypeScript } else { self }
    }

    pub(super) fn grammar(self) -> tree_sitter::Language {
        let grammar = match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        };
        grammar.into()
    }

    /// Captures each declaration as its kind, with its `@name` and perhaps its `@owner`. The first pattern wins.
    #[expect(clippy::expect_used, reason = "the queries are constants")]
    pub(super) fn declarations(self) -> &'static Query {
        static COMPILED: [OnceLock<Query>; 6] = [const { OnceLock::new() }; 6];
        const SHARED: &str = include_str!("queries/ecmascript.scm");
        COMPILED[self as usize].get_or_init(|| {
            let parts: &[&str] = match self {
                Self::Rust => &[include_str!("queries/rust.scm")],
                Self::Python => &[include_str!("queries/python.scm")],
                Self::Go => &[include_str!("queries/go.scm")],
                Self::JavaScript => &[SHARED, include_str!("queries/javascript.scm")],
                Self::TypeScript | Self::Tsx => &[SHARED, include_str!("queries/typescript.scm")],
            };
            Query::new(&self.grammar(), &parts.concat()).expect("the query fits its grammar")
        })
    }

    pub fn allows_name(self, name: &str) -> bool {
        let (reserved, letters, bare) = match self {
            Self::Rust => (RUST_WORDS, "_", name.strip_prefix("r#")),
            Self::Python => (PYTHON_WORDS, "_", None),
            Self::Go => (GO_WORDS, "_", None),
            Self::JavaScript | Self::TypeScript | Self::Tsx => {
                (ECMASCRIPT_WORDS, "_$", name.strip_prefix('#'))
            }
        };
        let bare = bare.unwrap_or(name);
        bare.starts_with(|first: char| !first.is_numeric())
            && bare.chars().all(|c| c.is_alphanumeric() || letters.contains(c))
            && reserved.split(' ').all(|word| word != name)
    }

    /// How to get its usual language server.
    pub fn installation(self) -> &'static str {
        match self {
            Self::Rust => "Install rust-analyzer: `rustup component add rust-analyzer rust-src`.",
            Self::Python => "Install pyright: `npm install --global pyright`.",
            Self::Go => "Install gopls: `go install golang.org/x/tools/gopls@latest`.",
            Self::JavaScript | Self::TypeScript | Self::Tsx => {
                "Install typescript-language-server: `npm install --global typescript-language-server typescript@5`."
            }
        }
    }
}
