//! Files of JSON lines, in which each line's last member seals the bytes before it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::IgnoredAny;

/// `record` as one line, with one more member: `name`, holding the seal of all that precedes it.
pub fn sealed<S: AsRef<[u8]>>(
    record: &impl Serialize,
    name: &str,
    seal: impl FnOnce(&[u8]) -> S,
) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.pop();
    // Embedded JSON keeps its spacing, which may hold line breaks.
    line.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    let ending = format!(r#","{name}":"{}"}}"#, hex::encode(seal(&line)));
    line.extend(ending.bytes());
    Ok(line)
}

/// The sealed bytes and their seal, which has one spelling only.
pub fn unsealed<'l>(line: &'l [u8], name: &str) -> Option<(&'l [u8], Vec<u8>)> {
    let line = str::from_utf8(line).ok()?.strip_suffix("\"}")?;
    let (rest, digits) = line.rsplit_once('"')?;
    let body = rest.strip_suffix("\":")?.strip_suffix(name)?.strip_suffix(",\"")?;
    let seal = hex::decode(digits).ok().filter(|seal| hex::encode(seal) == digits)?;
    Some((body.as_bytes(), seal))
}

/// Yields the finished lines of a file, without their line breaks.
pub struct Lines {
    reader: BufReader<File>,
    /// The bytes in the lines so far.
    pub length: u64,
    /// What follows the last line break, once the end is reached.
    pub tail: Vec<u8>,
}

impl Lines {
    pub fn open(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        ensure!(path.is_file(), "{} is missing, or is not a regular file", path.display());
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { reader: BufReader::with_capacity(1 << 16, file), length: 0, tail: Vec::new() })
    }

    /// Whether an interrupted write explains the tail. A power cut can leave zeros after it.
    pub fn tail_is_torn_write(&self) -> bool {
        let written = self.tail.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        match serde_json::from_slice::<IgnoredAny>(&self.tail[..written]) {
            Ok(_) => self.tail.ends_with(b"}"),
            Err(error) => error.is_eof(),
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = Vec::new();
        if let Err(error) = self.reader.read_until(b'\n', &mut line) {
            return Some(Err(error.into()));
        }
        if line.pop_if(|last| *last == b'\n').is_none() {
            self.tail.append(&mut line);
            return None;
        }
        self.length += line.len() as u64 + 1;
        Some(Ok(line))
    }
}
