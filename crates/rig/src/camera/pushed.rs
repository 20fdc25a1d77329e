use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::{Blind, Camera};
use whatsit_core::frame::Frame;

/// A robot may think for a while between frames.
const PATIENCE: Duration = Duration::from_secs(10);

/// A camera whose frames another program hands in.
pub struct Pushed {
    inlet: Sender<Frame>,
    frames: Receiver<Frame>,
    latest: Option<Instant>,
}

impl Default for Pushed {
    fn default() -> Self {
        let (inlet, frames) = bounded(2);
        Self { inlet, frames, latest: None }
    }
}

impl Camera for Pushed {
    fn name(&self) -> String {
        "push".into()
    }

    fn inlet(&self) -> Option<Sender<Frame>> {
        Some(self.inlet.clone())
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        let frame = self.frames.recv_timeout(Duration::from_millis(100)).ok();
        self.latest = frame.as_ref().map(|_| Instant::now()).or(self.latest);
        match self.latest {
            None => Err(Blind("no frame has been pushed; POST them to /api/v1/frames".into())),
            Some(latest) if latest.elapsed() > PATIENCE => {
                Err(Blind(format!("no frame has been pushed for {} seconds", PATIENCE.as_secs())))
            }
            Some(_) => Ok(frame),
        }
    }
}
