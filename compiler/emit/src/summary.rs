//! The comments above rules in generated code.

use std::collections::HashMap;
use std::sync::Arc;

use gatewright_core::describe::{self, Clause, Phrase, WholeRule};
use gatewright_core::{CompiledPolicy, Outline, Tier, Written};
use gatewright_policy::{Member, Mode, Rule, Scope};

/// `text` in lines of about `width` characters. The later lines of a list's item are indented to its text.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let paragraph = |line: &str| {
        let words = line.trim_start().strip_prefix("- ").unwrap_or(line);
        let marker = &line[..line.len() - words.len()];
        let lines = filled(words, width.saturating_sub(marker.len()).max(width / 2)).into_iter().enumerate();
        let indent = |index| if index == 0 { marker.to_owned() } else { " ".repeat(marker.len()) };
        lines.map(|(index, line)| indent(index) + &line).collect::<Vec<_>>()
    };
    text.split('\n').flat_map(paragraph).collect()
}

fn filled(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        // A line that began with anything else could be read as markup or as a directive.
        let can_begin_line =
            word.starts_with(|c: char| c.is_ascii_lowercase() || "`(".contains(c)) && !word.starts_with("``");
        let is_directive = ["regal", "todo", "fixme"].iter().any(|directive| word.starts_with(directive));
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width || !can_begin_line || is_directive => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Words the rules of one policy.
#[derive(Default)]
pub struct Summaries(HashMap<String, Arc<Outline>>);

impl Summaries {
    pub fn new(policy: &CompiledPolicy) -> Self {
        Self(policy.outlines.iter().map(|outline| (outline.id.clone(), outline.clone())).collect())
    }

    /// What a rule does, as sentences and lists for a comment.
    pub fn full(&self, member: &Member, rule: &Rule) -> String {
        self.summary(member, rule, rule.scope != Scope::Everything, Phrase::plain)
    }

    /// As [`full`](Self::full), without the members of lists, which the code beside it shows.
    pub fn brief(&self, member: &Member, rule: &Rule) -> String {
        self.summary(member, rule, false, Phrase::brief)
    }

    fn summary(
        &self,
        member: &Member,
        rule: &Rule,
        names_tools: bool,
        worded: fn(&Phrase) -> String,
    ) -> String {
        let nothing = Written::default();
        let whole =
            WholeRule::of_part(rule, member, self.0.get(&member.id).map_or(&nothing, |own| &own.written));
        let article = if rule.mode == Mode::Monitor { "The monitored" } else { "The" };
        let noun = if member.is_of_tier(rule) { "tier" } else { "rule" };
        let subject = format!("{article} {noun} {}", describe::code(&rule.id.name).plain());
        let coverage = names_tools.then(|| whole.coverage());
        let mut text = String::new();
        for sentence in whole.effects(subject.into()).into_iter().chain(coverage).chain(whole.guard()) {
            text += &worded(&sentence.line);
            list(&sentence.items, 0, worded, &mut text);
            text += if sentence.items.is_empty() { " " } else { "\n\n" };
        }
        text.trim_end().to_owned()
    }
}

fn list(items: &[Clause], depth: usize, worded: fn(&Phrase) -> String, text: &mut String) {
    for item in items {
        *text += &format!("\n{}- {}", "  ".repeat(depth), worded(&item.line));
        list(&item.items, depth + 1, worded, text);
    }
}

fn tier_noun(tier: &Tier) -> &'static str {
    if tier.mode == Mode::Monitor { "monitored tier" } else { "tier" }
}

pub fn tier_summary(tier: &Tier) -> String {
    let (name, tools) = (describe::code(&tier.name).plain(), describe::tools(&tier.tools).plain());
    format!(
        "The {} {name} is for {}. It covers {tools}.",
        tier_noun(tier),
        describe::allowed(&tier.allow).plain()
    )
}

pub fn brief_tier_summary(tier: &Tier) -> String {
    format!(
        "The {} {} is for {}.",
        tier_noun(tier),
        describe::code(&tier.name).plain(),
        describe::allowed(&tier.allow).brief()
    )
}
