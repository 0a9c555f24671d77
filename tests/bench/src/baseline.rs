//! The three policies as one would write them by hand: `serde_json::Value` and a chain of ASCII `regex` replacements.

use std::borrow::Cow;

use anyhow::Result;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

use crate::workloads::{BOARD, FREEZE};

const SSN: &str = r"\b\d{3}-\d\d-\d{4}\b";

pub struct Baseline {
    policy: &'static str,
    replacements: Vec<(Regex, &'static str)>,
}

impl Baseline {
    pub fn new(policy: &'static str) -> Result<Self> {
        let patterns: &[_] = match policy {
            FREEZE => &[],
            BOARD => &[
                (SSN, "[REDACTED-SSN]"),
                (r"\b[\w.%+-]+@[A-Za-z\d.-]+\.[A-Za-z]{2,}\b", "[REDACTED-EMAIL]"),
                (r"(?:\+?1[ .-])?(?:\(\d{3}\)[ .-]?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b", "[REDACTED-PHONE]"),
                (r"\b[A-Za-z]{2}(?: ?\d\d){3} ?[A-Za-z]\b", "[REDACTED-NATIONAL-ID]"),
            ],
            _ => &[
                (SSN, "[REDACTED-FINANCIAL-ID]"),
                (r"(?i)(\b(?:account|acct|a/c|bank)[ -/:-~]{0,12})\d{8,}", "$1[REDACTED-FINANCIAL-ID]"),
                (r"(?i)(\b(?:routing|aba|rtn)[ -/:-~]{0,12})\d{9,}", "$1[REDACTED-FINANCIAL-ID]"),
            ],
        };
        let replacements = patterns
            .iter()
            .map(|(pattern, token)| Ok((RegexBuilder::new(pattern).unicode(false).build()?, *token)));
        Ok(Self { policy, replacements: replacements.collect::<Result<_>>()? })
    }

    pub fn decide(&self, input: &str) -> Result<String> {
        let mut input: Value = serde_json::from_str(input)?;
        let name = input["resource"]["name"].as_str().unwrap_or_default().to_lowercase();
        let is_in = |group| {
            input["subject"]["claims"]["groups"]
                .as_array()
                .is_some_and(|groups| groups.iter().any(|own| own == group))
        };
        let ends_in = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
        if self.policy == FREEZE {
            let is_denied =
                ends_in(&["delete_column", "delete_object_schema", "delete_object_schema_columns"])
                    || (ends_in(&["delete_item", "archive_item", "delete_update", "undo_action"])
                        && !is_in("monday-admins"));
            return Ok(if is_denied {
                r#"{"allow":false,"reason":"This tool removes records."}"#
            } else {
                r#"{"allow":true}"#
            }
            .to_owned());
        }
        let mut changed = false;
        if self.policy != BOARD
            || (ends_in(&["get_board_items_page", "read_docs", "search"]) && !is_in("pii-full"))
        {
            for block in input["payload"]["text"].as_array_mut().into_iter().flatten() {
                for (pattern, token) in &self.replacements {
                    if let Cow::Owned(text) = pattern.replace_all(block.as_str().unwrap_or_default(), *token)
                    {
                        (*block, changed) = (text.into(), true);
                    }
                }
            }
        }
        let mut decision = json!({"allow": true});
        if changed {
            decision["transform"]["transformed_payload"] = input["payload"].take();
        }
        Ok(serde_json::to_string(&decision)?)
    }
}
