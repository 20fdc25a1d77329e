//! Work that takes a camera, and perhaps a turntable: captures, recordings, settled moves and calibration.
//!
//! `run` takes a `job` through a capture. `stepped` or `watched` finds the frames and hands them to a `session`, which
//! has `cutout` take the object out of each and holds the views as `kept`. `conclude` fits the poses and teaches.

mod calibrate;
mod complete;
mod conclude;
mod cutout;
mod flaws;
mod job;
mod kept;
mod motion;
mod pick;
mod preview;
mod record;
mod run;
mod session;
mod sheet;
mod stepped;
mod watched;

use std::time::{Duration, Instant};

pub use calibrate::calibrate;
pub use job::{CaptureError, Job, Order, Report, Request, State, Unfinished};
pub(crate) use motion::next_frame;
pub use motion::{MotionError, Moved, jog, turn_and_settle};
pub use pick::{Contenders, LeftOut, pick};
pub use preview::{Preview, keep_empty_platter};
pub use record::{RecordError, Tally, record};
pub use run::{Bench, capture};
pub(crate) use sheet::tile;

use crate::camera::Blind;

/// A camera that has just been started may need this long for its first frame.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// Gives up on a camera that has sent no frame for too long.
fn check_silence(since: Instant) -> Result<(), Blind> {
    if since.elapsed() > LONGEST_SILENCE { Err(Blind("no frame comes".into())) } else { Ok(()) }
}
