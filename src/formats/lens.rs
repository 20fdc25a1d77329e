//! Intrinsics and the unit of depth: from flags, from files, and whether they can be true.

use std::ops::Range;

use serde::Deserialize;

use super::{Fault, text};
use crate::frame::{DepthImage, Intrinsics};

/// Nothing is looked for beyond 3 m, and no depth camera works this near.
pub const SEEN_M: Range<f32> = 0.08..2.5;
/// A live camera may look down a corridor for a while.
pub const POSSIBLE_M: Range<f32> = 0.08..20.0;

/// What is known of a camera. What the user says comes before any file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lens {
    /// fx, fy, cx and cy.
    pub pinhole: Option<[f32; 4]>,
    /// For a cloud, the unit of its coordinates.
    pub depth_unit_m: Option<f32>,
}

impl From<Intrinsics> for Lens {
    fn from(Intrinsics { fx, fy, cx, cy, depth_unit_m }: Intrinsics) -> Self {
        Self { pinhole: Some([fx, fy, cx, cy]), depth_unit_m: Some(depth_unit_m) }
    }
}

impl Lens {
    /// Takes from `other` what is not given here.
    pub fn or(self, other: Self) -> Self {
        Self {
            pinhole: self.pinhole.or(other.pinhole),
            depth_unit_m: self.depth_unit_m.or(other.depth_unit_m),
        }
    }

    /// Depth is in millimetres unless something says otherwise.
    pub fn intrinsics(self) -> Result<Intrinsics, Fault> {
        let [fx, fy, cx, cy] = self.pinhole.ok_or(Fault::NoIntrinsics)?;
        let intrinsics = Intrinsics { fx, fy, cx, cy, depth_unit_m: self.depth_unit_m.unwrap_or(0.001) };
        intrinsics.check()?;
        Ok(intrinsics)
    }

    /// Reads a `camera.json`, or Open3D's intrinsics.
    pub fn decode(bytes: &[u8]) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Open3d {
            /// Column by column.
            intrinsic_matrix: [f32; 9],
            /// Steps for a metre.
            depth_scale: Option<f32>,
        }
        match serde_json::from_str(&text(bytes)) {
            Ok(Open3d { intrinsic_matrix: [fx, _, _, _, fy, _, cx, cy, _], depth_scale }) => {
                Ok(Self { pinhole: Some([fx, fy, cx, cy]), depth_unit_m: depth_scale.map(f32::recip) })
            }
            Err(_) => decode_intrinsics(bytes).map(Self::from),
        }
    }
}

/// Reads the content of a `camera.json`.
pub(super) fn decode_intrinsics(bytes: &[u8]) -> Result<Intrinsics, Fault> {
    let intrinsics: Intrinsics = serde_json::from_str(&text(bytes))?;
    intrinsics.check()?;
    Ok(intrinsics)
}

/// Refuses depths that are nearly all outside `range_m`, as a wrong unit makes them.
pub(super) fn check_depths(depths_m: impl Iterator<Item = f32>, range_m: Range<f32>) -> Result<(), Fault> {
    let mut depths_m: Vec<f32> = depths_m.collect();
    let count = depths_m.len();
    let mut nth = |rank: usize| *depths_m.select_nth_unstable_by(rank, f32::total_cmp).1;
    if count >= 100 && (nth(count / 100) > range_m.end || nth(count / 2) < range_m.start) {
        Err(Fault::AbsurdDepth(nth(count / 2)))
    } else {
        Ok(())
    }
}

/// Refuses a depth image that `unit_m` puts outside `range_m`.
pub fn check_image(depth: &DepthImage, unit_m: f32, range_m: Range<f32>) -> Result<(), Fault> {
    let sample =
        depth.pixels().iter().step_by((depth.pixels().len() / 4000) | 1).filter(|&&steps| steps != 0);
    check_depths(sample.map(|&steps| f32::from(steps) * unit_m), range_m)
}
