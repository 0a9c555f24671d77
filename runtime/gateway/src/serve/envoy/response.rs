//! A response's body on its way through `ext_proc`: JSON is held until it ends, and each event until it is whole.

use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use hyper::{HeaderMap, StatusCode};

use super::events::{Event, Events, TooLarge};
use super::wire::HeaderMutation;
use crate::budget::{Cost, Lease, SMALL, yielding_thread};
use crate::http::{self, EVENT_STREAM, JSON, Refusal};
use crate::serve::inflate::Inflater;
use crate::serve::transit::Transit;
use crate::{Limits, note};

enum Form {
    Whole(Vec<u8>),
    Events(Events),
    /// The client has been told why, and the rest is dropped.
    Withheld,
}

pub struct Response {
    status: StatusCode,
    inflater: Result<Option<Inflater>, Refusal>,
    form: Form,
    /// For what is held between chunks.
    held: Option<Lease>,
}

impl Response {
    /// With the changes that make the headers true of the body that the client will get.
    pub fn new(status: StatusCode, headers: &HeaderMap, limits: &Limits) -> (Self, HeaderMutation) {
        let (form, media_type) = match http::has_type(headers, EVENT_STREAM) {
            true => (Form::Events(Events::new(limits.bytes)), EVENT_STREAM),
            false => (Form::Whole(Vec::new()), JSON),
        };
        let mut changes = HeaderMutation::default();
        [CONTENT_LENGTH, CONTENT_ENCODING].iter().for_each(|name| changes.remove(name));
        if http::header(headers, CONTENT_TYPE) != Some(media_type) {
            changes.set(&CONTENT_TYPE, media_type.as_bytes());
        }
        (Self { status, inflater: Inflater::of(headers, limits.bytes), form, held: None }, changes)
    }

    /// What the client gets for this chunk.
    pub async fn chunk(
        &mut self,
        transit: &mut Transit,
        limits: &Limits,
        chunk: &[u8],
        is_last: bool,
    ) -> String {
        let mut sent = String::new();
        if let Err((_, cause)) = self.read(transit, limits, (chunk, is_last), &mut sent).await {
            note(format_args!("withheld a response of the server's: {cause}"));
            match std::mem::replace(&mut self.form, Form::Withheld) {
                Form::Whole(_) => sent = transit.withheld_body(&cause),
                Form::Events(_) => Event::default().write(transit.withhold(&cause), &mut sent),
                Form::Withheld => {}
            }
            self.held = None;
        }
        sent
    }

    async fn read(
        &mut self,
        transit: &mut Transit,
        limits: &Limits,
        (chunk, is_last): (&[u8], bool),
        sent: &mut String,
    ) -> Result<(), Refusal> {
        let pending = match &self.form {
            Form::Whole(body) => body.len(),
            Form::Events(events) => events.pending(),
            Form::Withheld => return Ok(()),
        };
        let inflater = self.inflater.as_mut().map_err(|refusal| refusal.clone())?;
        // Room is taken once, for the largest message: those who took it bit by bit could all wait for each other.
        if self.held.is_none() && (inflater.is_some() || pending > 4 * SMALL) {
            self.held = Some(limits.buffer(limits.bytes).await?);
        }
        let plain = inflater.as_mut().map(|inflater| inflater.expand(chunk, is_last)).transpose()?;
        let mut chunk = plain.as_deref().unwrap_or(chunk);
        let pending = match &mut self.form {
            Form::Whole(_) if pending + chunk.len() > limits.bytes => {
                return Err(http::too_large(limits.bytes));
            }
            Form::Whole(body) => {
                if !is_last || pending > 0 {
                    body.extend_from_slice(chunk);
                    chunk = body;
                }
                if is_last && !chunk.is_empty() && self.status != StatusCode::ACCEPTED {
                    let _work = limits.work(Cost::of(chunk)).await?;
                    *sent = yielding_thread(chunk.len(), transit.release_body(self.status, chunk)).await;
                }
                chunk.len()
            }
            Form::Events(events) => {
                while let Some(event) =
                    events.next(&mut chunk).map_err(|TooLarge| http::too_large(limits.bytes))?
                {
                    let messages = release(transit, limits, &event).await?;
                    event.write(messages, sent);
                }
                events.pending()
            }
            Form::Withheld => 0,
        };
        self.held.take_if(|_| pending <= SMALL);
        Ok(())
    }
}

async fn release(transit: &mut Transit, limits: &Limits, event: &Event) -> Result<Vec<String>, Refusal> {
    if event.data.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    if event.is_no_message {
        note("withheld an event of the server's: Streamable HTTP has only those of the type `message`");
        return Ok(Vec::new());
    }
    let _work = limits.work(Cost::of(&event.data)).await?;
    Ok(yielding_thread(event.data.len(), transit.release(&event.data)).await.unwrap_or_else(|cause| {
        note(format_args!("withheld a message of the server's: {cause}"));
        let may_answer = gatewright_mcp::message::may_be_response(&event.data);
        if may_answer { transit.withhold(cause) } else { Vec::new() }
    }))
}
