//! The comments above rules in generated code.

use gatewright_core::Tier;
use gatewright_core::describe::{self, Phrase};
use gatewright_policy::{Mode, Rule, Scope};

/// `text` in lines of about `width` characters.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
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

/// What a rule does, as sentences for a comment.
pub fn rule_summary(rule: &Rule) -> String {
    let tools = (rule.scope != Scope::Everything)
        .then(|| format!(" It covers {}.", describe::scope(&rule.scope).plain()));
    summary(rule, tools, Phrase::plain)
}

/// As [`rule_summary`], without the members of lists, which the code beside it shows.
pub fn brief_rule_summary(rule: &Rule) -> String {
    summary(rule, None, Phrase::brief)
}

fn summary(rule: &Rule, tools: Option<String>, worded: fn(&Phrase) -> String) -> String {
    let opening = format!(
        "{} rule {} {}.",
        if rule.mode == Mode::Monitor { "If it were enforced, the" } else { "The" },
        describe::code(&rule.id.name).plain(),
        worded(&describe::action(&rule.action))
    );
    let guard = describe::guard(rule).into_iter().map(|clause| format!(" It applies {}.", worded(&clause)));
    std::iter::once(opening).chain(tools).chain(guard).collect()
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
