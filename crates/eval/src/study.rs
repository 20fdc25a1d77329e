//! The papers' curves.

use fastrand::Rng;
use serde::Serialize;

use super::figures::{by_vote, per_view};
use super::trial::{Bench, Model};
use super::{Descriptors, Figure, Level, Prediction, Protocol, Split};
use whatsit_core::methods::{Covariance, CovarianceSettings, Cues, DistanceSettings, Learned, Learner};

/// From few views kept to many.
const SPARSE_LAMBDAS: [f32; 7] = [10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01];
/// How many numbers of categories are tried.
const CATEGORY_STEPS: usize = 6;

/// The papers' side experiments.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Study {
    /// Each of the papers' methods on shape, on vision and on both
    Cues,
    /// The feature sets of covariance, as the categories grow in number
    Categories,
    /// The accuracy of idl-sparse against the share of views that it keeps
    ViewsKept,
}

/// One line of a study's chart.
#[derive(Clone, Debug, Serialize)]
pub struct Curve {
    /// The chart that it belongs in.
    pub study: Study,
    /// How the views were divided.
    pub protocol: Protocol,
    /// The method or the feature set, for the legend.
    pub name: &'static str,
    /// From few categories, or few views kept, to many.
    pub points: Vec<Point>,
}

/// One point of a study's curve.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    /// The number of categories, or the percentage of views kept.
    pub x: f64,
    /// The λ that it was trained with.
    pub lambda: f32,
    /// The test views that are answered rightly.
    pub per_view: Figure,
    /// The objects whose test views vote for the truth.
    pub by_vote: Figure,
}

impl Bench<'_> {
    /// Each trial gives an x, and predictions.
    fn point(&self, lambda: f32, trials: &[(f64, Vec<Prediction>)]) -> Point {
        Point {
            x: Figure::from_iter(trials.iter().map(|trial| trial.0)).mean,
            lambda,
            per_view: trials.iter().map(|(_, predictions)| per_view(predictions)).collect(),
            by_vote: trials
                .iter()
                .map(|(_, predictions)| by_vote(predictions, |view| self.dataset.samples[view].object))
                .collect(),
        }
    }

    pub(super) fn views_kept(&self, settings: DistanceSettings, splits: &[Split]) -> Curve {
        let method = Learned(Learner::IdlSparse, settings);
        let mut trials = vec![Vec::new(); SPARSE_LAMBDAS.len()];
        for split in splits {
            for (model, trials) in
                self.train_for_each(&method, &SPARSE_LAMBDAS, &split.train).iter().zip(&mut trials)
            {
                let kept = 100.0 * self.key_views(&method, model, &split.train).len() as f64
                    / split.train.len() as f64;
                trials.push((kept, self.test(&method, model, &split.test)));
            }
        }
        let points =
            SPARSE_LAMBDAS.into_iter().zip(trials).map(|(lambda, trials)| self.point(lambda, &trials));
        Curve {
            study: Study::ViewsKept,
            protocol: self.protocol,
            name: "idl-sparse",
            points: points.collect(),
        }
    }

    /// This bench has the descriptors of the two sets. Each trial takes its categories in an order of its own, from
    /// those that have a test object.
    pub(super) fn categories(
        &self,
        joint: &Descriptors,
        settings: CovarianceSettings,
        splits: &[Split],
    ) -> Vec<Curve> {
        const SETS: [(&str, Cues); 4] = [
            ("PNkK", Cues::Shape),
            ("PCIMD", Cues::Vision),
            ("PCIMDnKk", Cues::Joint),
            ("PNkK+PCIMD", Cues::Both),
        ];
        let method = |cues: Cues| Covariance(CovarianceSettings { cues, ..settings });
        let joint = Bench { descriptors: joint, ..*self };
        let category_of = |view: usize| self.dataset.label(view, Level::Category);
        let tested = |split: &Split| -> Vec<usize> {
            self.dataset
                .grouped(&split.test, Level::Category)
                .iter()
                .map(|views| category_of(views[0]))
                .collect()
        };
        let most = splits.iter().map(|split| tested(split).len()).min().unwrap_or(0);
        let mut counts: Vec<usize> = (0..CATEGORY_STEPS)
            .map(|step| most.min(2 + most.saturating_sub(2) * step / (CATEGORY_STEPS - 1)))
            .collect();
        counts.dedup();

        let mut trials = vec![vec![Vec::new(); counts.len()]; SETS.len()];
        for split in splits {
            let mut order = tested(split);
            Rng::with_seed(split.seed).shuffle(&mut order);
            let of_first = |count: usize, views: &[usize]| -> Vec<usize> {
                views.iter().copied().filter(|&view| order[..count].contains(&category_of(view))).collect()
            };
            // A category's dictionaries depend on no other's, and each of the two sets can be used alone.
            let train = of_first(most, &split.train);
            let models = [self.train(&method(Cues::Both), &train), joint.train(&method(Cues::Joint), &train)];
            for ((_, cues), trials) in SETS.into_iter().zip(&mut trials) {
                let (bench, whole) =
                    if cues == Cues::Joint { (&joint, &models[1]) } else { (self, &models[0]) };
                for (&count, trials) in counts.iter().zip(trials) {
                    let classes = whole.labels.iter().copied().zip(whole.classes.iter().cloned());
                    let (labels, classes) =
                        classes.filter(|(label, _)| order[..count].contains(label)).unzip();
                    let model = Model { labels, classes, members: Vec::new() };
                    trials.push((
                        count as f64,
                        bench.test(&method(cues), &model, &of_first(count, &split.test)),
                    ));
                }
            }
        }
        let curve = |((name, _), trials): ((&'static str, Cues), Vec<Vec<_>>)| Curve {
            study: Study::Categories,
            protocol: self.protocol,
            name,
            points: trials.iter().map(|trials| self.point(settings.lambda, trials)).collect(),
        };
        SETS.into_iter().zip(trials).map(curve).collect()
    }
}
