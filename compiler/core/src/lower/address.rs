//! Hosts, domains, email addresses and URLs in a spec's tests.

use std::net::Ipv6Addr;

use gatewright_eval::value::address::{normal_forms, url_host};
use gatewright_eval::{Pattern, text};
use gatewright_policy::{Bounded, Conversion, Regex, Side, Test};
use indexmap::{IndexMap, IndexSet};
use unicode_normalization::UnicodeNormalization;

use super::comparison::{Comparison, Refusal};
use crate::diagnostic::quoted;

static URL: Pattern = Pattern::new(r"^[A-Za-z][A-Za-z0-9+.-]*:/");
static ORIGIN: Pattern = Pattern::new(r"^[A-Za-z][A-Za-z0-9+.-]*://[^/?#]+$");
static PLAIN_HOST: Pattern = Pattern::new(r"^(?:[\w-]+\.)*[a-z][\w-]*$");
static MAILBOX: Pattern = Pattern::new(r"^[\w.+-]*@[\w-]+(?:\.[\w-]+)+$");
/// A name that ends in a common top-level domain or in a country's.
static DOMAIN: Pattern = Pattern::new(
    r"(?i)^\.?(?:[\w-]+\.)+(?:com|org|net|edu|gov|info|biz|dev|cloud|example|test|internal|corp|[a-z]{2})$",
);
/// Endings of files that a country's domain could be taken for.
static FILE_NAME: Pattern = Pattern::new(r"(?i)\.(?:md|py|js|ts|rs|go|sh|gz|xz|cs|rb|db|kt|tf|cc|so)$");

fn is_domain(text: &str) -> bool {
    DOMAIN.is_match(text) && !FILE_NAME.is_match(text)
}

/// Whether `text` is an email address or a domain, which is the same in any case.
pub(super) fn ignores_case(text: &str) -> bool {
    MAILBOX.is_match(text) || is_domain(text)
}

fn is_address(text: &str) -> bool {
    URL.is_match(text) || text.starts_with('/')
}

/// `written`, which is in lower case, as `url_host` or `email_domain` would give it.
pub(super) fn host(comparison: Comparison, written: &str) -> Result<String, Refusal> {
    let refuse =
        |hint: String| Err((format!("{} can never match a host or a domain", quoted(written)), hint));
    if let Ok(address) = written.trim_matches(['[', ']']).parse::<Ipv6Addr>()
        && comparison == Comparison::Is
    {
        return Ok(address
            .to_ipv4_mapped()
            .map_or_else(|| format!("[{address}]"), |address| address.to_string()));
    }
    if let Some((_, domain)) = written.rsplit_once('*') {
        let ending = if domain.is_empty() { ".example.com" } else { domain.trim_start_matches('@') };
        return refuse(format!("`*` is no wildcard here: write `ends_with: {ending}`, or use `matches`"));
    }
    if !written.is_ascii() {
        return refuse("write an international name in its ASCII form, with `xn--`".to_owned());
    }
    let is_ipv6 = written.starts_with('[');
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || "._-".contains(c) || (is_ipv6 && "[]:".contains(c));
    let name = match comparison {
        Comparison::Is | Comparison::EndsWith => written.strip_suffix('.').unwrap_or(written),
        Comparison::StartsWith | Comparison::Contains | Comparison::Under => written,
    };
    // Most members of a long list are plain names.
    if PLAIN_HOST.is_match(name) {
        return Ok(name.to_owned());
    }
    let found = url_host(written).or_else(|| url_host(&format!("x://{}", name.trim_start_matches('.'))));
    match found {
        _ if comparison != Comparison::Is && !name.is_empty() && name.chars().all(is_allowed) => {
            Ok(name.to_owned())
        }
        Some(host) if host == name => Ok(host),
        Some(host) if name.starts_with('.') => {
            refuse(format!("for the names below it, write `ends_with: .{host}`"))
        }
        Some(host) if !written.ends_with(|c: char| c.is_ascii_digit()) || !name.contains('/') => {
            refuse(format!("the value has no scheme, user, port or path: write {}", quoted(&host)))
        }
        _ => refuse(
            "write a name such as `example.com`, or an IP address; for a range, use `starts_with`".to_owned(),
        ),
    }
}

/// For a restriction on URLs or absolute paths: tests each value in its normal forms too.
pub(super) fn widen(
    lists: &mut [(Comparison, Vec<String>)],
    conversions: &mut Vec<Conversion>,
    is_expected: bool,
) {
    let is_anchored = |comparison| matches!(comparison, Comparison::Is | Comparison::StartsWith);
    let lists_address = |(comparison, texts): &(Comparison, Vec<String>)| {
        texts.iter().any(|text| URL.is_match(text) || (is_anchored(*comparison) && text.starts_with('/')))
    };
    if !is_expected && !lists.iter().any(lists_address) {
        return;
    }
    conversions.push(Conversion::WithNormalForms);
    for (comparison, texts) in lists {
        let normal = |written: &String| match normal_forms(written) {
            // A start such as `https://api.` must not gain the slash that ends a host.
            Some([_, whole])
                if is_address(written) && (*comparison == Comparison::Is || !ORIGIN.is_match(written)) =>
            {
                let is_scheme = written.ends_with("://");
                if is_scheme { written.to_ascii_lowercase() } else { whole }
            }
            _ => text::lower(written).into_owned(),
        };
        let mut others: Vec<_> = texts.iter().map(normal).flat_map(|text| unicode_spellings(&text)).collect();
        if *comparison == Comparison::Is {
            let is_folder =
                |text: &&String| is_address(text) && !text.ends_with('/') && !text.contains(['?', '#']);
            others.extend(others.iter().filter(is_folder).map(|text| format!("{text}/")).collect::<Vec<_>>());
        }
        texts.extend(others);
    }
}

/// `text` composed and decomposed, each also with percent escapes.
fn unicode_spellings(text: &str) -> Vec<String> {
    let escaped = |text: &String| {
        let spell =
            |byte: u8| if byte.is_ascii() { char::from(byte).to_string() } else { format!("%{byte:02x}") };
        text.bytes().map(spell).collect::<String>()
    };
    let forms = [text.nfc().collect::<String>(), text.nfd().collect()];
    forms.iter().map(escaped).chain(forms.clone()).collect()
}

/// Whether a grant is by the start of a URL or a path, which `..` could lead out of.
pub(super) fn may_be_left(lists: &[(Comparison, Vec<String>)]) -> bool {
    let starts = lists.iter().filter(|(comparison, _)| *comparison == Comparison::StartsWith);
    starts.flat_map(|(_, texts)| texts).any(|text| text.contains('/'))
}

/// A grant by part of a host, narrowed so that a host that anyone can register does not pass.
pub(super) fn whole_hosts(comparison: Comparison, texts: &[String]) -> Option<Test> {
    if comparison == Comparison::EndsWith {
        return Some(Test::InDomain(texts.to_vec()));
    }
    narrowed(comparison, texts, |text| {
        let is_numeric = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let is_name = text.contains('.') && text.ends_with(char::is_alphanumeric);
        match comparison {
            Comparison::StartsWith if is_numeric && text.ends_with('.') => Some((r"^", r"[\d.]*$")),
            Comparison::StartsWith if is_numeric => Some(("^", r"(?:\.[\d.]*)?$")),
            Comparison::StartsWith if is_name => Some(("^", "$")),
            Comparison::Contains if is_name && text.starts_with('.') => Some(("", "$")),
            Comparison::Contains if is_name => Some((r"(?:^|\.)", "$")),
            _ => None,
        }
    })
}

/// A grant by part of a URL, an email address or a path, narrowed to end where a host or a segment does.
pub(super) fn whole_addresses(comparison: Comparison, texts: &[String], is_path: bool) -> Option<Test> {
    narrowed(comparison, texts, |text| {
        let ends_in_name = text.ends_with(|c: char| c.is_alphanumeric() || c == ']');
        let is_mailbox = !is_path && MAILBOX.is_match(text);
        match comparison {
            Comparison::StartsWith if !ends_in_name => None,
            Comparison::StartsWith if is_path => Some(("^", "(?:/|$)")),
            Comparison::StartsWith if ORIGIN.is_match(text) || is_domain(text) => {
                Some(("^", r"(?::\d+)?(?:[/?#]|$)"))
            }
            Comparison::StartsWith if is_address(text) && !text.contains('?') => Some(("^", "(?:[/?# ]|$)")),
            Comparison::StartsWith if is_mailbox => Some(("^", "$")),
            Comparison::EndsWith | Comparison::Contains if is_mailbox && text.starts_with('@') => {
                Some((r"^[^@,;%!/\\?#]*", ">?$"))
            }
            Comparison::EndsWith | Comparison::Contains if is_mailbox => Some((r"^(?:[^@,;]*<)?", ">?$")),
            Comparison::EndsWith
                if is_path && text.starts_with(char::is_alphanumeric) && text.contains(['.', '/']) =>
            {
                Some(("(?:^|[/.])", "$"))
            }
            Comparison::EndsWith if !is_path && is_domain(text) && text.starts_with('.') => {
                Some((r"^(?:[a-z]+://|[\w.+-]+@)?[\w.-]+", "$"))
            }
            Comparison::EndsWith if !is_path && is_domain(text) => {
                Some((r"^(?:[a-z]+://|[\w.+-]+@)?(?:[\w-]+\.)*", "$"))
            }
            _ => None,
        }
    })
}

/// The texts in groups, if `bounds` says for any of them what must stand before and after it. A text is bound either
/// to the value's start, by `^`, or to its end, by `$` or `>?$`.
fn narrowed(
    comparison: Comparison,
    texts: &[String],
    bounds: impl Fn(&str) -> Option<(&'static str, &'static str)>,
) -> Option<Test> {
    let plain = match comparison {
        Comparison::StartsWith => Side::Start,
        Comparison::EndsWith => Side::End,
        Comparison::Contains => Side::Anywhere,
        Comparison::Is | Comparison::Under => return None,
    };
    let mut groups = IndexMap::<_, IndexSet<_>>::new();
    for text in texts {
        let own = bounds(text);
        let side = match own {
            None => plain,
            Some(("^", _)) => Side::Start,
            Some(_) => Side::End,
        };
        let rest = own.map(|(before, after)| if side == Side::Start { after } else { before });
        let in_brackets = own.filter(|(_, after)| *after == ">?$").map(|_| format!("{text}>"));
        groups.entry((side, rest)).or_default().extend([text.clone()].into_iter().chain(in_brackets));
    }
    let is_narrowed = groups.keys().any(|(_, rest)| rest.is_some());
    let group = |((side, rest), texts): ((Side, Option<&str>), IndexSet<String>)| {
        let anchored =
            |rest| Regex::known(if side == Side::Start { format!("^{rest}") } else { format!("{rest}$") });
        Bounded { side, texts: texts.into_iter().collect(), rest: rest.map(anchored) }
    };
    is_narrowed.then(|| Test::Bounded(groups.into_iter().map(group).collect()))
}
