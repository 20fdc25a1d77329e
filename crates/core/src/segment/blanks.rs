//! Frames that have no colour where they have no depth: clouds, and pictures that were aligned to the depth image.
//!
//! Such a hole has one fixed colour, which would make it look like a thing.

use std::borrow::Cow;

use crate::frame::{DepthImage, RgbImage};

/// Every so many pixels are looked at. It is prime, so that they do not line up in columns.
const PROBE_STEP: usize = 37;

/// The picture as it is or, if its holes are blank, with each given the colour of the farther surface beside it.
pub(super) fn painted_over<'a>(rgb: &'a RgbImage, depth: &DepthImage) -> Cow<'a, RgbImage> {
    let probes = rgb.pixels().iter().zip(depth.pixels()).step_by(PROBE_STEP);
    let mut in_holes = probes.filter(|&(_, &depth)| depth == 0).map(|(colour, _)| colour);
    if !in_holes.next().is_some_and(|first| in_holes.all(|colour| colour == first)) {
        return Cow::Borrowed(rgb);
    }
    let mut painted = rgb.clone();
    for y in 0..rgb.height() {
        let (depths, colours, mut start) = (depth.row(y), painted.row_mut(y), 0);
        for run in depths.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            let ends = [usize::checked_sub(start, 1), Some(start + run.len()).filter(|&x| x < depths.len())];
            if let Some(farther) =
                ends.into_iter().flatten().max_by_key(|&x| depths[x]).filter(|_| run[0] == 0)
            {
                let colour = colours[farther];
                colours[start..][..run.len()].fill(colour);
            }
            start += run.len();
        }
    }
    Cow::Owned(painted)
}
