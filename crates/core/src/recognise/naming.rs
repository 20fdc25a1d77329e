//! What a user asks of names: how sure they have to be, and which objects can be there.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Label;
use crate::methods::Method;
use crate::name::Name;

/// Why a [`Naming`] cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum BadNaming {
    /// This text is no chance.
    #[error("a confidence is a number from 0 to 1, such as 0.8, and not {0:?}")]
    NotAChance(String),
    /// The named method cannot tell how sure it is.
    #[error("the method {0} gives no confidence, so --min-confidence and min_confidence do not go with it")]
    NoConfidence(&'static str),
    /// No object has this name.
    #[error("there is no taught object {0:?} to choose among")]
    NoSuchObject(String),
}

/// A chance, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "f32")]
pub struct Confidence(f32);

impl Confidence {
    pub(super) fn is_met_by(self, confidence: Option<f32>) -> bool {
        confidence.is_some_and(|confidence| confidence >= self.0)
    }
}

impl TryFrom<f32> for Confidence {
    type Error = BadNaming;

    fn try_from(chance: f32) -> Result<Self, BadNaming> {
        if (0.0..=1.0).contains(&chance) {
            Ok(Self(chance))
        } else {
            Err(BadNaming::NotAChance(chance.to_string()))
        }
    }
}

impl FromStr for Confidence {
    type Err = BadNaming;

    fn from_str(text: &str) -> Result<Self, BadNaming> {
        text.trim().parse::<f32>().map_err(|_| BadNaming::NotAChance(text.into()))?.try_into()
    }
}

/// How sure a name has to be, and which objects can be there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Naming {
    /// The first candidate is named exactly when its confidence is at least this. Null leaves it to the method.
    pub min_confidence: Option<Confidence>,
    /// Only these objects are candidates: by name, in any letter case, or by id. Empty for all.
    pub among: Vec<Name>,
}

impl Naming {
    /// This, and `usual` where this asks for nothing.
    pub fn or(self, usual: Self) -> Self {
        Self {
            min_confidence: self.min_confidence.or(usual.min_confidence),
            among: if self.among.is_empty() { usual.among } else { self.among },
        }
    }

    /// Whether `method` can follow it, with the objects that have `labels`.
    pub fn check(&self, method: &dyn Method, labels: &[Label]) -> Result<(), BadNaming> {
        if self.min_confidence.is_some() && !method.gives_confidence() {
            return Err(BadNaming::NoConfidence(method.name()));
        }
        match self.among.iter().find(|name| called(name, labels).is_empty()) {
            Some(unknown) => Err(BadNaming::NoSuchObject(unknown.to_string())),
            None => Ok(()),
        }
    }

    /// Those of `labels` that `among` names.
    pub(super) fn allowed<'a>(&self, labels: &'a [Label]) -> Vec<&'a Label> {
        self.among.iter().flat_map(|name| called(name, labels)).collect()
    }
}

/// The object with exactly this name, or else those that have it as their id or in another letter case.
fn called<'a>(name: &Name, labels: &'a [Label]) -> Vec<&'a Label> {
    if let Some(exact) = labels.iter().find(|label| label.name == *name) {
        return vec![exact];
    }
    let (folded, id) = (name.as_str().to_lowercase(), name.as_str().parse().ok());
    labels
        .iter()
        .filter(|label| Some(label.id) == id || label.name.as_str().to_lowercase() == folded)
        .collect()
}
