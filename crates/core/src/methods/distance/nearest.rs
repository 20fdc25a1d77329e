//! `nic`: the object whose views are nearest on average.

use std::sync::Arc;

use super::functions::{Moments, PerFeature, distances, scale, weighted};
use super::{DistanceSettings, FEATURES_VERSION, descriptor_kind, features_of, slices};
use crate::describe::{FEATURES, FEATURES_LENGTH, features};
use crate::frame::View;
use crate::methods::{Descriptor, Member, Method, Scores, Trained, best_of};
use crate::sparse::Dictionary;

/// A row for each object: its views' mean, each feature's variance, and the number of views.
const MOMENTS: &str = "moments";
const ROW_LENGTH: usize = FEATURES_LENGTH + FEATURES + 1;

/// The `nic` method.
pub struct NearestInstance(pub DistanceSettings);

fn rows(trained: &Trained) -> impl Iterator<Item = &[f32]> {
    trained.get(MOMENTS).expect("it was trained by this version").values().chunks(ROW_LENGTH)
}

impl NearestInstance {
    /// For each object of `classes`, its class and the mean distance from `descriptor` to its views.
    fn mean_distances(&self, descriptor: &[f32], classes: &[Arc<Trained>]) -> Vec<(usize, f32)> {
        let objects = || {
            classes.iter().enumerate().flat_map(|(class, trained)| rows(trained).map(move |row| (class, row)))
        };
        // The scales follow from the objects' moments, so that no object's training needs another's views.
        let views: f32 = objects().map(|(_, row)| row[ROW_LENGTH - 1]).sum();
        let shares: Vec<(&[f32], PerFeature)> =
            objects().map(|(_, row)| (row, [row[ROW_LENGTH - 1] / views; FEATURES])).collect();
        let between = Moments::of(&shares).spreads;
        let counted = features_of(self.0.cues);
        let weights: PerFeature = std::array::from_fn(|feature| {
            let within: f32 =
                shares.iter().map(|(row, share)| share[0] * row[FEATURES_LENGTH + feature]).sum();
            if counted.contains(&feature) {
                scale(between[feature] + within) / counted.len() as f32
            } else {
                0.0
            }
        });
        let mean = |row: &[f32]| {
            weighted(&distances(descriptor, row), &weights) + weighted(&row[FEATURES_LENGTH..], &weights)
        };
        objects().map(|(class, row)| (class, mean(row))).collect()
    }

    /// The nearest objects vote, and the nearest member breaks a tie.
    fn rank_categories(&self, descriptor: &[f32], categories: &[Arc<Trained>]) -> Vec<(usize, f32)> {
        let mut objects = self.mean_distances(descriptor, categories);
        objects.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut scores = vec![0.0f32; categories.len()];
        objects.iter().rev().for_each(|&(category, distance)| scores[category] = 1.0 / (1.0 + distance));
        objects.iter().take(self.0.nic_instances.get()).for_each(|&(category, _)| scores[category] += 1.0);
        best_of(scores)
    }
}

impl Method for NearestInstance {
    fn name(&self) -> &'static str {
        "nic"
    }

    fn version(&self) -> String {
        format!("nic-1-{FEATURES_VERSION}")
    }

    fn descriptor_kind(&self) -> (&'static str, String) {
        descriptor_kind()
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        features(view)
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        let Moments { centre, spreads, .. } = Moments::evenly(&slices(descriptors));
        let row = [&centre[..], &spreads, &[descriptors.len() as f32]].concat();
        Trained::from_iter([(MOMENTS, Dictionary::new(ROW_LENGTH, row))])
    }

    fn categories_need_views(&self) -> bool {
        false
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        let rows: Vec<&[f32]> = members.iter().flat_map(|member| rows(member.trained)).collect();
        Trained::from_iter([(MOMENTS, Dictionary::new(ROW_LENGTH, rows.concat()))])
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        let nearest =
            best_of(self.mean_distances(descriptor, objects).into_iter().map(|(_, distance)| -distance));
        Scores::always_naming(nearest, self.rank_categories(descriptor, categories))
    }

    fn gives_confidence(&self) -> bool {
        false
    }

    fn is_close(&self, own: f32, rival: f32) -> bool {
        rival > 1.1 * own
    }
}
