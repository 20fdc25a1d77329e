//! Tells from single pixels of depth and colour whether a picture has changed, cheaply enough for every frame.
//!
//! A capture has to see the slightest rocking of one object, and so compares all of it, in `capture::motion`.

use std::time::{Duration, SystemTime};

use crate::frame::{Frame, Vec3};
use crate::segment::Segmentation;

const PROBES: [usize; 2] = [64, 48];

/// Whether two readings of one pixel differ by more than a camera's noise. A depth of 0 is no reading.
pub(super) fn differ((old_z_m, old_colour): (f32, Vec3), (z_m, colour): (f32, Vec3)) -> bool {
    let has_depth_changed = old_z_m > 0.0 && z_m > 0.0 && (z_m - old_z_m).abs() > 0.004 + 0.008 * z_m * z_m;
    has_depth_changed || (colour - old_colour).norm() > 45.0
}

/// A pixel's depth in metres, and its colour.
pub(super) fn reading(frame: &Frame, at: (usize, usize)) -> (f32, Vec3) {
    (f32::from(frame.depth()[at]) * frame.intrinsics().depth_unit_m, frame.rgb()[at].map(f32::from).into())
}

/// Whether some patch of 9 by 9 pixels differs at its corners and its middle. An outline's flicker is thinner.
pub fn has_patch_changed(old: &Frame, new: &Frame) -> bool {
    const HALF_PX: usize = 4;
    let has_changed = |at| differ(reading(old, at), reading(new, at));
    let [width, height] = new.depth().size();
    let along = |length: usize| (HALF_PX..length.saturating_sub(HALF_PX)).step_by(2 * HALF_PX);
    let is_new_patch = |x: usize, y: usize| {
        let [left, top, right, bottom] = [x - HALF_PX, y - HALF_PX, x + HALF_PX, y + HALF_PX];
        [(x, y), (left, top), (right, top), (left, bottom), (right, bottom)].into_iter().all(has_changed)
    };
    let is_other_camera = old.intrinsics() != new.intrinsics() || old.depth().size() != [width, height];
    is_other_camera || along(height).any(|y| along(width).any(|x| is_new_patch(x, y)))
}

/// Whether a tenth of some segment differs, as when a thing has given way to another of its shape.
pub fn has_segment_changed(old: &Frame, new: &Frame, of_old: &Segmentation) -> bool {
    of_old.segments.iter().any(|segment| {
        let (columns, rows) = (segment.bbox_px.columns().step_by(3), segment.bbox_px.rows().step_by(3));
        let probes = rows.flat_map(|y| columns.clone().map(move |x| (x, y)));
        let own = probes.filter(|&at| of_old.labels[at] == segment.label);
        own.map(|at| if differ(reading(old, at), reading(new, at)) { 9 } else { -1 }).sum::<i32>() > 0
    })
}

/// How long the whole picture has stayed as it is.
#[derive(Default)]
pub(super) struct Stillness {
    readings: Vec<(f32, Vec3)>,
    /// When the frame that they are from was taken.
    since: Option<SystemTime>,
}

impl Stillness {
    /// Takes the next frame, and says for how long nothing has changed.
    pub fn update(&mut self, frame: &Frame) -> Duration {
        let ([width, height], [columns, rows]) = (frame.depth().size(), PROBES);
        let pixels = (0..rows)
            .flat_map(|row| (0..columns).map(move |column| (column * width / columns, row * height / rows)));
        let readings: Vec<_> = pixels.map(|at| reading(frame, at)).collect();
        let changed = self.readings.iter().zip(&readings).filter(|&(&old, &new)| differ(old, new)).count();
        // Some probes lie on outlines, which flicker.
        if self.since.is_none() || 100 * changed > readings.len() {
            *self = Self { readings, since: Some(frame.time) };
        }
        self.since.and_then(|since| frame.time.duration_since(since).ok()).unwrap_or_default()
    }
}
