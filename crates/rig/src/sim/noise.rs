//! Seeded chance: noise that depends on the place alone, and draws from a range.

use fastrand::Rng;
use whatsit_core::frame::{Image, Vec3};

/// From 0 to 1, and unrelated to that of any other cell or seed.
#[inline(always)]
pub(super) fn hashed([x, y, z]: [u32; 3], seed: u32) -> f32 {
    let terms = [(x, 0x8da6_b343), (y, 0xd816_3841), (z, 0xcb1a_b31f), (seed, 0x9e37_79b9)];
    let sum = terms.iter().fold(1u32, |sum, &(term, factor)| sum.wrapping_add(term.wrapping_mul(factor)));
    let mixed = (sum ^ sum >> 15).wrapping_mul(0x2c1b_3c6d);
    ((mixed ^ mixed >> 13).wrapping_mul(0x297a_2d39) >> 8) as f32 / (1 << 24) as f32
}

/// From 0 to 1, with hills about 1 apart.
#[inline(always)]
pub(super) fn smooth_noise(place: Vec3, seed: u32) -> f32 {
    // Shifted so that the cast rounds down.
    let place = place.add_scalar(4096.5);
    let cell = place.map(|along| along as i32);
    let [u, v, w] = (place - cell.cast::<f32>()).map(|share| share * share * (3.0 - 2.0 * share)).into();
    let corner = |dx, dy, dz| hashed([cell.x + dx, cell.y + dy, cell.z + dz].map(|index| index as u32), seed);
    let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
    let level =
        |dz| mix(mix(corner(0, 0, dz), corner(1, 0, dz), u), mix(corner(0, 1, dz), corner(1, 1, dz), u), v);
    mix(level(0), level(1), w)
}

/// A picture of hills about `hill_px` apart, from 0 to 1.
pub(super) fn hills([width, height]: [usize; 2], hill_px: f32, seed: u32) -> Image<f32> {
    let knots = Image::from_fn(
        (width as f32 / hill_px) as usize + 2,
        (height as f32 / hill_px) as usize + 2,
        |x, y| hashed([x as u32, y as u32, 0], seed),
    );
    let between = |at: usize| {
        let place = at as f32 / hill_px;
        let share = place - place as u32 as f32;
        (place as usize, share * share * (3.0 - 2.0 * share))
    };
    let (columns, rows): (Vec<_>, Vec<_>) =
        ((0..width).map(between).collect(), (0..height).map(between).collect());
    Image::from_fn(width, height, |x, y| {
        let ((left, u), (top, v)) = (columns[x], rows[y]);
        let row = |y: usize| knots[(left, y)] * (1.0 - u) + knots[(left + 1, y)] * u;
        row(top) * (1.0 - v) + row(top + 1) * v
    })
}

/// Draws that the simulator makes often.
pub(super) trait Draw {
    /// Evenly from `low` to `high`.
    fn between(&mut self, low: f32, high: f32) -> f32;
    /// Evenly from `-limit` to `limit`.
    fn within(&mut self, limit: f32) -> f32;
    /// From `low` to `high`, with every doubling as likely.
    fn scaled(&mut self, low: f32, high: f32) -> f32;
    /// True this share of the time.
    fn chance(&mut self, share: f32) -> bool;
}

impl Draw for Rng {
    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.f32()
    }

    fn within(&mut self, limit: f32) -> f32 {
        self.between(-limit, limit)
    }

    fn scaled(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    fn chance(&mut self, share: f32) -> bool {
        self.f32() < share
    }
}
