//! The files that a policy's page offers.
//!
//! A page on disk may neither save nor read its neighbours, so it carries what it needs to make them again.

use gatewright_core::CompiledPolicy;
use gatewright_emit::{markdown, rego};
use serde_json::{Value, json};

pub(super) struct Download {
    pub ending: &'static str,
    pub text: String,
    label: &'static str,
    /// The text again, in which `{"shown": ID}` stands for code that the page has in that element.
    parts: Value,
}

impl Download {
    pub(super) fn context(&self) -> Value {
        json!({"ending": self.ending, "label": self.label, "parts": self.parts.to_string()})
    }
}

/// `code` is the policy's Rego.
pub(super) fn of(policy: &CompiledPolicy, all: &[CompiledPolicy], code: &str) -> Vec<Download> {
    let download = |ending, label, text: String, (element, shown): (&str, &str)| {
        let around = text.rsplit_once(shown);
        let parts =
            around.map_or(json!([text]), |(before, after)| json!([before, {"shown": element}, after]));
        Download { ending, text, label, parts }
    };
    let (spec, shown_rego) = (&*policy.source().text, ("rego-code", code));
    let companion = policy
        .companion
        .iter()
        .map(|own| download("companion.rego", "Companion", rego::policy(own), shown_rego));
    let own = [
        download("yaml", "YAML", spec.to_owned(), ("yaml-code", spec)),
        download("rego", "Rego", code.to_owned(), shown_rego),
        download("md", "Markdown", markdown::page(policy, all, code), shown_rego),
    ];
    own.into_iter().chain(companion).collect()
}
