//! While nothing changes, one segmentation serves several frames.

use std::sync::Arc;
use std::time::Duration;

use crate::frame::{Frame, View};
use crate::segment::{Segmentation, Segmenter};
use crate::track::{CONFIRMING_SIGHTINGS, has_patch_changed, has_segment_changed};

/// A change that is too small for the probes waits no longer than this.
const LONGEST_REST: Duration = Duration::from_millis(190);

/// A segmentation, and the view of each of its segments.
#[derive(Clone)]
pub struct Cut {
    /// In a still scene, it may be that of a frame shortly before.
    pub segmentation: Arc<Segmentation>,
    /// In the order of the segments.
    pub views: Arc<[View]>,
}

pub(super) struct RestingSegmenter {
    segmenter: Segmenter,
    latest: Option<(Frame, Cut)>,
    /// How many segmentations in a row found as many things. Repeating a speck would confirm it as a track.
    agreeing: u32,
}

impl RestingSegmenter {
    pub fn new(segmenter: Segmenter) -> Self {
        Self { segmenter, latest: None, agreeing: 0 }
    }

    pub fn latest(&self) -> Option<&Cut> {
        self.latest.as_ref().map(|(_, cut)| cut)
    }

    /// `is_content` says that every track is in sight and has its answer, so that none needs a fresh view.
    pub fn cut(&mut self, frame: &Frame, is_content: bool) -> Cut {
        if let Some((earlier, cut)) = &self.latest
            && is_content
            && self.agreeing >= CONFIRMING_SIGHTINGS
            && frame.time.duration_since(earlier.time).is_ok_and(|age| age < LONGEST_REST)
            && !has_patch_changed(earlier, frame)
            && !has_segment_changed(earlier, frame, &cut.segmentation)
        {
            return cut.clone();
        }
        let segmentation = Arc::new(self.segmenter.segment(frame));
        let cut = Cut { views: segmentation.views(frame).into(), segmentation };
        let before = self.latest.replace((frame.clone(), cut.clone()));
        let agrees = before.is_some_and(|(_, before)| before.views.len() == cut.views.len());
        self.agreeing = if agrees { self.agreeing.saturating_add(1) } else { 1 };
        cut
    }
}
