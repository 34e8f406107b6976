//! What the daemon and its clients share: the gRPC API, its errors, and where yu's files are.

mod credential;
mod paths;
mod problem;

use serde::{Serialize, Serializer};

pub use credential::{Credential, MAX_KEY_BYTES};
pub use paths::{Paths, ShortSocket};
pub use problem::Problem;

/// The generated messages and services. They serialise to the JSON that `--json` prints.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("yu.v1");
}

/// The API's files with their comments, as an encoded `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The full name of each service.
pub fn services() -> impl Iterator<Item = &'static str> {
    env!("YU_SERVICES").split(' ')
}

/// The version of this build.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The largest task that is accepted.
pub const MAX_TASK_BYTES: usize = 4 << 20;

/// The largest picture, and the most that a task's pictures may hold together.
pub const MAX_PICTURE_BYTES: usize = 8 << 20;

/// The most that the files of a direct shipment may hold together.
pub const MAX_DIRECT_BYTES: usize = 8 << 20;

/// The largest message in either direction: a task and its pictures, with room for its environment.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// The exit code for a run that had no key, or that the API did not serve.
pub const API_EXIT_CODE: u8 = 3;

impl std::ops::AddAssign for v1::Usage {
    fn add_assign(&mut self, other: Self) {
        self.hit += other.hit;
        self.miss += other.miss;
        self.output += other.output;
        self.usd += other.usd;
    }
}

impl std::ops::AddAssign for v1::Spending {
    fn add_assign(&mut self, other: Self) {
        self.hit += other.hit;
        self.miss += other.miss;
        self.output += other.output;
        self.usd += other.usd;
        self.saved_usd += other.saved_usd;
        self.requests += other.requests;
    }
}

impl v1::RunResult {
    /// The exit code that tells a shell how the run ended.
    pub fn exit_code(&self) -> u8 {
        use v1::{Outcome, StopReason};
        match (self.outcome(), self.reason()) {
            (Outcome::Verified | Outcome::Answered | Outcome::Done, _) => 0,
            (Outcome::Failed, StopReason::NoKey | StopReason::Api | StopReason::Outage) => API_EXIT_CODE,
            (Outcome::Failed | Outcome::Unspecified, _) => 1,
            (Outcome::Unverified, _) => 4,
            (Outcome::Cancelled, _) => 130,
        }
    }
}

impl v1::ShipmentState {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Pushed | Self::Empty | Self::Merged | Self::Closed | Self::Abandoned)
    }
}

impl std::fmt::Display for v1::Obstacle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { id, file, line, rule, value, commit } = self;
        let line = if *line == 0 { String::new() } else { format!(":{line}") };
        let commit = if commit.is_empty() { String::new() } else { format!(" in commit {commit:.10}") };
        let finding = format!("{rule} {value}");
        write!(formatter, "{file}{line}{commit}: {} [{id}]", finding.trim_end())
    }
}

impl v1::HealthCheck {
    /// From what was found, or what is wrong.
    pub fn new(name: &str, finding: Result<String, Problem>) -> Self {
        let (name, ok) = (name.into(), finding.is_ok());
        match finding {
            Ok(detail) => Self { name, ok, detail, remedy: String::new() },
            Err(problem) => {
                let remedy = problem.hint.unwrap_or_else(|| "Correct that, and try again.".into());
                Self { name, ok, detail: problem.cause, remedy }
            }
        }
    }
}

impl FromIterator<v1::HealthCheck> for v1::Diagnosis {
    fn from_iter<I: IntoIterator<Item = v1::HealthCheck>>(checks: I) -> Self {
        let checks = Vec::from_iter(checks);
        Self { healthy: checks.iter().all(|check| check.ok), checks }
    }
}

/// Writes an enum field as its lower-case name; unspecified and unknown values are null.
fn by_name<E: TryFrom<i32> + Serialize, S: Serializer>(
    value: &i32,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    E::try_from(*value).ok().filter(|_| *value != 0).serialize(serializer)
}

/// Writes a field that holds JSON text as that JSON.
fn as_json<S: Serializer>(text: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref()
        .and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok())
        .serialize(serializer)
}
