//! An object in the bridge, and the calls to it.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::connection::{Connection, Response, Sink};
use crate::frame::{Frame, Params};
use crate::{CodeError, ErrorCode, Result};

/// How the bridge addresses and closes one kind of object.
pub(crate) struct Kind {
    param: &'static str,
    close: &'static str,
}

pub(crate) const AGENT: Kind = Kind { param: "agent_id", close: "agent_close" };
pub(crate) const SESSION: Kind = Kind { param: "session_handle", close: "session_close" };

/// It is closed when it is dropped. The bridge itself has no kind.
pub(crate) struct Remote {
    pub connection: Arc<Connection>,
    kind: Option<Kind>,
    /// The ids that the bridge gave it.
    pub ids: HashMap<String, String>,
    /// What made it stays open for as long as it does.
    _owner: Option<Arc<Remote>>,
}

impl Remote {
    pub fn bridge(connection: Arc<Connection>) -> Arc<Self> {
        Arc::new(Self { connection, kind: None, ids: HashMap::new(), _owner: None })
    }

    pub async fn call<T: DeserializeOwned>(self: &Arc<Self>, operation: &str, params: Params) -> Result<T> {
        let (_request, response) = self.request(operation, params, None)?;
        received(response.await.ok())?.value()
    }

    pub async fn open(self: &Arc<Self>, kind: Kind, operation: &str, params: Params) -> Result<Arc<Self>> {
        let ids = self.call(operation, params).await?;
        Ok(Arc::new(Self { connection: self.connection.clone(), kind: Some(kind), ids, _owner: Some(self.clone()) }))
    }

    pub fn request(
        self: &Arc<Self>,
        operation: &str,
        params: Params,
        sink: Option<Sink>,
    ) -> Result<(Request, Response)> {
        let (id, response) = self.connection.request(operation, self.addressed(params), sink)?;
        Ok((Request { remote: self.clone(), id }, response))
    }

    /// What was in a bridge that has ended is closed already.
    pub async fn close(&self) -> Result<()> {
        let closing = async { received(self.start_closing()?.await.ok()) };
        closing.await.map(drop).or_else(|error| if error.code == ErrorCode::BridgeClosed { Ok(()) } else { Err(error) })
    }

    fn start_closing(&self) -> Result<Response> {
        let Some(kind) = &self.kind else {
            self.connection.end(CodeError::closed());
            return Err(CodeError::closed());
        };
        Ok(self.connection.request(kind.close, self.addressed(Params::default()), None)?.1)
    }

    fn addressed(&self, params: Params) -> Params {
        self.kind.iter().fold(params, |params, kind| params.with(kind.param, self.ids.get(kind.param)))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.start_closing();
    }
}

/// A request that is cancelled when it is dropped, unless it has been answered.
pub(crate) struct Request {
    pub remote: Arc<Remote>,
    pub id: u64,
}

impl Drop for Request {
    fn drop(&mut self) {
        self.remote.connection.abandon(self.id, CodeError::cancelled());
    }
}

pub(crate) fn received(response: Option<Result<Frame>>) -> Result<Frame> {
    response.unwrap_or_else(|| Err(CodeError::closed()))
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entry(&"pid", &self.connection.pid).entries(&self.ids).finish()
    }
}
