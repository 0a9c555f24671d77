//! Opens a line to a server, and finds out which era of MCP it speaks.

use std::sync::Arc;

use gatewright_mcp::changes::{List, listening_to_all};
use gatewright_mcp::joint::handshake::{self, PING, SET_LEVEL};
use gatewright_mcp::joint::names::Prefix;
use gatewright_mcp::joint::{self, Era};
use gatewright_mcp::json::text_at;
use gatewright_mcp::message::{Part, reread};
use gatewright_mcp::method::{INITIALIZED, LISTEN};
use hyper::StatusCode;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::client::{Client, Reply};
use super::line::{Heard, Line};
use super::pause::Pause;
use crate::enforce::Caller;
use crate::proxy::common::Proxy;

/// A line whose server has answered a handshake.
pub struct Greeted {
    pub line: Arc<Line>,
    pub era: Era,
    /// The server's result, as JSON text.
    pub handshake: String,
}

pub struct Greeting<'g> {
    pub client: &'g Arc<Client>,
    pub proxy: Arc<Proxy>,
    pub prefix: &'g Prefix,
    pub caller: &'g Arc<Caller>,
}

impl Greeting<'_> {
    /// Tries the client's own era first. The error is the cause, as the client may read it.
    pub async fn exchange(&self) -> Result<Greeted, String> {
        let era = self.client.introduction().era;
        let (line, refused) = (self.open(era)?, Notify::new());
        let mut cause = String::new();
        let first = async {
            let greeted = self.greet(line.clone(), era).await;
            refused.notify_one();
            greeted.map_err(|own| cause = own)
        };
        let second = async {
            tokio::select! {
                () = refused.notified() => {}
                // An older server may ignore a method that it does not know.
                () = sleep(self.client.list_time / 2), if era == Era::Modern => {}
            }
            let fits = line.session.ending().is_none()
                && line.session.conversation.is_shared == self.is_shared(era.other());
            self.greet(if fits { line.clone() } else { self.open(era.other())? }, era.other()).await
        };
        let either = async {
            tokio::select! {
                Ok(greeted) = first => Some(greeted),
                Ok(greeted) = second => Some(greeted),
                else => None,
            }
        };
        let greeted = timeout(self.proxy.call_time, either).await;
        greeted.map_err(|_| "it did not answer the handshake in time".to_owned())?.ok_or(cause)
    }

    /// A server with sessions gets one of its own, however the client came.
    fn is_shared(&self, era: Era) -> bool {
        self.client.stream.is_none() && era == Era::Modern
    }

    fn open(&self, era: Era) -> Result<Arc<Line>, String> {
        Line::open(self.client, self.proxy.clone(), self.prefix, self.caller, self.is_shared(era))
            .map_err(|error| self.proxy.enforcer.policy().scrubber.text(&format!("{error:#}")))
    }

    async fn greet(&self, line: Arc<Line>, era: Era) -> Result<Greeted, String> {
        let (method, params) = self.client.introduction().greeting(era);
        let reply = line.ask(self.caller, method, &params, None).await.reply().await;
        if reply.part == Part::Error {
            let error = reread(&reply.body).ok();
            let text = text_at(error.as_ref().map(|error| error.root()), &["message"]).unwrap_or_default();
            return Err(text.trim_start_matches("The call failed: ").trim_end_matches('.').to_owned());
        }
        let greeted = Greeted { line, era, handshake: reply.body };
        if era == Era::Sessions {
            greeted.line.send(&joint::message(None, INITIALIZED, "{}"), self.caller).await;
            greeted.set_log_level(self.caller).await;
        }
        Ok(greeted)
    }
}

impl Greeted {
    /// Parameters in the server's era, from those of a request in the era of `sender`.
    pub fn params(&self, sender: Era, params: String) -> String {
        if (sender, self.era) != (Era::Sessions, Era::Modern) {
            return params;
        }
        let params = reread(&params).ok();
        self.line.client.introduction().as_modern(params.as_ref().map(|params| params.root()))
    }

    /// A modern server gets the level with each request.
    pub async fn set_log_level(&self, caller: &Arc<Caller>) {
        let is_offered = reread(&self.handshake).is_ok_and(|result| handshake::offers_logging(result.root()));
        if let Some(level) =
            self.line.client.introduction().log_level.filter(|_| is_offered && self.era == Era::Sessions)
        {
            tokio::spawn(
                self.line.ask(caller, SET_LEVEL, &handshake::setting_level(&level), None).await.reply(),
            );
        }
    }

    /// Ends the session if `reply` shows that the server has forgotten it. Many say so with 400, and not with 404.
    pub async fn check_session(&self, reply: &Reply, caller: &Arc<Caller>) {
        let is_refused = |reply: &Reply| self.era == Era::Sessions && reply.status == StatusCode::BAD_REQUEST;
        if is_refused(reply) && is_refused(&self.line.ask(caller, PING, "{}", None).await.reply().await) {
            self.line.session.end("the server has ended the session");
        }
    }

    /// Waits until the session ends, and gives the cause.
    pub async fn attend(&self, caller: &Arc<Caller>) -> String {
        let session = &self.line.session;
        let listening = async {
            if self.era == Era::Modern {
                self.hear_of_changes(caller).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = session.ended() => session.ending().unwrap_or_default(),
            never = listening => never,
        }
    }

    /// A modern server tells of changes to its lists only in a subscription, which a restart or a load balancer ends.
    async fn hear_of_changes(&self, caller: &Arc<Caller>) {
        let params = self.params(Era::Sessions, listening_to_all());
        let (mut has_listened, mut pause) = (false, Pause::default());
        loop {
            let (mut asked, since) = (self.line.ask(caller, LISTEN, &params, None).await, Instant::now());
            match asked.next().await {
                Heard::Acknowledgement(_) => {
                    if std::mem::replace(&mut has_listened, true) {
                        self.line.client.changes.tell(&List::ALL);
                    }
                    asked.reply().await;
                }
                _ if has_listened => {}
                _ => return,
            }
            pause.note_run(since);
            pause.wait().await;
        }
    }
}
