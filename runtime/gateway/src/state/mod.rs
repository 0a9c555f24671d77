//! What policies remember between calls: counters, marks and approvals.

pub mod approvals;
mod record;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use gatewright_policy::{Millis, Policy};

use crate::note;
use approvals::Approvals;
pub(crate) use record::{Pass, Record, Ruling, Ticket, is_mark};
pub use store::Address;
use store::Store;

pub const ADDRESS_VARIABLE: &str = "GATEWRIGHT_STATE";
pub const TOKEN_VARIABLE: &str = "GATEWRIGHT_APPROVALS_TOKEN";
pub const WEBHOOK_VARIABLE: &str = "GATEWRIGHT_APPROVAL_WEBHOOK";
/// A server that the proxy starts must not see these.
pub const SECRET_VARIABLES: [&str; 3] = [ADDRESS_VARIABLE, TOKEN_VARIABLE, WEBHOOK_VARIABLE];

/// A clone shares the store.
#[derive(Clone)]
pub struct Memory {
    shared: Arc<Shared>,
    /// An approval holds only for the server that it was asked for.
    pub(crate) server: Arc<str>,
}

struct Shared {
    store: Arc<Store>,
    approvals: Approvals,
    /// Whether the operator has been told of the present failure.
    is_failing: AtomicBool,
}

impl Memory {
    /// It opens nothing yet.
    pub fn new(address: Address, settings: approvals::Settings) -> Result<Self> {
        let store = Arc::new(Store::new(address));
        let approvals = Approvals::new(store.clone(), settings)?;
        let shared = Shared { store, approvals, is_failing: AtomicBool::new(false) };
        Ok(Self { shared: Arc::new(shared), server: "".into() })
    }

    /// The same memory, for the calls to the server with this URL or command. Only digests of it are stored.
    pub fn for_server(&self, server: &str) -> Self {
        Self { shared: self.shared.clone(), server: server.into() }
    }

    pub fn approvals(&self) -> &Approvals {
        &self.shared.approvals
    }

    /// Opens the store if a rule needs it. A bad file is an error, but a server that is down may come back.
    pub async fn prepare(&self, policy: &Policy) -> Result<()> {
        let store = &self.shared.store;
        if policy.rule_needing_state().is_none() && policy.rule_needing_approval().is_none() {
            return Ok(());
        }
        match store.get("").await {
            Err(error) if store.is_embedded() => return Err(error),
            read => self.report(&read),
        }
        Ok(())
    }

    /// Whether the store answers, if a rule has needed it.
    pub async fn check(&self) -> Result<()> {
        let store = &self.shared.store;
        if store.is_wanted() { store.get("").await.map(drop) } else { Ok(()) }
    }

    /// Waits for the webhooks that are on their way.
    pub async fn flush(&self) {
        self.approvals().flush().await;
    }

    /// Fails if the store is a file that nothing has made yet.
    pub fn expect_existing(&self) -> Result<()> {
        self.shared.store.expect_existing()
    }

    /// Each key that the policies have written for a caller, with its value as JSON and its expiry.
    pub async fn values(&self, caller: &str) -> Result<Vec<(String, String, Millis)>> {
        Record::update(&self.shared.store, caller, |record, _| {
            let values = record.values.iter();
            values.map(|(key, entry)| (key.clone(), entry.value.to_string(), entry.expires)).collect()
        })
        .await
    }

    /// Forgets a caller's counters and marks, or one of them, and tells how many there were.
    pub async fn clear(&self, caller: &str, key: Option<&str>) -> Result<usize> {
        Record::update(&self.shared.store, caller, |record, _| {
            record.values.extract_if(.., |own, _| key.is_none_or(|key| key == own)).count()
        })
        .await
    }

    /// Changes a caller's record as one step. None if the store has failed, and then the change may or may not be made.
    pub(crate) async fn update<T>(
        &self,
        caller: &str,
        change: impl FnMut(&mut Record, Millis) -> T,
    ) -> Option<T> {
        let updated = Record::update(&self.shared.store, caller, change).await;
        self.report(&updated);
        updated.ok()
    }

    /// Tells the operator of a failure once, and not for each call.
    fn report<T>(&self, result: &Result<T>) {
        let was_failing = self.shared.is_failing.swap(result.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (result, was_failing) {
            note(format_args!("warning: {error:#}. The rules that need it deny"));
        }
    }
}
