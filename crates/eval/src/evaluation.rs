//! Runs methods and studies on one dataset, and gathers what comes out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::figures::{by_vote, per_view};
use super::trial::Bench;
use super::{Curve, Dataset, Descriptors, Figure, Level, Paper, Protocol, Split, Strangers, Trial};
use whatsit_core::methods::{
    Covariance, CovarianceSettings, Cues, DistanceSettings, Learned, Learner, LogEuclidean, Method,
};
use whatsit_core::progress::Progress;
use whatsit_rig::model;
use whatsit_rig::recipe::{MethodName, Recipe};

/// A protocol with its trials.
#[derive(Clone, Debug, Serialize)]
pub struct Experiment {
    /// What the splits follow.
    pub protocol: Protocol,
    /// One for each trial.
    pub splits: Vec<Split>,
}

/// A method with its settings.
pub struct Contender {
    /// What describes, trains and scores.
    pub method: Arc<dyn Method>,
    /// The same, if it learns distances.
    learned: Option<Learned>,
    cues: Cues,
    lambda: Option<f32>,
}

impl Contender {
    /// A method as it takes part in an evaluation.
    pub fn new(recipe: &Recipe) -> Result<Self, model::Error> {
        let distance = |learner: Option<Learner>| {
            (learner.map(|learner| Learned(learner, recipe.distance)), recipe.distance.cues, None)
        };
        let (learned, cues, lambda) = match recipe.name {
            MethodName::Fused => (None, Cues::Both, None),
            MethodName::Covariance => (None, recipe.covariance.cues, Some(recipe.covariance.lambda)),
            MethodName::Nic => distance(None),
            MethodName::Idl => distance(Some(Learner::Idl)),
            MethodName::IdlSparse => distance(Some(Learner::IdlSparse)),
            MethodName::EbLocal => distance(Some(Learner::EbLocal)),
        };
        Ok(Self { method: recipe.method()?, learned, cues, lambda })
    }

    /// The nearest neighbour among the same descriptors as `covariance` has.
    pub fn log_euclidean(settings: CovarianceSettings) -> Self {
        Self {
            method: Arc::new(LogEuclidean(Covariance(settings))),
            learned: None,
            cues: settings.cues,
            lambda: None,
        }
    }
}

/// One method's figures under one protocol. Times are wall time.
#[derive(Serialize)]
pub struct Outcome {
    /// How the views were divided.
    pub protocol: Protocol,
    /// What the answers name.
    pub level: Level,
    /// Its [`Method::variant`].
    pub method: &'static str,
    /// The features that it used.
    pub cues: Cues,
    /// The test views that are answered rightly.
    pub per_view: Figure,
    /// The objects whose test views vote for the truth.
    pub by_vote: Figure,
    /// Only under `open-set`.
    #[serde(flatten)]
    pub strangers: Option<Strangers>,
    /// The percentage of training views that `idl-sparse` keeps.
    pub views_kept: Option<Figure>,
    /// Each trial's λ, if the method has one.
    pub lambdas: Vec<f32>,
    /// With the reading of the files.
    pub describe_ms_per_view: f64,
    /// With any choice of λ.
    pub train_secs_per_trial: f64,
    /// Scoring alone.
    pub test_ms_per_view: f64,
    /// What the paper that is being followed prints, for its own data.
    pub paper: Option<f64>,
    /// In the order of the splits.
    #[serde(skip)]
    pub trials: Vec<Trial>,
}

/// The work on one dataset. Each kind of descriptor is computed once, whatever needs it.
pub struct Evaluation<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) experiments: &'a [Experiment],
    pub(super) paper: Option<Paper>,
    /// One for each call of [`Self::run`].
    pub outcomes: Vec<Outcome>,
    /// Those of the studies so far.
    pub curves: Vec<Curve>,
    /// By the name of their kind.
    pub(super) descriptors: BTreeMap<&'static str, Arc<Descriptors>>,
    progress: &'a dyn Progress,
}

impl<'a> Evaluation<'a> {
    /// Nothing is read or run yet. With a `paper`, each outcome gets the figure that it prints.
    pub fn new(
        dataset: &'a Dataset,
        experiments: &'a [Experiment],
        paper: Option<Paper>,
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            dataset,
            experiments,
            paper,
            outcomes: Vec::new(),
            curves: Vec::new(),
            descriptors: BTreeMap::new(),
            progress,
        }
    }

    /// The descriptors of every view. They are computed once for each kind.
    pub fn describe(&mut self, method: &dyn Method) -> Arc<Descriptors> {
        let known = self.descriptors.entry(method.descriptor_kind().0);
        known.or_insert_with(|| Arc::new(self.dataset.describe(method, self.progress))).clone()
    }

    fn bench<'b>(&'b self, descriptors: &'b Descriptors, protocol: Protocol, stage: &'b str) -> Bench<'b> {
        Bench { dataset: self.dataset, descriptors, protocol, progress: self.progress, stage }
    }

    /// Adds the outcome of every trial of `experiment`.
    pub fn run(&mut self, Experiment { protocol, splits }: &Experiment, contender: &Contender) {
        let (method, protocol) = (&*contender.method, *protocol);
        let descriptors = self.describe(method);
        let run = |(number, split): (usize, &Split)| {
            let stage = format!("{} {number}/{}", method.name(), splits.len());
            self.bench(&descriptors, protocol, &stage).run(method, contender.learned.as_ref(), split)
        };
        let trials: Vec<Trial> = (1..).zip(splits).map(run).collect();
        let predictions: Vec<_> = trials.iter().map(|trial| &trial.predictions[..]).collect();
        let kept = |(trial, split): (&Trial, &Split)| {
            Some(100.0 * trial.key_views.as_ref()?.len() as f64 / split.train.len() as f64)
        };
        let tested: usize = splits.iter().map(|split| split.test.len()).sum();
        self.outcomes.push(Outcome {
            protocol,
            level: protocol.level(),
            method: method.variant(),
            cues: contender.cues,
            per_view: predictions.iter().map(|trial| per_view(trial)).collect(),
            by_vote: predictions
                .iter()
                .map(|trial| by_vote(trial, |view| self.dataset.samples[view].object))
                .collect(),
            strangers: (protocol == Protocol::OpenSet).then(|| Strangers::of(&predictions)),
            views_kept: trials.iter().zip(splits).map(kept).collect(),
            lambdas: trials.iter().filter_map(|trial| trial.lambda.or(contender.lambda)).collect(),
            describe_ms_per_view: descriptors.ms_per_view,
            train_secs_per_trial: trials.iter().map(|trial| trial.train_secs).sum::<f64>()
                / trials.len() as f64,
            test_ms_per_view: 1000.0 * trials.iter().map(|trial| trial.test_secs).sum::<f64>()
                / tested as f64,
            paper: self.paper.and_then(|paper| paper.published(protocol, method.name(), contender.cues)),
            trials,
        });
    }

    /// Adds the curve of [`super::Study::ViewsKept`].
    pub fn study_views_kept(&mut self, experiment: &Experiment, settings: DistanceSettings) {
        let descriptors = self.describe(&Learned(Learner::IdlSparse, settings));
        let curve = self
            .bench(&descriptors, experiment.protocol, "Views kept")
            .views_kept(settings, &experiment.splits);
        self.curves.push(curve);
    }

    /// Adds the curves of [`super::Study::Categories`]. The experiment is one on categories.
    pub fn study_categories(&mut self, experiment: &Experiment, settings: CovarianceSettings) {
        let [two_sets, joint] = [Cues::Both, Cues::Joint]
            .map(|cues| self.describe(&Covariance(CovarianceSettings { cues, ..settings })));
        let curves = self.bench(&two_sets, experiment.protocol, "Feature sets").categories(
            &joint,
            settings,
            &experiment.splits,
        );
        self.curves.extend(curves);
    }

    /// Why some views could not be read. They are left out.
    pub fn unreadable(&self) -> BTreeSet<&str> {
        let all = self.descriptors.values().flat_map(|descriptors| &descriptors.of_views);
        all.filter_map(|descriptor| Some(descriptor.as_ref().err()?.as_str())).collect()
    }

    /// How many views have too few points for some method. It trains without them, and gets them wrong in a test.
    pub fn too_small(&self) -> usize {
        let is_too_small =
            |view: &usize| self.descriptors.values().any(|kind| kind.of_views[*view] == Ok(None));
        (0..self.dataset.samples.len()).filter(is_too_small).count()
    }
}
