//! The bridge's process. Its pipes have threads of their own, so they need nothing of the caller's runtime.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::connection::Connection;
use crate::frame::{Frame, MAX_FRAME_BYTES};
use crate::{CodeError, ErrorCode, Result};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const EXIT_TIMEOUT: Duration = Duration::from_secs(20);
const STDERR_TIMEOUT: Duration = Duration::from_secs(1);
const STDERR_TAIL_BYTES: usize = 2000;

/// What the thread that owns the process waits for.
pub(crate) enum Signal {
    FirstFrame,
    OutputClosed,
    Ended,
}

pub(crate) fn spawn(mut command: Command) -> Result<Arc<Connection>> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(|cause| {
            CodeError::new(ErrorCode::BridgeNotFound, format!("The bridge could not be started: {cause}."))
                .suggest("Install a3s on PATH, or set A3S_CODE_BRIDGE to its path.")
        })?;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped");
    };
    let (outbox, lines) = mpsc::channel();
    let (signal, signals) = mpsc::channel();
    let (stderr_sender, stderr_tail) = mpsc::channel();
    let (alive, exited) = watch::channel(());
    let connection = Arc::new(Connection::new(child.id(), outbox, signal.clone(), exited));
    let (reading, supervised) = (connection.clone(), connection.clone());
    thread::spawn(move || write(stdin, lines));
    thread::spawn(move || read(stdout, &reading, &signal));
    thread::spawn(move || stderr_sender.send(tail(stderr)));
    thread::spawn(move || {
        supervise(child, &supervised, &signals, &stderr_tail);
        drop(alive);
    });
    Ok(connection)
}

/// The reader reports a bridge that has gone.
fn write(mut stdin: ChildStdin, lines: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    lines.iter().try_for_each(|line| stdin.write_all(&line))
}

fn read(stdout: ChildStdout, connection: &Arc<Connection>, signal: &mpsc::Sender<Signal>) {
    let mut reader = BufReader::with_capacity(64 << 10, stdout);
    let mut first = Some(Signal::FirstFrame);
    let failure = loop {
        let mut line = Vec::new();
        let _ = (&mut reader).take(MAX_FRAME_BYTES as u64 + 1).read_until(b'\n', &mut line);
        if !line.ends_with(b"\n") {
            let too_large = CodeError::new(ErrorCode::FrameTooLarge, "The bridge sent a frame larger than 32 MiB.");
            break (line.len() > MAX_FRAME_BYTES).then_some(too_large);
        }
        if let Some(first) = first.take() {
            let _ = signal.send(first);
        }
        if let Err(error) = Frame::parse(&line).and_then(|frame| connection.dispatch(frame)) {
            break Some(error);
        }
    };
    if let Some(error) = failure {
        connection.end(error);
        // It still reads, so that the bridge can finish writing and exit.
        let _ = io::copy(&mut reader, &mut io::sink());
    }
    let _ = signal.send(Signal::OutputClosed);
}

fn tail(mut stderr: ChildStderr) -> String {
    let (mut kept, mut buffer) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

fn supervise(
    mut child: Child,
    connection: &Connection,
    signals: &mpsc::Receiver<Signal>,
    stderr_tail: &mpsc::Receiver<String>,
) {
    let signal = match signals.recv_timeout(HANDSHAKE_TIMEOUT) {
        Ok(Signal::FirstFrame) => signals.recv().ok(),
        other => other.ok(),
    };
    if let Some(Signal::OutputClosed) = signal {
        let status =
            wait(&mut child, STDERR_TIMEOUT).map_or("closed its output".into(), |status| format!("ended ({status})"));
        let words = stderr_tail.recv_timeout(STDERR_TIMEOUT).unwrap_or_default();
        let error = CodeError::new(ErrorCode::BridgeClosed, format!("The bridge {status}. {words}").trim());
        connection.end(error.suggest("Start another, and resume stored sessions there."));
    } else if signal.is_none() {
        let message = format!("The bridge gave no handshake in {HANDSHAKE_TIMEOUT:?}.");
        connection.end(CodeError::new(ErrorCode::BridgeClosed, message));
    }
    if wait(&mut child, EXIT_TIMEOUT).is_none() {
        let _ = child.kill().and_then(|()| child.wait());
    }
}

fn wait(child: &mut Child, timeout: Duration) -> Option<ExitStatus> {
    let deadline = Instant::now() + timeout;
    loop {
        match child.try_wait() {
            Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
            status => return status.ok().flatten(),
        }
    }
}
