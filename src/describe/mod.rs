//! Turns a view into descriptors.

mod appearance;
mod covariance;
mod dino;
mod filter;
mod portrait;
mod scatter;
mod size;
mod surface;

pub use appearance::Appearance;
pub use covariance::{SHAPE_FEATURES, VISUAL_FEATURES, shape_covariance, visual_covariance};
pub use dino::{Dino, WeightsError};
pub use portrait::Portrait;
pub use scatter::Covariance;
pub use size::{SIZES, log_sizes};
pub use surface::{SurfacePoint, surface_points};

/// A view with fewer points than this cannot be described.
pub const MIN_POINTS: usize = 32;
