//! Sources of frames.

mod replay;
mod simulated;

use std::time::{Duration, Instant};

pub use replay::Replay;
pub use simulated::{Simulated, SimulatedRig};

use crate::frame::Frame;

/// Why a camera has no picture, in words for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Blind(pub String);

pub trait Camera: Send {
    /// What `status` calls it.
    fn name(&self) -> String;

    /// Waits a fraction of a second at most; `None` means that no frame came in that time.
    /// After an error it is simply asked again, and mends itself if it can.
    fn next_frame(&mut self) -> Result<Option<Frame>, Blind>;
}

/// Keeps a camera that could run faster to 30 frames a second.
struct Pace {
    due: Instant,
}

impl Pace {
    const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 30);

    fn new() -> Self {
        Self { due: Instant::now() }
    }

    fn wait(&mut self) {
        let now = Instant::now();
        std::thread::sleep(self.due.saturating_duration_since(now));
        // One late frame is made up for, but a long stall brings no burst.
        self.due = (self.due + Self::PERIOD).max(now);
    }
}
