"""What needs no agent of the caller's."""

from __future__ import annotations

from collections.abc import Generator
from os import PathLike
from typing import TYPE_CHECKING

from . import types as t
from ._api import Bridge

if TYPE_CHECKING:
    from typing_extensions import Unpack


def query(prompt: str | t.Prompt, **options: Unpack[t.OneCallOptions]) -> Generator[t.QueryMessage]:
    """One prompt, in a bridge of its own. A run that fails ends in a `result` that says so."""
    with Bridge.start() as bridge:
        yield from bridge.query(prompt, **options)


def sdk_capabilities() -> list[t.SdkCapability]:
    """All 30 capabilities, and whether each works here. It starts a bridge to ask."""
    with Bridge.start() as bridge:
        return bridge.handshake().capabilities


def sdk_capabilities_schema() -> str:
    return "a3s-code/sdk-capabilities/v2"


def moli_runtime_info(**config: Unpack[t.HeadlessConfig]) -> t.BrowserStatus:
    """Which headless browser a3s would use. It starts a bridge to ask, and downloads nothing."""
    with Bridge.start() as bridge:
        return bridge.moli_runtime_info(**config)


def ensure_moli(config: t.HeadlessConfig | None = None, timeout_ms: int | None = None) -> str:
    """The path of a working headless browser. Where there is none, it installs the managed one."""
    with Bridge.start() as bridge:
        return bridge.ensure_moli(config, timeout_ms)


def FileSessionStore(dir: str | PathLike[str]) -> t.SessionStoreChoice:
    """For the option `session_store`: sessions are kept as files in this folder."""
    return {"type": "file", "dir": dir}


class Harness:
    """For the option `harness`. The session checks the recipe."""

    compose = t.HarnessRecipe

    @staticmethod
    def host(part_id: str) -> str:
        """Mounts `intent_stamp`, or the part that the option `host_parts` has under this id."""
        return f"host:{part_id}"
