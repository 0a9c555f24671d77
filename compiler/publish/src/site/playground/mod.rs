//! The playground's page, and what it shows of a draft. Only a served site has them.

mod call;
mod example;
mod trial;

use gatewright_core::CompiledPolicy;
use gatewright_emit::{self as emit, rego, rust};
use serde_json::{Value, json};

use super::{TEMPLATES, highlight};
pub use call::Call;

pub(super) const ASSETS: [(&str, &str); 6] = [
    ("playground/playground.css", include_str!("assets/playground.css")),
    ("playground/playground.js", include_str!("assets/playground.js")),
    ("playground/editor.js", include_str!("assets/editor.js")),
    ("playground/live.js", include_str!("assets/live.js")),
    ("playground/vendor/codemirror.js", include_str!("assets/vendor/codemirror.js")),
    ("playground/vendor/codemirror-licences.txt", include_str!("assets/vendor/codemirror-licences.txt")),
];

/// What stands beside the editor.
#[derive(Debug)]
pub enum View {
    Trial(Call),
    Page,
    Rego,
    Rust,
}

/// What a draft changes.
#[derive(Debug)]
pub struct Changes {
    pub found: Vec<Change>,
    /// How far the list can be trusted.
    pub note: String,
}

#[derive(Debug)]
pub struct Change {
    pub title: String,
    pub is_looser: bool,
    /// A call, and what each version makes of it.
    pub evidence: String,
}

/// One view of a draft, as HTML. Its page links to the `saved` policies.
pub fn view(view: &View, draft: &CompiledPolicy, saved: &[CompiledPolicy]) -> String {
    match view {
        View::Trial(call) => {
            let context = trial::context(draft, call).unwrap_or_else(|mistake| json!({"mistake": mistake}));
            emit::template::render(&TEMPLATES, "trial", &context)
        }
        View::Page => {
            let article = super::article(draft, saved);
            let [opening, rest] = ["opening", "rest"].map(|part| article[part].as_str().unwrap_or_default());
            format!("<article>{opening}{rest}</article>")
        }
        View::Rego => {
            // The library is most of the file. Colouring it would take longer than all the rest of an answer.
            let code = rego::policy(draft);
            let (policy, library) = code.split_at(code.rfind(rego::DIVIDER).unwrap_or(code.len()));
            highlight::block_with_appendix("rego", policy, library)
        }
        View::Rust => highlight::block("rust", &rust::module(draft)),
    }
}

/// The examples that the form for a call can hold, each with the form's fields.
pub fn examples(draft: &CompiledPolicy) -> Value {
    let calls = draft.examples.iter().filter_map(|example| {
        Some(json!({"name": example.name, "call": Call::of_example(draft, example)?.to_json()}))
    });
    calls.collect()
}

/// The changes as HTML.
pub fn changes(changes: &Changes) -> String {
    let found = changes
        .found
        .iter()
        .map(|one| json!({"title": one.title, "is_looser": one.is_looser, "evidence": one.evidence}));
    let context = json!({"found": Value::from_iter(found), "note": changes.note});
    emit::template::render(&TEMPLATES, "changes", &context)
}
