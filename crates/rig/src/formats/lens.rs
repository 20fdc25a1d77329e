//! Intrinsics and the unit of depth: from flags, from files, and whether they can be true.

use std::ops::Range;

use serde::Deserialize;

use super::{Fault, text};
use whatsit_core::frame::{DepthImage, Intrinsics};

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
pub(super) fn check_depths(
    depths_m: impl Iterator<Item = f32> + Clone,
    range_m: Range<f32>,
) -> Result<(), Fault> {
    let (count, too_near, too_far) = depths_m.clone().fold((0, 0, 0), |(count, near, far), z_m| {
        (count + 1, near + usize::from(z_m < range_m.start), far + usize::from(z_m > range_m.end))
    });
    if count < 100 || (too_near <= count / 2 && count - too_far > count / 100) {
        return Ok(());
    }
    let mut depths_m: Vec<f32> = depths_m.collect();
    Err(Fault::AbsurdDepth(*depths_m.select_nth_unstable_by(count / 2, f32::total_cmp).1))
}

/// Refuses a depth image that `unit_m` puts outside `range_m`.
pub fn check_image(depth: &DepthImage, unit_m: f32, range_m: Range<f32>) -> Result<(), Fault> {
    let sample =
        depth.pixels().iter().step_by((depth.pixels().len() / 4000) | 1).filter(|&&steps| steps != 0);
    check_depths(sample.map(|&steps| f32::from(steps) * unit_m), range_m)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depths_are_absurd_if_most_are_too_near_or_nearly_all_too_far() {
        let median_refused = |count: usize, outside_m: f32| {
            let depths_m = (0..200).map(|index| if index < count { outside_m } else { 1.0 });
            match check_depths(depths_m, SEEN_M) {
                Err(Fault::AbsurdDepth(median_m)) => Some(median_m),
                _ => None,
            }
        };
        assert_eq!([100, 101].map(|count| median_refused(count, 0.01)), [None, Some(0.01)]);
        assert_eq!([197, 198].map(|count| median_refused(count, 7.0)), [None, Some(7.0)]);
    }
}
