//! Splits a stream into lines of bounded length.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// Reported as soon as a line passes the limit. The rest of that line is skipped.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

pub type Line = Result<Vec<u8>, TooLong>;

pub struct Splitter {
    limit: usize,
    partial: Vec<u8>,
    is_skipping: bool,
}

impl Splitter {
    pub fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new(), is_skipping: false }
    }

    /// Takes bytes off `chunk` until a line ends or none are left.
    pub fn next(&mut self, chunk: &mut &[u8]) -> Option<Line> {
        while !chunk.is_empty() {
            let end = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            *chunk = &chunk[end.map_or(chunk.len(), |end| end + 1)..];
            if self.is_skipping {
                self.is_skipping = end.is_none();
            } else if self.partial.len() + piece.len() > self.limit {
                (self.partial, self.is_skipping) = (Vec::new(), end.is_none());
                return Some(Err(TooLong));
            } else {
                self.partial.extend_from_slice(piece);
                if end.is_some() {
                    self.partial.pop_if(|last| *last == b'\r');
                    return Some(Ok(std::mem::take(&mut self.partial)));
                }
            }
        }
        None
    }
}

pub struct Lines<R> {
    reader: BufReader<R>,
    splitter: Splitter,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(1 << 16, reader), splitter: Splitter::new(limit) }
    }

    /// The next line that is not blank.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let mut chunk = self.reader.fill_buf().await.unwrap_or_default();
            let length = chunk.len();
            if length == 0 {
                let last = std::mem::take(&mut self.splitter.partial);
                return (!last.trim_ascii().is_empty()).then_some(Ok(last));
            }
            let line = self.splitter.next(&mut chunk);
            let used = length - chunk.len();
            self.reader.consume(used);
            if line.as_ref().is_some_and(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()))
            {
                return line;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_chunks_end() {
        let stream = b"ab\r\n\nabcdefghijk\ncd\n";
        for size in 1..=stream.len() {
            let (mut splitter, mut lines) = (Splitter::new(4), Vec::new());
            for mut chunk in stream.chunks(size) {
                lines.extend(std::iter::from_fn(|| splitter.next(&mut chunk)));
            }
            assert_eq!(lines, [Ok(b"ab".to_vec()), Ok(Vec::new()), Err(TooLong), Ok(b"cd".to_vec())]);
        }
    }
}
