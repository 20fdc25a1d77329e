//! What the user has declared to be no thing.

use super::colour::distance;
use super::cues::{Cue, HEIGHT};
use super::grid::{BORDER, Grid};
use super::planes::tolerance_m;
use super::table::Table;
use crate::frame::{DepthImage, Frame, Intrinsics, RgbImage};

/// A colour within this distance of the background's is the same, in a little more or less light.
const SAME_COLOUR: f32 = 0.14;

/// A picture of things and marks that are not to be reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Background {
    /// Of the whole frame.
    pub depth: DepthImage,
    /// As large as `depth`. Without it, only what stands out in depth is left out.
    pub rgb: Option<RgbImage>,
    /// Of the camera that it was taken with, and that it applies to.
    pub intrinsics: Intrinsics,
}

impl Background {
    /// The median depth of some frames of a still scene, and the last one's colours. `None` if there are none.
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Option<Self> {
        let median = Frame::median(&Vec::from_iter(frames), 1)?;
        Some(Self {
            depth: median.depth().clone(),
            rgb: Some(median.rgb().clone()),
            intrinsics: *median.intrinsics(),
        })
    }
}

/// A [`Background`] on the grid.
#[derive(PartialEq)]
pub(super) struct Remembered {
    pub grid: Grid,
    has_colour: bool,
}

impl Remembered {
    pub fn new(Background { depth, rgb, intrinsics }: &Background) -> Self {
        let rgb = rgb.as_ref().filter(|rgb| rgb.size() == depth.size());
        let black = RgbImage::filled(depth.width(), depth.height(), [0; 3]);
        Self { grid: Grid::new(rgb.unwrap_or(&black), depth, intrinsics), has_colour: rgb.is_some() }
    }

    /// Rules out the cells that show what was there before.
    pub fn blank_out(&self, grid: &Grid, table: &Table, cues: &mut [Cue], heights_m: &mut [f32]) {
        for cell in BORDER * (grid.pitch + 1)..grid.len() - BORDER * (grid.pitch + 1) {
            let (height_m, z_m) = (heights_m[cell], grid.smooth[cell].recip());
            let is_raised = grid.smooth[cell] > 0.0 && height_m > table.clearance_m(z_m);
            if is_raised && self.had_depth(table, cell, z_m) {
                (cues[cell], heights_m[cell]) = (Cue::ith(HEIGHT, -1.0), f32::NAN);
            } else if !is_raised && !height_m.is_nan() && self.had_colour(grid, cell) {
                // A mark counts as bare table from now on.
                cues[cell] = Cue::ith(HEIGHT, cues[cell][HEIGHT]);
            }
        }
    }

    /// Outlines flicker, so the colour of a neighbour counts too.
    fn had_colour(&self, grid: &Grid, cell: usize) -> bool {
        let is_same = |other: usize| distance(&grid.colour(cell), &self.grid.colour(other)) < SAME_COLOUR;
        self.has_colour && (is_same(cell) || grid.around(cell).into_iter().any(is_same))
    }

    /// Whether something was raised at this depth. Outlines flicker and steep sides are noisy, so any depth counts
    /// that lies between those of the cells around.
    fn had_depth(&self, table: &Table, cell: usize, z_m: f32) -> bool {
        let grid = &self.grid;
        let corner = cell - 3 * grid.pitch - 3;
        let around = (0..7).flat_map(|row| (0..7).map(move |column| corner + row * grid.pitch + column));
        let is_raised = |&other: &usize| {
            grid.smooth[other] > 0.0 && table.height_m(&grid.point(other)) > table.clearance_m(z_m) / 2.0
        };
        let (mut has_nearer, mut has_farther) = (false, false);
        around.filter(is_raised).any(|other| {
            let gap_m = grid.smooth[other].recip() - z_m;
            has_nearer |= gap_m < tolerance_m(z_m);
            has_farther |= gap_m > -2.0 * tolerance_m(z_m);
            has_nearer && has_farther
        })
    }
}
