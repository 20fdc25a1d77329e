//! Whether the object that fits best is named, and how sure that is.

use fearless_simd::dispatch;

use super::blocks::{BLOCKS, COLOUR, SIZE, span};
use super::conditions::Novelty;
use super::fitted::Fitted;
use super::learn::CONDITIONS;
use super::misfit::Misfit;
use super::subspace;
use crate::methods::{Reason, Trained};
use crate::simd::{self, logistic};

/// A name is given from this confidence on.
const LEAST_CONFIDENCE: f32 = 0.6;
/// How fast the log odds that a view is no stranger fall with its excess.
const KNOWN_SLOPE: f32 = 8.0;
/// How fast the log odds of the first candidate against the second rise with the gap between their misfits.
const LEAD_SLOPE: f32 = 12.0;

/// How much the limit widens for each unit of [`Novelty`] in focal length, distance and elevation, and at most.
const LENIENCY_PER_FOCAL_LENGTH: f32 = 1.2;
const LENIENCY_PER_DISTANCE: f32 = 1.2;
const LENIENCY_PER_RAD: f32 = 0.5;
const MOST_LENIENCY: f32 = 0.75;
/// Through the same camera a thing changes less, so distance and elevation together excuse no more than this.
const MOST_LENIENCY_FOR_VIEWPOINT: f32 = 0.35;

/// How much the limit narrows for a view that has exactly a taught outline: without the model, and with it.
const STRICTNESS_FOR_SAME_OUTLINE: [f32; 2] = [0.18, 0.35];
/// How much more if it has exactly the taught colours too.
const STRICTNESS_FOR_SAME_COLOURS: f32 = 0.25;
/// The losses of size and of colour at which these have faded to 1/e.
const SAME_OUTLINE_LOSS: f32 = 0.2;
const SAME_COLOURS_LOSS: f32 = 0.1;

/// A view that is this many times larger than the object is never named.
const MOST_GROWTH: f32 = 1.25;
/// Nor is one that is this many times smaller. With a third hidden, a thing seems 1.15 times smaller.
const MOST_SHRINKAGE: f32 = 1.35;
/// Nor is one whose tint is this far from all that was taught. Another lamp and camera move it by up to 0.25.
const MOST_TINT: f32 = 0.4;
/// The excess of a view that is at twice any of these bounds.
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
        let log_scale = log_scale(descriptor, trained);
        let share_of_bounds = (log_scale / MOST_GROWTH.ln())
            .max(-log_scale / MOST_SHRINKAGE.ln())
            .max(novelty.tint / MOST_TINT);
        let judged = first.excess - leniency(&novelty) + strictness(descriptor, trained, first.has_model);
        let excess = judged.max(EXCESS_AT_TWICE * (share_of_bounds - 1.0));

        let is_known = logistic(-KNOWN_SLOPE * excess);
        let leads = second.map_or(1.0, |second| logistic(LEAD_SLOPE * (second.excess - first.excess)));
        let confidence = is_known * leads;
        let reason = if is_known < LEAST_CONFIDENCE { Reason::Stranger } else { Reason::Ambiguous };
        Self { excess, confidence, doubt: (confidence < LEAST_CONFIDENCE).then_some(reason) }
    }
}

/// An object looks different through another camera, from another distance and from another height. What it was never
/// taught in is excused, so one that was taught from all round is judged more strictly.
fn leniency(novelty: &Novelty) -> f32 {
    let for_camera = LENIENCY_PER_FOCAL_LENGTH * novelty.focal_length;
    let for_viewpoint = LENIENCY_PER_DISTANCE * novelty.distance + LENIENCY_PER_RAD * novelty.elevation_rad;
    (for_camera + for_viewpoint.min(MOST_LENIENCY_FOR_VIEWPOINT)).min(MOST_LENIENCY)
}

/// A view with a taught outline shows a taught side and has nothing hidden. With the taught colours too, it is in the
/// same light. What still differs is then a look-alike's doing, and not life's.
fn strictness(descriptor: &[f32], trained: &Trained, has_model: bool) -> f32 {
    let sameness = |block: usize, fading_loss: f32| {
        let Some(dictionary) = trained.get(BLOCKS[block].name) else { return 0.0 };
        let signal = &descriptor[span(block)];
        let loss =
            dispatch!(simd::level(), simd => subspace::loss(simd, dictionary, signal, &mut Vec::new()));
        (-loss / fading_loss).exp()
    };
    let for_colours = STRICTNESS_FOR_SAME_COLOURS * sameness(COLOUR, SAME_COLOURS_LOSS);
    sameness(SIZE, SAME_OUTLINE_LOSS) * (STRICTNESS_FOR_SAME_OUTLINE[usize::from(has_model)] + for_colours)
}

/// The logarithm of how many times larger than the object the view is, whichever side it shows.
fn log_scale(descriptor: &[f32], trained: &Trained) -> f32 {
    // Scaling a thing adds the same to the logarithm of each of its lengths.
    let growth = Fitted::shipped().whitenings[SIZE].of_change(&[1.0; BLOCKS[SIZE].length]);
    let sizes = trained.get(BLOCKS[SIZE].name);
    sizes.map_or(0.0, |sizes| subspace::steps_off(sizes, &descriptor[span(SIZE)], &growth))
}
