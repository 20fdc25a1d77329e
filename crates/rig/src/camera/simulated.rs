use std::time::{Duration, Instant, SystemTime};

use super::{Blind, Camera, Pace};
use crate::sim::Scene;
use whatsit_core::frame::Frame;

/// The camera of the simulated rig.
pub struct Simulated {
    script: Box<dyn Fn(f32) -> Scene + Send>,
    start: Instant,
    frames: u64,
    /// `None` if it does not keep to real time.
    pace: Option<Pace>,
    latest: SystemTime,
}

impl Simulated {
    /// `script` gives what there is to see, so many seconds from now.
    pub fn new(script: impl Fn(f32) -> Scene + Send + 'static) -> Self {
        Self {
            script: Box::new(script),
            start: Instant::now(),
            frames: 0,
            pace: Some(Pace::new()),
            latest: SystemTime::now(),
        }
    }

    /// Takes each frame when it is asked for, as if a tenth of a second had passed. Nobody has to wait for the rig to settle.
    pub fn hurried(self) -> Self {
        Self { pace: None, ..self }
    }
}

impl Camera for Simulated {
    fn name(&self) -> String {
        "sim".into()
    }

    fn is_live(&self) -> bool {
        self.pace.is_some()
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        self.pace.iter_mut().for_each(Pace::wait);
        self.frames += 1;
        let time = if self.is_live() {
            SystemTime::now()
        } else {
            SystemTime::now().max(self.latest + Duration::from_millis(100))
        };
        self.latest = time;
        let mut frame = (self.script)(self.start.elapsed().as_secs_f32()).shoot(self.frames).frame;
        frame.time = time;
        Ok(Some(frame))
    }
}
