//! Writes approvals, limits and marks, and the rules `approval` and `session_writes`.

use gatewright_eval::time::SECOND;
use gatewright_policy::{Approver, Hold, Limit, Member, Record, Rule, StateTest};

use super::names::stem;
use super::syntax::{
    block, comment, comprehension, list, object, reason_text, rule, string, tall, tall_object,
};
use super::writer::{Clause, Scope, Writer, call_of};

impl Writer {
    fn state(&self, scope: Scope) -> String {
        format!("caller_state{}({})", if self.takes_no_state_as_empty { "_or_empty" } else { "" }, scope.call)
    }

    /// One expression that holds exactly when `test` does.
    pub(super) fn state_test(&mut self, test: &StateTest, scope: Scope) -> String {
        let state = self.state(scope);
        match test {
            StateTest::Known => format!("is_object({state})"),
            StateTest::Marked { mark, is_certain } => {
                let keys = list(mark.keys().iter().map(|key| string(key)));
                format!("{}({state}, {keys})", if *is_certain { "is_marked" } else { "may_be_marked" })
            }
            StateTest::Exceeds(limit) => {
                let (place, body) = (self.rules.len(), vec![self.retry(limit, scope.in_function())]);
                self.function(
                    &format!("{} is exceeded", scope.stem),
                    &[("call", scope.call)],
                    &[Clause::when(body)],
                    place,
                )
            }
        }
    }

    /// An expression for `{retry}`, which is undefined unless the call exceeds the limit.
    pub(super) fn retry(&mut self, limit: &Limit, scope: Scope) -> String {
        format!("time_to_retry({})", self.counted(limit, scope))
    }

    /// The state, the window, and what the call adds to that.
    fn counted(&mut self, limit: &Limit, scope: Scope) -> String {
        let (window, place) = (&limit.window, self.rules.len());
        let members = [
            ("key", string(&window.key)),
            ("max", window.max.to_string()),
            ("seconds", (window.length / SECOND).to_string()),
        ];
        let window = self.constant(&format!("{} window", scope.stem), tall_object(members));
        let Some(total) = limit.total() else { return format!("{}, {window}, 1", self.state(scope)) };
        if let Some(constant) = self.rules.get_mut(place) {
            constant.insert_str(
                0,
                &comment(&format!("Sums are counted in millionths, so this `max` is {}.", limit.max())),
            );
        }
        let (place, inside) = (self.rules.len(), scope.in_function());
        let mut body = self.statements(&limit.takes_amount(), inside);
        body.push(format!("[total] := {}", self.converted(&total.select, &total.conversions, inside)));
        let clause = Clause { value: Some("millionths(total.value)".to_owned()), body };
        let amount =
            self.function(&format!("{} amount", scope.stem), &[("call", scope.call)], &[clause], place);
        format!("{}, {window}, {amount}", self.state(scope))
    }

    /// Writes a function for the set of `value`, for each way in which the rule applies and `more` holds. Returns a call.
    pub(super) fn set_of(
        &mut self,
        noun: &str,
        (member, rule): (&Member, &Rule),
        value: &str,
        more: impl FnOnce(&mut Self, Scope) -> Vec<String>,
    ) -> String {
        let (place, stem) = (self.rules.len(), stem(member, rule));
        let scope = Scope { member, stem: &stem, call: "call" };
        let body = [self.applies(rule, scope), more(self, scope)].concat();
        let (name, about) =
            (self.name(&format!("{stem} {noun}")), comment(&self.summaries.brief(member, rule)));
        let function = self.with_waivers(format!("{name}(call) := {}", comprehension(value, &body)));
        self.rules.insert(place, about + &function);
        format!("{name}({})", call_of(member.direction))
    }

    pub(super) fn record(&mut self, member: &Member, rule: &Rule, record: &Record) {
        let writes = self.set_of("writes", (member, rule), "write", |writer, scope| {
            vec![match record {
                Record::Mark { mark, length } => {
                    format!(
                        "write := mark_write({}, {}, {})",
                        writer.state(scope),
                        string(&mark.key()),
                        length / SECOND
                    )
                }
                Record::Count(limit) => format!("write := count_write({})", writer.counted(limit, scope)),
            }]
        });
        self.writes.push(writes);
    }

    pub(super) fn hold(&mut self, member: &Member, rule: &Rule, hold: &Hold) {
        let by = match &hold.by {
            Approver::Caller => string("caller"),
            Approver::Groups { groups, .. } => {
                object([("groups", list(groups.iter().map(|group| string(group))))])
            }
        };
        let members = [
            ("by", by),
            ("expires_in_seconds", (hold.expires_in / SECOND).to_string()),
            ("reason", reason_text(&hold.reason, "tool_name(call)")),
            ("rule", string(&rule.id.to_string())),
        ];
        let more = vec![is_unapproved(rule), format!("needed := {}", tall_object(members))];
        let approvals = self.set_of("approvals", (member, rule), "needed", |_, _| more);
        self.approvals.push(approvals);
    }

    /// `reasons` and `approval`, given the `branches` that give the reasons for a denial.
    pub(super) fn with_approvals(&mut self, branches: &str) -> Vec<String> {
        let [denied, missing] = ["reasons to deny", "missing approvals"].map(|name| self.name(name));
        let in_function = |code: &str| code.replace("(request)", "(call)");
        let head = match in_function(branches) == branches {
            true => format!("# regal ignore:argument-always-wildcard\n{denied}(_) :="),
            false => format!("{denied}(call) :="),
        };
        let denials = in_function(branches).replacen("reasons :=", &head, 1);
        let is_held = format!("count({missing}(request)) > 0");
        let reasons = format!(
            "reasons := denials if {} else := {{needed.reason | some needed in {missing}(request)}} if {}",
            block(&[format!("denials := {denied}(request)")]),
            block(std::slice::from_ref(&is_held)),
        );
        let approval = format!(r#"approval := {{"required": in_order_of_rules({missing}(request))}}"#);
        vec![
            comment("A call that waits for approval is not allowed either. Any denial outranks an approval.")
                + &reasons,
            comment(
                "The approvals that the call needs, if nothing else stops it. Once they are given, the gateway asks again with their rules in `input.context.approved`.",
            ) + &rule(&approval, &[format!("not {denied}(request)"), is_held]),
            format!("{missing}(call) := union({})", in_function(&tall(self.approvals.clone()))),
            self.with_waivers(denials),
        ]
    }

    /// The rule of the contract, if the policy writes something.
    pub(super) fn session_writes(&self) -> Option<String> {
        let about = "What the gateway must store for the caller before the call goes on. A denied call writes nothing.";
        let writes = format!("writes := union({})", tall(self.writes.clone()));
        (!self.writes.is_empty()).then(|| {
            comment(about)
                + &rule(
                    "session_writes := longest_lasting(writes)",
                    &["allow".to_owned(), writes, "count(writes) > 0".to_owned()],
                )
        })
    }
}

pub(super) fn is_unapproved(rule: &Rule) -> String {
    format!("not is_approved({})", string(&rule.id.to_string()))
}
