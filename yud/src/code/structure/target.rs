//! How people and models name a symbol.

use std::path::{Path, PathBuf};

use yu_proto::Problem;
use yu_proto::v1::SymbolQuery;

use crate::code::syntax::Source;
use crate::workspace::Files;

const MAX_NAME_BYTES: usize = 500;

/// A folder, or `FILE[:LINE[:COLUMN]]`.
pub struct Place {
    pub path: PathBuf,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Place {
    pub fn parse(files: &Files, text: &str) -> Result<Self, Problem> {
        let (mut name, mut numbers) = (text, Vec::new());
        while numbers.len() < 2
            && let Some((rest, last)) = name.rsplit_once(':')
            && let Ok(number) = last.parse()
        {
            numbers.push(number);
            name = rest;
        }
        let path = files.workspace().resolve(name).map_err(|refusal| Problem::invalid(refusal.0))?;
        files.open(&path).map_err(|error| Problem::not_found(format!("cannot read {name}: {error}")))?;
        Ok(Self { path, line: numbers.pop(), column: numbers.pop() })
    }

    pub fn holds(&self, source: &Source, offset: usize) -> bool {
        let (line, column) = source.place(offset);
        source.path.starts_with(&self.path)
            && self.line.is_none_or(|given| given == line)
            && self.column.is_none_or(|given| given == column)
    }
}

pub struct Target {
    /// The innermost of what holds it, then its own.
    names: Vec<String>,
    places: Vec<Place>,
}

impl Target {
    pub fn parse(files: &Files, SymbolQuery { name, places }: &SymbolQuery) -> Result<Self, Problem> {
        if name.len() > MAX_NAME_BYTES {
            return Err(Problem::invalid(format!("the name is longer than {MAX_NAME_BYTES} bytes")));
        }
        let names: Vec<String> =
            name.trim().split("::").flat_map(|part| part.split('.')).map(Into::into).collect();
        if names.iter().any(|name| name.is_empty() || name.contains(char::is_whitespace)) {
            return Err(Problem::invalid(format!("`{name}` is not a symbol's name"))
                .hint("Give one such as `total` or `Cart.total`."));
        }
        Ok(Self {
            names,
            places: places.iter().map(|place| Place::parse(files, place)).collect::<Result<_, _>>()?,
        })
    }

    pub fn name(&self) -> &str {
        &self.names[self.names.len() - 1]
    }

    pub fn may_be_in(&self, path: &Path) -> bool {
        self.places.is_empty() || self.places.iter().any(|place| path.starts_with(&place.path))
    }

    pub fn declarations(&self, source: &Source) -> Vec<usize> {
        let named =
            source.declarations().iter().filter(|it| it.introduces_name() && it.names.ends_with(&self.names));
        named.map(|declaration| declaration.offset).filter(|at| self.is_placed(source, *at)).collect()
    }

    pub fn mentions(&self, source: &Source) -> Vec<usize> {
        let owners = &self.names[..self.names.len() - 1];
        let is_held = |at: usize| owners.iter().all(|owner| source.names_around(at).contains(owner));
        source
            .mentions(self.name())
            .into_iter()
            .filter(|at| self.is_placed(source, *at) && is_held(*at))
            .collect()
    }

    fn is_placed(&self, source: &Source, offset: usize) -> bool {
        self.places.is_empty() || self.places.iter().any(|place| place.holds(source, offset))
    }
}
