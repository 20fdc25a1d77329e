//! Captures in which the object moves while the camera watches, and views are picked from what passes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::LeftOut;
use super::cutout::axis_of;
use super::job::{CaptureError, Order};
use super::motion::{MotionError, changed_share, fresh_frame, is_unchanged, still_frame, turn_and_settle};
use super::session::{Candidate, Session};
use crate::camera::Camera;
use crate::formats::recording::FrameFiles;
use crate::library::Motion;
use crate::pose::{Turn, wrapped_deg};
use crate::turntable::{self, Cancel, Turner};

/// The widest turn between two views that the pictures are searched for.
const REACH_DEG: f32 = 48.0;
/// Where no angle can be told, a view is new once this share of it differs from each view so far.
const NOVEL_SHARE: f32 = 0.08;
/// With no new view for this long, the user has no more to show, or the platter stands still.
const IDLE: Duration = Duration::from_secs(30);

fn is_novel(session: &Session, now: &Candidate) -> bool {
    session.kept.iter().all(|kept| changed_share(&kept.view, &now.frame) > NOVEL_SHARE)
}

/// Follows the object's angle from view to view, and keeps one for each step.
struct Follower {
    /// How far it had turned at the last view, whichever way.
    turned_deg: f32,
    /// The clock then.
    clock: f32,
    /// For how many ticks since then it has been seen to stand still. They are no part of its turn.
    idle_ticks: f32,
    /// Degrees a tick: what has been seen, and until then what the motor was told.
    rate: Option<f32>,
    /// The degrees and the ticks of the steps that were seen.
    seen: (f32, f32),
    /// Why the latest frame that was due gave no view.
    flaw: Option<LeftOut>,
    is_around: bool,
}

impl Follower {
    /// An unfinished capture goes on with its last view's clock, on a new leg.
    fn new(session: &mut Session, rate: Option<f32>) -> Self {
        session.leg += u32::from(!session.kept.is_empty());
        let turned_deg = session.kept.len().saturating_sub(1) as f32 * session.step_deg();
        Self {
            turned_deg,
            clock: 0.0,
            idle_ticks: 0.0,
            rate,
            seen: (0.0, 0.0),
            flaw: None,
            is_around: session.kept.len() >= session.views_wanted(),
        }
    }

    fn next_deg(&self, session: &Session) -> f32 {
        ((self.turned_deg / session.step_deg() + 0.25).floor() + 1.0) * session.step_deg()
    }

    /// Frames from the first half of a step need not be looked at.
    fn is_early(&self, session: &Session, clock: f32) -> bool {
        let gap_deg = self.next_deg(session) - self.turned_deg;
        !session.kept.is_empty()
            && self.rate.is_some_and(|rate| rate * (clock - self.clock) < 0.5 * gap_deg.min(REACH_DEG))
    }

    /// Keeps the candidate if it is the next view. An error says why a frame adds nothing at all.
    fn offer(
        &mut self,
        session: &mut Session,
        candidate: Candidate,
        clock: f32,
    ) -> Result<Result<(), LeftOut>, CaptureError> {
        let Some(last) = session.kept.last() else {
            self.clock = clock;
            return session.keep(candidate, clock, Some(0.0)).map(Ok);
        };
        let (ticks, step_deg) = (clock - self.clock - self.idle_ticks, session.step_deg());
        let expected_deg = self.rate.map(|rate| rate * ticks);
        let is_in_reach = expected_deg.is_none_or(|expected_deg| expected_deg < REACH_DEG);
        let turn =
            Turn::between(&last.patch, &candidate.kept.patch, &axis_of(&candidate.cutout.stand), REACH_DEG);
        let seen_deg = turn.angle_deg().map(f32::abs).filter(|_| is_in_reach);
        if let Some(seen_deg) =
            seen_deg.filter(|&seen_deg| seen_deg > 4.0 && self.seen.1 == 0.0 && step_deg > 30.0)
        {
            // The steps will be too wide to be seen, so the rate has to come from a part of the first.
            self.rate = Some(seen_deg / ticks);
        }
        let turned_deg = match seen_deg.or(expected_deg).map(|by_deg| self.turned_deg + by_deg) {
            Some(_) if seen_deg.is_some_and(|seen_deg| seen_deg < 0.3) => {
                if is_unchanged(&last.view, &candidate.frame) {
                    self.idle_ticks = clock - self.clock;
                }
                return Ok(Err(LeftOut::Repeated));
            }
            Some(turned_deg) if turned_deg < self.next_deg(session) - 0.15 * step_deg.min(10.0) => {
                return Ok(Ok(()));
            }
            Some(turned_deg) => turned_deg,
            None if is_novel(session, &candidate) => self.next_deg(session),
            None => return Ok(Err(LeftOut::Repeated)),
        };
        if turned_deg > 360.0 - 0.5 * step_deg {
            self.is_around = true;
            return Ok(Ok(()));
        }
        if let Some(flaw) = self.flaw.take().filter(|_| turned_deg > self.next_deg(session) + 0.75 * step_deg)
        {
            session.leave_out(format!("{:.0}°", self.next_deg(session)), flaw);
        }
        if let Some(seen_deg) = seen_deg.filter(|_| ticks > 0.0) {
            self.seen = (self.seen.0 + seen_deg, self.seen.1 + ticks);
            self.rate = Some(self.seen.0 / self.seen.1);
        }
        (self.turned_deg, self.clock, self.idle_ticks) = (turned_deg, clock, 0.0);
        session.keep(candidate, clock, Some(turned_deg))?;
        self.is_around = session.kept.len() >= session.views_wanted();
        Ok(Ok(()))
    }

    /// Looks at one frame of a live camera.
    fn watch(
        &mut self,
        session: &mut Session,
        camera: &mut dyn Camera,
        start: SystemTime,
        cancel: Cancel,
    ) -> Result<(), CaptureError> {
        let frame = fresh_frame(camera, SystemTime::now() - Duration::from_millis(100), cancel)?;
        let clock = frame.time.duration_since(start).unwrap_or_default().as_secs_f32();
        if self.is_around || self.is_early(session, clock) {
            return Ok(());
        }
        let outcome = match session.examine(frame) {
            Ok(candidate) => self.offer(session, candidate, clock)?,
            Err(flaw) => Err(flaw),
        };
        if let Err(flaw) = outcome {
            session.job.say(format_args!("waiting: {flaw}"));
            self.flaw = Some(flaw);
        }
        Ok(())
    }
}

/// A capture without a motor.
pub(super) fn run(
    session: &mut Session,
    camera: &mut dyn Camera,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    match camera.recording() {
        Some(frames) => from_recording(session, &frames, &camera.name(), cancel),
        None if session.motion == Motion::Shown => from_poses_shown(session, camera, cancel),
        None => from_spinning_platter(session, camera, cancel),
    }
}

/// Every frame is read once, however long that takes.
fn from_recording(
    session: &mut Session,
    frames: &[FrameFiles],
    source: &str,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    let last = session.shots().last().map(|shot| shot.clock as usize).filter(|_| session.is_from(source));
    let (leg, mut is_taken_up) = (session.leg, last.is_some());
    let mut follower = Follower::new(session, None);
    if let Some(shot) = session.shots().last().filter(|_| is_taken_up) {
        (follower.clock, follower.turned_deg) = (shot.clock, shot.angle_deg.unwrap_or(follower.turned_deg));
        session.leg = leg;
    }
    for (number, files) in frames.iter().enumerate().skip(last.map_or(0, |last| last + 1)) {
        session.heed(cancel)?;
        if follower.is_around || follower.is_early(session, number as f32) {
            continue;
        }
        let outcome = match session.examine(files.load()?) {
            Ok(candidate) => {
                if !std::mem::replace(&mut is_taken_up, true) {
                    session.take_up(&candidate)?;
                    follower = Follower::new(session, None);
                }
                follower.offer(session, candidate, number as f32)?
            }
            Err(flaw) => Err(flaw),
        };
        if let Err(flaw) = outcome {
            session.leave_out(files.rgb.file_name().unwrap_or_default().to_string_lossy().into(), flaw);
            follower.flaw = session.kept.is_empty().then_some(flaw);
        }
    }
    follower.flaw.filter(|_| session.kept.is_empty()).map_or(Ok(()), |flaw| Err(CaptureError::NoView(flaw)))
}

fn from_poses_shown(
    session: &mut Session,
    camera: &mut dyn Camera,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    const NEXT_POSE: &str = "show another pose, and take your hand away";
    let mut outcome = Ok(session.start_still(camera, cancel)?.0);
    let mut latest = Instant::now();
    while session.kept.len() < session.views_wanted() && latest.elapsed() < IDLE {
        match outcome {
            Ok(candidate) if is_novel(session, &candidate) => {
                session.keep(candidate, session.kept.len() as f32, None)?;
                latest = Instant::now();
                session.job.say(NEXT_POSE);
            }
            Ok(_) => session.job.say(NEXT_POSE),
            Err(flaw) => session.job.say(format_args!("waiting: {flaw}")),
        }
        if session.heed(cancel)? {
            latest = Instant::now();
        }
        outcome = match still_frame(camera, cancel) {
            Err(MotionError::Restless) => Err(LeftOut::Moving),
            frame => session.examine(frame?),
        };
    }
    Ok(())
}

fn from_spinning_platter(
    session: &mut Session,
    camera: &mut dyn Camera,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    let (start, mut latest) = (SystemTime::now(), Instant::now());
    if !session.kept.is_empty() {
        let now = session.examine(fresh_frame(camera, start, cancel)?).map_err(CaptureError::NoView)?;
        session.take_up(&now)?;
    }
    let mut follower = Follower::new(session, None);
    while !follower.is_around {
        let views = session.kept.len();
        follower.watch(session, camera, start, cancel)?;
        if session.heed(cancel)? || session.kept.len() > views {
            latest = Instant::now();
        }
        match follower.flaw.filter(|_| latest.elapsed() > IDLE) {
            Some(LeftOut::Repeated) => return Err(CaptureError::NotTurning),
            Some(flaw) => return Err(CaptureError::NoView(flaw)),
            None => {}
        }
    }
    Ok(())
}

/// The motor turns once around. A pause stops it, and it then turns what is left.
pub(super) fn turn_once(
    session: &mut Session,
    camera: &mut dyn Camera,
    turner: &Turner,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    let (job, speed) = (session.job, turner.degrees_per_second() as f32);
    let (first, found_deg) = session.start_still(camera, cancel)?;
    if let Some((found_deg, last_deg)) = found_deg.zip(session.shots().last().and_then(|shot| shot.angle_deg))
    {
        turn_and_settle(turner, wrapped_deg(last_deg - found_deg).into(), camera, cancel)?;
    }
    let mut follower = Follower::new(session, Some(speed));
    if session.kept.is_empty() {
        session.keep(first, 0.0, Some(0.0))?;
    }
    while !follower.is_around {
        session.heed(cancel)?;
        // A controller takes seconds to boot, which must not count as a platter that stands still.
        turner.connect(cancel)?;
        let (rest_deg, start, has_failed) =
            (360.0 - follower.turned_deg, SystemTime::now(), AtomicBool::new(false));
        let stop = || cancel() || job.order() == Order::Pause || has_failed.load(Ordering::SeqCst);
        let (turned, watched) = std::thread::scope(|scope| {
            let motor = scope.spawn(|| turner.turn(rest_deg.into(), &stop));
            let mut watched = Ok(());
            while !motor.is_finished() && watched.is_ok() {
                watched = follower.watch(session, camera, start, cancel);
                if follower.idle_ticks * speed > 90f32.min(0.9 * rest_deg) {
                    watched = Err(CaptureError::NotTurning);
                }
            }
            has_failed.store(watched.is_err(), Ordering::SeqCst);
            (motor.join().expect("a move does not panic"), watched)
        });
        watched?;
        match turned {
            // It was a pause, although the order to resume may have come while the motor was stopping.
            Err(turntable::Error::Stopped) if !cancel() => {
                follower.clock -= start.elapsed().unwrap_or_default().as_secs_f32();
                session.leg += 1;
            }
            turned => return Ok(turned?),
        }
    }
    Ok(())
}
