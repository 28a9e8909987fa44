use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;

use crate::*;

fn write(path: &str) -> Value {
    json!({"name": "write", "args": {"file_path": path, "content": "a"}})
}

#[tokio::test]
async fn can_use_tool_allows_changes_and_denies() -> Result<()> {
    let options = SessionOptions::new().with_can_use_tool(|name, input, context| async move {
        assert_eq!((name.as_str(), context.diffs.unwrap()[0].hunks[0].new_start), ("write", 1));
        match input["file_path"].as_str().unwrap() {
            "yes.txt" => Ok(PermissionResult::new("allow")),
            "no.txt" => Ok(PermissionResult::new("deny").with_message("Not that one.")),
            "error.txt" => Err("no idea".into()),
            _ => panic!("a bug"),
        }
    });
    let work = folder();
    let session = agent().await.session(&work, options).await?;
    let calls = json!([write("yes.txt"), write("error.txt"), write("panic.txt"), write("no.txt"), "$RESULT"]);
    assert!(session.send(script(calls), None).await?.text.contains("Not that one."));
    let exist = ["yes.txt", "no.txt", "error.txt", "panic.txt"].map(|name| work.join(name).exists());
    assert_eq!(exist, [true, false, false, false]);
    Ok(())
}

#[tokio::test]
async fn a_tool_may_use_its_session_and_a_hook_may_block() -> Result<()> {
    let session = open(auto()).await;
    let own = session.clone();
    let tool = CustomTool::new("mode", "Gives the mode.", move |args, _| {
        let session = own.clone();
        async move { Ok(json!(format!("{} {}", args["say"], session.settings().await?.mode))) }
    });
    session.register_tool(tool.with_read_only(true)).await?;
    let asked = script(json!([{"name": "mode", "args": {"say": 1}}, "$RESULT"]));
    assert_eq!(session.send(&asked, None).await?.text, "1 auto");
    let block = |_| async { Ok(Some(HookDecision::new().with_action("block").with_reason("Not today."))) };
    session.register_hook("no", "pre_tool_use", None, None, block).await?;
    assert!(session.send(&asked, None).await?.text.contains("Not today."));
    session.close().await
}

#[tokio::test]
async fn a_model_is_retried_and_a_budget_stops_it() -> Result<()> {
    let tries = Arc::new(AtomicU32::new(0));
    let model = CustomModel::new(move |request| {
        let is_first = tries.fetch_add(1, Ordering::Relaxed) == 0;
        async move {
            if is_first {
                return Err(CodeError::retryable("busy").into());
            }
            Ok(ModelOutput::new().with_text(request.messages.last().unwrap().role.as_str()))
        }
    });
    let session = open(auto().with_model_client(model)).await;
    assert_eq!(session.send("hi", None).await?.text, "user");
    let guard = BudgetGuard::new().with_check_before_llm(|_| async { Ok(Some(BudgetDecision::new("deny"))) });
    session.set_budget_guard(guard).await?;
    fails(session.send("hi", None).await, ErrorCode::BudgetExhausted, "");
    Ok(())
}

#[tokio::test]
async fn an_interrupt_aborts_the_callback() -> Result<()> {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let sender = Mutex::new(Some(sender));
    let tool = CustomTool::new("wait", "Waits.", move |_, _| {
        let sender = sender.lock().unwrap().take().unwrap();
        async move {
            sender.send(())?;
            std::future::pending().await
        }
    });
    let session = open(auto().with_tools([tool.with_read_only(true)])).await;
    let _stream = session.stream(script(json!([{"name": "wait", "args": {}}])), None).await?;
    assert_eq!(receiver.recv().await, Some(()));
    session.interrupt(None).await?;
    assert_eq!(receiver.recv().await, None);
    Ok(())
}

#[tokio::test]
async fn a_pipeline_takes_a_list_of_callbacks() -> Result<()> {
    let stage = |suffix| {
        PipelineStageCallback::new(move |context| async move {
            let text = context.previous.map_or(context.item.to_string(), |previous| previous.output);
            Ok(Some(AgentStep::new("explore", script(json!([text + suffix])))))
        })
    };
    let outcomes = open(auto()).await.pipeline([json!(1), json!(2)], [stage("a"), stage("b")]).await?;
    assert_eq!(outcomes.into_iter().map(|outcome| outcome.unwrap().output).collect::<Vec<_>>(), ["1ab", "2ab"]);
    Ok(())
}
