use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CodeError, EventData, EventMetadata, Result};

/// The only version of [`EventEnvelopeV1`] that this crate takes.
pub const EVENT_ENVELOPE_V1_VERSION: u32 = 1;

/// What happened in a session. `event_type` is an open set: keep or ignore those that you do not know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EventEnvelopeV1 {
    pub version: u32,
    #[serde(rename = "type")]
    pub event_type: String,
    pub payload: Value,
    pub metadata: EventMetadata,
}

impl EventEnvelopeV1 {
    /// The payload, in the type that `event_type` declares.
    pub fn data(&self) -> Result<EventData> {
        EventData::decode(&self.event_type, &self.payload).map_err(CodeError::unreadable)
    }

    /// The text of a `text_delta`, a `reasoning_delta` or an `agent_end`, and "" for an event that has none.
    pub fn text(&self) -> &str {
        self.payload["text"].as_str().unwrap_or_default()
    }
}
