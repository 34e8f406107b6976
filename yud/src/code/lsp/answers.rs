//! The places and edits that servers answer with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialects;
use crate::code::Failure;

/// From 0, with `character` in UTF-16 units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Deserialize)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Span,
    pub new_text: String,
}

/// Where each of the locations in the workspace starts.
pub fn locations(root: &Path, answer: &Value) -> BTreeMap<PathBuf, Vec<Position>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for location in answer.as_array().into_iter().flatten() {
        if let Some(path) = dialects::path(root, &location["uri"]) {
            found.entry(path).or_default().extend(Position::deserialize(&location["range"]["start"]));
        }
    }
    found
}

/// A `WorkspaceEdit` in either of its forms, if all of it can be made.
pub fn edits(root: &Path, answer: &Value) -> Result<BTreeMap<PathBuf, Vec<TextEdit>>, Failure> {
    let files: Vec<(Value, &Value)> =
        match (answer["documentChanges"].as_array(), answer["changes"].as_object()) {
            (Some(changes), _) => {
                changes.iter().map(|it| (it["textDocument"]["uri"].clone(), &it["edits"])).collect()
            }
            (None, changes) => {
                changes.into_iter().flatten().map(|(uri, edits)| (uri.as_str().into(), edits)).collect()
            }
        };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (uri, edits) in files {
        let edits =
            Vec::<TextEdit>::deserialize(edits).map_err(|_| Failure::Oversteps("move files".into()))?;
        let outside = || Failure::Oversteps(format!("change {uri}, outside the workspace"));
        found.entry(dialects::path(root, &uri).ok_or_else(outside)?).or_default().extend(edits);
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_is_taken_in_either_form_and_only_whole() {
        let at = json!({ "line": 0, "character": 0 });
        let list = json!([{ "range": { "start": at, "end": at }, "newText": "x" }]);
        let read = |answer| match edits("/w".as_ref(), &answer) {
            Ok(files) => format!("{:?}", files.keys()),
            Err(failure) => failure.to_string(),
        };
        let document = json!({ "textDocument": { "uri": "file:///w/a%20b" }, "edits": list });
        assert_eq!(read(json!({ "documentChanges": [document] })), r#"["a b"]"#);
        assert_eq!(read(json!({ "changes": { "file:///w/a%20b": list } })), r#"["a b"]"#);
        assert_eq!(read(Value::Null), "[]");
        assert_eq!(read(json!({ "documentChanges": [document, { "kind": "rename" }] })), "would move files");
        assert!(read(json!({ "changes": { "file:///w/../x": list } })).ends_with("outside the workspace"));
    }
}
