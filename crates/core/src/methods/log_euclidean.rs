//! A baseline for `eval`: the taught view whose covariances are nearest under the log-Euclidean distance.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Covariance, Descriptor, Member, Method, Scores, Trained, best_of};
use crate::frame::View;
use crate::simd::{self, squared_distance};
use crate::sparse::Dictionary;

const VIEWS: &str = "views";

/// It compares what this [`Covariance`] would. A score is the distance negated.
pub struct LogEuclidean(pub Covariance);

fn stored<'a>(descriptors: impl Iterator<Item = &'a Descriptor>) -> Trained {
    let rows: Vec<&[f32]> = descriptors.map(Vec::as_slice).collect();
    Trained::from_iter([(VIEWS, Dictionary::new(rows[0].len(), rows.concat()))])
}

#[simd]
fn least_distance<S: Simd>(simd: S, descriptor: &[f32], trained: &Trained, span: Range<usize>) -> f32 {
    let mut least = f32::MAX;
    for view in trained.get(VIEWS).expect("it was trained by this version").values().chunks(descriptor.len())
    {
        least = least.min(squared_distance(simd, &view[span.clone()], &descriptor[span.clone()]));
    }
    least.sqrt()
}

impl Method for LogEuclidean {
    fn name(&self) -> &'static str {
        "log-euclidean"
    }

    fn version(&self) -> String {
        format!("log-euclidean-1-{}", self.descriptor_kind().1)
    }

    fn descriptor_kind(&self) -> (&'static str, String) {
        self.0.descriptor_kind()
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        self.0.describe_quickly(view)
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        stored(descriptors.iter())
    }

    fn categories_need_views(&self) -> bool {
        true
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        stored(members.iter().flat_map(|member| member.descriptors))
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        let best = |classes: &[Arc<Trained>], span: Range<usize>| {
            best_of(classes.iter().map(|trained| {
                -dispatch!(simd::level(), simd => least_distance(simd, descriptor, trained, span.clone()))
            }))
        };
        let [of_objects, of_categories] = self.0.spans();
        Scores::always_naming(best(objects, of_objects), best(categories, of_categories))
    }

    fn gives_confidence(&self) -> bool {
        false
    }

    fn is_close(&self, own: f32, rival: f32) -> bool {
        rival > 1.1 * own
    }
}
