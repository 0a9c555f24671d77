//! Accepts connections, within the limits, and answers their requests.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;

use super::Limits;
use super::tls::Tls;
use crate::budget::SMALL;

/// How long a stopping server waits for the requests that it has begun.
pub const DRAIN_TIME: Duration = Duration::from_secs(20);
const HTTP1: &[u8] = b"http/1.1";
const HTTP2: &[u8] = b"h2";
/// How a client of HTTP/2 begins, where no TLS handshake has told.
const HTTP2_PREFACE: [u8; 3] = *b"PRI";
/// Envoy holds a stream for each open request, and opens another connection when it has this many.
const STREAMS: u32 = 256;

pub struct Listener {
    tcp: TcpListener,
    tls: Option<Tls>,
    speaks_http2: bool,
}

impl From<TcpListener> for Listener {
    fn from(tcp: TcpListener) -> Self {
        Self { tcp, tls: None, speaks_http2: false }
    }
}

impl Listener {
    pub fn secured(self, tls: Option<Tls>) -> Self {
        Self { tls, ..self }
    }

    pub fn with_http2(self) -> Self {
        Self { speaks_http2: true, ..self }
    }

    pub fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.tcp.local_addr()
    }

    pub fn url(&self) -> std::io::Result<String> {
        Ok(format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.local_addr()?))
    }
}

/// Listens, and tells whether only this machine can connect.
pub async fn bind(address: &str) -> Result<(Listener, bool)> {
    // OPA's users write `:8181` for every interface.
    let full = if address.starts_with(':') { format!("0.0.0.0{address}") } else { address.to_owned() };
    let listener = TcpListener::bind(full).await.with_context(|| format!("cannot listen on {address}"))?;
    let is_loopback = listener.local_addr()?.ip().to_canonical().is_loopback();
    Ok((listener.into(), is_loopback))
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// What all of a listener's connections share.
struct Protocols {
    tls: Option<TlsAcceptor>,
    http1: http1::Builder,
    http2: Option<http2::Builder<TokioExecutor>>,
    patience: Duration,
}

impl Protocols {
    fn new(tls: Option<Tls>, speaks_http2: bool, patience: Duration) -> Self {
        let mut http1 = http1::Builder::new();
        http1.timer(TokioTimer::new()).header_read_timeout(patience);
        // Without `writev`, each connection would keep a buffer as large as its largest response.
        http1.max_buf_size(SMALL).writev(true);
        let mut http2 = http2::Builder::new(TokioExecutor::new());
        http2.timer(TokioTimer::new()).keep_alive_interval(6 * patience).keep_alive_timeout(patience);
        http2.max_concurrent_streams(STREAMS).max_header_list_size(SMALL as u32);
        // A stream that waits for memory leaves its window unread, and must not stall the others.
        let window = 2 * SMALL as u32;
        http2.initial_stream_window_size(window).initial_connection_window_size(STREAMS * window);
        let offered: &[_] = if speaks_http2 { &[HTTP2, HTTP1] } else { &[HTTP1] };
        Self {
            tls: tls.map(|tls| tls.acceptor(offered)),
            http1,
            http2: speaks_http2.then_some(http2),
            patience,
        }
    }

    /// The connection once it is secured, and whether its client speaks HTTP/2.
    async fn greet(&self, tcp: TcpStream) -> std::io::Result<(Box<dyn Stream>, bool)> {
        _ = tcp.set_nodelay(true);
        let mut start = [0; HTTP2_PREFACE.len()];
        if self.tls.is_none() && self.http2.is_some() {
            tcp.peek(&mut start).await?;
        }
        let mut stream = TimeoutWriter::new(tcp);
        stream.set_timeout(Some(self.patience));
        let Some(tls) = &self.tls else { return Ok((Box::new(Box::pin(stream)), start == HTTP2_PREFACE)) };
        let stream = tls.accept(Box::pin(stream)).await?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(HTTP2);
        Ok((Box::new(stream), is_http2))
    }
}

/// Answers requests until `stop`, and then those that have begun.
pub async fn serve<B, F>(
    listener: impl Into<Listener>,
    limits: &Limits,
    stop: impl Future<Output = ()>,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    F: Future<Output = Response<B>> + Send + 'static,
{
    let Listener { tcp, tls, speaks_http2 } = listener.into();
    let protocols = Arc::new(Protocols::new(tls, speaks_http2, limits.patience));
    let (places, open) = (Arc::new(Semaphore::new(limits.connections)), GracefulShutdown::new());
    let (is_accepting, stopped) = tokio::sync::watch::channel(());
    let accept = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = tcp.accept().await else {
                // Out of file descriptors, most likely: let some connections end.
                sleep(Duration::from_millis(20)).await;
                continue;
            };
            let (answer, protocols, watcher) = (answer.clone(), protocols.clone(), open.watcher());
            let service = hyper::service::service_fn(move |request| {
                let response = answer(request);
                async { Ok::<_, Infallible>(response.await) }
            });
            let mut stopped = stopped.clone();
            tokio::spawn(async move {
                let (stream, is_http2) = tokio::select! {
                    greeted = timeout(protocols.patience, protocols.greet(stream)) => match greeted {
                        Ok(Ok((stream, is_http2))) => (TokioIo::new(stream), is_http2),
                        _ => return,
                    },
                    _ = stopped.changed() => return,
                };
                _ = match protocols.http2.as_ref().filter(|_| is_http2) {
                    Some(http2) => watcher.watch(http2.serve_connection(stream, service)).await,
                    None => watcher.watch(protocols.http1.serve_connection(stream, service)).await,
                };
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop((tcp, is_accepting));
    _ = timeout(DRAIN_TIME, open.shutdown()).await;
}
