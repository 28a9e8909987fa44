use crate::*;

#[tokio::test]
async fn a_run_changes_a_file_and_is_undone() -> Result<()> {
    let (work, text) = (folder(), "你好 \u{2028} 😀 \\ud83d\n");
    let session = agent().await.session(&work, auto()).await?;
    let write = json!({"name": "write", "args": {"file_path": "a.txt", "content": text}});
    let result = session.send(script(json!([write, "Written."])), None).await?;
    assert_eq!((result.text.as_str(), result.tool_calls_count), ("Written.", 1));
    assert_eq!(result.verification.changed_files.unwrap(), ["a.txt"]);
    assert_eq!(fs::read_to_string(work.join("a.txt")).unwrap(), text);
    assert!(session.tool("read", json!({"file_path": "a.txt"})).await?.output.contains(text.trim()));
    assert_eq!(session.runs().await?[0].status, RunStatus::Completed);
    assert_eq!(session.undo(None).await?.unwrap().paths[0].path, "a.txt");
    assert_eq!((work.join("a.txt").exists(), session.undo(None).await?), (false, None));
    Ok(())
}

#[tokio::test]
async fn events_have_their_declared_types() -> Result<()> {
    let write = json!({"name": "write", "args": {"file_path": "a.txt", "content": "a\n"}});
    let session = open(auto()).await;
    let events = drain(&session, &script(json!([write, {"name": "bash", "args": {"command": "exit 3"}}]))).await?;
    let mut ends = Vec::new();
    for event in &events {
        match event.data()? {
            EventData::ToolEnd(end) => ends.push(end.metadata),
            EventData::Unknown => panic!("{event:?}"),
            _ => assert_eq!(event.metadata.session_id, session.id()),
        }
    }
    // Both have camelCase keys in an event.
    assert_eq!((ends[0].diffs.as_ref().unwrap()[0].hunks[0].new_start, ends[1].exit_code), (1, Some(3)));
    Ok(())
}

#[tokio::test]
async fn a_stream_larger_than_its_window_arrives_whole() -> Result<()> {
    let events = drain(&open(auto()).await, &script(json!([{"deltas": 150, "size": 10_000}]))).await?;
    let deltas = events.iter().filter(|event| event.event_type == "text_delta");
    assert_eq!(deltas.map(|event| event.text().len()).sum::<usize>(), 1_500_000);
    Ok(())
}

#[tokio::test]
async fn half_a_surrogate_pair_becomes_a_replacement_character() -> Result<()> {
    assert_eq!(open(auto()).await.send(r#"script:["a\ud83d b"]"#, None).await?.text, "a\u{fffd} b");
    Ok(())
}

#[tokio::test]
async fn dropping_a_stream_or_a_call_interrupts_its_run() -> Result<()> {
    let (session, hang) = (open(auto()).await, script(json!([{"hang": true}])));
    let (mut events, handle) = session.stream(&hang, None).await?;
    while events.recv().await.unwrap().event_type != "text_delta" {}
    fails(session.stream("more", None).await, ErrorCode::SessionBusy, "");
    assert_eq!(session.steer("Be brief.", None).await?.state, ControlReceiptState::Accepted);
    drop(events);
    fails(handle.await, ErrorCode::Cancelled, "");
    assert_eq!(session.send(script(json!(["Next."])), None).await?.text, "Next.");

    let (mut all, _handle) = session.subscribe().await?;
    tokio::select! {
        result = session.send(&hang, None) => panic!("{result:?}"),
        () = async { while all.recv().await.unwrap().event_type != "text_delta" {} } => {}
    }
    assert_eq!(session.send(script(json!(["Last."])), None).await?.text, "Last.");
    Ok(())
}

#[tokio::test]
async fn an_approval_may_wait_for_ever_until_the_stream_is_aborted() -> Result<()> {
    let policy = ConfirmationPolicy::new().with_enabled(true);
    let session = open(SessionOptions::new().with_confirmation_policy(policy)).await;
    let write = json!({"name": "write", "args": {"file_path": "a.txt", "content": "a"}});
    let (mut events, handle) = session.stream(script(json!([write])), None).await?;
    while !matches!(events.recv().await.unwrap().data()?, EventData::ConfirmationRequired(_)) {}
    assert_eq!(session.pending_confirmations().await?[0].remaining_ms, (1 << 53) - 1);
    handle.abort();
    while events.recv().await.is_some() {}
    fails(handle.await, ErrorCode::Cancelled, "");
    Ok(())
}

#[tokio::test]
async fn tasks_share_an_agent() {
    let ask = |n| async move { open(auto()).await.send(script(json!([format!("Answer {n}")])), None).await };
    let tasks: Vec<_> = (0..4).map(|n| tokio::spawn(ask(n))).collect();
    for (n, task) in tasks.into_iter().enumerate() {
        assert_eq!(task.await.unwrap().unwrap().text, format!("Answer {n}"));
    }
}

#[tokio::test]
async fn a_session_resumes_from_its_store() -> Result<()> {
    let (agent, store) = (agent().await, SessionStoreChoice::file(folder()));
    let first = open(auto().with_session_store(store.clone())).await;
    first.send("Remember the heron.", None).await?;
    first.close().await?;
    let second = agent.resume_session_async(first.id(), ResumeOptions::new(store.clone())).await?;
    let history = second.history().await?;
    let asked = second.send(script(json!(["$REQUEST"])), SendOptions::new().with_history(history)).await?;
    assert!(asked.text.contains("heron"));
    fails(agent.resume_session("nobody", ResumeOptions::new(store)).await, ErrorCode::SessionNotFound, "nobody");
    Ok(())
}

#[tokio::test]
async fn a_dropped_session_is_closed() -> Result<()> {
    let id = open(auto()).await.id().to_owned();
    while agent().await.list_sessions().await?.contains(&id) {}
    Ok(())
}

#[tokio::test]
async fn wrong_arguments_have_codes() -> Result<()> {
    let wrong = SessionOptions::new().with_mode("yolo");
    fails(agent().await.session(folder(), wrong).await, ErrorCode::InvalidArgument, "options.mode must be");
    let session = open(auto()).await;
    fails(session.send("x".repeat(32 << 20), None).await, ErrorCode::FrameTooLarge, "32 MiB");
    session.close().await?;
    fails(session.send("hi", None).await, ErrorCode::SessionClosed, "");
    Ok(())
}
