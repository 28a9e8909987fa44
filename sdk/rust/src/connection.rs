//! The requests and callbacks that are open on one bridge.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use tokio::sync::{oneshot, watch};
use tokio::task::AbortHandle;

use crate::callback::{Call, CallbackResult, Handler, describe};
use crate::frame::{Frame, Params};
use crate::process::Signal;
use crate::stream::WINDOW_BYTES;
use crate::{CodeError, ErrorCode, Result};

/// Takes each frame of a stream. An error ends the stream.
pub(crate) type Sink = Box<dyn FnMut(Frame) -> Result<()> + Send>;
pub(crate) type Response = oneshot::Receiver<Result<Frame>>;

struct Pending {
    response: oneshot::Sender<Result<Frame>>,
    sink: Option<Sink>,
}

/// A handler may own a session, which sends a request when it is dropped. So none is dropped under the lock.
struct Open {
    outbox: mpsc::Sender<Vec<u8>>,
    pending: HashMap<u64, Pending>,
    handlers: HashMap<String, Handler>,
    running: HashMap<u64, AbortHandle>,
}

pub(crate) struct Connection {
    pub pid: u32,
    ids: AtomicU64,
    /// Once it has ended, the error that every call gets.
    state: Mutex<Result<Open>>,
    supervisor: mpsc::Sender<Signal>,
    exited: watch::Receiver<()>,
}

impl Connection {
    pub fn new(
        pid: u32,
        outbox: mpsc::Sender<Vec<u8>>,
        supervisor: mpsc::Sender<Signal>,
        exited: watch::Receiver<()>,
    ) -> Self {
        let open = Open { outbox, pending: HashMap::new(), handlers: HashMap::new(), running: HashMap::new() };
        Self { pid, ids: AtomicU64::new(1), state: Mutex::new(Ok(open)), supervisor, exited }
    }

    pub fn request(&self, operation: &str, params: Params, sink: Option<Sink>) -> Result<(u64, Response)> {
        let id = self.ids.fetch_add(1, Ordering::Relaxed);
        let (response, receiver) = oneshot::channel();
        self.send(id, operation, params, Some(Pending { response, sink }))?;
        Ok((id, receiver))
    }

    /// Sends a control, which gets no response.
    pub fn notify(&self, operation: &str, params: Params) -> Result<()> {
        self.send(0, operation, params, None)
    }

    /// Ends a request with `error`, if it is still open, and has the bridge stop its work.
    pub fn abandon(&self, id: u64, error: CodeError) {
        if let Some(pending) = self.take(|open| open.pending.remove(&id)) {
            let _ = self.notify("request_cancel", Params::default().with("request_id", id));
            let _ = pending.response.send(Err(error));
        }
    }

    /// Fails all that is open and all that follows, and closes the bridge's input.
    pub fn end(&self, error: CodeError) {
        let mut state = self.lock();
        if state.is_err() {
            return;
        }
        let ended = std::mem::replace(&mut *state, Err(error.clone()));
        drop(state);
        let _ = self.supervisor.send(Signal::Ended);
        if let Ok(open) = ended {
            open.running.values().for_each(AbortHandle::abort);
            for pending in open.pending.into_values() {
                let _ = pending.response.send(Err(error.clone()));
            }
        }
    }

    /// Ends the connection, and waits for the bridge to end all that it started.
    pub async fn close(&self) {
        self.end(CodeError::closed());
        let _ = self.exited.clone().changed().await;
    }

    /// Hands a frame to whoever waits for it. An error ends the connection.
    pub fn dispatch(self: &Arc<Self>, mut frame: Frame) -> Result<()> {
        let id = frame.id;
        match (frame.kind.as_str(), frame.callback.take()) {
            ("response", _) if id == 0 => return frame.error.map_or(Ok(()), Err),
            ("response", _) => {
                if let Some(pending) = self.take(|open| open.pending.remove(&id)) {
                    let _ = pending.response.send(frame.error.take().map_or(Ok(frame), Err));
                }
            }
            ("started" | "event" | "item", _) => {
                if let Some(Err(error)) = self.take(|open| Some(open.pending.get_mut(&id)?.sink.as_mut()?(frame))) {
                    self.abandon(id, error);
                }
            }
            ("callback", Some(call)) => self.start_callback(call),
            ("callback_cancel", Some(call)) => {
                if let Some(task) = self.take(|open| open.running.remove(&call.callback_id)) {
                    task.abort();
                }
            }
            ("handler_release", _) => drop(self.take(|open| open.handlers.remove(&frame.handler_id))),
            _ => {}
        }
        Ok(())
    }

    fn start_callback(self: &Arc<Self>, call: Call) {
        let mut reply = Reply { connection: self.clone(), id: call.callback_id, answer: None };
        let Some(handler) = self.take(|open| open.handlers.get(&call.handler_id).cloned()) else { return };
        let runtime = handler.runtime.clone();
        let task = handler.spawn(call);
        if self.take(|open| Some(open.running.insert(reply.id, task.abort_handle()))).is_none() {
            task.abort();
        }
        runtime.spawn(async move { reply.set(task.await.unwrap_or_else(|panic| Err(panic.to_string().into()))) });
    }

    fn send(&self, id: u64, operation: &str, mut params: Params, pending: Option<Pending>) -> Result<()> {
        let window = pending.as_ref().and_then(|pending| pending.sink.as_ref()).map(|_| WINDOW_BYTES);
        let line = params.line(id, operation, window)?;
        let mut state = self.lock();
        let open = state.as_mut().map_err(|error| error.clone())?;
        open.handlers.extend(params.handlers.drain(..));
        open.pending.extend(pending.map(|pending| (id, pending)));
        let _ = open.outbox.send(line);
        Ok(())
    }

    fn take<T>(&self, find: impl FnOnce(&mut Open) -> Option<T>) -> Option<T> {
        self.lock().as_mut().ok().and_then(find)
    }

    fn lock(&self) -> MutexGuard<'_, Result<Open>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Answers a callback when it is dropped, so that a3s never waits for one whose runtime has shut down.
struct Reply {
    connection: Arc<Connection>,
    id: u64,
    answer: Option<CallbackResult<Params>>,
}

impl Reply {
    fn set(&mut self, answer: CallbackResult<Params>) {
        self.answer = Some(answer);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.connection.take(|open| open.running.remove(&self.id));
        let respond = |params: Params| self.connection.notify("callback_response", params.with("callback_id", self.id));
        let never_ran =
            || Err(CodeError::new(ErrorCode::CallbackFailed, "The function, or its runtime, is gone.").into());
        if let Err(error) = self.answer.take().unwrap_or_else(never_ran).and_then(|params| Ok(respond(params)?)) {
            let _ = respond(describe(&*error));
        }
    }
}
