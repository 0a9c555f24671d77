//! Reads a stream of server-sent events, and writes it again with other messages.

use gatewright_mcp::message::one_line;

use crate::proxy::Splitter;

#[derive(Default)]
pub struct Event {
    /// The lines that let a client resume the stream or keep it open, as they are sent on.
    kept: String,
    pub data: Vec<u8>,
    /// MCP has no other kind of event.
    pub is_no_message: bool,
}

pub struct Events {
    splitter: Splitter,
    limit: usize,
    event: Event,
}

pub struct TooLarge;

impl Events {
    pub fn new(limit: usize) -> Self {
        Self { splitter: Splitter::new(limit + "data: \r".len()), limit, event: Event::default() }
    }

    /// How much it holds of an event that has not ended.
    pub fn pending(&self) -> usize {
        self.splitter.pending() + self.event.data.len()
    }

    /// Takes bytes off `chunk` until an event ends or none are left.
    pub fn next(&mut self, chunk: &mut &[u8]) -> Result<Option<Event>, TooLarge> {
        while let Some(line) = self.splitter.next(chunk) {
            let line = line.map_err(|_| TooLarge)?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            if line.is_empty() {
                return Ok(Some(std::mem::take(&mut self.event)));
            }
            let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
            let value = value.get(1..).unwrap_or_default().trim_ascii();
            let Event { kept, data, is_no_message } = &mut self.event;
            match name {
                b"data" => {
                    data.extend_from_slice(value);
                    data.push(b'\n');
                }
                b"event" => *is_no_message = !matches!(value, b"message" | b""),
                // A lone carriage return would start a line that nobody has judged.
                b"id" | b"retry" if !value.contains(&b'\r') => {
                    kept.extend([&*String::from_utf8_lossy(line), "\n"]);
                }
                // A comment keeps a connection open, and its text is nobody's business.
                b"" if kept.is_empty() => kept.push_str(":\n"),
                _ => {}
            }
            if kept.len() + data.len() > self.limit + 1 {
                return Err(TooLarge);
            }
        }
        Ok(None)
    }
}

impl Event {
    /// Writes the event with `messages` in place of its data. Its id comes last, once all of them are out.
    pub fn write(self, messages: Vec<String>, stream: &mut String) {
        let count = messages.len();
        for (index, message) in messages.into_iter().enumerate() {
            let kept = if index + 1 == count { &*self.kept } else { "" };
            stream.extend(["event: message\n", kept, "data: ", &one_line(message), "\n\n"]);
        }
        if count == 0 && !self.kept.is_empty() {
            // Some clients note an id only if its event has data, even if that is empty.
            stream.extend([&*self.kept, if self.data.is_empty() { "\n" } else { "data: \n\n" }]);
        }
    }
}
