//! Work that takes a camera, and perhaps a turntable: captures, recordings, settled moves and calibration.
//!
//! A capture is a `job` that a `session` runs. `stepped` or `watched` finds its frames, `cutout` takes the object out of
//! each with the help of `flaws` and `complete`, and `conclude` fits the poses and teaches.

mod calibrate;
mod complete;
mod conclude;
mod cutout;
mod flaws;
mod job;
mod motion;
mod pick;
mod preview;
mod record;
mod session;
mod sheet;
mod stepped;
mod watched;

use std::time::{Duration, Instant};

pub use calibrate::calibrate;
pub use job::{CaptureError, Job, Order, Report, Request, State, Unfinished};
pub use motion::{MotionError, Moved, jog, next_frame, still_frame, turn_and_settle};
pub use pick::{Contenders, LeftOut, pick};
pub use preview::{Preview, keep_empty_platter};
pub use record::{RecordError, Tally, record};
pub use session::{Bench, capture};
pub use sheet::tile;

use crate::camera::Blind;

/// A camera that has just been started may need this long for its first frame.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// Gives up on a camera that has sent no frame for too long.
fn check_silence(since: Instant) -> Result<(), Blind> {
    if since.elapsed() > LONGEST_SILENCE { Err(Blind("no frame comes".into())) } else { Ok(()) }
}
