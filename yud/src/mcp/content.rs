//! A server's answers as text of bounded length.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

const HEAD_BYTES: usize = 24_000;
const TAIL_BYTES: usize = 8_000;
const UNKNOWN: &str = "[Content of an unknown kind, not shown.]";

pub fn of_call(result: &CallToolResult) -> Vec<String> {
    let has_text = result.content.iter().any(|block| block.as_text().is_some());
    // A server that gives both is meant to repeat the one in the other.
    let structured = result.structured_content.as_ref().filter(|_| !has_text).map(ToString::to_string);
    result.content.iter().map(of_block).chain(structured).collect()
}

pub fn of_block(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::Image(image) => binary(&image.mime_type, &image.data),
        ContentBlock::Audio(audio) => binary(&audio.mime_type, &audio.data),
        ContentBlock::Resource(embedded) => of_resource(&embedded.resource),
        ContentBlock::ResourceLink(link) => format!("Resource {}: {}", link.uri, link.name),
        _ => UNKNOWN.into(),
    }
}

pub fn of_resource(contents: &ResourceContents) -> String {
    match contents {
        ResourceContents::TextResourceContents { text, .. } => text.clone(),
        ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
            binary(mime_type.as_deref().unwrap_or("Binary data"), blob)
        }
        _ => UNKNOWN.into(),
    }
}

fn binary(kind: &str, base64: &str) -> String {
    format!("[{kind}, {} bytes, not shown.]", base64.trim_end_matches('=').len() * 3 / 4)
}

pub fn bounded(mut text: String) -> String {
    if text.len() > HEAD_BYTES + TAIL_BYTES {
        let middle = text.floor_char_boundary(HEAD_BYTES)..text.ceil_char_boundary(text.len() - TAIL_BYTES);
        let note = format!("\n[{} bytes are left out here. Ask for less at a time.]\n", middle.len());
        text.replace_range(middle, &note);
    }
    if text.is_empty() { "[No content.]".into() } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn binary_content_is_named_and_structure_stands_in_for_missing_text() {
        let image = json!({"type": "image", "mimeType": "image/png", "data": "YWJjZA=="});
        let result =
            serde_json::from_value(json!({"content": [image], "structuredContent": {"a": 1}})).unwrap();
        assert_eq!(of_call(&result), ["[image/png, 4 bytes, not shown.]", r#"{"a":1}"#]);
    }

    #[test]
    fn a_long_text_keeps_its_start_and_its_end() {
        let (head, tail) = ("密".repeat(8_000), "密".repeat(2_666));
        let expected = format!("{head}\n[268002 bytes are left out here. Ask for less at a time.]\n{tail}");
        assert_eq!(bounded("密".repeat(100_000)), expected);
    }
}
