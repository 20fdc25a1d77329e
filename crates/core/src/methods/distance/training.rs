//! Learns the weights of each object's views, and remembers them by view so that learning can go on from there.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use super::functions::{self, Moments, PerFeature};
use super::{Distances, Learned, Learner};
use crate::describe::FEATURES;
use crate::methods::{Class, Trained};
use crate::progress::Progress;
use crate::sparse::{Dictionary, Hinge, Separator, Side};

/// A row for each view that has weight: its fingerprint, and the weight of its unscaled distance in each feature.
const VIEWS: &str = "views";
/// Objects are learned side by side as long as their tables of distances fit in this.
const TABLES_BYTES: usize = 1 << 30;
/// `eb-local` has the distances to so many views made at a time.
const LOCAL_ANCHORS: usize = 48;
const MOST_ALTERNATIONS: usize = 10;

/// Tells a view from the others by its descriptor: two whole numbers that an `f32` holds exactly.
type Fingerprint = [u32; 2];

fn fingerprint(descriptor: &[f32]) -> Fingerprint {
    let hash = blake3::hash(bytemuck::cast_slice(descriptor));
    [0, 3].map(|at| hash.as_bytes()[at..at + 3].iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

fn weighted_views(trained: &Trained) -> impl Iterator<Item = (Fingerprint, &[f32])> {
    let matrix = trained.get(VIEWS).filter(|matrix| matrix.dimension() == 2 + FEATURES);
    let rows = matrix.into_iter().flat_map(|matrix| matrix.values().chunks(2 + FEATURES));
    rows.map(|row| ([row[0] as u32, row[1] as u32], &row[2..]))
}

/// The rows that an object adds to its class's two matrices.
#[derive(Clone, Default)]
struct Rows {
    functions: Vec<f32>,
    views: Vec<f32>,
}

/// All the training views, object after object.
struct Training<'a> {
    views: Vec<&'a [f32]>,
    fingerprints: Vec<Fingerprint>,
    distances: Distances,
    earlier: HashMap<Fingerprint, &'a [f32]>,
    lambdas: &'a [f32],
}

/// One object's place among the training views.
struct Pupil {
    class: usize,
    views: Range<usize>,
    class_views: Range<usize>,
}

impl Training<'_> {
    /// Weights for the distances to `anchors`, when those are multiplied by `factor`: as they stood, or else even.
    fn start(&self, anchors: Range<usize>, factor: f32) -> Vec<f32> {
        let Distances { features, scales, .. } = &self.distances;
        let known: Vec<_> = self.fingerprints[anchors].iter().map(|view| self.earlier.get(view)).collect();
        let for_new = if known.iter().any(Option::is_some) { 0.0 } else { 4.0 / features.len() as f32 };
        let weight = |earlier: Option<&&[f32]>, feature: usize| match earlier {
            Some(weights) if scales[feature] > 0.0 => weights[feature].max(0.0) / (scales[feature] * factor),
            _ => for_new,
        };
        known
            .into_iter()
            .flat_map(|earlier| features.clone().map(move |feature| weight(earlier, feature)))
            .collect()
    }

    /// Adds the function that was learned on those distances. Views without weight have no part in it.
    fn keep(&self, anchors: Range<usize>, factor: f32, separator: &Separator, rows: &mut Rows) {
        let Distances { features, scales, .. } = &self.distances;
        let mut kept = Vec::new();
        for (view, learned) in anchors.zip(separator.weights.chunks(features.len())) {
            let mut weights: PerFeature = [0.0; FEATURES];
            for (feature, weight) in features.clone().zip(learned) {
                weights[feature] = weight * scales[feature] * factor;
            }
            if weights.iter().any(|&weight| weight > 0.0) {
                rows.views.extend(self.fingerprints[view].map(|part| part as f32).iter().chain(&weights));
                kept.push((self.views[view], weights));
            }
        }
        rows.functions.extend(Moments::of(&kept).into_function(separator.bias));
    }

    fn sides(&self, pupil: &Pupil, own_class: Side) -> Vec<Side> {
        let mut sides = vec![Side::Far; self.views.len()];
        sides[pupil.class_views.clone()].fill(own_class);
        sides
    }

    /// The paper's equations 3 to 6, for each λ.
    fn learn_instance(&self, pupil: &Pupil, is_sparse: bool) -> Vec<Rows> {
        let factor = (pupil.views.len() as f32).recip();
        let (table, sides) = (self.distances.to(pupil.views.clone(), factor), self.sides(pupil, Side::Near));
        let mut weights = self.start(pupil.views.clone(), factor);
        let group_length = if is_sparse { self.distances.features.len() } else { weights.len() };
        let learn = |&lambda: &f32| {
            let problem = Hinge { rows: &table, sides: &sides, lambda, group_length };
            let (separator, mut rows) = (problem.solve(std::mem::take(&mut weights)), Rows::default());
            tracing::debug!(lambda, separator.steps, separator.objective, "an object is learned");
            self.keep(pupil.views.clone(), factor, &separator, &mut rows);
            weights = separator.weights;
            rows
        };
        self.lambdas.iter().map(learn).collect()
    }

    /// A function for each of the object's views, for each λ.
    fn learn_exemplars(&self, pupil: &Pupil, neighbours: usize) -> Vec<Rows> {
        let width = self.distances.features.len();
        let (mut all, mut own) = (vec![Rows::default(); self.lambdas.len()], Vec::new());
        for first in pupil.views.clone().step_by(LOCAL_ANCHORS) {
            let anchors = first..pupil.views.end.min(first + LOCAL_ANCHORS);
            let table = self.distances.to(anchors.clone(), 1.0);
            for view in anchors.clone() {
                own.clear();
                for row in table.chunks(anchors.len() * width) {
                    own.extend_from_slice(&row[(view - first) * width..][..width]);
                }
                let mut weights = self.start(view..view + 1, 1.0);
                for (&lambda, rows) in self.lambdas.iter().zip(&mut all) {
                    let separator = self.alternate(pupil, view, &own, lambda, neighbours, weights);
                    self.keep(view..view + 1, 1.0, &separator, rows);
                    weights = separator.weights;
                }
            }
        }
        all
    }

    /// Takes the nearest views of the same label under the weights, and learns the weights on those, in turn.
    fn alternate(
        &self,
        pupil: &Pupil,
        view: usize,
        rows: &[f32],
        lambda: f32,
        neighbours: usize,
        weights: Vec<f32>,
    ) -> Separator {
        let group_length = weights.len();
        let sides_under = |weights: &[f32]| {
            // With no weight at all every view would be as near as any other.
            let floor = if weights.iter().all(|&weight| weight == 0.0) { 1.0 } else { 0.0 };
            let distance = |other: usize| -> f32 {
                rows[other * group_length..]
                    .iter()
                    .zip(weights)
                    .map(|(part, weight)| part * (weight + floor))
                    .sum()
            };
            let mut others: Vec<(f32, usize)> = pupil
                .class_views
                .clone()
                .filter(|&other| other != view)
                .map(|other| (distance(other), other))
                .collect();
            others.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut sides = self.sides(pupil, Side::Ignored);
            sides[view] = Side::Near;
            others.iter().take(neighbours).for_each(|&(_, other)| sides[other] = Side::Near);
            sides
        };
        let solve =
            |sides: &[Side], weights: Vec<f32>| Hinge { rows, sides, lambda, group_length }.solve(weights);
        let mut sides = sides_under(&weights);
        let mut separator = solve(&sides, weights);
        for _ in 1..MOST_ALTERNATIONS {
            let last = std::mem::replace(&mut sides, sides_under(&separator.weights));
            if last == sides {
                break;
            }
            separator = solve(&sides, separator.weights);
        }
        separator
    }
}

/// For each of `lambdas`, what is learned of each class. `None` if it was cancelled.
pub(super) fn train(
    &Learned(learner, settings): &Learned,
    lambdas: &[f32],
    classes: &[Class],
    earlier: &[&Trained],
    progress: &dyn Progress,
) -> Option<Vec<Vec<Trained>>> {
    let (mut views, mut pupils) = (Vec::<&[f32]>::new(), Vec::new());
    for (class, objects) in classes.iter().enumerate() {
        let class_views = views.len()..views.len() + objects.iter().map(Vec::len).sum::<usize>();
        for object in objects {
            pupils.push(Pupil {
                class,
                views: views.len()..views.len() + object.len(),
                class_views: class_views.clone(),
            });
            views.extend(object);
        }
    }
    let training = Training {
        fingerprints: views.par_iter().map(|view| fingerprint(view)).collect(),
        distances: Distances::among(&views, settings.cues),
        earlier: earlier.iter().flat_map(|trained| weighted_views(trained)).collect(),
        lambdas,
        views,
    };
    let learn = |pupil: &Pupil| {
        let rows = (!progress.is_cancelled()).then(|| match learner {
            Learner::EbLocal => training.learn_exemplars(pupil, settings.eb_local_neighbours.get()),
            _ => training.learn_instance(pupil, learner == Learner::IdlSparse),
        });
        progress.advance(1);
        rows
    };
    let most_views = pupils.iter().map(|pupil| pupil.views.len()).max().unwrap_or(0);
    let at_once = TABLES_BYTES / (training.views.len() * most_views * size_of::<PerFeature>()).max(1);
    let mut all = vec![vec![Rows::default(); classes.len()]; lambdas.len()];
    for batch in pupils.chunks(at_once.max(1)) {
        let learned: Vec<Vec<Rows>> = batch.par_iter().with_max_len(1).map(learn).collect::<Option<_>>()?;
        for (pupil, of_pupil) in batch.iter().zip(learned) {
            for (classes, rows) in all.iter_mut().zip(of_pupil) {
                classes[pupil.class].functions.extend(rows.functions);
                classes[pupil.class].views.extend(rows.views);
            }
        }
    }
    let trained = |Rows { functions, views }: Rows| {
        let views = (!views.is_empty()).then(|| (VIEWS, Dictionary::new(2 + FEATURES, views)));
        views.into_iter().chain([functions::stored(functions)]).collect()
    };
    Some(all.into_iter().map(|classes| classes.into_iter().map(trained).collect()).collect())
}

/// Those of `descriptors` that have weight in `trained`.
pub(super) fn key_views(trained: &Trained, descriptors: &[&[f32]]) -> Vec<usize> {
    let kept: HashMap<Fingerprint, _> = weighted_views(trained).collect();
    (0..descriptors.len()).filter(|&view| kept.contains_key(&fingerprint(descriptors[view]))).collect()
}
