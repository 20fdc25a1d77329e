//! The walls of a bin that the camera looks into.

use super::foreground::{Cell, Evidence};
use crate::frame::Mask;

/// A bin's walls are higher than this, and what has joined them by mistake is mostly lower.
const WALL_M: f32 = 0.035;
/// The least fall from cell to cell on the slope into which a stereo camera smears the foot of a wall.
const FALL_M: f32 = 0.0002;

/// The cells of the walls, if a region is a bin: it spans half of the picture, and fills little of it.
pub(super) fn walls(region: &[Cell], Evidence { grid, cues, .. }: &Evidence) -> Option<Mask> {
    let span = grid.span(region.iter().map(|cell| cell.at)).area();
    if 2 * span < grid.len() || 5 * region.len() > 3 * span {
        return None;
    }
    let mut walls = Mask::filled(grid.pitch, grid.ray_y.len(), false);
    region.iter().for_each(|cell| walls.pixels_mut()[cell.at] = cell.height_m > WALL_M || !cell.has_depth);
    let height_m = |(column, row): (usize, usize)| cues.heights_m[row * grid.pitch + column];
    Some(walls.flooded(|from, to| height_m(to) < height_m(from) - FALL_M))
}
