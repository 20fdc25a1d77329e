use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Reason;
use crate::name::Name;

/// What a view is taken to be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Identity {
    /// Of the taught object that is named.
    pub id: Option<Uuid>,
    /// Null if it is unknown; `reason` then says why.
    pub name: Option<Name>,
    /// Null if it is unknown. A stranger may have one.
    pub category: Option<Name>,
    /// The chance that `name` is right, if the method can tell.
    pub confidence: Option<f32>,
    /// Why there is no name.
    pub reason: Option<Reason>,
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// Best first.
    pub category_candidates: Vec<CategoryCandidate>,
}

/// A taught object that a view may show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Candidate {
    /// The taught object's.
    pub id: Uuid,
    /// Its name when the answer was given.
    pub name: Name,
    /// Higher is better.
    pub score: f32,
}

/// A category that a view may belong to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CategoryCandidate {
    /// The category's.
    pub name: Name,
    /// Higher is better.
    pub score: f32,
}
