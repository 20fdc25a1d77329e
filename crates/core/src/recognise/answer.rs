//! The answer for one frame or view, on its own.

use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use super::Recogniser;
use crate::frame::{Frame, LabelImage, OrientedBox, Rect, View};
use crate::methods::Identity;
use crate::segment::Segmenter;

/// Says what a view is, given whether it is cut off, or leaves that to the recogniser with `None`.
pub type SecondOpinion<'a> = &'a (dyn Fn(&View, bool) -> Option<Identity> + Sync);

/// What `classify` prints and `POST /api/v1/classify` returns.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Answer {
    /// The colour file.
    pub source: Option<String>,
    /// False if nothing to stand on was found, so that objects may have gone unseen. A view of one object has none.
    pub surface_found: bool,
    /// One for each thing that was found, whether or not it has a name.
    pub objects: Vec<Found>,
    /// Where the time went.
    pub timing_ms: Timing,
    /// As large as the frame or the view. Value n marks the n-th of `objects`, and 0 the rest.
    #[serde(skip)]
    pub labels: LabelImage,
}

/// One object of an answer.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Found {
    /// What it is taken for.
    #[serde(flatten)]
    pub identity: Identity,
    /// x, y, width and height.
    #[cfg_attr(feature = "openapi", schema(value_type = [usize; 4]))]
    pub bbox_px: Rect,
    /// The centre of the oriented box, in the camera's frame. `None` if the object has no depth.
    pub position_m: Option<[f32; 3]>,
    /// The sides of that box, longest first.
    pub size_m: Option<[f32; 3]>,
}

impl Found {
    /// Lengths are rounded to a tenth of a millimetre.
    pub fn new(identity: Identity, bbox_px: Rect, bounds: Option<&OrientedBox>) -> Self {
        let to_tenth_mm = |metres: [f32; 3]| metres.map(|length| (length * 1e4).round() / 1e4);
        let (position_m, size_m) =
            bounds.map(|bounds| (to_tenth_mm(bounds.centre_m.into()), to_tenth_mm(bounds.size_m))).unzip();
        Self { identity, bbox_px, position_m, size_m }
    }
}

/// Wall time in milliseconds. The parts add up to all work on a frame after decoding.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Timing {
    /// Finding the table, and cutting the objects out.
    pub segment: f32,
    /// Making their descriptors.
    pub describe: f32,
    /// Scoring those against the library.
    #[serde(rename = "match")]
    pub matching: f32,
    /// Following the objects from frame to frame. Only live.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<f32>,
}

/// Splits wall time into consecutive parts. It is only reported: no decision rests on it.
pub(crate) struct Stopwatch(Instant);

impl Stopwatch {
    /// The first part begins.
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Ends a part, and says how long it took.
    pub fn lap_ms(&mut self) -> f32 {
        let start = std::mem::replace(&mut self.0, Instant::now());
        (self.0 - start).as_micros() as f32 / 1000.0
    }
}

/// A view, with what is known of its place.
struct Subject<'a> {
    view: &'a View,
    bounds: Option<OrientedBox>,
    cut_off: bool,
}

/// Recognises every object in a frame. Nothing is remembered from one frame to the next.
pub fn classify_frame(frame: &Frame, segmenter: &Segmenter, recogniser: &Recogniser) -> Answer {
    classify_frame_asking(frame, segmenter, recogniser, &|_, _| None)
}

/// [`classify_frame`], with another's answers where that gives them.
pub fn classify_frame_asking(
    frame: &Frame,
    segmenter: &Segmenter,
    recogniser: &Recogniser,
    second_opinion: SecondOpinion,
) -> Answer {
    let watch = Stopwatch::start();
    let segmentation = segmenter.clone().segment(frame);
    let views = segmentation.views(frame);
    let subjects: Vec<Subject> = (views.iter().zip(&segmentation.segments))
        .map(|(view, segment)| Subject { view, bounds: Some(segment.bounds), cut_off: segment.cut_off })
        .collect();
    let (objects, timing_ms) = identify_all(&subjects, recogniser, second_opinion, watch);
    let surface_found = segmentation.surface.is_some();
    Answer { source: None, surface_found, objects, timing_ms, labels: segmentation.labels }
}

/// Recognises the object of a view.
pub fn classify_view(view: &View, recogniser: &Recogniser) -> Answer {
    let watch = Stopwatch::start();
    let subject = Subject { view, bounds: OrientedBox::around(&view.sample_points(1500)), cut_off: false };
    let (objects, timing_ms) = identify_all(&[subject], recogniser, &|_, _| None, watch);
    let labels = view.mask().map(|&is_object| u16::from(is_object));
    Answer { source: None, surface_found: false, objects, timing_ms, labels }
}

/// `watch` has run since before the subjects were cut out.
fn identify_all(
    subjects: &[Subject],
    recogniser: &Recogniser,
    second_opinion: SecondOpinion,
    mut watch: Stopwatch,
) -> (Vec<Found>, Timing) {
    let segment = watch.lap_ms();
    let descriptor_of = |subject: &Subject| {
        if recogniser.labels().is_empty() { None } else { recogniser.method().describe(subject.view) }
    };
    let descriptors: Vec<_> = subjects.par_iter().map(descriptor_of).collect();
    let describe = watch.lap_ms();
    let objects = subjects.par_iter().zip(&descriptors).map(|(subject, descriptor)| {
        let identity = second_opinion(subject.view, subject.cut_off)
            .unwrap_or_else(|| recogniser.identify(descriptor.as_deref(), subject.cut_off));
        Found::new(identity, subject.view.bbox_px(), subject.bounds.as_ref())
    });
    (objects.collect(), Timing { segment, describe, matching: watch.lap_ms(), track: None })
}
