//! `idl`, `idl-sparse` and `eb-local`: distance functions that are learned against every other class.

use std::sync::Arc;

use rayon::prelude::*;

use super::{DistanceSettings, FEATURES_VERSION, descriptor_kind, functions, slices, training};
use crate::describe::features;
use crate::frame::View;
use crate::methods::{Class, Contrastive, Descriptor, Member, Method, Scores, Trained, best_of};
use crate::progress::Progress;

/// What is learned, and under which penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Learner {
    /// A function for each object, under λ‖W‖.
    Idl,
    /// The same under λ Σ ‖w‖ over its views, which drops whole views.
    IdlSparse,
    /// A function for each view, against its nearest views of the same label (Malisiewicz and Efros, CVPR 2008).
    EbLocal,
}

impl Learner {
    /// The values among which `eval` chooses, largest first.
    pub fn lambdas(self) -> &'static [f32] {
        match self {
            Self::Idl => &[10.0, 3.0, 1.0, 0.3],
            Self::IdlSparse => &[3.0, 1.0, 0.3, 0.1],
            Self::EbLocal => &[10.0, 1.0],
        }
    }

    /// The λ for when none is given or chosen.
    pub fn usual_lambda(self) -> f32 {
        match self {
            Self::Idl => 1.0,
            Self::IdlSparse => 0.3,
            Self::EbLocal => 10.0,
        }
    }
}

/// One of the three methods.
#[derive(Clone, Copy)]
pub struct Learned(pub Learner, pub DistanceSettings);

impl Learned {
    /// The λ that the settings name.
    pub fn given_lambda(&self) -> Option<f32> {
        match self.0 {
            Learner::Idl => self.1.idl_lambda,
            Learner::IdlSparse => self.1.idl_sparse_lambda,
            Learner::EbLocal => self.1.eb_local_lambda,
        }
    }

    /// The given λ, or else the usual one.
    pub fn lambda(&self) -> f32 {
        self.given_lambda().unwrap_or(self.0.usual_lambda())
    }

    /// [`Contrastive::train`] for each of `lambdas`. They share the distances, and each starts from the last.
    pub fn train_for_each(
        &self,
        lambdas: &[f32],
        classes: &[Class],
        earlier: &[&Trained],
        progress: &dyn Progress,
    ) -> Option<Vec<Vec<Trained>>> {
        training::train(self, lambdas, classes, earlier, progress)
    }

    /// With no negatives there is nothing to learn, and the one class wins whatever the view.
    fn train_alone(&self, class: Class) -> Trained {
        self.train(&[class], &[], &()).and_then(|mut trained| trained.pop()).unwrap_or_default()
    }
}

impl Contrastive for Learned {
    fn train(
        &self,
        classes: &[Class],
        earlier: &[&Trained],
        progress: &dyn Progress,
    ) -> Option<Vec<Trained>> {
        self.train_for_each(&[self.lambda()], classes, earlier, progress)?.pop()
    }

    fn key_views(&self, trained: &Trained, descriptors: &[&[f32]]) -> Vec<usize> {
        training::key_views(trained, descriptors)
    }
}

impl Method for Learned {
    fn name(&self) -> &'static str {
        match self.0 {
            Learner::Idl => "idl",
            Learner::IdlSparse => "idl-sparse",
            Learner::EbLocal => "eb-local",
        }
    }

    fn version(&self) -> String {
        let DistanceSettings { eb_local_neighbours, cues, .. } = self.1;
        format!("{}-1-{FEATURES_VERSION}-{}-{eb_local_neighbours}-{cues:?}", self.name(), self.lambda())
    }

    fn descriptor_kind(&self) -> (&'static str, String) {
        descriptor_kind()
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        features(view)
    }

    fn contrastive(&self) -> Option<&dyn Contrastive> {
        Some(self)
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        self.train_alone(vec![slices(descriptors)])
    }

    fn categories_need_views(&self) -> bool {
        true
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        let objects = members.iter().map(|member| slices(member.descriptors));
        self.train_alone(objects.filter(|views| !views.is_empty()).collect())
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        let [objects, categories] = [objects, categories].map(|classes| {
            let scores =
                classes.par_iter().with_min_len(8).map(|trained| -functions::lowest(trained, descriptor));
            best_of(scores.collect::<Vec<_>>())
        });
        Scores::always_naming(objects, categories)
    }

    fn gives_confidence(&self) -> bool {
        false
    }

    fn is_close(&self, own: f32, rival: f32) -> bool {
        // Training aims for a gap of two.
        rival > own - 0.5
    }
}
