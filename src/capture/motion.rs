//! Moves that count as done only when the picture has settled.

use std::time::{Duration, Instant, SystemTime};

use crate::camera::{Blind, Camera};
use crate::frame::{Frame, Rect, View};
use crate::segment::{Segment, Segmenter};
use crate::turntable::{self, Cancel, Turner};

/// The picture has to stay as it is for this long. A camera's frames are about this much older than they arrive.
const STILL: Duration = Duration::from_millis(200);
const LONGEST_WOBBLE: Duration = Duration::from_secs(8);
/// A camera's noise changes up to this share of an object's blocks.
const NOISE_SHARE: f32 = 0.01;

/// Why a turn could not be made or watched.
#[derive(Debug, thiserror::Error)]
pub enum MotionError {
    /// The move failed, or was cancelled.
    #[error(transparent)]
    Turntable(#[from] turntable::Error),
    /// No frame came to judge the rest by.
    #[error("the camera is blind: {0}")]
    Blind(Blind),
    /// The object did not come to rest.
    #[error("the controller says that the move is done, but the picture still moves after {} seconds", LONGEST_WOBBLE.as_secs())]
    Restless,
    /// Calibration has no result, for this reason.
    #[error("{0}")]
    Calibration(&'static str),
    /// Calibration could not cut an object out of a frame.
    #[error("{0}; calibration needs a patterned box or a mug on the platter")]
    NoObject(super::LeftOut),
}

/// What [`jog`] did.
#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Moved {
    /// As the turntable's status has it: null once any move has been cut short.
    pub angle_deg: Option<f64>,
    /// The camera saw the object come to rest.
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
    std::thread::scope(|scope| {
        let motor = scope.spawn(|| turner.turn(degrees, cancel));
        // Frames are taken all the while, so that none from the move waits in a queue.
        while camera.is_live() && !motor.is_finished() && camera.next_frame().is_ok() {}
        motor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    still_frame(camera, cancel)
}

/// The next frame that was taken at `since` or later. Those that were queued meanwhile show the past.
pub(super) fn fresh_frame(
    camera: &mut dyn Camera,
    since: SystemTime,
    cancel: Cancel,
) -> Result<Frame, MotionError> {
    let start = Instant::now();
    loop {
        match camera.next_frame().map_err(MotionError::Blind)? {
            _ if cancel() => return Err(turntable::Error::Stopped.into()),
            Some(frame) if frame.time >= since => return Ok(frame),
            _ => super::check_silence(start).map_err(MotionError::Blind)?,
        }
    }
}

/// A frame of what the camera sees now.
pub(crate) fn next_frame(camera: &mut dyn Camera) -> Result<Frame, MotionError> {
    fresh_frame(camera, SystemTime::now(), &|| false)
}

/// The median of the next frames in which what is on the platter has not moved for a moment.
pub(super) fn still_frame(camera: &mut dyn Camera, cancel: Cancel) -> Result<Frame, MotionError> {
    let asked = SystemTime::now();
    let mut quiet = vec![fresh_frame(camera, asked, cancel)?];
    let (region, deadline) = (watched_region(&quiet[0]), quiet[0].time + LONGEST_WOBBLE);
    loop {
        let frame = fresh_frame(camera, asked, cancel)?;
        if frame.time > deadline {
            return Err(MotionError::Restless);
        }
        let is_same_camera = frame.intrinsics() == quiet[0].intrinsics()
            && frame.bounds() == quiet[0].bounds()
            && region.overlap(&frame.bounds()) == region.area();
        if !is_same_camera || changed_blocks(region, |at| quiet[0].rgb()[at], &frame) > NOISE_SHARE {
            quiet.clear();
        }
        let is_enough = quiet.len() >= 2 && frame.time >= quiet[0].time + STILL;
        quiet.push(frame);
        if is_enough {
            // A pixel that has depth in only a few is on an outline, and would make the object look larger.
            return Ok(Frame::median(&quiet.iter().collect::<Vec<_>>(), quiet.len().div_ceil(2))
                .expect("there are frames"));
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

/// Whether `frame` shows the object just as `view` does.
pub(super) fn is_unchanged(view: &View, frame: &Frame) -> bool {
    changed_share(view, frame) < NOISE_SHARE
}

/// The share of a view's place that looks otherwise in `frame`.
pub(super) fn changed_share(view: &View, frame: &Frame) -> f32 {
    let bbox = view.bbox_px();
    let is_comparable = bbox.overlap(&frame.bounds()) == bbox.area();
    if is_comparable {
        changed_blocks(bbox, |(x, y)| view.rgb()[(x - bbox.x, y - bbox.y)], frame)
    } else {
        1.0
    }
}

/// Compares the mean colours of small blocks, which a camera's noise hardly moves.
fn changed_blocks(region: Rect, before: impl Fn((usize, usize)) -> [u8; 3], after: &Frame) -> f32 {
    const BLOCK_PX: usize = 4;
    let grid = Rect { x: 0, y: 0, width: region.width / BLOCK_PX, height: region.height / BLOCK_PX };
    let has_changed = |&(column, row): &(usize, usize)| {
        let block = Rect {
            x: region.x + column * BLOCK_PX,
            y: region.y + row * BLOCK_PX,
            width: BLOCK_PX,
            height: BLOCK_PX,
        };
        let change = |channel: usize| {
            block
                .pixels()
                .map(|at| i32::from(after.rgb()[at][channel]) - i32::from(before(at)[channel]))
                .sum::<i32>()
        };
        (0..3).any(|channel| change(channel).abs() > 14 * block.area() as i32)
    };
    grid.pixels().filter(has_changed).count() as f32 / grid.area().max(1) as f32
}
