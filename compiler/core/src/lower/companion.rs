//! The companion of a policy that redacts responses: it denies the requests that would write a token or
//! a mask over the value that it stands for.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use gatewright_eval::json::quote;
use gatewright_eval::redact::pseudonym::DIGITS;
use gatewright_policy::re2::{self, escape, set_of};
use gatewright_policy::{
    Action, Class, Condition, Direction, Mask, Masks, Member, NameKind, Policy, Regex, Rule, Scope, ToolList,
};
use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Lowering;
use super::rule::plain;
use crate::compiled::{self, COMPANION, CompiledPolicy};
use crate::example::{Example, Expectation};
use crate::spec::{Docs, Spec};
use crate::yaml::Node;

const RULE: &str = "write-back";
const KEY: &str = "allow_tokens_in";
const REASON: &str = "The arguments hold a token or mask that stands for a hidden value, and would replace that \
    value. Leave that part alone: change only the rest, without repeating the token.";
/// Fewer stars than this are everywhere in Markdown, globs and code.
const MIN_STARS: usize = 3;
/// Shorter Base64 would be found by chance.
const MIN_BASE64: usize = 10;
const IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

impl Lowering<'_> {
    /// The companion's one member, if `member` writes anything that could be sent back.
    pub(super) fn companion(&mut self, spec: &Spec, root: &Node, member: &Member) -> Option<Member> {
        let redactions = member.rules.iter().filter(|_| member.direction == Direction::Egress);
        let masks = masks(redactions.flat_map(Rule::redacted_classes));
        if masks.tokens.is_empty() && masks.patterns.is_empty() {
            let redacts = member.direction == Direction::Egress
                && member.all_enforced().rules.iter().any(|rule| !rule.redacted_classes().is_empty());
            if spec.allow_tokens_in.is_some() && !(redacts && member.if_enforced.is_some()) {
                let hint = "it belongs to an egress policy with a `redact` rule: remove it";
                self.error(root.key(KEY), "this policy puts no tokens in responses", hint);
            }
            return None;
        }
        let scopes = match &spec.allow_tokens_in {
            None => vec![Scope::Everything],
            Some(tools) => {
                let others =
                    ToolList::new(&[(NameKind::Glob, "*")]).except(self.tools(tools, root.at(KEY), false));
                vec![Scope::Tools(others), Scope::PromptsAndResources]
            }
        };
        let deny = Action::Deny { condition: Condition::HoldsMask(masks), reason: plain(REASON) };
        let rule = |scope| self.new_rule(RULE, root.at("name"), scope, Condition::ALWAYS, deny.clone());
        Some(Member {
            direction: Direction::Ingress,
            first_match: Vec::new(),
            rules: scopes.into_iter().map(rule).collect(),
            sensitivity: Vec::new(),
            restores: Vec::new(),
            if_enforced: None,
            id: member.id.clone(),
            identity: member.identity.clone(),
        })
    }
}

/// `member` as a policy of its own, for a gateway that attaches a policy to one direction.
pub(super) fn policy(of: &CompiledPolicy, member: Member) -> CompiledPolicy {
    let example = |name: &str, text: &str| Example {
        name: name.to_owned(),
        input: format!(
            r#"{{"action":"tool_pre_invoke","resource":{{"name":"write"}},"payload":{{"name":"write","args":{{"text":{}}}}}}}"#,
            quote(text)
        ),
        now: None,
        expectation: Expectation::Anything,
        place: of.place.clone(),
    };
    let tokens = of.classes().into_iter().filter_map(token);
    let examples = tokens.take(1).map(|token| example("a token is sent back", &format!("value: {token}")));
    let examples = examples.chain([example("other text is sent", "port: 8080")]).collect();
    CompiledPolicy {
        ir: Arc::new(Policy {
            app: of.app.clone(),
            name: format!("{}/{COMPANION}", of.name),
            package: compiled::package(&of.app, Some(Direction::Ingress), &of.name),
            members: vec![member],
        }),
        title: format!("Companion of: {}", of.title),
        summary: Some(format!(
            "Keeps agents from writing the tokens of {} over the values that they hide.",
            of.id()
        )),
        docs: Docs { related: vec![of.id()], ..Docs::default() },
        examples,
        own_classes: Vec::new(),
        interpreter: OnceLock::new(),
        ..of.clone()
    }
}

fn token(class: &Class) -> Option<&str> {
    match &class.mask {
        Mask::Token(token) => Some(&**token).filter(|token| !token.trim().is_empty()),
        Mask::Keep { .. } => (!class.keys.is_empty()).then_some("[REDACTED]"),
    }
}

fn masks<'c>(classes: impl Iterator<Item = &'c Class>) -> Masks {
    let (mut tokens, mut patterns) = (IndexSet::new(), IndexSet::new());
    for class in classes {
        match token(class) {
            // A token such as `X` must not be found in `XML`.
            Some(word) if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                patterns.insert(format!(r"(?:\b|_|\\[nrt]){}(?:\b|_)", escape(word)));
            }
            token => tokens.extend(token),
        }
        // In brackets or out of them, and however they are escaped.
        patterns.extend(class.pseudonym.as_ref().map(|name| format!("{name}-[0-9a-f]{{{DIGITS}}}")));
        if let Mask::Keep { first, last } = class.mask {
            patterns.extend(
                class.patterns.iter().flat_map(|pattern| starred(pattern.node().mask(), first, last)),
            );
        }
    }
    Masks {
        tokens: tokens.into_iter().map(spellings).collect(),
        patterns: patterns.into_iter().map(Regex::known).collect(),
    }
}

/// The token, then how it is written in JSON, Markdown, a URL, HTML and Base64.
fn spellings(token: &str) -> Vec<String> {
    let with = |spell: &dyn Fn(char) -> Option<String>| -> String {
        token.chars().map(|c| spell(c).unwrap_or_else(|| c.to_string())).collect()
    };
    let in_json = |is_escaped: fn(char) -> bool| {
        with(&|c| match c {
            '"' | '\\' => Some(format!("\\{c}")),
            _ => is_escaped(c)
                .then(|| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()),
        })
    };
    let entity = |c| [('<', "&lt;"), ('>', "&gt;"), ('&', "&amp;")].into_iter().find(|(own, _)| *own == c);
    let mut all = IndexSet::from([
        token.to_owned(),
        in_json(|c| !c.is_ascii()),
        in_json(|c| "<>&".contains(c)),
        with(&|c| "[]*_<>".contains(c).then(|| format!("\\{c}"))),
        utf8_percent_encode(token, IN_URLS).to_string(),
        with(&|c| entity(c).map(|(_, entity)| entity.to_owned())),
    ]);
    // Base64 spells three bytes at a time, so a token has one spelling for each place in a triple.
    let in_base64 = (0..3).filter_map(|offset: usize| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], token.as_bytes()].concat());
        encoded.get((offset * 4).div_ceil(3)..(offset + token.len()) * 4 / 3).map(str::to_owned)
    });
    all.extend(in_base64.filter(|spelling| spelling.len() >= MIN_BASE64));
    all.into_iter().collect()
}

/// Patterns for what `keep` makes of a match of `masked`: its ends around stars, or stars alone if it is short.
fn starred(masked: &re2::Node, first: usize, last: usize) -> Vec<String> {
    let mut letters = set_of([('A', 'Z'), ('a', 'z')]);
    letters.intersect(&masked.alphabet());
    let (kept, end) = match letters.ranges() {
        [] => ("[0-9]", "(?:$|[^*])"),
        _ => ("[0-9A-Za-z]", "(?:$|[^*0-9A-Za-z])"),
    };
    // RE2's repeats stop at 1000.
    let [first, last, least] = [first, last, fewest_alphanumerics(masked)].map(|count| count.min(500));
    let ends = |count| if count == 0 { String::new() } else { format!("{kept}{{{count}}}") };
    let stars = least.saturating_sub(first + last).max(MIN_STARS);
    let alone = least.max(MIN_STARS + 1)..=first + last;
    let alone =
        (!alone.is_empty()).then(|| format!(r"(?:^|[^*])\*{{{},{}}}(?:$|[^*])", alone.start(), alone.end()));
    std::iter::once(format!(r"{}\*{{{stars},}}{}{end}", ends(first), ends(last))).chain(alone).collect()
}

fn fewest_alphanumerics(node: &re2::Node) -> usize {
    let parts = node.children().iter().map(fewest_alphanumerics);
    match node {
        re2::Node::Set(set) => usize::from(
            set.iter().all(|range| range.start().is_alphanumeric() && range.end().is_alphanumeric()),
        ),
        re2::Node::Choice(_) => parts.min().unwrap_or(0),
        re2::Node::Repeat { min, .. } => parts.sum::<usize>() * *min as usize,
        re2::Node::Look(_) | re2::Node::Sequence(_) | re2::Node::Mask(_) => parts.sum(),
    }
}
