//! The advanced capabilities, whose types are the most varied.

use std::collections::BTreeMap;

use crate::*;

#[tokio::test]
async fn semantic_search_uses_the_callers_embedder() -> Result<()> {
    let work = folder();
    fs::write(work.join("heron.md"), "A heron wades.\n").unwrap();
    fs::write(work.join("trout.md"), "A trout swims.\n").unwrap();
    let vector = |text: &String| if text.contains("trout") { vec![0.0, 1.0] } else { vec![1.0, 0.0] };
    let embedder = Embedder::new("test", "two", 2, move |texts| async move { Ok(texts.iter().map(vector).collect()) });
    let retrieval = WorkspaceRetrievalOptions::new().with_embedder(embedder);
    let session = agent().await.session(work, auto().with_workspace_retrieval(retrieval)).await?;
    while session.workspace_retrieval_status().await?.phase == "building" {}
    assert_eq!(session.semantic_search(RetrievalRequest::new("bird")).await?.hits[0].chunk.path, "heron.md");
    Ok(())
}

#[tokio::test]
async fn an_external_task_is_completed_and_its_run_evaluated() -> Result<()> {
    let lanes = LaneHandlers::new().with_execute(LaneHandler::new("external"));
    let session = open(auto().with_queue_config(QueueConfig::new().with_lane_handlers(lanes))).await;
    let prompt = script(json!([{"name": "bash", "args": {"command": "df"}}, "$RESULT"]));
    let (mut events, handle) = session.stream(prompt, None).await?;
    while let Some(event) = events.recv().await {
        if let EventData::ExternalTaskPending(task) = event.data()? {
            session
                .complete_external_task(&task.task_id, ExternalResult::new(true).with_result(json!("Plenty.")))
                .await?;
        }
    }
    handle.await?;
    let run = session.runs().await?.remove(0);
    assert!(run.result_text.unwrap().contains("Plenty."));
    let evidence = session.read_evidence(&run.id, None).await?;
    let verdict = EvaluationResultV1::new("me", evidence.target, "mine", "good", evidence.snapshot_digest);
    let record = session.record_evaluation(verdict).await?;
    assert_eq!(session.evaluations(None).await?, [record]);
    Ok(())
}

#[tokio::test]
async fn a_decision_goes_into_the_graph() -> Result<()> {
    let engine = DecisionEngine::new("first", |question| async move {
        Ok(Some(question.options.into_keys().zip([0.9, 0.1]).collect()))
    });
    let session = open(auto().with_decision_engine(engine)).await;
    let kinds = BTreeMap::from(["bird", "fish"].map(|kind| (kind.to_owned(), format!("A {kind}."))));
    let request = DecisionRequest::new(json!("A heron"), [("kind", DecisionQuestion::choice("What is it?", kinds))]);
    let kind = session.decide(request).await?.answers["kind"].choice.clone().unwrap();
    let patch = GraphPatch::new(0, [GraphOperation::add_object("heron", kind)]);
    assert!(session.graph_propose_patch(patch, None).await?.applied);
    assert_eq!(session.state_graph(None).await?.objects["heron"].r#type, "bird");
    Ok(())
}

#[tokio::test]
async fn a_run_is_bound_to_a_cognitive_package() -> Result<()> {
    let docs = folder();
    fs::write(docs.join("herons.md"), "# Herons\n\nHerons wade.\n").unwrap();
    let docs = docs.to_str().unwrap();
    let identity = CognitivePackageIdentity::new("acme/birds", "1.0.0");
    let binding = Bridge::start().await?.bind_cognitive_package(docs, identity).await?;
    let session = open(auto().with_cognitive_context(CognitiveContext::new(binding).with_folder(docs))).await;
    let events = drain(&session, "What do herons do?").await?;
    let bound = events.iter().find_map(|event| match event.data().unwrap() {
        EventData::CognitiveContextBound(bound) => Some(bound.binding.package_id),
        _ => None,
    });
    assert_eq!(bound.unwrap(), "acme/birds");
    Ok(())
}
