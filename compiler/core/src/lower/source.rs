//! Lowers what a test compares with, or an edit copies: a claim, or another value of the call.

use gatewright_policy::{Comparison, Condition, Conversion, Root, Select, Source, Test, TimeForm};

use super::Lowering;
use super::operand::is_lowered;
use super::stance::Stance;
use crate::spec;
use crate::yaml::Node;

impl Lowering<'_> {
    pub(super) fn source(&mut self, spec: &spec::Source, node: &Node, stance: Stance) -> Source {
        let (selectors, mut select) =
            ([("claim", &spec.claim), ("arg", &spec.arg), ("field", &spec.field)], None);
        // A claim's name is read one way only, since two readings would be two values.
        self.selecting(&selectors, node, Stance { restricts: false, ..stance }, |own| {
            select = Some(own);
            Condition::ALWAYS
        });
        let select = select.unwrap_or(Select::new(Root::Claims, Vec::new()));
        Source { select, conversions: self.conversions(&spec.conversions, node.at("as"), stance) }
    }

    /// The tests against `sources`. It adds the conversions that make both sides comparable.
    pub(super) fn compared_tests(
        &mut self,
        sources: &[(&Node, &spec::Source, Comparison)],
        conversions: &mut Vec<Conversion>,
        stance: Stance,
    ) -> Vec<Test> {
        let mut tests = Vec::new();
        for &(node, spec, comparison) in sources {
            let mut source = self.source(spec, node, stance);
            let is_of_times = conversions.iter().any(|conversion| matches!(conversion, Conversion::Time(_)));
            let lower = if stance.restricts { Conversion::Lower } else { Conversion::LowerStrictly };
            let (own, other) = match comparison {
                _ if source
                    .conversions
                    .iter()
                    .any(|conversion| matches!(conversion, Conversion::Time(_))) =>
                {
                    (vec![], vec![])
                }
                _ if is_of_times => (vec![], vec![Conversion::Time(TimeForm::ALL.to_vec())]),
                // A claim is often a number in a text.
                Comparison::AtLeast | Comparison::AtMost | Comparison::Below => {
                    (vec![], vec![Conversion::Number])
                }
                Comparison::Under if stance.restricts => {
                    let folded = vec![Conversion::Path, Conversion::FoldPath, Conversion::AbsolutePath];
                    (folded.clone(), folded)
                }
                Comparison::Under => (vec![Conversion::Path], vec![Conversion::Path]),
                _ if conversions.contains(&Conversion::Name) => (vec![], vec![lower, Conversion::Name]),
                _ if stance.restricts => {
                    (vec![Conversion::Trim, lower.clone()], vec![Conversion::Trim, lower])
                }
                _ => {
                    let detours =
                        (comparison == Comparison::StartsWith).then_some(Conversion::WithoutDetours);
                    let own = is_lowered(&source.conversions)
                        .then(|| lower.clone())
                        .filter(|_| !is_lowered(conversions));
                    (
                        own.into_iter().chain(detours).collect(),
                        Vec::from_iter(is_lowered(conversions).then_some(lower)),
                    )
                }
            };
            add(conversions, own);
            add(&mut source.conversions, other);
            tests.push(Test::Against(comparison, source));
        }
        tests
    }
}

/// Adds those of `more` that would change something.
fn add(conversions: &mut Vec<Conversion>, more: Vec<Conversion>) {
    for conversion in more {
        let is_done = match conversion {
            Conversion::Lower | Conversion::LowerStrictly => is_lowered(conversions),
            _ => conversions.last() == Some(&conversion),
        };
        // A count or a sum must stay a number, for `min` and `max`.
        let is_number = matches!(
            conversions.last(),
            Some(Conversion::Number | Conversion::Count | Conversion::Sum | Conversion::Product(_))
        );
        if !is_done && (!is_number || conversion == Conversion::Path) {
            conversions.push(conversion);
        }
    }
}
