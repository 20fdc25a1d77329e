//! Completes a mask from colour, where a dark or shiny object gives no depth.

use crate::frame::{Frame, Mask, RgbImage, Vec3};
use crate::library::Stand;

type Pixel = (usize, usize);

/// Adds the pixels that have no depth, hang together with the object or stand on the platter, and do not have the
/// colour that is there without the object. That colour comes from `empty`, or else from the nearest background.
pub(super) fn add_what_has_no_depth(mask: &mut Mask, frame: &Frame, stand: &Stand, empty: Option<&RgbImage>) {
    let empty = empty.filter(|empty| is_same_scene(empty, frame));
    let (plane, radius_m) = (stand.plane(), stand.platter_radius_m.unwrap_or(0.15));
    let is_over_stand = |(x, y): Pixel, share: f32| {
        let ray = frame.intrinsics().backproject(x as f32, y as f32, 1.0);
        let z_m = -plane.offset_m / plane.normal.dot(&ray);
        z_m > 0.0 && stand.reach_m(&(ray * z_m)) < share * radius_m
    };
    let is_foreign = |at: Pixel| {
        let differs_from = |background: [u8; 3]| differs(frame.rgb()[at], background);
        frame.depth()[at] == 0
            && match empty {
                Some(empty) => differs_from(empty[at]),
                None => flanks(frame, mask, at).all(|flank| differs_from(frame.rgb()[flank])),
            }
    };
    let mut seeds = mask.clone();
    if stand.platter_radius_m.is_some() {
        // An object that gives no depth at all has left the mask empty. Its hole is a solid one, unlike a speck.
        let is_solid = |&(x, y): &Pixel| {
            let is_inside = x >= 3 && y >= 3 && x + 3 < mask.width() && y + 3 < mask.height();
            is_inside
                && frame.depth()[(x, y)] == 0
                && is_over_stand((x, y), 0.85)
                && [(x - 3, y), (x + 3, y), (x, y - 3), (x, y + 3), (x, y)].into_iter().all(is_foreign)
        };
        frame.bounds().pixels().step_by(3).filter(is_solid).for_each(|at| seeds[at] = true);
    }
    let whole = seeds.flooded(|_, to| is_foreign(to));
    // Without a picture to go by, a black screen behind the object would pass for a part of it.
    let spills = |(x, y): Pixel| {
        let offset_m =
            frame.intrinsics().backproject(x as f32, y as f32, stand.centre_m[2]).x - stand.centre_m[0];
        !mask[(x, y)] && (y == 0 || offset_m.abs() > 1.2 * radius_m)
    };
    let is_sure = empty.is_some() || !whole.set_pixels().any(spills);
    *mask = if is_sure { whole } else { seeds.flooded(|_, to| is_over_stand(to, 1.0) && is_foreign(to)) };
}

/// The nearest pixels on each side that have depth and are not the object's.
fn flanks<'a>(frame: &'a Frame, mask: &'a Mask, (x, y): Pixel) -> impl Iterator<Item = Pixel> + 'a {
    let (width, height) = (mask.width(), mask.height());
    [(1, 0), (-1, 0), (0, 1), (0, -1)].into_iter().filter_map(move |(dx, dy): (isize, isize)| {
        let outward = (1..).map(|step| (x.wrapping_add_signed(dx * step), y.wrapping_add_signed(dy * step)));
        // The first few still have some of the object's colour.
        outward
            .take_while(|&(x, y)| x < width && y < height)
            .filter(|&at| frame.depth()[at] != 0 && !mask[at])
            .nth(3)
    })
}

/// A shadow, which only dims the background, is no difference.
fn differs(colour: [u8; 3], background: [u8; 3]) -> bool {
    let [colour, background] = [colour, background].map(|pixel| Vec3::from(pixel.map(f32::from)));
    let gain = (colour.dot(&background) / (background.norm_squared() + 1.0)).clamp(0.55, 1.1);
    (colour - background * gain).norm() > 20.0 + 0.1 * background.norm() * gain
}

/// Whether a picture was taken from where the frame was, in the same light.
pub(super) fn is_same_scene(picture: &RgbImage, frame: &Frame) -> bool {
    let probes = || picture.pixels().iter().zip(frame.rgb().pixels()).step_by(97);
    let is_changed =
        |(old, new): &(&[u8; 3], &[u8; 3])| old.iter().zip(*new).any(|(old, new)| old.abs_diff(*new) > 14);
    picture.size() == frame.rgb().size() && 6 * probes().filter(is_changed).count() < probes().count()
}
