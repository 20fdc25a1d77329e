//! How far an object has turned between two views.

use nalgebra::{Matrix3, Vector2};
use rayon::prelude::*;

use super::fit::{Fit, Focus};
use super::{Axis, Patch, Pose};

const SCAN_STEP_DEG: f32 = 3.0;
/// An angle this far from the best is another answer, and not the same one seen less well.
const RIVAL_DEG: f32 = 13.0;
const SMALL_DEG: f32 = 1.5;
/// Views that fit worse than this do not show one thing in one place.
pub(super) const WORST_MISFIT: f32 = 0.55;

/// What two views say of the turn between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    /// One angle fits clearly best.
    By {
        /// Anticlockwise, seen from above.
        angle_deg: f32,
        /// From 0 to 1.
        misfit: f32,
    },
    /// Other angles fit nearly as well, as they do for a plain can.
    Ambiguous,
    /// No angle fits.
    Unlike,
}

#[derive(Clone, Copy)]
struct Trial {
    angle_deg: f32,
    /// A guessed axis that is off the true one shifts the object, the more the further it turns.
    shift_m: Vector2<f32>,
    fit: Fit,
}

impl Turn {
    /// Looks up to `reach_deg` either way.
    pub fn between(before: &Patch, after: &Patch, axis: &Axis, reach_deg: f32) -> Self {
        let steps = (reach_deg / SCAN_STEP_DEG).ceil() as i32;
        let trial_at = |step: i32| Trial::at(before, after, axis, step as f32 * SCAN_STEP_DEG);
        let trials: Vec<Trial> = (-steps..=steps).into_par_iter().map(trial_at).collect();
        let best =
            trials.iter().min_by(|a, b| a.fit.misfit().total_cmp(&b.fit.misfit())).expect("0 is tried");
        let refined = best.settled(before, after, axis, Focus::FINE, 6, true);
        let is_alone = trials
            .iter()
            .all(|rival| (rival.angle_deg - best.angle_deg).abs() < RIVAL_DEG || best.fit.beats(&rival.fit));
        // Highlights and the camera's own faults stay where they are, and so speak for no turn at all.
        let is_clear = match refined.angle_deg.abs() {
            ..SMALL_DEG => would_show(before, after, axis),
            _ => {
                let unturned = trials[steps as usize].settled(before, after, axis, Focus::FINE, 0, false);
                refined.fit.misfit() < 0.8 * unturned.fit.misfit()
            }
        };
        if best.fit.misfit() > WORST_MISFIT || refined.angle_deg.abs() > reach_deg {
            Self::Unlike
        } else if is_alone && is_clear {
            Self::By { angle_deg: refined.angle_deg, misfit: refined.fit.misfit() }
        } else {
            Self::Ambiguous
        }
    }

    /// `None` if the views cannot tell.
    pub fn angle_deg(self) -> Option<f32> {
        if let Self::By { angle_deg, .. } = self { Some(angle_deg) } else { None }
    }
}

/// Whether two views that are alike would plainly differ after a turn, in shape or in colour.
fn would_show(before: &Patch, after: &Patch, axis: &Axis) -> bool {
    let [turned_back, stayed, turned] = [-30.0, 0.0, 30.0].map(|angle_deg| {
        let trial = Trial::at(before, after, axis, angle_deg);
        (
            trial.fit.misfit(),
            trial.settled(before, after, axis, Focus { points: usize::MAX, ..Focus::ROUGH }, 2, false).fit,
        )
    });
    [turned_back, turned]
        .iter()
        .all(|turned| stayed.0 + 0.15 < turned.0 && stayed.0 < 0.5 * turned.0 || stayed.1.beats(&turned.1))
}

impl Trial {
    fn at(before: &Patch, after: &Patch, axis: &Axis, angle_deg: f32) -> Self {
        let start = Self { angle_deg, shift_m: Vector2::zeros(), fit: Fit::default() };
        start.settled(before, after, axis, Focus::ROUGH, 3, false).settled(
            before,
            after,
            axis,
            Focus::QUICK,
            1,
            false,
        )
    }

    fn settled(
        mut self,
        before: &Patch,
        after: &Patch,
        axis: &Axis,
        focus: Focus,
        steps: usize,
        may_turn: bool,
    ) -> Self {
        for step in 0..=steps {
            let shifted = axis.camera_from_platter * Pose::translation(-self.shift_m.x, -self.shift_m.y, 0.0);
            self.fit =
                Fit::on_platter((before, shifted), (after, axis.camera_from_object(self.angle_deg)), focus);
            if step == steps {
                break;
            }
            // The turn about z, and the shift along x and y.
            let mut curvature: Matrix3<f32> = self.fit.curvature.fixed_view::<3, 3>(2, 2).into();
            let longest_m = 1e-5 + axis.error_m * self.angle_deg.to_radians().abs();
            let stiffness = nalgebra::Vector3::new(
                if may_turn { 1.0 } else { 1e12 },
                longest_m.powi(-2),
                longest_m.powi(-2),
            ) * 10.0;
            curvature += Matrix3::from_diagonal(&stiffness);
            let pull = self.shift_m.insert_row(0, 0.0).component_mul(&stiffness);
            let Some(factors) = curvature.cholesky() else { break };
            let change = factors.solve(&-(self.fit.gradient.fixed_rows::<3>(2) + pull));
            self.angle_deg += change.x.to_degrees();
            self.shift_m = (self.shift_m + change.yz()).cap_magnitude(longest_m);
        }
        self
    }
}
