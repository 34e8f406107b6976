//! Pictures, and the user message that carries them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use yu_proto::MAX_PICTURE_BYTES;

use super::Message;
use crate::store::BYTES_PER_TOKEN;

/// From 15 on, DeepSeek halves the width and height that it accepts.
pub const MAX_PICTURES: usize = 14;
/// The most that DeepSeek bills for a picture, whatever its size.
const PICTURE_TOKENS: u64 = 1_024;
const MESSAGE_START: &str = r#"{"role":"user","content":["#;
/// No text can hold this, since its quotes would be escaped.
const DATA_START: &str = r#"{"url":"data:"#;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    /// A `data:` URL.
    url: String,
}

/// Displays as what follows the picture's name in a sentence.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("is not a PNG, JPEG, GIF or WebP picture")]
    Format,
    #[error("is larger than {} MiB", MAX_PICTURE_BYTES >> 20)]
    Size,
}

impl Picture {
    pub fn new(bytes: &[u8]) -> Result<Self, Unfit> {
        Self::check(bytes)
            .map(|kind| Self { url: format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes)) })
    }

    /// The media type, which the API too takes from the contents and not from a name.
    pub fn check(bytes: &[u8]) -> Result<&'static str, Unfit> {
        let kind = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return Err(Unfit::Format),
        };
        if bytes.len() > MAX_PICTURE_BYTES { Err(Unfit::Size) } else { Ok(kind) }
    }
}

/// Only in a user message does every server take pictures.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename = "user")]
pub struct Illustrated {
    content: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    ImageUrl { image_url: Picture },
    Text { text: String },
}

impl Illustrated {
    pub fn text(&self) -> &str {
        if let Some(Part::Text { text }) = self.content.last() { text } else { "" }
    }

    pub(super) fn size(&self) -> usize {
        let size = |part: &Part| match part {
            Part::ImageUrl { image_url } => image_url.url.len(),
            Part::Text { text } => text.len(),
        };
        self.content.iter().map(size).sum()
    }
}

impl Message {
    /// A user message with pictures before its text.
    #[must_use]
    pub fn with_pictures(self, pictures: Vec<Picture>) -> Self {
        match self {
            Self::User { content: text } if !pictures.is_empty() => {
                let pictures = pictures.into_iter().map(|image_url| Part::ImageUrl { image_url });
                Self::Illustrated(Illustrated { content: pictures.chain([Part::Text { text }]).collect() })
            }
            other => other,
        }
    }
}

/// The length of a serialised message, with each picture counted as a text of the same price.
pub fn weight(message: &str) -> usize {
    if !message.starts_with(MESSAGE_START) {
        return message.len();
    }
    let encoded = message.split(DATA_START).skip(1).filter_map(|rest| rest.find('"'));
    encoded.fold(message.len(), |sum, length| sum - length + (PICTURE_TOKENS * BYTES_PER_TOKEN) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(bytes: &[u8]) -> Message {
        Message::User { content: "Look.".into() }.with_pictures(vec![Picture::new(bytes).unwrap()])
    }

    #[test]
    fn a_message_with_a_picture_has_the_wire_form() {
        let wire = concat!(
            r#"{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/gif;base64,R0lGODlh"}},"#,
            r#"{"type":"text","text":"Look."}]}"#
        );
        assert_eq!(serde_json::to_string(&message(b"GIF89a")).unwrap(), wire);
        assert_eq!(serde_json::from_str::<Message>(wire).unwrap(), message(b"GIF89a"));
    }

    #[test]
    fn a_picture_weighs_the_same_whatever_its_size() {
        let weigh = |size| weight(&serde_json::to_string(&message(&b"GIF8".repeat(size))).unwrap());
        assert_eq!(weigh(1), weigh(100_000));
    }

    #[test]
    fn the_format_is_told_from_the_contents() {
        let files: [&[u8]; 4] = [b"\xff\xd8\xff\xe0", b"RIFF\0\0\0\0WEBPVP8 ", b"RIFF\0\0\0\0WAVE", b""];
        let expected = [Ok("image/jpeg"), Ok("image/webp"), Err(Unfit::Format), Err(Unfit::Format)];
        assert_eq!(files.map(Picture::check), expected);
    }
}
