//! The ways of recognising an object, behind one trait.

mod covariance;
mod distance;
mod fused;
mod identity;
mod log_euclidean;
mod trained;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use covariance::{CategoryRule, Covariance, CovarianceSettings};
pub use distance::{DistanceSettings, Distances, Learned, Learner, NearestInstance};
pub use fused::{Fitted, Fused, Specimen};
pub use identity::{Candidate, CategoryCandidate, Identity};
pub use log_euclidean::LogEuclidean;
pub use trained::{Damage, Trained};

use crate::frame::View;
use crate::progress::Progress;
use crate::sparse::Dictionary;

/// How many candidates an answer lists.
pub const CANDIDATES: usize = 5;

/// A view as one method sees it. Only that method knows the layout.
pub type Descriptor = Vec<f32>;

/// Which of their features the papers' methods use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Cues {
    /// Shape alone: PNkK, or the spin images and the box
    Shape,
    /// Vision alone: PCIMD, or SIFT, colours and textons
    Vision,
    /// One covariance of all 21 features, PCIMDnKk; for the distance methods, the same as both
    Joint,
    /// As in the papers
    #[default]
    Both,
}

/// One object of a category.
pub struct Member<'a> {
    /// What was learned of it.
    pub trained: &'a Trained,
    /// Of its views, if [`Method::categories_need_views`].
    pub descriptors: &'a [Descriptor],
}

/// What answers to one label, an object or a category: the descriptors of each of its objects' views.
pub type Class<'a> = Vec<Vec<&'a [f32]>>;

/// How a method learns whose classes are each trained against all the others.
pub trait Contrastive: Sync {
    /// Learns every class, starting from whatever of `earlier` still applies. `None` if it was cancelled.
    /// `progress` advances by one for each object.
    fn train(&self, classes: &[Class], earlier: &[&Trained], progress: &dyn Progress)
    -> Option<Vec<Trained>>;

    /// Which of an object's views count in what was learned of its class.
    fn key_views(&self, trained: &Trained, descriptors: &[&[f32]]) -> Vec<usize>;
}

/// A way of recognising objects. Every step is a plain function of its arguments.
pub trait Method: Send + Sync {
    /// What `--method` calls it.
    fn name(&self) -> &'static str;

    /// The name under which derived files are kept.
    fn variant(&self) -> &'static str {
        self.name()
    }

    /// Names the code and the settings. Whatever was derived under another version is rebuilt.
    fn version(&self) -> String;

    /// [`Self::variant`] and [`Self::version`] for descriptors, which several methods may share.
    fn descriptor_kind(&self) -> (&'static str, String) {
        (self.variant(), self.version())
    }

    /// All of a view's descriptor that is quick enough for every frame. `None` if it shows too little.
    fn describe_quickly(&self, view: &View) -> Option<Descriptor>;

    /// Whether [`Self::describe_slowly`] adds anything.
    fn has_slow_part(&self) -> bool {
        false
    }

    /// The rest of the descriptor. [`Self::score`] does without it, less well.
    fn describe_slowly(&self, _view: &View) -> Descriptor {
        Descriptor::new()
    }

    /// The whole descriptor of a view.
    fn describe(&self, view: &View) -> Option<Descriptor> {
        let mut descriptor = self.describe_quickly(view)?;
        descriptor.extend(self.describe_slowly(view));
        Some(descriptor)
    }

    /// `Some` if the method needs negatives. It then takes the place of [`Self::train_object`] and
    /// [`Self::train_category`], a change to one object retrains all, and there are no packs.
    fn contrastive(&self) -> Option<&dyn Contrastive> {
        None
    }

    /// Learns one object from the descriptors of its own views, of which there is at least one.
    fn train_object(&self, descriptors: &[Descriptor]) -> Trained;

    /// Whether it can score what was learned of an object under `version`.
    fn reads(&self, version: &str) -> bool {
        self.contrastive().is_none() && version == self.version()
    }

    /// Whether something from elsewhere has the form that [`Self::train_object`] gives, so that it is safe to score.
    fn is_sound(&self, _trained: &Trained) -> bool {
        false
    }

    /// Learns an object from some of its views, and from what was learned of the rest, which are not here.
    fn extend(&self, learned: &Trained, _descriptors: &[Descriptor]) -> Trained {
        learned.clone()
    }

    /// Whether [`Self::train_category`] reads [`Member::descriptors`].
    fn categories_need_views(&self) -> bool;

    /// Learns a category from its members, of which there is at least one.
    fn train_category(&self, members: &[Member]) -> Trained;

    /// The objects and the categories that a descriptor is most like.
    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores;

    /// Whether [`Self::score`] gives a [`Scores::confidence`].
    fn gives_confidence(&self) -> bool {
        true
    }

    /// The categories that one view votes for, each with its score, when an object's views are pooled.
    fn category_ballots(&self, scores: &Scores) -> Vec<(usize, f32)> {
        scores.categories.first().copied().into_iter().collect()
    }

    /// Whether an object that scores `rival` on a view is hard to tell from the view's own, which scores `own`.
    fn is_close(&self, own: f32, rival: f32) -> bool;
}

/// The method that can score what a pack has under `version`, if this build has it.
pub fn reader_of(version: &str) -> Option<Box<dyn Method>> {
    let portable: [Box<dyn Method>; 2] = [Box::new(Fused::new(None)), Box::new(Covariance::default())];
    portable.into_iter().find(|method| method.reads(version))
}

/// Whether every atom has a length from `least` to 1.
fn has_short_atoms(dictionary: &Dictionary, least: f32) -> bool {
    let length_sq = |atom: &[f32]| atom.iter().map(|value| value * value).sum::<f32>();
    dictionary
        .values()
        .chunks(dictionary.dimension())
        .all(|atom| (least * least..1.01).contains(&length_sq(atom)))
}

/// A method's opinion of one view.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// Index and score of the best [`CANDIDATES`], best and highest first.
    pub objects: Vec<(usize, f32)>,
    /// Likewise.
    pub categories: Vec<(usize, f32)>,
    /// Why the first object is not the answer.
    pub doubt: Option<Reason>,
    /// Which category is the answer.
    pub category: CategoryVerdict,
    /// The chance that the first object is right.
    pub confidence: Option<f32>,
}

impl Scores {
    /// The papers' methods answer with their best candidates, however poor.
    fn always_naming(objects: Vec<(usize, f32)>, categories: Vec<(usize, f32)>) -> Self {
        Self { objects, categories, doubt: None, category: CategoryVerdict::First, confidence: None }
    }
}

/// Index and score of the highest [`CANDIDATES`], highest first.
fn best_of(scores: impl IntoIterator<Item = f32>) -> Vec<(usize, f32)> {
    let mut ranked: Vec<(usize, f32)> = scores.into_iter().enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(CANDIDATES);
    ranked
}

/// Which category a method answers with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CategoryVerdict {
    /// None fits well enough.
    #[default]
    Unknown,
    /// The first of [`Scores::categories`].
    First,
    /// The one that the named object was taught with.
    OfObject,
}

/// Why an answer has no name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// There is no object to compare it with.
    #[error("nothing has been taught")]
    EmptyLibrary,
    /// It has too few pixels to be described, or too little depth.
    #[error("too small, or too little of it has depth")]
    TooSmall,
    /// It runs out of the frame, and what is left fits nothing.
    #[error("cut off by the frame")]
    CutOff,
    /// It fits no taught object.
    #[error("too far from everything that was taught")]
    Stranger,
    /// It fits two about equally well.
    #[error("two candidates are too close")]
    Ambiguous,
    /// The method would name it, but is not as sure as was asked.
    #[error("less sure than the least confidence that was asked for")]
    LowConfidence,
}
