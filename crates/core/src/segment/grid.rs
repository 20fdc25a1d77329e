//! The depth image, thinned and smoothed.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::frame::{DepthImage, Intrinsics, Vec3};
use crate::simd;

/// Empty cells on every side, so that looking this far from a cell needs no test.
pub(super) const BORDER: usize = 4;

/// A cell spans about this angle whatever the lens: 3 mm at 0.8 m.
const CELL_RAD: f32 = 1.0 / 280.0;

/// Neighbours whose depths differ by more than this share lie on different surfaces.
pub(super) const SAME_SURFACE: f32 = 0.016;

/// Cells of `stride` pixels square, row after row.
///
/// They hold nearness, the reciprocal of depth. A plane's nearness is linear in the image, so smoothing
/// leaves it flat, and a stereo camera's error is the same at every nearness. 0 is no reading.
#[derive(PartialEq)]
pub(super) struct Grid {
    pub stride: usize,
    pub pitch: usize,
    pub nearness: Vec<f32>,
    pub smooth: Vec<f32>,
    /// The ray through each column and each row, at a depth of 1 m.
    pub ray_x: Vec<f32>,
    pub ray_y: Vec<f32>,
}

impl Grid {
    pub fn new(depth: &DepthImage, intrinsics: &Intrinsics) -> Self {
        let stride = ((intrinsics.fx * CELL_RAD).round() as usize).max(1);
        let rays = |pixels: usize, centre: f32, focal: f32| -> Vec<f32> {
            let middle = |cell: usize| (cell as f32 - BORDER as f32 + 0.5) * stride as f32 - 0.5;
            (0..pixels / stride + 2 * BORDER).map(|cell| (middle(cell) - centre) / focal).collect()
        };
        let ray_x = rays(depth.width(), intrinsics.cx, intrinsics.fx);
        let ray_y = rays(depth.height(), intrinsics.cy, intrinsics.fy);
        let pitch = ray_x.len();
        let mut grid = Self {
            stride,
            pitch,
            nearness: vec![0.0; pitch * ray_y.len()],
            smooth: Vec::new(),
            ray_x,
            ray_y,
        };
        dispatch!(simd::level(), simd => grid.fill(simd, depth, intrinsics.depth_unit_m));
        grid
    }

    #[simd]
    fn fill<S: Simd>(&mut self, _: S, depth: &DepthImage, unit_m: f32) {
        let (stride, columns) = (self.stride, self.pitch - 2 * BORDER);
        // The four pixels in the middle of a cell speak for it.
        let (first, second) = ((stride - 1) / 2, stride / 2);
        let mut corners = [(); 4].map(|()| vec![0.0f32; columns]);
        for row in 0..depth.height() / stride {
            for (corner, (dx, dy)) in
                corners.iter_mut().zip([(first, first), (second, first), (first, second), (second, second)])
            {
                for (target, cell) in corner.iter_mut().zip(depth.row(row * stride + dy).chunks_exact(stride))
                {
                    *target = f32::from(cell[dx]);
                }
            }
            let corners = corners.each_ref().map(|corner| &corner[..columns]);
            for (column, target) in
                self.nearness[(row + BORDER) * self.pitch + BORDER..][..columns].iter_mut().enumerate()
            {
                let readings = corners.map(|corner| corner[column]);
                let nearest =
                    readings.iter().fold(1e9, |least, &z| if z > 0.0 && z < least { z } else { least });
                let (mut sum, mut count) = (1e-9, 0.0);
                for z in readings {
                    let counts = f32::from(z > 0.0 && z < nearest * (1.0 + SAME_SURFACE));
                    (sum, count) = (sum + z * counts, count + counts);
                }
                *target = count / (sum * unit_m);
            }
        }
        self.smooth = self.nearness.clone();
        for step in [1, self.pitch, 1, self.pitch] {
            self.smooth = smoothed(&self.smooth, step);
        }
    }

    pub fn len(&self) -> usize {
        self.nearness.len()
    }

    /// Whether both grids come from the same kind of camera.
    pub fn matches(&self, other: &Self) -> bool {
        self.ray_x == other.ray_x && self.ray_y == other.ray_y
    }

    /// The angle that a cell spans.
    pub fn cell_rad(&self) -> f32 {
        self.ray_x[1] - self.ray_x[0]
    }

    /// The column and the row of a cell, counting the border.
    #[inline(always)]
    pub fn place(&self, cell: usize) -> (usize, usize) {
        let row = (cell as u32 / self.pitch as u32) as usize;
        (cell - row * self.pitch, row)
    }

    /// The cell in which a point is seen, if it is in view.
    pub fn cell_of(&self, point: &Vec3) -> Option<usize> {
        let index = |slope: f32, rays: &[f32]| {
            let index = ((slope - rays[0]) / (rays[1] - rays[0]) + 0.5) as usize;
            (point.z > 0.0 && (BORDER..rays.len() - BORDER).contains(&index)).then_some(index)
        };
        Some(index(point.y / point.z, &self.ray_y)? * self.pitch + index(point.x / point.z, &self.ray_x)?)
    }

    #[inline(always)]
    pub fn ray(&self, cell: usize) -> Vec3 {
        let (column, row) = self.place(cell);
        Vec3::new(self.ray_x[column], self.ray_y[row], 1.0)
    }

    /// The point of a cell that has a reading.
    #[inline(always)]
    pub fn point(&self, cell: usize) -> Vec3 {
        self.ray(cell) * self.smooth[cell].recip()
    }

    /// The cells to the left, to the right, above and below.
    #[inline(always)]
    pub fn around(&self, cell: usize) -> [usize; 4] {
        [cell - 1, cell + 1, cell - self.pitch, cell + self.pitch]
    }

    /// The unit normal, facing the camera, from the cells up to `reach` away on the same surface.
    #[inline(always)]
    pub fn normal(&self, cell: usize, reach: usize) -> Option<Vec3> {
        let here = self.smooth[cell];
        let slope = |step: usize| {
            let tolerance = SAME_SURFACE * here * reach as f32;
            let side = |other: f32| if (other - here).abs() < tolerance { (other, 1.0) } else { (here, 0.0) };
            let ((before, has_before), (after, has_after)) =
                (side(self.smooth[cell - reach * step]), side(self.smooth[cell + reach * step]));
            let cells = (has_before + has_after) * reach as f32;
            (cells > 0.0).then(|| (after - before) / cells)
        };
        let (across, down) =
            (slope(1)? / self.cell_rad(), slope(self.pitch)? / (self.ray_y[1] - self.ray_y[0]));
        let ray = self.ray(cell);
        Some(-Vec3::new(across, down, here - across * ray.x - down * ray.y).normalize())
    }
}

/// The mean of each cell and its two neighbours, where all three are on one surface.
#[inline(always)]
fn smoothed(values: &[f32], step: usize) -> Vec<f32> {
    let length = values.len() - 2 * step;
    let (before, here, after) = (&values[..length], &values[step..][..length], &values[2 * step..][..length]);
    let mut result = vec![0.0; values.len()];
    for (index, target) in result[step..][..length].iter_mut().enumerate() {
        let (before, here, after) = (before[index], here[index], after[index]);
        let is_whole =
            ((before - here).abs() < SAME_SURFACE * here) & ((after - here).abs() < SAME_SURFACE * here);
        *target = if is_whole { 0.25 * (before + after) + 0.5 * here } else { here };
    }
    result
}
