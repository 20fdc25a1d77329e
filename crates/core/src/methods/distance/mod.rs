//! Sparse distance learning (Lai, Bo, Ren and Fox, ICRA 2011), and that paper's two baselines.
//!
//! Each learns functions f of a view's squared distances to the taught views, one distance for each feature.
//! The lowest f wins, and a score is f negated.

mod functions;
mod learned;
mod nearest;
mod table;
mod training;

use std::num::NonZero;
use std::ops::Range;

use serde::{Deserialize, Deserializer};

pub use learned::{Learned, Learner};
pub use nearest::NearestInstance;
pub use table::Distances;

use super::{Cues, Descriptor};
use crate::describe::{FEATURES, SHAPE_CUES};

/// Names the features' code.
const FEATURES_VERSION: &str = "features-1";

/// The `[distance]` table of the config.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DistanceSettings {
    /// Without a λ, `eval` chooses one on its training views and all else takes [`Learner::usual_lambda`].
    #[serde(deserialize_with = "positive")]
    pub idl_lambda: Option<f32>,
    /// Likewise for `idl-sparse`.
    #[serde(deserialize_with = "positive")]
    pub idl_sparse_lambda: Option<f32>,
    /// Likewise for `eb-local`.
    #[serde(deserialize_with = "positive")]
    pub eb_local_lambda: Option<f32>,
    /// How many views of its own label `eb-local` draws near to each view.
    pub eb_local_neighbours: NonZero<usize>,
    /// How many of the nearest objects vote for a category in `nic`.
    pub nic_instances: NonZero<usize>,
    /// The features that are used.
    #[serde(skip)]
    pub cues: Cues,
}

impl Default for DistanceSettings {
    fn default() -> Self {
        Self {
            idl_lambda: None,
            idl_sparse_lambda: None,
            eb_local_lambda: None,
            eb_local_neighbours: const { NonZero::new(10).expect("it is not zero") },
            nic_instances: NonZero::<usize>::MIN,
            cues: Cues::Both,
        }
    }
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f32>, D::Error> {
    let lambda = Some(f32::deserialize(deserializer)?).filter(|lambda| lambda.is_normal() && *lambda > 0.0);
    lambda.map(Some).ok_or_else(|| serde::de::Error::custom("λ has to be a number above zero"))
}

/// The features that count.
fn features_of(cues: Cues) -> Range<usize> {
    match cues {
        Cues::Shape => 0..SHAPE_CUES,
        Cues::Vision => SHAPE_CUES..FEATURES,
        Cues::Both | Cues::Joint => 0..FEATURES,
    }
}

fn descriptor_kind() -> (&'static str, String) {
    ("distance", FEATURES_VERSION.into())
}

fn slices(descriptors: &[Descriptor]) -> Vec<&[f32]> {
    descriptors.iter().map(Vec::as_slice).collect()
}
