//! A capture from its request to its taught object.

use super::conclude::conclude;
use super::job::{CaptureError, Job, Order, Request, Unfinished};
use super::kept::Kept;
use super::session::Session;
use super::{stepped, watched};
use crate::camera::Camera;
use crate::library::{Motion, Store};
use crate::segment;
use crate::turntable::{Cancel, Drive, Kind};

/// What a capture works with.
pub struct Bench<'a> {
    /// Where the views are kept and taught.
    pub store: &'a Store,
    /// Its exposure is held meanwhile.
    pub camera: &'a mut dyn Camera,
    /// `None` if there is no turntable.
    pub drive: Option<&'a Drive>,
    /// How objects are found in its frames.
    pub segment: &'a segment::Settings,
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
    let motion = motion_of(&job.request, camera, drive)?;
    job.update(|report| report.motion = Some(motion));
    if let Some(draft) =
        draft.take_if(|draft| job.request.unfinished == Unfinished::Restart || draft.pass.shots.is_empty())
    {
        store.discard_draft(draft)?;
    }
    let mut session = Session::new(job, store, segment, motion, camera.name(), draft)?;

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
    session.end(outcome)
}

/// How this rig shows the object from every side.
fn motion_of(request: &Request, camera: &dyn Camera, drive: Option<&Drive>) -> Result<Motion, CaptureError> {
    Ok(match (drive.map(|drive| drive.status().kind), request.continuous) {
        (None | Some(Kind::Free), _) if camera.recording().is_some() => Motion::Recorded,
        (Some(Kind::Free), _) | (None, true) => Motion::Free,
        (None, false) => Motion::Shown,
        (Some(Kind::Manual), true) => {
            return Err(CaptureError::Request("a manual platter has no motor to turn it continuously"));
        }
        (Some(Kind::Manual), false) => Motion::Manual,
        (Some(_), true) => Motion::Continuous,
        (Some(_), false) => Motion::Stepped,
    })
}
