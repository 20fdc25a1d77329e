//! Turns a view into descriptors.

mod appearance;
mod covariance;
mod dino;
mod emk;
mod features;
mod filter;
mod histograms;
mod portrait;
mod scatter;
mod sift;
mod size;
mod spin;
mod surface;
mod tally;

pub use appearance::Appearance;
pub use covariance::{
    JOINT_FEATURES, SHAPE_FEATURES, VISUAL_FEATURES, joint_covariance, shape_covariance, visual_covariance,
};
pub use dino::{Dino, WeightsError};
pub use features::{FEATURES, FEATURES_LENGTH, SHAPE_CUES, SpinPoints, feature_span, features, sift_picture};
pub use portrait::Portrait;
pub use scatter::Covariance;
pub use sift::{DenseSift, SIFT_LENGTH, dense_sift};
pub use size::{SIZES, log_sizes};
pub use spin::{SPIN_LENGTH, SPIN_RADIUS_M, spin_images};
pub use surface::{SurfacePoint, surface_points};

/// A view with fewer points than this cannot be described.
pub const MIN_POINTS: usize = 32;

/// The grey of a colour, by ITU-R BT.601.
#[inline(always)]
fn luma([r, g, b]: [f32; 3]) -> f32 {
    0.299 * r + 0.587 * g + 0.114 * b
}
