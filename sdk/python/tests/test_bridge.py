from __future__ import annotations

import os
import signal
import sys

from support import HANG, Case, altered, script

from a3s_code import Agent, Bridge, ensure_moli, moli_runtime_info, sdk_capabilities, sdk_capabilities_schema
from a3s_code import types as t


class Bridges(Case):
    def test_a_bridge_that_cannot_start(self) -> None:
        with self.fails("BRIDGE_NOT_FOUND", "A3S_CODE_BRIDGE"):
            Bridge.start([self.base / "missing"])
        with self.fails("BRIDGE_CLOSED", "status 1. no luck"):
            Bridge.start([sys.executable, "-c", "raise SystemExit('no luck')"])
        with self.fails("FRAME_TOO_LARGE"):
            Bridge.start([sys.executable, "-c", "print('x' * 40_000_000)"])
        with self.fails("CONFIG_INVALID"):
            Agent.create("a = {")

    def test_the_handshake_fails_closed(self) -> None:
        for old, new, code in [
            ('"protocol_version":2', '"protocol_version":3', "PROTOCOL_MISMATCH"),
            ('"event_protocol_version":1', '"event_protocol_version":2', "PROTOCOL_MISMATCH"),
            ('"session_undo",', "", "PROTOCOL_MISMATCH"),
            ("{", "<", "PROTOCOL_ERROR"),
        ]:
            with self.subTest(old), self.fails(code):
                Bridge.start(altered(old, new))

    def test_capabilities(self) -> None:
        capabilities = sdk_capabilities()
        self.assertEqual((len(capabilities), capabilities[0].id), (30, "agent_runtime"))
        with Bridge.start() as bridge:
            self.assertEqual(bridge.handshake().schema, sdk_capabilities_schema())

    def test_the_browser(self) -> None:
        self.assertEqual(
            (moli_runtime_info().version, ensure_moli()), ("1.2.3.4", os.environ["A3S_BROWSER_EXECUTABLE"])
        )

    def test_what_needs_no_agent(self) -> None:
        store: t.SessionStoreChoice = {"type": "memory"}
        with Bridge.start() as bridge:
            bridge.create_agent().session(self.work, session_store=store).send("hi")
            summaries = bridge.summarise_sessions(store, bridge.stored_sessions(store))
            self.assertEqual([(each.prompt, each.turns) for each in summaries], [("hi", 1)])
            problem = bridge.check_config("a.acl", "\nnone = 1")
            self.assertEqual((problem and problem.line, bridge.check_config("a.acl", "")), (2, None))

    def test_unknown_event_types_pass_through(self) -> None:
        with Bridge.start(altered('"type":"turn_start"', '"type":"from_the_future"')) as bridge:
            events = list(bridge.create_agent().session(self.work).stream("hi"))
        unknown = [
            (event.payload, event.payload_json, event.data) for event in events if event.type == "from_the_future"
        ]
        self.assertEqual(unknown, [({"turn": 1}, '{"turn": 1}', None)])

    def test_another_version_of_events_is_refused(self) -> None:
        with Bridge.start(altered('"version":1,', '"version":2,')) as bridge, self.fails("PROTOCOL_MISMATCH"):
            list(bridge.create_agent().session(self.work).stream("hi"))

    def test_a_dead_bridge_fails_what_waits_and_what_follows(self) -> None:
        with Bridge.start() as bridge, bridge.create_agent().session(self.work) as session:
            stream = session.stream(script(HANG))
            os.kill(bridge.pid, signal.SIGKILL)
            with self.fails("BRIDGE_CLOSED"):
                list(stream)
            with self.fails("BRIDGE_CLOSED"):
                session.history()

    def test_closing_waits_for_the_process(self) -> None:
        with Bridge.start() as bridge:
            agent = bridge.create_agent()
        with self.assertRaises(ProcessLookupError):
            os.kill(bridge.pid, 0)
        with self.fails("BRIDGE_CLOSED"):
            agent.models()
