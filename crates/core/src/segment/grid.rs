//! The frame, thinned, with its depth smoothed.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::blanks::painted_over;
use super::colour::opponent;
use crate::frame::{DepthImage, Intrinsics, Rect, RgbImage, Vec3};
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
    pub smooth: Vec<f32>,
    /// A plane for each of the three numbers of [`opponent`]. The border repeats the picture's edge.
    pub colours: [Vec<f32>; 3],
    /// The ray through each column and each row, at a depth of 1 m.
    pub ray_x: Vec<f32>,
    pub ray_y: Vec<f32>,
    /// The columns and the rows well inside what the depth camera sees.
    sight: [Range<usize>; 2],
}

impl Grid {
    pub fn new(rgb: &RgbImage, depth: &DepthImage, intrinsics: &Intrinsics) -> Self {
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
            smooth: vec![0.0; pitch * ray_y.len()],
            colours: [(); 3].map(|()| vec![0.0; pitch * ray_y.len()]),
            ray_x,
            ray_y,
            sight: [0..0, 0..0],
        };
        dispatch!(simd::level(), simd => grid.fill(simd, depth, intrinsics.depth_unit_m));
        dispatch!(simd::level(), simd => grid.paint(simd, &painted_over(rgb, depth)));
        grid.sight = [
            grid.seen_lines([pitch, grid.ray_y.len()], [1, pitch]),
            grid.seen_lines([grid.ray_y.len(), pitch], [pitch, 1]),
        ];
        grid
    }

    /// Aligning depth to colour leaves blank bands at the sides. `steps` lead from line to line, and along one.
    fn seen_lines(&self, [lines, length]: [usize; 2], steps: [usize; 2]) -> Range<usize> {
        let has_depth = |line: usize| {
            (0..length).filter(|along| self.smooth[line * steps[0] + along * steps[1]] > 0.0).count()
                > length / 8
        };
        let first = (BORDER..lines / 8).find(|&line| has_depth(line)).unwrap_or(BORDER);
        let last = (BORDER..lines / 8).find(|&line| has_depth(lines - 1 - line)).unwrap_or(BORDER);
        first + 1..lines - last - 1
    }

    pub fn is_in_sight(&self, cell: usize) -> bool {
        let (column, row) = self.place(cell);
        self.sight[0].contains(&column) && self.sight[1].contains(&row)
    }

    /// The pixels well inside what the depth camera sees.
    pub fn sight_px(&self) -> Rect {
        let [x, y] = self.sight.each_ref().map(|lines| (lines.start - BORDER) * self.stride);
        let [width, height] = self.sight.each_ref().map(|lines| lines.len() * self.stride);
        Rect { x, y, width, height }
    }

    #[simd]
    fn paint<S: Simd>(&mut self, _: S, rgb: &RgbImage) {
        let stride = self.stride;
        let middles = |cell: usize, pixels: usize| {
            let start = cell.saturating_sub(BORDER) * stride;
            [(stride - 1) / 2, stride / 2].map(|inset| (start + inset).min(pixels - 1))
        };
        let columns: Vec<[usize; 2]> = (0..self.pitch).map(|column| middles(column, rgb.width())).collect();
        let [reds, greens, blues] = &mut self.colours;
        for row in 0..self.ray_y.len() {
            let [upper, lower] = middles(row, rgb.height()).map(|y| rgb.row(y));
            for (cell, &[left, right]) in (row * self.pitch..).zip(&columns) {
                let (a, b, c, d) = (upper[left], upper[right], lower[left], lower[right]);
                let sum =
                    |at: usize| u16::from(a[at]) + u16::from(b[at]) + u16::from(c[at]) + u16::from(d[at]);
                (reds[cell], greens[cell], blues[cell]) = (sum(0).into(), sum(1).into(), sum(2).into());
            }
        }
        for ((red, green), blue) in reds.iter_mut().zip(greens).zip(blues) {
            let colour = opponent([0.25 * *red, 0.25 * *green, 0.25 * *blue]);
            (*red, *green, *blue) = (colour.x, colour.y, colour.z);
        }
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
                self.smooth[(row + BORDER) * self.pitch + BORDER..][..columns].iter_mut().enumerate()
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
        for step in [1, self.pitch, 1, self.pitch] {
            self.smooth = smoothed(&self.smooth, step);
        }
    }

    #[inline(always)]
    pub fn colour(&self, cell: usize) -> Vec3 {
        Vec3::new(self.colours[0][cell], self.colours[1][cell], self.colours[2][cell])
    }

    pub fn len(&self) -> usize {
        self.smooth.len()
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

    /// The columns and the rows that some cells take up. There is at least one.
    pub fn span(&self, cells: impl Iterator<Item = usize>) -> Rect {
        let squares = cells.map(|cell| self.place(cell)).map(|(x, y)| Rect { x, y, width: 1, height: 1 });
        squares.reduce(Rect::union).expect("a region has cells")
    }

    /// The pixel in the middle of a cell, unless that is of the border.
    pub fn middle_px(&self, cell: usize) -> Option<(usize, usize)> {
        let (column, row) = self.place(cell);
        let middle = |index: usize, cells: usize| {
            (BORDER..cells - BORDER)
                .contains(&index)
                .then(|| (index - BORDER) * self.stride + self.stride / 2)
        };
        middle(column, self.pitch).zip(middle(row, self.ray_y.len()))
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
