//! Tries the monitored tiers and rules.

use crate::{Call, Decision, Judgement, Monitored, Verdict, Would};

/// Tries each monitored tier and rule alone, on the call as it arrived.
pub struct Monitor<'c, 'a> {
    call: &'c Call<'a>,
    found: Vec<Monitored>,
}

impl<'c, 'a> Monitor<'c, 'a> {
    pub fn new(call: &'c Call<'a>) -> Self {
        Self { call, found: Vec::new() }
    }

    fn tried(&self, act: impl FnOnce(&mut Verdict)) -> Judgement {
        let mut verdict = Verdict::new(self.call);
        act(&mut verdict);
        verdict.judgement(None)
    }

    /// Notes what `act` does, as the effect of `rule`.
    pub fn rule(&mut self, rule: &str, act: impl FnOnce(&mut Verdict)) {
        let Judgement { decision, writes, approvals, .. } = self.tried(act);
        let effects = match decision {
            Decision::Allow if writes.is_empty() => return,
            Decision::Allow => vec![Would::Mark],
            Decision::Transform(_) => vec![Would::Rewrite],
            Decision::Deny(reasons) if !approvals.is_empty() => {
                reasons.into_iter().map(Would::Hold).collect()
            }
            Decision::Deny(reasons) => reasons.into_iter().map(Would::Deny).collect(),
        };
        self.found.extend(effects.into_iter().map(|would| Monitored { would, rule: rule.to_owned() }));
    }

    /// Notes that `tier` would admit a tool, if the `enforced` tiers deny that.
    pub fn grant(&mut self, tier: &str, enforced: impl FnOnce(&mut Verdict)) {
        if !self.tried(enforced).decision.is_allowed() {
            self.found.push(Monitored { would: Would::Allow, rule: tier.to_owned() });
        }
    }

    /// Sorted and distinct.
    pub fn finish(mut self) -> Vec<Monitored> {
        self.found.sort_unstable();
        self.found.dedup();
        self.found
    }
}
