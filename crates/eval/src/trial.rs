//! Training a method on one split and asking it about the rest. The method sees descriptors and nothing else.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::figures::per_view;
use super::{Dataset, Descriptors, Level, Protocol, Split};
use whatsit_core::methods::{Class, Contrastive, Descriptor, Learned, Learner, Member, Method, Trained};
use whatsit_core::progress::Progress;

/// What a method made of one test view. Labels are indices into [`Dataset::names`].
#[derive(Clone, Debug)]
pub struct Prediction {
    /// An index into [`Dataset::samples`].
    pub view: usize,
    /// `None` for a stranger.
    pub truth: Option<usize>,
    /// The first candidate. `None` if the view is too small, or if under `open-set` the method gives no name.
    pub answer: Option<usize>,
    /// The first candidate and its score, whether or not it is the answer.
    pub first: Option<(usize, f32)>,
    /// How far its score is above the true label's, or else above the last candidate's.
    pub lead: f32,
    /// What the view adds to its object's vote.
    pub ballots: Vec<(Option<usize>, f32)>,
}

/// One method on one split.
#[derive(Default)]
pub struct Trial {
    /// One for each test view that could be read.
    pub predictions: Vec<Prediction>,
    /// Given or chosen. `None` unless the method learns distances.
    pub lambda: Option<f32>,
    /// The training views that `idl-sparse` has kept.
    pub key_views: Option<Vec<usize>>,
    /// With the choice of λ.
    pub train_secs: f64,
    /// Wall time for all the test views.
    pub test_secs: f64,
}

/// What has been learned of each class.
#[derive(Clone, Default)]
pub(super) struct Model {
    pub labels: Vec<usize>,
    pub classes: Vec<Arc<Trained>>,
    /// For a method that makes its categories of its objects.
    pub members: Vec<Arc<Trained>>,
}

/// All that the trials of one method have in common.
#[derive(Clone, Copy)]
pub(super) struct Bench<'a> {
    pub dataset: &'a Dataset,
    pub descriptors: &'a Descriptors,
    pub protocol: Protocol,
    pub progress: &'a dyn Progress,
    /// For the progress bar.
    pub stage: &'a str,
}

impl Bench<'_> {
    fn usable(&self, views: &[usize]) -> Vec<usize> {
        views.iter().copied().filter(|&view| self.descriptors.get(view).is_some()).collect()
    }

    fn descriptors_of(&self, views: &[usize]) -> Vec<&[f32]> {
        views.iter().filter_map(|&view| self.descriptors.get(view)).collect()
    }

    /// The labels among `views`, and their descriptors. The progress bar is set for their objects.
    fn classes(&self, views: &[usize]) -> (Vec<usize>, Vec<Class<'_>>) {
        let (views, level) = (self.usable(views), self.protocol.level());
        let class = |views: &[usize]| {
            let objects = self.dataset.grouped(views, Level::Instance);
            (
                self.dataset.label(views[0], level),
                objects.into_iter().map(|views| self.descriptors_of(views)).collect(),
            )
        };
        let (labels, classes): (_, Vec<Class>) =
            self.dataset.grouped(&views, level).into_iter().map(class).unzip();
        self.progress.begin(self.stage, classes.iter().map(Vec::len).sum());
        (labels, classes)
    }

    /// For a method whose classes are independent.
    pub fn train(&self, method: &dyn Method, views: &[usize]) -> Model {
        let (labels, classes) = self.classes(views);
        let is_category = self.protocol.level() == Level::Category;
        let train = |class: &Class| {
            let owned = |views: &Vec<&[f32]>| views.iter().map(|view| view.to_vec()).collect();
            let descriptors: Vec<Vec<Descriptor>> = class.iter().map(owned).collect();
            let train_object = |views: &Vec<Descriptor>| match is_category && method.categories_need_views() {
                true => Arc::default(),
                false => Arc::new(method.train_object(views)),
            };
            let mut objects: Vec<Arc<Trained>> = descriptors.par_iter().map(train_object).collect();
            let members: Vec<Member> = objects
                .iter()
                .zip(&descriptors)
                .map(|(trained, descriptors)| Member { trained, descriptors })
                .collect();
            let trained =
                if is_category { Arc::new(method.train_category(&members)) } else { objects.remove(0) };
            objects.retain(|_| !method.categories_need_views());
            self.progress.advance(class.len());
            (trained, objects)
        };
        let (classes, members): (_, Vec<Vec<_>>) = classes.par_iter().map(train).unzip();
        Model { labels, classes, members: members.concat() }
    }

    /// A model for each of `lambdas`.
    pub fn train_for_each(&self, method: &Learned, lambdas: &[f32], views: &[usize]) -> Vec<Model> {
        let (labels, classes) = self.classes(views);
        let model = |classes: Vec<Trained>| Model {
            labels: labels.clone(),
            classes: classes.into_iter().map(Arc::new).collect(),
            members: Vec::new(),
        };
        let learned = method.train_for_each(lambdas, &classes, &[], self.progress);
        learned.unwrap_or_else(|| vec![Vec::new(); lambdas.len()]).into_iter().map(model).collect()
    }

    /// Views that could not be read are left out.
    pub fn test(&self, method: &dyn Method, model: &Model, views: &[usize]) -> Vec<Prediction> {
        let (level, is_open) = (self.protocol.level(), self.protocol == Protocol::OpenSet);
        let predict = |&view: &usize| {
            self.progress.advance(1);
            let descriptor = self.descriptors.of_views[view].as_ref().ok()?;
            let scores = descriptor.as_ref().map(|descriptor| match level {
                Level::Instance => method.score(descriptor, &model.classes, &[]),
                Level::Category => method.score(descriptor, &model.members, &model.classes),
            });
            let scores = scores.unwrap_or_default();
            let (ranked, ballots) = match level {
                Level::Instance => (&scores.objects, scores.objects.iter().copied().take(1).collect()),
                Level::Category => (&scores.categories, method.category_ballots(&scores)),
            };
            let answer = |class: usize| (!is_open || scores.doubt.is_none()).then(|| model.labels[class]);
            let truth = Some(self.dataset.label(view, level))
                .filter(|label| !is_open || model.labels.contains(label));
            let rival =
                ranked.iter().find(|&&(class, _)| Some(model.labels[class]) == truth).or(ranked.last());
            Some(Prediction {
                view,
                truth,
                answer: ranked.first().and_then(|&(class, _)| answer(class)),
                first: ranked.first().map(|&(class, score)| (model.labels[class], score)),
                lead: ranked.first().zip(rival).map_or(0.0, |(first, rival)| first.1 - rival.1),
                ballots: ballots.into_iter().map(|(class, score)| (answer(class), score)).collect(),
            })
        };
        self.progress.begin(self.stage, views.len());
        views.par_iter().filter_map(predict).collect()
    }

    /// The λ that does best on a part of the training views that is set aside. Of equals, the largest.
    fn choose_lambda(&self, method: &Learned, split: &Split) -> f32 {
        let Some(inner) = self.protocol.validation(self.dataset, split) else { return method.lambda() };
        let lambdas = method.0.lambdas();
        let accuracy = |model: &Model| per_view(&self.test(method, model, &inner.test));
        let accuracies: Vec<f64> =
            self.train_for_each(method, lambdas, &inner.train).iter().map(accuracy).collect();
        let best = lambdas.iter().zip(accuracies).rev().max_by(|a, b| a.1.total_cmp(&b.1));
        best.map_or(method.lambda(), |(&lambda, _)| lambda)
    }

    /// Those of the training `views` that count in `model`.
    pub fn key_views(&self, method: &Learned, model: &Model, views: &[usize]) -> Vec<usize> {
        let views = self.usable(views);
        let kept = |(views, trained): (&[usize], &Arc<Trained>)| -> Vec<usize> {
            method
                .key_views(trained, &self.descriptors_of(views))
                .into_iter()
                .map(|index| views[index])
                .collect()
        };
        self.dataset
            .grouped(&views, self.protocol.level())
            .into_iter()
            .zip(&model.classes)
            .flat_map(kept)
            .collect()
    }

    /// `learned` is `method` itself, if that learns distances.
    pub fn run(&self, method: &dyn Method, learned: Option<&Learned>, split: &Split) -> Trial {
        let (start, mut trial) = (Instant::now(), Trial::default());
        let model = match learned {
            None => self.train(method, &split.train),
            Some(learned) => {
                let lambda = learned.given_lambda().unwrap_or_else(|| self.choose_lambda(learned, split));
                let model = self.train_for_each(learned, &[lambda], &split.train).remove(0);
                trial.lambda = Some(lambda);
                trial.key_views =
                    (learned.0 == Learner::IdlSparse).then(|| self.key_views(learned, &model, &split.train));
                model
            }
        };
        trial.train_secs = start.elapsed().as_secs_f64();
        trial.predictions = self.test(method, &model, &split.test);
        trial.test_secs = start.elapsed().as_secs_f64() - trial.train_secs;
        trial
    }
}
