//! The cells that stand out from the table.

use super::grid::{BORDER, Grid};
use super::planes::tolerance_m;
use super::stage::{LARGEST_OBJECT_M, Stage};
use crate::frame::Vec3;

/// Marks a cell that is not raised.
pub(super) const FLAT: u32 = u32::MAX;

/// A cell above the table or the platter.
#[derive(Clone, Copy)]
pub(super) struct Raised {
    pub cell: usize,
    pub point: Vec3,
    /// Zero where the surface is too narrow to have one.
    pub normal: Vec3,
    pub height_m: f32,
}

pub(super) struct Relief {
    /// In the order of the grid.
    pub cells: Vec<Raised>,
    /// Each grid cell's index in `cells`, or [`FLAT`].
    pub index: Vec<u32>,
}

impl Relief {
    pub fn new(grid: &Grid, stage: &Stage, background: Option<&Grid>) -> Self {
        let mut relief = Self { cells: Vec::new(), index: vec![FLAT; grid.len()] };
        let mut margins_m = vec![0.0; grid.pitch];
        for row in BORDER..grid.ray_y.len() - BORDER {
            let first = row * grid.pitch;
            stage.table_margins_m(&grid.ray_x, grid.ray_y[row], &grid.smooth[first..], &mut margins_m);
            for cell in
                (first..).zip(&margins_m).filter_map(|(cell, &margin_m)| (margin_m > 0.0).then_some(cell))
            {
                let point = grid.point(cell);
                let height_m = stage.height_m(&point);
                if (stage.clearance_m(point.z)..1.5 * LARGEST_OBJECT_M).contains(&height_m)
                    && !stage.walls.iter().any(|wall| wall.hides(&point))
                    && !background.is_some_and(|background| was_there(background, stage, cell, point.z))
                {
                    relief.index[cell] = relief.cells.len() as u32;
                    let normal = grid.normal(cell, 1).unwrap_or_default();
                    relief.cells.push(Raised { cell, point, normal, height_m });
                }
            }
        }
        relief
    }

    #[inline(always)]
    pub fn at(&self, cell: usize) -> Option<&Raised> {
        self.cells.get(self.index[cell] as usize)
    }
}

/// Whether the background had something raised at this depth. Outlines flicker and steep sides are noisy,
/// so any depth counts that lies between those of the cells around.
fn was_there(background: &Grid, stage: &Stage, cell: usize, z_m: f32) -> bool {
    let corner = cell - 3 * background.pitch - 3;
    let around = (0..7).flat_map(|row| (0..7).map(move |column| corner + row * background.pitch + column));
    let is_raised = |&other: &usize| {
        background.smooth[other] > 0.0
            && stage.height_m(&background.point(other)) > stage.clearance_m(z_m) / 2.0
    };
    let (mut has_nearer, mut has_farther) = (false, false);
    around.filter(is_raised).any(|other| {
        let gap_m = background.smooth[other].recip() - z_m;
        has_nearer |= gap_m < tolerance_m(z_m);
        has_farther |= gap_m > -2.0 * tolerance_m(z_m);
        has_nearer && has_farther
    })
}
