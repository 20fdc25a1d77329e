//! What real cameras get wrong, on top of the speckle and the shadows of `sensor`.

use fastrand::Rng;
use nalgebra::Vector2;
use whatsit_core::frame::{DepthImage, Image, Intrinsics, RgbImage, Vec3};

use super::Finish;
use super::noise::{Draw, hashed, hills};
use super::render::Hit;
use super::sensor::{self, Sample};

/// The faults of one camera.
#[derive(Clone, Debug)]
pub struct Faults {
    /// Depth is matched in windows of this radius, which lose what is thinner and round off corners.
    window_px: usize,
    /// Whether the nearer surface wins in a window that holds two, so that things come out fatter.
    fattens: bool,
    /// The share of the outlines at which it finds no depth.
    edge_loss: f32,
    /// Anything nearer gives no depth.
    nearest_m: f32,
    /// How much of a depth step is smoothed over, as a share of the depth. Stereo cameras smear more.
    smear: f32,
    smear_px: usize,
    /// Waves in the depth at 1 m: their height, and their length in the picture.
    ripple_m: f32,
    ripple_px: f32,
    /// By how many times more the waves may be higher on a thing, whose print and relief confuse the camera.
    roughening: f32,
    /// How far the whole picture is bent at 1 m.
    warp_m: f32,
    /// How far the depth lies beside the colour.
    shift_px: [isize; 2],
    /// Left, top, right and bottom, where the depth camera does not see.
    margins_px: [usize; 4],
    /// The share of the picture that blotches without depth take, where they are thickest.
    blotches: f32,
    /// The mean level, from 0 to 255, that its exposure aims for.
    exposure: f32,
    white_balance: Vec3,
    vignetting: f32,
    contrast: f32,
    /// Above 0 the picture is sharpened, with halos; below 0 it is soft.
    sharpening: f32,
    grain: f32,
}

impl Faults {
    /// A camera that projects dots, as a Kinect or an Xtion does: sharp steps, ragged holes and blank margins.
    pub fn kinect(rng: &mut Rng) -> Self {
        let shift = if rng.chance(0.3) { 4 } else { 1 };
        Self {
            window_px: rng.usize(1..5),
            fattens: rng.chance(0.4),
            edge_loss: rng.between(0.0, 0.6),
            nearest_m: rng.between(0.2, 0.55),
            smear: 0.012,
            smear_px: rng.usize(0..2),
            ripple_m: rng.scaled(0.0006, 0.005),
            ripple_px: rng.between(3.5, 8.0),
            roughening: rng.between(0.0, 3.0),
            warp_m: rng.between(0.0, 0.008),
            shift_px: [rng.isize(-shift..=shift), rng.isize(-shift..=shift)],
            margins_px: [40, 40, 45, 15].map(|most| rng.usize(..most)),
            blotches: if rng.chance(0.35) { rng.between(0.1, 0.5) } else { 0.0 },
            exposure: rng.between(75.0, 205.0),
            white_balance: Vec3::new(1.0 + rng.within(0.12), 1.0, 1.0 + rng.within(0.12)),
            vignetting: rng.between(0.0, 0.45),
            contrast: rng.between(-0.1, 0.6),
            sharpening: rng.between(-0.8, 0.8),
            grain: rng.scaled(1.0, 9.0),
        }
    }

    /// A stereo camera, as a RealSense is: smeared steps and long waves.
    pub fn realsense(rng: &mut Rng) -> Self {
        Self {
            window_px: rng.usize(2..5),
            edge_loss: rng.between(0.0, 0.3),
            nearest_m: 0.2,
            smear: rng.scaled(0.03, 0.4),
            smear_px: rng.scaled(2.0, 11.0) as usize,
            ripple_m: rng.scaled(0.0015, 0.012),
            roughening: rng.between(0.0, 0.8),
            ripple_px: rng.between(9.0, 28.0),
            margins_px: [rng.usize(..60), 0, 0, 0],
            blotches: if rng.chance(0.2) { rng.between(0.05, 0.2) } else { 0.0 },
            ..Self::kinect(rng)
        }
    }

    pub(super) fn expose(
        &self,
        hits: &Image<Hit>,
        colours: &Image<Vec3>,
        lens: &Intrinsics,
        seed: u64,
    ) -> (RgbImage, DepthImage) {
        let ([width, height], mut rng) = (hits.size(), Rng::with_seed(seed).fork());
        let (colours, matched) = (self.developed(colours, &mut rng), self.matched(hits, rng.u32(..1 << 30)));
        let (mut rgb, mut depth) = (Image::filled(width, height, [0; 3]), Image::filled(width, height, 0));
        for y in 0..height {
            let sample = |x: usize| {
                Sample::of(&matched[(x, y)], &lens.backproject(x as f32, y as f32, 1.0), colours[(x, y)])
            };
            let row: Vec<Sample> = (0..width).map(sample).collect();
            sensor::expose(&row, y, seed, lens, rgb.row_mut(y), depth.row_mut(y));
        }
        (rgb, self.distorted(&depth, &matched, lens.depth_unit_m, rng.u32(..1 << 30)))
    }

    /// The colours after the lens, the exposure and the camera's own processing.
    fn developed(&self, colours: &Image<Vec3>, rng: &mut Rng) -> Image<Vec3> {
        let ([width, height], soft) = (colours.size(), colours.blurred(1));
        let level = soft.pixels().iter().map(Vec3::mean).sum::<f32>() / (width * height) as f32;
        let gains = self.white_balance * (self.exposure / level).clamp(0.7, 1.9);
        let noisy = Image::from_fn(width, height, |x, y| {
            let off_centre = Vector2::new(x as f32 / width as f32, y as f32 / height as f32).add_scalar(-0.5);
            // A sensor resolves hue less finely than brightness.
            let detail = (colours[(x, y)] - soft[(x, y)]).mean() * (0.8 + self.sharpening);
            let exposed = soft[(x, y)].add_scalar(detail).component_mul(&gains)
                * (1.0 - 2.0 * self.vignetting * off_centre.norm_squared());
            exposed.map(|channel| {
                let level = (channel / 255.0).clamp(0.0, 1.0);
                255.0 * (level + self.contrast * (level * level * (3.0 - 2.0 * level) - level))
            })
        });
        let grain = Image::from_fn(width.div_ceil(2), height.div_ceil(2), |_, _| {
            Vec3::from_fn(|_, _| rng.within(0.6 * self.grain)).add_scalar(rng.within(0.6 * self.grain))
        });
        Image::from_fn(width, height, |x, y| noisy[(x, y)] + grain[(x / 2, y / 2)])
    }

    /// What the depth camera locks on to at each pixel: the median of a window, or nothing on a bad surface.
    fn matched(&self, hits: &Image<Hit>, seed: u32) -> Image<Hit> {
        let [width, height] = hits.size();
        let (fine, coarse) = (hills(hits.size(), 5.0, seed), hills(hits.size(), 22.0, seed + 1));
        let thickness = hills(hits.size(), 200.0, seed + 2);
        let reach = self.window_px as isize;
        Image::from_fn(width, height, |x, y| {
            let at = |dx: isize, dy: isize| {
                let x = x.saturating_add_signed(self.shift_px[0] + dx).min(width - 1);
                &hits[(x, y.saturating_add_signed(self.shift_px[1] + dy).min(height - 1))]
            };
            let mut window =
                [at(0, 0), at(-reach, -reach), at(reach, -reach), at(-reach, reach), at(reach, reach)];
            let mut is_at_step = false;
            if window.iter().any(|hit| hit.label != window[0].label) {
                window.sort_by(|a, b| a.z_m.total_cmp(&b.z_m));
                is_at_step = window[4].z_m - window[0].z_m > 0.04;
                window.swap(0, if self.fattens && is_at_step { 1 } else { 2 });
            }
            let (hit, patchy) = (window[0], 0.35 * fine[(x, y)] + 0.65 * coarse[(x, y)]);
            let is_lost = match hit.finish {
                Finish::Matte => false,
                Finish::Glossy(share) => patchy < 0.15 + 0.7 * share,
                Finish::Metal => patchy < 0.42,
                Finish::Glass => patchy < 0.75,
            };
            let is_unsure = hit.z_m < self.nearest_m || (is_at_step && patchy < self.edge_loss);
            let is_blotch = 0.6 * fine[(x, y)] + 0.4 * coarse[(x, y)] - 0.1
                < self.blotches * (2.0 * thickness[(x, y)] - 0.8);
            // A surface that is seen edge on gives no depth, and still casts the projector's shadow.
            if is_lost || is_unsure || is_blotch { Hit { normal: Vec3::zeros(), ..*hit } } else { *hit }
        })
    }

    /// The depth, smeared, rippled, bent and cropped.
    fn distorted(&self, depth: &DepthImage, hits: &Image<Hit>, unit_m: f32, seed: u32) -> DepthImage {
        let ([width, height], [left, top, right, bottom]) = (depth.size(), self.margins_px);
        let sums =
            depth.map(|&steps| Vector2::new(f32::from(steps), f32::from(steps > 0))).blurred(self.smear_px);
        let (ripple, warp) =
            (hills(depth.size(), self.ripple_px, seed), hills(depth.size(), 260.0, seed + 1));
        Image::from_fn(width, height, |x, y| {
            let is_seen = (left..width.saturating_sub(right)).contains(&x)
                && (top..height.saturating_sub(bottom)).contains(&y);
            if depth[(x, y)] == 0 || !is_seen {
                return 0;
            }
            let (sharp, soft) = (f32::from(depth[(x, y)]), sums[(x, y)].x / sums[(x, y)].y);
            let z_m = unit_m * if (soft - sharp).abs() < 0.5 * self.smear * sharp { soft } else { sharp };
            let label = u32::from(hits[(x, y)].label);
            let ripple_m = self.ripple_m
                * (1.0 + self.roughening * hashed([label, 0, 0], seed).powi(2) * f32::from(label != 0));
            let error_m = ripple_m * (2.0 * ripple[(x, y)] - 1.0) + self.warp_m * (2.0 * warp[(x, y)] - 1.0);
            ((z_m + error_m * z_m * z_m) / unit_m + 0.5) as u16
        })
    }
}
