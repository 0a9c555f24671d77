//! Writes lines on a thread of its own, so that a slow reader costs lines and never stalls a call.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use gatewright_eval::json::quote;
use prometheus_client::metrics::counter::Counter;

use crate::locked;

/// Lines are dropped while this much is waiting.
const MAX_WAITING_BYTES: usize = 4 << 20;
/// Under load, lines gather for this long. So a call need not wake the writer, and many share one write.
const GATHERING: Duration = Duration::from_millis(5);
/// A longer name is left out. Cut short, it could end in half an identifier, which no class would find.
const MAX_NAME_BYTES: usize = 256;
const REMEMBERED_NAMES: usize = 1024;

static STANDARD_ERROR: OnceLock<Arc<Output>> = OnceLock::new();

pub type Mask = Arc<dyn Fn(&str) -> String + Send + Sync>;

pub enum Line {
    Text(String),
    Json {
        time: SystemTime,
        /// The members that are safe as they are, as JSON text.
        members: String,
        /// The keys whose values a client chose.
        names: [Option<(&'static str, String)>; 2],
    },
}

impl Line {
    pub fn json(members: String, names: [(&'static str, Option<&str>); 2]) -> Self {
        let kept = |name: &str| if name.len() > MAX_NAME_BYTES { "(too long)" } else { name }.to_owned();
        Self::Json {
            time: SystemTime::now(),
            members,
            names: names.map(|(key, name)| Some((key, kept(name?)))),
        }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::Json { members, names, .. } => {
                    members.capacity() + names.iter().flatten().map(|(_, name)| name.len()).sum::<usize>()
                }
            }
    }
}

/// Tells the operator. Standard output may be carrying the protocol.
pub fn note(message: impl std::fmt::Display) {
    let text = format!("gatewright: {message}\n");
    match STANDARD_ERROR.get() {
        Some(output) => output.push(Line::Text(text)),
        None => _ = std::io::stderr().write_all(text.as_bytes()),
    }
}

pub fn standard_error() -> Result<Arc<Output>> {
    if let Some(output) = STANDARD_ERROR.get() {
        return Ok(output.clone());
    }
    // A handle of its own holds no lock that others would wait for.
    let output = Output::start(std::io::stderr().as_fd().try_clone_to_owned()?.into(), None)?;
    Ok(STANDARD_ERROR.get_or_init(|| output).clone())
}

#[derive(Default)]
struct Queue {
    lines: Vec<Line>,
    bytes: usize,
    /// Since the last line that said so.
    dropped: u64,
    new_mask: Option<Mask>,
    /// Whether the writer has written all, and waits to be woken.
    is_idle: bool,
}

#[derive(Default)]
pub struct Output {
    queue: Mutex<Queue>,
    changed: Condvar,
    pub lost: Counter,
}

fn append_to(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

impl Output {
    pub fn to_file(path: PathBuf) -> Result<Arc<Self>> {
        let file = append_to(&path).with_context(|| format!("cannot write to {}", path.display()))?;
        Self::start(file, Some(path))
    }

    fn start(file: File, path: Option<PathBuf>) -> Result<Arc<Self>> {
        let output = Arc::new(Self::default());
        let writer = Writer { file, path, mask: None, masked: HashMap::new(), is_mid_line: false };
        let own = output.clone();
        std::thread::Builder::new().name("lines".into()).spawn(move || own.write_for_ever(writer))?;
        Ok(output)
    }

    pub fn mask_with(&self, mask: Mask) {
        locked(&self.queue).new_mask = Some(mask);
    }

    pub fn push(&self, line: Line) {
        let mut queue = locked(&self.queue);
        if queue.bytes > MAX_WAITING_BYTES {
            queue.dropped += 1;
            self.lost.inc();
            return;
        }
        queue.bytes += line.bytes();
        queue.lines.push(line);
        if std::mem::take(&mut queue.is_idle) {
            self.changed.notify_all();
        }
    }

    pub fn flush(&self, patience: Duration) {
        drop(self.changed.wait_timeout_while(locked(&self.queue), patience, |queue| !queue.is_idle));
    }

    fn write_for_ever(&self, mut writer: Writer) {
        let (mut lines, mut text) = (Vec::new(), String::new());
        loop {
            let mut queue = locked(&self.queue);
            if queue.lines.is_empty() {
                queue.is_idle = true;
                self.changed.notify_all();
                queue =
                    self.changed.wait_while(queue, |own| own.is_idle).unwrap_or_else(PoisonError::into_inner);
            }
            std::mem::swap(&mut lines, &mut queue.lines);
            let (dropped, new_mask) = (std::mem::take(&mut queue.dropped), queue.new_mask.take());
            queue.bytes = 0;
            drop(queue);

            if new_mask.is_some() {
                (writer.mask, writer.masked) = (new_mask, HashMap::new());
            }
            let count = lines.len() as u64;
            if dropped > 0 {
                lines.push(Line::json(format!(r#""event":"lines_lost","count":{dropped}"#), [("", None); 2]));
            }
            text.clear();
            text.extend(writer.is_mid_line.then_some('\n'));
            lines.drain(..).for_each(|line| writer.format(line, &mut text));
            if !writer.write(text.as_bytes()) {
                self.lost.inc_by(count);
                locked(&self.queue).dropped += count + dropped;
            }
            std::thread::sleep(GATHERING);
        }
    }
}

struct Writer {
    file: File,
    path: Option<PathBuf>,
    mask: Option<Mask>,
    /// Names, and their masked forms as JSON. The same few come again and again.
    masked: HashMap<String, String>,
    /// Whether a failed write has left half a line.
    is_mid_line: bool,
}

impl Writer {
    fn format(&mut self, line: Line, out: &mut String) {
        let (time, members, names) = match line {
            Line::Text(text) => return out.push_str(&text),
            Line::Json { time, members, names } => (time, members, names),
        };
        _ = write!(out, r#"{{"time":"{}",{members}"#, humantime::format_rfc3339_millis(time));
        if self.masked.len() > REMEMBERED_NAMES {
            self.masked.clear();
        }
        for ((key, name), mask) in names.into_iter().flatten().zip(self.mask.iter().cycle()) {
            out.extend([
                ",\"",
                key,
                "\":",
                self.masked.entry(name).or_insert_with_key(|name| quote(&mask(name))),
            ]);
        }
        out.push_str("}\n");
    }

    /// Tells whether all was written.
    fn write(&mut self, mut bytes: &[u8]) -> bool {
        // A file that was rotated is started again under its name.
        let inode = |metadata: std::io::Result<std::fs::Metadata>| metadata.ok().map(|own| own.ino());
        let moved = self.path.as_ref().filter(|path| inode(path.metadata()) != inode(self.file.metadata()));
        if let Some(Ok(file)) = moved.map(|path| append_to(path)) {
            self.file = file;
        }
        while !bytes.is_empty() {
            match self.file.write(bytes) {
                Ok(count @ 1..) => (self.is_mid_line, bytes) = (bytes[count - 1] != b'\n', &bytes[count..]),
                // A parent may have made the pipe non-blocking.
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => std::thread::sleep(GATHERING),
                _ => return false,
            }
        }
        true
    }
}
