//! Admitting the pictures that come with a task.

use std::sync::Arc;

use yu_proto::v1::Image;
use yu_proto::{MAX_PICTURE_BYTES, Problem};

use super::admit::Admission;
use crate::deepseek::{MAX_PICTURES, Picture};

impl Admission {
    /// Comes before routing, whose rules then leave the task with a model that can see them.
    pub(super) fn admit_pictures(&mut self, images: &[Image]) -> Result<(), Problem> {
        for (index, Image { name, data }) in images.iter().enumerate() {
            let name = if name.is_empty() { &format!("image {}", index + 1) } else { name };
            Picture::check(data).map_err(|unfit| {
                Problem::invalid(format!("{name} {unfit}")).hint("Convert it to a smaller PNG or JPEG.")
            })?;
        }
        let bytes: usize = images.iter().map(|image| image.data.len()).sum();
        if images.len() > MAX_PICTURES || bytes > MAX_PICTURE_BYTES {
            let cause = format!(
                "a task takes at most {MAX_PICTURES} images, of {} MiB in all",
                MAX_PICTURE_BYTES >> 20
            );
            return Err(Problem::invalid(cause)
                .hint("Put the others in the workspace, where the agent can read them."));
        }
        self.has_pictures = !images.is_empty();
        if self.has_pictures {
            Arc::make_mut(&mut self.settings).routing.models = false;
        }
        self.check_sight()
    }

    /// Comes again whenever a model is chosen.
    pub(super) fn check_sight(&self) -> Result<(), Problem> {
        if self.has_pictures && !self.settings.takes_pictures() {
            let cause = format!("{} does not take images", self.settings.model);
            return Err(
                Problem::invalid(cause).hint("Choose a model that does, as with `--model deepseek-flash`.")
            );
        }
        Ok(())
    }
}
