//! How the object of one pass lies in another, whichever side it rests on.

use nalgebra::{Matrix6, UnitQuaternion};
use rayon::prelude::*;

use super::fit::{Fit, Focus};
use super::{Patch, Pose};
use crate::frame::{OrientedBox, Plane, Vec3};

const HEADINGS: usize = 48;
const WITNESSES: usize = 6;
/// So many of the best starts are followed to their end.
const FINALISTS: usize = 24;

/// A view, with its `camera_from_object`. The object rests on the plane z = 0.
pub type Posed<'a> = (&'a Patch, Pose);

#[derive(Clone, Copy)]
struct Trial {
    known_from_new: Pose,
    fit: Fit,
}

/// `known_from_new`: the motion between the object frames of two passes.
/// `None` if none fits, or if several do, as they do for a symmetric object.
pub fn register(known: &[Posed], new: &[Posed]) -> Option<Pose> {
    let (known_box, new_box) = (bounds(known)?, bounds(new)?);
    let ups = new_box.axes.into_iter().flat_map(|axis| [axis, -axis]);
    let starts = ups.flat_map(|up| {
        let over = || UnitQuaternion::from_axis_angle(&Vec3::x_axis(), std::f32::consts::PI);
        let righted = UnitQuaternion::rotation_between(&up, &Vec3::z()).unwrap_or_else(over);
        (0..HEADINGS).map(move |heading| {
            let rotation =
                UnitQuaternion::new(Vec3::z() * std::f32::consts::TAU * heading as f32 / HEADINGS as f32)
                    * righted;
            Pose::from_parts((known_box.centre_m - rotation * new_box.centre_m).into(), rotation)
        })
    });
    let settle =
        |known_from_new: Pose, focus: Focus, steps: usize| settled(known, new, known_from_new, focus, steps);
    let sorted = |mut trials: Vec<Trial>| {
        trials.sort_by(|a, b| a.fit.misfit().total_cmp(&b.fit.misfit()));
        trials
    };
    let rough = |start: Pose| {
        let shaped = settle(start, Focus { points: 50, ..Focus::ROUGH }, 5).known_from_new;
        settle(shaped, Focus { points: 80, ..Focus::QUICK }, 1)
    };
    let is_same = |a: &Trial, b: &Trial, within_deg: f32| {
        a.known_from_new.rotation.angle_to(&b.known_from_new.rotation) < within_deg.to_radians()
    };
    let mut finalists = Vec::<Trial>::new();
    for trial in sorted(starts.collect::<Vec<_>>().into_par_iter().map(rough).collect()) {
        if finalists.len() < FINALISTS && !finalists.iter().any(|other| is_same(&trial, other, 4.0)) {
            finalists.push(trial);
        }
    }
    let trials =
        sorted(finalists.par_iter().map(|trial| settle(trial.known_from_new, Focus::QUICK, 8)).collect());
    let best = trials.first()?;
    let is_alone = trials.iter().all(|rival| is_same(best, rival, 10.0) || best.fit.beats(&rival.fit));
    let usual = own_misfit(known).max(own_misfit(new));
    let fits = best.fit.misfit() < (1.6 * usual + 0.05).min(0.6) && best.fit.shared > 0.1 * best.fit.tried;
    (is_alone && fits).then(|| settle(best.known_from_new, Focus::FINE, 6).known_from_new)
}

fn bounds(views: &[Posed]) -> Option<OrientedBox> {
    let points_of = |&(patch, pose): &Posed| {
        patch
            .points
            .iter()
            .map(|point| pose.inverse_transform_point(&point.position_m.into()).coords)
            .collect::<Vec<_>>()
    };
    OrientedBox::standing_on(
        &Plane { normal: Vec3::z(), offset_m: 0.0 },
        &views.iter().flat_map(points_of).collect::<Vec<_>>(),
    )
}

fn direction(camera_from_object: &Pose) -> Vec3 {
    camera_from_object.inverse().translation.vector.normalize()
}

fn witnesses<'a, 'b>(views: &'a [Posed<'b>]) -> impl Iterator<Item = &'a Posed<'b>> {
    views.iter().step_by(views.len().div_ceil(WITNESSES))
}

/// How well a pass's own views agree when they are some way apart.
fn own_misfit(views: &[Posed]) -> f32 {
    let with_partner = |view: &Posed| {
        let error = |other: &&Posed| (direction(&other.1).angle(&direction(&view.1)) - 0.5).abs();
        Some(Fit::of(*view, *views.iter().min_by(|a, b| error(a).total_cmp(&error(b)))?, Focus::QUICK))
    };
    witnesses(views).filter_map(with_partner).sum::<Fit>().misfit()
}

/// Each witness of the new pass is compared with the known view that looks from most nearly its direction.
fn settled(known: &[Posed], new: &[Posed], mut known_from_new: Pose, focus: Focus, steps: usize) -> Trial {
    let directions: Vec<Vec3> = known.iter().map(|(_, pose)| direction(pose)).collect();
    let fit_at = |known_from_new: &Pose| -> Fit {
        let with_partner = |&(patch, camera_from_new): &Posed| {
            let camera_from_known = camera_from_new * known_from_new.inverse();
            let own = direction(&camera_from_known);
            let (partner, _) =
                known.iter().zip(&directions).max_by(|a, b| a.1.dot(&own).total_cmp(&b.1.dot(&own)))?;
            Some(Fit::of((patch, camera_from_known), *partner, focus))
        };
        witnesses(new).filter_map(with_partner).sum()
    };
    for _ in 0..steps {
        let fit = fit_at(&known_from_new);
        // Without damping, a direction in which the shape tells nothing would run away.
        let damping =
            Matrix6::from_diagonal(&[10.0, 10.0, 10.0, 1e3, 1e3, 1e3].into()) * (1.0 + 0.05 * fit.shared);
        let Some(change) = (fit.curvature + damping).cholesky().map(|factors| factors.solve(&-fit.gradient))
        else {
            break;
        };
        known_from_new =
            Pose::new(change.fixed_rows::<3>(3).into(), change.fixed_rows::<3>(0).into()) * known_from_new;
    }
    Trial { known_from_new, fit: fit_at(&known_from_new) }
}
