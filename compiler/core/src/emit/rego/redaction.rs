//! Writes a redaction as data: its plan, which the library carries out.

use gatewright_eval::redact::{Check, Mask, Mend, escaped};
use indexmap::IndexSet;

use super::Writer;
use super::syntax::{comment, list, object, pattern, string, tall_object};
use crate::ir::{Pass, Redaction};
use crate::regex::{Node, view};

/// A token can stand in four strings, and in the quotes that mending adds.
const ESCAPE_DEPTHS: usize = 6;

/// What stands for token number `index` until all passes are done. No pattern matches it.
fn stand_in(index: usize) -> String {
    let digits = format!("{index:x}")
        .chars()
        .filter_map(|digit| char::from_u32(u32::from(view::RESERVED.0) + digit.to_digit(16)?))
        .collect::<String>();
    format!("{0}{digits}{0}", view::MASKED)
}

impl Writer {
    /// The name of the rule that holds the plan.
    pub(super) fn plan(&mut self, stage: &Redaction, stem: &str) -> String {
        if let Some(name) = self.plans.get(&std::ptr::from_ref(stage)) {
            return name.clone();
        }
        let name = self.names.name(&format!("{stem} plan"));
        self.plans.insert(stage, name.clone());
        self.most_passes = self.most_passes.max(stage.passes.len());
        let tokens: IndexSet<&str> = stage
            .passes
            .iter()
            .filter_map(|pass| if let Mask::Token(token) = &pass.mask { Some(&**token) } else { None })
            .collect();
        let stand_ins: Vec<_> = (0..tokens.len()).map(stand_in).collect();
        let table = |depth| {
            object(
                stand_ins
                    .iter()
                    .zip(&tokens)
                    .map(|(stand_in, token)| (&**stand_in, string(&escaped(token, depth)))),
            )
        };
        let first_rule = self.rules.len();
        let passes: Vec<_> = stage.passes.iter().map(|pass| self.pass(pass, &tokens)).collect();
        let shortest = stage.passes.iter().map(|pass| pass.pattern.node.shortest()).min().unwrap_or(1);
        let mut plan =
            vec![("passes", list(passes)), ("shortest", shortest.to_string()), ("tokens", table(0))];
        if stage.mend != Mend::Never {
            self.uses.insert("mend");
            plan.push(("mend", "true".to_owned()));
        }
        if stage.mend == Mend::Always {
            self.uses.insert("mend_always");
            plan.push(("escaped_tokens", list((0..ESCAPE_DEPTHS).map(table))));
        }
        if let Some((keys, token)) = &stage.hidden {
            self.uses.insert("hidden");
            plan.extend([("hidden_keys", pattern(&keys.for_rego())), ("hidden_token", string(token))]);
        }
        self.rules.insert(first_rule, format!("{name} := {}", tall_object(plan)));
        name
    }

    fn pass(&mut self, pass: &Pass, tokens: &IndexSet<&str>) -> String {
        let outer = pass.scope.as_ref().unwrap_or(&pass.pattern);
        let is_judged =
            pass.check.is_some() || pass.except.is_some() || matches!(pass.mask, Mask::Keep { .. });
        let mut alphabet = outer.node.alphabet();
        alphabet.difference(&crate::regex::chars([view::MASKED]));
        let mut optional = vec![
            pass.key.as_ref().map(|key| ("key", pattern(&key.for_rego()))),
            pass.scope.as_ref().map(|scope| ("scope", pattern(&scope.for_rego(true)))),
            Some(("pattern", pattern(&pass.pattern.for_rego(is_judged)))),
            pass.except.as_ref().map(|except| ("except", pattern(&view::untagged(&except.node)))),
            pass.check.map(|check| ("check", string(if check == Check::Luhn { "luhn" } else { "iban" }))),
            Some(match &pass.mask {
                Mask::Token(token) => ("mask", string(&stand_in(tokens.get_index_of(&**token).unwrap_or(0)))),
                Mask::Keep { first, last } => ("keep", list([first.to_string(), last.to_string()])),
            }),
            Some(("alphabet", pattern(&view::untagged(&Node::Set(alphabet))))),
        ];
        let gates = pass
            .key
            .as_ref()
            .map_or(&outer.node, |key| &key.node)
            .gates()
            .unwrap_or_else(|| vec!["^".to_owned()]);
        optional.push(Some(("gates", list(gates.iter().map(|gate| pattern(gate))))));
        let members: Vec<_> = optional.into_iter().flatten().collect();
        self.uses.extend(members.iter().map(|(key, _)| *key));
        self.uses.extend(pass.check.map(|check| if check == Check::Luhn { "luhn" } else { "iban" }));
        self.uses.extend(is_judged.then_some("judged"));
        let name = self.names.name(&format!("pass {}", pass.name));
        self.rules.push(format!("{}{name} := {}", comment(&pass.about), tall_object(members)));
        name
    }
}
