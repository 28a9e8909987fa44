//! An operation that gives values as they come.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, oneshot};

use crate::connection::{Connection, Response};
use crate::frame::{Frame, Params};
use crate::remote::{Remote, Request, received};
use crate::{CodeError, Result};

/// The bridge sends no more of a stream than this until some of it has been read.
pub(crate) const WINDOW_BYTES: usize = 1 << 20;

/// The values of a stream. Dropping it interrupts a run that has not ended.
pub struct Receiver<T> {
    request: Request,
    /// Each with the size of its frame.
    values: mpsc::UnboundedReceiver<(T, usize)>,
    read_bytes: usize,
}

/// Says how a stream ended. Await it once its [`Receiver`] has given `None`.
#[must_use = "a stream that fails just ends, and only its handle has the error"]
pub struct StreamHandle {
    connection: Arc<Connection>,
    id: u64,
    response: Response,
}

impl Remote {
    pub async fn stream<T>(self: &Arc<Self>, operation: &str, params: Params) -> Result<(Receiver<T>, StreamHandle)>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let (sender, values) = mpsc::unbounded_channel();
        let (start, started) = oneshot::channel();
        let mut start = Some(start);
        let sink = move |frame: Frame| {
            // The first frame says that the stream has begun.
            let _ = match start.take() {
                Some(start) => start.send(()).ok(),
                None => sender.send((frame.value()?, frame.size)).ok(),
            };
            Ok(())
        };
        let (request, response) = self.request(operation, params, Some(Box::new(sink)))?;
        let mut handle = StreamHandle { connection: self.connection.clone(), id: request.id, response };
        if started.await.is_err() {
            return Err((&mut handle).await.err().unwrap_or_else(CodeError::closed));
        }
        Ok((Receiver { request, values, read_bytes: 0 }, handle))
    }
}

impl<T> Receiver<T> {
    /// Waits for the next value, and gives `None` at the end. It is cancel safe.
    pub async fn recv(&mut self) -> Option<T> {
        poll_fn(|context| self.poll_recv(context)).await
    }

    fn poll_recv(&mut self, context: &mut Context<'_>) -> Poll<Option<T>> {
        let Some((value, size)) = ready!(self.values.poll_recv(context)) else { return Poll::Ready(None) };
        self.read_bytes += size;
        if self.read_bytes >= WINDOW_BYTES / 4 {
            let bytes = std::mem::take(&mut self.read_bytes);
            let credit = Params::default().with("request_id", self.request.id).with("bytes", bytes);
            let _ = self.request.remote.connection.notify("stream_credit", credit);
        }
        Poll::Ready(Some(value))
    }
}

impl<T> futures_core::Stream for Receiver<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        self.get_mut().poll_recv(context)
    }
}

impl StreamHandle {
    /// Ends the stream with `CANCELLED`, and interrupts a run that has not ended.
    pub fn abort(&self) {
        self.connection.abandon(self.id, CodeError::cancelled());
    }
}

impl Future for StreamHandle {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.response).poll(context).map(|response| received(response.ok()).map(drop))
    }
}

impl<T> std::fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Receiver").field(&self.request.id).finish()
    }
}

impl std::fmt::Debug for StreamHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("StreamHandle").field(&self.id).finish()
    }
}
