//! How a bridge, an agent and a session start and close. Their other methods are generated.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use crate::frame::{PROTOCOL_VERSION, Params};
use crate::generated::methods::OPERATIONS;
use crate::remote::Remote;
use crate::{AgentOptions, CodeError, EVENT_ENVELOPE_V1_VERSION, Result, ResumeOptions, SessionOptions, process};

/// One `a3s bridge` process, which any number of agents may share.
#[derive(Clone, Debug)]
pub struct Bridge {
    pub(crate) remote: Arc<Remote>,
}

/// A configuration, and the sessions that run under it.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) remote: Arc<Remote>,
    owns_bridge: bool,
}

/// One conversation in one workspace.
#[derive(Clone, Debug)]
pub struct Session {
    pub(crate) remote: Arc<Remote>,
}

/// A session that is yet to be started.
#[derive(Debug)]
#[must_use]
pub struct SessionBuilder<'a> {
    agent: &'a Agent,
    workspace: PathBuf,
    options: SessionOptions,
}

impl Bridge {
    /// Starts `$A3S_CODE_BRIDGE bridge`, or else `a3s bridge`.
    pub async fn start() -> Result<Self> {
        let program = env::var_os("A3S_CODE_BRIDGE").filter(|path| !path.is_empty());
        let mut command = Command::new(program.unwrap_or_else(|| "a3s".into()));
        command.arg("bridge");
        Self::start_with(command).await
    }

    /// Starts a bridge with a command, environment or folder of your own. It fails closed: the bridge must have this
    /// client's versions, and every operation.
    pub async fn start_with(command: Command) -> Result<Self> {
        let remote = Remote::bridge(process::spawn(command)?);
        let offer: Value = remote.call("sdk_capabilities", Params::default()).await?;
        let (protocol, events) = (&offer["protocol_version"], &offer["event_protocol_version"]);
        if protocol != PROTOCOL_VERSION || events != EVENT_ENVELOPE_V1_VERSION {
            let message = format!("The bridge has protocol version {protocol} and event version {events}.");
            return Err(CodeError::mismatch(message));
        }
        let is_offered =
            |name: &str| offer["operations"].as_array().is_some_and(|all| all.iter().any(|each| each == name));
        let missing: Vec<_> = OPERATIONS.iter().copied().filter(|name| !is_offered(name)).collect();
        if !missing.is_empty() {
            return Err(CodeError::mismatch(format!("The bridge lacks {}.", missing.join(", "))));
        }
        Ok(Self { remote })
    }

    /// The id of the bridge's process.
    pub fn pid(&self) -> u32 {
        self.remote.connection.pid
    }

    /// Ends the bridge and every process that it started, and waits for that.
    pub async fn close(&self) {
        self.remote.connection.close().await;
    }
}

impl Agent {
    /// Starts a bridge that ends with this agent. The source is ACL text or the path of an `.acl` file.
    pub async fn new(config_source: impl AsRef<str>) -> Result<Self> {
        Self::create(Some(config_source.as_ref()), None).await
    }

    /// As [`Agent::new`], with options. Without a source, config is discovered.
    pub async fn create(config_source: Option<&str>, options: impl Into<Option<AgentOptions>>) -> Result<Self> {
        let agent = Bridge::start().await?.create_agent(config_source, options).await?;
        Ok(Self { owns_bridge: true, ..agent })
    }

    pub(crate) fn opened(remote: Arc<Remote>) -> Self {
        Self { remote, owns_bridge: false }
    }

    pub fn session_builder(&self, workspace: impl Into<PathBuf>) -> SessionBuilder<'_> {
        SessionBuilder { agent: self, workspace: workspace.into(), options: SessionOptions::new() }
    }

    /// The same as [`Agent::resume_session`].
    pub async fn resume_session_async(&self, persisted_session_id: &str, options: ResumeOptions) -> Result<Session> {
        self.resume_session(persisted_session_id, options).await
    }

    /// Closes the agent's sessions, and the bridge if the agent started it.
    pub async fn close(&self) -> Result<()> {
        let closed = self.remote.close().await;
        if self.owns_bridge {
            self.remote.connection.close().await;
        }
        closed
    }
}

impl Session {
    pub(crate) fn opened(remote: Arc<Remote>) -> Self {
        Self { remote }
    }

    /// Names the session in its store.
    pub fn id(&self) -> &str {
        self.remote.ids.get("session_id").map_or("", String::as_str)
    }

    /// Ends the run and every process that the session started. It may be called again.
    pub async fn close(&self) -> Result<()> {
        self.remote.close().await
    }
}

impl SessionBuilder<'_> {
    pub fn options(self, options: SessionOptions) -> Self {
        Self { options, ..self }
    }

    pub async fn build(self) -> Result<Session> {
        self.agent.session(self.workspace, self.options).await
    }
}
