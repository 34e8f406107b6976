//! The files of a direct shipment.

use yu_proto::v1::ShippedFile;
use yu_proto::{MAX_DIRECT_BYTES, Problem};

use crate::commands::allowance::Allowance;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Files {
    /// Commit the given files through the forge's API, with no clone and no model; TASK is the title
    #[arg(long, conflicts_with_all = ["backend", "issue"])]
    direct: bool,
    /// With --direct: give PATH in the repository the contents of FILE, or of PATH here. Can be repeated
    #[arg(long = "file", value_name = "PATH[=FILE]", requires = "direct")]
    written: Vec<String>,
    /// With --direct: delete PATH. Can be repeated
    #[arg(long = "delete", value_name = "PATH", requires = "direct")]
    deleted: Vec<String>,
}

impl Files {
    pub fn read(self) -> Result<Vec<ShippedFile>, Problem> {
        if self.direct && self.written.is_empty() && self.deleted.is_empty() {
            return Err(Problem::invalid("--direct has no files").hint("Name them with --file or --delete."));
        }
        let mut room = Allowance(MAX_DIRECT_BYTES);
        let read = |given: &String| {
            let (path, source) = given.split_once('=').unwrap_or((given, given));
            let content = room.read(source).map_err(|error| {
                Problem::invalid(format!("cannot read {source}: {error}")).hint("Give --file as PATH=FILE.")
            })?;
            let content = content.ok_or_else(|| {
                Problem::invalid(format!(
                    "with {source}, the files are larger than {} MiB",
                    MAX_DIRECT_BYTES >> 20
                ))
                .hint("Push so much with git.")
            })?;
            Ok(ShippedFile { path: path.into(), content: Some(content) })
        };
        let deleted = self.deleted.into_iter().map(|path| Ok(ShippedFile { path, content: None }));
        self.written.iter().map(read).chain(deleted).collect()
    }
}
