//! The pictures that go with a task.

use std::path::PathBuf;

use yu_proto::v1::Image;
use yu_proto::{MAX_PICTURE_BYTES, Problem};

use crate::commands::allowance::Allowance;

pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Image>, Problem> {
    let mut room = Allowance(MAX_PICTURE_BYTES);
    let read = |path: &PathBuf| {
        let name = path.display().to_string();
        let data = room.read(path).map_err(|error| {
            Problem::invalid(format!("cannot read the image {name}: {error}"))
                .hint("Give --image a PNG, JPEG, GIF or WebP file.")
        })?;
        let data = data.ok_or_else(|| {
            Problem::invalid(format!(
                "with {name}, the images are larger than {} MiB",
                MAX_PICTURE_BYTES >> 20
            ))
            .hint("Scale them down, or save them as JPEG.")
        })?;
        Ok(Image { name, data })
    };
    paths.iter().map(read).collect()
}
