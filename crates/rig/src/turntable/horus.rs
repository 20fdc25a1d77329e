//! Horus, the firmware of the Ciclop scanner: a cut-down GRBL 0.9 that knows only absolute moves, in degrees.

use std::time::Duration;

use super::grbl::{HOLD, RESET, greet, verdict};
use super::port::{PROMPT, Port};
use super::{Cancel, Error, Move, Settings, Turntable, number};

pub(super) struct Horus {
    port: Port,
    /// Where it was last sent. `None` until it has been zeroed.
    position: Option<f64>,
}

impl Horus {
    pub fn connect(settings: &Settings, cancel: Cancel) -> Result<Self, Error> {
        let mut port = Port::open(settings)?;
        greet(&mut port, "Horus", cancel)?;
        Ok(Self { port, position: None })
    }

    fn execute(&mut self, line: &str, patience: Duration, cancel: Cancel) -> Result<(), Error> {
        self.port.send(line)?;
        self.port.until(patience, cancel, verdict)?.ok_or(Error::Silent(patience))?
    }
}

impl Turntable for Horus {
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error> {
        self.check()?;
        if self.position.is_none() {
            self.execute("G50", PROMPT, cancel)?;
        }
        self.execute("M17", PROMPT, cancel)?;
        let target = self.position.take().unwrap_or(0.0) + by.units;
        // Unlike GRBL's, this `ok` comes when the move is done.
        self.execute(
            &format!("G1 X{} F{}", number(target), number(by.units_per_sec)),
            2 * by.duration() + PROMPT,
            cancel,
        )?;
        self.position = Some(target);
        Ok(())
    }

    fn stop(&mut self) -> Result<(), Error> {
        self.position = None;
        self.port.write(HOLD)?;
        std::thread::sleep(Duration::from_millis(300));
        self.port.write(RESET)?;
        if self
            .port
            .until(Duration::from_secs(1), &|| false, |line| line.contains("Horus").then_some(()))?
            .is_none()
        {
            self.port.reset_board();
            return Err(Error::Silent(Duration::from_secs(1)));
        }
        // A reset in motion leaves an alarm, in which it would refuse the next line.
        let _ = self.execute("$X", PROMPT, &|| false);
        self.execute("M18", PROMPT, &|| false)
    }

    /// A restart puts its position back to zero.
    fn check(&mut self) -> Result<(), Error> {
        let restart = self
            .port
            .until(Duration::from_millis(30), &|| false, |line| line.contains("Horus").then_some(()))?;
        self.position = self.position.filter(|_| restart.is_none());
        Ok(())
    }
}
