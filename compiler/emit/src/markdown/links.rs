//! Renders phrases, with links that fit where the page stands.

use gatewright_core::describe::{Clause, Phrase, Span, Term};
use gatewright_core::library::LIBRARY;
use gatewright_core::{ClassDefinition, CompiledPolicy};
use serde_json::{Value, json};

use super::syntax::{code, text};

/// Where a policy's page is published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// `<app>/<name>.md`, below the glossary and the classes.
    Docs,
    /// `policies/<app>/<name>.html`.
    Site,
    /// Beside the site's index.
    SiteRoot,
    /// The policy store, which has no glossary and no page of classes.
    Store,
}

/// The links of one page.
#[derive(Clone, Copy)]
pub(super) struct Links<'l> {
    pub home: Home,
    /// The classes that the page defines itself.
    pub own_classes: &'l [&'l ClassDefinition],
}

impl Links<'_> {
    pub fn policy(self, policy: &CompiledPolicy) -> String {
        let (title, id) = (text(&policy.title), policy.id());
        match self.home {
            Home::Docs => format!("[{title}](../{id}.md)"),
            Home::Site => format!("[{title}](../{id}.html)"),
            Home::SiteRoot => format!("[{title}](policies/{id}.html)"),
            Home::Store => format!("[{title}](../../{id}/policy.md)"),
        }
    }

    fn reference(self, label: &str, page: &str, anchor: &str) -> String {
        match self.home {
            Home::Docs => format!("[{label}](../{page}.md#{anchor})"),
            Home::Site => format!("[{label}](../../{page}.html#{anchor})"),
            Home::SiteRoot => format!("[{label}]({page}.html#{anchor})"),
            Home::Store => label.to_owned(),
        }
    }

    pub fn term(self, label: &str, anchor: &str) -> String {
        self.reference(label, "glossary", anchor)
    }

    /// The terms that the page's template uses.
    pub fn terms(self) -> Value {
        let mut terms = json!({"prefix": self.term("a server's prefix", "tool-names")});
        for word in ["claim", "class", "companion", "exempt", "monitored", "pattern", "state", "tier"] {
            terms[word] = self.term(word, word).into();
        }
        terms
    }

    pub fn class(self, name: &str) -> String {
        let is_own = self.own_classes.iter().any(|own| own.class.name == name);
        match !is_own && LIBRARY.classes.contains_key(name) {
            true => self.reference(&code(name), "classes", name),
            false => code(name),
        }
    }

    pub fn phrase(self, phrase: &Phrase) -> String {
        let spans = phrase.0.iter().map(|span| match span {
            Span::Text(own) => text(own),
            Span::Code(own) => code(own),
            Span::Class(name) => self.class(name),
            Span::Term(label, term) => self.term(label, anchor(*term)),
            Span::List(list) => self.phrase(&list.phrase()),
        });
        spans.collect()
    }

    /// A nested list. MkDocs needs four spaces for each level.
    pub fn list(self, clauses: &[Clause]) -> String {
        let item = |clause: &Clause| {
            let below: String =
                self.list(&clause.items).lines().map(|line| format!("    {line}\n")).collect();
            format!("- {}\n{below}", self.phrase(&clause.line))
        };
        clauses.iter().map(item).collect()
    }
}

fn anchor(term: Term) -> &'static str {
    match term {
        Term::Approval => "approval",
        Term::Limit => "limit",
        Term::Mark => "mark",
        Term::State => "state",
        Term::Claim => "claim",
        Term::Pseudonym => "pseudonym",
        Term::Spelling => "spellings",
        Term::Tier => "tier",
        Term::Token => "token",
        Term::UnknownGroups => "unknown-groups",
        Term::Unreadable => "unreadable",
    }
}
