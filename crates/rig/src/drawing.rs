//! Draws outlines with captions over a picture.

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont, point};
use whatsit_core::frame::{Mask, Rect, RgbImage};

/// Red, green and blue.
pub type Colour = [u8; 3];

// All are light, so that black text is legible on them.
/// For what has a name, or the right one.
pub const GREEN: Colour = [0, 200, 140];
/// For what has no name.
pub const YELLOW: Colour = [240, 228, 66];
/// For what is wrong.
pub const RED: Colour = [255, 110, 40];
/// For what is missing.
pub const BLUE: Colour = [86, 180, 233];
/// For what should not be there.
pub const PINK: Colour = [230, 140, 200];

/// Text is this many times smaller than the picture is wide: 13 pixels at 640.
const WIDTHS_A_TEXT_HEIGHT: usize = 49;
const LEAST_TEXT_HEIGHT_PX: usize = 11;

/// Something to be pointed out.
pub struct Mark {
    /// As large as the picture.
    pub mask: Mask,
    /// Written at its top left corner.
    pub caption: String,
    /// Of the outline, and behind the caption.
    pub colour: Colour,
}

/// A copy of `picture` with the marks on it.
pub fn draw(picture: &RgbImage, marks: &[Mark]) -> RgbImage {
    let mut canvas = picture.clone();
    let text_height_px = (picture.width() / WIDTHS_A_TEXT_HEIGHT).max(LEAST_TEXT_HEIGHT_PX);
    let font = FontRef::try_from_slice(dejavu::sans::regular()).expect("the built-in font is valid");
    let font = font.into_scaled(text_height_px as f32);
    for mark in marks {
        outline(&mut canvas, mark, text_height_px / 6);
    }
    // Captions come last, so that no outline crosses one.
    let mut taken = Vec::new();
    for mark in marks {
        let Some(bounds) = mark.mask.bounds() else { continue };
        let width: f32 = mark.caption.chars().map(|letter| font.h_advance(font.glyph_id(letter))).sum();
        let plate = place([width.ceil() as usize + 2, text_height_px], bounds, canvas.size(), &taken);
        write(&mut canvas, mark, plate, &font);
        taken.push(plate);
    }
    canvas
}

/// Paints the pixels of the mask that have a pixel outside it within `width_px`.
fn outline(canvas: &mut RgbImage, Mark { mask, colour, .. }: &Mark, width_px: usize) {
    let is_outside = |(x, y): (usize, usize)| x >= mask.width() || y >= mask.height() || !mask[(x, y)];
    for (x, y) in mask.set_pixels() {
        let (left, top) = (x.wrapping_sub(width_px), y.wrapping_sub(width_px));
        if [(left, y), (x + width_px, y), (x, top), (x, y + width_px)].into_iter().any(is_outside) {
            canvas[(x, y)] = *colour;
        }
    }
}

/// Where a caption goes: just above its object, or as little lower as keeps it clear of the others.
fn place(size: [usize; 2], object: Rect, picture: [usize; 2], taken: &[Rect]) -> Rect {
    let (width, height) = (size[0].min(picture[0]), size[1].min(picture[1]));
    let at =
        |y: usize| Rect { x: object.x.min(picture[0] - width), y: y.min(picture[1] - height), width, height };
    let above = object.y.saturating_sub(height);
    let is_clear = |plate: &Rect| taken.iter().all(|other| other.overlap(plate) == 0);
    (above..=object.rows().end).map(at).find(is_clear).unwrap_or(at(above))
}

/// Black text on a plate of the mark's colour. What does not fit is cut off.
fn write(canvas: &mut RgbImage, mark: &Mark, plate: Rect, font: &PxScaleFont<FontRef>) {
    plate.pixels().for_each(|at| canvas[at] = mark.colour);
    let mut pen = point(plate.x as f32 + 1.0, plate.y as f32 + font.ascent().round());
    for letter in mark.caption.chars() {
        let mut glyph = font.scaled_glyph(letter);
        glyph.position = pen;
        pen.x += font.h_advance(glyph.id);
        let Some(shape) = font.outline_glyph(glyph) else { continue };
        let corner = shape.px_bounds().min;
        shape.draw(|x, y, coverage| {
            let (x, y) = ((corner.x + x as f32) as usize, (corner.y + y as f32) as usize);
            if plate.columns().contains(&x) && plate.rows().contains(&y) {
                canvas[(x, y)] = canvas[(x, y)].map(|part| (f32::from(part) * (1.0 - coverage)) as u8);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use whatsit_core::frame::Image;

    use super::*;

    fn square(size: [usize; 2], corner: usize, side: usize, caption: &str) -> Mark {
        let span = corner..corner + side;
        let mask = Image::from_fn(size[0], size[1], |x, y| span.contains(&x) && span.contains(&y));
        Mark { mask, caption: caption.into(), colour: GREEN }
    }

    #[test]
    fn a_mark_has_an_outline_and_a_caption_above_and_leaves_its_inside_alone() {
        let drawn = draw(&Image::filled(200, 200, [255; 3]), &[square([200, 200], 50, 60, "Müsli")]);
        assert_eq!([drawn[(50, 80)], drawn[(109, 80)], drawn[(80, 109)]], [GREEN; 3]);
        assert_eq!([drawn[(49, 80)], drawn[(80, 80)]], [[255; 3]; 2]);
        let caption = Rect { x: 50, y: 39, width: 30, height: 11 };
        assert!(caption.pixels().filter(|&at| drawn[at][1] < 100).count() > 15);
    }

    #[test]
    fn a_caption_that_is_larger_than_the_picture_is_cut_off() {
        let drawn = draw(&Image::filled(8, 6, [255; 3]), &[square([8, 6], 4, 2, &"碗 j".repeat(60))]);
        assert!(drawn.pixels().iter().all(|pixel| pixel[0] == 0), "the plate fills the picture");
    }
}
