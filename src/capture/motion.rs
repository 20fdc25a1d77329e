//! Moves that count as done only when the picture has settled.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use crate::camera::{Blind, Camera};
use crate::frame::{Frame, Rect};
use crate::segment::{Segment, Segmenter};
use crate::turntable::{self, Cancel, Turner};

/// The picture has to stay as it is for this long. A camera's frames are about this much older than they arrive.
const STILL: Duration = Duration::from_millis(200);
const LONGEST_WOBBLE: Duration = Duration::from_secs(8);

#[derive(Debug, thiserror::Error)]
pub enum MotionError {
    #[error(transparent)]
    Turntable(#[from] turntable::Error),
    #[error("the camera is blind: {0}")]
    Blind(Blind),
    #[error("the controller says that the move is done, but the picture still moves after {} seconds", LONGEST_WOBBLE.as_secs())]
    Restless,
    #[error("{0}")]
    Calibration(&'static str),
}

/// What [`jog`] did.
#[derive(Debug, serde::Serialize)]
pub struct Moved {
    /// As [`turntable::Status`] has it.
    pub angle_deg: Option<f64>,
    pub settled: bool,
    /// Why the camera could not see whether the picture has settled.
    pub unwatched: Option<String>,
}

/// A move for its own sake, which a blind camera does not prevent.
pub fn jog(
    turner: &Turner,
    degrees: f64,
    camera: &mut dyn Camera,
    cancel: Cancel,
) -> Result<Moved, MotionError> {
    let unwatched = match turn_and_settle(turner, degrees, camera, cancel) {
        Err(MotionError::Blind(Blind(reason))) => Some(reason),
        outcome => outcome.map(|_| None)?,
    };
    Ok(Moved { angle_deg: turner.status().angle_deg, settled: unwatched.is_none(), unwatched })
}

/// Turns the platter, and returns a frame of it at rest.
pub fn turn_and_settle(
    turner: &Turner,
    degrees: f64,
    camera: &mut dyn Camera,
    cancel: Cancel,
) -> Result<Frame, MotionError> {
    let is_moving = AtomicBool::new(true);
    std::thread::scope(|scope| {
        // Frames are taken all the while, so that none from the move waits in a queue.
        scope.spawn(|| {
            std::iter::repeat_with(|| camera.next_frame())
                .any(|taken| taken.is_err() || !is_moving.load(Ordering::SeqCst))
        });
        let outcome = turner.turn(degrees, cancel);
        is_moving.store(false, Ordering::SeqCst);
        outcome
    })?;
    still_frame(camera, cancel)
}

/// The next frame in which what is on the platter has not moved for a moment.
pub fn still_frame(camera: &mut dyn Camera, cancel: Cancel) -> Result<Frame, MotionError> {
    let asked = SystemTime::now();
    let mut next = || {
        let start = Instant::now();
        loop {
            match camera.next_frame().map_err(MotionError::Blind)? {
                _ if cancel() => return Err(MotionError::from(turntable::Error::Stopped)),
                // Frames that were queued during the move show the past.
                Some(frame) if frame.time >= asked => return Ok(frame),
                _ => super::check_silence(start).map_err(MotionError::Blind)?,
            }
        }
    };
    let mut reference = next()?;
    let (region, deadline) = (watched_region(&reference), reference.time + LONGEST_WOBBLE);
    let mut quiet_frames = 0;
    loop {
        let frame = next()?;
        if frame.time > deadline {
            return Err(MotionError::Restless);
        } else if differs(&reference, &frame, region) {
            (reference, quiet_frames) = (frame, 0);
        } else if quiet_frames >= 2 && frame.time >= reference.time + STILL {
            return Ok(frame);
        } else {
            quiet_frames += 1;
        }
    }
}

/// The object on the platter, so that people who pass behind do not count. Without one, the middle of the picture.
fn watched_region(frame: &Frame) -> Rect {
    let [width, height] = frame.depth().size();
    let segmentation = Segmenter::default().segment(frame);
    let subject: Option<&Segment> = super::pick::by_likelihood(frame, &segmentation).first().copied();
    subject.map_or(Rect { x: width / 4, y: height / 4, width: width / 2, height: height / 2 }, |segment| {
        segment.bbox_px
    })
}

/// Compares the mean colours of small blocks, which a camera's noise hardly moves.
fn differs(before: &Frame, after: &Frame, region: Rect) -> bool {
    const BLOCK_PX: usize = 4;
    if before.rgb().size() != after.rgb().size()
        || region.columns().end > after.rgb().width()
        || region.rows().end > after.rgb().height()
    {
        return true;
    }
    let has_changed = |&(left, top): &(usize, usize)| {
        let pixels = (top..top + BLOCK_PX).flat_map(|y| (left..left + BLOCK_PX).map(move |x| (x, y)));
        let change = |channel: usize| {
            pixels
                .clone()
                .map(|at| i32::from(after.rgb()[at][channel]) - i32::from(before.rgb()[at][channel]))
                .sum::<i32>()
                .abs()
        };
        (0..3).any(|channel| change(channel) > 14 * (BLOCK_PX * BLOCK_PX) as i32)
    };
    let corner =
        |start: usize, length: usize| (0..length / BLOCK_PX).map(move |block| start + block * BLOCK_PX);
    let blocks: Vec<_> = corner(region.y, region.height)
        .flat_map(|top| corner(region.x, region.width).map(move |left| (left, top)))
        .collect();
    100 * blocks.iter().filter(|block| has_changed(block)).count() > blocks.len()
}
