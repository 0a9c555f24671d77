//! Refuses text that looks like something else: a template, a wildcard, a list or a boolean.
//!
//! Taken literally it would never match, and a restriction would deny nothing. The tag `!!str` says that the text
//! itself is meant.

use std::borrow::Cow;

use gatewright_eval::Pattern;

use crate::diagnostic::{Diagnostic, quoted};
use crate::yaml::{Content, Node};

/// How a placeholder for a claim starts, in the template of a `wrap`.
pub(crate) const CLAIM_OPENING: &str = "{claim.";

/// A placeholder of a shell, a template engine or another policy language.
static TEMPLATE: Pattern = Pattern::new(
    r"(?:^|[^\\])(?:[$%#]\{ *[A-Za-z_][^{}]*\}|\{\{[ .$-]*[A-Za-z_][^{}]*\}\}|\$\([A-Za-z_][\w.]*\)|<%=.*%>)|\{%.*%\}|(?:^|/)\$[A-Z_]{3,}(?:/|$)|^%[A-Z_]{3,}%/|(?:[${<]|^input\.(?:subject\.)?)(?:claims?|args?|env|vars?|user|subject|jwt)\.[A-Za-z_]",
);
/// What a template says that a spec can say too.
static CLAIM: Pattern = Pattern::new(r"(?:claims?|user|subject|jwt)\.(?:claims\.)?[A-Za-z_][\w.]*");
static ARGUMENT: Pattern = Pattern::new(r"args?\.[A-Za-z_][\w.]*");
static NAME: Pattern = Pattern::new(
    r"^\$\{?(?:(?:env|vars?|lists?)\.)?[A-Za-z_][\w-]*\}?$|^\{\{ *(?:vars?\.)?[A-Za-z_][\w-]* *\}\}$",
);
static WILDCARD_DOMAIN: Pattern = Pattern::new(r"^(?:\w+://)?\*(?:@|\.[\w-]+\.)\w|^\w+://.*/\*$");

/// The keys whose values are compared with a call's, or written into it.
const VALUES: [&str; 12] = [
    "equals",
    "in",
    "starts_with",
    "ends_with",
    "contains",
    "under",
    "matches",
    "groups",
    "to",
    "with",
    "empty",
    "claim",
];
/// The keys whose values are names, for which a boolean makes no sense.
const NAMES: [&str; 17] = [
    "exact", "suffix", "prefix", "word", "glob", "server", "servers", "groups", "claim", "arg", "result",
    "field", "key", "keys", "at", "under", "tail",
];
/// The keys whose values are prose or samples.
const UNCHECKED: [&str; 6] = ["examples", "docs", "classes", "notice", "lists", "vars"];

pub(crate) fn errors(root: &Node) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    check(root, "", true, &mut errors);
    errors.truncate(crate::MAX_DIAGNOSTICS_PER_FILE);
    errors
}

/// `key` is the nearest key of the language above `node`.
fn check(node: &Node, key: &str, is_alone: bool, errors: &mut Vec<Diagnostic>) {
    match &node.content {
        Content::List(items) => items.iter().for_each(|item| check(item, key, false, errors)),
        // The keys of these maps are the author's own.
        Content::Map(entries) if matches!(key, "groups" | "servers" | "to") => {
            for (name, value) in entries {
                errors.extend(error(name, "equals", false));
                check(value, key, true, errors);
            }
        }
        Content::Map(entries) => {
            for (name, value) in entries.iter().filter(|(name, _)| !UNCHECKED.contains(&name.text())) {
                check(value, name.text(), true, errors);
            }
        }
        Content::Scalar { .. } => errors.extend(error(node, key, is_alone)),
    }
}

fn error(node: &Node, key: &str, is_alone: bool) -> Option<Diagnostic> {
    let (text, is_plain) = (node.text(), node.is_plain());
    // `wrap` fills these in.
    let template = if key == "with" || key == "empty" {
        text.replace(CLAIM_OPENING, "{").into()
    } else {
        Cow::from(text)
    };
    let meant = node.meant_as().filter(|meant| meant == "true" || meant == "false");
    let is_true_or_false = meant.as_ref().is_some_and(|meant| meant.eq_ignore_ascii_case(text));
    let is_wildcard = match key {
        "groups" => text.contains('*'),
        "starts_with" => {
            text.len() > 1 && text.ends_with('*') && text != "/*" && !text.ends_with(" *") && text != "**"
        }
        "ends_with" => text.starts_with("*.") || text.starts_with("*@"),
        "equals" | "in" | "contains" => WILDCARD_DOMAIN.is_match(text),
        _ => false,
    };
    // Text of several lines, or with code in it, is meant as it stands.
    let is_document = text.contains(['\n', '`']);
    let literally = "if the text itself is meant, put `!!str` before it";
    let (what, hint) = if node.is_tagged_as_text || is_document {
        return None;
    } else if key == "in" && is_alone && text.starts_with('$') && NAME.is_match(text) {
        ("the name of a list", format!("{}; for this one text, write `equals`", instead(text, key)))
    } else if VALUES.contains(&key) && TEMPLATE.is_match(&*template) {
        ("a template, and a spec fills none in", format!("{}; {literally}", instead(text, key)))
    } else if is_wildcard {
        let way = if key == "groups" {
            "list each group"
        } else {
            "leave it out under `starts_with` or `ends_with`"
        };
        ("a pattern, and `*` is no wildcard here", format!("{way}; {literally}"))
    } else if is_alone
        && is_plain
        && (key == "in" && text.contains(',') || is_listed(key) && text.contains(", "))
    {
        ("a list", format!("write [{text}], or put it in quotes if it is one text"))
    } else if NAMES.contains(&key) && (is_true_or_false || (meant.is_some() && key == "server")) {
        ("a boolean, where a name is expected", "write the name, in quotes if it is this word".to_owned())
    } else if let Some(meant) = meant.filter(|_| key == "to" && !is_true_or_false) {
        ("a boolean, but would be sent as text", format!("write `{meant}`, or put the text in quotes"))
    } else {
        return None;
    };
    Some(node.place.error(format!("{} looks like {what}", quoted(text)), hint))
}

/// What to write in place of a template.
fn instead(template: &str, key: &str) -> String {
    let path = |pattern: &Pattern| {
        let (_, path) = pattern.first_match(template)?.split_once('.')?;
        Some(path.trim_start_matches("claims.").to_owned())
    };
    let name = template.trim_matches(['$', '{', '}', ' ']).rsplit('.').next().unwrap_or_default();
    match (key, path(&CLAIM), path(&ARGUMENT)) {
        ("with" | "empty", Some(claim), _) => format!("write `'{CLAIM_OPENING}{claim}}}'`, with the quotes"),
        ("to", Some(claim), _) => format!("write `from: {{claim: {claim}}}` in place of `to`"),
        ("matches" | "groups" | "claim" | "with" | "empty", ..) => "write the value itself".to_owned(),
        (_, Some(claim), _) => format!("write `{key}: {{claim: {claim}}}`"),
        (_, _, Some(argument)) if key != "to" => format!("write `{key}: {{arg: {argument}}}`"),
        _ if NAME.is_match(template) => {
            let kind = if key == "in" { "list" } else { "var" };
            format!("write `{key}: {{{kind}: {name}}}`, and define it under `{kind}s` in gatewright.yaml")
        }
        _ => "write the value itself".to_owned(),
    }
}

fn is_listed(key: &str) -> bool {
    matches!(
        key,
        "groups"
            | "starts_with"
            | "ends_with"
            | "under"
            | "arg"
            | "result"
            | "field"
            | "claim"
            | "keys"
            | "at"
    )
}
