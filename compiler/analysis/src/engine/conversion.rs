//! The formulas about one value, and about what conversions make of it.

use gatewright_policy::re2::{self, Node, print};
use gatewright_policy::{Conversion, Regex, Split, Test};

use super::Model;
use super::atom::{Atom, Collection, CollectionId, ValueTest};
use super::formula::Formula;
use super::patterns;

const CAPITAL: &str = "[A-Z]";
const PADDED: &str = r"^[\t-\r ]|[\t-\r ]$";
const DOMAIN: &str = r"^[-0-9a-z]+(?:\.[-0-9a-z]+)*$";
const HOST: &str =
    r"^(?:(?:[-0-9_a-z]+\.)*[a-z][-0-9_a-z]*|(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2})|\[[0-9a-f:]+\])$";
const UNRESOLVED: &str = r"(?:^|/)\.\.?(?:/|$)|//|\\";

impl Model {
    pub(super) fn value(&mut self, test: ValueTest) -> Formula {
        self.atom(Atom::Value(test))
    }

    pub(super) fn passes(&mut self, test: Test, restricts: bool) -> Formula {
        self.value(ValueTest::Passes { test, restricts })
    }

    pub(super) fn is_number(&mut self) -> Formula {
        let parts = [self.value(ValueTest::HasText), self.value(ValueTest::Number)];
        self.all(parts)
    }

    /// An item of the collection satisfies `formula`.
    pub(super) fn some_of(&mut self, id: CollectionId, formula: Formula) -> Formula {
        match formula {
            Formula::FALSE => formula,
            Formula::TRUE if self.store.collection(id).is_single() => formula,
            _ => self.atom(Atom::Some(id, formula)),
        }
    }

    /// One of the values that `conversions` make of this one satisfies `formula`.
    pub(super) fn yields(&mut self, conversions: &[Conversion], formula: Formula) -> Formula {
        conversions.iter().rev().fold(formula, |formula, conversion| self.converted(conversion, formula))
    }

    /// `conversions` make something unreadable of this value.
    pub(super) fn fails(&mut self, conversions: &[Conversion]) -> Formula {
        conversions.iter().rev().fold(Formula::FALSE, |later, conversion| {
            let ways = [!self.converts(conversion), self.converted(conversion, later)];
            self.any(ways)
        })
    }

    fn converted(&mut self, conversion: &Conversion, formula: Formula) -> Formula {
        let converts = self.converts(conversion);
        let domain = self.results_of(conversion);
        let id = self.store.add(Collection::Converted(conversion.clone()), domain);
        let changed = self.some_of(id, formula);
        let stays = match conversion {
            Conversion::OneLine => Formula::TRUE,
            Conversion::Number => self.is_number(),
            _ => Formula::FALSE,
        };
        let holds = self.choose(stays, formula, changed);
        self.all([converts, holds])
    }

    fn converts(&mut self, conversion: &Conversion) -> Formula {
        let has_text = self.value(ValueTest::HasText);
        let converts = |model: &mut Self| model.value(ValueTest::Converts(conversion.clone()));
        match conversion {
            Conversion::Trim
            | Conversion::Lower
            | Conversion::Name
            | Conversion::Split(_)
            | Conversion::WithWords
            | Conversion::Extract(_)
            | Conversion::FoldPath
            | Conversion::Replace(_) => has_text,
            Conversion::AbsolutePath => {
                let is_absolute = self.matches("^/");
                self.all([has_text, is_absolute])
            }
            Conversion::LowerStrictly => {
                let is_deceptive = self.matches(r"[\x{130}\x{212a}]");
                self.all([has_text, !is_deceptive])
            }
            Conversion::Number => {
                let ways = [self.value(ValueTest::Number), converts(self)];
                let reads = self.any(ways);
                self.all([has_text, reads])
            }
            Conversion::Time(_)
            | Conversion::EmailDomain
            | Conversion::UrlHost
            | Conversion::WithNormalForms
            | Conversion::WithoutDetours
            | Conversion::Path
            | Conversion::SqlComments => {
                let converts = converts(self);
                self.all([has_text, converts])
            }
            Conversion::OneLine | Conversion::Product(_) | Conversion::Count | Conversion::Sum => {
                converts(self)
            }
        }
    }

    fn matches(&mut self, pattern: &str) -> Formula {
        self.passes(Test::Matches(vec![Regex::known(pattern)]), false)
    }

    /// What is true of every value that the conversion gives.
    fn results_of(&mut self, conversion: &Conversion) -> Formula {
        let mut facts = match conversion {
            Conversion::OneLine => return Formula::TRUE,
            Conversion::Number | Conversion::Product(_) | Conversion::Count | Conversion::Sum => {
                return self.is_number();
            }
            Conversion::Time(_) => {
                let facts = [self.is_number(), self.value(ValueTest::Integer)];
                return self.all(facts);
            }
            Conversion::Trim => vec![!self.matches(PADDED)],
            Conversion::Lower | Conversion::LowerStrictly | Conversion::Name | Conversion::FoldPath => {
                vec![!self.matches(CAPITAL)]
            }
            Conversion::Split(Split::At(separators)) if !separators.is_empty() => {
                vec![
                    !self.matches(&print::class(&re2::chars(separators.chars()))),
                    !self.matches(PADDED),
                    !self.matches("^$"),
                ]
            }
            Conversion::Split(_) => vec![!self.matches(PADDED), !self.matches("^$")],
            Conversion::Extract(regex) => {
                let mask = Some(regex.node().mask().clone()).filter(|mask| patterns::looks(mask) == 0);
                let whole =
                    |mask| Node::sequence([Node::Look(re2::Look::Start), mask, Node::Look(re2::Look::End)]);
                Vec::from_iter(mask.map(|mask| self.matches(&print::for_go(&whole(mask)))))
            }
            Conversion::EmailDomain => vec![self.matches(DOMAIN)],
            Conversion::UrlHost => vec![self.matches(HOST)],
            Conversion::Path => vec![!self.matches(UNRESOLVED)],
            Conversion::AbsolutePath => vec![self.matches("^/")],
            Conversion::WithWords
            | Conversion::WithNormalForms
            | Conversion::WithoutDetours
            | Conversion::Replace(_)
            | Conversion::SqlComments => Vec::new(),
        };
        facts.extend([self.value(ValueTest::HasText), !self.value(ValueTest::Number)]);
        self.all(facts)
    }
}
