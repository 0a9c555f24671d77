//! Lowers `wrap`: its template, and the claims in that.

use gatewright_policy::re2::escape;
use gatewright_policy::{Operation, Quoting, Regex, Root, Select, Source};

use super::Lowering;
use super::path::{self, Use};
use crate::lookalike::CLAIM_OPENING;
use crate::spec;
use crate::yaml::Node;

/// The quote that is open after `text`.
fn open_quote(text: &str, quoting: Quoting) -> Option<char> {
    let quotes = if matches!(quoting, Quoting::Lucene | Quoting::Mail) { "\"" } else { "'\"" };
    text.chars().fold(None, |open, c| match open {
        None => quotes.contains(c).then_some(c),
        Some(quote) => (c != quote).then_some(quote),
    })
}

impl Lowering<'_> {
    /// Adds each `{claim.NAME}` of a template to `claims`.
    fn claims_in(&mut self, node: &Node, quoting: Quoting, claims: &mut Vec<(String, Source)>) {
        let text = node.text();
        for (start, _) in text.match_indices(CLAIM_OPENING).filter(|_| !node.is_tagged_as_text) {
            let end = text[start..].find('}').map_or(text.len(), |length| start + length + 1);
            let (placeholder, before) = (&text[start..end], &text[..start]);
            if open_quote(before, quoting).is_none() || before.contains('\\') || !placeholder.ends_with('}') {
                let quote = if open_quote("'", quoting).is_some() { '\'' } else { '"' };
                let hint = format!(
                    "write {quote}{}}}{quote}, with no backslash before it, so that it cannot add to the query",
                    placeholder.trim_end_matches('}')
                );
                self.diagnostics.push(node.within(start..end).error("a claim must stand in quotes", hint));
            } else if claims.iter().all(|(known, _)| known != placeholder) {
                let paths = self.paths(
                    &[placeholder[CLAIM_OPENING.len()..placeholder.len() - 1].to_owned()],
                    node,
                    Use::Values,
                );
                let select = Select::new(Root::Claims, path::claim_readings(paths, false));
                claims.push((placeholder.to_owned(), Source { select, conversions: Vec::new() }));
            }
        }
    }

    pub(super) fn wrap(&mut self, wrap: &spec::Wrap, node: &Node) -> Vec<Operation> {
        let Some((before, after)) =
            wrap.with.split_once("{value}").filter(|(_, after)| !after.contains("{value}"))
        else {
            self.error(
                node.at("with"),
                "the template must hold `{value}` once",
                "for example `tenant = 7 AND ({value})`",
            );
            return Vec::new();
        };
        if !before.trim_end().ends_with(['(', '[', '{']) || !after.trim_start().starts_with([')', ']', '}']) {
            self.error(
                node.at("with"),
                "`{value}` must stand in brackets",
                "write `({value})`, or an OR in the query would escape the template",
            );
        }
        let keyword = |words: &String| words.split_whitespace().map(escape).collect::<Vec<_>>().join(r"\s+");
        let keywords: Vec<_> = wrap.tail.iter().map(keyword).collect();
        let mut claims = Vec::new();
        let quoting = match wrap.quoting {
            None => Quoting::Unknown,
            Some(spec::Quoting::Sql) => Quoting::Sql,
            Some(spec::Quoting::Jql) => Quoting::Jql,
            Some(spec::Quoting::Lucene) => Quoting::Lucene,
            Some(spec::Quoting::Mail) => Quoting::Mail,
        };
        ["with", "empty"]
            .into_iter()
            .filter_map(|key| node.get(key))
            .for_each(|own| self.claims_in(own, quoting, &mut claims));
        let outside_quotes = match quoting {
            Quoting::Lucene | Quoting::Mail => r#"^(?:[^"]|"[^"]*")*?"#,
            Quoting::Unknown | Quoting::Sql | Quoting::Jql => {
                r#"^(?:[^'"\x60]|'[^']*'|"[^"]*"|\x60[^\x60]*\x60)*?"#
            }
        };
        let tail = (!keywords.is_empty()).then(|| {
            Regex::known(format!(r"{outside_quotes}(?P<mask>\b(?i:{})\b(?s:.*))", keywords.join("|")))
        });
        vec![Operation::Wrap {
            before: before.to_owned(),
            after: after.to_owned(),
            empty: wrap.empty.clone(),
            tail,
            quoting,
            claims,
        }]
    }
}
