//! Pictures of masks, for a person to check.

use crate::frame::{Frame, Image, Mask, Rect, RgbImage};

const TILE_PX: usize = 160;
const OUTLINE: [u8; 3] = [60, 230, 110];

/// The object and a little of its surroundings, which are dimmed, with the mask's outline between them.
pub(crate) fn tile(frame: &Frame, mask: &Mask) -> RgbImage {
    let Rect { x, y, width, height } = mask.bounds().unwrap_or(frame.bounds());
    let scale = 1.15 * width.max(height) as f32 / TILE_PX as f32;
    let source = |column: usize, row: usize| {
        let along = |start: usize, length: usize, step: usize| {
            start as f32 + length as f32 / 2.0 + (step as f32 - TILE_PX as f32 / 2.0) * scale
        };
        let (x, y) = (along(x, width, column), along(y, height, row));
        Some((x as usize, y as usize))
            .filter(|&(column, row)| x >= 0.0 && y >= 0.0 && column < mask.width() && row < mask.height())
    };
    let is_object = |column: usize, row: usize| source(column, row).is_some_and(|at| mask[at]);
    Image::from_fn(TILE_PX, TILE_PX, |column, row| {
        let colour = source(column, row).map_or([0; 3], |at| frame.rgb()[at]);
        let mut around = Rect { x: column, y: row, width: 1, height: 1 }.grown(1, [TILE_PX; 2]).pixels();
        match () {
            () if is_object(column, row) => colour,
            () if around.any(|(column, row)| is_object(column, row)) => OUTLINE,
            () => colour.map(|channel| channel / 3),
        }
    })
}

/// Tiles in reading order, on a sheet that is a little wider than tall.
pub(super) fn sheet(tiles: &[RgbImage]) -> RgbImage {
    const PITCH_PX: usize = TILE_PX + 2;
    let columns = ((tiles.len() as f32 * 2.0).sqrt().ceil() as usize).clamp(1, tiles.len().max(1));
    Image::from_fn(columns * PITCH_PX, tiles.len().div_ceil(columns).max(1) * PITCH_PX, |x, y| {
        let tile = tiles
            .get(y / PITCH_PX * columns + x / PITCH_PX)
            .filter(|_| x % PITCH_PX < TILE_PX && y % PITCH_PX < TILE_PX);
        tile.map_or([0; 3], |tile| tile[(x % PITCH_PX, y % PITCH_PX)])
    })
}
