//! The formulas of policies, rules, tools and callers.

use gatewright_eval::{ToolMatcher, text};
use gatewright_policy::{
    Action, Direction, Identity, Member, NameKind, Policy, Rule, SEPARATORS, Scope, ToolList,
};

use super::Model;
use super::atom::{Atom, Fact, GroupTest, NAMES, NameTest};
use super::formula::Formula;

impl Model {
    /// The policy or pipeline denies the call, by a tier, by a rule, for want of an approval, or because an edit
    /// cannot be applied.
    pub fn denies(&mut self, policy: &Policy) -> Formula {
        let reasons = [self.denies_outright(policy), self.refuses(policy)];
        self.any(reasons)
    }

    /// The call passes, rewritten or not.
    pub fn allows(&mut self, policy: &Policy) -> Formula {
        !self.denies(policy)
    }

    /// A tier or a denial rule denies the call, or it lacks an approval, so no edit matters.
    pub fn denies_outright(&mut self, policy: &Policy) -> Formula {
        let mut reasons = Vec::new();
        for member in &policy.members {
            reasons.push(self.tiers_deny(member));
            reasons.extend(
                member.rules.iter().filter(|rule| rule.can_stop()).map(|rule| self.fires(member, rule)),
            );
        }
        self.any(reasons)
    }

    /// The member's tiers or its `otherwise` deny one of the tool's names.
    pub fn tiers_deny(&mut self, member: &Member) -> Formula {
        self.first_match(member, member.deciding_rules(), |_, rule| rule.denial().is_some())
    }

    /// The rule at `index` of [`Member::first_match`] is the first that applies to one of the tool's names.
    pub fn decides(&mut self, member: &Member, index: usize) -> Formula {
        self.first_match(member, member.first_match.get(..=index).unwrap_or_default(), |own, _| own == index)
    }

    fn first_match(
        &mut self,
        member: &Member,
        rules: &[Rule],
        counts: impl Fn(usize, &Rule) -> bool,
    ) -> Formula {
        let direction = self.direction(member.direction);
        let whens: Vec<_> = rules.iter().map(|rule| self.condition(&member.identity, &rule.when)).collect();
        let decided = self.some_name(|model, place| {
            let mut rest = Formula::FALSE;
            for (index, rule) in rules.iter().enumerate().rev() {
                let listed = rule
                    .scope
                    .tools()
                    .map_or(Formula::TRUE, |list| model.lists(list, place, rule.action != Action::Admit));
                let applies = model.all([listed, whens[index]]);
                rest = if counts(index, rule) {
                    model.any([applies, rest])
                } else {
                    model.all([!applies, rest])
                };
            }
            rest
        });
        self.all([direction, decided])
    }

    /// The call is in the member's direction, and in the scope of one of its [`rules`](Member::rules).
    pub fn in_scope(&mut self, member: &Member, rule: &Rule) -> Formula {
        let direction = self.direction(member.direction);
        let scope = match &rule.scope {
            Scope::Everything => Formula::TRUE,
            Scope::Tools(list) => self.may_cover(list),
            Scope::PromptsAndResources => !self.is_tool_call(),
        };
        self.all([direction, scope])
    }

    /// The call is in the rule's scope, its `when` holds and its `unless` does not.
    pub fn applies(&mut self, member: &Member, rule: &Rule) -> Formula {
        let parts = [self.in_scope(member, rule), self.condition(&member.identity, &rule.when)];
        self.all(parts)
    }

    /// The rule applies and, if it is a denial or a hold, stops the call. An edit that fires may find nothing to change.
    pub fn fires(&mut self, member: &Member, rule: &Rule) -> Formula {
        let applies = self.applies(member, rule);
        let holds =
            rule.denial().map_or(Formula::TRUE, |(condition, _)| self.condition(&member.identity, condition));
        let is_approved = rule.hold().map_or(Formula::FALSE, |hold| self.is_approved(rule, hold));
        self.all([applies, holds, !is_approved])
    }

    /// Policies of this direction judge the call. Both directions judge a call that names neither.
    pub fn direction(&mut self, direction: Direction) -> Formula {
        let response = self.atom(Atom::Call(Fact::Response));
        match direction {
            Direction::Ingress => !response,
            Direction::Egress => {
                let undirected = self.atom(Atom::Call(Fact::Undirected));
                self.any([response, undirected])
            }
        }
    }

    /// Policies of this direction judge the call, and those of the other do not.
    pub fn only_direction(&mut self, direction: Direction) -> Formula {
        !self.direction(if direction == Direction::Ingress { Direction::Egress } else { Direction::Ingress })
    }

    /// The call is to a tool, and not for a prompt or a resource.
    pub fn is_tool_call(&mut self) -> Formula {
        self.atom(Atom::Call(Fact::Tool))
    }

    /// The call's arguments are an object, or are missing.
    pub fn readable_arguments(&mut self) -> Formula {
        !self.atom(Atom::Call(Fact::UnreadableArguments))
    }

    /// The call is to a tool that has this name and no other.
    pub fn tool_is(&mut self, name: &str) -> Formula {
        let fact = if text::visible(name).is_empty() { Fact::Unnamed } else { Fact::ToolIs(name.to_owned()) };
        let parts = [self.is_tool_call(), self.atom(Atom::Call(fact))];
        self.all(parts)
    }

    /// The call is to a tool with exactly one name, which is not empty.
    pub fn has_one_name(&mut self) -> Formula {
        let odd = (1..NAMES).map(Fact::HasName).chain([Fact::Unnamed]);
        let mut parts: Vec<_> = odd.map(|fact| !self.atom(Atom::Call(fact))).collect();
        parts.push(self.is_tool_call());
        self.all(parts)
    }

    /// One of the tool's names may be in the list: the reading for a restriction.
    pub fn may_cover(&mut self, list: &ToolList) -> Formula {
        self.some_name(|model, place| model.lists(list, place, true))
    }

    /// The call is to a tool, and each of its names is certainly in the list: the reading for a grant.
    pub fn covers(&mut self, list: &ToolList) -> Formula {
        let parts = [self.is_tool_call(), !self.some_name(|model, place| !model.lists(list, place, false))];
        self.all(parts)
    }

    fn some_name(&mut self, holds: impl Fn(&mut Self, usize) -> Formula) -> Formula {
        let (is_tool, unnamed) = (self.is_tool_call(), self.atom(Atom::Call(Fact::Unnamed)));
        let mut names = vec![holds(self, 0)];
        for place in 1..NAMES {
            let parts = [self.atom(Atom::Call(Fact::HasName(place))), !unnamed, holds(self, place)];
            names.push(self.all(parts));
        }
        let some = self.any(names);
        self.all([is_tool, some])
    }

    /// Each entry is an atom of its own, so two versions of a list share most of theirs.
    fn lists(&mut self, list: &ToolList, place: usize, restricts: bool) -> Formula {
        let mut entries = Vec::new();
        for (kind, name) in &list.names {
            let entry = ToolList {
                names: vec![(*kind, name.clone())],
                servers: list.servers.clone(),
                prefixes: list.prefixes.clone(),
                except: None,
            };
            // What is certainly listed may be, and saying so spares the automata a proof for each entry.
            let readings = [
                self.entry(&entry, place, true),
                if restricts { Formula::TRUE } else { self.entry(&entry, place, false) },
            ];
            entries.push(self.all(readings));
        }
        let listed = self.any(entries);
        let excepted =
            list.except.as_ref().map_or(Formula::FALSE, |except| self.lists(except, place, !restricts));
        let plain = if restricts { Formula::TRUE } else { self.atom(Atom::Name(place, NameTest::Plain)) };
        let named = self.all([listed, !excepted, plain]);
        let unnamed = if place == 0 { self.atom(Atom::Call(Fact::Unnamed)) } else { Formula::FALSE };
        if restricts { self.any([unnamed, named]) } else { self.all([!unnamed, named]) }
    }

    /// For a list of one name.
    fn entry(&mut self, entry: &ToolList, place: usize, restricts: bool) -> Formula {
        let Some((kind, _)) = entry.names.first() else { return Formula::FALSE };
        let name = entry.of_kind(*kind).collect::<String>().to_ascii_lowercase();
        let needle = name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .max_by_key(|piece| piece.len())
            .unwrap_or_default();
        let ending = match kind {
            NameKind::Exact | NameKind::Suffix | NameKind::Glob => {
                name.rsplit(['*', '?']).next().unwrap_or_default().replace(SEPARATORS, "_")
            }
            NameKind::Prefix | NameKind::Word => String::new(),
        };
        let (whole, words) = ToolMatcher::sources(entry, restricts);
        let ways = [(whole, false), (words, true)].map(|(pattern, is_for_words)| {
            let test = |pattern: String| NameTest::Matches {
                pattern: pattern.into(),
                is_for_words,
                needle: needle.into(),
                ending: (&*ending).into(),
            };
            pattern.map_or(Formula::FALSE, |pattern| self.atom(Atom::Name(place, test(pattern))))
        });
        self.any(ways)
    }

    /// The caller's claim is the list of exactly these groups, which may be none.
    pub fn caller_in_exactly(&mut self, identity: &Identity<Vec<String>>, groups: &[String]) -> Formula {
        let mut groups = groups.to_vec();
        groups.sort();
        groups.dedup();
        self.atom(Atom::groups(identity, GroupTest::Is(Some(groups))))
    }

    /// The caller has no claim that lists groups.
    pub fn caller_without_claim(&mut self, identity: &Identity<Vec<String>>) -> Formula {
        self.atom(Atom::groups(identity, GroupTest::Is(None)))
    }

    /// The caller is in one of the groups. Unless `is_certain`, an unreadable claim counts too.
    pub fn in_groups(
        &mut self,
        identity: &Identity<Vec<String>>,
        groups: &[String],
        is_certain: bool,
    ) -> Formula {
        let test = |model: &mut Self, test| model.atom(Atom::groups(identity, test));
        let one_string = test(self, GroupTest::OneString);
        let mut ways = Vec::new();
        for group in groups {
            let is_caseless = identity.ignore_case || !group.bytes().any(|byte| byte.is_ascii_alphabetic());
            let in_any_case = test(self, GroupTest::ListsInAnyCase(group.to_ascii_lowercase()));
            let as_spelt =
                if is_caseless { Formula::TRUE } else { test(self, GroupTest::Lists(group.clone())) };
            ways.push(self.all([
                in_any_case,
                as_spelt,
                if identity.single_string { Formula::TRUE } else { !one_string },
            ]));
            if !is_certain && identity.single_string {
                let in_any_case = test(self, GroupTest::MentionsInAnyCase(group.to_ascii_lowercase()));
                let as_spelt =
                    if is_caseless { Formula::TRUE } else { test(self, GroupTest::Mentions(group.clone())) };
                ways.push(self.all([one_string, in_any_case, as_spelt]));
            }
        }
        if !is_certain {
            ways.push(test(self, GroupTest::Unreadable));
            ways.extend((!identity.single_string).then_some(one_string));
        }
        self.any(ways)
    }
}
