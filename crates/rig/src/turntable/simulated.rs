//! The platter of the simulated rig. One unit is one degree.

use std::time::Instant;

use super::{Cancel, Error, Move, Turntable, wait_for};
use crate::sim::Angle;

pub(super) struct Simulated(pub Angle);

impl Turntable for Simulated {
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error> {
        let (from_deg, start) = (self.0.degrees(), Instant::now());
        wait_for(cancel, || {
            let share = (start.elapsed().as_secs_f64() / by.duration().as_secs_f64()).min(1.0);
            self.0.set_degrees(from_deg + share * by.units);
            Ok(share == 1.0)
        })
    }

    fn stop(&mut self) -> Result<(), Error> {
        Ok(())
    }
}
