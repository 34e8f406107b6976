//! The daemon's own git commands. They read only the mirror's settings, which no command can write.

use std::path::Path;
use std::time::Duration;

use secrecy::ExposeSecret;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use yu_proto::v1::StopReason;

use crate::config::Environment;
use crate::context::excerpt;
use crate::events::Stop;
use crate::exec::{self, Command, Exit, Process, Sandbox, Spec, Stdin};
use crate::forge::Forge;
use crate::store;

const LIMIT: Duration = Duration::from_secs(1800);
const LAST_WORDS: Duration = Duration::from_millis(50);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// Checkouts borrow the mirror's objects, so nothing may be collected.
const ALWAYS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.attributesFile=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// A repository's attributes can name any filter or merge driver that the user has defined.
const WITHOUT_USER: &str =
    "GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 GIT_CONFIG_COUNT=0";

const TOKEN_VARIABLE: &str = "YU_FORGE_TOKEN";

/// Whose settings a command sees besides the mirror's.
#[derive(Clone, Copy, Default)]
pub enum Settings {
    #[default]
    None,
    /// For reaching a server and for the user's name. Never for a command that touches files' contents.
    Users,
}

#[derive(Default)]
pub struct Call<'a> {
    pub settings: Settings,
    pub repository: Option<&'a Path>,
    /// A work tree, and the index that goes with it.
    pub files: Option<(&'a Path, &'a Path)>,
    pub input: &'a [u8],
}

pub struct Ran {
    pub code: Option<i32>,
    pub output: Vec<u8>,
    complaint: String,
}

impl Ran {
    pub fn success(self) -> Result<Vec<u8>, Stop> {
        if self.code == Some(0) {
            Ok(self.output)
        } else {
            Err(failure(format!("git failed: {}", self.complaint)))
        }
    }

    pub fn text(self) -> Result<String, Stop> {
        Ok(String::from_utf8_lossy(&self.success()?).trim_end().into())
    }
}

/// Commands are unconfined, and go through a sandbox's helper so that they end with the run or the daemon.
pub struct Git {
    sandbox: Sandbox,
    /// Has the token stand in for the user's credential helpers, which would save it.
    credential_settings: Vec<String>,
}

impl Git {
    /// `environment` is the client's whole one.
    pub fn new(environment: &Environment, forge: Option<&Forge>, scratch_folders: &Path) -> Self {
        let scratch = scratch_folders.join(store::new_id());
        let token = forge.map(|forge| (TOKEN_VARIABLE, forge.token().expose_secret().as_ref()));
        let helper =
            format!("!f() {{ echo username=x-access-token; echo \"password=${TOKEN_VARIABLE}\"; }}; f");
        let helpers = |forge: &Forge| {
            let origin = forge.site().root.origin().ascii_serialization();
            ["", &helper].map(|helper| format!("credential.{origin}.helper={helper}"))
        };
        let environment = environment.iter().chain(token).collect();
        let spec = Spec { umask: Some(0o022), ..Spec::unconfined(scratch.clone(), environment, scratch) };
        Self {
            sandbox: Sandbox::new(spec),
            credential_settings: forge.into_iter().flat_map(helpers).collect(),
        }
    }

    pub async fn run(&self, call: Call<'_>, arguments: &[&str]) -> Result<Ran, Stop> {
        let command = Command {
            script: self.script(&call, arguments)?,
            directory: call.files.map_or(Path::new("/"), |(root, _)| root).into(),
            network: true,
            stdin: Stdin::PipedWithErrors,
        };
        exchange(self.sandbox.spawn(command).await.map_err(failure)?, call.input).await
    }

    /// Returns once every command is gone.
    pub async fn close(&self) {
        self.sandbox.close().await;
    }

    fn script(&self, call: &Call, arguments: &[&str]) -> Result<String, Stop> {
        let (mut words, credential) = match call.settings {
            Settings::None => (vec![WITHOUT_USER.to_owned()], &[][..]),
            Settings::Users => (Vec::new(), &self.credential_settings[..]),
        };
        let (root, index) = call.files.unzip();
        for (name, path) in [("GIT_DIR", call.repository), ("GIT_WORK_TREE", root), ("GIT_INDEX_FILE", index)]
        {
            if let Some(path) = path {
                words.push(format!("{name}={}", quote(path.to_string_lossy())?));
            }
        }
        let settings = ALWAYS.into_iter().chain(credential.iter().map(String::as_str));
        let options = settings.flat_map(|setting| ["-c", setting]);
        for word in ["git"].into_iter().chain(options).chain(arguments.iter().copied()) {
            words.push(quote(word)?);
        }
        Ok(words.join(" "))
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // The next daemon clears what is left.
        let _ = exec::remove_folder(&self.sandbox.spec().scratch);
    }
}

/// Gives a process its input, and collects what it prints.
pub async fn exchange(process: Process, input: &[u8]) -> Result<Ran, Stop> {
    let Process { output, input: pipe, errors, handle } = process;
    let write = async {
        if let Some(mut pipe) = pipe {
            // A command that stops reading says why itself.
            let _ = pipe.write_all(input).await;
        }
        Ok(())
    };
    // A shared SSH connection outlives the command that began it, and holds its pipe open.
    let mut said = Vec::new();
    let complaints = async {
        tokio::select! {
            biased;
            read = read(errors, &mut said) => read,
            () = async { handle.wait().await; tokio::time::sleep(LAST_WORDS).await } => Ok(()),
        }
    };
    let mut printed = Vec::new();
    let ended = async {
        tokio::try_join!(write, read(Some(output), &mut printed), complaints)?;
        Ok(handle.wait().await)
    };
    let late = |_| failure(format!("git did not finish within {} s", LIMIT.as_secs()));
    let code = match tokio::time::timeout(LIMIT, ended)
        .await
        .map_err(late)
        .flatten()
        .inspect_err(|_| handle.kill())?
    {
        Exit::Code(code) => Some(code),
        Exit::Signal(_) => None,
    };
    Ok(Ran { code, output: printed, complaint: excerpt(String::from_utf8_lossy(&said).trim()) })
}

async fn read(pipe: Option<Receiver>, bytes: &mut Vec<u8>) -> Result<(), Stop> {
    let Some(pipe) = pipe else { return Ok(()) };
    if pipe.take(MAX_OUTPUT_BYTES).read_to_end(bytes).await.map_err(failure)? as u64 == MAX_OUTPUT_BYTES {
        return Err(failure(format!("git gave more than {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(())
}

pub fn failure(cause: impl ToString) -> Stop {
    Stop::new(StopReason::Shipping, cause.to_string(), "Once that is mended, `yuctl resume RUN` carries on.")
}

pub fn quote(word: impl AsRef<str>) -> Result<String, Stop> {
    shlex::try_quote(word.as_ref()).map(Into::into).map_err(failure)
}
