use std::time::Instant;

use super::{Blind, Camera, Pace};
use crate::frame::Frame;
use crate::sim::Scene;

/// The camera of the simulated rig.
pub struct Simulated {
    script: Box<dyn Fn(f32) -> Scene + Send>,
    start: Instant,
    frames: u64,
    pace: Pace,
}

impl Simulated {
    /// `script` gives what there is to see, so many seconds from now.
    pub fn new(script: impl Fn(f32) -> Scene + Send + 'static) -> Self {
        Self { script: Box::new(script), start: Instant::now(), frames: 0, pace: Pace::new() }
    }
}

impl Camera for Simulated {
    fn name(&self) -> String {
        "sim".into()
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        self.pace.wait();
        self.frames += 1;
        let time = std::time::SystemTime::now();
        let mut frame = (self.script)(self.start.elapsed().as_secs_f32()).shoot(self.frames).frame;
        frame.time = time;
        Ok(Some(frame))
    }
}
