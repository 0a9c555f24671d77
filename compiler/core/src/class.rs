//! Redaction classes as a spec, a `gatewright.yaml` or the library defines them.

use std::sync::Arc;

use gatewright_policy::{Check, Class, Mask, Regex, Within};
use indexmap::IndexMap;

use crate::diagnostic::Place;
use crate::spec;

#[derive(Debug, Clone)]
pub struct ClassDefinition {
    pub class: Class,
    pub description: Option<String>,
    pub leaves: Option<String>,
    pub samples: Vec<Sample>,
}

impl ClassDefinition {
    /// The class that `spec` defines, once that has been checked. `place` gives the place of a hit or a miss.
    pub(crate) fn new(name: &str, spec: &spec::Class, place: impl Fn(&str, usize) -> Place) -> Self {
        let regexes = |sources: &[String]| sources.iter().map(Regex::known).collect();
        let within = |own: &spec::Within| Within {
            region: Regex::known(&own.region),
            pattern: Regex::known(&own.pattern),
        };
        let mask = mask(&spec.token, spec.keep)
            .unwrap_or_else(|| Mask::Token(format!("[REDACTED-{}]", shouted(name)).into()));
        let class = Class {
            patterns: regexes(&spec.pattern),
            labels: spec.label.to_vec(),
            within: spec.within.iter().map(within).collect(),
            keys: spec.keys.to_vec(),
            not_keys: spec.not_keys.to_vec(),
            check: spec.check.map(|check| match check {
                spec::Check::Luhn => Check::Luhn,
                spec::Check::Iban => Check::Iban,
                spec::Check::Verhoeff => Check::Verhoeff,
            }),
            except: regexes(&spec.except),
            except_unquoted: regexes(&spec.except_unquoted),
            ..Class::new(name, mask)
        };
        let mut samples = Vec::new();
        for (key, texts) in [("hits", &spec.hits), ("misses", &spec.misses)] {
            let sample = |(index, text): (usize, &spec::Scalar)| Sample {
                text: text.0.clone(),
                is_hit: key == "hits",
                place: place(key, index),
            };
            samples.extend(texts.iter().enumerate().map(sample));
        }
        Self { class, description: spec.description.clone(), leaves: spec.leaves.clone(), samples }
    }
}

/// What the `token` or `keep` of a class or a rule says.
pub(crate) fn mask(token: &Option<String>, keep: Option<spec::Keep>) -> Option<Mask> {
    let keep = keep.map(|keep| Mask::Keep { first: keep.first as usize, last: keep.last as usize });
    token.clone().map(|token| Mask::Token(token.into())).or(keep)
}

/// A name as it stands in a token.
pub(crate) fn shouted(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '-' }).collect()
}

/// One of a class's `hits` or `misses`.
#[derive(Debug, Clone)]
pub struct Sample {
    pub text: String,
    pub is_hit: bool,
    pub place: Place,
}

/// The built-in classes.
#[derive(Debug)]
pub struct Library {
    pub classes: IndexMap<String, Arc<ClassDefinition>>,
    pub sets: IndexMap<String, Vec<String>>,
}
