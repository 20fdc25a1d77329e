//! What is on the table now.

use std::time::SystemTime;

use serde::Serialize;

use super::{Placement, Robot};
use crate::frame::Plane;
use crate::pose::Matrix;
use crate::recognise::{Found, Timing};
use crate::track::{Change, Track};

/// What `GET /api/v1/scene` returns.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Scene {
    /// Always null; it gives this the shape of a `classify` answer.
    pub source: Option<String>,
    /// Counts the camera's frames, dropped ones too.
    pub frame: u64,
    /// When the frame was captured.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub time: SystemTime,
    /// False if nothing to stand on was found. `objects` are then those that were last seen, and all are `covered`.
    pub surface_found: bool,
    /// Nothing moves, and every track has its answer.
    pub settled: bool,
    /// One for each track, even if it is hidden for the moment.
    pub objects: Vec<Tracked>,
    /// The origin is below the camera, x is to its right, y away from it and z up. Null if no table is in view.
    pub camera_from_table: Option<Matrix>,
    /// Where the time for this frame went.
    pub timing_ms: Timing,
}

/// An object of a scene, with its voted identity.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tracked {
    /// Its number for as long as it stays in view.
    pub track: u64,
    /// What it is taken for, and where it is.
    #[serde(flatten)]
    pub found: Found,
    /// Its place for a robot.
    #[serde(flatten)]
    pub placement: Placement,
    /// Something is in front of it, so its place is where it was last seen whole.
    pub covered: bool,
    /// Its label in the frame's segmentation, if it was seen there.
    #[serde(skip)]
    pub label: Option<u16>,
}

impl Tracked {
    pub(super) fn new(track: &Track, table: Option<&Plane>, robot: Option<Robot>) -> Self {
        let placement = Placement::new(&track.segment.bounds, table, robot);
        let found = Found::new(track.identity().clone(), track.segment.bbox_px, Some(&track.segment.bounds));
        Self { track: track.id, found, placement, covered: track.is_covered, label: track.label }
    }
}

/// A track has appeared, changed or gone.
#[derive(Clone, Debug)]
pub struct Event {
    /// What has happened to the track.
    pub kind: Change,
    /// The [`Scene::frame`] in which it happened.
    pub frame: u64,
    /// When that frame was captured.
    pub time: SystemTime,
    /// As it is now or, if it has gone, as it last was.
    pub object: Tracked,
}
