//! Whether the object that fits best is named, and how sure that is.

use super::blocks::{BLOCKS, SIZE, span};
use super::conditions::Novelty;
use super::fitted::Fitted;
use super::learn::{CONDITIONS, view_count};
use super::misfit::Misfit;
use super::subspace;
use crate::methods::{Reason, Trained};

/// A name is given from this confidence on.
const LEAST_CONFIDENCE: f32 = 0.6;
/// How fast the log odds that a view is no stranger fall with its excess.
const KNOWN_SLOPE: f32 = 8.0;
/// How fast the log odds of the first candidate against the second rise with the gap between their misfits.
const LEAD_SLOPE: f32 = 12.0;

/// How much the limit widens for each unit of [`Novelty`] in focal length, distance and elevation, and at most.
const LENIENCY_PER_FOCAL_LENGTH: f32 = 1.2;
const LENIENCY_PER_DISTANCE: f32 = 1.2;
const LENIENCY_PER_RAD: f32 = 0.32;
const MOST_LENIENCY: f32 = 0.72;
/// The limit is for an object with this many views. It narrows by [`STRICTNESS_PER_DOUBLING`] each time that they
/// double, up to [`AMPLE_VIEWS`], and widens likewise for fewer.
const USUAL_VIEWS: f32 = 10.0;
const AMPLE_VIEWS: f32 = 80.0;
const STRICTNESS_PER_DOUBLING: f32 = 0.035;

/// A view that is this many times larger or smaller than the object is never named. With a third hidden it seems 1.15
/// times smaller.
const MOST_SCALE: f32 = 1.42;
/// Nor is one whose tint is this far from all that was taught. Another lamp and camera move it by up to 0.25.
const MOST_TINT: f32 = 0.4;
/// The excess of a view that is at twice either of these bounds.
const EXCESS_AT_TWICE: f32 = 3.0;

/// What becomes of the first candidate.
pub(super) struct Verdict {
    /// Its [`Misfit::excess`], with all that is excused taken off and all that is not put on.
    pub excess: f32,
    /// The chance that it is right.
    pub confidence: f32,
    pub doubt: Option<Reason>,
}

impl Verdict {
    /// `trained` is the first candidate's.
    pub fn of(descriptor: &[f32], trained: &Trained, first: Misfit, second: Option<Misfit>) -> Self {
        let novelty = trained.get(CONDITIONS).map(|range| Novelty::of(descriptor, range)).unwrap_or_default();
        let share_of_bounds =
            f32::max(log_scale(descriptor, trained).abs() / MOST_SCALE.ln(), novelty.tint / MOST_TINT);
        let excess = f32::max(
            first.excess - leniency(&novelty, view_count(trained)),
            EXCESS_AT_TWICE * (share_of_bounds - 1.0),
        );

        let is_known = logistic(-KNOWN_SLOPE * excess);
        let leads = second.map_or(1.0, |second| logistic(LEAD_SLOPE * (second.excess - first.excess)));
        let confidence = is_known * leads;
        let reason = if is_known < LEAST_CONFIDENCE { Reason::Stranger } else { Reason::Ambiguous };
        Self { excess, confidence, doubt: (confidence < LEAST_CONFIDENCE).then_some(reason) }
    }
}

/// An object looks different through another camera, from another distance and from another height. What it was never
/// taught in is excused, so one that was taught from all round is judged more strictly.
fn leniency(novelty: &Novelty, views: f32) -> f32 {
    let sum = LENIENCY_PER_FOCAL_LENGTH * novelty.focal_length
        + LENIENCY_PER_DISTANCE * novelty.distance
        + LENIENCY_PER_RAD * novelty.elevation_rad;
    sum.min(MOST_LENIENCY) - STRICTNESS_PER_DOUBLING * (views.clamp(1.0, AMPLE_VIEWS) / USUAL_VIEWS).log2()
}

/// The logarithm of how many times larger than the object the view is, whichever side it shows.
fn log_scale(descriptor: &[f32], trained: &Trained) -> f32 {
    // Scaling a thing adds the same to the logarithm of each of its lengths.
    let growth = Fitted::shipped().whitenings[SIZE].of_change(&[1.0; BLOCKS[SIZE].length]);
    let sizes = trained.get(BLOCKS[SIZE].name);
    sizes.map_or(0.0, |sizes| subspace::steps_off(sizes, &descriptor[span(SIZE)], &growth))
}

pub(super) fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}
