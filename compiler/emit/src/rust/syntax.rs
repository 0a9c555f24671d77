//! Rust's literals and layout. Users' text enters Rust only as string literals and through `doc`.

use std::collections::HashSet;

use gatewright_policy::Moment;
use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::quote;

use crate::files::BANNER;

pub(super) fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

/// `name`, as a raw identifier if it is a keyword. syn does not know the newest one, `gen`.
pub(super) fn module_ident(name: &str) -> Ident {
    syn::parse_str(name)
        .ok()
        .filter(|_| name != "gen")
        .unwrap_or_else(|| Ident::new_raw(name, Span::call_site()))
}

pub(super) fn number(number: usize) -> Literal {
    Literal::usize_unsuffixed(number)
}

pub(super) fn millis(millis: i64) -> Literal {
    Literal::i64_unsuffixed(millis)
}

pub(super) fn moment(moment: Moment) -> TokenStream {
    let (variant, millis) = match moment {
        Moment::At(time) => (quote!(At), millis(time)),
        Moment::FromNow(offset) => (quote!(FromNow), millis(offset)),
    };
    quote!(Moment::#variant(#millis))
}

/// A variant of one of the runtime's enums that holds nothing, such as `Side::Start`.
pub(super) fn variant<T: std::fmt::Debug>(value: &T) -> TokenStream {
    let (name, variant) =
        (std::any::type_name::<T>().rsplit("::").next().unwrap_or_default(), format!("{value:?}"));
    let (name, variant) = (ident(name), ident(&variant));
    quote!(#name::#variant)
}

/// A constant with one text on each line. It is written as text, since a list may have 100,000 members.
pub(super) fn tall_constant(name: &Ident, texts: &[String]) -> String {
    let lines: String = texts.iter().map(|text| format!("    {text:?},\n")).collect();
    format!("\nconst {name}: &[&str] = &[\n{lines}];\n")
}

/// `Pattern::new(..)` for a printed pattern, which is ASCII.
pub(super) fn pattern(pattern: &gatewright_eval::Pattern) -> TokenStream {
    let literal = raw_string(pattern.source());
    quote!(Pattern::new(#literal))
}

/// A literal for a pattern's text, which is raw if that has only printable ASCII.
pub(super) fn raw_string(source: &str) -> Literal {
    let hashes =
        "#".repeat((0..).find(|&count| !source.contains(&format!("\"{}", "#".repeat(count)))).unwrap_or(0));
    let raw = format!("r{hashes}\"{source}\"{hashes}").parse().ok();
    raw.filter(|_| source.chars().all(|c| (' '..='~').contains(&c)))
        .unwrap_or_else(|| Literal::string(source))
}

/// Lines of documentation in which nothing is markup but code spans.
fn doc_lines(text: &str) -> Vec<String> {
    let mut is_code = false;
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let escape = |c: char| {
        is_code ^= c == '`' && is_paired;
        if !is_code && ("\\[]<>*_#|~".contains(c) || (c == '`' && !is_paired)) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    crate::summary::wrapped(&text.chars().map(escape).collect::<String>(), 96)
        .iter()
        .map(|line| format!(" {line}").trim_end().to_owned())
        .collect()
}

/// A doc comment for a text in which each line is a paragraph or a list's item.
pub(super) fn doc(text: &str) -> TokenStream {
    let lines = doc_lines(text);
    quote!(#(#[doc = #lines])*)
}

/// The identifiers in `tokens`, apart from those after a dot.
pub(super) fn identifiers(tokens: &TokenStream) -> HashSet<String> {
    let (mut found, mut follows_dot) = (HashSet::new(), false);
    for token in tokens.clone() {
        match &token {
            TokenTree::Ident(name) if !follows_dot => _ = found.insert(name.to_string()),
            TokenTree::Group(group) => found.extend(identifiers(&group.stream())),
            _ => {}
        }
        follows_dot = matches!(token, TokenTree::Punct(mark) if mark.as_char() == '.');
    }
    found
}

/// A formatted file, with a blank line between its items.
#[expect(clippy::expect_used, reason = "the tokens are the compiler's own, and tests compile them")]
pub(super) fn file(about: &str, items: TokenStream) -> String {
    let mut parsed: syn::File = syn::parse2(items).expect("valid Rust");
    let mut text = format!(
        "// {BANNER}\n\n{}",
        doc_lines(about).iter().map(|line| format!("//!{line}\n")).collect::<String>()
    );
    let items = std::mem::take(&mut parsed.items);
    text += &prettyplease::unparse(&parsed);
    parsed.attrs.clear();
    let mut follows_use = false;
    for item in items {
        let is_use = matches!(item, syn::Item::Use(_));
        text += if is_use && follows_use { "" } else { "\n" };
        follows_use = is_use;
        parsed.items = vec![item];
        text += &prettyplease::unparse(&parsed);
    }
    text
}
