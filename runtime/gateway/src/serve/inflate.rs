//! Expands a compressed body as it comes, up to a limit.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use hyper::header::CONTENT_ENCODING;
use hyper::{HeaderMap, StatusCode};

use crate::Limits;
use crate::budget::Lease;
use crate::http::{self, Refusal};

pub enum Inflater {
    Gzip(Box<MultiGzDecoder<Bounded>>),
    Deflate(Box<ZlibDecoder<Bounded>>),
}

pub struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Inflater {
    /// None if the body is not compressed.
    pub fn of(headers: &HeaderMap, limit: usize) -> Result<Option<Self>, Refusal> {
        let names = headers.get_all(CONTENT_ENCODING).iter().map(|name| name.as_bytes().to_ascii_lowercase());
        let names: Vec<_> = names.filter(|name| name != b"identity").collect();
        let output = Bounded { bytes: Vec::new(), limit };
        match &names[..] {
            [] => Ok(None),
            [name] if name == b"gzip" || name == b"x-gzip" => {
                Ok(Some(Self::Gzip(MultiGzDecoder::new(output).into())))
            }
            [name] if name == b"deflate" => Ok(Some(Self::Deflate(ZlibDecoder::new(output).into()))),
            _ => Err((
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "its encoding is neither gzip nor deflate".to_owned(),
            )),
        }
    }

    /// A request's body expanded, with its part of the budget, if it is compressed.
    pub async fn whole(
        headers: &HeaderMap,
        body: &[u8],
        limits: &Limits,
    ) -> Result<Option<(Vec<u8>, Lease)>, Refusal> {
        let Some(mut inflater) = Self::of(headers, limits.bytes)? else { return Ok(None) };
        let room = limits.buffer(limits.bytes).await?;
        Ok(Some((inflater.expand(body, true)?, room)))
    }

    pub fn expand(&mut self, chunk: &[u8], is_last: bool) -> Result<Vec<u8>, Refusal> {
        let (written, output) = match self {
            Self::Gzip(decoder) => {
                let written = decoder.write_all(chunk);
                (
                    written.and_then(|()| if is_last { decoder.try_finish() } else { decoder.flush() }),
                    decoder.get_mut(),
                )
            }
            Self::Deflate(decoder) => {
                (decoder.write_all(chunk).and_then(|()| decoder.flush()), decoder.get_mut())
            }
        };
        match written {
            Ok(()) => Ok(std::mem::take(&mut output.bytes)),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(http::too_large(output.limit)),
            Err(_) => Err((StatusCode::BAD_REQUEST, "it is not compressed as its header says".to_owned())),
        }
    }
}
