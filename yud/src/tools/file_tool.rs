//! Makes tools of the plain functions that read files or plan changes to them.

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use tokio::task::{block_in_place, spawn_blocking};

use super::{
    Access, Arguments, Desk, Observation, Plan, Tool, ToolError, edit, glob, grep, lender, parse, patch,
    read, text_of, write,
};
use crate::workspace::{Files, Refusal};

pub fn all() -> [Arc<dyn Tool>; 6] {
    [
        Arc::new(Reader("read", read::run)),
        Arc::new(Reader("grep", grep::run)),
        Arc::new(Reader("glob", glob::run)),
        Arc::new(Writer("edit", edit::plan)),
        Arc::new(Writer("write", write::plan)),
        Arc::new(Writer("apply_patch", patch::plan)),
    ]
}

struct Reader<Args>(&'static str, fn(&Files, Args) -> Result<Observation, Refusal>);

#[async_trait]
impl<Args: DeserializeOwned + Send + 'static> Tool for Reader<Args> {
    fn name(&self) -> &str {
        self.0
    }

    fn access(&self) -> Access {
        Access::Reads
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["pattern", "file_path", "path"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let (read, desk, arguments) = (self.1, Arc::clone(desk), arguments.clone());
        let reading = move || {
            let redirected = desk
                .lender
                .as_ref()
                .and_then(|it| Some((&it.files, it.redirect(&desk.workspace, &arguments)?)));
            let Some((files, arguments)) = redirected else {
                return Ok(read(&desk.files, parse(&arguments)?)?);
            };
            let observed = read(files, parse(&arguments)?)?;
            Ok(Observation { text: observed.text + lender::CAVEAT, ..observed })
        };
        spawn_blocking(reading).await.map_err(ToolError::refused)?
    }
}

struct Writer<Args>(&'static str, fn(&Files, Args) -> Result<Plan, Refusal>);

#[async_trait]
impl<Args: DeserializeOwned + Send + 'static> Tool for Writer<Args> {
    fn name(&self) -> &str {
        self.0
    }

    fn access(&self) -> Access {
        Access::Writes
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["file_path", "path"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        desk.expect_writable()?;
        let args = parse(arguments)?;
        let Plan { edits, observation } = block_in_place(|| self.1(&desk.files, args))?;
        desk.commit(&edits).await?;
        Ok(observation)
    }
}
