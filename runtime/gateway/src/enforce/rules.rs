//! The policy, and the subsets of its rules that answer the proxy's other questions.

use std::collections::BTreeSet;
use std::sync::Arc;

use gatewright_eval::interpreter::{Interpreter, Use};
use gatewright_mcp::call::Topic;
use gatewright_mcp::widen::Widening;
use gatewright_policy::{Action, Direction, Edit, Mask, Member, Operation, Rule, Site};

use super::pseudonyms::Shown;

/// Each is the policy with only some of its rules.
pub struct RuleSets {
    pub all: Interpreter,
    pub result_edits: Interpreter,
    /// With the tiers, for what is no result: a rule that needs a result's JSON would deny all of that.
    pub redactions: Interpreter,
    /// The redactions alone, which never deny. They apply to reasons, and to the client's answers.
    pub masks: Interpreter,
    pub shown: Shown,
    /// Whether a request can need the state, or an approval.
    pub remembers: bool,
    /// The directions that have a rule which needs the state.
    stateful: Vec<Direction>,
    pub widening: Widening,
}

fn only_if(is_used: bool) -> Use {
    if is_used { Use::AsWritten } else { Use::Never }
}

fn is_tier(member: &Member, rule: &Rule) -> bool {
    member.first_match.iter().any(|tier| std::ptr::eq(tier, rule))
}

/// Whether the rule redacts a whole response, or all the arguments.
fn masks_everywhere(rule: &Rule) -> bool {
    let is_everywhere = |edit: &Edit| edit.site == Site::Payload || edit.site == Site::Args(Vec::new());
    !rule.redacted_classes().is_empty() && rule.edit().is_some_and(is_everywhere)
}

/// Whether the rule is such an edit, or the denial of a response that such an edit cannot read.
fn belongs_to_edit(member: &Member, rule: &Rule, is_wanted: impl Fn(&Edit) -> bool) -> bool {
    match &rule.action {
        Action::Edit { edit, .. } => is_wanted(edit),
        Action::Deny { .. } => {
            member.rules.iter().any(|own| own.id == rule.id && own.edit().is_some_and(&is_wanted))
        }
        Action::Admit | Action::Hold(_) | Action::Record(_) => false,
    }
}

/// Whether the edit keeps something from its reader.
fn withholds(edit: &Edit) -> bool {
    match edit.operation {
        Operation::Remove | Operation::Filter { .. } | Operation::DropNonText | Operation::DropStructured => {
            true
        }
        Operation::Redact(_) => edit.site != Site::Payload,
        // In arguments these only bound a call, and an auditor wants to see what was asked for.
        Operation::Set(_) | Operation::Copy { is_default: false, .. } | Operation::Truncate(_) => {
            matches!(edit.site, Site::Results(_))
        }
        Operation::Default(_)
        | Operation::Copy { is_default: true, .. }
        | Operation::Clamp { .. }
        | Operation::ClampTime(_)
        | Operation::Wrap { .. } => false,
    }
}

impl RuleSets {
    pub fn new(all: Interpreter) -> Self {
        let members = all.policy().members.iter();
        let stateful = members.filter(|member| member.all_enforced().rules.iter().any(Rule::needs_state));
        let stateful = Vec::from_iter(stateful.map(|member| member.direction));
        Self {
            widening: Widening::new(all.policy()),
            result_edits: all.select(|member, rule| {
                only_if(belongs_to_edit(member, rule, |edit| {
                    matches!(edit.site, Site::Results(_)) && withholds(edit)
                }))
            }),
            redactions: all.select(|member, rule| only_if(is_tier(member, rule) || masks_everywhere(rule))),
            masks: all.select(|_, rule| only_if(masks_everywhere(rule))),
            shown: Shown::new(&all),
            remembers: stateful.contains(&Direction::Ingress)
                || all.policy().rule_needing_approval().is_some(),
            stateful,
            all,
        }
    }

    /// The edits that keep something from any caller, for every caller, monitored or not. None if there are no such edits.
    pub fn removals(policy: &Interpreter) -> Option<Self> {
        let whole = || Interpreter::new(Arc::new(policy.policy().all_enforced()), &Default::default());
        let policy = &if policy.policy().monitors() { whole() } else { policy.clone() };
        let is_removal = |member: &Member, rule: &Rule| belongs_to_edit(member, rule, withholds);
        let has_any = policy.policy().rules().any(|(member, rule)| is_removal(member, rule));
        has_any.then(|| {
            Self::new(
                policy.select(|member, rule| if is_removal(member, rule) { Use::Always } else { Use::Never }),
            )
        })
    }

    pub fn needs_state(&self, direction: Direction, topic: &Topic) -> bool {
        self.stateful.contains(&direction)
            && match topic {
                Topic::Tool(Some(tool)) => self.all.needs_state(direction, Some(tool)),
                Topic::Tool(None) => true,
                Topic::Prompt(_) | Topic::Resource => self.all.needs_state(direction, None),
            }
    }

    /// Whether a server's message about `topic` needs the state. The rules for requests choose the resources in a list.
    pub fn release_needs_state(&self, topic: &Topic) -> bool {
        self.needs_state(Direction::Egress, topic)
            || (!matches!(topic, Topic::Tool(_)) && self.needs_state(Direction::Ingress, topic))
    }

    /// Every token that can stand in a response.
    pub fn tokens(&self) -> BTreeSet<&str> {
        let egress = self.all.policy().rules().filter(|(member, _)| member.direction == Direction::Egress);
        let masks = egress.flat_map(|(_, rule)| rule.redacted_classes()).map(|class| &class.mask);
        masks.filter_map(|mask| if let Mask::Token(token) = mask { Some(&**token) } else { None }).collect()
    }
}
