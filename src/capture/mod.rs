//! Work that takes a camera, and perhaps a turntable: recording, settled moves, calibration, and picking the
//! object that some frames are about.

mod calibrate;
mod motion;
mod pick;
mod record;
mod rotation;

pub use calibrate::calibrate;
pub use motion::{MotionError, Moved, jog, still_frame, turn_and_settle};
pub use pick::{Contenders, LeftOut, pick};
pub use record::{RecordError, Tally, record};
