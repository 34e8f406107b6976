//! Keeps `docs/config.schema.json` true to [`Settings`].

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::Settings;

/// TOML has no null, and a group's default is in its fields. A duration's is not serialised as it is written.
fn for_toml(schema: &mut Schema) {
    if schema.get("default").is_some_and(|default| default.is_null() || default.is_object()) {
        schema.remove("default");
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = types.as_slice()
        && null == "null"
    {
        schema.insert("type".into(), only.clone());
    }
}

#[test]
fn the_generated_schema_is_current() {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(for_toml));
    settings.inline_subschemas = true;
    let schema = settings.into_generator().into_root_schema_for::<Settings>();
    expect_test::expect_file!["../../../docs/config.schema.json"]
        .assert_eq(&format!("{:#}\n", schema.as_value()));
}
