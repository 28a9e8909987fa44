from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from ._errors import A3sError

if TYPE_CHECKING:
    from .types import EventData, EventMetadata

EVENT_ENVELOPE_V1_VERSION = 1


@dataclass(slots=True)
class Event:
    """What happened in a session. `type` is an open set: keep or ignore those that you do not know."""

    type: str
    payload: dict[str, Any]
    metadata: EventMetadata = field(default_factory=lambda: cast("EventMetadata", {}))
    version: int = EVENT_ENVELOPE_V1_VERSION

    @property
    def data(self) -> EventData | None:
        """The payload as the dataclass that `type` declares, or `None` for a type that this version does not know."""
        # These import the types, some of which hold events.
        from ._codec import decode
        from ._tables import PAYLOADS

        return decode(self.payload, PAYLOADS[self.type]) if self.type in PAYLOADS else None

    @property
    def payload_json(self) -> str:
        return json.dumps(self.payload)

    @property
    def metadata_json(self) -> str:
        return json.dumps(self.metadata)

    @property
    def text(self) -> str:
        """The text of a `text_delta`, a `reasoning_delta` or an `agent_end`."""
        return self.payload.get("text", "")


def event_from(envelope: dict[str, Any]) -> Event:
    if envelope.get("version") != EVENT_ENVELOPE_V1_VERSION:
        raise A3sError("PROTOCOL_MISMATCH", f"An event has version {envelope.get('version')}, which is unknown.")
    return Event(envelope["type"], envelope["payload"], envelope.get("metadata", {}))
