//! A serial port that speaks in lines.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serialport::{SerialPort, TTYPort};

use super::{Cancel, Error, Settings};
use crate::devices;

/// How long a controller may take over a line that needs no motion.
pub(super) const PROMPT: Duration = Duration::from_secs(3);
/// Opening the port resets most boards. Their bootloader takes this long, and must not be spoken to.
pub(super) const BOOT: Duration = Duration::from_millis(2500);
const LONGEST_LINE: usize = 1024;

pub(super) struct Port {
    tty: TTYPort,
    unread: Vec<u8>,
}

/// The port that the config names, or else the only one that there is.
fn path_of(settings: &Settings) -> Result<PathBuf, Error> {
    let only = || match devices::serial_ports(Path::new("/")).as_slice() {
        [port] => Ok(port.path.clone()),
        [] => Err(Error::Setup("no serial port is plugged in".into())),
        _ => Err(Error::Setup(
            "several serial ports are plugged in, so name the turntable's; `whatsit devices` lists them"
                .into(),
        )),
    };
    settings.port.clone().map_or_else(only, Ok)
}

impl Port {
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        let port = path_of(settings)?;
        let tty = serialport::new(port.to_string_lossy(), settings.baud)
            .timeout(Duration::from_millis(20))
            .open_native()
            .map_err(|error| {
                let obstacles = devices::node_obstacles(Path::new("/"), &port, "dialout");
                Error::Open { cause: obstacles.first().map_or(error.to_string(), ToString::to_string), port }
            })?;
        Ok(Self { tty, unread: Vec::new() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.tty.write_all(bytes).map_err(|error| Error::Disconnected(error.to_string()))
    }

    /// With a line feed alone: GRBL takes a carriage return for a second line.
    pub fn send(&mut self, line: &str) -> Result<(), Error> {
        tracing::debug!("turntable < {line}");
        self.write(format!("{line}\n").as_bytes())
    }

    /// The next line that is not blank, or `None` after `patience`.
    pub fn line(&mut self, patience: Duration, cancel: Cancel) -> Result<Option<String>, Error> {
        let deadline = Instant::now() + patience;
        loop {
            if cancel() {
                return Err(Error::Stopped);
            }
            let end = self
                .unread
                .iter()
                .position(|byte| b"\r\n".contains(byte))
                .or((self.unread.len() > LONGEST_LINE).then_some(LONGEST_LINE));
            if let Some(end) = end {
                let line = String::from_utf8_lossy(&self.unread[..end])
                    .trim_matches(|c: char| c.is_whitespace() || c.is_control())
                    .to_owned();
                self.unread.drain(..=end);
                if !line.is_empty() {
                    tracing::debug!("turntable > {line}");
                    return Ok(Some(line));
                }
                continue;
            }
            if Instant::now() > deadline {
                return Ok(None);
            }
            let mut bytes = [0; 256];
            match self.tty.read(&mut bytes) {
                Ok(0) => return Err(Error::Disconnected("the port closed".into())),
                Ok(count) => self.unread.extend(&bytes[..count]),
                Err(error) if [ErrorKind::TimedOut, ErrorKind::Interrupted].contains(&error.kind()) => {}
                Err(error) => return Err(Error::Disconnected(error.to_string())),
            }
        }
    }

    /// Reads lines until `judge` has a verdict on one. `None` if it has none within `patience`.
    pub fn until<T>(
        &mut self,
        patience: Duration,
        cancel: Cancel,
        mut judge: impl FnMut(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let deadline = Instant::now() + patience;
        while let Some(line) = self.line(deadline.saturating_duration_since(Instant::now()), cancel)? {
            if let Some(verdict) = judge(&line) {
                return Ok(Some(verdict));
            }
            if Instant::now() > deadline {
                break;
            }
        }
        Ok(None)
    }

    /// Throws away what has come unasked, so that it is not taken for an answer.
    pub fn drain(&mut self) -> Result<(), Error> {
        self.until(Duration::from_millis(30), &|| false, |_| None::<()>).map(drop)
    }

    /// The last way to stop a board that does not listen. Most take a pulse on DTR as a reset.
    pub fn reset_board(&mut self) {
        for level in [false, true] {
            let _ = self.tty.write_data_terminal_ready(level);
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
