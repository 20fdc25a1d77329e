//! One run of a driver executable.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, bounded};
use parking_lot::Mutex;

use super::driver::TEARDOWN;
use super::wire::{Order, Report};

pub(super) struct Child {
    process: std::process::Child,
    socket: UnixStream,
    /// Ends after the first error.
    pub reports: Receiver<io::Result<Report>>,
    last_words: Arc<Mutex<String>>,
}

impl Child {
    pub fn start(executable: &Path, order: &Order) -> io::Result<Self> {
        let (mut socket, their_end) = UnixStream::pair()?;
        order.write(&mut socket)?;
        let mut command = Command::new(executable);
        // In a group of its own it misses the terminal's Ctrl-C, and so gets to close the device.
        command
            .stdin(OwnedFd::from(their_end))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0)
            .env_remove("NOTIFY_SOCKET");
        let mut input = BufReader::new(socket.try_clone()?);
        let mut process = command.spawn()?;

        let (sender, reports) = bounded(4);
        std::thread::spawn(move || {
            loop {
                let report = Report::read(&mut input);
                if report.is_err() | sender.send(report).is_err() {
                    return;
                }
            }
        });
        let last_words = Arc::new(Mutex::new(String::new()));
        if let Some(stderr) = process.stderr.take() {
            let (mut stderr, last_words) = (BufReader::new(stderr), last_words.clone());
            std::thread::spawn(move || {
                let mut line = Vec::new();
                while stderr.by_ref().take(500).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                    let text = String::from_utf8_lossy(&line).trim().to_owned();
                    tracing::debug!("driver: {text}");
                    if !text.is_empty() {
                        *last_words.lock() = text;
                    }
                    line.clear();
                }
            });
        }
        Ok(Self { process, socket, reports, last_words })
    }

    /// Ends it, and says how it went.
    pub fn cause_of_death(mut self) -> String {
        self.end();
        let status = self.process.try_wait().ok().flatten();
        // Its last words may still be on their way.
        std::thread::sleep(Duration::from_millis(20));
        let words = Some(self.last_words.lock().clone())
            .filter(|words| !words.is_empty())
            .map(|words| format!(": {words}"))
            .unwrap_or_default();
        match status.and_then(|status| status.signal()) {
            Some(signal) => format!(
                "the driver crashed with {}{words}",
                signal_hook::low_level::signal_name(signal).unwrap_or("a signal")
            ),
            None => format!("the driver ended{words}"),
        }
    }

    /// Gently first: a camera can leave the bus after repeated kills.
    fn end(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let deadline = Instant::now() + TEARDOWN + Duration::from_millis(300);
        while matches!(self.process.try_wait(), Ok(None)) {
            if Instant::now() > deadline {
                let _ = rustix::process::kill_process_group(
                    rustix::process::Pid::from_child(&self.process),
                    rustix::process::Signal::KILL,
                );
            }
            // A process that is stuck in the kernel outlives even that, and must not hold the daemon.
            if Instant::now() > deadline + Duration::from_secs(1) {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}
