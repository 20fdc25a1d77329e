//! Which method to recognise with, and its settings.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model;
use whatsit_core::methods::{
    Covariance, CovarianceSettings, DistanceSettings, Fused, Learned, Learner, Method, NearestInstance,
};

/// The methods that can be chosen.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum MethodName {
    /// Colour, texture, size and, if it is installed, DINOv2; it knows a stranger
    #[default]
    Fused,
    /// Beksi and Papanikolopoulos (2015); it always names its best candidate
    Covariance,
    /// Instance distance learning: Lai, Bo, Ren and Fox (2011); it too always names one
    Idl,
    /// The same with the group lasso, which keeps a few key views of each object
    IdlSparse,
    /// That paper's baseline: the object whose views are nearest on average
    Nic,
    /// That paper's rival: a learned distance for each view
    EbLocal,
}

/// Which method to use, and with what settings.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// Decides which of the settings below count.
    pub name: MethodName,
    /// For `fused`.
    pub model: model::Settings,
    /// For `covariance`.
    pub covariance: CovarianceSettings,
    /// For `idl`, `idl-sparse`, `nic` and `eb-local`.
    pub distance: DistanceSettings,
}

impl Recipe {
    /// Whether [`Self::method`] would load the model now.
    pub fn uses_model(&self) -> bool {
        self.name == MethodName::Fused && self.model.enabled && self.model.is_installed()
    }

    /// Sets the method up, and loads the model if it uses one.
    pub fn method(&self) -> Result<Arc<dyn Method>, model::Error> {
        Ok(match self.name {
            MethodName::Fused => Arc::new(Fused::new(self.model.load()?)),
            MethodName::Covariance => Arc::new(Covariance(self.covariance)),
            MethodName::Idl => Arc::new(Learned(Learner::Idl, self.distance)),
            MethodName::IdlSparse => Arc::new(Learned(Learner::IdlSparse, self.distance)),
            MethodName::Nic => Arc::new(NearestInstance(self.distance)),
            MethodName::EbLocal => Arc::new(Learned(Learner::EbLocal, self.distance)),
        })
    }
}
