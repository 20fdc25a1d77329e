//! Help from elsewhere in naming a view.

use super::Answer;
use crate::frame::{Frame, View};
use crate::library::Library;
use crate::methods::Identity;
use crate::recognise::classify_frame_asking;
use crate::segment::Segmenter;

/// Someone elsewhere who can tell better what a view is.
pub trait Assistant: Send + Sync {
    /// Whether it is worth asking now. The frame loop calls this, so it must not wait.
    fn is_available(&self) -> bool;

    /// `None` if no answer that `library` could have given came in time.
    fn identify(&self, view: &View, is_cut_off: bool, library: &Library) -> Option<Identity>;
}

/// [`classify_frame`](super::classify_frame), with an assistant's answers where it gives them.
pub fn classify_frame_with(
    frame: &Frame,
    segmenter: &Segmenter,
    library: &Library,
    assistant: Option<&dyn Assistant>,
) -> Answer {
    classify_frame_asking(frame, segmenter, library, &|view, is_cut_off| {
        assistant.filter(|assistant| assistant.is_available())?.identify(view, is_cut_off, library)
    })
}
