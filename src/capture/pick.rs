//! Which of the objects in some frames is the one that the user means.

use crate::describe::Appearance;
use crate::frame::{Frame, OrientedBox, View};
use crate::segment::{Segment, Segmentation};

/// Why a frame gives no view.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum LeftOut {
    /// The frame shows no plane to stand on.
    #[error("no table was found")]
    NoTable,
    /// There is a table without a platter, and no object.
    #[error("nothing stands on the table")]
    Empty,
    /// There is a platter, and no object on it. Those beside it do not count.
    #[error("nothing stands on the platter")]
    EmptyPlatter,
    /// It touches the edge of what the camera sees.
    #[error("the object runs out of the frame")]
    CutOff,
    /// It has too few points to be described.
    #[error("the object is too small, or gives too little depth")]
    TooSmall,
    /// Its colours or its size are unlike the other views'.
    #[error("it does not show the object that the other frames show")]
    AnotherObject,
    /// Its depth ends at the camera's least range.
    #[error("the object is nearer than the camera can measure; move the camera back")]
    TooClose,
    /// An arm leads to it, something is in front of it, or it has grown taller.
    #[error("a hand or something else touches or covers the object")]
    Hand,
    /// It is far less sharp than the other views.
    #[error("it is blurred")]
    Blurred,
    /// The object has not moved since.
    #[error("it repeats an earlier view")]
    Repeated,
    /// A still frame was waited for in vain.
    #[error("the object does not come to rest; for a platter that spins by itself, use --turntable free")]
    Moving,
}

struct Contender {
    view: View,
    bounds: OrientedBox,
    cut_off: bool,
    colours: Vec<f32>,
}

impl Contender {
    /// From 0 to 1: how much of their colours the two share.
    fn likeness(&self, other: &Self) -> f32 {
        self.colours.iter().zip(&other.colours).map(|(a, b)| a * b).sum()
    }

    /// Another side of a thing may have other colours, but then it is as large and stands where it stood.
    fn may_be(&self, other: &Self) -> bool {
        let growth = (self.bounds.size_m[0] / other.bounds.size_m[0]).ln().abs();
        let has_stayed = (self.bounds.centre_m - other.bounds.centre_m).norm() < 0.5 * self.bounds.size_m[0];
        let likeness = self.likeness(other);
        (likeness > 0.8 && growth < 0.45) || (likeness > 0.55 && growth < 0.15 && has_stayed)
    }
}

/// What is on the platter, largest first. Where there is no platter, what is nearest the middle of the picture.
pub(super) fn by_likelihood<'a>(frame: &Frame, segmentation: &'a Segmentation) -> Vec<&'a Segment> {
    let mut segments: Vec<&Segment> = segmentation.segments.iter().collect();
    if segmentation.surface.is_some_and(|surface| surface.platter.is_some()) {
        segments.retain(|segment| segment.on_platter);
    } else {
        let off_centre = |segment: &Segment| {
            let (bbox, [width, height]) = (segment.bbox_px, frame.depth().size());
            let distance = (2.0 * bbox.x as f32 + bbox.width as f32 - width as f32)
                .hypot(2.0 * bbox.y as f32 + bbox.height as f32 - height as f32)
                / 2.0;
            // Measured from its edge, so that a crumb beside a large object does not come first.
            distance - 0.5 * (bbox.area() as f32).sqrt()
        };
        segments.sort_by(|a, b| off_centre(a).total_cmp(&off_centre(b)));
    }
    segments
}

/// The objects of one frame that may be meant, likeliest first.
pub struct Contenders(Result<Vec<Contender>, LeftOut>);

impl Contenders {
    /// The segments that may be the object of the capture.
    pub fn of(frame: &Frame, segmentation: &Segmentation) -> Self {
        let Some(surface) = segmentation.surface else { return Self(Err(LeftOut::NoTable)) };
        let segments = by_likelihood(frame, segmentation);
        if segments.is_empty() {
            return Self(Err(if surface.platter.is_some() { LeftOut::EmptyPlatter } else { LeftOut::Empty }));
        }
        let contender = |segment: &&Segment| {
            let view = Some(segmentation.view(frame, segment)).filter(View::is_usable)?;
            Some(Contender {
                colours: Appearance::of(&view)?.colour,
                view,
                bounds: segment.bounds,
                cut_off: segment.cut_off,
            })
        };
        let contenders: Vec<Contender> = segments.iter().take(4).filter_map(contender).collect();
        Self(if contenders.is_empty() { Err(LeftOut::TooSmall) } else { Ok(contenders) })
    }
}

/// For each frame, the view of the object that most frames put first.
pub fn pick(frames: Vec<Contenders>) -> Vec<Result<View, LeftOut>> {
    /// Comparing with this many views is enough, and keeps a long recording linear.
    const WITNESSES: usize = 48;
    let firsts: Vec<&Contender> = frames.iter().filter_map(|frame| frame.0.as_ref().ok()?.first()).collect();
    let jury: Vec<&Contender> =
        firsts.iter().step_by(firsts.len().div_ceil(WITNESSES).max(1)).copied().collect();
    let anchor =
        jury.iter().rev().max_by_key(|first| jury.iter().filter(|other| first.may_be(other)).count());

    // The object's looks grow from the anchor, a step at a time, as it turns.
    let mut known: Vec<&Contender> = anchor.into_iter().copied().collect();
    let mut chosen: Vec<Option<usize>> = vec![None; frames.len()];
    for _ in 0..4 {
        for (frame, choice) in frames.iter().zip(&mut chosen).filter(|(_, choice)| choice.is_none()) {
            let contenders = frame.0.as_deref().unwrap_or_default();
            let fit = |contender: &Contender| {
                let closeness = |other: &&Contender| {
                    contender.likeness(other) - (contender.bounds.centre_m - other.bounds.centre_m).norm()
                };
                known.iter().filter(|other| contender.may_be(other)).map(closeness).reduce(f32::max)
            };
            let best = contenders
                .iter()
                .enumerate()
                .filter_map(|(index, contender)| Some((index, fit(contender)?)))
                .max_by(|a, b| a.1.total_cmp(&b.1));
            *choice = best.map(|(index, _)| index);
            known.extend(
                best.filter(|&(_, fit)| fit < 0.97 && known.len() < WITNESSES)
                    .map(|(index, _)| &contenders[index]),
            );
        }
    }
    let view_of = |(frame, choice): (Contenders, Option<usize>)| {
        let contender = frame.0?.swap_remove(choice.ok_or(LeftOut::AnotherObject)?);
        if contender.cut_off { Err(LeftOut::CutOff) } else { Ok(contender.view) }
    };
    frames.into_iter().zip(chosen).map(view_of).collect()
}
