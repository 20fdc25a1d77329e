//! What can be wrong with a view: a hand, blur, or an object that is nearer than the camera measures.

use crate::frame::{DepthImage, Frame, Mask, Rect, View};
use crate::library::Stand;

/// No depth camera for a bench has a least range beyond this.
const GREATEST_LEAST_RANGE_M: f32 = 0.55;

/// What comes this near the edge of the picture leaves it.
const EDGE_PX: usize = 16;

/// Whether a hand holds the object, or something hides a part of it. `clean` is a depth image that had no hand in it.
pub(super) fn is_handled(frame: &Frame, mask: &Mask, stand: &Stand, clean: Option<&DepthImage>) -> bool {
    let (plane, reach_m) = (stand.plane(), stand.platter_radius_m.map_or(0.3, |radius_m| radius_m + 0.1));
    let raised = |at| frame.point(at).filter(|point| plane.height_m(point) > 0.012);
    // A hand has an arm, which leads away.
    let joined = mask.flooded(|from, to| {
        raised(from)
            .zip(raised(to))
            .is_some_and(|(from, to)| (from.z - to.z).abs() < 0.0005 + 2.5 * from.z / frame.intrinsics().fx)
    });
    // On a bare table the object may well lean on a wall, or blur into what is behind it.
    let is_new = |&at: &(usize, usize)| match clean.filter(|clean| clean.size() == mask.size()) {
        Some(clean) => f32::from(frame.depth()[at]) < 0.96 * f32::from(clean[at]),
        None => stand.platter_radius_m.is_some(),
    };
    let inner = Rect {
        x: EDGE_PX,
        y: EDGE_PX,
        width: mask.width().saturating_sub(2 * EDGE_PX),
        height: mask.height().saturating_sub(2 * EDGE_PX),
    };
    let leaves = |(x, y): (usize, usize)| {
        !(mask[(x, y)] || (inner.columns().contains(&x) && inner.rows().contains(&y)))
    };
    let far = joined
        .set_pixels()
        .filter(is_new)
        .filter_map(|at| raised(at).filter(|point| leaves(at) || stand.reach_m(point) > reach_m));
    let is_held = far.map(|point| (point.z / frame.intrinsics().fx).powi(2)).sum::<f32>() > 0.02 * 0.02;
    let Ok(view) = frame.masked(mask) else { return false };
    is_held || crate::track::cover(&view, frame.depth()) > 0.06
}

/// The nearest readings of a frame, if they may be the nearest that the camera gives.
fn least_range_m(frame: &Frame) -> Option<f32> {
    let nearest = frame.depth().pixels().iter().filter(|&&depth| depth != 0).min();
    let nearest_m = nearest.map_or(0.0, |&depth| f32::from(depth) * frame.intrinsics().depth_unit_m);
    Some(nearest_m).filter(|&nearest_m| nearest_m < GREATEST_LEAST_RANGE_M)
}

/// Whether the object's depth stops along a line at the camera's least range.
pub(super) fn is_too_close(frame: &Frame, mask: &Mask) -> bool {
    let (Some(least_m), [width, height]) = (least_range_m(frame), mask.size()) else { return false };
    let is_on_brink = |&(x, y): &(usize, usize)| {
        let around = Rect { x, y, width: 1, height: 1 }.grown(4, [width, height]);
        frame.point((x, y)).is_some_and(|point| point.z < least_m + 0.005)
            && 3 * around.pixels().filter(|&at| frame.depth()[at] == 0).count() > around.area()
    };
    mask.set_pixels().filter(is_on_brink).count() > 60
}

/// Whether much of the middle of the picture is nearer than the camera measures.
pub(super) fn is_blinded(frame: &Frame) -> bool {
    let [width, height] = frame.depth().size();
    let middle = Rect { x: width / 3, y: height / 3, width: width / 3, height: height / 3 };
    least_range_m(frame).is_some()
        && 5 * middle.pixels().filter(|&at| frame.depth()[at] == 0).count() > 2 * middle.area()
}

/// About 1 for crisp edges, and less the further they are smeared across or down. The object's contrast cancels out.
pub(super) fn sharpness(view: &View) -> f32 {
    const SPAN_PX: usize = 6;
    let ([width, height], lightness) = (
        view.rgb().size(),
        view.rgb().map(|pixel| pixel.iter().map(|&channel| f32::from(channel)).sum::<f32>()),
    );
    let along = |(dx, dy): (usize, usize)| {
        let energy = |span: usize| {
            let starts = Rect {
                x: 0,
                y: 0,
                width: width.saturating_sub(dx * span),
                height: height.saturating_sub(dy * span),
            };
            // Differences that are mere noise would make a blurred view seem crisp.
            let square = |(x, y)| {
                ((lightness[(x + dx * span, y + dy * span)] - lightness[(x, y)]).abs() - 12.0)
                    .max(0.0)
                    .powi(2)
            };
            starts.pixels().map(square).sum::<f32>() / span as f32
        };
        (energy(1) + 1.0) / (energy(SPAN_PX) + 1.0)
    };
    along((1, 0)).min(along((0, 1)))
}

/// How far the object rises above its stand, which a turn does not change.
pub(super) fn height_m(view: &View, stand: &Stand) -> f32 {
    let plane = stand.plane();
    let mut heights_m: Vec<f32> =
        view.sample_points(2000).iter().map(|point| plane.height_m(point)).collect();
    heights_m.sort_by(f32::total_cmp);
    heights_m.get(heights_m.len() * 99 / 100).copied().unwrap_or(0.0)
}
