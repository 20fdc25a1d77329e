//! The end of a capture: poses, registration, the contact sheet, and teaching.

use rayon::prelude::*;

use super::LeftOut;
use super::cutout::axis_of;
use super::job::{CaptureError, Job};
use super::kept::Kept;
use super::sheet::{sheet, tile};
use crate::frame::{Vec3, View};
use crate::library::{self, Draft, Motion, Omission, Pass, Stand, Store};
use crate::pose::{Clock, Orbit, Patch, Pose, Posed, Stop, register};

/// An earlier pass is compared by this many of its views at most.
const VIEWS_COMPARED: usize = 18;

pub(super) fn conclude(
    job: &Job,
    store: &Store,
    mut draft: Draft,
    mut kept: Vec<Kept>,
) -> Result<(), CaptureError> {
    job.say("fitting the poses");
    // The first views were taken before there were others to judge them by.
    for index in (0..kept.len()).rev() {
        if let Some(flaw) = kept[index].flaw(&kept, draft.pass.motion) {
            draft
                .withdraw(index, Omission { at: format!("view {}", index + 1), reason: flaw.to_string() })?;
            kept.remove(index);
        }
    }
    if kept.is_empty() {
        return Err(CaptureError::NoView(LeftOut::Empty));
    }
    let pass = &mut draft.pass;
    let poses = fit_poses(job, pass, &kept);
    let posed: Vec<Posed> =
        kept.iter().zip(&poses).filter_map(|(kept, pose)| Some((&kept.patch, (*pose)?))).collect();
    let earlier = store.named(&pass.name)?.map_or(Vec::new(), |object| store.passes(object.id));
    let earlier: Vec<&Pass> = earlier.iter().filter(|pass| pass.frame.is_some()).collect();
    let link = earlier
        .iter()
        .filter(|_| !posed.is_empty())
        .find_map(|known| Some((known.frame?, link_to(known, &posed).ok()??)));
    let is_registered = (!earlier.is_empty()).then_some(link.is_some());
    if is_registered == Some(false) && !posed.is_empty() {
        job.warn(
            "this pass is not registered to the earlier ones: the object fits them in no way, or in several",
        );
    }
    let (frame, frame_from_pass) = link.unwrap_or((pass.id, Pose::identity()));
    pass.frame = (!posed.is_empty()).then_some(frame);
    for (shot, pose) in pass.shots.iter_mut().zip(poses) {
        shot.camera_from_object =
            pose.map(|camera_from_pass| (camera_from_pass * frame_from_pass.inverse()).into());
    }

    job.say("teaching");
    let tiles =
        pass.shots.par_iter().map(|shot| pass.read_frame(shot).map(|(frame, mask)| tile(&frame, &mask)));
    let tiles = tiles.collect::<Result<Vec<_>, _>>()?;
    draft.set_sheet(&sheet(&tiles))?;
    let views: Vec<_> = kept.into_iter().map(|kept| kept.view).collect();
    if !views.iter().any(View::is_usable) {
        job.warn("neither the object nor what is around it gives depth, so its views can be exported but it cannot be recognised");
    }
    let (taught, pass) = store.finish_draft(draft, &views)?;
    job.show(&pass);
    job.update(|report| (report.object, report.registered) = (Some(taught.object.summary()), is_registered));
    Ok(())
}

/// Sets the pass's angles and elevation, and gives each view's `camera_from_object` in the pass's own frame.
fn fit_poses(job: &Job, pass: &mut Pass, kept: &[Kept]) -> Vec<Option<Pose>> {
    let clock = match pass.motion {
        Motion::Stepped => Clock::Motor,
        Motion::Continuous | Motion::Free | Motion::Recorded => Clock::Time,
        Motion::Manual | Motion::Shown => Clock::None,
    };
    let ticks = pass
        .shots
        .windows(2)
        .map(|pair| (pair[0].leg == pair[1].leg).then_some(pair[1].clock - pair[0].clock));
    let stops: Vec<Stop> = kept
        .iter()
        .zip([None].into_iter().chain(ticks))
        .map(|(kept, ticks)| Stop { patch: &kept.patch, ticks })
        .collect();
    let orbit = Orbit::fit(&stops, &axis_of(&usual_stand(pass)), clock);
    let unknown = orbit.angles_deg.iter().filter(|angle_deg| angle_deg.is_none()).count();
    if orbit.has_slipped {
        job.warn("the platter did not turn as far as it was told, so the angles come from the pictures; run `whatsit turntable calibrate`");
    } else if clock == Clock::Motor && !orbit.is_seen && stops.len() >= 8 {
        job.warn("the object looks the same from every side, so the angles rest on the motor's word alone");
    }
    if unknown > 0 {
        job.warn(format_args!(
            "the camera's pose is unknown in {unknown} of {} views: the pictures do not tell it",
            stops.len()
        ));
    }
    pass.elevation_deg = orbit.axis.elevation_deg();
    // The motor's angles count from the first stop, which may not be the first with a pose.
    let is_motor_right = clock == Clock::Motor && !orbit.has_slipped;
    let first = pass.shots.iter().zip(&orbit.angles_deg).find(|(_, fitted_deg)| fitted_deg.is_some());
    let offset_deg = first
        .and_then(|(shot, fitted_deg)| Some(shot.angle_deg? - (*fitted_deg)?))
        .filter(|_| is_motor_right)
        .unwrap_or(0.0);
    let angles_deg = orbit
        .angles_deg
        .iter()
        .map(|fitted_deg| fitted_deg.map(|fitted_deg| (fitted_deg + offset_deg).rem_euclid(360.0)));
    for (shot, angle_deg) in pass.shots.iter_mut().zip(angles_deg.clone()) {
        shot.angle_deg = angle_deg.or(shot.angle_deg.filter(|_| is_motor_right));
    }
    angles_deg.map(|angle_deg| Some(orbit.axis.camera_from_object(angle_deg?))).collect()
}

/// The mean over the views; of those that show the platter, if any does.
fn usual_stand(pass: &Pass) -> Stand {
    let platter_radius_m = pass.shots.iter().find_map(|shot| shot.stand.platter_radius_m);
    let stands = || {
        pass.shots
            .iter()
            .map(|shot| shot.stand)
            .filter(|stand| stand.platter_radius_m.is_some() == platter_radius_m.is_some())
    };
    let mean = |part: fn(Stand) -> [f32; 3]| {
        stands().map(part).map(Vec3::from).sum::<Vec3>() / stands().count() as f32
    };
    Stand {
        normal: mean(|stand| stand.normal).normalize().into(),
        centre_m: mean(|stand| stand.centre_m).into(),
        platter_radius_m,
    }
}

/// From the frame of a new pass to the one that the poses of `known` are in.
fn link_to(known: &Pass, new: &[Posed]) -> Result<Option<Pose>, library::Error> {
    let shots: Vec<_> =
        known.shots.iter().filter_map(|shot| Some((shot, Pose::from(shot.camera_from_object?)))).collect();
    let Some(&(first, camera_from_frame)) = shots.first() else { return Ok(None) };
    // Its poses may be those of a pass on another side. Registering needs a frame in which it rests as it did.
    let frame_from_rest = camera_from_frame.inv_mul(&axis_of(&first.stand).camera_from_platter);
    let prepare =
        |&(shot, pose): &(_, Pose)| Ok((Patch::of(&known.read_view(shot)?), pose * frame_from_rest));
    let views: Vec<(Patch, Pose)> = shots
        .par_iter()
        .step_by(shots.len().div_ceil(VIEWS_COMPARED))
        .map(prepare)
        .collect::<Result<_, library::Error>>()?;
    let views: Vec<Posed> = views.iter().map(|(patch, pose)| (patch, *pose)).collect();
    Ok(register(&views, new).map(|rest_from_new| frame_from_rest * rest_from_new))
}
