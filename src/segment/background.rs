use crate::frame::{DepthImage, Frame, Image, Intrinsics};

/// A depth image of things that are not to be reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Background {
    pub depth: DepthImage,
    pub intrinsics: Intrinsics,
}

impl Background {
    /// The median depth of some frames of a still scene. `None` if there are none.
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Option<Self> {
        let mut frames: Vec<&Frame> = frames.into_iter().collect();
        let last = *frames.last()?;
        frames.retain(|frame| {
            frame.depth().size() == last.depth().size() && frame.intrinsics() == last.intrinsics()
        });
        let mut readings = Vec::new();
        let depth = Image::from_fn(last.depth().width(), last.depth().height(), |x, y| {
            readings.clear();
            readings.extend(frames.iter().map(|frame| frame.depth()[(x, y)]).filter(|&depth| depth != 0));
            readings.sort_unstable();
            readings.get(readings.len() / 2).copied().unwrap_or(0)
        });
        Some(Self { depth, intrinsics: *last.intrinsics() })
    }
}
