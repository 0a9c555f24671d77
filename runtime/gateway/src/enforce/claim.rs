//! Holds a request against its caller's record: counts it and uses up its approvals, or opens requests for them.

use std::sync::OnceLock;

use gatewright_audit::Verdict;
use gatewright_audit::merkle::sha256;
use gatewright_eval::json::quote;
use gatewright_eval::{Approval, Approver, Context, Write};
use gatewright_mcp::approval::Reply;
use gatewright_mcp::call::{Call, Request};
use gatewright_mcp::json::array;
use gatewright_mcp::message::{Denial, reread};
use gatewright_mcp::method::{Method, Purpose};
use gatewright_policy::Millis;

use super::recall::Recall;
use crate::approvals::{name, visible};
use crate::random;
use crate::state::{Pass, Record, Ruling, Ticket, is_mark};

/// An approver is shown all of the arguments, so there must be no more than a person can look through.
const MAX_SHOWN_BYTES: usize = 256 << 10;
/// For each caller.
const MAX_TICKETS: usize = 32;
const MAX_PASSES: usize = 64;
const PASS_TIME: Millis = 10 * 60 * 1000;

const STALE_REPLY: &str = "This answer to a request for approval does not count: it is for another call, or it has \
    expired or been used. Make the call anew.";

/// Judges the request in a context, and gives its parameters if the policy rewrites them.
pub type Judging<'j> = &'j mut dyn FnMut(&Recall) -> Result<Option<String>, Denial>;

/// One request, and what it has waited for so far.
pub struct Claim<'c> {
    pub caller: &'c str,
    /// Its address and its name, as far as they are known.
    pub server: [&'c str; 2],
    pub method: &'static Method,
    pub calls: &'c [Call],
    /// Whether the host asks the caller itself, after this.
    pub has_host: bool,
    /// The answer of the caller's client.
    pub reply: Option<Reply>,
    /// If it goes on with an interrupted call, the server's state for that.
    pub returned_state: Option<String>,
    pub awaited: Vec<Ticket>,
    pub digest: OnceLock<String>,
}

pub enum Step {
    Admitted(Admitted),
    /// With the requests for approval that this ends.
    Denied(Denial, Vec<Ticket>),
    Held(Held),
}

pub struct Admitted {
    pub edited: Option<String>,
    pub used: Vec<Ticket>,
    /// Why the host must ask the caller.
    pub question: Option<String>,
    /// The rules whose approval it has, if it was counted or approved and so must not be again.
    pub paid: Option<Vec<String>>,
    pub has_own_reply: bool,
}

pub struct Held {
    /// The parameters as they will be sent, if the policy rewrites them.
    pub edited: Option<String>,
    /// What the policy says of the call until it is approved.
    pub denial: Denial,
    /// Those without an answer, each with its rules' reasons.
    pub open: Vec<(Ticket, Vec<String>)>,
    pub has_own_reply: bool,
}

/// The approvals that one answer gives.
struct Need {
    by: Approver,
    rules: Vec<String>,
    reasons: Vec<String>,
    expires_in: Millis,
}

/// How the policy ends once every approval is given.
struct Prospect {
    edited: Option<String>,
    writes: Vec<Write>,
    needs: Vec<Need>,
    approved: Vec<String>,
}

impl Prospect {
    /// So nobody is asked about a call that would be denied anyway.
    fn of(context: &Context, mut approved: Vec<String>, judge: Judging) -> Result<Self, Denial> {
        let mut needs = Vec::<Need>::new();
        loop {
            let recall = Recall::new(context.clone().with_approved(approved.clone()));
            let (judged, missing) = (judge(&recall), recall.approvals.take());
            match judged {
                Ok(edited) => return Ok(Self { edited, writes: recall.writes.take(), needs, approved }),
                Err(denial) if missing.is_empty() => return Err(denial),
                Err(_) => {}
            }
            for Approval { rule, by, reason, expires_in } in missing {
                approved.push(rule.clone());
                match needs.iter_mut().find(|need| need.by == by) {
                    Some(need) => {
                        need.rules.push(rule);
                        need.reasons.extend((!need.reasons.contains(&reason)).then_some(reason));
                        need.expires_in = need.expires_in.min(expires_in);
                    }
                    None => needs.push(Need { by, rules: vec![rule], reasons: vec![reason], expires_in }),
                }
            }
        }
    }
}

fn denied(reason: impl Into<String>) -> Step {
    Step::Denied(Denial(reason.into()), Vec::new())
}

fn round(call: &str, state: &str) -> String {
    hex::encode(sha256(&[call.as_bytes(), state.as_bytes()]))
}

/// Lets the call with this digest go on once more, from `state`.
pub fn give_pass(record: &mut Record, now: Millis, (call, approved): &(String, Vec<String>), state: &str) {
    record.passes.drain(..record.passes.len().saturating_sub(MAX_PASSES - 1));
    record.passes.push(Pass {
        round: round(call, state),
        approved: approved.clone(),
        expires: now + PASS_TIME,
    });
}

/// A ticket's end, for the audit log.
pub fn logged(ticket: &Ticket, scrub: impl Fn(&str) -> String) -> gatewright_audit::Approval {
    let ruling = ticket.ruling.as_ref();
    gatewright_audit::Approval {
        rules: ticket.rules.clone(),
        verdict: match ruling.map(|ruling| ruling.is_approved) {
            Some(true) => Verdict::Approved,
            Some(false) => Verdict::Denied,
            None => Verdict::Expired,
        },
        by: ruling.map(|ruling| ruling.by.clone()),
        via: ruling.map_or("queue", |ruling| &ruling.via).to_owned(),
        id: Some(ticket.id.clone()),
        comment: ruling.and_then(|ruling| ruling.comment.as_deref()).map(scrub),
    }
}

impl Claim<'_> {
    /// Whether it only looks ahead to a call. Then it is neither counted nor held.
    fn is_preview(&self) -> bool {
        self.method.purpose == Purpose::Completion
    }

    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| self.digest_of(self.calls))
    }

    /// Equal for two requests only if their server, method, tool and arguments are. The order of keys is no part of it.
    fn digest_of(&self, calls: &[Call]) -> String {
        let calls = calls.iter().flat_map(|call| {
            let arguments = reread(&call.arguments).map(|arguments| arguments.root().canonical());
            [
                quote(call.topic.name().unwrap_or_default()),
                arguments.unwrap_or_else(|_| quote(&call.arguments)),
            ]
        });
        let parts = self.server.into_iter().chain([self.method.name]).map(quote).chain(calls);
        hex::encode(sha256(&[array(parts).as_bytes()]))
    }

    /// The digest of the request that the server gets, with these parameters if they are `edited`.
    fn sent(&self, edited: Option<&str>) -> String {
        let Some(Ok(params)) = edited.map(reread) else { return self.digest().to_owned() };
        self.digest_of(
            &Request { method: self.method, params: Some(params.root()) }.calls().unwrap_or_default(),
        )
    }

    /// `has_state` is false if `record` is only a blank, since there is no store or no caller.
    pub fn settle(&self, record: &mut Record, now: Millis, has_state: bool, judge: Judging) -> Step {
        if let Some(lost) =
            self.awaited.iter().find(|ticket| has_state && record.ticket(&ticket.id).is_none())
        {
            return match lost.expires <= now {
                true => Step::Denied(Denial("Nobody approved this call in time.".into()), vec![lost.clone()]),
                false => denied(format!(
                    "Request {} for approval was withdrawn, or an identical call had its answer.",
                    lost.id
                )),
            };
        }
        let round = self.returned_state.as_ref().map(|state| round(self.digest(), state));
        let pass = record.passes.iter().position(|pass| Some(&pass.round) == round.as_ref());
        let pass = pass.map(|index| record.passes.remove(index));
        let is_counted = pass.is_none() && !self.is_preview();
        let has_own_reply = pass.is_none() && self.take_reply(record);

        let mut context = Context::at(now);
        if has_state {
            context = context.with_state(record.state(|key| is_counted || is_mark(key)));
        }
        let approved = pass.as_ref().map(|pass| pass.approved.clone()).unwrap_or_default();
        let Prospect { edited, mut writes, needs, approved } = match Prospect::of(&context, approved, judge) {
            Ok(prospect) => prospect,
            Err(denial) => return Step::Denied(denial, Vec::new()),
        };
        let (for_host, needs): (Vec<_>, Vec<_>) =
            needs.into_iter().partition(|need| self.has_host && need.by == Approver::Caller);
        // An edit can write the time, so one that differs now is made again as of the request for approval.
        let mut is_as_shown = |ticket: &Ticket| {
            let then = Context::at(ticket.created).with_state(record.state(is_mark));
            ticket.sent == self.sent(edited.as_deref())
                || Prospect::of(&then, approved.clone(), judge)
                    .is_ok_and(|then| ticket.sent == self.sent(then.edited.as_deref()))
        };
        // An answer counts only for the rules, the approvers and the edits that it was asked of, which a reload can change.
        let tickets = needs.iter().map(|need| {
            let own =
                record.tickets.iter().filter(|ticket| ticket.call == self.digest() && !self.is_preview());
            own.filter(|ticket| ticket.by == need.by && ticket.rules == need.rules)
                .find(|ticket| is_as_shown(ticket))
                .cloned()
        });
        let tickets = Vec::from_iter(tickets);
        let ruling =
            |ticket: &Option<Ticket>| ticket.as_ref()?.ruling.as_ref().map(|ruling| ruling.is_approved);
        if tickets.iter().any(|ticket| ruling(ticket) != Some(true)) {
            // Judged once more without the approvals, so that its reasons and findings are those of the holds.
            let Denial(reasons) = judge(&Recall::new(context)).err().unwrap_or(Denial(String::new()));
            let mut rulings = tickets.iter().flatten().filter_map(|ticket| ticket.ruling.as_ref());
            if let Some(refusal) = rulings.find(|ruling| !ruling.is_approved).map(refusal) {
                record.tickets.retain(|ticket| ticket.call != self.digest());
                let answered = tickets.into_iter().flatten().filter(|ticket| ticket.ruling.is_some());
                return Step::Denied(Denial(format!("{reasons} {refusal}")), answered.collect());
            }
            if self.is_preview() {
                return denied(reasons);
            }
            if self.reply.is_some() && pass.is_none() && !has_own_reply {
                return denied(STALE_REPLY);
            }
            let open =
                needs.into_iter().zip(tickets).filter(|(_, ticket)| ruling(ticket).is_none()).collect();
            return match self.open(record, now, open, edited.as_deref()) {
                Ok(open) => Step::Held(Held { edited, denial: Denial(reasons), open, has_own_reply }),
                Err(cause) => denied(format!("{reasons} {cause}")),
            };
        }

        let used = Vec::from_iter(tickets.into_iter().flatten());
        record.tickets.retain(|ticket| used.iter().all(|own| own.id != ticket.id));
        writes.retain(|write| is_counted || (is_mark(&write.key) && !self.is_preview()));
        let is_paid = pass.is_some() || !used.is_empty() || writes.iter().any(|write| !is_mark(&write.key));
        record.write(writes);
        let question = for_host.first().map(|need| need.reasons.join("; "));
        Step::Admitted(Admitted { edited, used, question, paid: is_paid.then_some(approved), has_own_reply })
    }

    /// Puts the client's answer on its ticket, and tells whether there is one.
    fn take_reply(&self, record: &mut Record) -> bool {
        let Some(Reply { secret, is_accepted }) = &self.reply else { return false };
        let is_asked = |ticket: &&mut Ticket| {
            ticket.by == Approver::Caller
                && ticket.call == self.digest()
                && sha256(&[ticket.secret.as_bytes()]) == sha256(&[secret.as_bytes()])
        };
        let Some(ticket) = record.tickets.iter_mut().find(is_asked) else { return false };
        if let Some(is_approved) = *is_accepted {
            _ = ticket.take(Ruling {
                is_approved,
                by: self.caller.to_owned(),
                via: "elicitation".into(),
                comment: None,
            });
        }
        true
    }

    fn open(
        &self,
        record: &mut Record,
        now: Millis,
        mut needs: Vec<(Need, Option<Ticket>)>,
        edited: Option<&str>,
    ) -> Result<Vec<(Ticket, Vec<String>)>, String> {
        if self.calls.iter().map(|call| call.arguments.len()).sum::<usize>() > MAX_SHOWN_BYTES {
            return Err(format!(
                "Its arguments are too large to be shown to an approver: the limit is {MAX_SHOWN_BYTES} bytes."
            ));
        }
        // Others are not troubled until the caller wants the call.
        if needs.iter().any(|(need, _)| need.by == Approver::Caller) {
            needs.retain(|(need, _)| need.by == Approver::Caller);
        }
        if record.tickets.len() + needs.iter().filter(|(_, ticket)| ticket.is_none()).count() > MAX_TICKETS {
            return Err(format!(
                "It cannot be asked for while {MAX_TICKETS} requests of this caller's are open."
            ));
        }
        let ticket = |(Need { by, rules, reasons, expires_in }, known)| {
            if let Some(known) = known {
                return Ok((known, reasons));
            }
            let bytes = random::<22>().map_err(|error| format!("It cannot be asked for: {error}."))?;
            let (id, secret) = (hex::encode(&bytes[..6]), hex::encode(&bytes[6..]));
            let (call, sent) = (self.digest().to_owned(), self.sent(edited));
            let ticket = Ticket {
                id,
                call,
                sent,
                by,
                rules,
                created: now,
                expires: now + expires_in,
                secret,
                ruling: None,
            };
            record.tickets.push(ticket.clone());
            Ok((ticket, reasons))
        };
        needs.into_iter().map(ticket).collect()
    }
}

fn refusal(Ruling { by, comment, .. }: &Ruling) -> String {
    let comment = comment.as_deref().map(|comment| format!(" Their comment: {}", visible(comment)));
    format!("It was denied by {}.{}", name(by), comment.unwrap_or_default())
}
