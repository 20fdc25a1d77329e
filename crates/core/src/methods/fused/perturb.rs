//! A view after life has happened to it: moved, rolled, lit anew, partly hidden, roughly cut out and with holes.

use std::f32::consts::PI;

use fastrand::Rng;
use nalgebra::{Matrix2, Rotation2, Vector2};

use crate::frame::{Image, Mask, Vec3, View};

/// Room around the object for a mask that is too wide.
const BORDER_PX: f32 = 4.0;

/// The same seed gives the same view. `None` if nothing is left of the object.
pub(super) fn perturbed(view: &View, seed: u64) -> Option<View> {
    let mut dice = Dice(Rng::with_seed(seed).fork());
    let canvas = moved(view, &mut dice)?;
    let mask = hidden(&roughened(&canvas.mask, &mut dice), &mut dice);
    let (rgb, depth) = (relit(&canvas, &mut dice), holed(&canvas, &mut dice));
    View::new(rgb, depth, mask, canvas.origin_px, *view.intrinsics()).ok()
}

/// The random draws of one view.
struct Dice(Rng);

impl Dice {
    /// From `-limit` to `limit`, and more often near zero.
    fn within(&mut self, limit: f32) -> f32 {
        limit * (self.0.f32() + self.0.f32() - 1.0)
    }

    fn between(&mut self, least: f32, most: f32) -> f32 {
        least + (most - least) * self.0.f32()
    }

    fn chance(&mut self, share: f32) -> bool {
        self.0.f32() < share
    }

    fn direction(&mut self) -> Vector2<f32> {
        Rotation2::new(self.between(-PI, PI)) * Vector2::x()
    }

    /// A smooth random function of a pixel, from -1 to 1.
    fn waves(&mut self, wavelength_px: f32) -> impl Fn(usize, usize) -> f32 + use<> {
        let waves = [(); 3].map(|()| {
            (self.direction() * 2.0 * PI / wavelength_px * self.between(0.6, 1.4), self.between(-PI, PI))
        });
        move |x, y| {
            let at = Vector2::new(x as f32, y as f32);
            waves.iter().map(|(pace, phase)| (pace.dot(&at) + phase).sin()).sum::<f32>() / 3.0
        }
    }
}

/// A view with a border, which [`View`] would crop.
struct Canvas {
    rgb: Image<Vec3>,
    depth: Image<u16>,
    mask: Mask,
    origin_px: [usize; 2],
}

/// At another distance and roll, a little foreshortened, and on a table of any colour.
fn moved(view: &View, dice: &mut Dice) -> Option<Canvas> {
    let distance_m = view.distance_m()?;
    let farther = (0.15 + dice.within(0.55)).exp();
    let roll_rad = if dice.chance(0.5) { dice.between(-PI, PI) } else { dice.within(0.4) };
    let squeeze = dice.direction();
    let source_from_target = (Matrix2::identity() + squeeze * squeeze.transpose() * dice.within(0.15))
        * Rotation2::new(roll_rad).matrix()
        * farther;
    let source_size = Vector2::from(view.mask().size().map(|side| side as f32));
    let size = (source_from_target.try_inverse()?.abs() * source_size).add_scalar(2.0 * BORDER_PX);
    let (width, height) = (size.x as usize, size.y as usize);
    let source = |x: usize, y: usize, shift: Vector2<f32>| {
        let at =
            source_from_target * (Vector2::new(x as f32, y as f32) + shift - size / 2.0) + source_size / 2.0;
        let is_within = at.min() >= 0.0 && at.x < source_size.x && at.y < source_size.y;
        Some((at.x as usize, at.y as usize)).filter(|&at| is_within && view.mask()[at])
    };

    let grey = dice.between(40.0, 220.0);
    let table = Vec3::new(dice.within(0.4), 0.0, dice.within(0.4)).map(|tint| grey * tint.exp());
    let blur_px = dice.between(0.3, 1.0);
    let shifts = [[0.0, 0.0], [-1.0, -0.4], [0.4, -1.0], [-0.4, 1.0], [1.0, 0.4]].map(Vector2::from);
    let rgb = Image::from_fn(width, height, |x, y| {
        let colour = |shift: &Vector2<f32>| {
            source(x, y, shift * blur_px).map_or(table, |at| view.rgb()[at].map(f32::from).into())
        };
        shifts.iter().map(colour).sum::<Vec3>() / shifts.len() as f32
    });
    // Colour and depth never line up exactly.
    let slip_px = dice.direction() * dice.between(0.0, 2.5);
    let table_m =
        farther * distance_m + dice.between(0.1, 0.6) * source_size.min() * distance_m / view.intrinsics().fx;
    let depth = Image::from_fn(width, height, |x, y| {
        let z_m = match source(x, y, slip_px).map(|(x, y)| view.point(x, y)) {
            Some(Some(point)) => point.z + (farther - 1.0) * distance_m,
            Some(None) => return 0,
            None => table_m,
        };
        // A Kinect's error grows with the square of the distance.
        ((z_m + dice.within(0.003) * z_m * z_m) / view.intrinsics().depth_unit_m).round() as u16
    });
    let mask = Image::from_fn(width, height, |x, y| source(x, y, Vector2::zeros()).is_some());
    let old = view.bbox_px();
    let origin_px = [
        (old.x + old.width / 2).saturating_sub(width / 2),
        (old.y + old.height / 2).saturating_sub(height / 2),
    ];
    Some(Canvas { rgb, depth, mask, origin_px })
}

/// With an outline that wanders in and out by a few pixels.
fn roughened(mask: &Mask, dice: &mut Dice) -> Mask {
    let (wander, amount_px, bias_px) = (dice.waves(30.0), dice.between(0.0, 3.0), dice.within(2.0));
    Image::from_fn(mask.width(), mask.height(), |x, y| {
        let growth_px = (bias_px + amount_px * wander(x, y)).round() as isize;
        let mut around = [(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)].into_iter().map(|(dx, dy)| {
            let (x, y) = (x.wrapping_add_signed(dx * growth_px), y.wrapping_add_signed(dy * growth_px));
            x < mask.width() && y < mask.height() && mask[(x, y)]
        });
        if growth_px > 0 { around.any(|is_set| is_set) } else { around.all(|is_set| is_set) }
    })
}

/// One time in three, up to two fifths are behind something with a straight or a round edge.
fn hidden(mask: &Mask, dice: &mut Dice) -> Mask {
    let (direction, share) = (dice.direction(), dice.between(0.05, 0.4));
    let size = Vector2::from(mask.size().map(|side| side as f32));
    let centre = size / 2.0 + direction.component_mul(&size) * dice.between(0.4, 2.0);
    let distance = |(x, y): (usize, usize)| (Vector2::new(x as f32, y as f32) - centre).norm();
    let mut distances: Vec<f32> = mask.set_pixels().map(distance).collect();
    if distances.is_empty() || !dice.chance(1.0 / 3.0) {
        return mask.clone();
    }
    let rank = (share * distances.len() as f32) as usize;
    let radius = *distances.select_nth_unstable_by(rank, f32::total_cmp).1;
    Image::from_fn(mask.width(), mask.height(), |x, y| mask[(x, y)] && distance((x, y)) >= radius)
}

/// Under another lamp, and through another camera's white balance, contrast and saturation.
fn relit(canvas: &Canvas, dice: &mut Dice) -> Image<[u8; 3]> {
    let [width, height] = canvas.rgb.size();
    let (exposure, warmth, tint) = (dice.within(0.7), dice.within(0.25), dice.within(0.12));
    let gains = Vec3::new(exposure + warmth, exposure + tint, exposure - warmth).map(f32::exp);
    // Scans and renderings are flatter than what cameras make, and some cameras are very harsh.
    let harshness = if dice.chance(0.4) { dice.between(0.0, 1.0) } else { 0.0 };
    let (contrast, saturation) = ((0.7 * harshness + dice.within(0.3)).exp(), dice.within(0.3).exp());
    let (brightening, sharpening) = ((0.5 * harshness).exp(), harshness * dice.between(0.0, 2.0));
    let (shade, shading) = (dice.waves(2.0 * width.max(height) as f32), dice.between(0.0, 0.6));
    let (glint, gloss) = (dice.waves(0.5 * width.max(height) as f32), dice.within(1.0).max(0.0));
    let noise = dice.between(0.005, 0.04);
    Image::from_fn(width, height, |x, y| {
        let around = [(x.saturating_sub(1), y), (x + 1, y), (x, y.saturating_sub(1)), (x, y + 1)]
            .map(|(x, y)| canvas.rgb[(x.min(width - 1), y.min(height - 1))]);
        let sharp = canvas.rgb[(x, y)].lerp(&(around.iter().sum::<Vec3>() / 4.0), -sharpening);
        let lit = sharp / 255.0 * brightening * (shading * shade(x, y)).exp();
        let lit = lit.add_scalar(3.0 * gloss * (glint(x, y) - 0.65).max(0.0)).component_mul(&gains);
        let grey = Vec3::repeat(lit.mean());
        let colour = grey + (lit - grey) * saturation;
        colour
            .map(|value| (255.0 * (0.5 * (2.0 * value.max(0.0)).powf(contrast) + dice.within(noise))) as u8)
            .into()
    })
}

/// One time in three, patches of the object give no depth.
fn holed(canvas: &Canvas, dice: &mut Dice) -> Image<u16> {
    let patches = dice.waves(0.6 * canvas.depth.width() as f32);
    let level = if dice.chance(1.0 / 3.0) { dice.between(-0.4, 0.5) } else { 1.0 };
    Image::from_fn(canvas.depth.width(), canvas.depth.height(), |x, y| {
        if canvas.mask[(x, y)] && patches(x, y) > level { 0 } else { canvas.depth[(x, y)] }
    })
}
