//! What became of each true object of a frame, and what each found one is.

use std::path::PathBuf;

use serde::Serialize;
use whatsit_core::frame::{Mask, Rect};
use whatsit_core::methods::Identity;
use whatsit_core::name::Name;
use whatsit_core::recognise::Answer;

use super::pairing::pair_up;
use super::{Known, LabelledFrame, Role};

/// A segment with less than this share of an object's pixels only brushes it.
const LEAST_SHARE_HELD: f32 = 0.25;

/// How one thing came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It was found, and has its name.
    Right,
    /// It was found, is not taught, and has no name.
    Refused,
    /// It was found and is taught, but has no name.
    Unnamed,
    /// It was found, and has another's name.
    Misnamed,
    /// Next to nothing of it is in any segment.
    Missed,
    /// It is in several pieces.
    Split,
    /// It shares a segment with another object.
    Merged,
    /// It has one segment, whose box is too large or too small.
    Misshapen,
    /// A segment that pairs with no object.
    Scrap,
}

impl Verdict {
    /// Each, with its name and its meaning.
    pub const ALL: [(Self, &str, &str); 9] = [
        (Self::Right, "right", "found, and named right"),
        (Self::Refused, "refused", "found, not taught, and rightly without a name"),
        (Self::Unnamed, "unnamed", "found and taught, but without a name"),
        (Self::Misnamed, "misnamed", "found, and given another's name"),
        (Self::Missed, "missed", "next to nothing of it is in any segment"),
        (Self::Split, "split", "in several pieces, none of which fits"),
        (Self::Merged, "merged", "in one segment with another object"),
        (Self::Misshapen, "misshapen", "in one segment, whose box is too large or too small"),
        (Self::Scrap, "scrap", "a segment that pairs with no object"),
    ];

    /// As it is in JSON.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// A true object with its answer, or either on its own.
#[derive(Clone, Debug, Serialize)]
pub struct Case {
    /// How it came out.
    pub verdict: Verdict,
    /// The name that is right. `None` for a scrap.
    pub truth: Option<Name>,
    /// `None` for a scrap.
    #[serde(skip)]
    pub role: Option<Role>,
    /// Its place among the answer's objects, counted from 1. `None` if it was not found.
    pub segment: Option<u16>,
    /// The segment's box or, without one, the object's.
    pub bbox_px: Option<Rect>,
    /// What the segment was taken for.
    pub answer: Option<Identity>,
}

impl Case {
    /// The name that was given.
    pub fn name(&self) -> Option<&Name> {
        self.answer.as_ref()?.name.as_ref()
    }

    /// The first candidate, named or not.
    pub fn first(&self) -> Option<&Name> {
        Some(&self.answer.as_ref()?.candidates.first()?.name)
    }
}

/// A frame's answer, held against the truth.
#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    /// The name of its scene's folder.
    pub scene: String,
    /// Its number in the scene.
    pub image: u64,
    /// The colour file.
    #[serde(skip)]
    pub source: PathBuf,
    /// As in the answer.
    pub surface_found: bool,
    /// One for each true object, in their order, and then the scraps.
    pub cases: Vec<Case>,
}

impl Judged {
    /// `objects` and `masks` have an entry for each thing that the frame shows.
    pub(super) fn new(frame: &LabelledFrame, objects: &[&Known], masks: &[Mask], answer: &Answer) -> Self {
        let true_boxes: Vec<Option<Rect>> = masks.iter().map(Mask::bounds).collect();
        let found_boxes: Vec<Rect> = answer.objects.iter().map(|found| found.bbox_px).collect();
        let partners = pair_up(&true_boxes, &found_boxes);
        let overlaps = Overlaps::new(masks, answer);
        let scrap = |found: usize| Case {
            verdict: Verdict::Scrap,
            truth: None,
            role: None,
            segment: Some(found as u16 + 1),
            bbox_px: Some(found_boxes[found]),
            answer: Some(answer.objects[found].identity.clone()),
        };
        let case = |(index, object): (usize, &&Known)| {
            let (truth, role) = (Some(object.taught_name().clone()), Some(object.role));
            let Some(found) = partners[index] else {
                let (verdict, bbox_px) = (overlaps.why_not_found(index), true_boxes[index]);
                return Case { verdict, truth, role, segment: None, bbox_px, answer: None };
            };
            let is_taught = object.role == Role::Taught;
            let verdict = match &answer.objects[found].identity.name {
                Some(name) if is_taught && name == object.taught_name() => Verdict::Right,
                Some(_) => Verdict::Misnamed,
                None if is_taught => Verdict::Unnamed,
                None => Verdict::Refused,
            };
            Case { verdict, truth, role, ..scrap(found) }
        };
        let scraps = (0..found_boxes.len()).filter(|&found| !partners.contains(&Some(found))).map(scrap);
        Self {
            scene: frame.scene.clone(),
            image: frame.image,
            source: frame.files.rgb.clone(),
            surface_found: answer.surface_found,
            cases: objects.iter().enumerate().map(case).chain(scraps).collect(),
        }
    }

    /// The file that its picture is written to.
    pub fn picture_name(&self) -> String {
        format!("{}-{:06}.png", self.scene, self.image)
    }
}

/// How the true objects' pixels are spread over the segments.
struct Overlaps {
    /// For each object, its pixels in each segment.
    shared_px: Vec<Vec<usize>>,
    object_px: Vec<usize>,
    segment_px: Vec<usize>,
}

impl Overlaps {
    fn new(masks: &[Mask], answer: &Answer) -> Self {
        let count = |labels: &mut dyn Iterator<Item = u16>| {
            let mut counts = vec![0; answer.objects.len()];
            labels.filter(|&label| label > 0).for_each(|label| counts[usize::from(label) - 1] += 1);
            counts
        };
        Self {
            shared_px: masks
                .iter()
                .map(|mask| count(&mut mask.set_pixels().map(|at| answer.labels[at])))
                .collect(),
            object_px: masks.iter().map(Mask::count).collect(),
            segment_px: count(&mut answer.labels.pixels().iter().copied()),
        }
    }

    fn holds(&self, segment: usize, object: usize) -> bool {
        self.shared_px[object][segment] as f32 > LEAST_SHARE_HELD * self.object_px[object] as f32
    }

    fn why_not_found(&self, object: usize) -> Verdict {
        let segments = 0..self.segment_px.len();
        let holders: Vec<usize> = segments.clone().filter(|&segment| self.holds(segment, object)).collect();
        let holds_another = |&segment: &usize| {
            (0..self.object_px.len()).any(|other| other != object && self.holds(segment, other))
        };
        let pieces =
            segments.filter(|&segment| 2 * self.shared_px[object][segment] > self.segment_px[segment]);
        if holders.iter().any(holds_another) {
            Verdict::Merged
        } else if pieces.count() > 1 {
            Verdict::Split
        } else if holders.is_empty() {
            Verdict::Missed
        } else {
            Verdict::Misshapen
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_that_is_not_found_is_missed_split_merged_or_misshapen() {
        // Five objects of 100 pixels. The third and the fourth share a segment, which brushes the first.
        let overlaps = Overlaps {
            shared_px: vec![
                vec![0, 0, 10, 0],
                vec![40, 45, 0, 0],
                vec![0, 0, 95, 0],
                vec![0, 0, 90, 0],
                vec![0, 0, 0, 35],
            ],
            object_px: vec![100; 5],
            segment_px: vec![42, 50, 210, 35],
        };
        let verdicts = [0, 1, 2, 3, 4].map(|object| overlaps.why_not_found(object).name());
        assert_eq!(verdicts, ["missed", "split", "merged", "merged", "misshapen"]);
    }
}
