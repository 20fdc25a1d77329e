//! GRBL 1.1 and FluidNC.

use std::time::{Duration, Instant};

use super::port::{BOOT, PROMPT, Port};
use super::{Cancel, Error, Move, Settings, Turntable, number};

pub(super) const HOLD: &[u8] = b"!";
pub(super) const RESET: &[u8] = b"\x18";
/// FluidNC joins a network before it speaks.
const LONGEST_START: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(200);

pub(super) struct Grbl {
    port: Port,
    axis: char,
}

/// What a line says of the command in flight, if anything. A banner means that the controller has restarted.
pub(super) fn verdict(line: &str) -> Option<Result<(), Error>> {
    let is_fault = ["error", "ALARM", "Grbl", "Horus"].iter().any(|start| line.starts_with(start));
    if line == "ok" { Some(Ok(())) } else { is_fault.then(|| Err(Error::Refused(line.into()))) }
}

/// `Idle` of `<Idle|MPos:…>`.
fn state_in(line: &str) -> Option<String> {
    line.strip_prefix('<')?.split(['|', ',', '>']).next().map(Into::into)
}

/// Waits for `banner`. A board that opening the port does not reset has none, and is asked instead.
pub(super) fn greet(port: &mut Port, banner: &str, cancel: Cancel) -> Result<(), Error> {
    let start = Instant::now();
    let mut patience = BOOT;
    while port
        .until(patience, cancel, |line| (line.contains(banner) || line.starts_with('<')).then_some(()))?
        .is_none()
    {
        if start.elapsed() > LONGEST_START {
            return Err(Error::Silent(LONGEST_START));
        }
        port.write(b"?")?;
        patience = Duration::from_secs(1);
    }
    Ok(())
}

impl Grbl {
    pub fn connect(settings: &Settings, cancel: Cancel) -> Result<Self, Error> {
        let mut port = Port::open(settings)?;
        greet(&mut port, "Grbl", cancel)?;
        Ok(Self { port, axis: settings.axis.to_ascii_uppercase() })
    }

    fn state(&mut self, cancel: Cancel) -> Result<String, Error> {
        self.port.write(b"?")?;
        self.port.until(PROMPT, cancel, state_in)?.ok_or(Error::Silent(PROMPT))
    }

    /// Sends a line and waits for its `ok`. `$110` may make a move far slower than was asked, so it is waited
    /// for as long as the controller says that it runs.
    fn execute(&mut self, line: &str, cancel: Cancel) -> Result<(), Error> {
        self.port.send(line)?;
        let mut last_sign = Instant::now();
        loop {
            let judge = |line: &str| match state_in(line) {
                Some(state) if state == "Run" => {
                    last_sign = Instant::now();
                    None
                }
                Some(state) if ["Hold", "Door", "Sleep"].iter().any(|start| state.starts_with(start)) => {
                    Some(Err(Error::Refused(state)))
                }
                _ => verdict(line),
            };
            if let Some(verdict) = self.port.until(POLL, cancel, judge)? {
                return verdict;
            }
            if last_sign.elapsed() > PROMPT {
                return Err(Error::Silent(PROMPT));
            }
            self.port.write(b"?")?;
        }
    }
}

impl Turntable for Grbl {
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error> {
        self.port.drain()?;
        // With homing on it boots in alarm, and a platter has no home to seek.
        if self.state(cancel)?.starts_with("Alarm") {
            self.execute("$X", cancel)?;
        }
        // Relative, so that a lost position or a work offset cannot turn a small move into a large one.
        self.execute("G21 G91", cancel)?;
        self.execute(
            &format!("G1 {}{} F{}", self.axis, number(by.units), number(60.0 * by.units_per_sec)),
            cancel,
        )?;
        // The move's own `ok` only means that it is queued.
        self.execute("G4 P0.01", cancel)
    }

    fn stop(&mut self) -> Result<(), Error> {
        self.port.write(HOLD)?;
        // A reset in motion would jolt the object and raise an alarm.
        let deadline = Instant::now() + PROMPT;
        while Instant::now() < deadline
            && self.state(&|| false).is_ok_and(|state| ["Run", "Jog", "Hold:1"].contains(&state.as_str()))
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        self.port.write(RESET)?;
        self.port.until(Duration::from_secs(1), &|| false, |line| line.contains("Grbl").then_some(()))?;
        self.state(&|| false).map(drop)
    }

    fn check(&mut self) -> Result<(), Error> {
        self.port.drain()
    }
}
