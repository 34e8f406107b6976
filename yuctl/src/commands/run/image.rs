//! The pictures that go with a task.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use yu_proto::v1::Image;
use yu_proto::{MAX_PICTURE_BYTES, Problem};

/// Stops just past the limit: a file may be endless.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Image>, Problem> {
    let mut room = MAX_PICTURE_BYTES;
    let read = |path: &PathBuf| {
        let (name, mut data) = (path.display().to_string(), Vec::new());
        File::open(path).and_then(|file| file.take(room as u64 + 1).read_to_end(&mut data)).map_err(
            |error| {
                Problem::invalid(format!("cannot read the image {name}: {error}"))
                    .hint("Give --image a PNG, JPEG, GIF or WebP file.")
            },
        )?;
        room = room.checked_sub(data.len()).ok_or_else(|| {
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
