//! A program that is run for each move, without a shell.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::{Cancel, Error, Filler, Move, Settings, Turntable, wait_for};

pub(super) struct External {
    settings: Settings,
    filler: Filler,
}

impl External {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), filler: Filler::default() }
    }
}

impl Turntable for External {
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error> {
        let fill = self.filler.for_move(by);
        let words: Vec<String> = self.settings.command.iter().map(|word| fill(word)).collect();
        run(&words, Duration::from_secs(self.settings.timeout_secs.into()), cancel)
    }

    fn stop(&mut self) -> Result<(), Error> {
        run(&self.settings.stop_command, Duration::from_secs(3), &|| false)
    }
}

fn run(words: &[String], patience: Duration, cancel: Cancel) -> Result<(), Error> {
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    let failed = |error: std::io::Error| Error::Command(format!("{program} could not be run: {error}"));
    // A pipe would block a talkative program.
    let mut stderr = tempfile::tempfile().map_err(failed)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(stderr.try_clone().map_err(failed)?)
        .process_group(0);
    let mut child = command.spawn().map_err(failed)?;
    let start = Instant::now();
    let outcome = wait_for(cancel, || match child.try_wait().map_err(failed)? {
        None if start.elapsed() > patience => {
            Err(Error::Command(format!("{program} took more than {} seconds", patience.as_secs())))
        }
        status => Ok(status.is_some()),
    });
    if !matches!(child.try_wait(), Ok(Some(status)) if status.success()) {
        // It and whatever it has started get a moment to stop their motor.
        let (group, deadline) = (Pid::from_child(&child), Instant::now() + Duration::from_secs(1));
        let _ = kill_process_group(group, Signal::TERM);
        let is_gone = || {
            Ok(child.try_wait().is_ok_and(|status| status.is_some())
                && test_kill_process_group(group).is_err())
        };
        if wait_for(&|| Instant::now() > deadline, is_gone).is_err() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
    let status = child.wait().map_err(failed)?;
    outcome?;
    if status.success() {
        return Ok(());
    }
    let mut said = Vec::new();
    let _ = stderr.rewind().and_then(|()| stderr.take(1000).read_to_end(&mut said));
    Err(Error::Command(format!("{program} failed ({status}): {}", String::from_utf8_lossy(&said).trim())))
}
