//! A server's answers as text and pictures, both bounded.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CallToolResult, ContentBlock, GetPromptResult, ReadResourceResult, ResourceContents, Role,
};
use yu_proto::MAX_PICTURE_BYTES;

use super::secrets::Secrets;
use crate::deepseek::{MAX_PICTURES, Picture};

const HEAD_BYTES: usize = 24_000;
const TAIL_BYTES: usize = 8_000;
const UNKNOWN: &str = "[Content of an unknown kind, not shown.]";

#[derive(Default)]
pub struct Answer {
    /// Without the server's secrets. It names each picture in its place.
    pub text: String,
    pub pictures: Vec<Picture>,
    /// The tool reported an error.
    pub failed: bool,
}

pub fn of_call(result: &CallToolResult, secrets: &Secrets) -> Answer {
    let has_text = result.content.iter().any(|block| block.as_text().is_some());
    // A server that gives both is meant to repeat the one in the other.
    let structured = result.structured_content.as_ref().filter(|_| !has_text).map(ToString::to_string);
    let mut reader = Reader::default();
    let parts = result.content.iter().map(|block| reader.block(block)).chain(structured).collect();
    Answer { failed: result.is_error == Some(true), ..reader.answer(parts, secrets) }
}

pub fn of_resource(result: &ReadResourceResult, secrets: &Secrets) -> Answer {
    let mut reader = Reader::default();
    let parts = result.contents.iter().map(|contents| reader.resource(contents)).collect();
    reader.answer(parts, secrets)
}

pub fn of_prompt(result: &GetPromptResult, secrets: &Secrets) -> Answer {
    let mut reader = Reader::default();
    let parts = result.messages.iter().map(|message| match message.role {
        Role::User => format!("user: {}", reader.block(&message.content)),
        Role::Assistant => format!("assistant: {}", reader.block(&message.content)),
    });
    let parts = parts.collect();
    reader.answer(parts, secrets)
}

/// Gives each part's text, and keeps the pictures.
#[derive(Default)]
struct Reader {
    pictures: Vec<Picture>,
    picture_bytes: usize,
}

impl Reader {
    fn block(&mut self, block: &ContentBlock) -> String {
        match block {
            ContentBlock::Text(text) => text.text.clone(),
            ContentBlock::Image(image) => self.binary(&image.mime_type, &image.data),
            ContentBlock::Audio(audio) => self.binary(&audio.mime_type, &audio.data),
            ContentBlock::Resource(embedded) => self.resource(&embedded.resource),
            ContentBlock::ResourceLink(link) => format!("Resource {}: {}", link.uri, link.name),
            _ => UNKNOWN.into(),
        }
    }

    fn resource(&mut self, contents: &ResourceContents) -> String {
        match contents {
            ResourceContents::TextResourceContents { text, .. } => text.clone(),
            ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                self.binary(mime_type.as_deref().unwrap_or("Binary data"), blob)
            }
            _ => UNKNOWN.into(),
        }
    }

    fn binary(&mut self, kind: &str, base64: &str) -> String {
        // Some encoders break their output into lines.
        let Ok(bytes) = BASE64_STANDARD.decode(base64.replace(['\r', '\n'], "")) else {
            return format!("[{kind}, not shown: it is not valid base64.]");
        };
        let omission = self.keep(&bytes).err().map(|why| format!(", not shown: {why}"));
        format!("[{kind}, {} bytes{}.]", bytes.len(), omission.unwrap_or_default())
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<(), String> {
        let picture = Picture::new(bytes).map_err(|unfit| format!("it {unfit}"))?;
        if self.pictures.len() == MAX_PICTURES || self.picture_bytes + bytes.len() > MAX_PICTURE_BYTES {
            let mib = MAX_PICTURE_BYTES >> 20;
            return Err(format!("a result takes {MAX_PICTURES} pictures, of {mib} MiB in all"));
        }
        self.pictures.push(picture);
        self.picture_bytes += bytes.len();
        Ok(())
    }

    /// Secrets go first, or a cut could leave half of one.
    fn answer(self, parts: Vec<String>, secrets: &Secrets) -> Answer {
        Answer { text: bounded(secrets.hide(&parts.join("\n"))), pictures: self.pictures, failed: false }
    }
}

fn bounded(mut text: String) -> String {
    if text.len() > HEAD_BYTES + TAIL_BYTES {
        let middle = text.floor_char_boundary(HEAD_BYTES)..text.ceil_char_boundary(text.len() - TAIL_BYTES);
        let note = format!("\n[{} bytes are left out here. Ask for less at a time.]\n", middle.len());
        text.replace_range(middle, &note);
    }
    if text.is_empty() { "[No content.]".into() } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn answer(images: &[&str], structured: Value) -> Answer {
        let image = |data| json!({"type": "image", "mimeType": "image/gif", "data": data});
        let content: Vec<_> = images.iter().map(image).collect();
        let result = serde_json::from_value(json!({"content": content, "structuredContent": structured}));
        of_call(&result.unwrap(), &Secrets::default())
    }

    #[test]
    fn binary_content_is_named_and_structure_stands_in_for_missing_text() {
        let Answer { text, pictures, .. } = answer(&["R0lG\nODlh", "YWJjZA==", "?"], json!({"a": 1}));
        let expected = [
            "[image/gif, 6 bytes.]",
            "[image/gif, 4 bytes, not shown: it is not a PNG, JPEG, GIF or WebP picture.]",
            "[image/gif, not shown: it is not valid base64.]",
            r#"{"a":1}"#,
        ];
        assert_eq!((text, pictures), (expected.join("\n"), vec![Picture::new(b"GIF89a").unwrap()]));
    }

    #[test]
    fn pictures_beyond_the_limits_are_only_named() {
        let large = BASE64_STANDARD.encode(b"GIF8".repeat(MAX_PICTURE_BYTES / 4));
        for (images, kept) in [(vec!["R0lGODlh"; 15], 14), (vec![&large, "R0lGODlh"], 1)] {
            let Answer { text, pictures, .. } = answer(&images, Value::Null);
            assert!(text.contains("6 bytes, not shown: a result takes 14 pictures, of 8 MiB in all.]"));
            assert_eq!(pictures.len(), kept);
        }
    }

    #[test]
    fn a_long_text_keeps_its_start_and_its_end() {
        let (head, tail) = ("密".repeat(8_000), "密".repeat(2_666));
        let expected = format!("{head}\n[268002 bytes are left out here. Ask for less at a time.]\n{tail}");
        assert_eq!(bounded("密".repeat(100_000)), expected);
    }
}
