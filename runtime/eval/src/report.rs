//! What a monitored tier or rule would have done to a call.

use std::borrow::Cow;

use crate::json::quote;

/// One effect that a monitored tier or rule would have had.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Monitored {
    pub would: Would,
    /// As `app/name:rule`.
    pub rule: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Would {
    /// A tier would admit a tool that the other tiers deny.
    Allow,
    Deny(Cow<'static, str>),
    /// It would ask for an approval, for this reason.
    Hold(Cow<'static, str>),
    Mark,
    Rewrite,
}

impl Would {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny(_) => "deny",
            Self::Hold(_) => "hold",
            Self::Mark => "mark",
            Self::Rewrite => "rewrite",
        }
    }
}

impl Monitored {
    pub fn to_json(&self) -> String {
        let reason = if let Would::Deny(reason) | Would::Hold(reason) = &self.would {
            format!(r#""reason":{},"#, quote(reason))
        } else {
            String::new()
        };
        format!(r#"{{"effect":"{}",{reason}"rule":{}}}"#, self.would.name(), quote(&self.rule))
    }
}
