//! Turns a view into descriptors.

mod appearance;
mod axes;
mod covariance;
mod dino;
mod edges;
mod elevation;
mod emk;
mod features;
mod filter;
mod form;
mod histograms;
mod portrait;
mod scatter;
mod sift;
mod spin;
mod surface;
mod tally;

pub use appearance::Appearance;
pub use covariance::{
    JOINT_FEATURES, SHAPE_FEATURES, VISUAL_FEATURES, joint_covariance, shape_covariance, visual_covariance,
};
pub use dino::{Dino, WeightsError};
pub use edges::{EDGES_LENGTH, inner_edges, outline};
pub use elevation::elevation_rad;
pub use features::{FEATURES, FEATURES_LENGTH, SHAPE_CUES, SpinPoints, feature_span, features, sift_picture};
pub use form::Form;
pub use portrait::Portrait;
pub use scatter::Covariance;
pub use sift::{DenseSift, SIFT_LENGTH, dense_sift};
pub use spin::{SPIN_LENGTH, SPIN_RADIUS_M, spin_images};
pub use surface::{SurfacePoint, surface_points};

/// A covariance needs this many points, and so the papers' methods need this many pixels with depth.
pub const MIN_POINTS: usize = 32;

/// The grey of a colour, by ITU-R BT.601.
#[inline(always)]
fn luma([r, g, b]: [f32; 3]) -> f32 {
    0.299 * r + 0.587 * g + 0.114 * b
}
