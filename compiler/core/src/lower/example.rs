//! Turns a spec's examples into gateway inputs and expectations.

use gatewright_eval::json::{Document, Kind, quote};
use gatewright_policy::{Direction, Member, Millis, Rule};

use super::Lowering;
use super::edit::canonical;
use crate::compiled::OTHERWISE;
use crate::diagnostic::{quoted, suggestion};
use crate::example::{Example, Expectation};
use crate::spec::{self, Answer, Data, Expect};
use crate::yaml::Node;

pub(super) fn object<'k>(members: impl IntoIterator<Item = (&'k str, String)>) -> String {
    let members: Vec<_> = members.into_iter().map(|(key, value)| format!("{}:{value}", quote(key))).collect();
    format!("{{{}}}", members.join(","))
}

/// A response's `text`, from an example's `text` or `result`.
fn blocks(text: &Option<Data>, result: &Option<Data>, node: &Node) -> Option<String> {
    let as_list = |text: &Data| match text.0.as_bytes()[0] {
        b'[' => text.0.clone(),
        b'{' => format!("[{}]", text.0),
        _ => format!("[{}]", quote(node.at("text").text())),
    };
    text.as_ref().map(as_list).or(result.as_ref().map(|result| format!("[{}]", quote(&canonical(result)))))
}

impl Lowering<'_> {
    pub(super) fn examples(&mut self, specs: &[spec::Example], node: &Node, member: &Member) -> Vec<Example> {
        let usual_time = super::example_state::usual_time(member);
        let mut lower = |(index, spec): (usize, &spec::Example)| {
            let node = node.item(index);
            let now = node.get("now").and_then(|now| self.instant(now, None)).or(usual_time);
            let (input, expectation) =
                (self.input(spec, node, member, now), self.expectation(spec, node, member));
            Example {
                name: spec.name.clone(),
                input,
                now,
                expectation,
                place: node.at("expect").place.clone(),
            }
        };
        specs.iter().enumerate().map(&mut lower).collect()
    }

    /// The keys of `node` that belong to the other direction.
    fn check_direction(&mut self, node: &Node) {
        let (wrong, hint) = match self.direction {
            Direction::Ingress => (&["text", "result"][..], "a request has `args`"),
            Direction::Egress => (&["args"][..], "a response has `text` or `result`"),
        };
        for (key, _) in node.entries().iter().filter(|(key, _)| wrong.contains(&key.text())) {
            self.error(key, format!("{} does not fit the policy's direction", quoted(key.text())), hint);
        }
    }

    fn input(&mut self, spec: &spec::Example, node: &Node, member: &Member, now: Option<Millis>) -> String {
        if let Some(input) = &spec.input {
            for (key, _) in node
                .entries()
                .iter()
                .filter(|(key, _)| !matches!(key.text(), "name" | "input" | "now" | "expect"))
            {
                self.error(
                    key,
                    format!("{} is ignored beside `input`", quoted(key.text())),
                    "move it into `input`",
                );
            }
            let document = Document::parse(input.0.as_bytes()).ok();
            let wrapped = document
                .as_ref()
                .filter(|document| document.root().members().len() == 1)
                .and_then(|document| document.root().get("input"));
            return wrapped.map_or(&*input.0, |inner| inner.raw()).to_owned();
        }
        self.check_direction(node);
        if spec.tool.is_none() {
            self.error(node, "the example calls no tool", "add `tool`, or give the gateway's whole `input`");
        }
        if spec.text.is_some() && spec.result.is_some() {
            self.error(node.key("result"), "both `text` and `result` give the response", "remove one");
        }
        let name = ("name", quote(spec.tool.as_deref().unwrap_or_default()));
        let (action, content) = match self.direction {
            Direction::Ingress => {
                ("tool_pre_invoke", ("args", spec.args.as_ref().map_or("{}", |args| &args.0).to_owned()))
            }
            Direction::Egress => (
                "tool_post_invoke",
                ("text", blocks(&spec.text, &spec.result, node).unwrap_or("[]".to_owned())),
            ),
        };
        let sub = member.rules.iter().any(Rule::needs_state).then(|| ("sub", quote("user-1")));
        let subject = object(sub.into_iter().chain(self.claims(spec, node).map(|claims| ("claims", claims))));
        let subject = (subject != "{}").then_some(("subject", subject));
        let context = self.stated_context(spec, node, member, now).map(|context| ("context", context));
        object(
            [("action", quote(action)), ("resource", object([name.clone()]))]
                .into_iter()
                .chain(subject)
                .chain([("payload", object([name, content]))])
                .chain(context),
        )
    }

    fn claims(&mut self, spec: &spec::Example, node: &Node) -> Option<String> {
        let groups = spec.groups.as_ref().map(|groups| {
            let list = format!(
                "[{}]",
                self.groups(groups).iter().map(|group| quote(group)).collect::<Vec<_>>().join(",")
            );
            self.identity.claim.iter().rev().fold(list, |value, key| object([(key.as_str(), value)]))
        });
        let Some(Data(claims)) = &spec.claims else { return groups };
        if !Document::parse(claims.as_bytes()).is_ok_and(|document| document.root().kind() == Kind::Object) {
            self.error(
                node.at("claims"),
                "`claims` must be a map",
                "for example `claims: {department: sales}`",
            );
            return None;
        }
        Some(groups.map_or(claims.clone(), |groups| {
            if claims == "{}" { groups } else { format!("{},{}", &claims[..claims.len() - 1], &groups[1..]) }
        }))
    }

    fn expectation(&mut self, spec: &spec::Example, node: &Node, member: &Member) -> Expectation {
        let node = node.at("expect");
        let detail = match &spec.expect {
            Expect::Answer(Answer::Allow) => return Expectation::Allow,
            Expect::Answer(Answer::Deny) => return Expectation::Deny(None),
            Expect::Detail(detail) => detail,
        };
        self.check_direction(node);
        if let Some((second, _)) = node.entries().get(1) {
            self.error(second, "an example expects one thing", "remove this key");
        }
        if let Some(name) = &detail.approval {
            self.holding_rule(node.at("approval"), member);
            return Expectation::Approval(name.clone());
        }
        if let Some(name) = &detail.marks {
            return Expectation::Marks(name.clone());
        }
        if let Some(name) = detail.deny.as_ref().or(detail.monitored.as_ref()) {
            let mut names: Vec<_> =
                member.all_rules().map(|rule| &*rule.id.name).chain([OTHERWISE]).collect();
            names.dedup();
            if !names.contains(&name.as_str()) {
                self.error(
                    node.get("deny").unwrap_or(node.at("monitored")),
                    format!("no tier or rule is named {}", quoted(name)),
                    suggestion(name, names),
                );
            }
            return if detail.deny.is_some() {
                Expectation::Deny(Some(name.clone()))
            } else {
                Expectation::Monitored(name.clone())
            };
        }
        match blocks(&detail.text, &detail.result, node) {
            Some(text) => Expectation::Text(canonical(&Data(text))),
            None => Expectation::Payload(detail.args.iter().chain(&detail.payload).map(canonical).collect()),
        }
    }
}
