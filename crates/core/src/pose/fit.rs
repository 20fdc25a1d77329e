//! How well two views agree at some poses, and the normal equations for making that better.

use std::iter::Sum;

use nalgebra::{Matrix6, Vector6};

use super::patch::{Point, Seen};
use super::{Patch, Pose};
use crate::frame::Vec3;

/// A point that is seen more aslant than this cosine says little.
const LEAST_FACING: f32 = 0.3;

const LEAST_MARKED_POINTS: f32 = 60.0;

/// How closely views are looked at.
#[derive(Clone, Copy)]
pub(super) struct Focus {
    /// From each view.
    pub points: usize,
    pub deviation_m: f32,
    /// Colour pulls only from a pixel or two away, and misleads from further off.
    pub has_colour: bool,
}

impl Focus {
    pub const ROUGH: Self = Self { points: 120, deviation_m: 0.008, has_colour: false };
    pub const QUICK: Self = Self { points: 300, deviation_m: 0.004, has_colour: true };
    pub const FINE: Self = Self { points: usize::MAX, deviation_m: 0.003, has_colour: true };
}

/// The derivatives are by a small rotation and then a shift of the first view's points, in the object's frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    pub curvature: Matrix6<f32>,
    pub gradient: Vector6<f32>,
    cost: f32,
    /// The points that both cameras should see.
    pub shared: f32,
    pub tried: f32,
}

impl Fit {
    /// Each view comes with its `camera_from_object`.
    pub fn of(first: (&Patch, Pose), second: (&Patch, Pose), focus: Focus) -> Self {
        Self::both_ways(first, second, focus, |_, _| true)
    }

    /// For two views of one pass. Marks on the platter tell more than the object, since they are far from the axis.
    pub fn on_platter(first: (&Patch, Pose), second: (&Patch, Pose), focus: Focus) -> Self {
        // What is at the same place in both pictures is a shadow or a reflection, and no mark.
        let has_moved = |point: &Point, other: &Patch| match other.look_at(&point.position_m) {
            Seen::Surface { texel, .. } => (texel.remove_row(0) - point.shade).norm() > 2.0,
            Seen::Background | Seen::Unclear => false,
        };
        let by_marks = first.0.marks.as_deref().zip(second.0.marks.as_deref()).map(|(own, other)| {
            Self::both_ways(
                (own, first.1),
                (other, second.1),
                Focus { has_colour: true, points: focus.points.max(300), ..focus },
                has_moved,
            )
        });
        by_marks
            .filter(|fit| fit.tried >= LEAST_MARKED_POINTS)
            .unwrap_or_else(|| Self::of(first, second, focus))
    }

    fn both_ways(
        first: (&Patch, Pose),
        second: (&Patch, Pose),
        focus: Focus,
        counts: impl Fn(&Point, &Patch) -> bool,
    ) -> Self {
        let back = Self::one_way(second, first, focus, &counts);
        [Self::one_way(first, second, focus, &counts), Self { gradient: -back.gradient, ..back }]
            .into_iter()
            .sum()
    }

    /// From 0 to 1. Poses that leave only a few points in common fit poorly.
    pub fn misfit(&self) -> f32 {
        let doubt = 2.0 + 0.005 * self.tried;
        (self.cost + doubt) / (self.shared + doubt)
    }

    /// Whether this fit is better than `rival` by more than noise.
    pub fn beats(&self, rival: &Self) -> bool {
        self.misfit() < 0.88 * rival.misfit() && self.misfit() + 0.015 < rival.misfit()
    }

    fn one_way(
        (source, source_from_object): (&Patch, Pose),
        (target, target_from_object): (&Patch, Pose),
        focus: Focus,
        counts: impl Fn(&Point, &Patch) -> bool,
    ) -> Self {
        let matrices =
            |pose: Pose| (pose.rotation.to_rotation_matrix().into_inner(), pose.translation.vector);
        let (into_object, object_shift_m) = matrices(source_from_object.inverse());
        let (into_target, target_shift_m) = matrices(target_from_object);
        let mut fit = Self::default();
        for point in source.points.iter().take(focus.points).filter(|point| counts(point, target)) {
            fit.tried += 1.0;
            let (in_object_m, normal) =
                (into_object * point.position_m + object_shift_m, into_object * point.normal);
            let at_m = into_target * in_object_m + target_shift_m;
            let along_normal_m = (into_target * normal).dot(&at_m);
            if along_normal_m > -LEAST_FACING * at_m.norm() {
                continue;
            }
            let (texel, per_column, per_row) = match target.look_at(&at_m) {
                Seen::Unclear => continue,
                Seen::Background => {
                    (fit.cost, fit.shared) = (fit.cost + 1.0, fit.shared + 1.0);
                    continue;
                }
                // Something hides it. If that is wrong, it shows when the views change places.
                Seen::Surface { texel, .. } if texel.x < at_m.z - 4.0 * focus.deviation_m => continue,
                Seen::Surface { texel, per_column, per_row } => (texel, per_column, per_row),
            };
            let gap = along_normal_m * (1.0 - texel.x / at_m.z) / focus.deviation_m;
            let (mut cost, weight) = robust(gap * gap);
            fit.add(&in_object_m, normal / focus.deviation_m, gap, weight);
            if focus.has_colour {
                // At an edge, a fraction of a pixel makes a large difference that means nothing.
                let slopes =
                    (per_column.component_mul(&per_column) + per_row.component_mul(&per_row)).remove_row(0);
                let scales = slopes.map(|square| (1.0 + square).sqrt().recip());
                let difference = (texel.remove_row(0) - point.shade).component_mul(&scales);
                let (colour_cost, colour_weight) = robust(difference.norm_squared());
                cost = 1.0 - (1.0 - cost) * (1.0 - colour_cost);
                for channel in 0..3 {
                    let (across, down) = (
                        per_column[channel + 1] * target.intrinsics.fx,
                        per_row[channel + 1] * target.intrinsics.fy,
                    );
                    let slope = Vec3::new(across, down, -(across * at_m.x + down * at_m.y) / at_m.z) / at_m.z;
                    fit.add(
                        &in_object_m,
                        into_target.tr_mul(&slope) * scales[channel],
                        difference[channel],
                        weight * colour_weight,
                    );
                }
            }
            (fit.cost, fit.shared) = (fit.cost + cost, fit.shared + 1.0);
        }
        fit
    }

    /// `slope` is the residual's derivative by the point's position.
    #[inline(always)]
    fn add(&mut self, point_m: &Vec3, slope: Vec3, residual: f32, weight: f32) {
        let moment = point_m.cross(&slope);
        let row = Vector6::new(moment.x, moment.y, moment.z, slope.x, slope.y, slope.z);
        self.curvature += row * weight * row.transpose();
        self.gradient += row * (weight * residual);
    }
}

impl Sum for Fit {
    fn sum<I: Iterator<Item = Self>>(fits: I) -> Self {
        fits.fold(Self::default(), |sum, fit| Self {
            curvature: sum.curvature + fit.curvature,
            gradient: sum.gradient + fit.gradient,
            cost: sum.cost + fit.cost,
            shared: sum.shared + fit.shared,
            tried: sum.tried + fit.tried,
        })
    }
}

/// Geman and McClure's cost of a squared residual, from 0 to 1, and the weight that goes with it.
#[inline(always)]
fn robust(square: f32) -> (f32, f32) {
    let share = (1.0 + square).recip();
    (1.0 - share, share * share)
}
