//! Enforces policies on live traffic: as a [decision server](serve) for gateways that call OPA, or as
//! an [MCP proxy](proxy) where there is no gateway.

mod allocator;
mod budget;
pub mod enforce;
pub mod http;
pub mod observe;
pub mod proxy;
pub mod reload;
pub mod serve;
pub mod state;

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::signal::unix::{SignalKind, signal};

pub use allocator::restart_with_bounded_heap;
pub use budget::{Budget, SHARE_PER_BYTE};
pub use http::Limits;
pub(crate) use observe::note;
pub use state::approvals;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut bytes);
    filled.map(|()| bytes).map_err(|_| anyhow::anyhow!("there is no randomness"))
}

/// Ends on SIGTERM or SIGINT. The handlers are in place once this returns.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
