//! The Rust client of a3s, a coding agent. It drives `a3s bridge`, and runs on Tokio.
//!
//! ```no_run
//! use a3s_code::{Agent, Mode, SessionOptions};
//!
//! # async fn explain() -> a3s_code::Result<()> {
//! let agent = Agent::new("agent.acl").await?;
//! let session = agent.session(".", SessionOptions::new().with_mode(Mode::Plan)).await?;
//! println!("{}", session.send("Explain this project.", None).await?.text);
//! agent.close().await
//! # }
//! ```
//!
//! A [`Bridge`], an [`Agent`] and a [`Session`] are cheap to clone, and close when their last clone is dropped.
//! Dropping a call's future, or a stream's [`Receiver`], interrupts the run that it started.

#[macro_use]
mod macros;

mod callback;
mod connection;
mod error;
mod event;
mod frame;
mod handles;
mod process;
mod remote;
mod shortcuts;
mod stream;

#[rustfmt::skip]
mod generated {
    pub mod methods;
    pub mod types;
}

pub use callback::CallbackResult;
pub use error::{CodeError, Result};
pub use event::{EVENT_ENVELOPE_V1_VERSION, EventEnvelopeV1};
pub use generated::types::*;
pub use handles::{Agent, Bridge, Session, SessionBuilder};
pub use serde_json::{Value, json};
pub use shortcuts::{ensure_moli, moli_runtime_info, sdk_capabilities, sdk_capabilities_schema};
pub use stream::{Receiver, StreamHandle};
