//! A capture under way: the views that it has, and how it takes and keeps the next.

use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;

use super::LeftOut;
use super::conclude::conclude;
use super::cutout::{Cutout, Cutter, axis_of};
use super::job::{CaptureError, Job, Order, State};
use super::kept::Kept;
use super::motion::{MotionError, still_frame};
use crate::camera::{Blind, Camera, DeviceInfo};
use crate::frame::Frame;
use crate::library::{Draft, FORMAT, Motion, Omission, Pass, Shot, Store, ViewKey};
use crate::pose::Turn;
use crate::segment;
use crate::turntable::Cancel;

/// How long a capture waits for the object to be put down, or for a hand to leave.
const PATIENCE: Duration = Duration::from_secs(15);
/// A fault that no person can be expected to mend gets this many tries.
const TRIES: usize = 3;

/// A frame that would make a view.
pub(super) struct Candidate {
    pub frame: Frame,
    pub cutout: Cutout,
    pub kept: Kept,
}

pub(super) struct Session<'a> {
    pub job: &'a Job,
    store: &'a Store,
    pub motion: Motion,
    cutter: Cutter,
    /// `None` until the first view.
    draft: Option<Draft>,
    /// One for each of the draft's shots.
    pub kept: Vec<Kept>,
    /// Those from before the first view.
    early_omissions: Vec<Omission>,
    source: String,
    device: Option<DeviceInfo>,
    /// See [`Shot::leg`].
    pub leg: u32,
}

impl<'a> Session<'a> {
    /// Goes on from `draft`, if there is one. `source` is the camera's name.
    pub fn new(
        job: &'a Job,
        store: &'a Store,
        segment: &segment::Settings,
        motion: Motion,
        source: String,
        draft: Option<Draft>,
    ) -> Result<Self, CaptureError> {
        let mut cutter = Cutter::new(segment.clone(), store.empty_platter());
        let kept = draft.as_ref().map_or(Ok(Vec::new()), |draft| Kept::all_of(&draft.pass))?;
        kept.iter().for_each(|kept| cutter.remember(&kept.view));
        draft.iter().for_each(|draft| job.show(&draft.pass));
        let leg = draft.as_ref().and_then(|draft| draft.pass.shots.last()).map_or(0, |shot| shot.leg);
        Ok(Self {
            job,
            store,
            motion,
            cutter,
            draft,
            kept,
            early_omissions: Vec::new(),
            source,
            device: None,
            leg,
        })
    }

    /// Teaches the views, unless `outcome` says that taking them has failed or was cancelled.
    pub fn end(self, outcome: Result<(), CaptureError>) -> Result<(), CaptureError> {
        let is_complete = match outcome {
            Err(CaptureError::Cancelled) => self.job.order() == Order::Finish,
            _ => outcome.is_ok(),
        };
        match self.draft {
            Some(draft) if is_complete => conclude(self.job, self.store, draft, self.kept),
            _ => outcome,
        }
    }

    pub fn wait_for_exposure(&mut self, camera: &mut dyn Camera, cancel: Cancel) -> Result<(), CaptureError> {
        let start = Instant::now();
        while camera.health().is_adjusting {
            // A driver that starts again is blind for a moment.
            let blindness = camera.next_frame().err();
            match &blindness {
                Some(Blind(reason)) => self.job.say(format_args!("waiting for the camera: {reason}")),
                None => self.job.say("locking the exposure"),
            }
            super::check_silence(start).map_err(|silence| blindness.unwrap_or(silence))?;
            self.heed(cancel)?;
        }
        self.device = camera.health().device;
        self.device.iter().flat_map(|device| &device.warnings).for_each(|warning| self.job.warn(warning));
        Ok(())
    }

    pub fn views_wanted(&self) -> usize {
        self.draft.as_ref().map_or(self.job.request.views(), |draft| draft.pass.views_wanted)
    }

    /// Whether the unfinished capture was taken from this source.
    pub fn is_from(&self, source: &str) -> bool {
        self.draft.as_ref().is_some_and(|draft| draft.pass.source == source)
    }

    pub fn step_deg(&self) -> f32 {
        360.0 / self.views_wanted() as f32
    }

    pub fn shots(&self) -> &[Shot] {
        self.draft.as_ref().map_or(&[], |draft| &draft.pass.shots)
    }

    /// Waits while the job is paused, and says whether it was.
    pub fn heed(&self, cancel: Cancel) -> Result<bool, CaptureError> {
        let is_paused = || self.job.order() == Order::Pause && !cancel();
        let was_paused = is_paused();
        while is_paused() {
            self.job.update(|report| report.state = State::Paused);
            std::thread::sleep(Duration::from_millis(30));
        }
        self.job.update(|report| report.state = State::Running);
        if cancel() { Err(CaptureError::Cancelled) } else { Ok(was_paused) }
    }

    pub fn examine(&mut self, frame: Frame) -> Result<Candidate, LeftOut> {
        let cutout = match self.cutter.cut(&frame) {
            Err(LeftOut::EmptyPlatter) if self.kept.is_empty() => {
                self.cutter.empty_platter = Some(frame.rgb().clone());
                return Err(LeftOut::EmptyPlatter);
            }
            cutout => cutout?,
        };
        let kept = Kept::of(&frame, &cutout.mask, &cutout.stand).ok_or(LeftOut::Empty)?;
        kept.flaw(&self.kept, self.motion).map_or(Ok(Candidate { frame, cutout, kept }), Err)
    }

    /// A view of the object at rest. `first` is a still frame that has just been taken, if there is one.
    pub fn take_still(
        &mut self,
        camera: &mut dyn Camera,
        mut first: Option<Frame>,
        cancel: Cancel,
    ) -> Result<Result<Candidate, LeftOut>, CaptureError> {
        let (start, mut tries) = (Instant::now(), 0);
        loop {
            tries += 1;
            let outcome = match first.take().map_or_else(|| still_frame(camera, cancel), Ok) {
                Err(MotionError::Restless) => Err(LeftOut::Moving),
                frame => self.examine(frame?),
            };
            let is_worth_a_try = |reason: LeftOut| match reason {
                LeftOut::Hand | LeftOut::Empty | LeftOut::EmptyPlatter | LeftOut::Moving => {
                    start.elapsed() < PATIENCE
                }
                _ => tries < TRIES,
            };
            match outcome {
                Err(reason) if is_worth_a_try(reason) => self.job.say(format_args!("waiting: {reason}")),
                outcome => return Ok(outcome),
            }
        }
    }

    /// The first view of this run. With it comes the platter's angle, if an unfinished capture can go on from there.
    pub fn start_still(
        &mut self,
        camera: &mut dyn Camera,
        cancel: Cancel,
    ) -> Result<(Candidate, Option<f32>), CaptureError> {
        let first = match self.take_still(camera, None, cancel)? {
            Err(LeftOut::AnotherObject) => return Err(CaptureError::AnotherObject),
            first => first.map_err(CaptureError::NoView)?,
        };
        let angle_deg = self.take_up(&first)?;
        Ok((first, angle_deg))
    }

    /// Finds where an unfinished capture stands now. If the camera or the object has been moved since, its views
    /// are taught as a pass of their own, and a new one begins.
    pub fn take_up(&mut self, now: &Candidate) -> Result<Option<f32>, CaptureError> {
        let Some(Draft { pass, .. }) = &self.draft else { return Ok(Some(0.0)) };
        let (axis, reach_deg) = (axis_of(&now.cutout.stand), (0.75 * self.step_deg()).clamp(24.0, 54.0));
        let turns: Vec<Turn> = self
            .kept
            .par_iter()
            .map(|kept| Turn::between(&kept.patch, &now.kept.patch, &axis, reach_deg))
            .collect();
        let is_same_camera =
            pass.intrinsics == *now.frame.intrinsics() && pass.tripod.is_like(&now.cutout.tripod);
        let is_same_place = self.motion == Motion::Shown || turns.iter().any(|turn| *turn != Turn::Unlike);
        if pass.motion == self.motion && pass.side == self.job.request.side && is_same_camera && is_same_place
        {
            let known = turns.iter().zip(&pass.shots).filter(|(_, shot)| shot.leg == self.leg).filter_map(
                |(turn, shot)| match *turn {
                    Turn::By { angle_deg, misfit } => Some((misfit, shot.angle_deg? + angle_deg)),
                    _ => None,
                },
            );
            return Ok(known.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, angle_deg)| angle_deg));
        }
        if let Some(draft) = self.draft.take() {
            let views = draft.pass.shots.len();
            conclude(
                &Job::new(self.job.request.clone())?,
                self.store,
                draft,
                std::mem::take(&mut self.kept),
            )?;
            self.job.warn(format_args!(
                "the unfinished capture was set up otherwise, so its {views} views are a pass of their own"
            ));
        }
        self.cutter.forget();
        self.leg = 0;
        Ok(Some(0.0))
    }

    pub fn keep(
        &mut self,
        Candidate { frame, cutout, kept }: Candidate,
        clock: f32,
        angle_deg: Option<f32>,
    ) -> Result<(), CaptureError> {
        let mut draft = self.draft.take().map_or_else(|| self.begin(&frame, &cutout), Ok)?;
        if draft.pass.intrinsics != *frame.intrinsics() {
            return Err(CaptureError::CameraChanged);
        }
        let shot = Shot {
            number: draft.pass.shots.last().map_or(0, |shot| shot.number + 1),
            key: ViewKey::of(&kept.view),
            time: frame.time,
            stand: cutout.stand,
            clock,
            leg: self.leg,
            angle_deg,
            camera_from_object: None,
        };
        draft.add(shot, &frame, &cutout.mask)?;
        self.job.show(&self.draft.insert(draft).pass);
        self.job.say("taking views");
        self.cutter.remember(&kept.view);
        self.kept.push(kept);
        Ok(())
    }

    fn begin(&mut self, frame: &Frame, cutout: &Cutout) -> Result<Draft, CaptureError> {
        let request = &self.job.request;
        let draft = self.store.begin_draft(Pass {
            format: FORMAT,
            id: self.job.report().id,
            name: request.name.clone(),
            category: request.category.clone(),
            side: request.side.clone(),
            motion: self.motion,
            views_wanted: request.views(),
            started: SystemTime::now(),
            source: self.source.clone(),
            device: self.device.clone(),
            intrinsics: *frame.intrinsics(),
            tripod: cutout.tripod,
            elevation_deg: axis_of(&cutout.stand).elevation_deg(),
            frame: None,
            shots: Vec::new(),
            left_out: std::mem::take(&mut self.early_omissions),
            folder: Default::default(),
        })?;
        if let Some(picture) = self
            .cutter
            .empty_platter
            .as_ref()
            .filter(|picture| super::complete::is_same_scene(picture, frame))
        {
            draft.set_empty_platter(picture)?;
            self.store.set_empty_platter(picture)?;
        }
        Ok(draft)
    }

    /// It is written with the next view, or at the end.
    pub fn leave_out(&mut self, at: String, reason: LeftOut) {
        let omission = Omission { at, reason: reason.to_string() };
        self.job.update(|report| report.left_out.push(omission.clone()));
        self.draft
            .as_mut()
            .map_or(&mut self.early_omissions, |draft| &mut draft.pass.left_out)
            .push(omission);
    }
}
