//! The way to the server: a child process, or a URL.

mod listener;
mod multiline;
mod process;
mod remote;
mod stderr;
mod trial;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use gatewright_mcp::changes::List;
use gatewright_policy::Class;
use hyper::HeaderMap;
use tokio::sync::watch;

use crate::enforce::Policy;
use crate::{Limits, locked};
pub use listener::{Listener, Origin, Outbound};
pub use process::Command;
use process::{Input, Process};
use remote::Remote;
pub use remote::{Endpoint, UPSTREAM_TOKEN_VARIABLE};

#[derive(Clone)]
pub enum Upstream {
    Command(Arc<Command>),
    Http(Arc<Endpoint>),
}

impl Upstream {
    /// Its URL or its command line, which may hold a secret.
    pub(super) fn address(&self) -> String {
        match self {
            Self::Command(command) => format!("{:?}", command.words),
            Self::Http(endpoint) => endpoint.url.to_string(),
        }
    }

    /// The same server, with these headers or variables too.
    pub(super) fn with(&self, values: &[(String, String)]) -> Result<Self, String> {
        Ok(match self {
            Self::Command(command) => {
                let mut command = Command::clone(command);
                command
                    .environment
                    .extend(values.iter().map(|(name, value)| (name.clone(), Some(value.clone()))));
                Self::Command(Arc::new(command))
            }
            Self::Http(endpoint) => {
                Self::Http(Arc::new(endpoint.with(values).map_err(|error| error.to_string())?))
            }
        })
    }

    /// Sets the classes whose matches may span lines of a command's standard error.
    pub(super) fn mask(&self, classes: &[Class]) {
        if let Self::Command(command) = self {
            *locked(&command.multiline) = multiline::Patterns::new(classes);
        }
    }

    /// Whether a call could reach it. A server that `is_personal` may refuse a probe, which has no caller.
    pub(super) async fn probe(&self, limits: &Limits, policy: Arc<Policy>, is_personal: bool) -> Result<()> {
        match self {
            Self::Command(command) => trial::probe(command, limits, policy, is_personal).await,
            Self::Http(endpoint) => endpoint.probe(is_personal).await,
        }
    }
}

pub struct Link {
    route: Route,
    /// The lists that the session's handshake offered.
    offered: Mutex<Vec<List>>,
    is_released: watch::Sender<bool>,
}

enum Route {
    Process(Input),
    Remote(Arc<Remote>),
}

impl Link {
    /// `patience` is how long the server may take to read or to write on.
    pub fn open(upstream: &Upstream, limits: &Limits, patience: Duration) -> Result<(Self, Option<Process>)> {
        let (route, process) = match upstream {
            Upstream::Command(command) => {
                let (input, process) = Process::start(command.clone(), limits.clone(), patience)?;
                (Route::Process(input), Some(process))
            }
            Upstream::Http(endpoint) => {
                (Route::Remote(Arc::new(Remote::new(endpoint.clone(), limits.clone(), patience))), None)
            }
        };
        Ok((Self { route, offered: Mutex::default(), is_released: watch::Sender::new(false) }, process))
    }

    pub fn is_http(&self) -> bool {
        matches!(self.route, Route::Remote(_))
    }

    /// Listens to the server for as long as it is wanted, and then lets it go.
    pub async fn attend(&self, listener: &Arc<impl Listener>, process: Option<Process>) {
        match (&self.route, process) {
            (Route::Remote(remote), _) => remote.attend(listener).await,
            (Route::Process(_), Some(process)) => process.attend(listener).await,
            (Route::Process(_), None) => {}
        }
        self.is_released.send_replace(true);
    }

    /// Ends once the server's process has exited, or its HTTP session was closed.
    pub fn released(&self) -> impl Future<Output = ()> + use<> {
        let mut is_released = self.is_released.subscribe();
        async move { _ = is_released.wait_for(|is_released| *is_released).await }
    }

    pub async fn send(&self, listener: &Arc<impl Listener>, mut outbound: Outbound) {
        match (&self.route, outbound.call.take()) {
            (Route::Remote(remote), Some((key, hung_up))) => {
                remote.call(listener, outbound, key, hung_up).await
            }
            (Route::Remote(remote), None) => while_wanted(listener, remote.notify(outbound)).await,
            (Route::Process(input), _) => while_wanted(listener, input.send(outbound.text)).await,
        }
    }

    /// Answers a request of the server's while its output is not being read. It does not wait behind the
    /// client's messages, which the server may not read until it has written on.
    pub async fn reply(&self, listener: &Arc<impl Listener>, text: String) {
        match &self.route {
            Route::Remote(remote) => {
                let outbound = Outbound { text, headers: HeaderMap::new(), call: None };
                while_wanted(listener, remote.notify(outbound)).await;
            }
            Route::Process(input) => while_wanted(listener, input.reply(text)).await,
        }
    }

    /// Notes what a handshake settled on. Only one that opens a session names a revision.
    pub fn agree_on(&self, version: Option<&str>, lists: Vec<List>) {
        let Some(version) = version else { return };
        *locked(&self.offered) = lists;
        if let Route::Remote(remote) = &self.route {
            remote.agree_on(version);
        }
    }

    pub fn offered_lists(&self) -> Vec<List> {
        locked(&self.offered).clone()
    }
}

async fn while_wanted(listener: &Arc<impl Listener>, sending: impl Future<Output = ()>) {
    tokio::select! {
        biased;
        () = sending => {}
        () = listener.done() => {}
    }
}
