//! A home-made sketch: a line to send, and a reply to wait for.

use std::time::Duration;

use super::port::{BOOT, Port};
use super::{Cancel, Error, Filler, Move, Settings, Turntable};

pub(super) struct Sketch {
    port: Port,
    settings: Settings,
    filler: Filler,
}

impl Sketch {
    pub fn connect(settings: &Settings, cancel: Cancel) -> Result<Self, Error> {
        let mut port = Port::open(settings)?;
        // Whatever it says first, it is up by then.
        port.line(BOOT, cancel)?;
        Ok(Self { port, settings: settings.clone(), filler: Filler::default() })
    }
}

impl Turntable for Sketch {
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error> {
        self.port.drain()?;
        let (line, reply) = (
            self.settings.send.as_deref().unwrap_or_default(),
            self.settings.reply.as_deref().unwrap_or_default(),
        );
        self.port.send(self.filler.for_move(by)(line).trim_end())?;
        let (reply, patience) =
            (reply.trim().to_lowercase(), Duration::from_secs(self.settings.timeout_secs.into()));
        self.port
            .until(patience, cancel, |line| line.to_lowercase().starts_with(&reply).then_some(()))?
            .ok_or(Error::Silent(patience))
    }

    fn stop(&mut self) -> Result<(), Error> {
        match &self.settings.stop {
            Some(line) => self.port.send(line.trim_end())?,
            None => self.port.reset_board(),
        }
        // The reply to the move that was cut short must not be taken for the next one's.
        let pause = if self.settings.stop.is_some() { Duration::from_millis(300) } else { BOOT };
        self.port.until(pause, &|| false, |_| None::<()>).map(drop)
    }

    fn check(&mut self) -> Result<(), Error> {
        self.port.drain()
    }
}
