//! Work that takes a camera, and perhaps a turntable: recording, settled moves, calibration, and picking the
//! object that some frames are about.

mod calibrate;
mod motion;
mod pick;
mod record;
mod rotation;

use std::time::{Duration, Instant};

pub use calibrate::calibrate;
pub use motion::{MotionError, Moved, jog, still_frame, turn_and_settle};
pub use pick::{Contenders, LeftOut, pick};
pub use record::{RecordError, Tally, record};

use crate::camera::Blind;

/// A camera that has just been started may need this long for its first frame.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// Gives up on a camera that has sent no frame for too long.
fn check_silence(since: Instant) -> Result<(), Blind> {
    if since.elapsed() > LONGEST_SILENCE { Err(Blind("no frame comes".into())) } else { Ok(()) }
}
