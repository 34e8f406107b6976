//! Generates the messages and services with protox, so that building needs no protoc.

use std::path::Path;

use protox::prost::Message;

/// Enum fields, which prost stores as integers and JSON shows by name.
const ENUM_FIELDS: &[(&str, &str)] = &[
    ("Answer.decision", "Decision"),
    ("BoardEdit.status", "BoardStatus"),
    ("BoardTask.status", "BoardStatus"),
    ("CacheMiss.cause", "MissCause"),
    ("Check.status", "CheckStatus"),
    ("Fact.source", "FactSource"),
    ("FileChange.change", "ChangeKind"),
    ("FileDiff.change", "ChangeKind"),
    ("McpServer.state", "McpServerState"),
    ("ModuleMoved.state", "ModuleState"),
    ("Mail.outcome", "Outcome"),
    ("Notice.level", "NoticeKind"),
    ("RecentRun.outcome", "Outcome"),
    ("Run.kind", "RunKind"),
    ("Run.outcome", "Outcome"),
    ("Run.state", "RunState"),
    ("RunResult.outcome", "Outcome"),
    ("RunResult.reason", "StopReason"),
    ("TeamMoved.phase", "TeamPhase"),
    ("Team.state", "TeamState"),
    ("TeamMember.state", "TeamMemberState"),
    ("Shipment.state", "ShipmentState"),
];

/// Messages that `yuctl` reads as JSON from a `yud` that may be of another version.
const REPORTS: &[&str] = &["Configuration", "Diagnosis", "HealthCheck", "Setting"];

/// Enums that the daemon stores in JSON.
const STORED: &[&str] = &["ModuleState", "TeamPhase"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=yu");
    let mut files =
        std::fs::read_dir("yu/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();

    let mut builder = tonic_prost_build::configure()
        .type_attribute(".", r#"#[derive(serde::Serialize)] #[serde(rename_all = "snake_case")]"#)
        .type_attribute("yu.v1.Event.kind", r#"#[serde(tag = "type")]"#)
        .field_attribute("yu.v1.Event.kind", "#[serde(flatten)]")
        .field_attribute(".yu.v1.RunResult.report", r#"#[serde(serialize_with = "crate::as_json")]"#)
        .field_attribute(".yu.v1.McpTool.schema", r#"#[serde(serialize_with = "crate::as_json")]"#)
        .boxed(".yu.v1.RunResult.shipment")
        .field_attribute(".yu.v1.RunResult.shipment", r#"#[serde(skip_serializing_if = "Option::is_none")]"#)
        .field_attribute(".yu.v1.Approval.question", "#[serde(flatten)]");
    for (field, name) in ENUM_FIELDS {
        let attribute = format!(r#"#[serde(serialize_with = "crate::by_name::<{name}, _>")]"#);
        builder = builder.field_attribute(format!(".yu.v1.{field}"), attribute);
    }
    for name in REPORTS {
        builder = builder
            .type_attribute(format!(".yu.v1.{name}"), "#[derive(serde::Deserialize)] #[serde(default)]");
    }
    for name in STORED {
        builder = builder.type_attribute(format!(".yu.v1.{name}"), "#[derive(serde::Deserialize)]");
    }
    let descriptors = protox::compile(files, ["."])?;
    let services = descriptors
        .file
        .iter()
        .flat_map(|file| &file.service)
        .map(|service| format!("yu.v1.{}", service.name()));
    println!("cargo::rustc-env=YU_SERVICES={}", services.collect::<Vec<_>>().join(" "));
    std::fs::write(
        Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin"),
        descriptors.encode_to_vec(),
    )?;
    Ok(builder.compile_fds(descriptors)?)
}
