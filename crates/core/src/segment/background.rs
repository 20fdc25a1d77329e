use crate::frame::{DepthImage, Frame, Intrinsics};

/// A depth image of things that are not to be reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Background {
    /// Of the whole frame.
    pub depth: DepthImage,
    /// Of the camera that it was taken with, and that it applies to.
    pub intrinsics: Intrinsics,
}

impl Background {
    /// The median depth of some frames of a still scene. `None` if there are none.
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Option<Self> {
        let median = Frame::median(&Vec::from_iter(frames), 1)?;
        Some(Self { depth: median.depth().clone(), intrinsics: *median.intrinsics() })
    }
}
