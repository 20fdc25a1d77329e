//! Finds a turntable's units for one revolution, and its direction, by watching an object turn.

use super::cutout::{Cutter, axis_of};
use super::motion::{MotionError, still_frame, turn_and_settle};
use crate::camera::Camera;
use crate::frame::Frame;
use crate::pose::{Axis, Patch, Turn};
use crate::progress::Progress;
use crate::turntable::{Calibration, Cancel, Kind, Turner};

/// The first move is tiny, because a unit may be far more than a degree. It is doubled until it shows.
const FIRST_PROBE_DEG: f64 = 0.25;
const LAST_PROBE_DEG: f64 = 256.0;
const VISIBLE_DEG: f64 = 4.0;
const STEP_DEG: f64 = 20.0;
const REACH_DEG: f32 = 48.0;

const UNCLEAR: MotionError = MotionError::Calibration(
    "the object looks too much the same as it turns; use a patterned box, and put it a little off the middle",
);
const NO_MOTION: MotionError = MotionError::Calibration(
    "the platter did not turn; check the motor's power, or set units_per_revolution in the config to a rough guess",
);

/// Turns the platter once around in steps. The steps' errors do not add up: the last frames are compared with the first.
pub fn calibrate(
    turner: &Turner,
    camera: &mut dyn Camera,
    progress: &dyn Progress,
    cancel: Cancel,
) -> Result<Calibration, MotionError> {
    let status = turner.status();
    if [Kind::Manual, Kind::Free].contains(&status.kind) {
        return Err(MotionError::Calibration("this platter has no motor to calibrate"));
    }
    let mut cutter = Cutter::new(Default::default(), None);
    cutter.may_be_cut_off = true;
    let mut look = |frame: Frame| {
        let cutout = cutter.cut(&frame).map_err(MotionError::NoObject)?;
        Ok::<_, MotionError>((Patch::of(&cutout.view), axis_of(&cutout.stand)))
    };
    let turn_of = |(before, axis): &(Patch, Axis), (after, _): &(Patch, Axis)| {
        Turn::between(before, after, axis, REACH_DEG).angle_deg().map(f64::from).ok_or(UNCLEAR)
    };
    let (first, mut latest) = (look(still_frame(camera, cancel)?)?, look(still_frame(camera, cancel)?)?);
    turn_of(&first, &latest)?;
    progress.begin("Calibrating", 360);

    // `asked` is in the degrees of the present calibration, and `seen` in true ones.
    let (mut asked_deg, mut seen_deg) = (0.0f64, 0.0f64);
    while seen_deg.abs() < VISIBLE_DEG {
        if asked_deg > LAST_PROBE_DEG {
            return Err(NO_MOTION);
        }
        let probe_deg = asked_deg.max(FIRST_PROBE_DEG);
        latest = look(turn_and_settle(turner, probe_deg, camera, cancel)?)?;
        (asked_deg, seen_deg) = (asked_deg + probe_deg, turn_of(&first, &latest)?);
    }
    let (mut steps, mut seen_steps) = (0, 0);
    while seen_deg.abs() < 360.0 - STEP_DEG / 2.0 - 2.0 {
        let wanted_deg = STEP_DEG.min(360.0 - STEP_DEG / 2.0 - seen_deg.abs());
        let step_deg = wanted_deg * asked_deg / seen_deg.abs();
        let before =
            std::mem::replace(&mut latest, look(turn_and_settle(turner, step_deg, camera, cancel)?)?);
        // A side that tells nothing, such as a mug's with its handle hidden, is bridged at the rate so far.
        let expected_deg = wanted_deg.copysign(seen_deg);
        let turned_deg =
            turn_of(&before, &latest).ok().filter(|turned_deg| (turned_deg / expected_deg - 1.0).abs() < 0.5);
        (asked_deg, seen_deg) = (asked_deg + step_deg, seen_deg + turned_deg.unwrap_or(expected_deg));
        (steps, seen_steps) = (steps + 1, seen_steps + usize::from(turned_deg.is_some()));
        progress.advance(wanted_deg as usize);
    }

    // A turn of almost nothing is taken for none, so the start is measured from both sides. Their errors cancel.
    let before_deg = turn_of(&first, &latest)?;
    let step_deg = STEP_DEG * asked_deg / seen_deg.abs();
    let after_deg = turn_of(&first, &look(turn_and_settle(turner, step_deg, camera, cancel)?)?)?;
    if 3 * seen_steps < steps || ((after_deg - before_deg) / STEP_DEG.copysign(seen_deg) - 1.0).abs() > 0.2 {
        return Err(UNCLEAR);
    }
    let (asked_deg, true_deg) =
        (asked_deg + step_deg / 2.0, 360f64.copysign(seen_deg) + (before_deg + after_deg) / 2.0);
    let Calibration { units_per_revolution, reverse } = status.calibration;
    let units = units_per_revolution * asked_deg / true_deg.abs();
    // Four digits are all that the measurement holds.
    let scale = 10f64.powi(3 - units.log10().floor() as i32);
    Ok(Calibration {
        units_per_revolution: (units * scale).round() / scale,
        reverse: reverse != (true_deg < 0.0),
    })
}
