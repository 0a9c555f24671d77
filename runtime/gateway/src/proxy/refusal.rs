//! Refuses a message that has no session to wait in.

use gatewright_eval::json::Json;
use tokio::sync::mpsc;

use super::common::Proxy;
use super::from_client::{Accepted, Arrival};
use crate::enforce::Answer;

impl Arrival {
    /// As [`refuse`](Self::refuse), but waits for the log and the client, so that a flood cannot pile up.
    pub async fn refuse_in_turn(
        &self,
        proxy: &Proxy,
        session: &str,
        root: Option<Json<'_>>,
        answer: Answer,
    ) -> Accepted {
        let (sink, mut answered) = mpsc::channel(1);
        let accepted =
            Self { caller: self.caller.clone(), headers: None, sink }.refuse(proxy, session, root, answer);
        if let Some(answer) = answered.recv().await {
            _ = self.sink.send(answer).await;
        }
        accepted
    }
}
