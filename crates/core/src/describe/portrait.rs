//! A view at a fixed size, whatever its distance.

use crate::frame::{Image, View};

/// The object centred in a square. Each pixel has red, green and blue from 0 to 1, multiplied by the fourth
/// value: the share of the pixel that the object covers.
pub struct Portrait(pub Image<[f32; 4]>);

impl Portrait {
    /// The view, scaled to fit a square with a small margin.
    pub fn of(view: &View, side_px: usize) -> Self {
        let [width, height] = view.mask().size();
        let scale = 1.1 * width.max(height) as f32 / side_px as f32;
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

    /// Colours from 0 to 1, with mid-grey where the object is not.
    pub fn on_grey(&self) -> Image<[f32; 3]> {
        self.0.map(|&[r, g, b, cover]| [r, g, b].map(|channel| channel + 0.5 * (1.0 - cover)))
    }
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
