"""What one call gives must be fit to pass to the next."""

from __future__ import annotations

from support import AgentCase, script

from a3s_code import Bridge, types


class Records(AgentCase):
    def test_a_graph_is_forked_and_compared(self) -> None:
        self.session.graph_fork("what-if")
        outcome = self.session.graph_propose_patch(
            {"expected_graph_version": 0, "operations": [{"op": "add_object", "id": "a", "type": "task"}]},
            branch="what-if",
        )
        self.assertTrue(outcome.applied)
        self.assertEqual([each.id for each in self.session.graph_diff("what-if").objects_added], ["a"])

    def test_a_verdict_names_the_evidence_that_was_read(self) -> None:
        self.session.send(script("Done."))
        evidence = self.session.read_evidence(self.session.runs()[0].id, types.EvidenceOptions(include_text=True))
        result = types.EvaluationResultV1(
            evaluator_id="ada",
            auxiliary_run_id="1",
            decision="pass",
            target=evidence.target,
            evidence_digest=evidence.snapshot_digest,
            evidence_options=evidence.options,
        )
        record = self.session.record_evaluation(result)
        self.assertEqual(self.session.evaluations(), [record])

    def test_an_engine_decides(self) -> None:
        engine: types.DecisionEngine = {"id": "rules", "classify": lambda _: {"true": 0.75, "false": 0.25}}
        with self.agent.session(self.work, decision_engine=engine) as session:
            gated = session.decide_and_gate(
                {"state": "Down.", "questions": {"urgent": {"type": "noul", "instructions": "Urgent?"}}},
                min_noul_extremity=0.8,
            )
        self.assertEqual((gated.reply.answers["urgent"].noul, gated.receipt.escalate), (0.75, True))

    def test_a_package_is_bound(self) -> None:
        (self.work / "refunds.md").write_text("# Refunds\nNine days.")
        with Bridge.start() as bridge:
            binding = bridge.bind_cognitive_package(str(self.work), package_id="acme/a", package_version="1")
        with self.agent.session(self.work, cognitive_context={"binding": binding, "folder": "."}) as session:
            self.assertIn("Nine days.", session.send("Refunds? " + script("$REQUEST")).text)
            self.assertEqual(session.current_cognitive_package_binding(), binding)
