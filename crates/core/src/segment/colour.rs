//! Colours in a form in which a shadow changes one number, and a different paint the other two.

use crate::frame::Vec3;

/// Added to the sum of the channels. The hue of a dark pixel is mostly noise, so it is drawn towards grey.
const DARK: f32 = 60.0;

/// Lightness from 0 to 1, then red against green, and yellow against blue. The channels run from 0 to 255.
#[inline(always)]
pub(super) fn opponent([r, g, b]: [f32; 3]) -> Vec3 {
    let per_sum = (r + g + b + DARK).recip();
    Vec3::new((r + g + b) * (1.0 / 765.0), (r - g) * per_sum, (r + g - 2.0 * b) * per_sum * 0.577)
}

/// How `colour` differs from `reference`. The lightness is relative, from -1 to 1.
#[inline(always)]
pub(super) fn contrast(colour: &Vec3, reference: &Vec3) -> Vec3 {
    let lightness = (colour.x - reference.x) / (colour.x + reference.x + 0.08);
    Vec3::new(lightness, colour.y - reference.y, colour.z - reference.z)
}

/// The length of the [`contrast`], in which hue counts double. From about 0.1 on, two colours are plainly different.
#[inline(always)]
pub(super) fn distance(colour: &Vec3, reference: &Vec3) -> f32 {
    let contrast = contrast(colour, reference);
    (contrast.x * contrast.x + 4.0 * (contrast.y * contrast.y + contrast.z * contrast.z)).sqrt()
}
