"""The bridge process and its frames. The sync and the async client share all of this."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import shutil
import subprocess
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import IO, Any, cast

from ._callbacks import Callbacks, Loop
from ._codec import MAX_FRAME_BYTES, PROTOCOL_VERSION, line_of
from ._errors import A3sError, failure_frame
from ._event import EVENT_ENVELOPE_V1_VERSION
from ._tables import OPERATIONS

Frame = dict[str, Any]
# A frame, and its size in bytes.
Delivery = tuple[Frame, int]
Path = str | os.PathLike[str]

HANDSHAKE_SECONDS = 30
EXIT_SECONDS = 20
SAME_VERSION = "Use the client from the same version of a3s."


class Connection:
    """One thread reads and one writes, and neither waits for a caller. Nothing locks, so `__del__` may call in."""

    def __init__(self, command: Sequence[Path] | None, env: Mapping[str, str] | None, cwd: Path | None) -> None:
        self._process = _spawn(command, env, cwd)
        self._owner = os.getpid()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[Delivery], None]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._callbacks = Callbacks(lambda params, loop: self.notify("callback_response", params, loop))
        self._failure: A3sError | None = None
        self._last_words = b""
        self._greeted = threading.Event()
        self._listener = _start(self._listen)
        for work in (self._read, self._write, self._await_greeting):
            _start(work)

    @property
    def pid(self) -> int:
        return self._process.pid

    def request(self, frame: Frame, deliver: Callable[[Delivery], None], loop: Loop) -> int:
        """`deliver` is given each frame of the answer, in the reading thread. The last is always a response."""
        if os.getpid() != self._owner:
            raise A3sError("BRIDGE_CLOSED", "A bridge cannot be used after a fork.", "Start one in this process.")
        request_id = next(self._ids)
        line = self._line({"id": request_id, **frame}, loop)
        self._waiting[request_id] = deliver
        if self._failure:
            self._end(request_id, failure_frame(self._failure))
        else:
            self._outbox.put(line)
        return request_id

    def notify(self, operation: str, params: Frame, loop: Loop = None) -> None:
        if not self._failure:
            self._outbox.put(self._line({"id": 0, "operation": operation, "params": params}, loop))

    def cancel(self, request_id: int) -> None:
        if self._end(request_id, {"kind": "response", "ok": True}):
            self.notify("request_cancel", {"request_id": request_id})

    def accept(self, handshake: Any) -> None:
        """Fails closed: the bridge must have both versions, and every operation."""
        self._greeted.set()
        offer = cast(Frame, handshake) if isinstance(handshake, dict) else {}
        versions = offer.get("protocol_version"), offer.get("event_protocol_version")
        if versions != (PROTOCOL_VERSION, EVENT_ENVELOPE_V1_VERSION):
            raise A3sError("PROTOCOL_MISMATCH", f"The bridge has protocol and event versions {versions}.", SAME_VERSION)
        if missing := [name for name in OPERATIONS if name not in (offer.get("operations") or ())]:
            raise A3sError("PROTOCOL_MISMATCH", f"The bridge lacks {', '.join(missing)}.", SAME_VERSION)

    @contextlib.contextmanager
    def ended_on_error(self) -> Generator[None]:
        try:
            yield
        except BaseException:
            self._fail(A3sError("BRIDGE_CLOSED", "The bridge is closed."))
            raise

    def close(self) -> None:
        """Closes the bridge's input, and waits for it to end all that it started."""
        self._fail(A3sError("BRIDGE_CLOSED", "The bridge is closed."))
        self._process.wait()

    def _line(self, frame: Frame, loop: Loop) -> bytes:
        return line_of(frame, lambda function: self._callbacks.register(function, loop))

    def _end(self, request_id: int, response: Frame) -> bool:
        deliver = self._waiting.pop(request_id, None)
        if deliver:
            deliver((response, 0))
        return deliver is not None

    def _fail(self, error: A3sError) -> None:
        if self._failure:
            return
        self._failure = error
        self._greeted.set()
        self._outbox.put(None)
        self._callbacks.close()
        for request_id in list(self._waiting):
            self._end(request_id, failure_frame(error))
        _start(self._reap)

    def _reap(self) -> None:
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _await_greeting(self) -> None:
        if not self._greeted.wait(HANDSHAKE_SECONDS):
            self._fail(A3sError("BRIDGE_CLOSED", f"The bridge gave no handshake in {HANDSHAKE_SECONDS} s."))

    def _write(self) -> None:
        # The reader reports a bridge that has gone.
        with contextlib.suppress(OSError), cast(IO[bytes], self._process.stdin) as stdin:
            while line := self._outbox.get():
                stdin.write(line)
                stdin.flush()

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stderr:
            while words := stderr.readline(2000):
                self._last_words = (self._last_words + words)[-2000:]

    def _read(self) -> None:
        with cast(IO[bytes], self._process.stdout) as stdout:
            # After a failure it still reads, so that the bridge can say its last and end.
            while line := stdout.readline(MAX_FRAME_BYTES + 1):
                try:
                    if not self._failure and (line.endswith(b"\n") or len(line) > MAX_FRAME_BYTES):
                        self._take(line)
                except A3sError as error:
                    self._fail(error)
                except Exception as error:
                    self._fail(A3sError("PROTOCOL_ERROR", f"The bridge sent a malformed frame ({error!r:.200})."))
        self._listener.join(1)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        words = self._last_words.decode(errors="replace").strip()
        message = f"The bridge ended with status {self._process.returncode}. {words}".strip()
        self._fail(A3sError("BRIDGE_CLOSED", message, "Start another, and resume stored sessions there."))

    def _take(self, line: bytes) -> None:
        if not line.endswith(b"\n"):
            raise A3sError("FRAME_TOO_LARGE", "The bridge sent a frame larger than 32 MiB.")
        frame = json.loads(line)
        if frame.get("protocol_version") != PROTOCOL_VERSION:
            raise A3sError("PROTOCOL_MISMATCH", f"The bridge does not speak version {PROTOCOL_VERSION}.", SAME_VERSION)
        match frame["kind"]:
            case "response" if frame["id"] == 0:
                raise A3sError(frame["error"]["code"], frame["error"]["message"])
            case "response":
                self._end(frame["id"], frame)
            case "started" | "event" | "item" if deliver := self._waiting.get(frame["id"]):
                deliver((frame, len(line)))
            case "callback":
                self._callbacks.start(frame["callback"])
            case "callback_cancel":
                self._callbacks.cancel(frame["callback_cancel"]["callback_id"])
            case "handler_release":
                self._callbacks.release(frame["handler_id"])
            case _:
                pass


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="a3s-bridge", daemon=True)
    thread.start()
    return thread


def _spawn(command: Sequence[Path] | None, env: Mapping[str, str] | None, cwd: Path | None) -> subprocess.Popen[bytes]:
    if command is None:
        program = os.environ.get("A3S_CODE_BRIDGE") or "a3s"
        command = [shutil.which(program) or program, "bridge"]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, bufsize=65536)
    except OSError as error:
        suggestion = "Install a3s on PATH, or set A3S_CODE_BRIDGE to its path."
        raise A3sError("BRIDGE_NOT_FOUND", f"The bridge could not be started: {error}.", suggestion) from error
