//! The default method: several blocks of descriptors, a small dictionary for each, and a verdict on strangers.
//!
//! A view is described (`blocks`) and whitened. The object with the least `misfit` is the first candidate, and the
//! `verdict` says whether it is named. `docs/methods.md` has the whole account.

mod blocks;
mod conditions;
mod fit;
mod fitted;
mod learn;
mod misfit;
mod perturb;
mod subspace;
mod verdict;
mod whitening;

use std::sync::Arc;

pub use fit::Specimen;
pub use fitted::Fitted;

use super::{CategoryVerdict, Descriptor, Member, Method, Reason, Scores, Trained};
use crate::describe::Dino;
use crate::frame::View;
use crate::simd::logistic;
use blocks::MODEL;
use misfit::{Level, Misfit};
use verdict::Verdict;

/// How fast a score falls with the excess: slowly enough to keep the farthest candidates apart.
const SCORE_SLOPE: f32 = 3.0;

/// The `fused` method.
pub struct Fused {
    model: Option<Dino>,
}

impl Fused {
    /// Without a model it uses colour, pattern and size alone.
    pub fn new(model: Option<Dino>) -> Self {
        Self { model }
    }
}

fn version_of(has_model: bool) -> String {
    format!("{}-{}", if has_model { "fused-dinov2-3" } else { "fused-2" }, Fitted::shipped().version)
}

/// From 0 to 1, and one half at the limit. `shift` is added to every excess.
fn scores(misfits: &[Misfit], shift: f32) -> Vec<(usize, f32)> {
    misfits.iter().map(|misfit| (misfit.index, logistic(-SCORE_SLOPE * (misfit.excess + shift)))).collect()
}

impl Method for Fused {
    fn name(&self) -> &'static str {
        "fused"
    }

    fn variant(&self) -> &'static str {
        if self.model.is_some() { "fused-dinov2" } else { "fused" }
    }

    fn version(&self) -> String {
        version_of(self.model.is_some())
    }

    /// The blocks are learned apart, so the others are the same with the model's or without.
    fn reads(&self, version: &str) -> bool {
        [false, true].into_iter().any(|has_model| version == version_of(has_model))
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        let (conditions, raw) = blocks::raw_quick(view)?;
        let whitened =
            raw.iter().zip(&Fitted::shipped().whitenings).flat_map(|(raw, whitening)| whitening.apply(raw));
        Some(conditions.0.into_iter().chain(whitened).collect())
    }

    fn has_slow_part(&self) -> bool {
        self.model.is_some()
    }

    fn describe_slowly(&self, view: &View) -> Descriptor {
        let part = |model: &Dino| Fitted::shipped().whitenings[MODEL].apply(&blocks::raw_model(model, view));
        self.model.as_ref().map(part).unwrap_or_default()
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        learn::object(descriptors, None)
    }

    fn is_sound(&self, trained: &Trained) -> bool {
        learn::is_sound(trained)
    }

    fn extend(&self, learned: &Trained, descriptors: &[Descriptor]) -> Trained {
        learn::object(descriptors, Some(learned))
    }

    fn categories_need_views(&self) -> bool {
        false
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        learn::category(members)
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        let best = Level::Object.best(descriptor, objects);
        let best_categories = Level::Category.best(descriptor, categories);
        let Some(&first) = best.first() else {
            return Scores { doubt: Some(Reason::EmptyLibrary), ..Scores::default() };
        };
        let verdict = Verdict::of(descriptor, &objects[first.index], first, best.get(1).copied());
        let category = match best_categories.first() {
            _ if verdict.doubt.is_none() => CategoryVerdict::OfObject,
            Some(first) if first.excess <= 0.0 => CategoryVerdict::First,
            _ => CategoryVerdict::Unknown,
        };
        Scores {
            objects: scores(&best, verdict.excess - first.excess),
            categories: scores(&best_categories, 0.0),
            doubt: verdict.doubt,
            category,
            confidence: Some(verdict.confidence),
        }
    }

    fn is_close(&self, _own: f32, rival: f32) -> bool {
        // Were the view's own object not there, the rival would nearly be named.
        rival > 0.4
    }
}
