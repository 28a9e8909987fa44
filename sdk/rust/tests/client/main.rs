//! These tests run under `npm test`, which gives them a home, the bridge, and a model that obeys `script`.

mod bridge;
mod callbacks;
mod capabilities;
mod sessions;

use std::fmt::Debug;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use a3s_code::*;
use tokio::sync::OnceCell;

fn script(replies: Value) -> String {
    format!("script:{replies}")
}

fn altered(from: &str, to: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(env::var("A3S_ALTERED_BRIDGE").expect("run these with: npm test -- test/real/bridge")).args([from, to]);
    command
}

/// A new folder, which `npm test` removes.
fn folder() -> PathBuf {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let path = PathBuf::from(env::var("A3S_SCRATCH").unwrap()).join(COUNT.fetch_add(1, Ordering::Relaxed).to_string());
    fs::create_dir_all(&path).unwrap();
    path
}

/// One agent serves the runtimes of all the tests.
async fn agent() -> Agent {
    static AGENT: OnceCell<Agent> = OnceCell::const_new();
    AGENT.get_or_init(async || Agent::create(None, None).await.unwrap()).await.clone()
}

async fn open(options: SessionOptions) -> Session {
    agent().await.session_builder(folder()).options(options).build().await.unwrap()
}

fn auto() -> SessionOptions {
    SessionOptions::new().with_mode(Mode::Auto)
}

async fn drain(session: &Session, prompt: &str) -> Result<Vec<EventEnvelopeV1>> {
    let (mut receiver, handle) = session.stream(prompt, None).await?;
    let mut events = Vec::new();
    while let Some(event) = receiver.recv().await {
        events.push(event);
    }
    handle.await.map(|()| events)
}

#[track_caller]
fn fails(result: Result<impl Debug>, code: ErrorCode, words: &str) {
    let error = result.unwrap_err();
    assert!(error.code == code && error.to_string().contains(words), "{error}");
}
