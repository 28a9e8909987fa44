//! What needs no agent of the caller's. Each starts a bridge of its own.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use crate::{Bridge, BrowserStatus, HeadlessConfig, Result, SdkCapability};

/// All 30 capabilities, and whether each works here. It blocks, and needs no runtime.
///
/// # Panics
///
/// If a3s cannot be started. [`Bridge::handshake`] gives an error instead.
pub fn sdk_capabilities() -> Vec<SdkCapability> {
    blocking(async |bridge| Ok(bridge.handshake().await?.capabilities))
}

/// Names the format of [`SdkCapability`].
pub fn sdk_capabilities_schema() -> &'static str {
    "a3s-code/sdk-capabilities/v2"
}

/// Which headless browser a3s would use. It downloads nothing. It blocks, and needs no runtime.
///
/// # Panics
///
/// If a3s cannot be started. [`Bridge::moli_runtime_info`] gives an error instead.
pub fn moli_runtime_info(config: Option<&HeadlessConfig>) -> BrowserStatus {
    blocking(async |bridge| bridge.moli_runtime_info(config.cloned()).await)
}

/// The path of a working headless browser. Where there is none, it installs the managed one.
pub async fn ensure_moli(config: &HeadlessConfig, timeout: Duration) -> Result<PathBuf> {
    let timeout_ms = timeout.as_millis().clamp(1, i32::MAX as u128) as i64;
    with_bridge(async |bridge| bridge.ensure_moli(config.clone(), Some(timeout_ms)).await).await.map(PathBuf::from)
}

async fn with_bridge<T>(ask: impl AsyncFnOnce(Bridge) -> Result<T>) -> Result<T> {
    let bridge = Bridge::start().await?;
    let answer = ask(bridge.clone()).await;
    bridge.close().await;
    answer
}

/// On a thread of its own, since the caller's may belong to a runtime, where no other may run.
fn blocking<T: Send>(ask: impl AsyncFnOnce(Bridge) -> Result<T> + Send) -> T {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime without drivers");
        runtime.block_on(with_bridge(ask))
    };
    let answer = thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|panic| resume_unwind(panic));
    answer.unwrap_or_else(|error| panic!("{error}"))
}
