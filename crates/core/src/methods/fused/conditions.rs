//! How a view was taken, and how far that is from how an object was taught.

use crate::sparse::Dictionary;

/// Focal lengths are kept relative to a Kinect's, so that all conditions are small numbers.
const USUAL_FOCAL_PX: f32 = 570.0;
/// Stands for an elevation that the view does not show.
const UNKNOWN_ELEVATION: f32 = -1.0;
/// The taught range of a condition reaches this many standard deviations from its mean.
const REACH: f32 = 1.3;

/// The logarithms of the focal length and of the distance, the elevation in radians, and the two values of the tint.
pub(super) struct Conditions(pub [f32; Self::LENGTH]);

const ELEVATION: usize = 2;

/// How far each of a view's [`Conditions`] lies outside the range that an object was taught in.
#[derive(Default)]
pub(super) struct Novelty {
    /// As the logarithm of a ratio. Another focal length means another camera, which has other colours too.
    pub focal_length: f32,
    /// As the logarithm of a ratio.
    pub distance: f32,
    /// Zero if the view or the object does not show it.
    pub elevation_rad: f32,
    /// In the plane of the opponent colours, where orange and blue are about 1 apart.
    pub tint: f32,
}

impl Conditions {
    pub const LENGTH: usize = 5;

    pub fn new(focal_px: f32, distance_m: f32, elevation_rad: Option<f32>, [red, yellow]: [f32; 2]) -> Self {
        let elevation_rad = elevation_rad.unwrap_or(UNKNOWN_ELEVATION);
        Self([(focal_px / USUAL_FOCAL_PX).ln(), distance_m.ln(), elevation_rad, red, yellow])
    }
}

fn is_known(condition: usize, value: f32) -> bool {
    condition != ELEVATION || value >= 0.0
}

/// Two rows, the mean and the standard deviation of each condition, over some weighted parts. A part is one view's
/// conditions, or two such rows.
pub(super) fn range_of(parts: &[(f32, &[f32])]) -> Dictionary {
    let moments = |condition: usize| {
        let known = || parts.iter().filter(|(_, part)| is_known(condition, part[condition]));
        let total: f32 = known().map(|(weight, _)| weight).sum();
        if total == 0.0 {
            return (UNKNOWN_ELEVATION, 0.0);
        }
        let mean = known().map(|(weight, part)| weight * part[condition]).sum::<f32>() / total;
        let squares = known().map(|(weight, part)| {
            let own_deviation = part.get(Conditions::LENGTH + condition).unwrap_or(&0.0);
            weight * ((part[condition] - mean).powi(2) + own_deviation.powi(2))
        });
        (mean, (squares.sum::<f32>() / total).sqrt())
    };
    let (means, deviations): (Vec<f32>, Vec<f32>) = (0..Conditions::LENGTH).map(moments).unzip();
    Dictionary::new(Conditions::LENGTH, [means, deviations].concat())
}

impl Novelty {
    /// `range` is from [`range_of`].
    pub fn of(descriptor: &[f32], range: &Dictionary) -> Self {
        let [focal_length, distance, elevation_rad, red, yellow] = std::array::from_fn(|condition| {
            let (value, mean, deviation) =
                (descriptor[condition], range.atom(0)[condition], range.atom(1)[condition]);
            let are_known = is_known(condition, value) && is_known(condition, mean);
            if are_known { ((value - mean).abs() - REACH * deviation).max(0.0) } else { 0.0 }
        });
        Self { focal_length, distance, elevation_rad, tint: red.hypot(yellow) }
    }
}
