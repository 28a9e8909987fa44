"""The Python client of a3s. It drives `a3s bridge`, and needs only the standard library."""

from . import types
from ._api import Agent, AsyncAgent, AsyncBridge, AsyncSession, Bridge, Session, SessionOptions
from ._callbacks import cancellation
from ._errors import A3sError
from ._event import EVENT_ENVELOPE_V1_VERSION, Event
from ._shortcuts import (
    FileSessionStore,
    Harness,
    ensure_moli,
    moli_runtime_info,
    query,
    sdk_capabilities,
    sdk_capabilities_schema,
)
from ._streams import AsyncStream, Stream

__all__ = [
    "EVENT_ENVELOPE_V1_VERSION",
    "A3sError",
    "Agent",
    "AsyncAgent",
    "AsyncBridge",
    "AsyncSession",
    "AsyncStream",
    "Bridge",
    "Event",
    "FileSessionStore",
    "Harness",
    "Session",
    "SessionOptions",
    "Stream",
    "cancellation",
    "ensure_moli",
    "moli_runtime_info",
    "query",
    "sdk_capabilities",
    "sdk_capabilities_schema",
    "types",
]
