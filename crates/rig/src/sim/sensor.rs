//! The faults of a Kinect: stepped and noisy disparity, ragged outlines, shadows and holes.

use fastrand::Rng;

use super::render::Hit;
use whatsit_core::frame::{Intrinsics, Vec3};

/// The projector is this far to the side of the camera.
const BASELINE_M: f32 = 0.075;
/// Focal length times baseline, over the eighth of a pixel in which a Kinect measures disparity.
const DISPARITY_STEPS_M: f32 = 580.0 * BASELINE_M * 8.0;
const RANGE_M: std::ops::Range<f32> = 0.35..4.0;
/// The dots that a Kinect projects are a few pixels apart, so neighbours share their error.
const SPECKLE_PX: usize = 3;

/// What one pixel's ray met, before the sensor adds its faults.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    /// 0 where the ray met nothing.
    pub z_m: f32,
    /// The cosine between the ray and the surface's normal.
    pub facing: f32,
    pub colour: Vec3,
}

impl Sample {
    #[inline(always)]
    pub fn of(hit: &Hit, ray: &Vec3, colour: Vec3) -> Self {
        Self { z_m: hit.z_m, facing: (hit.normal.dot(ray) / ray.norm()).abs(), colour }
    }
}

/// Turns one row of samples into pixels.
pub(super) fn expose(
    row: &[Sample],
    y: usize,
    seed: u64,
    intrinsics: &Intrinsics,
    rgb: &mut [[u8; 3]],
    depth: &mut [u16],
) {
    let stream = |line: usize| Rng::with_seed(Rng::with_seed(seed).u64(..) ^ (line as u64) << 20).fork();
    let (mut grain, mut speckles) = (stream(2 * y), stream(2 * (y / SPECKLE_PX) + 1));
    let (mut speckle, mut slip, mut dropped) = (0.0, 0, false);
    let mut lit_beyond = f32::MIN;
    for (x, sample) in row.iter().enumerate() {
        if x % SPECKLE_PX == 0 {
            speckle = speckles.f32() + speckles.f32() - 1.0;
            slip = [-1, 0, 0, 0, 0, 1][speckles.usize(..6)];
            dropped = speckles.u16(..) < 100;
        }
        let flicker = grain.f32() * 3.0 - 1.0;
        rgb[x] = sample.colour.map(|channel| (channel + flicker) as u8).into();

        let seen = &row[x.saturating_add_signed(slip).min(row.len() - 1)];
        // A point that the projector sees behind an earlier one lies in that one's shadow.
        let in_projector_px =
            if sample.z_m > 0.0 { x as f32 + intrinsics.fx * BASELINE_M / sample.z_m } else { 0.0 };
        let shadowed = in_projector_px < lit_beyond - 1.0;
        lit_beyond = lit_beyond.max(in_projector_px);
        let grazing = seen.facing < 0.14 + 0.08 * speckle;
        depth[x] = if shadowed || grazing || dropped || !RANGE_M.contains(&seen.z_m) {
            0
        } else {
            let disparity = DISPARITY_STEPS_M / seen.z_m + 0.9 * speckle + 0.5 * (grain.f32() - 0.5);
            (DISPARITY_STEPS_M / (disparity + 0.5) as u32 as f32 / intrinsics.depth_unit_m + 0.5) as u16
        };
    }
}
