//! The latest scene with its frame, and the views that can be taken from it.

use std::sync::Arc;

use super::{Scene, Tracked};
use crate::frame::{Frame, View};
use crate::segment::{Segment, Segmentation};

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
            view if !view.is_usable() => Err(Unseen::TooSmall),
            view => Ok(view),
        }
    }
}
