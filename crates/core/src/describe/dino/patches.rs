//! Cuts a picture into the model's patches, and leaves out half of the blank ones.
//!
//! Two fifths of a portrait are plain grey, and neighbours there differ only in position. So those on the black
//! squares of a chessboard stand in for the others. With fewer than that, look-alikes are told apart less well.

use crate::frame::Image;

pub(super) const PATCH_PX: usize = 14;
pub(super) const PATCH_LENGTH: usize = 3 * PATCH_PX * PATCH_PX;
/// Patches along a side.
pub(super) const GRID: usize = 11;
const BLANK: [f32; 3] = [0.5; 3];
/// ImageNet's statistics, by which the model's input is normalised.
const CHANNEL_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const CHANNEL_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

fn pixel_rows(picture: &Image<[f32; 3]>, patch: usize) -> impl Iterator<Item = &[[f32; 3]]> {
    let (x, y) = (patch % GRID * PATCH_PX, patch / GRID * PATCH_PX);
    (y..y + PATCH_PX).map(move |y| &picture.row(y)[x..][..PATCH_PX])
}

/// The number of each patch that is kept, and how many it stands for.
pub(super) fn kept(picture: &Image<[f32; 3]>) -> Vec<(usize, f32)> {
    let is_blank: [bool; GRID * GRID] =
        std::array::from_fn(|patch| pixel_rows(picture, patch).flatten().all(|pixel| *pixel == BLANK));
    let mut counts = [0.0; GRID * GRID];
    for patch in 0..GRID * GRID {
        let (x, y) = (patch % GRID, patch / GRID);
        let is_spare = is_blank[patch] && (x + y) % 2 == 1;
        let mut stand_ins: Vec<usize> =
            [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)]
                .into_iter()
                .filter(|&(x, y)| is_spare && x < GRID && y < GRID && is_blank[y * GRID + x])
                .map(|(x, y)| y * GRID + x)
                .collect();
        if stand_ins.is_empty() {
            stand_ins.push(patch);
        }
        stand_ins.iter().for_each(|&other| counts[other] += (stand_ins.len() as f32).recip());
    }
    counts.into_iter().enumerate().filter(|&(_, count)| count > 0.0).collect()
}

/// A row for each of `patches`, in the order of the convolution's weights: channel, y, x.
pub(super) fn values(picture: &Image<[f32; 3]>, patches: impl Iterator<Item = usize>) -> Vec<f32> {
    let mut values = Vec::with_capacity(GRID * GRID * PATCH_LENGTH);
    for patch in patches {
        for channel in 0..3 {
            let (mean, gain) = (CHANNEL_MEAN[channel], CHANNEL_DEVIATION[channel].recip());
            for row in pixel_rows(picture, patch) {
                values.extend(row.iter().map(|pixel| (pixel[channel] - mean) * gain));
            }
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blank_patches_are_left_out_and_their_neighbours_count_for_them() {
        let is_painted = |patch: usize| patch % GRID < 4 && patch != GRID + 2;
        let side_px = GRID * PATCH_PX;
        let picture = Image::from_fn(side_px, side_px, |x, y| {
            let is_dot =
                is_painted(y / PATCH_PX * GRID + x / PATCH_PX) && x % PATCH_PX == 13 && y % PATCH_PX == 13;
            if is_dot { [0.5, 0.5, 0.6] } else { BLANK }
        });
        let kept = kept(&picture);
        // The one blank patch among the painted has no neighbour to stand in for it.
        assert!((0..GRID * GRID).filter(|patch| patch % GRID < 4).all(|patch| kept.contains(&(patch, 1.0))));
        assert_eq!(kept.len(), 4 * GRID + (7 * GRID).div_ceil(2));
        assert!((kept.iter().map(|(_, count)| count).sum::<f32>() - (GRID * GRID) as f32).abs() < 1e-3);
    }
}
