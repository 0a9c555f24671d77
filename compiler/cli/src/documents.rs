//! Splits a stream into JSON documents, whether they stand one on a line or are spread over many.

use std::io::{BufRead, BufReader, Read};

use gatewright_eval::json::{MAX_BYTES, MAX_DEPTH};

pub struct Documents<R> {
    reader: BufReader<R>,
    /// The lines that have been read, and how much of them earlier documents took.
    buffer: Vec<u8>,
    taken: usize,
    /// The line and column at which the buffer's untaken part begins, counted from 0.
    place: (usize, usize),
}

impl<R: Read> Documents<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(1 << 18, reader),
            buffer: Vec::new(),
            taken: 0,
            place: (0, 0),
        }
    }

    /// Whether the next read may have to wait.
    pub fn is_drained(&self) -> bool {
        self.reader.buffer().is_empty()
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.taken..]
    }

    /// Reads another line, or as much of it as one document may have.
    fn read_line(&mut self) -> std::io::Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.taken));
        let room = (MAX_BYTES + 2).saturating_sub(self.buffer.len());
        Ok(self.reader.by_ref().take(room as u64).read_until(b'\n', &mut self.buffer)? > 0)
    }

    fn place_after(&self, length: usize) -> (usize, usize) {
        let passed = &self.rest()[..length.min(self.rest().len())];
        match passed.iter().rposition(|&byte| byte == b'\n') {
            Some(last) => {
                (self.place.0 + passed.iter().filter(|&&byte| byte == b'\n').count(), passed.len() - last - 1)
            }
            None => (self.place.0, self.place.1 + passed.len()),
        }
    }

    fn take(&mut self, length: usize) {
        self.place = self.place_after(length);
        self.taken += length;
    }

    /// Gives the next document to `read`. Its error comes back with the line and column, from 1.
    pub fn next<T>(
        &mut self,
        read: impl Fn(&[u8]) -> Result<T, gatewright_eval::InputError>,
    ) -> anyhow::Result<Option<T>> {
        let mut is_new_line = false;
        loop {
            let mark = if self.rest().starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            self.take(mark + self.rest()[mark..].iter().take_while(|byte| b" \t\r\n".contains(byte)).count());
            if !self.rest().is_empty() {
                break;
            }
            is_new_line = self.read_line()?;
            if !is_new_line {
                return Ok(None);
            }
        }
        // Most documents are a line, and the parser finds that out sooner than a search for their end.
        if is_new_line
            && self.rest().ends_with(b"\n")
            && let Ok(result) = read(self.rest().trim_ascii_end())
        {
            (self.taken, self.place) = (self.buffer.len(), (self.place.0 + 1, 0));
            return Ok(Some(result));
        }
        let length = self.measure()?;
        let result = read(&self.rest()[..length]).map_err(|error| {
            let (line, column) = self.place_after(error.offset);
            anyhow::anyhow!("standard input, line {}, column {}: {}", line + 1, column + 1, error.cause)
        })?;
        self.take(length);
        Ok(Some(result))
    }

    /// The length of the next document, or of enough to show what is wrong with it.
    fn measure(&mut self) -> std::io::Result<usize> {
        let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
        let mut length = 0;
        loop {
            for &byte in &self.rest()[length..] {
                length += 1;
                match byte {
                    b'\n' if in_string => return Ok(length),
                    _ if is_escaped => is_escaped = false,
                    b'\\' => is_escaped = in_string,
                    b'"' => in_string = !in_string,
                    _ if in_string => {}
                    b'{' | b'[' if depth == MAX_DEPTH => return Ok(length),
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' | b'\n' if depth == usize::from(byte != b'\n') => return Ok(length),
                    b'}' | b']' => depth = depth.saturating_sub(1),
                    _ => {}
                }
            }
            if !self.read_line()? {
                return Ok(length);
            }
        }
    }
}
