//! Puts a set of policies in force, at the start and after each change.

use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use gatewright_audit::Log;
use tokio::runtime::Handle;

use super::common::Proxy;
use crate::enforce::{Compiled, Policy};

/// One server's policy.
pub struct Stated {
    pub policy: Compiled,
    /// Its classes, as the log states them for `audit scan`.
    pub classes: serde_json::Value,
}

/// Swaps in one policy for each server, or none. It gives their revisions.
pub fn replace(proxies: &[Arc<Proxy>], policies: Vec<Stated>, runtime: &Handle) -> Result<String> {
    let mut ready = Vec::<Arc<Policy>>::new();
    for (proxy, Stated { policy, classes }) in proxies.iter().zip(policies) {
        let is_new = proxy.enforcer.policy().revision != policy.revision
            && ready.iter().all(|own| own.revision != policy.revision);
        let policy = proxy.enforcer.prepare(policy)?;
        runtime.block_on(policy.open_store())?;
        if let Some(log) = proxy.log.as_ref().filter(|_| is_new) {
            record(log, &policy.revision, classes)?;
        }
        ready.push(policy);
    }
    proxies.iter().zip(ready).for_each(|(proxy, policy)| proxy.enforcer.swap(policy));
    let revisions = mask_with_classes_of(proxies);
    proxies.first().inspect(|proxy| proxy.reloads.send_replace(()));
    Ok(format!("revision: {}", revisions.join(", ")))
}

/// The log must state a revision's classes before it holds a call of that revision.
pub fn record(log: &Log, revision: &str, classes: serde_json::Value) -> Result<()> {
    let (written, receipt) = mpsc::channel();
    log.revise(revision.to_owned(), classes, move |result| _ = written.send(result));
    receipt.recv()?.context("cannot write the audit log")
}

/// Has decision lines and the servers' standard error masked by the policies in force, and gives their revisions.
pub fn mask_with_classes_of(proxies: &[Arc<Proxy>]) -> Vec<String> {
    let mut distinct = Vec::<Arc<Policy>>::new();
    for proxy in proxies {
        let policy = proxy.enforcer.policy();
        proxy.upstream.mask(&policy.classes);
        if distinct.iter().all(|own| own.revision != policy.revision) {
            distinct.push(policy);
        }
    }
    let revisions = distinct.iter().map(|policy| policy.revision.clone()).collect();
    if let Some(proxy) = proxies.first() {
        if proxy.log.is_some() {
            // The built-in classes are compiled on first use, which should not be a call's.
            let cold = distinct.clone();
            std::thread::spawn(move || cold.iter().for_each(|policy| _ = policy.scrubber.text("a")));
        }
        proxy.telemetry.mask_with(move |name| {
            distinct.iter().fold(name.to_owned(), |name, own| own.scrubber.text(&name))
        });
    }
    revisions
}
