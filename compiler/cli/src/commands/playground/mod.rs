//! `site --serve`: the site from memory, rebuilt on each save, with the playground.

mod changes;
mod draft;
mod routes;
mod saved;

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use crate::report::Status;
use crate::watch;
use saved::Latest;

/// As much as the main thread has, on which every other command compiles.
const STACK_BYTES: usize = 8 << 20;

pub fn serve(path: &Path, title: &str, port: u16) -> Result<Status> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build()?;
    let listener = runtime
        .block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))
        .with_context(|| format!("cannot listen on port {port}: choose another with --port"))?;
    let (address, latest) = (listener.local_addr()?, Arc::new(Latest::default()));
    let listener = std::cell::Cell::new(Some(listener));
    watch::repeat(path, || {
        let status = latest.rebuild(path, title)?;
        // Until there is a site, connections wait.
        if let Some(listener) = listener.take() {
            runtime.spawn(routes::serve(listener, latest.clone()));
            writeln!(
                std::io::stdout(),
                "open http://{address}/, or the playground at http://{address}/playground.html"
            )?;
        }
        Ok(status)
    })
}
