//! What is on the table now.

use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use super::{Found, Placement, Robot, Timing};
use crate::describe::MIN_POINTS;
use crate::frame::{Frame, Plane, View};
use crate::pose::Matrix;
use crate::segment::{Segment, Segmentation};
use crate::track::Track;

/// What `GET /api/v1/scene` returns.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Scene {
    /// Always null; it gives this the shape of a `classify` answer.
    pub source: Option<String>,
    /// Counts the camera's frames, dropped ones too.
    pub frame: u64,
    /// When the frame was captured.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub time: SystemTime,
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
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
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

/// A scene, with the frame that it was found in.
pub struct Live {
    /// What was found.
    pub scene: Scene,
    /// The frame that `scene` is about.
    pub frame: Arc<Frame>,
    /// In a still scene, it may be that of a frame shortly before.
    pub segmentation: Arc<Segmentation>,
    /// One for each segment.
    pub views: Arc<[View]>,
}

/// Why a track gives no view.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unseen {
    /// No object of the scene has this number.
    #[error("there is no track {0} in the scene; it may have gone")]
    NoSuchTrack(u64),
    /// It is partly or wholly hidden.
    #[error("something is in front of it")]
    Covered,
    /// It touches the frame's edge.
    #[error("it runs out of the picture; move it toward the middle")]
    CutOff,
    /// It has too few points for a descriptor.
    #[error("it is too small, or too little of it has depth")]
    TooSmall,
}

impl Live {
    /// The object with this track id.
    pub fn tracked(&self, track: u64) -> Result<&Tracked, Unseen> {
        self.scene.objects.iter().find(|object| object.track == track).ok_or(Unseen::NoSuchTrack(track))
    }

    /// Its segment, if it was seen in this frame.
    pub fn segment(&self, track: u64) -> Result<&Segment, Unseen> {
        let label = self.tracked(track)?.label;
        self.segmentation.segments.iter().find(|segment| Some(segment.label) == label).ok_or(Unseen::Covered)
    }

    /// As much of it as can be seen.
    pub fn view(&self, track: u64) -> Result<View, Unseen> {
        Ok(self.views[usize::from(self.segment(track)?.label) - 1].clone())
    }

    /// A view that is fit to be taught.
    pub fn clear_view(&self, track: u64) -> Result<View, Unseen> {
        match self.view(track)? {
            _ if self.tracked(track)?.covered => Err(Unseen::Covered),
            _ if self.segment(track)?.cut_off => Err(Unseen::CutOff),
            view if view.point_count() < MIN_POINTS => Err(Unseen::TooSmall),
            view => Ok(view),
        }
    }
}
