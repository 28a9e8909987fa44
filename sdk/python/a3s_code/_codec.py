"""Between Python's values and JSON."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, cast, get_args, get_origin, get_type_hints

from ._errors import A3sError
from ._event import Event, event_from
from ._tables import ALIASES

PROTOCOL_VERSION = 2
MAX_FRAME_BYTES = 32 * 1024 * 1024

Reader = Callable[[Any], Any]


def line_of(frame: dict[str, Any], register: Callable[[Callable[..., Any]], str]) -> bytes:
    """A frame as one line. Each function in it is registered, and crosses as its handler id."""

    def plain(value: Any) -> Any:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return _fields_of(value)
        if isinstance(value, os.PathLike):
            return os.fsdecode(cast("os.PathLike[str]", value))
        if isinstance(value, Mapping):
            return dict(cast("Mapping[str, Any]", value))
        if callable(value):
            return {"handler_id": register(value)}
        raise TypeError(f"A {type(value).__name__} is not JSON")

    try:
        text = json.dumps(
            {"protocol_version": PROTOCOL_VERSION, **frame},
            default=plain,
            ensure_ascii=False,
            allow_nan=False,
            separators=(",", ":"),
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise A3sError("INVALID_ARGUMENT", f"An argument cannot be sent: {error}.") from error
    # A lone surrogate becomes the escape that JSON has for it.
    line = text.encode("utf-8", "backslashreplace")
    if len(line) > MAX_FRAME_BYTES:
        raise A3sError("FRAME_TOO_LARGE", "The request is larger than 32 MiB.", "Pass the data in a file.")
    return line + b"\n"


def merged(options: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Options that were given as an object, under those that were given as keywords."""
    return {**(_fields_of(options) if dataclasses.is_dataclass(options) else options or {}), **keywords}


def _fields_of(value: Any) -> dict[str, Any]:
    return {each.name.rstrip("_"): getattr(value, each.name) for each in dataclasses.fields(value)}


def decode(value: Any, hint: Any) -> Any:
    """JSON as the type that `hint` names. Fields that this version does not know are dropped."""
    return None if value is None else _reader(hint)(value)


@cache
def _reader(hint: Any) -> Reader:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Event:
        return event_from
    if origin is list:
        return lambda items: [decode(item, arguments[0]) for item in items]
    if origin is dict:
        return lambda entries: {key: decode(item, arguments[1]) for key, item in entries.items()}
    if origin in (Union, UnionType):
        # A union has at most one list and one object.
        by_json_type = {_json_type(each): each for each in arguments if each is not NoneType}
        return lambda value: decode(value, by_json_type.get(value.__class__, Any))
    if origin is None and isinstance(hint, type) and dataclasses.is_dataclass(hint):
        aliases = ALIASES.get(hint, {})
        hints = [(name, name.rstrip("_"), inner) for name, inner in get_type_hints(hint).items()]
        return lambda fields: hint(
            **{name: decode(fields.get(key, fields.get(aliases.get(key))), inner) for name, key, inner in hints}
        )
    return lambda value: value


def _json_type(hint: Any) -> Any:
    return get_origin(hint) or (dict if dataclasses.is_dataclass(hint) else hint)
