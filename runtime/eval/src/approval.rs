//! An approval that a call needs.

use gatewright_policy::{Approver, Millis};

use crate::call::membership;
use crate::json::{Json, quote};
use crate::time::SECOND;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Approval {
    /// As `app/name:rule`.
    pub rule: String,
    pub by: Approver,
    pub reason: String,
    /// How long the request, and the approval, last.
    pub expires_in: Millis,
}

/// Whether someone with these claims is certainly in one of the groups of `by`. The host must also see to it that they
/// are not the caller.
pub fn is_approver(by: &Approver, claims: Json) -> bool {
    match by {
        Approver::Caller => false,
        Approver::Groups { groups, identity } => membership(claims, identity, groups) == Some(true),
    }
}

impl Approval {
    /// See [`is_approver`].
    pub fn may_be_given_by(&self, claims: Json) -> bool {
        is_approver(&self.by, claims)
    }

    pub fn to_json(&self) -> String {
        let by = match &self.by {
            Approver::Caller => quote("caller"),
            Approver::Groups { groups, .. } => {
                format!(
                    r#"{{"groups":[{}]}}"#,
                    Vec::from_iter(groups.iter().map(|group| quote(group))).join(",")
                )
            }
        };
        let (seconds, reason, rule) = (self.expires_in / SECOND, quote(&self.reason), quote(&self.rule));
        format!(r#"{{"by":{by},"expires_in_seconds":{seconds},"reason":{reason},"rule":{rule}}}"#)
    }
}
