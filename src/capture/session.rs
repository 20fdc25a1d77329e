//! A capture from its first frame to its taught object.

use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;

use super::conclude::conclude;
use super::cutout::{Cutout, Cutter, bare_platter};
use super::job::{CaptureError, Job, Order, State, Unfinished};
use super::motion::{MotionError, still_frame};
use super::{LeftOut, flaws, stepped, watched};
use crate::camera::Camera;
use crate::frame::{Frame, Mask, View};
use crate::library::{Draft, FORMAT, Motion, Omission, Pass, Shot, Stand, Store, ViewKey};
use crate::pose::{Axis, Patch, Turn};
use crate::segment;
use crate::turntable::{Cancel, Drive, Kind};

/// How long a capture waits for the object to be put down, or for a hand to leave.
const PATIENCE: Duration = Duration::from_secs(15);
/// A fault that no person can be expected to mend gets this many tries.
const TRIES: usize = 3;

/// What a capture works with.
pub struct Bench<'a> {
    pub store: &'a Store,
    pub camera: &'a mut dyn Camera,
    pub drive: Option<&'a Drive>,
    pub segment: &'a segment::Settings,
}

/// A shot, as it is needed for judging the next.
pub(super) struct Kept {
    pub view: View,
    pub patch: Patch,
    sharpness: f32,
    height_m: f32,
}

impl Kept {
    fn of(frame: &Frame, mask: &Mask, stand: &Stand) -> Option<Self> {
        let view = frame.masked(mask).ok()?;
        let patch = Patch::of(&view);
        Some(Self {
            patch: match bare_platter(frame, view.bbox_px(), stand) {
                Some(platter) => patch.with_marks_of(&platter, &stand.normal.into()),
                None => patch,
            },
            sharpness: flaws::sharpness(&view),
            height_m: flaws::height_m(&view, stand),
            view,
        })
    }

    fn all_of(pass: &Pass) -> Result<Vec<Self>, CaptureError> {
        let of_shot = |shot: &Shot| {
            let (frame, mask) = pass.read_frame(shot)?;
            Self::of(&frame, &mask, &shot.stand).ok_or(CaptureError::NoView(LeftOut::Empty))
        };
        pass.shots.par_iter().map(of_shot).collect()
    }

    /// What sets it apart from most of `others`.
    pub fn flaw(&self, others: &[Self], motion: Motion) -> Option<LeftOut> {
        let median = |value: fn(&Self) -> f32| {
            let mut values: Vec<f32> = others.iter().map(value).collect();
            values.sort_by(f32::total_cmp);
            values.get(values.len() / 2).copied().filter(|_| values.len() >= 3)
        };
        let is_on_one_side = !matches!(motion, Motion::Shown | Motion::Recorded);
        if self.sharpness < 0.4 * median(|kept| kept.sharpness)? {
            Some(LeftOut::Blurred)
        } else {
            (is_on_one_side && self.height_m > 0.02 + 1.2 * median(|kept| kept.height_m)?)
                .then_some(LeftOut::Hand)
        }
    }
}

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
    source: (String, Option<crate::camera::DeviceInfo>),
    pub leg: u32,
}

/// Runs `job` until its object is taught. Whatever ends it sooner, the views so far stay in the data folder.
pub fn capture(
    job: &Job,
    Bench { store, camera, drive, segment }: Bench,
    cancel: Cancel,
) -> Result<(), CaptureError> {
    let mut draft = store.resume_draft(&job.request.name)?;
    if let Some(draft) = &mut draft {
        draft.pass.category = job.request.category.clone().or(draft.pass.category.take());
    }
    if job.request.unfinished == Unfinished::Finish {
        let draft = draft.ok_or(CaptureError::Request("there is no unfinished capture of this name"))?;
        let kept = Kept::all_of(&draft.pass)?;
        return conclude(job, store, draft, kept);
    }
    let motion = match (drive.map(|drive| drive.status().kind), job.request.continuous) {
        (None | Some(Kind::Free), _) if camera.recording().is_some() => Motion::Recorded,
        (Some(Kind::Free), _) | (None, true) => Motion::Free,
        (None, false) => Motion::Shown,
        (Some(Kind::Manual), true) => {
            return Err(CaptureError::Request("a manual platter has no motor to turn it continuously"));
        }
        (Some(Kind::Manual), false) => Motion::Manual,
        (Some(_), true) => Motion::Continuous,
        (Some(_), false) => Motion::Stepped,
    };
    job.update(|report| report.motion = Some(motion));
    if let Some(draft) =
        draft.take_if(|draft| job.request.unfinished == Unfinished::Restart || draft.pass.shots.is_empty())
    {
        store.discard_draft(draft)?;
    }
    let mut session = Session {
        job,
        store,
        motion,
        cutter: Cutter::new(segment.clone(), store.empty_platter()),
        kept: draft.as_ref().map_or(Ok(Vec::new()), |draft| Kept::all_of(&draft.pass))?,
        leg: draft.as_ref().and_then(|draft| draft.pass.shots.last()).map_or(0, |shot| shot.leg),
        draft,
        early_omissions: Vec::new(),
        source: (camera.name(), None),
    };
    session.kept.iter().for_each(|kept| session.cutter.remember(&kept.view));
    session.draft.iter().for_each(|draft| job.show(&draft.pass));

    let cancel = || cancel() || matches!(job.order(), Order::Finish | Order::Cancel);
    camera.hold_exposure(true);
    let outcome = session.wait_for_exposure(camera, &cancel).and_then(|()| {
        match drive.filter(|_| ![Motion::Free, Motion::Recorded].contains(&motion)) {
            Some(drive) => drive.exclusively(&cancel, |turner, cancel| match motion {
                Motion::Continuous => watched::turn_once(&mut session, camera, turner, cancel),
                _ => stepped::run(&mut session, camera, turner, cancel),
            }),
            None => watched::run(&mut session, camera, &cancel),
        }
    });
    camera.hold_exposure(false);
    match (outcome, session.draft) {
        (Ok(()), Some(draft)) => conclude(job, store, draft, session.kept),
        (Err(CaptureError::Cancelled), Some(draft)) if job.order() == Order::Finish => {
            conclude(job, store, draft, session.kept)
        }
        (outcome, _) => outcome,
    }
}

impl Session<'_> {
    fn wait_for_exposure(&mut self, camera: &mut dyn Camera, cancel: Cancel) -> Result<(), CaptureError> {
        let start = Instant::now();
        while camera.health().is_adjusting {
            self.job.say("locking the exposure");
            // A driver that starts again is blind for a moment.
            let blindness = camera.next_frame().err();
            super::check_silence(start).map_err(|silence| blindness.unwrap_or(silence))?;
            self.heed(cancel)?;
        }
        self.source.1 = camera.health().device;
        self.source.1.iter().flat_map(|device| &device.warnings).for_each(|warning| self.job.warn(warning));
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
            let may_mend = |reason: &LeftOut| {
                matches!(reason, LeftOut::Hand | LeftOut::Empty | LeftOut::EmptyPlatter | LeftOut::Moving)
            };
            match outcome {
                Err(reason) if if may_mend(&reason) { start.elapsed() < PATIENCE } else { tries < TRIES } => {
                    self.job.say(format_args!("waiting: {reason}"))
                }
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
            source: self.source.0.clone(),
            device: self.source.1.clone(),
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

/// The axis as one frame suggests it. The rim of a platter gives it roughly, and a mere object hardly at all.
pub(super) fn axis_of(stand: &Stand) -> Axis {
    Axis::through(
        &stand.plane(),
        &stand.centre_m.into(),
        if stand.platter_radius_m.is_some() { 0.01 } else { 0.06 },
    )
}
