//! How each cell differs from the bare table: in height, in colour, and by having no depth.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use nalgebra::SVector;

use super::background::Remembered;
use super::bare::{Bare, Spread};
use super::colour::{contrast, distance};
use super::grid::{BORDER, Grid};
use super::network::squashed;
use super::table::{Support, Table};
use crate::frame::{Image, Vec3};
use crate::simd;

/// One cell's cues, indexed by the constants below. Each lies between -1 and 1.
pub(super) type Cue = SVector<f32, 8>;
/// Above the bare table; one half is 1 cm. Floors, walls and the like have -1.
pub(super) const HEIGHT: usize = 0;
pub(super) const NO_DEPTH: usize = 1;
/// How sure it is that the height is no noise.
pub(super) const RAISED: usize = 2;
/// Likewise for the colour.
pub(super) const OFF_COLOUR: usize = 3;
pub(super) const LIGHTER: usize = 4;
/// Glare pales the table's hue, and a shadow deepens it.
pub(super) const DEEPER_HUE: usize = 5;
pub(super) const OTHER_HUE: usize = 6;
/// The contrast across the cell.
pub(super) const EDGE: usize = 7;

/// A cell without depth may belong to a tall thing at the table's edge, and so be seen this far beyond it.
const FARTHEST_BEYOND_M: f32 = 0.3;

/// The hue of a table without a pattern strays by less than this.
const ONE_HUE: f32 = 0.03;
/// Cues are worked out for so many cells at a time. The last run may end in the border, which is longer.
const RUN: usize = 24;

/// The cues of a whole grid.
pub(super) struct Cues {
    pub cells: Image<Cue>,
    /// Above the bare table. 0 without depth, and NaN where no thing can be.
    pub heights_m: Vec<f32>,
    /// How far the bare table lies above its plane.
    pub warps_m: Vec<f32>,
    /// The means of 2, 4 and 8 cells square, each blurred once more.
    pub pyramid: [Image<Cue>; 3],
    /// That of the bare table, as inputs to a network.
    pub spread: [f32; 5],
    /// Nearly all of the table has the hue of the bare one, so it has no coloured pattern.
    pub is_one_hue: bool,
    supports: Vec<Support>,
}

impl Cues {
    /// `None` if too little of the table is seen.
    pub fn new(grid: &Grid, table: &Table, background: Option<&Remembered>) -> Option<Self> {
        dispatch!(simd::level(), simd => Self::measure(simd, grid, table, background))
    }

    #[simd]
    fn measure<S: Simd>(_: S, grid: &Grid, table: &Table, background: Option<&Remembered>) -> Option<Self> {
        let (mut heights_m, supports) = table.heights_m(grid, FARTHEST_BEYOND_M);
        let fit = |support: Support| {
            Bare::fit(grid, |cell| {
                let is_flat = || heights_m[cell].abs() < table.clearance_m(grid.smooth[cell].recip()) + 0.003;
                (supports[cell] == support && grid.smooth[cell] > 0.0 && is_flat()).then(|| heights_m[cell])
            })
        };
        let (bare, mut looks) = (fit(Support::Table)?, [(); 4].map(|()| vec![0.0; grid.len()]));
        bare.draw(grid, &mut looks, |_| true);
        if let Some(platter) = table.surface.platter.and_then(|_| fit(Support::Platter)) {
            platter.draw(grid, &mut looks, |cell| supports[cell] == Support::Platter);
        }
        let [warps_m, colours @ ..] = looks;
        for ((height_m, warp_m), &nearness) in heights_m.iter_mut().zip(&warps_m).zip(&grid.smooth) {
            *height_m -= if nearness > 0.0 { *warp_m } else { 0.0 };
        }
        let mut cells = Image::filled(grid.pitch, grid.ray_y.len(), Cue::zeros());
        for first in (BORDER * grid.pitch..grid.len() - BORDER * grid.pitch).step_by(RUN) {
            let cues = cues_of_run(grid, first, &heights_m, &colours, &bare.spread);
            for (lane, cell) in cells.pixels_mut()[first..][..RUN].iter_mut().enumerate() {
                (0..cues.len()).for_each(|cue| cell[cue] = cues[cue][lane]);
            }
        }
        if let Some(background) = background {
            background.blank_out(grid, table, cells.pixels_mut(), &mut heights_m);
        }
        let halves = halved(&cells);
        let quarters = halved(&halves);
        let pyramid = [halves.blurred(1), quarters.blurred(1), halved(&quarters).blurred(2)];
        let is_one_hue = bare.spread.hue[1] < ONE_HUE;
        Some(Self {
            cells,
            heights_m,
            warps_m,
            pyramid,
            spread: bare.spread.features(),
            is_one_hue,
            supports,
        })
    }

    pub fn is_over_platter(&self, cell: usize) -> bool {
        self.supports[cell] == Support::Platter
    }
}

/// Each cue for [`RUN`] cells from `first` on. It is laid out so that the compiler works on many cells at once.
#[inline(always)]
fn cues_of_run(
    grid: &Grid,
    first: usize,
    heights_m: &[f32],
    bare_colours: &[Vec<f32>; 3],
    spread: &Spread,
) -> [[f32; RUN]; 8] {
    let (heights_m, nearness) = (&heights_m[first..][..RUN], &grid.smooth[first..][..RUN]);
    let (bare, here) = (Colours::of(bare_colours, first), Colours::of(&grid.colours, first));
    let (left, right) = (Colours::of(&grid.colours, first - 1), Colours::of(&grid.colours, first + 1));
    let above = Colours::of(&grid.colours, first - grid.pitch);
    let below = Colours::of(&grid.colours, first + grid.pitch);
    let per_height = spread.height_m.max(0.0006).recip();
    let (per_lightness, per_hue) = ((spread.lightness[0] + 0.015).recip(), (spread.hue[0] + 0.006).recip());

    let mut cues = [[0.0; RUN]; 8];
    for lane in 0..RUN {
        let (height_m, nearness, bare) = (heights_m[lane], nearness[lane], bare.at(lane));
        let contrast = contrast(&here.at(lane), &bare);
        let hue = (contrast.y * contrast.y + contrast.z * contrast.z).sqrt();
        let deeper =
            (contrast.y * bare.y + contrast.z * bare.z) / ((bare.y * bare.y + bare.z * bare.z).sqrt() + 0.02);
        let deviations = height_m * nearness.min(nearness * nearness) * per_height;
        let strays = (contrast.x.abs() * per_lightness).max(hue * per_hue);
        let edge = distance(&left.at(lane), &right.at(lane)).max(distance(&above.at(lane), &below.at(lane)));
        cues[HEIGHT][lane] = if height_m.is_nan() { -1.0 } else { squashed(height_m, 0.01) };
        cues[NO_DEPTH][lane] = f32::from(nearness == 0.0);
        cues[RAISED][lane] = if deviations > 2.0 { (0.25 * (deviations - 2.0)).min(1.0) } else { 0.0 };
        cues[OFF_COLOUR][lane] = (0.2 * (strays - 2.0)).clamp(0.0, 1.0);
        cues[LIGHTER][lane] = squashed(contrast.x, 0.25);
        cues[DEEPER_HUE][lane] = squashed(deeper, 0.08);
        cues[OTHER_HUE][lane] = squashed(hue, 0.08);
        cues[EDGE][lane] = squashed(edge, 0.15);
    }
    cues
}

/// The colours of [`RUN`] cells.
struct Colours<'a>([&'a [f32]; 3]);

impl<'a> Colours<'a> {
    #[inline(always)]
    fn of([x, y, z]: &'a [Vec<f32>; 3], first: usize) -> Self {
        Self([&x[first..][..RUN], &y[first..][..RUN], &z[first..][..RUN]])
    }

    #[inline(always)]
    fn at(&self, lane: usize) -> Vec3 {
        Vec3::new(self.0[0][lane], self.0[1][lane], self.0[2][lane])
    }
}

/// The mean of each two by two.
#[inline(always)]
fn halved(cues: &Image<Cue>) -> Image<Cue> {
    Image::from_fn(cues.width() / 2, cues.height() / 2, |x, y| {
        let (upper, lower) = (&cues.row(2 * y)[2 * x..][..2], &cues.row(2 * y + 1)[2 * x..][..2]);
        (upper[0] + upper[1] + lower[0] + lower[1]) * 0.25
    })
}
