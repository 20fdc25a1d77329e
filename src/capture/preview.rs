//! What a capture would make of the platter as it is now.

use serde::Serialize;

use super::cutout::{Cutter, axis_of};
use super::motion::still_frame;
use super::{CaptureError, LeftOut};
use crate::camera::Camera;
use crate::frame::{Frame, Mask};
use crate::library::{Store, Tripod};
use crate::segment::Settings;

/// What a capture would cut out of a frame.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Preview {
    /// Why there would be no view.
    pub problem: Option<String>,
    /// A platter is seen, with an object on it or empty.
    pub has_platter: bool,
    /// Of the camera, from the platter's plane. The papers' are 30°, 45° and 60°.
    pub elevation_deg: Option<f32>,
    /// Null if no table is in view.
    pub tripod: Option<Tripod>,
    /// Of the whole frame. `None` if there is a problem.
    #[serde(skip)]
    pub mask: Option<Mask>,
}

impl Preview {
    /// It uses the store's picture of the empty platter, if there is one.
    pub fn of(frame: &Frame, settings: &Settings, store: &Store) -> Self {
        let mut cutter = Cutter::new(settings.clone(), store.empty_platter());
        let cutout = cutter.cut(frame);
        Self {
            problem: cutout.as_ref().err().map(ToString::to_string),
            has_platter: cutout.as_ref().map_or_else(
                |reason| *reason == LeftOut::EmptyPlatter,
                |cutout| cutout.stand.platter_radius_m.is_some(),
            ),
            elevation_deg: cutout.as_ref().ok().map(|cutout| axis_of(&cutout.stand).elevation_deg()),
            tripod: cutter.tripod,
            mask: cutout.ok().map(|cutout| cutout.mask),
        }
    }
}

/// Keeps a picture of the platter, unless something is on it.
pub fn keep_empty_platter(
    camera: &mut dyn Camera,
    settings: &Settings,
    store: &Store,
) -> Result<(), CaptureError> {
    let frame = still_frame(camera, &|| false)?;
    match Cutter::new(settings.clone(), None).cut(&frame) {
        Ok(cutout) if cutout.stand.platter_radius_m.is_some() => {
            Err(CaptureError::Request("something is on the platter"))
        }
        Err(reason @ (LeftOut::Hand | LeftOut::NoTable)) => Err(CaptureError::NoView(reason)),
        _ => Ok(store.set_empty_platter(frame.rgb())?),
    }
}
