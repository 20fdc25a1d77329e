//! What the table would look like with nothing on it.
//!
//! Light and a camera's warp vary slowly, and things have edges. So the bare table is a wide blur of its flat
//! cells, taken again, narrower each time, of those that still fit.

use nalgebra::{Vector4, Vector5};

use super::colour::contrast;
use super::grid::Grid;
use crate::frame::{Image, Vec3};

/// The side of a block, in cells.
const BLOCK: usize = 4;
/// For each round: the blur's radius in blocks, and the contrast in lightness and in hue that still fits.
const ROUNDS: [(usize, f32, f32); 4] = [(14, 0.3, 0.07), (7, 0.14, 0.045), (4, 0.08, 0.03), (3, 0.05, 0.022)];
/// Where less than this share of a blur's blocks fit, the wider blur stands.
const LEAST_SUPPORT: f32 = 0.03;

/// The height of a bare surface above its plane, and then its colour.
type Look = Vector4<f32>;

/// A table, or a platter, without its things.
pub(super) struct Bare {
    blocks: Image<Look>,
    pub spread: Spread,
}

/// How far a surface's own cells stray from [`Bare`]. A pattern makes the colours stray.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    /// The deviation of the height, at a depth of 1 m.
    pub height_m: f32,
    /// The contrasts within which half, and nine tenths, of the cells lie.
    pub lightness: [f32; 2],
    pub hue: [f32; 2],
}

impl Bare {
    /// `flat_height_m` gives the height of a cell that lies in the surface. `None` if next to none does.
    #[inline(always)]
    pub fn fit(grid: &Grid, flat_height_m: impl Fn(usize) -> Option<f32>) -> Option<Self> {
        let look = |cell: usize| Some(grid.colour(cell).insert_row(0, flat_height_m(cell)?));
        let corner = |x: usize, y: usize| BLOCK * (y * grid.pitch + x);
        let [width, height] = [grid.pitch, grid.ray_y.len()].map(|cells| cells / BLOCK);
        let seen = Image::from_fn(width, height, |x, y| {
            let diagonals = [1, grid.pitch + 3, 2 * grid.pitch, 3 * grid.pitch + 2];
            let looks = diagonals.into_iter().filter_map(|step| look(corner(x, y) + step));
            let (sum, count) =
                looks.fold((Look::zeros(), 0.0), |(sum, count), look| (sum + look, count + 1.0));
            (count >= 3.0).then(|| sum / count)
        });
        let flat: Vec<Look> = seen.pixels().iter().flatten().copied().collect();
        if flat.len() < 8 {
            return None;
        }
        let median = Look::from_fn(|channel, _| quantiles(flat.iter().map(|look| look[channel]))[0]);
        let mut bare = Self { blocks: Image::filled(width, height, median), spread: Spread::default() };
        for (radius, lightness, hue) in ROUNDS {
            let pairs = seen.pixels().iter().zip(bare.blocks.pixels()).step_by(5);
            let spread =
                Spread::of(pairs.filter_map(|(seen, bare)| Some(residual(seen.as_ref()?, bare))).collect());
            let tolerances = Vec3::new(
                (4.0 * spread.height_m).max(0.003),
                (3.0 * spread.lightness[0]).max(lightness),
                (3.0 * spread.hue[0]).max(hue),
            );
            bare.narrow(&seen, radius, &tolerances);
        }
        let stray = |(x, y): (usize, usize)| {
            let cell = corner(x, y) + grid.pitch + 1;
            let mut residual = residual(&look(cell)?, &bare.blocks[(x, y)]);
            residual.x /= noise_growth(grid.smooth[cell].recip());
            Some(residual)
        };
        let places = (0..height).flat_map(|y| (y % 2..width).step_by(2).map(move |x| (x, y)));
        bare.spread = Spread::of(places.filter_map(stray).collect());
        Some(bare)
    }

    #[inline(always)]
    fn narrow(&mut self, seen: &Image<Option<Look>>, radius: usize, tolerances: &Vec3) {
        let weighted = Image::from_fn(seen.width(), seen.height(), |x, y| {
            let Some(look) = seen[(x, y)] else { return Vector5::zeros() };
            let misfit = residual(&look, &self.blocks[(x, y)]).component_div(tolerances).norm_squared();
            look.push(1.0) * (1.0 - 0.5 * misfit).max(0.0).powi(2)
        });
        let blurred = weighted.blurred(radius.div_ceil(2)).blurred(radius / 2 + 1);
        for (block, sum) in self.blocks.pixels_mut().iter_mut().zip(blurred.pixels()) {
            *block = (sum.fixed_rows::<4>(0) + *block * LEAST_SUPPORT) / (sum[4] + LEAST_SUPPORT);
        }
    }

    /// Writes its height and its colour into four planes of the grid, at the cells that `is_own` picks.
    #[inline(always)]
    pub fn draw(&self, grid: &Grid, planes: &mut [Vec<f32>; 4], is_own: impl Fn(usize) -> bool) {
        let [heights_m, lightness, red_green, yellow_blue] = planes;
        for row in 0..grid.ray_y.len() {
            // It is smooth enough for two cells to share a value.
            for column in (0..grid.pitch).step_by(2) {
                let look = self.blocks.interpolated::<BLOCK>(column, row);
                for cell in (column..grid.pitch.min(column + 2)).map(|column| row * grid.pitch + column) {
                    if is_own(cell) {
                        (heights_m[cell], lightness[cell]) = (look.x, look.y);
                        (red_green[cell], yellow_blue[cell]) = (look.z, look.w);
                    }
                }
            }
        }
    }
}

/// How much noisier depth is here than at 1 m.
#[inline(always)]
pub(super) fn noise_growth(z_m: f32) -> f32 {
    z_m.max(z_m * z_m)
}

/// How far a look is from the bare one: in height, in lightness and in hue.
#[inline(always)]
fn residual(look: &Look, bare: &Look) -> Vec3 {
    let colour = |look: &Look| Vec3::new(look.y, look.z, look.w);
    let contrast = contrast(&colour(look), &colour(bare));
    Vec3::new((look.x - bare.x).abs(), contrast.x.abs(), contrast.yz().norm())
}

impl Spread {
    fn of(residuals: Vec<Vec3>) -> Self {
        let [height_m, lightness, hue] =
            [0, 1, 2].map(|axis| quantiles(residuals.iter().map(|residual| residual[axis])));
        Self { height_m: 1.48 * height_m[0], lightness, hue }
    }

    /// As inputs to a network.
    pub fn features(&self) -> [f32; 5] {
        let [[lightness, most_lightness], [hue, most_hue]] = [self.lightness, self.hue];
        [300.0 * self.height_m, lightness, most_lightness, hue, most_hue].map(|spread| (spread + 0.003).ln())
    }
}

/// The median and the ninth decile. 0 if there are no values.
fn quantiles(values: impl Iterator<Item = f32>) -> [f32; 2] {
    let mut values: Vec<f32> = values.collect();
    [5, 9].map(|tenths| match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by(count * tenths / 10, f32::total_cmp).1,
    })
}
