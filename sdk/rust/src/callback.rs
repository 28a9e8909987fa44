//! The bridge's calls to the user's functions.

use std::cell::RefCell;
use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::frame::{Params, decode};
use crate::{CodeError, ErrorCode};

/// What a callback gives. An error or a panic is a throw in a3s: a hook, a guard or an approval then denies.
pub type CallbackResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

type Answer = Pin<Box<dyn Future<Output = CallbackResult<Params>> + Send>>;

#[derive(Deserialize)]
pub(crate) struct Call {
    pub callback_id: u64,
    #[serde(default)]
    pub handler_id: String,
    payload: Option<Box<RawValue>>,
}

/// A callback's payload: its one parameter, or an object that has them all.
pub(crate) struct Arguments {
    payload: Value,
    are_named: bool,
}

impl Arguments {
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> CallbackResult<T> {
        let value =
            if self.are_named { self.payload.get_mut(name).map(Value::take) } else { Some(self.payload.take()) };
        Ok(serde_json::from_value(value.unwrap_or_default()).map_err(CodeError::unreadable)?)
    }
}

/// A function with its types erased. It is serialized as a new handler id each time.
#[derive(Clone)]
pub(crate) struct Function(Arc<dyn Fn(Value) -> CallbackResult<Answer> + Send + Sync>);

impl Function {
    pub fn new<F, T>(
        names: &[&str],
        start: impl Fn(&mut Arguments) -> CallbackResult<F> + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = CallbackResult<T>> + Send + 'static,
        T: Serialize,
    {
        let are_named = names.len() > 1;
        Self(Arc::new(move |payload| {
            let work = start(&mut Arguments { payload, are_named })?;
            Ok(Box::pin(async move { work.await.map(|result| Params::default().with("result", result)) }))
        }))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Function")
    }
}

/// A function, and the runtime from which it was sent.
#[derive(Clone)]
pub(crate) struct Handler {
    function: Function,
    pub runtime: Handle,
}

impl Handler {
    pub fn spawn(self, call: Call) -> JoinHandle<CallbackResult<Params>> {
        let Function(function) = self.function;
        self.runtime.spawn(async move { function(decode(call.payload.as_deref())?)?.await })
    }
}

thread_local! {
    /// Serde passes no context to a value, so the functions in a request are gathered here.
    static COLLECTED: RefCell<Option<Vec<(String, Handler)>>> = const { RefCell::new(None) };
}

pub(crate) fn collect_handlers<T>(serialize: impl FnOnce() -> T) -> (T, Vec<(String, Handler)>) {
    COLLECTED.set(Some(Vec::new()));
    (serialize(), COLLECTED.take().unwrap_or_default())
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let id = format!("handler-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let handler = Handler { function: self.clone(), runtime: Handle::try_current().map_err(ser::Error::custom)? };
        COLLECTED
            .with_borrow_mut(|collected| collected.as_mut().map(|handlers| handlers.push((id.clone(), handler))))
            .ok_or_else(|| ser::Error::custom("a callback can only be sent to a3s"))?;
        json!({ "handler_id": id }).serialize(serializer)
    }
}

/// A callback's failure, as the bridge takes it.
pub(crate) fn describe(error: &(dyn Error + 'static)) -> Params {
    let (code, message, retryable) = match error.downcast_ref::<CodeError>() {
        Some(known) => (known.code.clone(), known.message.clone(), known.retryable),
        None => (ErrorCode::CallbackFailed, error.to_string(), false),
    };
    let message: String = message.chars().take(65_536).collect();
    Params::default().with("error", json!({ "code": code, "message": message, "retryable": retryable }))
}
