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
pub(super) struct Cut {
    pub segmentation: Arc<Segmentation>,
    pub views: Arc<[View]>,
}

pub(super) struct RestingSegmenter {
    segmenter: Segmenter,
    latest: Option<(Arc<Frame>, Cut)>,
    /// How many segmentations in a row found as many things. Repeating a speck would confirm it as a track.
    agreeing: u32,
}

impl RestingSegmenter {
    pub fn new(segmenter: Segmenter) -> Self {
        Self { segmenter, latest: None, agreeing: 0 }
    }

    /// `is_content` says that every track is in sight and has its answer, so that none needs a fresh view.
    pub fn cut(&mut self, frame: &Arc<Frame>, is_content: bool) -> Cut {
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

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::frame::Rect;
    use crate::sim::{Scene, catalogue};

    #[test]
    fn a_still_scene_is_segmented_seldom_and_a_newcomer_at_once() {
        let mug = catalogue::object("blue mug").unwrap();
        let one = Scene::table().with(&mug, [0.0; 3], 0.0);
        let two = one.clone().with(&mug, [0.2, 0.1, 0.0], 0.0);
        let mut segmenter = RestingSegmenter::new(Segmenter::default());
        let mut cut = |scene: &Scene, number: u64| {
            let mut frame = scene.shoot(number).frame;
            frame.time = SystemTime::UNIX_EPOCH + Duration::from_millis(33 * number);
            segmenter.cut(&Arc::new(frame), true).views
        };
        let still: Vec<_> = (0..10).map(|number| cut(&one, number)).collect();
        let fresh: Vec<_> = (1..10).filter(|&at| !Arc::ptr_eq(&still[at - 1], &still[at])).collect();
        assert_eq!(fresh, [1, 2, 8]);
        assert_eq!(cut(&two, 10).len(), 2);
    }

    #[test]
    fn a_frame_of_another_size_is_segmented_afresh_although_its_intrinsics_are_the_same() {
        let whole = Scene::table().shoot(0).frame;
        let top = Rect { height: 400, ..whole.bounds() };
        let cropped =
            Frame::new(whole.rgb().crop(top), whole.depth().crop(top), *whole.intrinsics()).unwrap();
        for frames in [[&cropped, &whole], [&whole, &cropped]] {
            let mut segmenter = RestingSegmenter::new(Segmenter::default());
            for frame in frames.into_iter().flat_map(|frame| [frame; 4]) {
                let mut frame = frame.clone();
                frame.time = SystemTime::UNIX_EPOCH;
                let size = frame.depth().size();
                assert_eq!(segmenter.cut(&Arc::new(frame), true).segmentation.labels.size(), size);
            }
        }
    }
}
