//! Step and shoot: the platter stops for each view.

use super::LeftOut;
use super::cutout::axis_of;
use super::job::CaptureError;
use super::motion::{MotionError, is_unchanged, turn_and_settle};
use super::session::{Candidate, Session};
use crate::camera::Camera;
use crate::library::Motion;
use crate::pose::{Turn, wrapped_deg};
use crate::turntable::{Cancel, Turner};

/// So many stops in a row that give no view end the capture.
const MOST_FAILURES: usize = 6;

pub(super) fn run(
    session: &mut Session,
    camera: &mut dyn Camera,
    turner: &Turner,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    let (first, found_deg) = session.start_still(camera, cancel)?;
    let step_deg = session.step_deg();
    let last_deg = session.shots().last().map(|shot| shot.clock);
    // An object that does not show its angle is most likely where it was left, but its poses cannot rest on that.
    session.leg += u32::from(found_deg.is_none());
    let mut angle_deg = found_deg.or(last_deg).unwrap_or(0.0);
    if last_deg.is_none() {
        session.keep(first, 0.0, Some(0.0))?;
    }
    let (mut failures, mut standstills) = (0, 0);
    for stop in (last_deg.unwrap_or(0.0) / step_deg).round() as usize + 1..session.views_wanted() {
        session.heed(cancel)?;
        let stop_deg = stop as f32 * step_deg;
        let move_deg = wrapped_deg(stop_deg - std::mem::replace(&mut angle_deg, stop_deg));
        let frame = match turn(session, camera, turner, move_deg, cancel) {
            Err(MotionError::Restless) => None,
            frame => Some(frame?),
        };
        let outcome = session.take_still(camera, frame, cancel)?.and_then(|candidate| {
            if has_stood_still(session, &candidate, stop_deg) {
                Err(LeftOut::Repeated)
            } else {
                Ok(candidate)
            }
        });
        match outcome {
            Ok(candidate) => {
                session.keep(candidate, stop_deg, Some(stop_deg).filter(|_| session.leg == 0))?;
                (failures, standstills) = (0, 0);
            }
            Err(reason) => {
                session.leave_out(format!("{stop_deg:.0}°"), reason);
                (failures, standstills) =
                    (failures + 1, standstills + usize::from(reason == LeftOut::Repeated));
                if standstills == 2.min(session.views_wanted() - 1) {
                    return Err(CaptureError::NotTurning);
                } else if failures == MOST_FAILURES {
                    return Err(CaptureError::Failing(reason));
                }
            }
        }
    }
    Ok(())
}

fn turn(
    session: &Session,
    camera: &mut dyn Camera,
    turner: &Turner,
    move_deg: f32,
    cancel: Cancel,
) -> Result<crate::frame::Frame, MotionError> {
    if session.motion == Motion::Manual {
        session.job.say(crate::turntable::ask_to_turn(move_deg.round().into()));
        session.job.update(|report| report.needs_confirmation = true);
    }
    let frame = turn_and_settle(turner, move_deg.into(), camera, cancel);
    session.job.update(|report| report.needs_confirmation = false);
    frame
}

/// An object that looks the same from every side gives the same view, rightly, whether the platter turns or not.
fn has_stood_still(session: &Session, now: &Candidate, stop_deg: f32) -> bool {
    let earlier = session.kept.iter().zip(session.shots()).rfind(|(_, shot)| stop_deg - shot.clock >= 8.0);
    earlier.is_some_and(|(earlier, _)| {
        let turn = || Turn::between(&earlier.patch, &now.kept.patch, &axis_of(&now.cutout.stand), 18.0);
        is_unchanged(&earlier.view, &now.frame)
            && turn().angle_deg().is_some_and(|angle_deg| angle_deg.abs() < 1.5)
    })
}
