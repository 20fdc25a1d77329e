//! The 42 features of Lai, Bo, Ren and Fox (ICRA 2011), one after another in a descriptor.

use std::ops::Range;
use std::sync::LazyLock;

use super::emk::MatchKernel;
use super::histograms::{COLOUR_LENGTHS, TEXTONS, cell_shares, colour_histograms, quarter, texton_histogram};
use super::{
    DenseSift, MIN_POINTS, Portrait, SIFT_LENGTH, SPIN_LENGTH, dense_sift, luma, spin_images, surface_points,
};
use crate::frame::{Image, OrientedBox, Vec3, View};

/// The spin images of 27 cells and the box's three sides. They come first.
pub const SHAPE_CUES: usize = CELLS + 3;
/// Those, SIFT of the whole and its quarters, six colour histograms and the textons.
pub const FEATURES: usize = SHAPE_CUES + SIFT_REGIONS + COLOUR_LENGTHS.len() + 1;
/// The length of a descriptor that holds them all.
pub const FEATURES_LENGTH: usize = STARTS[FEATURES];

const CELLS: usize = 27;
const SIFT_REGIONS: usize = 5;
const SPIN_EMK_LENGTH: usize = 100;
const SIFT_EMK_LENGTH: usize = 1000;
/// Both match kernels are exp(−γ‖a − b‖²), between descriptors of unit length.
const GAMMA: f32 = 4.0;
const PORTRAIT_PX: usize = 80;
const MOST_SPIN_IMAGES: usize = 300;
const MOST_SUPPORT_POINTS: usize = 1200;
/// A patch with less contrast than this shows mostly noise, so its descriptor fades to zero.
const LEAST_CONTRAST: f32 = 0.1;

const STARTS: [usize; FEATURES + 1] = {
    let mut starts = [0; FEATURES + 1];
    let mut feature = 0;
    while feature < FEATURES {
        starts[feature + 1] = starts[feature]
            + match feature {
                _ if feature < CELLS => SPIN_EMK_LENGTH,
                _ if feature < SHAPE_CUES => 1,
                _ if feature < SHAPE_CUES + SIFT_REGIONS => SIFT_EMK_LENGTH,
                _ if feature < FEATURES - 1 => COLOUR_LENGTHS[feature - SHAPE_CUES - SIFT_REGIONS],
                _ => TEXTONS,
            };
        feature += 1;
    }
    starts
};

static SPIN_KERNEL: LazyLock<MatchKernel> =
    LazyLock::new(|| MatchKernel::new(SPIN_LENGTH, SPIN_EMK_LENGTH, GAMMA));
static SIFT_KERNEL: LazyLock<MatchKernel> =
    LazyLock::new(|| MatchKernel::new(SIFT_LENGTH, SIFT_EMK_LENGTH, GAMMA));

/// Where a feature lies in a descriptor.
#[inline(always)]
pub fn feature_span(feature: usize) -> Range<usize> {
    STARTS[feature]..STARTS[feature + 1]
}

/// All the features of a view, if it has enough points.
pub fn features(view: &View) -> Option<Vec<f32>> {
    let visual = || {
        let portrait = Portrait::of(view, PORTRAIT_PX);
        [sift_features(&portrait), colour_histograms(&portrait), texton_histogram(&portrait)].concat()
    };
    let (shape, visual) = rayon::join(|| shape_features(view), visual);
    Some([shape?, visual].concat())
}

/// What a view's spin images are made of.
pub struct SpinPoints {
    /// The points that get one, each with its normal.
    pub about: Vec<(Vec3, Vec3)>,
    /// The points that are counted in them.
    pub support: Vec<Vec3>,
}

impl SpinPoints {
    /// `None` if there are too few.
    pub fn of(view: &View) -> Option<Self> {
        let depth_m = view.median_depth_m()?;
        let across_m = view.mask().width().max(view.mask().height()) as f32 * depth_m / view.intrinsics().fx;
        let mut surface = surface_points(view);
        // A mask that is a little too wide takes in points far behind the object.
        surface.retain(|point| (point.position_m.z - depth_m).abs() < 1.2 * across_m);
        let evenly = |most: usize| {
            let (count, surface) = (most.min(surface.len()), &surface);
            (0..count).map(move |index| &surface[index * surface.len() / count])
        };
        (surface.len() >= MIN_POINTS).then(|| Self {
            about: evenly(MOST_SPIN_IMAGES).map(|point| (point.position_m, point.normal)).collect(),
            support: evenly(MOST_SUPPORT_POINTS).map(|point| point.position_m).collect(),
        })
    }
}

fn shape_features(view: &View) -> Option<Vec<f32>> {
    let SpinPoints { about, support } = SpinPoints::of(view)?;
    let mut images = spin_images(&about, &support);
    images.iter_mut().for_each(|share| *share = share.sqrt());

    // The grid spans the points along the camera's axes, less a few strays at each end.
    let spans_m = [0, 1, 2].map(|axis| {
        let mut along: Vec<f32> = about.iter().map(|(point, _)| point[axis]).collect();
        along.sort_unstable_by(f32::total_cmp);
        let (low, high) = (along[along.len() / 50], along[along.len() - 1 - along.len() / 50]);
        ((low + high) / 2.0, (high - low).max(0.005))
    });
    let mut weights = vec![0.0; CELLS * about.len()];
    for (index, (point, _)) in about.iter().enumerate() {
        let place = [0, 1, 2].map(|axis| 0.5 + (point[axis] - spans_m[axis].0) / spans_m[axis].1);
        for (cell, share) in cell_shares(place).into_iter().enumerate() {
            weights[cell * about.len() + index] = share;
        }
    }
    // A cell's mean counts by the root of its share, so that one with hardly a point is not all noise.
    for row in weights.chunks_mut(about.len()) {
        let scale = (row.iter().sum::<f32>().max(1e-6) * about.len() as f32).sqrt().recip();
        row.iter_mut().for_each(|weight| *weight *= scale);
    }
    let sides = OrientedBox::around(&support)?.size_m.map(|side_m| (side_m + 0.005).ln());
    Some([&SPIN_KERNEL.pool(&images, &weights, CELLS)[..], &sides].concat())
}

/// The picture that a view's SIFT descriptors are taken from.
pub fn sift_picture(view: &View) -> Image<f32> {
    lightness(&Portrait::of(view, PORTRAIT_PX))
}

fn lightness(portrait: &Portrait) -> Image<f32> {
    portrait.on_grey().map(|&rgb| luma(rgb))
}

fn sift_features(portrait: &Portrait) -> Vec<f32> {
    let DenseSift { centres_px, contrasts, descriptors } = dense_sift(&lightness(portrait));
    let (mut on_object, mut quarters) = (Vec::with_capacity(descriptors.len()), Vec::new());
    for ((&[x, y], contrast), descriptor) in
        centres_px.iter().zip(contrasts).zip(descriptors.chunks(SIFT_LENGTH))
    {
        // A thin object passes between the centres.
        if (y - 2..y + 2).any(|y| portrait.0.row(y)[x - 2..x + 2].iter().any(|pixel| pixel[3] > 0.5)) {
            let fade = (contrast / LEAST_CONTRAST).min(1.0);
            on_object.extend(descriptor.iter().map(|value| value * fade));
            quarters.push(quarter([x, y], PORTRAIT_PX));
        }
    }
    let mean_over = |region: usize| {
        let is_in = move |&quarter: &usize| region == 0 || region == quarter + 1;
        let count = quarters.iter().filter(|quarter| is_in(quarter)).count().max(1);
        quarters.iter().map(move |quarter| f32::from(is_in(quarter)) / count as f32)
    };
    SIFT_KERNEL.pool(&on_object, &(0..SIFT_REGIONS).flat_map(mean_over).collect::<Vec<_>>(), SIFT_REGIONS)
}
