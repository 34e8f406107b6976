//! `read` of a picture.

use std::io::{self, Read};

use yu_proto::MAX_PICTURE_BYTES;

use super::Observation;
use crate::config::Settings;
use crate::deepseek::Picture;

pub fn is_picture(start: &[u8]) -> bool {
    Picture::check(start).is_ok()
}

pub fn show(name: &str, file: impl Read) -> io::Result<Observation> {
    let mut bytes = Vec::new();
    file.take(MAX_PICTURE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(match Picture::new(&bytes) {
        Ok(picture) => {
            let text = format!("[{name}: a picture of {} bytes, shown after the results]", bytes.len());
            Observation { pictures: vec![picture], ..Observation::new(text, "picture") }
        }
        Err(unfit) => Observation::failure(format!("{name} {unfit}. Read a smaller copy of it.")),
    })
}

/// A model that takes no pictures is told so, or it would guess at what they show.
pub fn for_model(observation: Observation, settings: &Settings) -> Observation {
    if observation.pictures.is_empty() || settings.takes_pictures() {
        return observation;
    }
    let model = &settings.model;
    Observation::failure(format!(
        "This is a picture, and {model} does not take images. Say so if it matters."
    ))
}
