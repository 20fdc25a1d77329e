//! What is on the table now.

use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use super::{Found, Timing};
use crate::frame::Frame;
use crate::segment::Segmentation;
use crate::track::Track;

/// What `GET /api/v1/scene` returns.
#[derive(Clone, Debug, Serialize)]
pub struct Scene {
    /// Always null; it gives this the shape of a `classify` answer.
    pub source: Option<String>,
    /// Counts the camera's frames, dropped ones too.
    pub frame: u64,
    /// When the frame was captured.
    #[serde(with = "humantime_serde")]
    pub time: SystemTime,
    /// Nothing moves, and every track has its answer.
    pub settled: bool,
    pub objects: Vec<Tracked>,
    pub timing_ms: Timing,
}

/// An object of a scene, with its voted identity.
#[derive(Clone, Debug, Serialize)]
pub struct Tracked {
    pub track: u64,
    #[serde(flatten)]
    pub found: Found,
    /// Something is in front of it, so its place is where it was last seen whole.
    pub covered: bool,
    /// Its label in the frame's segmentation, if it was seen there.
    #[serde(skip)]
    pub label: Option<u16>,
}

impl From<&Track> for Tracked {
    fn from(track: &Track) -> Self {
        let found = Found::new(track.identity().clone(), track.segment.bbox_px, Some(&track.segment.bounds));
        Self { track: track.id, found, covered: track.is_covered, label: track.label }
    }
}

/// A scene, with the frame that it was found in.
pub struct Live {
    pub scene: Scene,
    pub frame: Arc<Frame>,
    pub segmentation: Arc<Segmentation>,
}
