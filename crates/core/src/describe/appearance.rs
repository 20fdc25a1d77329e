//! What an object looks like, apart from its size and from which way it is rolled.

use std::f32::consts::SQRT_2;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::filter::{Blur, filtered, sobel_x, sobel_y};
use super::scatter::Scatter;
use super::tally::{Axis, root_shares, tally};
use super::{MIN_POINTS, Portrait};
use crate::frame::{Image, View};
use crate::simd;

const SIDE_PX: usize = 40;
/// Room for the widest blur.
const BORDER_PX: usize = 4;
/// A pen is widened this much, so that it has pixels to describe.
const MOST_STRETCH: f32 = 3.0;
/// A pixel of which the object covers less than this has no colour.
const LEAST_COVER: f32 = 0.3;
/// The rim mixes the object with what is behind it. A pixel is on it if the cover of the 5×5 around it is less than
/// this share of the best-covered pixel's.
const RIM_COVER: f32 = 0.8;

const FEATURES: usize = 11;
/// The noise of each of [`Pixel::features`], as they are and at standard contrast. Added to the covariance, it keeps
/// a plain object's logarithm steady.
const NOISE: [f64; FEATURES] = [0.01, 0.01, 0.01, 0.05, 0.01, 0.01, 0.02, 0.02, 0.01, 0.02, 0.02];
const STANDARD_NOISE: [f64; FEATURES] = [0.01, 0.01, 0.01, 0.1, 0.05, 0.05, 0.03, 0.03, 0.03, 0.03, 0.04];
/// Added to an object's contrast in lightness and in colour, so that a plain grey one's noise is not magnified.
const LEAST_CONTRAST: Contrast = Contrast { light: 0.15, colour: 0.12 };

/// Descriptors of a view's [upright portrait](Portrait::upright). The histograms hold the square roots of shares.
///
/// Cameras and lamps differ in exposure, contrast and saturation. So colours and their covariance come twice: as they
/// are, which tells look-alikes apart, and at a standard contrast, which survives such changes.
pub struct Appearance {
    /// A histogram over two opponent colours and brightness.
    pub colour: Vec<f32>,
    /// The same at standard contrast.
    pub standard_colour: Vec<f32>,
    /// The upper triangle of the log-covariance of position, lightness, colour and their derivatives.
    pub covariance: Vec<f32>,
    /// The same at standard contrast.
    pub standard_covariance: Vec<f32>,
    /// Lightness, colour and detail in 3×3 zones, from the middle to the sides and to the ends.
    pub zones: Vec<f32>,
    /// The mean of the two opponent colours, from red to green and from yellow to blue.
    pub tint: [f32; 2],
}

/// One pixel of the portrait.
#[derive(Clone, Copy)]
struct Pixel {
    /// How far from the middle, across and along, as shares of the side. A half turn or a mirror leaves it as it is.
    place: [f32; 2],
    /// The logarithm of the strongest channel.
    brightness: f32,
    /// The logarithm of the grey, relative to the whole object's.
    light: f32,
    /// From green to red, and from blue to yellow.
    colour: [f32; 2],
    /// Of `light`, across and along, without sign.
    slope: [f32; 2],
    /// How much lighter than its surroundings it is.
    blob: f32,
    colour_slope: f32,
}

/// How strongly an object's pixels differ from its mean lightness, and from grey.
#[derive(Clone, Copy)]
struct Contrast {
    light: f32,
    colour: f32,
}

impl Appearance {
    /// The length of [`Self::colour`].
    pub const COLOUR_LENGTH: usize = 8 * 8 * 3;
    /// The length of [`Self::standard_colour`].
    pub const STANDARD_COLOUR_LENGTH: usize = 7 * 7 * 3;
    /// The length of [`Self::covariance`], and of [`Self::standard_covariance`].
    pub const COVARIANCE_LENGTH: usize = FEATURES * (FEATURES + 1) / 2;
    /// The length of [`Self::zones`].
    pub const ZONES_LENGTH: usize = 4 * 3 * 3;

    /// `None` if the object is too thin to fill [`MIN_POINTS`] pixels of its portrait.
    pub fn of(view: &View) -> Option<Self> {
        let portrait = Portrait::upright(view, SIDE_PX, MOST_STRETCH).with_border(BORDER_PX);
        dispatch!(simd::level(), simd => Self::of_portrait(simd, &portrait))
    }

    #[simd]
    fn of_portrait<S: Simd>(_: S, portrait: &Portrait) -> Option<Self> {
        let mut pixels = pixels(portrait)?;
        let mean_light = mean(&pixels, |pixel| pixel.light);
        pixels.iter_mut().for_each(|pixel| pixel.light -= mean_light);
        let tint = [0, 1].map(|axis| mean(&pixels, |pixel| pixel.colour[axis]));
        let contrast = Contrast {
            light: mean(&pixels, |pixel| pixel.light.powi(2)).sqrt() + LEAST_CONTRAST.light,
            colour: mean(&pixels, |pixel| pixel.colour[0].powi(2) + pixel.colour[1].powi(2)).sqrt()
                + LEAST_CONTRAST.colour,
        };
        let standard: Vec<Pixel> = pixels.iter().map(|pixel| pixel.divided_by(contrast)).collect();
        Some(Self {
            colour: colour_histogram(&pixels),
            standard_colour: standard_colour_histogram(&standard),
            covariance: log_covariance(&pixels, NOISE)?,
            standard_covariance: log_covariance(&standard, STANDARD_NOISE)?,
            zones: zones(&pixels, tint),
            tint,
        })
    }
}

impl Pixel {
    #[inline(always)]
    fn divided_by(self, contrast: Contrast) -> Self {
        Self {
            light: self.light / contrast.light,
            colour: self.colour.map(|colour| colour / contrast.colour),
            slope: self.slope.map(|slope| slope / contrast.light),
            blob: self.blob / contrast.light,
            colour_slope: self.colour_slope / contrast.colour,
            ..self
        }
    }

    /// Square roots keep a few sharp edges from outweighing all the rest.
    #[inline(always)]
    fn features(&self) -> [f32; FEATURES] {
        let Self { place: [x, y], light, colour: [red, yellow], slope, blob, colour_slope, .. } = *self;
        [
            x,
            y,
            (x * x + y * y).sqrt(),
            light,
            red,
            yellow,
            slope[0].sqrt(),
            slope[1].sqrt(),
            blob,
            blob.abs().sqrt(),
            colour_slope.sqrt(),
        ]
    }
}

/// Those within the rim, unless the object is all rim.
#[inline(always)]
fn pixels(portrait: &Portrait) -> Option<Vec<Pixel>> {
    let cover = portrait.0.map(|pixel| pixel[3]);
    let weight = cover.map(|&cover| f32::from(cover > LEAST_COVER));
    let around = filtered(&cover, [0.2; 5], [0.2; 5]);
    let rim = RIM_COVER * around.pixels().iter().copied().fold(0.0, f32::max);
    let covered: Vec<usize> = (0..weight.pixels().len()).filter(|&at| weight.pixels()[at] > 0.0).collect();
    let within_rim = covered.iter().copied().filter(|&at| around.pixels()[at] > rim).collect();
    let inside = [within_rim, covered].into_iter().find(|pixels| pixels.len() >= MIN_POINTS)?;

    let rgb = portrait.0.map(
        |&[r, g, b, cover]| {
            if cover > LEAST_COVER { [r / cover, g / cover, b / cover] } else { [0.0; 3] }
        },
    );
    let grey = |[r, g, b]: [f32; 3]| (r + g + b) / 3.0;
    let exposure = inside.iter().map(|&at| grey(rgb.pixels()[at])).sum::<f32>() / inside.len() as f32 + 0.02;
    // The hue of a dark pixel is mostly noise, so it is drawn towards grey.
    let damping = 0.12 * exposure + 0.06;
    let red = rgb.map(|&[r, g, b]| (r - g) / (r + g + b + damping));
    let yellow = rgb.map(|&[r, g, b]| (r + g - 2.0 * b) / (r + g + b + damping) / 3f32.sqrt());
    let light = portrait.0.map(|&[r, g, b, cover]| {
        if cover > LEAST_COVER { (grey([r, g, b]) / cover / exposure + 0.15).ln() } else { 0.0 }
    });

    let (fine, coarse) = (Blur::<5>::gaussian(0.8, &weight), Blur::<9>::gaussian(2.0, &weight));
    let (fine_light, coarse_light) = (fine.of(&light), coarse.of(&light));
    let slopes = |plane: &Image<f32>| [sobel_x(plane), sobel_y(plane)];
    let light_slopes = slopes(&fine_light);
    let colour_slopes = [slopes(&fine.of(&red)), slopes(&fine.of(&yellow))];
    let pitch = SIDE_PX + 2 * BORDER_PX;
    let pixel = |&at: &usize| Pixel {
        place: [at % pitch, at / pitch]
            .map(|index| (index as f32 + 0.5 - pitch as f32 / 2.0).abs() / SIDE_PX as f32),
        brightness: (rgb.pixels()[at].into_iter().fold(0.0, f32::max) + 0.06).ln(),
        light: light.pixels()[at],
        colour: [red.pixels()[at], yellow.pixels()[at]],
        slope: light_slopes.each_ref().map(|plane| plane.pixels()[at].abs()),
        blob: fine_light.pixels()[at] - coarse_light.pixels()[at],
        colour_slope: colour_slopes
            .as_flattened()
            .iter()
            .map(|plane| plane.pixels()[at].powi(2))
            .sum::<f32>()
            .sqrt(),
    };
    Some(inside.iter().map(pixel).collect())
}

#[inline(always)]
fn mean(pixels: &[Pixel], value: impl Fn(&Pixel) -> f32) -> f32 {
    pixels.iter().map(value).sum::<f32>() / pixels.len() as f32
}

#[inline(always)]
fn colour_histogram(pixels: &[Pixel]) -> Vec<f32> {
    let mut histogram = vec![0.0; Appearance::COLOUR_LENGTH];
    for pixel in pixels {
        // Bins are narrowest near grey, where most colours are.
        let [red, yellow] =
            pixel.colour.map(|colour| ((colour.abs() + 0.1).sqrt() - 0.1f32.sqrt()).copysign(colour));
        let axes = [
            Axis::between(red, -0.35, 0.7, 8),
            Axis::between(yellow, -0.6, 0.5, 8),
            Axis::between(pixel.brightness, -2.0, -0.1, 3),
        ];
        tally(&mut histogram, axes, 1.0);
    }
    root_shares(histogram)
}

#[inline(always)]
fn standard_colour_histogram(standard: &[Pixel]) -> Vec<f32> {
    let mut histogram = vec![0.0; Appearance::STANDARD_COLOUR_LENGTH];
    for &Pixel { colour: [red, yellow], light, .. } in standard {
        let axes = [
            Axis::between(red, -1.0, 1.3, 7),
            Axis::between(yellow, -1.2, 1.2, 7),
            Axis::between(light, -1.0, 1.0, 3),
        ];
        tally(&mut histogram, axes, 1.0);
    }
    root_shares(histogram)
}

/// The upper triangle, scaled so that distances are those between the whole matrices.
#[inline(always)]
fn log_covariance(pixels: &[Pixel], noise: [f64; FEATURES]) -> Option<Vec<f32>> {
    let mut scatter = Scatter::<FEATURES>::new();
    pixels.iter().for_each(|pixel| scatter.add(pixel.features()));
    let mut covariance = scatter.covariance()?;
    for (feature, noise) in noise.into_iter().enumerate() {
        covariance.0[(feature, feature)] += noise * noise;
    }
    let matrix = covariance.logarithm();
    let entries = (0..FEATURES).flat_map(|row| (row..FEATURES).map(move |column| (row, column)));
    let scaled = |(row, column)| matrix[row * FEATURES + column] * if row == column { 1.0 } else { SQRT_2 };
    Some(entries.map(scaled).collect())
}

#[inline(always)]
fn zones(pixels: &[Pixel], tint: [f32; 2]) -> Vec<f32> {
    /// A zone with only a few pixels is drawn towards zero, as if it had this many more.
    const PRIOR_PIXELS: f32 = 5.0;
    let (mut sums, mut counts) = ([[0.0; 9]; 4], [PRIOR_PIXELS; 9]);
    for &Pixel { place, light, colour: [red, yellow], slope: [across, along], .. } in pixels {
        let zone = place.map(|from_middle| Axis::between(from_middle, 0.05, 0.38, 3));
        let detail = (across * across + along * along).sqrt().sqrt();
        tally(&mut counts, zone, 1.0);
        for (sums, value) in sums.iter_mut().zip([0.4 * light, red - tint[0], yellow - tint[1], 0.5 * detail])
        {
            tally(sums, zone, value);
        }
    }
    sums.iter().flat_map(|sums| sums.iter().zip(counts).map(|(sum, count)| sum / count)).collect()
}
