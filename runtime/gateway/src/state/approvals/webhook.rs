//! Tells another service that a request waits.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gatewright_eval::json::quote;
use gatewright_mcp::json::Object;
use hyper::Uri;
use hyper::header::CONTENT_TYPE;
use ring::hmac;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::request::{Request, approvers};
use crate::http::{self, Client, JSON};
use crate::note;

const ANSWER_TIME: Duration = Duration::from_secs(3);
/// Before each attempt.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(2)];

#[derive(Clone)]
pub struct Webhook {
    client: Client,
    /// It is a secret at Slack and its like, so no message repeats it.
    url: Uri,
    key: Option<hmac::Key>,
    /// Each delivery holds a receiver.
    deliveries: watch::Sender<()>,
}

impl Webhook {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let (client, url) = http::client_for(url).context("cannot use the approval webhook")?;
        ensure!(
            url.scheme_str() == Some("https") || http::names_loopback(&url),
            "an approval webhook on another machine needs https"
        );
        let key = token.map(|token| hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes()));
        Ok(Self { client, url, key, deliveries: watch::Sender::new(()) })
    }

    /// Returns at once. If it fails, the request is still in the queue.
    pub fn announce(&self, request: &Request) {
        let text =
            format!("Approval {} waits for {}: {}", request.id, approvers(&request.by), request.headline());
        // Chat services would make a mention or a link of these.
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body = Object::default().with("event", quote("approval.requested")).with("text", quote(&text));
        let body = body.with("approval", request.to_json()).text();
        let (webhook, id, delivery) = (self.clone(), request.id.clone(), self.deliveries.subscribe());
        tokio::spawn(async move {
            if let Err(error) = webhook.deliver(body).await {
                note(format_args!("warning: the webhook did not hear of approval {id}: {error:#}"));
            }
            drop(delivery);
        });
    }

    pub async fn flush(&self) {
        self.deliveries.closed().await;
    }

    async fn deliver(&self, body: String) -> Result<()> {
        let mut posted = Ok(());
        for pause in PAUSES {
            sleep(pause).await;
            posted = self.post(body.clone()).await;
            if posted.is_ok() {
                break;
            }
        }
        posted
    }

    async fn post(&self, body: String) -> Result<()> {
        let mut request = hyper::Request::post(&self.url).header(CONTENT_TYPE, JSON);
        if let Some(key) = &self.key {
            let signature = hex::encode(hmac::sign(key, body.as_bytes()));
            request = request.header("gatewright-signature", format!("sha256={signature}"));
        }
        let answered = timeout(ANSWER_TIME, self.client.request(request.body(body.into())?)).await;
        let status = answered.context("it gave no answer")??.status();
        ensure!(status.is_success(), "its answer has status {status}");
        Ok(())
    }
}
