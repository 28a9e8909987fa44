use std::fmt;

use serde::Deserialize;

use crate::ErrorCode;

pub type Result<T, E = CodeError> = std::result::Result<T, E>;

/// Every failure that this crate returns.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct CodeError {
    pub code: ErrorCode,
    /// Names the cause.
    pub message: String,
    /// The next step, if there is one.
    pub suggestion: Option<String>,
    #[serde(skip)]
    pub(crate) retryable: bool,
}

impl CodeError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), suggestion: None, retryable: false }
    }

    /// For a model client to return: a failure that is worth another try.
    pub fn retryable(message: impl Into<String>) -> Self {
        Self { retryable: true, ..Self::new(ErrorCode::CallbackFailed, message) }
    }

    pub(crate) fn suggest(self, suggestion: &str) -> Self {
        Self { suggestion: Some(suggestion.to_owned()), ..self }
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorCode::BridgeClosed, "The bridge is closed.")
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorCode::Cancelled, "The request was cancelled.")
    }

    pub(crate) fn mismatch(message: String) -> Self {
        Self::new(ErrorCode::ProtocolMismatch, message).suggest("Use the client from the same version of a3s.")
    }

    pub(crate) fn unreadable(cause: serde_json::Error) -> Self {
        Self::new(ErrorCode::ProtocolError, format!("The bridge sent what this client cannot read: {cause}."))
    }
}

impl fmt::Display for CodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, " {suggestion}"))
    }
}

impl std::error::Error for CodeError {}
