use crate::*;

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

fn is_running(pid: u32) -> bool {
    shell(&format!("kill -0 {pid} 2>/dev/null")).status().unwrap().success()
}

async fn session_on(bridge: &Bridge) -> Result<Session> {
    bridge.create_agent(None, None).await?.session(folder(), None).await
}

#[tokio::test]
async fn a_bridge_that_cannot_start() {
    let missing = Command::new(folder().join("missing"));
    fails(Bridge::start_with(missing).await, ErrorCode::BridgeNotFound, "A3S_CODE_BRIDGE");
    fails(Bridge::start_with(shell("echo no luck >&2; exit 3")).await, ErrorCode::BridgeClosed, "3). no luck");
    fails(Bridge::start_with(shell("head -c 40000000 /dev/zero")).await, ErrorCode::FrameTooLarge, "32 MiB");
    fails(Agent::new("a = {").await, ErrorCode::ConfigInvalid, "");
}

#[tokio::test]
async fn the_handshake_fails_closed() {
    for (from, to, code) in [
        (r#""protocol_version":2"#, r#""protocol_version":3"#, ErrorCode::ProtocolMismatch),
        (r#""event_protocol_version":1"#, r#""event_protocol_version":2"#, ErrorCode::ProtocolMismatch),
        (r#""session_undo","#, "", ErrorCode::ProtocolMismatch),
        ("{", "<", ErrorCode::ProtocolError),
    ] {
        fails(Bridge::start_with(altered(from, to)).await, code, "");
    }
}

#[test]
fn capabilities_need_no_runtime() {
    let capabilities = sdk_capabilities();
    assert_eq!((capabilities.len(), capabilities[0].id.as_str()), (30, "agent_runtime"));
}

#[tokio::test]
async fn what_a_later_version_adds_passes_through() -> Result<()> {
    let bridge = Bridge::start_with(altered(r#""type":"turn_start""#, r#""type":"from_the_future""#)).await?;
    let events = drain(&session_on(&bridge).await?, "hi").await?;
    let unknown = events.iter().find(|event| event.event_type == "from_the_future").unwrap();
    assert_eq!((&unknown.payload, unknown.data()?), (&json!({"turn": 1}), EventData::Unknown));
    assert_eq!(serde_json::from_value::<Mode>(json!("later")).unwrap(), Mode::Unknown("later".into()));
    Ok(())
}

#[tokio::test]
async fn another_version_of_events_is_refused() -> Result<()> {
    let bridge = Bridge::start_with(altered(r#""version":1,"#, r#""version":2,"#)).await?;
    fails(drain(&session_on(&bridge).await?, "hi").await, ErrorCode::ProtocolMismatch, "version 2");
    Ok(())
}

#[tokio::test]
async fn a_dead_bridge_fails_what_waits_and_what_follows() -> Result<()> {
    let bridge = Bridge::start().await?;
    let session = session_on(&bridge).await?;
    let (_events, handle) = session.stream(script(json!([{"hang": true}])), None).await?;
    shell(&format!("kill -9 {}", bridge.pid())).status().unwrap();
    fails(handle.await, ErrorCode::BridgeClosed, "SIGKILL");
    fails(session.history().await, ErrorCode::BridgeClosed, "SIGKILL");
    session.close().await
}

#[tokio::test]
async fn closing_waits_for_the_process() -> Result<()> {
    let bridge = Bridge::start().await?;
    let agent = bridge.create_agent(None, None).await?;
    assert!(is_running(bridge.pid()));
    bridge.close().await;
    assert!(!is_running(bridge.pid()));
    fails(agent.models().await, ErrorCode::BridgeClosed, "closed");
    Ok(())
}

#[tokio::test]
async fn the_process_ends_with_the_last_handle() -> Result<()> {
    let bridge = Bridge::start().await?;
    let (pid, session) = (bridge.pid(), session_on(&bridge).await?);
    drop(bridge);
    assert_eq!(session.send("hi", None).await?.text, "Done.");
    drop(session);
    while is_running(pid) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Ok(())
}
