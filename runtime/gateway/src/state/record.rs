//! All that is remembered of one caller. It is one key of the store, so one write counts a call and uses up its
//! approvals.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gatewright_eval::time::system_clock;
use gatewright_eval::{Approver, Write};
use gatewright_mcp::json::Object;
use gatewright_policy::Millis;
use serde::{Deserialize, Serialize};

use super::store::{Change, Store};

/// Starts the key of a mark. The other keys are limits' counters.
const MARK: &str = "marker:";

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// What the policies have written.
    pub values: BTreeMap<String, Entry>,
    pub tickets: Vec<Ticket>,
    pub passes: Vec<Pass>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub value: Box<serde_json::value::RawValue>,
    pub expires: Millis,
}

/// A request for approval, from when it is made until its call has heard the answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    /// A digest of the server, the tool and the arguments.
    pub call: String,
    /// The same, once the policy has edited the arguments: what the approver is shown.
    pub sent: String,
    pub by: Approver,
    pub rules: Vec<String>,
    pub created: Millis,
    pub expires: Millis,
    /// What the caller's client must send back with its user's answer.
    pub secret: String,
    pub ruling: Option<Ruling>,
}

impl Ticket {
    /// The first answer stands, and is the error. But until its call uses it, an approval can be taken back.
    pub fn take(&mut self, ruling: Ruling) -> Result<(), Ruling> {
        match &self.ruling {
            Some(earlier) if ruling.is_approved || !earlier.is_approved => return Err(earlier.clone()),
            _ => self.ruling = Some(ruling),
        }
        Ok(())
    }
}

/// An approver's answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ruling {
    pub is_approved: bool,
    pub by: String,
    /// `elicitation`, `command` or `http`.
    pub via: String,
    pub comment: Option<String>,
}

/// Lets a call that its server interrupted with a question go on, once, without being counted or approved again.
#[derive(Serialize, Deserialize)]
pub struct Pass {
    /// A digest of the call, and of the state that the server gave the client for it.
    pub round: String,
    pub approved: Vec<String>,
    pub expires: Millis,
}

pub fn is_mark(key: &str) -> bool {
    key.starts_with(MARK)
}

impl Record {
    /// Changes a caller's record as one step. `change` gets the time, and may run again on a newer record.
    pub async fn update<T>(
        store: &Store,
        caller: &str,
        mut change: impl FnMut(&mut Self, Millis) -> T,
    ) -> Result<T> {
        let update = |old: Option<&str>| {
            let record = old.map(serde_json::from_str::<Self>).transpose();
            let mut record = record.context("a caller's state is damaged")?.unwrap_or_default();
            let now = system_clock();
            record.values.retain(|_, entry| entry.expires > now);
            record.tickets.retain(|ticket| ticket.expires > now);
            record.passes.retain(|pass| pass.expires > now);
            let changed = change(&mut record, now);
            let Some(expires) = record.expires() else { return Ok((Change::Remove, changed)) };
            let value = serde_json::to_string(&record)?;
            Ok((if old == Some(&value) { Change::Keep } else { Change::Put { value, expires } }, changed))
        };
        store.update(&format!("caller:{caller}"), update).await
    }

    fn expires(&self) -> Option<Millis> {
        let values = self.values.values().map(|entry| entry.expires);
        let tickets = self.tickets.iter().map(|ticket| ticket.expires);
        values.chain(tickets).chain(self.passes.iter().map(|pass| pass.expires)).max()
    }

    /// The state as a policy reads it, with the keys that are wanted.
    pub fn state(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let mut state = Object::default();
        for (key, entry) in self.values.iter().filter(|(key, _)| is_wanted(key)) {
            state.push(key, entry.value.get());
        }
        state.text()
    }

    /// Of two writes to a key, the one that lasts longer stays.
    pub fn write(&mut self, mut writes: Vec<Write>) {
        writes.sort_by_key(|write| write.expires);
        for Write { key, value, expires } in writes {
            let value = serde_json::value::RawValue::from_string(value).unwrap_or_default();
            self.values.insert(key, Entry { value, expires });
        }
    }

    pub fn ticket(&mut self, id: &str) -> Option<&mut Ticket> {
        self.tickets.iter_mut().find(|ticket| ticket.id == id)
    }
}
