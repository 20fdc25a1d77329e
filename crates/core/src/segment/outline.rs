use serde::{Deserialize, Serialize};

use crate::frame::{Intrinsics, Vec3};

/// A polygon in one camera's picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The x and y of each, in order either way round.
    pub corners_px: Vec<[f32; 2]>,
    /// Of the camera that it was drawn for, and that it applies to.
    pub intrinsics: Intrinsics,
}

impl Outline {
    /// Whether a point is seen inside it.
    pub(super) fn contains(&self, point_m: &Vec3) -> bool {
        let [x, y] = self.intrinsics.project(point_m);
        let edges = self.corners_px.iter().zip(self.corners_px.iter().cycle().skip(1));
        let is_crossed = |(from, to): &(&[f32; 2], &[f32; 2])| {
            (from[1] > y) != (to[1] > y)
                && x < from[0] + (y - from[1]) / (to[1] - from[1]) * (to[0] - from[0])
        };
        edges.filter(is_crossed).count() % 2 == 1
    }
}
