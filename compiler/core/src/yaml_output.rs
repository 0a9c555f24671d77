//! All YAML that Gatewright writes.

/// `value` as a YAML document, which ends in a line break.
#[expect(clippy::expect_used, reason = "YAML can say whatever JSON can")]
pub fn document(value: &serde_json::Value) -> String {
    serde_yaml::to_string(value).expect("a JSON value")
}
