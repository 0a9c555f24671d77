//! Colours YAML, Rego, Rust and JSON when the site is built, so that a page needs no script to be read.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::escaped;

const STRING: &str = r#""(?:[^"\\\n]|\\.)*""#;
const NUMBER: &str = r"(?-u:\b)[0-9]+(?:\.[0-9]+)?(?-u:\b)";
const CONSTANT: &str = r"(?-u:\b)(?:true|false|null)(?-u:\b)";

/// Patterns, first come first served, each with its style. One with no style hides text from the others.
struct Language(Regex, Vec<&'static str>);

impl Language {
    #[expect(clippy::expect_used, reason = "the patterns are constants, and tests use each language")]
    fn new(tokens: &[(&'static str, &str)]) -> Self {
        let (styles, patterns): (Vec<_>, Vec<&str>) = tokens.iter().copied().unzip();
        Self(Regex::new_many(&patterns).expect("valid patterns"), styles)
    }
}

static YAML: LazyLock<Language> = LazyLock::new(|| {
    Language::new(&[
        ("comment", r"(?m)(?:^| )#.*"),
        ("string", STRING),
        ("string", r"'(?:[^'\n]|'')*'"),
        ("key", r"(?m)[A-Za-z_][-A-Za-z0-9_]*:(?: |$)"),
        ("literal", CONSTANT),
        ("", r"[A-Za-z_][-A-Za-z0-9_.']*"),
        ("literal", NUMBER),
    ])
});

static REGO: LazyLock<Language> = LazyLock::new(|| {
    Language::new(&[
        ("comment", "#.*"),
        ("string", STRING),
        ("string", "`[^`]*`"),
        ("keyword", r"(?-u:\b)(?:package|import|default|if|else|contains|some|every|in|not|with|as)(?-u:\b)"),
        ("literal", CONSTANT),
        ("literal", NUMBER),
    ])
});

static RUST: LazyLock<Language> = LazyLock::new(|| {
    Language::new(&[
        ("comment", "//.*"),
        ("string", r##"(?-u:\b)r(?:"[^"]*"|#"(?s:.*?)"#)"##),
        ("string", STRING),
        ("string", r"'(?:[^'\\]|\\.)'"),
        ("keyword", r"(?-u:\b)(?:use|pub|fn|let|mut|const|static|if|else|match|for|in|return)(?-u:\b)"),
        ("literal", CONSTANT),
        ("literal", NUMBER),
    ])
});

static JSON: LazyLock<Language> = LazyLock::new(|| {
    Language::new(&[
        ("key", &format!("{STRING}:")),
        ("string", STRING),
        ("literal", CONSTANT),
        ("literal", NUMBER),
    ])
});

/// A block of code. Its text is `code` exactly, since that is what the copy button takes.
pub(super) fn block(language: &str, code: &str) -> String {
    block_with_appendix(language, code, "")
}

/// As [`block`], followed by text that stays plain, and that is laid out only when it comes into view.
pub(super) fn block_with_appendix(language: &str, code: &str, appendix: &str) -> String {
    let Language(tokens, styles) = match language {
        "yaml" => &*YAML,
        "rego" => &*REGO,
        "rust" => &*RUST,
        _ => &*JSON,
    };
    let mut html =
        format!("<div class=\"code\"><pre tabindex=\"0\"><code class=\"language-{}\">", escaped(language));
    let mut done = 0;
    for token in tokens.find_iter(code).filter(|token| !styles[token.pattern()].is_empty()) {
        let (plain, text) = (escaped(&code[done..token.start()]), escaped(&code[token.range()]));
        html.extend([&*plain, "<span class=\"", styles[token.pattern()], "\">", &text, "</span>"]);
        done = token.end();
    }
    html += &escaped(&code[done..]);
    if !appendix.is_empty() {
        html.extend(["<span class=\"appendix\">", &escaped(appendix), "</span>"]);
    }
    html + "</code></pre></div>\n"
}
