//! How steeply a view looks down on its object.

use crate::frame::{Plane, Vec3, View};

/// The corners of a view's box are searched on a grid with about this many lines each way.
const GRID_LINES: usize = 24;
/// Depth spills over an outline by about this much.
const SPILL_PX: usize = 2;
/// Fewer points than this give no plane worth having.
const LEAST_POINTS: usize = 16;
/// Each refit drops the points that are farthest from the plane, which belong to other things.
const REFITS: usize = 3;

/// The angle between the line of sight and what lies around the object, which is mostly the table: a right angle from
/// straight above. `None` if the view's box shows too little of that.
pub fn elevation_rad(view: &View) -> Option<f32> {
    let mut points = surroundings(view);
    if points.len() < LEAST_POINTS {
        return None;
    }
    let sight = points.iter().sum::<Vec3>().normalize();
    let mut plane = Plane::fit(&points)?;
    for _ in 0..REFITS {
        let kept = points.len() * 4 / 5;
        points
            .select_nth_unstable_by(kept, |a, b| plane.height_m(a).abs().total_cmp(&plane.height_m(b).abs()));
        points.truncate(kept);
        plane = Plane::fit(&points)?;
    }
    Some(plane.normal.dot(&sight).abs().min(1.0).asin())
}

fn surroundings(view: &View) -> Vec<Vec3> {
    let (bbox, lens) = (view.bbox_px(), view.intrinsics());
    let is_clear = |x: usize, y: usize| {
        let [left, up] = [x, y].map(|at| at.saturating_sub(SPILL_PX));
        let (right, down) = ((x + SPILL_PX).min(bbox.width - 1), (y + SPILL_PX).min(bbox.height - 1));
        [(x, y), (left, up), (right, up), (left, down), (right, down)].iter().all(|&at| !view.mask()[at])
    };
    let mut points = Vec::new();
    for y in (0..bbox.height).step_by(bbox.height.div_ceil(GRID_LINES)) {
        for x in (0..bbox.width).step_by(bbox.width.div_ceil(GRID_LINES)) {
            let z_m = f32::from(view.depth()[(x, y)]) * lens.depth_unit_m;
            if z_m > 0.0 && is_clear(x, y) {
                points.push(lens.backproject((bbox.x + x) as f32, (bbox.y + y) as f32, z_m));
            }
        }
    }
    points
}
