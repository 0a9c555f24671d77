//! What all sessions have in common.

use std::time::Duration;

use gatewright_audit::Log;
use gatewright_mcp::stand_in::{Key, StandIns};
use tokio::sync::watch;

use super::caller::Caller;
use super::files::MaskedFiles;
use super::listing::Refusals;
use super::rules::RuleSets;
use super::scrub::Scrubber;
use super::upstream::Upstream;
use crate::Limits;

pub struct Proxy {
    pub rules: RuleSets,
    pub refusals: Refusals,
    pub scrubber: Scrubber,
    pub files: MaskedFiles,
    pub stand_in_key: Key,
    pub revision: String,
    pub log: Option<Log>,
    pub upstream: Upstream,
    pub is_http: bool,
    pub limits: Limits,
    pub call_time: Duration,
    /// Each session holds a receiver until it has let go of its server.
    pub sessions: watch::Sender<()>,
}

impl Proxy {
    pub fn stand_ins<'s>(&'s self, caller: &'s Caller) -> StandIns<'s> {
        StandIns { key: &self.stand_in_key, caller: caller.sub.as_deref() }
    }
}

pub fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut bytes);
    filled.map(|()| bytes).map_err(|_| anyhow::anyhow!("there is no randomness"))
}
