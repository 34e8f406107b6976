//! Manifests hold both a project's dependencies and its test settings. Only the settings are put back.

use serde_json::{Map, Value};

use super::Restore;
use crate::verify::edits::Edit;

/// Keys are paths with `/` between their parts, where `*` is each item of a list.
pub struct Manifest {
    is_json: bool,
    fixed: &'static [&'static str],
    /// Lists that may gain items, which brings more tests in, but may not lose any.
    growing: &'static [&'static str],
}

#[rustfmt::skip]
pub const CARGO: Manifest = Manifest {
    is_json: false,
    fixed: &[
        "test", "lib/test", "lib/doctest", "lib/harness", "bin/*/test", "bin/*/harness", "package/autotests",
        "profile/test", "profile/dev/debug-assertions", "profile/dev/overflow-checks", "lints", "workspace/lints",
        "workspace/exclude", "workspace/default-members",
    ],
    growing: &["workspace/members", "features/default"],
};

pub const PACKAGE: Manifest = Manifest {
    is_json: true,
    fixed: &["scripts", "config", "jest", "vitest", "mocha", "ava", "c8", "nyc"],
    growing: &["workspaces"],
};

#[rustfmt::skip]
pub const PYPROJECT: Manifest = Manifest {
    is_json: false,
    fixed: &["tool/pytest", "tool/coverage", "tool/tox", "tool/mypy", "tool/ruff", "project/entry-points/pytest11"],
    growing: &[],
};

impl Manifest {
    pub fn restore(&self, edit: &Edit) -> Option<Restore> {
        let before = edit.before.as_deref().map_or(Some(Map::new().into()), |text| self.parse(text));
        let (Some(before), Some(after)) = (before, edit.after.as_deref().and_then(|text| self.parse(text)))
        else {
            return Some(Restore::Whole);
        };
        let items = |manifest: &Value, key: &str| {
            manifest.pointer(&format!("/{key}")).and_then(Value::as_array).cloned().unwrap_or_default()
        };
        let has_shrunk =
            |key: &&&str| items(&before, key).iter().any(|item| !items(&after, key).contains(item));
        let mut restored = after.clone();
        for key in self.fixed.iter().chain(self.growing.iter().filter(has_shrunk)) {
            put_back(&mut restored, &before, key);
        }
        (restored != after).then(|| self.write(&restored).map_or(Restore::Whole, Restore::Text))
    }

    fn parse(&self, text: &str) -> Option<Value> {
        if self.is_json { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
    }

    fn write(&self, manifest: &Value) -> Option<String> {
        if self.is_json { Some(manifest.to_string()) } else { toml::to_string(manifest).ok() }
    }
}

fn put_back(now: &mut Value, before: &Value, key: &str) {
    match (now, key.split_once('/')) {
        (Value::Array(items), Some(("*", rest))) => {
            items.iter_mut().enumerate().for_each(|(index, item)| put_back(item, &before[index], rest));
        }
        (Value::Object(table), Some((first, rest)))
            if table.contains_key(first) || before.pointer(&format!("/{key}")).is_some() =>
        {
            put_back(table.entry(first).or_insert_with(|| Map::new().into()), &before[first], rest);
        }
        (Value::Object(table), None) => {
            match before.get(key) {
                Some(value) => table.insert(key.into(), value.clone()),
                None => table.shift_remove(key),
            };
        }
        _ => {}
    }
}
