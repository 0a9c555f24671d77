//! The JSON line for a decision. It holds no argument, result or reason, since those can repeat a call's data.

use std::fmt::Write;
use std::time::Duration;

use gatewright_audit::Outcome;
use gatewright_eval::interpreter::Effect;
use gatewright_eval::json::{quote, write_escaped};
use hyper::StatusCode;

use super::effects::Effects;
use super::output::Line;

/// How one call was decided.
pub struct Decided<'d> {
    /// What asked: `proxy`, a host, or a policy's id. It is a label of the metrics, so no client may choose it.
    pub source: &'d str,
    /// Which of a proxy's servers the call was for.
    pub server: Option<&'d str>,
    pub method: Option<&'static str>,
    /// This and `caller` are masked before they are written.
    pub tool: Option<&'d str>,
    pub caller: Option<&'d str>,
    pub outcome: Outcome,
    pub effects: &'d Effects,
    pub revision: Option<&'d str>,
    pub trace_id: Option<&'d str>,
    pub took: Duration,
}

impl Decided<'_> {
    pub(super) fn outcome_name(&self) -> &'static str {
        match self.outcome {
            Outcome::Allowed => "allowed",
            Outcome::Denied => "denied",
            Outcome::Refused => "refused",
            Outcome::Cancelled => "cancelled",
            Outcome::Error | Outcome::Unfinished => "error",
        }
    }

    /// What the policy made of the call, whatever the server then did.
    pub(super) fn decision(&self) -> &'static str {
        let effects = self.effects.read();
        match self.outcome {
            _ if effects.has(Effect::Held) && !effects.has(Effect::Denied) => "hold",
            Outcome::Denied | Outcome::Refused => "deny",
            _ if effects.has(Effect::Changed) => "transform",
            _ => "allow",
        }
    }

    pub(super) fn line(&self) -> Line {
        let mut members = String::with_capacity(320);
        members.push_str(r#""event":"decision""#);
        let texts = [
            ("decision", Some(self.decision())),
            ("outcome", Some(self.outcome_name())),
            ("source", Some(self.source)),
            ("server", self.server),
            ("method", self.method),
            ("revision", self.revision),
            ("trace_id", self.trace_id),
        ];
        for (key, text) in texts.into_iter().filter_map(|(key, text)| Some((key, text?))) {
            members.extend([",\"", key, "\":\""]);
            write_escaped(text, &mut members);
            members.push('"');
        }
        let effects = self.effects.read();
        let rules =
            effects.deciding().map(|(rule, effect)| ([&*rule.policy, ":", &rule.name], Quoted(effect)));
        object(&mut members, "rules", rules);
        object(
            &mut members,
            "monitored",
            effects.monitored.iter().map(|(rule, own)| ([&**rule], Quoted(own))),
        );
        object(&mut members, "masked", effects.masks.iter().map(|(class, count)| ([&**class], count)));
        _ = write!(members, r#","microseconds":{}"#, self.took.as_micros());
        Line::json(members, [("tool", self.tool), ("caller", self.caller)])
    }
}

struct Quoted(&'static str);

impl std::fmt::Display for Quoted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\"{}\"", self.0)
    }
}

/// Adds an object unless it is empty. Each of its keys comes in parts.
fn object<'k, const N: usize>(
    out: &mut String,
    name: &str,
    members: impl Iterator<Item = ([&'k str; N], impl std::fmt::Display)>,
) {
    let start = out.len();
    for (key, value) in members {
        match out.len() == start {
            true => out.extend([",\"", name, "\":{\""]),
            false => out.push_str(",\""),
        }
        key.into_iter().for_each(|part| write_escaped(part, out));
        _ = write!(out, "\":{value}");
    }
    out.extend((out.len() > start).then_some('}'));
}

pub(super) fn refused_sign_in(status: StatusCode, cause: &str) -> Line {
    let members =
        format!(r#""event":"sign_in_refused","status":{},"cause":{}"#, status.as_u16(), quote(cause));
    Line::json(members, [("", None); 2])
}
