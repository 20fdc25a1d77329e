//! Soft histograms, in which a value counts in the bins on both sides of it.

/// A value shared between the two nearest bins along one axis of a histogram.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    count: usize,
    bins: [usize; 2],
    second_share: f32,
}

impl Axis {
    #[inline(always)]
    pub fn between(value: f32, first: f32, last: f32, count: usize) -> Self {
        let position = ((value - first) / (last - first)).clamp(0.0, 0.9999) * (count - 1) as f32;
        let bin = position as u32 as usize;
        Self { count, bins: [bin, bin + 1], second_share: position - bin as f32 }
    }

    /// `turns` is from -1 to 1.
    #[inline(always)]
    pub fn around(turns: f32, count: usize) -> Self {
        let position = (turns + 2.0) * count as f32;
        let bin = position as u32 as usize;
        Self { count, bins: [bin % count, (bin + 1) % count], second_share: position - bin as f32 }
    }
}

/// Shares `weight` among the bins around a place.
#[inline(always)]
pub(super) fn tally<const N: usize>(histogram: &mut [f32], axes: [Axis; N], weight: f32) {
    for corner in 0..1 << N {
        let (mut index, mut share) = (0, weight);
        for (bit, axis) in axes.iter().enumerate() {
            let is_second = corner >> bit & 1 == 1;
            index = index * axis.count + axis.bins[usize::from(is_second)];
            share *= if is_second { axis.second_share } else { 1.0 - axis.second_share };
        }
        histogram[index] += share;
    }
}

/// The square root of each bin's share.
pub(super) fn root_shares(mut histogram: Vec<f32>) -> Vec<f32> {
    let total = histogram.iter().sum::<f32>() + 1e-3;
    histogram.iter_mut().for_each(|bin| *bin = (*bin / total).sqrt());
    histogram
}
