//! The check that a project's files imply.

mod folder;
mod make;
mod python;

use serde_json::Value;

pub use folder::Folder;
pub use make::{MAKE_TEST, MAKEFILES, Makefiles};

use crate::config::Environment;

/// The command that tests the project in `folder`. Where several languages have tests, all must pass.
pub fn implied_check(folder: Folder, environment: &Environment) -> Option<String> {
    Makefiles::of(folder).check().map(Into::into).or_else(|| {
        let found =
            [cargo(folder), node(folder), python::check(folder, environment), go(folder), jvm(folder)];
        Some(found.into_iter().flatten().collect::<Vec<_>>().join(" && ")).filter(|check| !check.is_empty())
    })
}

/// Whether `inner` is a project of its own, which the check of `outer` around it would not test.
pub fn stands_apart(inner: Folder, outer: Folder) -> bool {
    let below = inner.path.strip_prefix(outer.path).unwrap_or(inner.path).to_string_lossy();
    let makefiles = Makefiles::of(outer);
    if makefiles.check().is_some() && makefiles.enter(&below) {
        return false;
    }
    let says = |name, word| outer.text(name).is_some_and(|text| text.contains(word));
    let has_node_members = || says("package.json", "\"workspaces\"") || outer.has("pnpm-workspace.yaml");
    let is_python =
        |folder: Folder| ["pyproject.toml", "setup.py", "pytest.ini"].iter().any(|name| folder.has(name));
    Makefiles::of(inner).check().is_some()
        || (cargo(inner).is_some() && !says("Cargo.toml", "[workspace]"))
        || (node(inner).is_some() && !has_node_members())
        || (is_python(inner) && !is_python(outer))
        || go(inner).is_some()
        || (jvm(inner).is_some() && jvm(outer).is_none())
}

fn cargo(folder: Folder) -> Option<String> {
    let manifest: toml::Table = folder.text("Cargo.toml")?.parse().unwrap_or_default();
    let has_members = manifest.get("workspace").is_some_and(|workspace| workspace.get("members").is_some());
    Some(if has_members { "cargo test --workspace" } else { "cargo test" }.into())
}

fn node(folder: Folder) -> Option<String> {
    let package: Value = serde_json::from_str(&folder.text("package.json")?).ok()?;
    let declared = package["packageManager"].as_str().and_then(|manager| manager.split('@').next());
    let locks =
        [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock"), ("bun", "bun.lockb")];
    let manager =
        declared.or_else(|| locks.into_iter().find(|(_, lock)| folder.has(lock)).map(|(manager, _)| manager));
    // `npm init` writes a script that only says there are no tests.
    let script = package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"));
    let command = match (manager, script.filter(|script| !script.trim().is_empty())) {
        (Some("bun"), None) => "bun test",
        (_, None) => return None,
        (Some("bun"), _) => "bun run test",
        (Some("pnpm"), _) => "pnpm test",
        (Some("yarn"), _) => "yarn test",
        _ => "npm test",
    };
    // Without this it would wait for changes for ever.
    let watches = script.is_some_and(|script| script.contains("react-scripts test"));
    Some(format!("{}{command}", if watches { "CI=true " } else { "" }))
}

fn go(folder: Folder) -> Option<String> {
    folder.has("go.mod").then(|| "go test ./...".into())
}

fn jvm(folder: Folder) -> Option<String> {
    let gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    let command = if folder.has("pom.xml") {
        if folder.has("mvnw") { "./mvnw test" } else { "mvn test" }
    } else if gradle.into_iter().any(|name| folder.has(name)) {
        if folder.has("gradlew") { "./gradlew test" } else { "gradle test" }
    } else {
        return None;
    };
    Some(command.into())
}

#[cfg(test)]
mod tests;
