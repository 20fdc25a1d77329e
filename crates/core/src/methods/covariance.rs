//! Dictionaries of RGB-D covariance descriptors (Beksi and Papanikolopoulos, ICRA 2015).
//!
//! Each column of a covariance's logarithm is one signal. A score is the negated mean loss of the columns.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;

use super::{CANDIDATES, Cues, Descriptor, Member, Method, Scores, Trained};
use crate::describe::{
    JOINT_FEATURES, SHAPE_FEATURES, VISUAL_FEATURES, joint_covariance, shape_covariance, surface_points,
    visual_covariance,
};
use crate::frame::View;
use crate::sparse::{Dictionary, Lasso, Schedule, learn, lowest_losses};

/// The paper's two ways of choosing a category.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum CategoryRule {
    /// Each feature set votes, and the lower summed loss breaks a tie (section IV-B).
    #[default]
    Votes,
    /// The lowest loss in either set wins (section III-D).
    LowestLoss,
}

/// The `[covariance]` table of the config.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CovarianceSettings {
    /// How the two feature sets agree on a category.
    #[serde(deserialize_with = "crate::any_case::keyword")]
    pub category_rule: CategoryRule,
    /// The lasso's penalty.
    #[serde(skip)]
    pub lambda: f32,
    /// The size of an object's dictionary.
    #[serde(skip)]
    pub object_atoms: usize,
    /// The size of each of a category's.
    #[serde(skip)]
    pub category_atoms: usize,
    /// The feature sets that are used.
    #[serde(skip)]
    pub cues: Cues,
}

impl Default for CovarianceSettings {
    fn default() -> Self {
        Self {
            category_rule: CategoryRule::Votes,
            lambda: 0.15,
            object_atoms: 64,
            category_atoms: 256,
            cues: Cues::Both,
        }
    }
}

/// One of the feature sets, and its place in a descriptor.
#[derive(Clone, Copy)]
struct Set {
    name: &'static str,
    start: usize,
    features: usize,
}

const VISUAL: Set = Set { name: "visual", start: 0, features: VISUAL_FEATURES };
const SHAPE: Set = Set { name: "shape", start: VISUAL_FEATURES * VISUAL_FEATURES, features: SHAPE_FEATURES };
/// A descriptor holds either this or the other two.
const JOINT: Set = Set { name: "joint", start: 0, features: JOINT_FEATURES };

impl Set {
    fn end(self) -> usize {
        self.start + self.features * self.features
    }

    fn signals(self, descriptor: &[f32]) -> &[f32] {
        &descriptor[self.start..self.end()]
    }

    fn of(self, trained: &Trained) -> &Dictionary {
        trained.get(self.name).expect("it was trained by this version")
    }
}

/// The `covariance` method.
#[derive(Default)]
pub struct Covariance(pub CovarianceSettings);

impl Covariance {
    /// The paper's 1,000 batches of 400, cut short once the loss has stopped falling.
    pub fn schedule(&self, atoms: usize) -> Schedule {
        Schedule { atoms, lambda: self.0.lambda, batch_size: 400, most_batches: 1000, least_gain: 1e-4 }
    }

    /// The sets that categories use. Objects use the first.
    fn sets(&self) -> &'static [Set] {
        match self.0.cues {
            Cues::Shape => &[SHAPE],
            Cues::Vision => &[VISUAL],
            Cues::Joint => &[JOINT],
            Cues::Both => &[VISUAL, SHAPE],
        }
    }

    /// The part of a descriptor that objects use, and the part that categories use.
    pub(super) fn spans(&self) -> [Range<usize>; 2] {
        let sets = self.sets();
        [sets[0], sets[sets.len() - 1]].map(|last| sets[0].start..last.end())
    }

    fn learn<'a>(
        &self,
        set: Set,
        descriptors: impl Iterator<Item = &'a Descriptor>,
        atoms: usize,
    ) -> Dictionary {
        let signals: Vec<f32> = descriptors.flat_map(|descriptor| set.signals(descriptor)).copied().collect();
        learn(&signals, set.features, &self.schedule(atoms))
    }

    fn best(&self, set: Set, descriptor: &[f32], among: &[Arc<Trained>], count: usize) -> Vec<(usize, f64)> {
        let dictionaries: Vec<_> = among.iter().map(|trained| set.of(trained)).collect();
        lowest_losses(&dictionaries, set.signals(descriptor), self.0.lambda, count)
    }

    fn rank(&self, set: Set, descriptor: &[f32], among: &[Arc<Trained>]) -> Vec<(usize, f32)> {
        let best = self.best(set, descriptor, among, CANDIDATES);
        best.into_iter().map(|(index, loss)| (index, -loss as f32)).collect()
    }

    fn rank_categories(&self, descriptor: &[f32], categories: &[Arc<Trained>]) -> Vec<(usize, f32)> {
        if let &[set] = self.sets() {
            return self.rank(set, descriptor, categories);
        }
        let by_votes = self.0.category_rule == CategoryRule::Votes;
        let leaders = [(VISUAL, CANDIDATES), (SHAPE, if by_votes { 1 } else { CANDIDATES })]
            .map(|(set, count)| (set, self.best(set, descriptor, categories, count)));
        let mut indices: Vec<usize> =
            leaders.iter().flat_map(|(_, best)| best).map(|&(index, _)| index).collect();
        indices.sort_unstable();
        indices.dedup();
        let mut lasso = Lasso::new(self.0.lambda);
        let score = |index: usize| {
            let known = leaders
                .each_ref()
                .map(|(_, best)| best.iter().find(|leader| leader.0 == index).map(|leader| leader.1));
            if !by_votes {
                return (index, -known.into_iter().flatten().fold(f64::MAX, f64::min) as f32);
            }
            let mut solve = |set: Set| {
                lasso.mean_loss(set.of(&categories[index]), set.signals(descriptor), f64::INFINITY)
            };
            let summed: f64 =
                leaders.iter().zip(known).filter_map(|((set, _), loss)| loss.or_else(|| solve(*set))).sum();
            let votes = leaders.iter().filter(|(_, best)| best[0].0 == index).count();
            (index, (votes as f64 + 1.0 / (1.0 + summed)) as f32)
        };
        let mut ranked: Vec<(usize, f32)> = indices.into_iter().map(score).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(CANDIDATES);
        ranked
    }
}

impl Method for Covariance {
    fn name(&self) -> &'static str {
        "covariance"
    }

    fn version(&self) -> String {
        let CovarianceSettings { lambda, object_atoms, category_atoms, cues, .. } = self.0;
        let cues = if cues == Cues::Both { String::new() } else { format!("-{cues:?}") };
        format!("covariance-1-{lambda}-{object_atoms}-{category_atoms}{cues}")
    }

    fn descriptor_kind(&self) -> (&'static str, String) {
        let kind = if self.0.cues == Cues::Joint { "covariance-joint" } else { "covariance" };
        (kind, format!("{kind}-1"))
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        if self.0.cues == Cues::Joint {
            return Some(joint_covariance(view, &surface_points(view))?.logarithm());
        }
        let (visual, shape) =
            rayon::join(|| visual_covariance(view), || shape_covariance(&surface_points(view)));
        Some([visual?.logarithm(), shape?.logarithm()].concat())
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        let set = self.sets()[0];
        Trained::from_iter([(set.name, self.learn(set, descriptors.iter(), self.0.object_atoms))])
    }

    fn is_sound(&self, trained: &Trained) -> bool {
        let set = self.sets()[0];
        let has_shape = |atoms: &&Dictionary| {
            atoms.dimension() == set.features && atoms.atom_count() <= self.0.object_atoms
        };
        trained.get(set.name).filter(has_shape).is_some_and(|atoms| super::has_short_atoms(atoms, 0.0))
    }

    /// The atoms lie where the signals that they were learned from lay, so they stand in for those.
    fn extend(&self, learned: &Trained, descriptors: &[Descriptor]) -> Trained {
        let set = self.sets()[0];
        let signals: Vec<f32> =
            descriptors.iter().flat_map(|descriptor| set.signals(descriptor)).copied().collect();
        let length = (signals.iter().map(|value| value * value).sum::<f32>() * set.features as f32
            / signals.len() as f32)
            .sqrt();
        let signals: Vec<f32> =
            set.of(learned).values().iter().map(|value| value * length).chain(signals).collect();
        Trained::from_iter([(set.name, learn(&signals, set.features, &self.schedule(self.0.object_atoms)))])
    }

    fn categories_need_views(&self) -> bool {
        true
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        let descriptors = || members.iter().flat_map(|member| member.descriptors);
        let learn = |&set: &Set| (set.name, self.learn(set, descriptors(), self.0.category_atoms));
        Trained::from_iter(self.sets().par_iter().map(learn).collect::<Vec<_>>())
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        let (objects, categories) = rayon::join(
            || self.rank(self.sets()[0], descriptor, objects),
            || self.rank_categories(descriptor, categories),
        );
        Scores::always_naming(objects, categories)
    }

    fn category_ballots(&self, scores: &Scores) -> Vec<(usize, f32)> {
        let ranked = scores.categories.iter().copied();
        if self.0.cues != Cues::Both || self.0.category_rule == CategoryRule::LowestLoss {
            return ranked.take(1).collect();
        }
        // Each set has a vote of its own, and a score's whole part counts them.
        ranked
            .flat_map(|(index, score)| std::iter::repeat_n((index, score.fract()), score as usize))
            .collect()
    }

    fn gives_confidence(&self) -> bool {
        false
    }

    fn is_close(&self, own: f32, rival: f32) -> bool {
        // Nearly all of a loss is the λ‖α‖₁ that every dictionary pays.
        rival > 1.01 * own
    }
}
