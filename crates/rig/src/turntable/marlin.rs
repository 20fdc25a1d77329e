//! Marlin.

use std::time::Duration;

use super::port::{BOOT, PROMPT, Port};
use super::{Cancel, Error, Move, Settings, Turntable, number};

pub(super) struct Marlin {
    port: Port,
    axis: char,
}

fn is_ok(line: &str) -> bool {
    line == "ok" || line.starts_with("ok ")
}

impl Marlin {
    pub fn connect(settings: &Settings, cancel: Cancel) -> Result<Self, Error> {
        let mut port = Port::open(settings)?;
        // Boards with their own USB do not restart, and say nothing.
        port.until(BOOT, cancel, |line| line.ends_with("start").then_some(()))?;
        let mut marlin = Self { port, axis: settings.axis.to_ascii_uppercase() };
        marlin.execute("G21", 3 * PROMPT, cancel)?;
        Ok(marlin)
    }

    /// `patience` starts afresh whenever the controller says that it is busy.
    fn execute(&mut self, line: &str, patience: Duration, cancel: Cancel) -> Result<(), Error> {
        self.port.send(line)?;
        let judge = |line: &str| {
            let lower = line.to_lowercase();
            // A refused move still earns its `ok`.
            let is_fault = ["error", "!!", "echo:home", "echo:cold", "echo: cold"]
                .iter()
                .any(|start| lower.starts_with(start))
                || lower == "start"
                || lower.contains("endstops hit");
            match () {
                () if is_fault => Some(Err(Error::Refused(line.into()))),
                () if lower.contains("busy") => Some(Ok(false)),
                () => is_ok(line).then_some(Ok(true)),
            }
        };
        while !self.port.until(patience, cancel, judge)?.ok_or(Error::Silent(patience))?? {}
        Ok(())
    }
}

impl Turntable for Marlin {
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error> {
        self.port.drain()?;
        // Soft endstops would cut the move short without a word.
        for line in [
            "M211 S0",
            "G91",
            &format!("G1 {}{} F{}", self.axis, number(by.units), number(60.0 * by.units_per_sec)),
        ] {
            self.execute(line, PROMPT, cancel)?;
        }
        self.execute("M400", 2 * by.duration() + PROMPT, cancel)
    }

    fn stop(&mut self) -> Result<(), Error> {
        let patience = Duration::from_millis(1500);
        self.port.send("M410")?;
        if self.port.until(patience, &|| false, |line| is_ok(line).then_some(()))?.is_none() {
            // Built without EMERGENCY_PARSER, it reads no line until the move is over.
            self.port.reset_board();
            return Err(Error::Silent(patience));
        }
        // Both M400 and M410 answer, the second after a pause.
        self.port.until(Duration::from_millis(1200), &|| false, |line| is_ok(line).then_some(())).map(drop)
    }

    fn check(&mut self) -> Result<(), Error> {
        self.port.drain()
    }
}
