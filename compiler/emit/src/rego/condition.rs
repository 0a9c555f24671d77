//! Writes conditions as statements. What is not a conjunction becomes a function.

use gatewright_core::describe::hour;
use gatewright_eval::time;
use gatewright_policy::{Condition, Identity, Masks, Moment, Reading, Root, Select};

use super::names;
use super::syntax::{self, block, comment, list, literal, string, tall_list, tall_object, tall_set};
use super::tools::Readings;
use super::values::starts;
use super::writer::{Clause, Scope, Writer};

/// Longer bodies are split, to keep each rule short.
const MAX_STATEMENTS: usize = 10;

impl Writer {
    /// Statements that all hold exactly when `condition` does.
    pub(super) fn statements(&mut self, condition: &Condition, scope: Scope) -> Vec<String> {
        match condition {
            Condition::All(parts) if parts.len() > MAX_STATEMENTS => {
                let chunks = parts.chunks(parts.len().div_ceil(MAX_STATEMENTS).max(MAX_STATEMENTS));
                chunks.map(|chunk| self.helper(&Condition::All(chunk.to_vec()), scope)).collect()
            }
            Condition::All(parts) => parts.iter().map(|part| self.expression(part, scope)).collect(),
            Condition::Values(values) => self.value_statements(values, scope),
            Condition::Each { select, reading, body } => self.each_statements(select, *reading, body, scope),
            Condition::Not(_)
            | Condition::Any(_)
            | Condition::Groups { .. }
            | Condition::Before(_)
            | Condition::During { .. }
            | Condition::HoldsMask(_)
            | Condition::State(_)
            | Condition::InTier { .. }
            | Condition::UnreadableResults(_) => vec![self.expression(condition, scope)],
        }
    }

    /// One expression that holds exactly when `condition` does.
    pub(super) fn expression(&mut self, condition: &Condition, scope: Scope) -> String {
        let call = scope.call;
        match condition {
            Condition::Not(inner) => {
                let inner = self.expression(inner, scope);
                inner.strip_prefix("not ").map_or_else(|| format!("not {inner}"), str::to_owned)
            }
            Condition::Groups { groups, is_certain } => {
                let identity = &scope.member.identity;
                let fold = |group: &String| {
                    if identity.ignore_case { group.to_ascii_lowercase() } else { group.clone() }
                };
                let groups: indexmap::IndexSet<_> = groups.iter().map(fold).collect();
                let (place, groups) =
                    (self.rules.len(), self.constant(&format!("{} groups", scope.stem), tall_set(&groups)));
                let test = if *is_certain { "in_group" } else { "may_be_in_group" };
                let body = vec![format!("{test}(call, {groups}, {})", self.identity(identity, scope))];
                let name = format!("caller {} in {groups}", if *is_certain { "is" } else { "may be" });
                self.function(&name, &[("call", call)], &[Clause::when(body)], place)
            }
            Condition::Before(time) => format!("is_now_before({})", string(&time::text(Moment::At(*time)))),
            Condition::During { schedule, is_certain } => {
                let members = [
                    ("zone", string(&schedule.zone)),
                    ("days", syntax::set(&Vec::from_iter(schedule.day_names().map(str::to_owned)))),
                    ("from", string(&hour(schedule.minutes.0))),
                    ("to", string(&hour(schedule.minutes.1))),
                ];
                let schedule = self.constant(&format!("{} schedule", scope.stem), tall_object(members));
                format!("{}({schedule})", if *is_certain { "is_during" } else { "may_be_during" })
            }
            Condition::HoldsMask(masks) => format!("holds_mask({})", self.masks(masks, scope)),
            Condition::State(test) => self.state_test(test, scope),
            Condition::InTier { name, tools } => {
                let place = self.rules.len();
                let listed = self.tool_list(
                    &format!("earlier tier {name}"),
                    tools,
                    Readings { restricts: false, grants: true },
                );
                let every = format!("every tool in tools(call) {}", block(&[self.lists_tool(&listed, true)]));
                let body = vec!["tools(call) != []".to_owned(), every];
                self.function(&format!("is in tier {name}"), &[("call", call)], &[Clause::when(body)], place)
            }
            Condition::UnreadableResults(paths) => {
                format!("results_are_unreadable({call}, {})", starts(paths))
            }
            Condition::All(_) | Condition::Any(_) | Condition::Values(_) | Condition::Each { .. } => {
                self.helper(condition, scope)
            }
        }
    }

    /// Writes a function for `condition`, and returns a call to it.
    fn helper(&mut self, condition: &Condition, scope: Scope) -> String {
        let place = self.rules.len();
        let branches =
            if let Condition::Any(branches) = condition { branches } else { std::slice::from_ref(condition) };
        let clauses: Vec<_> = branches
            .iter()
            .map(|branch| Clause::when(self.member_statements(branch, condition.reads_member(), scope)))
            .collect();
        let name = format!("{} {}", scope.stem, names::of_condition(condition));
        self.function(&name, &[("call", scope.call), ("member", "member")], &clauses, place)
    }

    /// The body of a function. If that is asked about each member, what does not read the member gets a function of
    /// its own, whose answer OPA keeps.
    fn member_statements(
        &mut self,
        condition: &Condition,
        is_for_members: bool,
        scope: Scope,
    ) -> Vec<String> {
        match is_for_members && !condition.reads_member() {
            true => vec![self.expression(condition, scope.in_function())],
            false => self.statements(condition, scope.in_function()),
        }
    }

    fn each_statements(
        &mut self,
        select: &Select,
        reading: Reading,
        body: &Condition,
        scope: Scope,
    ) -> Vec<String> {
        let members = match select.root {
            Root::Results => format!("results({}, {})", scope.call, starts(&select.paths)),
            Root::Texts => format!("response_texts({})", scope.call),
            Root::Args | Root::Claims | Root::Member | Root::Failure => {
                format!("members_at({})", self.selection(select, scope))
            }
        };
        let (place, statements) = (self.rules.len(), self.member_statements(body, true, scope));
        let clauses = match reading {
            Reading::Any => {
                vec![Clause::when(vec!["is_unreadable(member)".to_owned()]), Clause::when(statements)]
            }
            Reading::Every | Reading::EveryPresent => {
                vec![Clause::when([vec!["not is_unreadable(member)".to_owned()], statements].concat())]
            }
        };
        let name = format!("{} {} {}", scope.stem, names::of_select(select), names::of_condition(body));
        let test = self.function(&name, &[("call", scope.call), ("member", "entry")], &clauses, place);
        let every = |members: &str| {
            format!("every entry in listed({members}) {}", block(std::slice::from_ref(&test)))
        };
        match reading {
            Reading::Any => vec![format!("some entry in listed({members})"), test.clone()],
            Reading::Every => {
                vec![format!("entries := {members}"), "is_complete(entries)".to_owned(), every("entries")]
            }
            Reading::EveryPresent => vec![every(&members)],
        }
    }

    fn identity(&mut self, identity: &Identity<Vec<String>>, scope: Scope) -> String {
        if let Some((_, name)) = self.identities.iter().find(|(known, _)| known == identity) {
            return name.clone();
        }
        let nested = identity.nested_claim::<String>().map(|keys| ("nested_claim", list(keys.map(string))));
        let members = [("claim", list(identity.claim.iter().map(|key| string(key))))]
            .into_iter()
            .chain(nested)
            .chain([
                ("ignore_case", identity.ignore_case.to_string()),
                ("single_string", identity.single_string.to_string()),
            ]);
        let name =
            format!("caller identity {}", if self.identities.is_empty() { "" } else { &scope.member.id });
        let name = self.constant(&name, syntax::object(members));
        self.identities.push((identity.clone(), name.clone()));
        name
    }

    fn masks(&mut self, masks: &Masks, scope: Scope) -> String {
        let tokens = masks.tokens.iter().map(|spellings| list(spellings.iter().map(|text| string(text))));
        let patterns = masks.patterns.iter().map(|regex| literal(regex.source()));
        let members = [("tokens", tokens.collect::<Vec<_>>()), ("patterns", patterns.collect())];
        let members = members
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(key, items)| (key, tall_list(items)));
        let about = "Each token is followed by its spellings in JSON, Markdown, URLs, HTML and Base64.";
        let (place, name) =
            (self.rules.len(), self.constant(&format!("{} masks", scope.stem), tall_object(members)));
        if let Some(constant) = self.rules.get_mut(place).filter(|_| !masks.tokens.is_empty()) {
            constant.insert_str(0, &comment(about));
        }
        name
    }
}
