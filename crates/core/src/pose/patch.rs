//! A view, prepared for being compared with others.

use std::ops::{AddAssign, Mul};

use nalgebra::Vector4;

use crate::describe::surface_points;
use crate::frame::{Image, Intrinsics, Vec3, View};

const POINTS: usize = 900;
/// Neighbours whose depths differ by more than this lie on different surfaces.
const STEP_M: f32 = 0.008;
/// What makes each of a shade's three numbers count as one deviation.
const SHADE_DEVIATIONS: [f32; 3] = [0.05, 0.05, 0.2];

/// Depth in metres, and then the shade.
type Texel = Vector4<f32>;

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub position_m: Vec3,
    pub normal: Vec3,
    /// Two hues and the fine detail of lightness. The lamp stays where it is, and these hardly depend on it.
    pub shade: Vec3,
}

/// What a patch shows where some point would be.
pub(super) enum Seen {
    Background,
    /// A hole, an outline or a step.
    Unclear,
    Surface {
        texel: Texel,
        per_column: Texel,
        per_row: Texel,
    },
}

/// A view, prepared for comparing with another under a motion.
pub struct Patch {
    texels: Image<Texel>,
    /// The mask, blurred.
    cover: Image<f32>,
    /// Those of the crop.
    pub(super) intrinsics: Intrinsics,
    /// In random order, so that the first few stand for all.
    pub(super) points: Vec<Point>,
    /// The platter around the object, with points only where it stands out.
    pub(super) marks: Option<Box<Patch>>,
    /// Whether what is outside the mask may still be a part of it.
    is_partial: bool,
}

impl Patch {
    /// Prepares a view for fitting.
    pub fn of(view: &View) -> Self {
        let mut patch = Self::without_points(view);
        patch.set_points(surface_points(view).iter().map(|point| (point.pixel.into(), point.normal)));
        patch
    }

    /// `platter` is a view of what can be seen of that, and `up` its normal.
    pub fn with_marks_of(self, platter: &View, up: &Vec3) -> Self {
        let mut marks = Self { is_partial: true, ..Self::without_points(platter) };
        let usual = platter.mask().set_pixels().map(|at| marks.texels[at]).sum::<Texel>()
            / platter.mask().count() as f32;
        let is_mark = |at: &(usize, usize)| {
            (marks.texels[*at] - usual).remove_row(0).norm() > 2.5 && marks.texels[*at].x > 0.0
        };
        let pixels: Vec<_> = platter.mask().set_pixels().filter(is_mark).collect();
        marks.set_points(pixels.into_iter().map(|at| (at, *up)));
        Self { marks: (!marks.points.is_empty()).then(|| marks.into()), ..self }
    }

    fn set_points(&mut self, pixels: impl Iterator<Item = ((usize, usize), Vec3)>) {
        let point = |((x, y), normal): ((usize, usize), Vec3)| {
            let texel = self.texels[(x, y)];
            Point {
                position_m: self.intrinsics.backproject(x as f32, y as f32, texel.x),
                normal,
                shade: texel.remove_row(0),
            }
        };
        self.points = pixels.filter(|&(at, _)| self.cover[at] > 0.95).map(point).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut self.points);
        self.points.truncate(POINTS);
    }

    fn without_points(view: &View) -> Self {
        let (bbox, lens) = (view.bbox_px(), *view.intrinsics());
        let intrinsics = Intrinsics { cx: lens.cx - bbox.x as f32, cy: lens.cy - bbox.y as f32, ..lens };
        let radius_px = ((0.0014 * lens.fx / view.median_depth_m().unwrap_or(1.0)).round() as usize).max(1);
        let weighted = Image::from_fn(bbox.width, bbox.height, |x, y| {
            Vec3::from(view.rgb()[(x, y)].map(f32::from)).push(1.0) * f32::from(view.mask()[(x, y)])
        });
        let colours = blurred(&blurred(&weighted, radius_px), radius_px);
        let surroundings = blurred(&colours.map(|colour| colour.xyz().sum()), 6 * radius_px);
        let weights = blurred(&colours.map(|colour| colour.w), 6 * radius_px);
        let depths_m =
            Image::from_fn(bbox.width, bbox.height, |x, y| view.point(x, y).map_or(0.0, |point| point.z));
        let texels = Image::from_fn(bbox.width, bbox.height, |x, y| {
            let colour = colours[(x, y)].xyz() / colours[(x, y)].w.max(1e-3);
            // The offset keeps the noise of dark colours small.
            let (sum, sum_around) =
                (colour.sum() + 40.0, surroundings[(x, y)] / weights[(x, y)].max(1e-3) + 40.0);
            let shade =
                Vec3::new((colour.x - colour.y) / sum, (colour.y - colour.z) / sum, (sum / sum_around).ln());
            shade.component_div(&Vec3::from(SHADE_DEVIATIONS)).insert_row(0, smooth_depth_m(&depths_m, x, y))
        });
        Self {
            texels,
            cover: colours.map(|colour| colour.w),
            intrinsics,
            points: Vec::new(),
            marks: None,
            is_partial: false,
        }
    }

    /// `point_m` is in the frame of this patch's camera.
    #[inline(always)]
    pub(super) fn look_at(&self, point_m: &Vec3) -> Seen {
        let ([x, y], [width, height]) = (self.intrinsics.project(point_m), self.texels.size());
        let is_within = |margin: f32| {
            (-margin..width as f32 - 1.0 + margin).contains(&x)
                && (-margin..height as f32 - 1.0 + margin).contains(&y)
        };
        if !is_within(0.0) {
            return if is_within(1.5) || self.is_partial { Seen::Unclear } else { Seen::Background };
        }
        let (column, row) = (x as usize, y as usize);
        if self.cover[(column, row)] < 0.1 && !self.is_partial {
            return Seen::Background;
        }
        let [a, b, c, d] =
            [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(dx, dy)| self.texels[(column + dx, row + dy)]);
        let (nearest_m, farthest_m) = (a.x.min(b.x).min(c.x.min(d.x)), a.x.max(b.x).max(c.x.max(d.x)));
        if nearest_m == 0.0 || farthest_m - nearest_m > STEP_M {
            return Seen::Unclear;
        }
        let (across, down) = (x - column as f32, y - row as f32);
        let (top, bottom) = (a.lerp(&b, across), c.lerp(&d, across));
        Seen::Surface {
            texel: top.lerp(&bottom, down),
            per_column: (b - a).lerp(&(d - c), down),
            per_row: bottom - top,
        }
    }
}

/// The mean of each pixel's square of neighbours. Beyond the image there is nothing.
fn blurred<T: Copy + Default + AddAssign + Mul<f32, Output = T>>(
    image: &Image<T>,
    radius_px: usize,
) -> Image<T> {
    let share = 1.0 / (2 * radius_px + 1) as f32;
    // Each call blurs the rows and transposes.
    let blur_rows = |image: &Image<T>| {
        Image::from_fn(image.height(), image.width(), |y, x| {
            let mut sum = T::default();
            image.row(y)[x.saturating_sub(radius_px)..(x + radius_px + 1).min(image.width())]
                .iter()
                .for_each(|&value| sum += value);
            sum * share
        })
    };
    blur_rows(&blur_rows(image))
}

/// The mean of a pixel and of those pairs of opposite neighbours that are on its surface, which keeps a slope's depth.
fn smooth_depth_m(depths_m: &Image<f32>, x: usize, y: usize) -> f32 {
    let here_m = depths_m[(x, y)];
    if here_m == 0.0 || x == 0 || y == 0 || x + 1 == depths_m.width() || y + 1 == depths_m.height() {
        return here_m;
    }
    let pairs = [
        [(x - 1, y), (x + 1, y)],
        [(x, y - 1), (x, y + 1)],
        [(x - 1, y - 1), (x + 1, y + 1)],
        [(x - 1, y + 1), (x + 1, y - 1)],
    ];
    let (sum_m, count) = pairs
        .into_iter()
        .map(|pair| pair.map(|at| depths_m[at]))
        .filter(|pair| pair.iter().all(|z_m| (z_m - here_m).abs() < STEP_M))
        .fold((here_m, 1.0), |(sum_m, count), [first_m, second_m]| (sum_m + first_m + second_m, count + 2.0));
    sum_m / count
}
