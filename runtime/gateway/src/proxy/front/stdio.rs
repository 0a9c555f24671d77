//! Serves the one client that started the proxy.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use gatewright_eval::json::Document;
use gatewright_mcp::message::INVALID_REQUEST;
use hyper::StatusCode;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::STOPPING;
use crate::enforce::{Answer, Caller};
use crate::http::DRAIN_TIME;
use crate::proxy::call::{Outgoing, QUEUE};
use crate::proxy::connection::{Connection, Entrance};
use crate::proxy::from_client::{Arrival, unparsable};
use crate::proxy::lines::Lines;

/// A client that signals the proxy kills it soon after.
const TIME_AFTER_SIGNAL: Duration = Duration::from_secs(1);

pub async fn run(entrance: Entrance, caller: Caller) -> Result<()> {
    let proxy = &entrance.proxy;
    let mut stop = std::pin::pin!(crate::stop_signal()?);
    let (sink, mut outgoing) = mpsc::channel::<Outgoing>(QUEUE);
    let arrival = Arrival { caller: Arc::new(caller), headers: None, sink };
    let connection = Connection::open(&entrance, arrival.caller.clone(), Some(arrival.sink.clone()))?;
    let writing = tokio::spawn(async move {
        let mut stdout = stdout();
        while let Some(Outgoing { text, lease: _lease, .. }) = outgoing.recv().await {
            if !text.is_empty() {
                stdout.write_all((text + "\n").as_bytes()).await?;
                stdout.flush().await?;
            }
        }
        std::io::Result::Ok(())
    });
    let reading = async {
        let mut lines = Lines::new(stdin(), proxy.limits.bytes, &proxy.limits.budget.requests);
        while let Some(line) = lines.next().await {
            let refusal = match line.as_ref().map(|line| Document::parse(&line.bytes)) {
                Ok(Ok(document)) => {
                    connection.accept(document.root(), &arrival).await;
                    continue;
                }
                Ok(Err(error)) => unparsable(&error),
                Err(_) => {
                    Answer::refused(StatusCode::PAYLOAD_TOO_LARGE, INVALID_REQUEST, &proxy.limits.too_large())
                }
            };
            arrival.refuse_in_turn(proxy, &connection.id, None, refusal).await;
        }
        connection.delivered().await;
        _ = timeout(DRAIN_TIME, connection.drained()).await;
    };
    let mut failure = None;
    tokio::select! {
        biased;
        () = connection.ended() => failure = connection.ending(),
        () = reading => {}
        () = arrival.sink.closed() => {}
        () = &mut stop => drop(timeout(TIME_AFTER_SIGNAL, connection.drained()).await),
    }
    connection.end(STOPPING);
    drop(arrival);
    _ = timeout(proxy.limits.patience, writing).await;
    match failure {
        Some(cause) => bail!(cause),
        None => Ok(()),
    }
}

// Tokio's own standard streams pass each read and write to another thread, which would cost more than
// the policy does. Pipes and sockets, which is what clients use, need none.

fn stdin() -> Box<dyn AsyncRead + Send + Unpin> {
    let stdin = std::io::stdin();
    match (stdin.as_fd().try_clone_to_owned().and_then(pipe::Receiver::from_owned_fd), socket(stdin.as_fd()))
    {
        (Ok(pipe), _) => Box::new(pipe),
        (_, Some(socket)) => Box::new(socket),
        _ => Box::new(tokio::io::stdin()),
    }
}

fn stdout() -> Box<dyn AsyncWrite + Send + Unpin> {
    let stdout = std::io::stdout();
    match (stdout.as_fd().try_clone_to_owned().and_then(pipe::Sender::from_owned_fd), socket(stdout.as_fd()))
    {
        (Ok(pipe), _) => Box::new(pipe),
        (_, Some(socket)) => Box::new(socket),
        _ => Box::new(tokio::io::stdout()),
    }
}

fn socket(stream: BorrowedFd) -> Option<UnixStream> {
    let file = std::fs::File::from(stream.try_clone_to_owned().ok()?);
    file.metadata().ok().filter(|metadata| metadata.file_type().is_socket())?;
    let socket = std::os::unix::net::UnixStream::from(std::os::fd::OwnedFd::from(file));
    socket.set_nonblocking(true).ok()?;
    UnixStream::from_std(socket).ok()
}
