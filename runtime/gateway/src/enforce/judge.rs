//! Puts questions to the policy, for one caller and one topic.

use std::borrow::Cow;

use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::json::{Json, quote};
use gatewright_eval::{Decision, Direction, InputError, Judgement};
use gatewright_mcp::call::{ANSWER, Call, Request, Topic};
use gatewright_mcp::json::{Object, text_at};
use gatewright_mcp::message::{Denial, reread};
use gatewright_mcp::release::{Policies, Rules};

use super::caller::Caller;
use super::recall::Recall;
use super::rules::RuleSets;
use crate::observe::Effects;

#[derive(Clone, Copy)]
pub struct Judge<'j> {
    pub rules: &'j RuleSets,
    pub caller: &'j Caller,
    pub topic: &'j Topic,
    /// Where the topic is an unknown tool, the one tool that is running.
    pub running: Option<&'j Topic>,
    /// None where nobody asks which rule decided.
    pub findings: Option<&'j Effects>,
    /// None if there is no state, so that the rules which need it deny.
    pub recall: Option<&'j Recall>,
    pub history: Option<&'j dyn History>,
    /// Whether what the policy makes of the input goes to the caller.
    pub is_releasing: bool,
}

/// What a session has learnt from earlier messages.
pub trait History {
    fn is_subscribed(&self, address: &str) -> bool;
    fn tool_of(&self, task: &str) -> Option<String>;
}

fn unreadable(error: &InputError) -> String {
    format!("The message cannot be checked: {}.", error.cause)
}

impl<'j> Judge<'j> {
    pub fn new(rules: &'j RuleSets, caller: &'j Caller, topic: &'j Topic) -> Self {
        Self {
            rules,
            caller,
            topic,
            running: None,
            findings: None,
            recall: None,
            history: None,
            is_releasing: false,
        }
    }

    fn in_context(self, policy: &Interpreter) -> Cow<'_, Interpreter> {
        self.recall
            .map_or(Cow::Borrowed(policy), |recall| Cow::Owned(policy.in_context(recall.context.clone())))
    }

    fn judgement(self, policy: &Interpreter, input: &str) -> Result<Judgement, InputError> {
        let policy = self.in_context(policy);
        if self.findings.is_none() && !self.rules.shown.is_needed() {
            return policy.judge(input.as_bytes());
        }
        let (mut judgement, mut findings) = policy.decide(input.as_bytes())?;
        let made: Vec<_> = findings.iter_mut().flat_map(|own| std::mem::take(&mut own.pseudonyms)).collect();
        if let Some(payload) = judgement.decision.payload().filter(|_| !made.is_empty() && self.is_releasing)
        {
            self.rules.shown.learn(self.caller, made, payload);
        }
        self.findings.inspect(|all| all.add(findings, judgement.monitored.take().unwrap_or_default()));
        Ok(judgement)
    }

    /// The rewritten arguments or payload, if the policy changes them.
    fn ask(self, policy: &Interpreter, input: &str) -> Result<Option<String>, Denial> {
        let mut judgement = self.judgement(policy, input).map_err(|error| Denial(unreadable(&error)))?;
        self.recall.inspect(|recall| recall.note(&mut judgement));
        match judgement.decision {
            Decision::Allow => Ok(None),
            Decision::Transform(text) => Ok(Some(text)),
            Decision::Deny(reasons) => Err(self.denial(reasons.join("; "))),
        }
    }

    fn egress(self, policy: &Interpreter, topic: &Topic, payload: Object) -> Result<Option<String>, Denial> {
        Self { is_releasing: true, ..self }
            .ask(policy, &topic.input(Direction::Egress, &self.caller.subject, payload))
    }

    /// The text as the caller may see it, if that differs. It is empty if it cannot be checked.
    pub fn masked(self, text: &str) -> Option<String> {
        let payload = Object::default().with("text", quote(text));
        let input = self.topic.input(Direction::Egress, &self.caller.subject, payload);
        let read = |decision: Decision| {
            Some(text_at(Some(reread(decision.payload()?).ok()?.root()), &["text"])?.into_owned())
        };
        match self.in_context(&self.rules.masks).evaluate(input.as_bytes()) {
            Ok(Decision::Allow) => None,
            decision => Some(decision.ok().and_then(read).unwrap_or_default()),
        }
    }

    /// A reason can repeat a value, so it is redacted too.
    fn denial(self, reason: String) -> Denial {
        Denial(self.masked(&reason).unwrap_or(reason))
    }

    /// Judges the calls that a request makes, and gives its parameters if the policy rewrites them.
    pub fn admit(self, request: Request, calls: &[Call]) -> Result<Option<String>, Denial> {
        let edits = calls.iter().map(|call| self.ask(&self.rules.all, &call.input(&self.caller.subject)));
        let edits = edits.collect::<Result<Vec<_>, _>>()?;
        if edits.iter().all(Option::is_none) {
            return Ok(None);
        }
        let arguments =
            edits.into_iter().zip(calls).map(|(edit, call)| edit.unwrap_or_else(|| call.arguments.clone()));
        request.with_arguments(&Vec::from_iter(arguments)).map(Some)
    }

    /// `if_approved` is the answer for a call that lacks only an approval.
    pub fn allows(self, call: &Call, if_approved: bool) -> bool {
        let judged = self.judgement(&self.rules.all, &call.input(&self.caller.subject));
        judged
            .is_ok_and(|judged| judged.decision.is_allowed() || (if_approved && !judged.approvals.is_empty()))
    }

    /// The reasons that the first call is denied for and the second is not.
    fn reasons_only_for(self, calls: &[Call; 2]) -> Vec<String> {
        let quiet = Self { findings: None, ..self };
        let [mut own, shared] = calls.each_ref().map(|call| {
            match quiet.judgement(&self.rules.all, &call.input(&self.caller.subject)) {
                Ok(judged) => {
                    Vec::from_iter(judged.decision.reasons().iter().map(|reason| reason.to_string()))
                }
                Err(error) => vec![unreadable(&error)],
            }
        });
        own.retain(|reason| !shared.contains(reason));
        own
    }

    /// Judges the client's answer to a question of the server's, and gives it if the policy redacts it.
    pub fn admit_answer(self, answer: Json) -> Result<Option<String>, Denial> {
        let calls = Call::answer(answer.raw());
        let reasons = self.reasons_only_for(&calls);
        if !reasons.is_empty() {
            return Err(self.denial(reasons.join("; ")));
        }
        let [call, _] = calls;
        let call = Call { topic: self.running.unwrap_or(self.topic).clone(), ..call };
        let Some(edited) = self.ask(&self.rules.masks, &call.input(&self.caller.subject))? else {
            return Ok(None);
        };
        let edited = reread(&edited)?;
        Ok(Some(edited.root().entries().next().map_or("{}", |(_, answer)| answer.raw()).to_owned()))
    }

    /// Whether the specs let this tool be given tokens.
    pub fn takes_tokens(self) -> bool {
        let tokens = Vec::from_iter(self.rules.tokens()).join(" ");
        let [text, empty] = [quote(&tokens), quote("")];
        let calls = [text, empty].map(|text| Call {
            topic: self.topic.clone(),
            arguments: Object::default().with(ANSWER, text).text(),
        });
        !tokens.is_empty() && self.reasons_only_for(&calls).is_empty()
    }
}

impl Policies for Judge<'_> {
    fn apply(&self, rules: Rules, payload: Object) -> Result<Option<String>, Denial> {
        let RuleSets { all, result_edits, redactions, .. } = self.rules;
        let of_task = match (rules, self.history, self.topic) {
            (Rules::AllOnProse { task: Some(task) }, Some(history), Topic::Tool(None)) => {
                Some(Topic::Tool(history.tool_of(task)))
            }
            _ => None,
        };
        match (rules, of_task.as_ref().or(self.running)) {
            // A rule that needs JSON withholds prose. Another tool's rule must not silence the running one.
            (Rules::AllOnProse { .. }, Some(running)) => {
                let Some(edited) = self.egress(all, running, payload.clone())? else {
                    return self.egress(redactions, self.topic, payload);
                };
                let masked =
                    self.egress(redactions, self.topic, Object::of(reread(&edited)?.root()).without("name"))?;
                Ok(masked.or(Some(edited)))
            }
            (Rules::All | Rules::AllOnProse { .. }, _) => self.egress(all, self.topic, payload),
            (Rules::ResultEdits, _) => self.egress(result_edits, self.topic, payload),
            (Rules::Redactions, _) => self.egress(redactions, self.topic, payload),
        }
    }

    fn is_subscribed(&self, address: &str) -> bool {
        self.history.is_some_and(|history| history.is_subscribed(address))
    }
}
