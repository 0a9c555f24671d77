//! The form in which a call is tried, and the gateway's input that it stands for.

use gatewright_core::CompiledPolicy;
use gatewright_core::example::Example;
use gatewright_eval::json::{Document, Json, Kind, quote};
use gatewright_eval::time;
use gatewright_policy::{Direction, Millis, Moment, TimeForm};
use serde_json::{Value, json};

/// The fields of the form, as they were typed.
#[derive(Debug)]
pub struct Call {
    tool: String,
    /// With commas between them.
    groups: String,
    /// The caller's other claims, as JSON.
    claims: String,
    /// Empty for the system's clock.
    now: String,
    /// A request's arguments as JSON, or a response's text.
    content: String,
}

/// A form that has been read. Its JSON is on one line.
pub(super) struct Checked<'c> {
    pub tool: &'c str,
    pub groups: Vec<&'c str>,
    pub claims: Option<String>,
    pub now: Millis,
    pub direction: Direction,
    /// An object of arguments, or a string.
    pub content: String,
}

impl Call {
    pub fn from_json(fields: &Value) -> Self {
        let [tool, groups, claims, now, content] = ["tool", "groups", "claims", "now", "content"]
            .map(|name| fields[name].as_str().unwrap_or_default().to_owned());
        Self { tool, groups, claims, now, content }
    }

    pub(super) fn to_json(&self) -> Value {
        json!({"tool": self.tool, "groups": self.groups, "claims": self.claims, "now": self.now, "content": self.content})
    }

    /// The form that gives this example's input, if one does.
    pub(super) fn of_example(policy: &CompiledPolicy, example: &Example) -> Option<Self> {
        let document = Document::parse(example.input.as_bytes()).ok()?;
        let (root, member) = (document.root(), policy.members.first()?);
        let payload = root.get("payload")?;
        let content = match member.direction {
            Direction::Ingress => payload.get("args")?.raw().to_owned(),
            Direction::Egress => {
                payload.get("text")?.items().next().and_then(Json::as_str).unwrap_or_default().into()
            }
        };
        let claims = root.get("subject").and_then(|subject| subject.get("claims"));
        let groups = member.identity.claim.iter().fold(claims, |inside, key| inside?.get(key));
        let groups: Vec<_> = groups.iter().flat_map(|list| list.items()).filter_map(Json::as_str).collect();
        let is_other =
            |key: &str| groups.is_empty() || member.identity.claim.first().is_none_or(|own| own != key);
        let others = claims.iter().flat_map(|claims| claims.entries()).filter(|(key, _)| is_other(key));
        let others: Vec<_> = others.map(|(key, value)| format!("{}: {}", quote(&key), value.raw())).collect();
        let call = Self {
            tool: payload.get("name")?.as_str()?.into_owned(),
            groups: groups.join(", "),
            claims: if others.is_empty() { String::new() } else { format!("{{{}}}", others.join(", ")) },
            now: example.now.map(|now| time::text(Moment::At(now))).unwrap_or_default(),
            content,
        };
        let again = call.check(policy).ok()?.input(policy);
        let is_same = Document::parse(again.as_bytes()).ok()?.root().canonical() == root.canonical();
        is_same.then_some(call)
    }

    /// The error says what to change.
    pub(super) fn check(&self, policy: &CompiledPolicy) -> Result<Checked<'_>, String> {
        let member = policy.members.first().ok_or("The policy has no rules.")?;
        if self.tool.trim().is_empty() {
            return Err("Name a tool to try a call.".to_owned());
        }
        let groups: Vec<_> =
            self.groups.split(',').map(str::trim).filter(|group| !group.is_empty()).collect();
        let claims = object("claims", &self.claims)?;
        if let (Some(claims), Some(key), [_, ..]) = (&claims, member.identity.claim.first(), &*groups)
            && Document::parse(claims.as_bytes()).is_ok_and(|claims| claims.root().get(key).is_some())
        {
            return Err(format!("The claim {} holds the groups. Give them in one field only.", quote(key)));
        }
        let content = match member.direction {
            Direction::Ingress => object("arguments", &self.content)?.unwrap_or("{}".to_owned()),
            Direction::Egress => quote(&self.content),
        };
        let now = Some(self.now.trim()).filter(|now| !now.is_empty()).unwrap_or("now");
        let (now, _) = time::read(now, &TimeForm::ALL)
            .ok_or("Write the time as 2027-03-01, 2027-03-01T09:00:00+01:00 or now+7d.")?;
        let now = now.given(time::system_clock);
        Ok(Checked { tool: self.tool.trim(), groups, claims, now, direction: member.direction, content })
    }
}

impl Checked<'_> {
    /// What an example with these fields gives the policy.
    pub(super) fn input(&self, policy: &CompiledPolicy) -> String {
        let name = quote(self.tool);
        let (action, content) = match self.direction {
            Direction::Ingress => ("tool_pre_invoke", format!(r#""args":{}"#, self.content)),
            Direction::Egress => ("tool_post_invoke", format!(r#""text":[{}]"#, self.content)),
        };
        let groups = policy.members.first().filter(|_| !self.groups.is_empty()).map(|member| {
            let keys = member.identity.claim.iter().rev();
            keys.fold(json!(self.groups), |inside, key| json!({key: inside})).to_string()
        });
        let objects = self.claims.iter().chain(&groups);
        let claims: Vec<_> =
            objects.filter_map(|object| object.strip_prefix('{')?.strip_suffix('}')).collect();
        let claims = (!claims.is_empty()).then(|| format!(r#""claims":{{{}}}"#, claims.join(",")));
        let subject = match (policy.rule_needing_state(), claims) {
            (None, None) => String::new(),
            (None, Some(claims)) => format!(r#""subject":{{{claims}}},"#),
            // A caller who has made no call yet.
            (Some(_), claims) => format!(
                r#""subject":{{"sub":"user-1"{}}},"context":{{"session":{{"policies":{{"gatewright":{{}}}}}}}},"#,
                claims.map(|claims| format!(",{claims}")).unwrap_or_default()
            ),
        };
        format!(
            r#"{{"action":"{action}","resource":{{"name":{name}}},{subject}"payload":{{"name":{name},{content}}}}}"#
        )
    }
}

/// A field's JSON object, unless it is empty. Numbers keep their spelling, which a policy can see.
fn object(field: &str, text: &str) -> Result<Option<String>, String> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let document = Document::parse(text.as_bytes()).map_err(|error| format!("The {field}: {error}."))?;
    if document.root().kind() != Kind::Object {
        return Err(format!(r#"The {field} must be a JSON object, such as {{"id": 7}}."#));
    }
    let mut line = String::new();
    document.root().write(&mut line);
    Ok(Some(line).filter(|line| line != "{}"))
}
