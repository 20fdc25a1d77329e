use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Reason;
use crate::name::Name;

/// What a view is taken to be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Identity {
    pub id: Option<Uuid>,
    pub name: Option<Name>,
    pub category: Option<Name>,
    /// The chance that `name` is right, if the method can tell.
    pub confidence: Option<f32>,
    /// Why there is no name.
    pub reason: Option<Reason>,
    /// Best first.
    pub candidates: Vec<Candidate>,
    pub category_candidates: Vec<CategoryCandidate>,
}

/// A taught object that a view may show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Candidate {
    pub id: Uuid,
    pub name: Name,
    /// Higher is better.
    pub score: f32,
}

/// A category that a view may belong to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CategoryCandidate {
    pub name: Name,
    pub score: f32,
}
