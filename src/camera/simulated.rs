use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::{Blind, Camera, Pace};
use crate::frame::Frame;
use crate::sim::{Scene, show};

/// What a [`Simulated`] camera sees at each moment, given the seconds since it was set.
type Script = Box<dyn Fn(f32) -> Scene + Send>;

/// A handle on what a simulated camera looks at.
#[derive(Clone)]
pub struct SimulatedRig(Arc<Mutex<(Instant, Script)>>);

impl SimulatedRig {
    pub fn play(&self, script: impl Fn(f32) -> Scene + Send + 'static) {
        *self.0.lock() = (Instant::now(), Box::new(script));
    }

    pub fn camera(&self) -> Simulated {
        Simulated { rig: self.clone(), frames: 0, pace: Pace::new() }
    }
}

impl Default for SimulatedRig {
    /// Objects come and go on the table, and one turns on the platter.
    fn default() -> Self {
        Self(Arc::new(Mutex::new((Instant::now(), Box::new(show::at)))))
    }
}

/// The camera of the simulated rig.
pub struct Simulated {
    rig: SimulatedRig,
    frames: u64,
    pace: Pace,
}

impl Camera for Simulated {
    fn name(&self) -> String {
        "sim".into()
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        self.pace.wait();
        self.frames += 1;
        let scene = {
            let (start, script) = &*self.rig.0.lock();
            script(start.elapsed().as_secs_f32())
        };
        Ok(Some(scene.shoot(self.frames).frame))
    }
}
