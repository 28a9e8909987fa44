from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from support import HANG, AgentCase, call, script

from a3s_code import EVENT_ENVELOPE_V1_VERSION, FileSessionStore, SessionOptions
from a3s_code.types import (
    CanUseToolContext,
    ExternalTaskPendingEvent,
    PermissionResult,
    SessionKey,
    SessionStoreChoice,
    ToolEndEvent,
)


class Sessions(AgentCase):
    def test_a_run_changes_a_file_and_is_undone(self) -> None:
        text = "你好 \u2028 😀\n"
        result = self.session.send(script(call("write", file_path="a.txt", content=text), "Written."))
        self.assertEqual((result.text, result.tool_calls_count), ("Written.", 1))
        self.assertEqual(result.verification.changed_files, ["a.txt"])
        self.assertEqual((self.work / "a.txt").read_text("utf-8"), text)
        self.assertEqual(self.session.history()[-1].content[0].text, "Written.")
        self.assertEqual(list(self.session.files()), [["a.txt"]])
        undone = self.session.undo()
        self.assertEqual(undone and [each.path for each in undone.paths], ["a.txt"])
        self.assertFalse((self.work / "a.txt").exists())
        self.assertIsNone(self.session.undo())

    def test_a_stream_larger_than_its_window_arrives_whole(self) -> None:
        events = list(self.session.stream(script({"deltas": 300, "size": 10_000})))
        self.assertEqual(sum(len(event.text) for event in events if event.type == "text_delta"), 3_000_000)
        self.assertEqual((events[-1].type, events[-1].metadata["session_id"]), ("agent_end", self.session.id))

    def test_events_have_their_declared_types(self) -> None:
        prompt = script(call("write", file_path="a.txt", content="a"), call("bash", command="exit 3"))
        events = list(self.session.stream(prompt))
        self.assertTrue(all(event.data and event.version == EVENT_ENVELOPE_V1_VERSION for event in events))
        wrote, ran = (event.data.metadata for event in events if isinstance(event.data, ToolEndEvent))
        # Both have camelCase keys in an event.
        self.assertEqual((wrote.diffs and wrote.diffs[0].hunks[0].new_start, ran.exit_code), (1, 3))

    def test_can_use_tool_answers_approvals(self) -> None:
        def approve(name: str, args: dict[str, Any], context: CanUseToolContext) -> PermissionResult:
            assert name == "write" and context.diffs and args["file_path"] != "error.txt"
            return {"behavior": "allow"} if args["file_path"] == "yes.txt" else {"behavior": "deny", "message": "Nope."}

        calls = [call("write", file_path=name, content="a") for name in ("yes.txt", "error.txt", "no.txt")]
        with self.agent.session(self.work, can_use_tool=approve) as session:
            self.assertIn("Nope.", session.send(script(*calls, "$RESULT")).text)
        self.assertEqual([path.name for path in self.work.glob("*.txt")], ["yes.txt"])

    def test_options_may_be_an_object(self) -> None:
        options = SessionOptions(mode="auto", effort="low")
        options.session_store = FileSessionStore(self.base / "sessions")
        with self.assertRaises(AttributeError):
            options.mod = "plan"  # pyright: ignore[reportAttributeAccessIssue]
        with self.agent.session(self.work, options, mode="plan") as first:
            self.assertEqual((first.settings().mode, first.settings().effort), ("plan", "low"))
            first.send("Remember the heron.")
        with self.agent.resume_session(first.id, options) as second:
            self.assertIn("heron", second.send(script("$REQUEST")).text)

    def test_an_external_task_is_completed_from_the_stream(self) -> None:
        options = SessionOptions(mode="auto", queue_config={"lane_handlers": {"execute": {"mode": "external"}}})
        with self.agent.session(self.work, options) as session:
            for event in session.stream(script(call("bash", command="df"), "$RESULT")):
                if isinstance(event.data, ExternalTaskPendingEvent):
                    session.complete_external_task(event.data.task_id, {"success": True, "result": "Plenty."})
            self.assertIn("Plenty.", session.runs()[0].result_text or "")
            self.assertTrue(session.read_evidence(session.runs()[0].id).complete)

    def test_leaving_a_stream_interrupts_its_run(self) -> None:
        for event in self.session.stream(script(HANG)):
            if event.type == "text_delta":
                with self.fails("SESSION_BUSY"):
                    self.session.stream("more")
                break
        self.assertEqual(self.session.send(script("Next.")).text, "Next.")

    def test_an_unread_stream_holds_up_no_other(self) -> None:
        with self.session.stream(script({"deltas": 100_000, "size": 50_000})) as unread:
            with self.agent.session(self.work) as other:
                self.assertEqual(other.send(script("Free.")).text, "Free.")
            while self.session.run_control_snapshot():
                time.sleep(0.01)
            with self.fails("SLOW_CONSUMER"):
                list(unread)

    def test_threads_share_an_agent(self) -> None:
        def ask(n: int) -> str:
            with self.agent.session(self.work) as session:
                return session.send(script(f"Answer {n}")).text

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(ask, range(16))), [f"Answer {n}" for n in range(16)])

    def test_an_approval_is_answered_from_the_stream(self) -> None:
        with self.agent.session(self.work, confirmation_policy={"enabled": True}) as session:
            for event in session.stream(script(call("write", file_path="a.txt", content="a"))):
                if event.type == "confirmation_required":
                    self.assertEqual(session.pending_confirmations()[0].args["file_path"], "a.txt")
                    session.confirm_tool_use(event.payload["tool_id"], True)
        self.assertTrue((self.work / "a.txt").exists())

    def test_a_session_resumes_from_each_kind_of_store(self) -> None:
        kept: dict[str, list[dict[str, Any]]] = {}

        def load(key: SessionKey) -> Any:
            return kept.get(key.session_id)

        stores: list[SessionStoreChoice] = [
            {"type": "file", "dir": self.base / "sessions"},
            {"type": "memory"},
            {
                "type": "custom",
                "load": load,
                "append": lambda key, entries: kept.setdefault(key.session_id, []).extend(entries),
            },
        ]
        for store in stores:
            with self.subTest(store["type"]):
                with self.agent.session(self.work, session_store=store) as first:
                    first.send("Remember the heron.")
                with self.agent.resume_session(first.id, session_store=store) as second:
                    self.assertIn("heron", second.send(script("$REQUEST")).text)
                with self.fails("SESSION_NOT_FOUND"):
                    self.agent.resume_session("nobody", session_store=store)

    def test_wrong_arguments_have_codes(self) -> None:
        wrong: list[Any] = [{"mod": "plan"}, {"mode": "yolo"}, {"deny": "bash"}, {"deny": {1}}, {"model": float("nan")}]
        for options in wrong:
            with self.subTest(options), self.fails("INVALID_ARGUMENT"):
                self.agent.session(self.work, **options)
        with self.fails("FRAME_TOO_LARGE"):
            self.session.send("x" * (32 * 1024 * 1024))
        self.assertEqual(self.agent.redact("\udc80"), "\udc80")
        self.session.close()
        with self.fails("SESSION_CLOSED"):
            self.session.send("hi")
