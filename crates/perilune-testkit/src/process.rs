//! Runs a child under a time limit, and says what it printed and what it cost.

use std::io::{ErrorKind, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use similar::TextDiff;
use wait4::Wait4;

/// A child that prints without end is stopped here, before it fills the memory.
const MAX_OUTPUT_BYTES: usize = 256 << 20;
const REPORT_LINES: usize = 24;
const REPORT_COLUMNS: usize = 200;

#[derive(Debug)]
pub struct Finished {
    /// `None` if the child was stopped for passing the limit on time or output.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// User and system time.
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// How the child ended, and the end of its standard error.
    pub fn ending(&self) -> String {
        let status = self.status.map_or("stopped at the limit on time or output".to_owned(), |s| s.to_string());
        let stderr = String::from_utf8_lossy(&self.stderr);
        let skipped = stderr.lines().count().saturating_sub(REPORT_LINES);
        format!("{status}\n{}", excerpt(stderr.lines().skip(skipped))).trim_end().to_owned()
    }

    pub fn expect_success(&self) -> Result<()> {
        ensure!(self.succeeded(), "{}", self.ending());
        Ok(())
    }

    pub fn expect_output(&self, expected: &[u8]) -> Result<()> {
        ensure!(self.stdout == expected, "{}\n{}", short_diff(expected, &self.stdout), self.ending());
        self.expect_success()
    }
}

/// Runs `command` with an empty pipe as its standard input.
pub fn run(command: Command, timeout: Duration) -> Result<Finished> {
    run_redirected(command, Stdio::piped(), Stdio::piped(), timeout)
}

/// Runs `command` with this standard input and output. The output is collected only if it is a pipe.
pub fn run_redirected(mut command: Command, stdin: Stdio, stdout: Stdio, timeout: Duration) -> Result<Finished> {
    command.stdin(stdin).stdout(stdout).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    drop(child.stdin.take());
    let (sender, receiver) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        forward(stdout, 0, sender.clone());
    }
    forward(child.stderr.take().expect("piped above"), 1, sender);

    let deadline = Instant::now() + timeout;
    let mut streams = [Vec::new(), Vec::new()];
    let ended = loop {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { break false };
        match receiver.recv_timeout(left) {
            Ok((stream, _)) if streams[stream].len() > MAX_OUTPUT_BYTES => break false,
            Ok((stream, bytes)) => streams[stream].extend(bytes),
            Err(reason) => break reason == RecvTimeoutError::Disconnected,
        }
    };
    if !ended {
        child.kill()?;
    }
    let used = child.wait4()?;
    let [stdout, stderr] = streams.map(crate::platform::with_plain_line_ends);
    let cpu = used.rusage.utime + used.rusage.stime;
    Ok(Finished { status: ended.then_some(used.status), stdout, stderr, cpu, peak_bytes: used.rusage.maxrss })
}

/// Nothing joins the thread: a grandchild may hold the pipe open long after the child is stopped.
fn forward(mut pipe: impl Read + Send + 'static, stream: usize, sender: Sender<(usize, Vec<u8>)>) {
    thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        loop {
            match pipe.read(&mut buffer) {
                Ok(length @ 1..) if sender.send((stream, buffer[..length].to_vec())).is_ok() => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    });
}

/// The first lines of a unified diff. Bytes outside printable ASCII are escaped, so that every difference shows.
pub fn short_diff(expected: &[u8], actual: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b'\n' | b'\t' | b' '..=b'~' => char::from(*byte).to_string(),
        _ => byte.escape_ascii().to_string(),
    };
    let [expected, actual]: [String; 2] = [expected, actual].map(|bytes| bytes.iter().map(escape).collect());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&expected, &actual);
    excerpt(diff.unified_diff().context_radius(1).header("expected", "actual").to_string().lines())
}

fn excerpt<'a>(mut lines: impl Iterator<Item = &'a str>) -> String {
    let clip = |line: &str| line.chars().take(REPORT_COLUMNS).collect();
    let mut shown: Vec<String> = lines.by_ref().take(REPORT_LINES).map(clip).collect();
    if lines.next().is_some() {
        shown.push("...".to_owned());
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Finished {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run(command, timeout).unwrap()
    }

    #[test]
    fn output_and_status_must_both_be_right() {
        let minute = Duration::from_secs(60);
        shell("cat; echo a", minute).expect_output(b"a\n").unwrap();
        let wrong = shell("printf 'b\\377\\n'", minute).expect_output(b"a\n").unwrap_err().to_string();
        assert!(wrong.contains("-a\n+b\\xff"), "{wrong}");
        let failed = shell("echo a; echo why >&2; exit 3", minute).expect_output(b"a\n").unwrap_err().to_string();
        assert_eq!(failed, "exit status: 3\nwhy");
    }

    #[test]
    fn a_child_that_hangs_is_stopped() {
        assert_eq!(shell("exec sleep 1000", Duration::from_millis(20)).status, None);
    }
}
