use std::ops::{Add, Index, IndexMut, Mul, Sub};

use serde::Serialize;

/// A grid of pixels, row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Image<T> {
    width: usize,
    height: usize,
    pixels: Vec<T>,
}

/// Red, green and blue, eight bits each.
pub type RgbImage = Image<[u8; 3]>;
/// Depth in steps of [`super::Intrinsics::depth_unit_m`]; 0 is no reading.
pub type DepthImage = Image<u16>;
/// True where the object is.
pub type Mask = Image<bool>;
/// 0 is background; objects count from 1.
pub type LabelImage = Image<u16>;

impl<T> Image<T> {
    /// From pixels that come row after row.
    ///
    /// # Panics
    /// If there are not `width × height` pixels, or none.
    pub fn new(width: usize, height: usize, pixels: Vec<T>) -> Self {
        assert!(pixels.len() == width * height && !pixels.is_empty(), "{width}×{height} image");
        Self { width, height, pixels }
    }

    /// Calls `pixel` with each x and y, row after row.
    pub fn from_fn(width: usize, height: usize, mut pixel: impl FnMut(usize, usize) -> T) -> Self {
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            pixels.extend((0..width).map(|x| pixel(x, y)));
        }
        Self::new(width, height, pixels)
    }

    /// In pixels; at least 1.
    pub fn width(&self) -> usize {
        self.width
    }

    /// In pixels; at least 1.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Width and height.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// Row after row.
    pub fn pixels(&self) -> &[T] {
        &self.pixels
    }

    /// Row after row.
    pub fn pixels_mut(&mut self) -> &mut [T] {
        &mut self.pixels
    }

    /// The pixels at one y, from left to right.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[T] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The pixels at one y, from left to right.
    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> &mut [T] {
        &mut self.pixels[y * self.width..][..self.width]
    }

    /// An image of the same size, with each pixel converted.
    #[inline(always)]
    pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> Image<U> {
        Image::new(self.width, self.height, self.pixels.iter().map(convert).collect())
    }
}

impl<T: Copy> Image<T> {
    /// An image that is `pixel` all over.
    pub fn filled(width: usize, height: usize, pixel: T) -> Self {
        Self::new(width, height, vec![pixel; width * height])
    }

    /// A copy of the pixels within `rect`.
    ///
    /// # Panics
    /// If `rect` is empty or reaches outside the image.
    pub fn crop(&self, rect: Rect) -> Self {
        let rows: Vec<_> = rect.rows().map(|y| &self.row(y)[rect.columns()]).collect();
        Self::new(rect.width, rect.height, rows.concat())
    }
}

impl<T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>> Image<T> {
    /// The mean of the square that reaches `radius` from each pixel. The edge's pixels repeat beyond it.
    #[inline(always)]
    pub fn blurred(&self, radius: usize) -> Self {
        let (width, last_row, last_column) = (self.width, self.height - 1, self.width - 1);
        let share = ((2 * radius + 1).pow(2) as f32).recip();
        let mut columns = vec![T::default(); width];
        for y in 0..=2 * radius {
            let row = self.row(y.saturating_sub(radius).min(last_row));
            columns.iter_mut().zip(row).for_each(|(sum, &pixel)| *sum = *sum + pixel);
        }
        let mut blurred = Self::filled(width, self.height, T::default());
        for y in 0..self.height {
            let first = (0..=2 * radius).map(|x| columns[x.saturating_sub(radius).min(last_column)]);
            let mut sum = first.fold(T::default(), T::add);
            for (x, target) in blurred.row_mut(y).iter_mut().enumerate() {
                *target = sum * share;
                sum = sum + (columns[(x + radius + 1).min(last_column)] - columns[x.saturating_sub(radius)]);
            }
            let (entering, leaving) =
                (self.row((y + radius + 1).min(last_row)), self.row(y.saturating_sub(radius)));
            for ((sum, &entering), &leaving) in columns.iter_mut().zip(entering).zip(leaving) {
                *sum = *sum + (entering - leaving);
            }
        }
        blurred
    }

    /// The value at a pixel of the image that is `SCALE` times as large, between the four nearest of this one.
    #[inline(always)]
    pub fn interpolated<const SCALE: usize>(&self, x: usize, y: usize) -> T {
        let (left, right, across) = between::<SCALE>(x, self.width);
        let (top, bottom, down) = between::<SCALE>(y, self.height);
        let (upper, lower) = (self.row(top), self.row(bottom));
        let upper = upper[left] + (upper[right] - upper[left]) * across;
        let lower = lower[left] + (lower[right] - lower[left]) * across;
        upper + (lower - upper) * down
    }
}

/// The two coarse pixels that a fine one lies between, and the share of the second.
#[inline(always)]
fn between<const SCALE: usize>(fine: usize, length: usize) -> (usize, usize, f32) {
    let half_steps = (2 * fine + 1).saturating_sub(SCALE);
    let (before, rest) = (half_steps / (2 * SCALE), (half_steps % (2 * SCALE)) as u32);
    (before.min(length - 1), (before + 1).min(length - 1), rest as f32 / (2 * SCALE) as f32)
}

impl Mask {
    /// The smallest rectangle around the set pixels.
    pub fn bounds(&self) -> Option<Rect> {
        (0..self.height)
            .filter_map(|y| {
                let first = self.row(y).iter().position(|&set| set)?;
                let last = self.row(y).iter().rposition(|&set| set)?;
                Some(Rect { x: first, y, width: last + 1 - first, height: 1 })
            })
            .reduce(Rect::union)
    }

    /// The x and y of each pixel that is set.
    pub fn set_pixels(&self) -> impl Iterator<Item = (usize, usize)> {
        self.bounds().into_iter().flat_map(|bounds| bounds.pixels()).filter(|&at| self[at])
    }

    /// This mask, and all that can be reached from it by steps between neighbours that `joins` allows.
    pub fn flooded(&self, joins: impl Fn((usize, usize), (usize, usize)) -> bool) -> Self {
        let (mut flooded, mut front) = (self.clone(), Vec::from_iter(self.set_pixels()));
        while let Some((x, y)) = front.pop() {
            for next in [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)] {
                if next.0 < self.width && next.1 < self.height && !flooded[next] && joins((x, y), next) {
                    flooded[next] = true;
                    front.push(next);
                }
            }
        }
        flooded
    }

    /// With every gap and bite filled into which a square that reaches `radius` from its middle does not fit.
    pub fn closed(&self, radius: usize) -> Self {
        let inside = |at: usize, length: usize| at.checked_sub(radius).filter(|&at| at < length);
        let padded = Image::from_fn(self.width + 2 * radius, self.height + 2 * radius, |x, y| {
            f32::from(inside(x, self.width).zip(inside(y, self.height)).is_some_and(|at| self[at]))
        });
        let half_a_pixel = 0.5 / (2 * radius + 1).pow(2) as f32;
        let grown = padded.blurred(radius).map(|&share| f32::from(share > half_a_pixel)).blurred(radius);
        Self::from_fn(self.width, self.height, |x, y| grown[(x + radius, y + radius)] > 1.0 - half_a_pixel)
    }

    /// How many pixels are set.
    pub fn count(&self) -> usize {
        self.pixels.iter().filter(|&&set| set).count()
    }
}

impl<T> Index<(usize, usize)> for Image<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (x, y): (usize, usize)) -> &T {
        &self.pixels[y * self.width + x]
    }
}

impl<T> IndexMut<(usize, usize)> for Image<T> {
    #[inline(always)]
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut T {
        &mut self.pixels[y * self.width + x]
    }
}

/// A rectangle of pixels. In JSON it is `[x, y, width, height]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "[usize; 4]")]
pub struct Rect {
    /// The leftmost column.
    pub x: usize,
    /// The top row.
    pub y: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Rect {
    /// The x of its pixels.
    pub fn columns(&self) -> std::ops::Range<usize> {
        self.x..self.x + self.width
    }

    /// The y of its pixels.
    pub fn rows(&self) -> std::ops::Range<usize> {
        self.y..self.y + self.height
    }

    /// Row after row.
    pub fn pixels(self) -> impl Iterator<Item = (usize, usize)> {
        self.rows().flat_map(move |y| self.columns().map(move |x| (x, y)))
    }

    /// With a margin on every side, as far as an image of `size` allows.
    pub fn grown(self, margin_px: usize, [width, height]: [usize; 2]) -> Self {
        let (x, y) = (self.x.saturating_sub(margin_px), self.y.saturating_sub(margin_px));
        let (right, bottom) =
            ((self.columns().end + margin_px).min(width), (self.rows().end + margin_px).min(height));
        Self { x, y, width: right - x, height: bottom - y }
    }

    /// In pixels.
    pub fn area(&self) -> usize {
        self.width * self.height
    }

    /// The smallest rectangle that holds both.
    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let right = self.columns().end.max(other.columns().end);
        let bottom = self.rows().end.max(other.rows().end);
        Self { x, y, width: right - x, height: bottom - y }
    }

    /// How many pixels lie in both rectangles.
    pub fn overlap(&self, other: &Self) -> usize {
        let width = self.columns().end.min(other.columns().end).saturating_sub(self.x.max(other.x));
        width * self.rows().end.min(other.rows().end).saturating_sub(self.y.max(other.y))
    }
}

impl From<Rect> for [usize; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x, rect.y, rect.width, rect.height]
    }
}
