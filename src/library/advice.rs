//! Whether more views of an object would help.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::{Object, Store};
use crate::methods::{Descriptor, Fused, Method};

const VIEWS_TRIED: usize = 48;
const FOLDS: usize = 4;
/// The squared distance below which two descriptors are of one pose, and differ only by the camera's noise.
const SAME_POSE: f32 = 0.25;

/// Whether an object should be taught more.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Advice {
    /// False too where it cannot be judged.
    pub more_views_would_help: bool,
    /// In words for the user.
    pub reason: String,
    /// The share of its views that are recognised when their quarter of the views is held out. Null if it has too few.
    pub held_out_recognised: Option<f32>,
    /// Of the camera, in each capture.
    pub elevations_deg: Vec<f32>,
}

impl Store {
    /// Judged by `fused` without the model, on at most 48 of the object's views.
    pub fn advice(&self, object: &Object) -> Advice {
        let method = Fused::new(None);
        let sample = object.views.par_iter().step_by(object.views.len().div_ceil(VIEWS_TRIED).max(1));
        let descriptors: Vec<Descriptor> =
            sample.filter_map(|&key| method.describe(&self.read_view(object.id, key).ok()?)).collect();
        let apart =
            |a: &Descriptor, b: &Descriptor| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
        let is_new = |&(index, own): &(usize, &Descriptor)| {
            descriptors[..index].iter().all(|other| apart(own, other) > SAME_POSE)
        };
        let poses = descriptors.iter().enumerate().filter(is_new).count();
        // Neighbouring views are nearly the same, so each fold is a run of them.
        let recognised = |fold: usize| {
            let mut rest = descriptors.clone();
            let held_out: Vec<_> = rest
                .drain(fold * descriptors.len() / FOLDS..(fold + 1) * descriptors.len() / FOLDS)
                .collect();
            let trained = [Arc::new(method.train_object(&rest))];
            held_out
                .iter()
                .filter(|descriptor| method.score(descriptor, &trained, &[]).doubt.is_none())
                .count()
        };
        let share = (descriptors.len() >= 2 * FOLDS)
            .then(|| (0..FOLDS).map(recognised).sum::<usize>() as f32 / descriptors.len() as f32);
        let passes = self.passes(object.id);
        let elevations_deg: Vec<f32> = passes.iter().map(|pass| pass.elevation_deg.round()).collect();
        let is_all_captured = passes.iter().map(|pass| pass.shots.len()).sum::<usize>() >= object.views.len();
        let is_one_height = is_all_captured
            && elevations_deg.iter().all(|elevation_deg| (elevation_deg - elevations_deg[0]).abs() < 8.0);
        let (more_views_would_help, reason) = match share {
            _ if object.lacks_views() => {
                (false, "Its views are on the station that taught it, so this cannot be judged here.".into())
            }
            None => (true, "It has only a few views. Turn it and teach it again, or capture it.".into()),
            Some(_) if poses < 4 && passes.is_empty() => {
                (true, "Its views are nearly all alike. Turn it and teach it again, or capture it.".into())
            }
            Some(share) if share < 0.9 => {
                (true, format!("Only {:.0}% of its views are recognised from the others.", 100.0 * share))
            }
            Some(_) if is_one_height => {
                (true, "It was captured from one height. Capture it from another.".into())
            }
            Some(_) => (
                false,
                "Its views are recognised from each other, so more of the same would add little.".into(),
            ),
        };
        Advice { more_views_would_help, reason, held_out_recognised: share, elevations_deg }
    }
}
