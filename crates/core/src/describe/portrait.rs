//! A view at a fixed size, whatever its distance.

use nalgebra::{Vector2, Vector4};

use super::axes::Axes;
use crate::frame::{Image, View};

/// The square's side over the object's.
const MARGIN: f32 = 1.1;

/// The object centred in a square. Each pixel has red, green and blue from 0 to 1, multiplied by the fourth
/// value: the share of the pixel that the object covers.
pub struct Portrait(pub Image<[f32; 4]>);

impl Portrait {
    /// The view, scaled to fit a square with a small margin.
    pub fn of(view: &View, side_px: usize) -> Self {
        let [width, height] = view.mask().size();
        let scale = MARGIN * width.max(height) as f32 / side_px as f32;
        let [across, down] = [width, height].map(|length| {
            let centre = |at: usize| length as f32 / 2.0 + (at as f32 + 0.5 - side_px as f32 / 2.0) * scale;
            (0..side_px).map(|at| Tent::at(centre(at), scale, length)).collect::<Vec<_>>()
        });
        let mut narrowed = Image::filled(side_px, height, [0.0; 4]);
        let mut row = Vec::with_capacity(width);
        for y in 0..height {
            row.clear();
            row.extend(view.rgb().row(y).iter().zip(view.mask().row(y)).map(|(&[r, g, b], &is_object)| {
                [r, g, b, 255].map(|channel| f32::from(channel) * if is_object { 1.0 / 255.0 } else { 0.0 })
            }));
            narrowed
                .row_mut(y)
                .iter_mut()
                .zip(&across)
                .for_each(|(pixel, tent)| *pixel = tent.blend(|x| row[x]));
        }
        Self(Image::from_fn(side_px, side_px, |x, y| down[y].blend(|source| narrowed[(x, source)])))
    }

    /// Like [`Self::of`], from a few samples for each pixel: rougher, but as quick for a large view as for a small one.
    pub fn sampled(view: &View, side_px: usize) -> Self {
        Self::along(&Axes::level(view.mask()), view, side_px, 1.0)
    }

    /// The view, turned so that its longest axis is upright, which makes it the same at any roll but for a half turn.
    /// A narrow object is widened by up to `most_stretch`, to fill more of the square.
    pub fn upright(view: &View, side_px: usize, most_stretch: f32) -> Self {
        Self::along(&Axes::principal(view.mask()), view, side_px, most_stretch)
    }

    fn along(axes: &Axes, view: &View, side_px: usize, most_stretch: f32) -> Self {
        let &Axes { centre_px, across, along, width_px, length_px } = axes;
        let step_down = MARGIN * length_px.max(width_px) / side_px as f32;
        let step_across = (MARGIN * width_px / side_px as f32).max(step_down / most_stretch);
        // Enough samples in each pixel that fine print turns grey, and not into another pattern.
        let [columns, rows] = [step_across, step_down].map(|step| (step.round() as usize).clamp(1, 3));
        let within = |index: usize, count: usize| (index as f32 + 0.5) / count as f32 - side_px as f32 / 2.0;
        let place = |x: f32, y: f32| across * x * step_across + along * y * step_down;
        let offsets: Vec<Vector2<f32>> = (0..columns * rows)
            .map(|index| centre_px + place(within(index % columns, columns), within(index / columns, rows)))
            .collect();
        let is_enlarged = step_down < 1.0;
        Self(Image::from_fn(side_px, side_px, |x, y| {
            let corner = place(x as f32, y as f32);
            let mut sum = Vector4::zeros();
            for offset in &offsets {
                let at = corner + offset;
                sum += if is_enlarged { between_pixels(view, at) } else { nearest_pixel(view, at) };
            }
            (sum / (255.0 * offsets.len() as f32)).into()
        }))
    }

    /// With empty pixels all round, as filters need them.
    pub fn with_border(&self, border_px: usize) -> Self {
        let [width, height] = self.0.size();
        let mut pixels = Image::filled(width + 2 * border_px, height + 2 * border_px, [0.0; 4]);
        for y in 0..height {
            pixels.row_mut(y + border_px)[border_px..][..width].copy_from_slice(self.0.row(y));
        }
        Self(pixels)
    }

    /// Colours from 0 to 1, with mid-grey where the object is not.
    pub fn on_grey(&self) -> Image<[f32; 3]> {
        self.0.map(|&[r, g, b, cover]| [r, g, b].map(|channel| channel + 0.5 * (1.0 - cover)))
    }
}

/// Red, green, blue and cover from 0 to 255, and all 0 off the object. Pixels have their centres at whole numbers.
#[inline(always)]
fn nearest_pixel(view: &View, at: Vector2<f32>) -> Vector4<f32> {
    // A cast rounds towards zero, so it is made where the first column is number 1.
    let [x, y] = [at.x, at.y].map(|along| ((along + 1.5) as u32 as usize).wrapping_sub(1));
    if x >= view.mask().width() || y >= view.mask().height() || !view.mask()[(x, y)] {
        return Vector4::zeros();
    }
    let [r, g, b] = view.rgb()[(x, y)];
    [r, g, b, 255].map(f32::from).into()
}

/// [`nearest_pixel`], interpolated between the four around `at`.
#[inline(always)]
fn between_pixels(view: &View, at: Vector2<f32>) -> Vector4<f32> {
    let corner = at.map(f32::floor);
    let row = |y: f32| {
        let [left, right] = [corner.x, corner.x + 1.0].map(|x| nearest_pixel(view, Vector2::new(x, y)));
        left.lerp(&right, at.x - corner.x)
    };
    row(corner.y).lerp(&row(corner.y + 1.0), at.y - corner.y)
}

/// The source pixels of one output pixel, with their weights under a triangular filter.
struct Tent(Vec<(usize, f32)>);

impl Tent {
    fn at(centre: f32, scale: f32, length: usize) -> Self {
        let reach = scale.max(1.0);
        let sources = (centre - reach).floor() as isize..=(centre + reach).ceil() as isize;
        let weight = |source: isize| (1.0 - (source as f32 + 0.5 - centre).abs() / reach).max(0.0);
        let total: f32 = sources.clone().map(weight).sum();
        let inside = sources.filter(|&source| (0..length as isize).contains(&source) && weight(source) > 0.0);
        Self(inside.map(|source| (source as usize, weight(source) / total)).collect())
    }

    #[inline(always)]
    fn blend(&self, pixel: impl Fn(usize) -> [f32; 4]) -> [f32; 4] {
        self.0.iter().fold([0.0; 4], |sum, &(source, weight)| {
            let pixel = pixel(source);
            std::array::from_fn(|channel| sum[channel] + weight * pixel[channel])
        })
    }
}
