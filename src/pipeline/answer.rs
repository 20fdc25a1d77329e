//! The answer for one frame or view, on its own.

use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use crate::frame::{Frame, OrientedBox, Rect, View};
use crate::library::Library;
use crate::methods::Identity;
use crate::segment::Segmenter;

/// Someone elsewhere who can tell better what a view is.
pub trait Assistant: Send + Sync {
    /// Whether it is worth asking now. The frame loop calls this, so it must not wait.
    fn is_available(&self) -> bool;

    /// `None` if no answer about just the objects of `library` came in time.
    fn identify(&self, view: &View, is_cut_off: bool, library: &Library) -> Option<Identity>;
}

/// What `classify` prints and `POST /api/v1/classify` returns.
#[derive(Clone, Debug, Default, Serialize, utoipa::ToSchema)]
pub struct Answer {
    /// The colour file.
    pub source: Option<String>,
    /// One for each thing that was found, whether or not it has a name.
    pub objects: Vec<Found>,
    /// Where the time went.
    pub timing_ms: Timing,
}

/// One object of an answer.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Found {
    /// What it is taken for.
    #[serde(flatten)]
    pub identity: Identity,
    /// x, y, width and height.
    #[schema(value_type = [usize; 4])]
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
#[derive(Clone, Copy, Debug, Default, Serialize, utoipa::ToSchema)]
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

/// Splits wall time into consecutive parts.
pub(super) struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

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
pub fn classify_frame(frame: &Frame, segmenter: &Segmenter, library: &Library) -> Answer {
    classify_frame_with(frame, segmenter, library, None)
}

/// [`classify_frame`], with an assistant's answers where it gives them.
pub fn classify_frame_with(
    frame: &Frame,
    segmenter: &Segmenter,
    library: &Library,
    assistant: Option<&dyn Assistant>,
) -> Answer {
    let watch = Stopwatch::start();
    let segmentation = segmenter.clone().segment(frame);
    let views = segmentation.views(frame);
    let subjects = views.iter().zip(&segmentation.segments);
    answer(
        subjects
            .map(|(view, segment)| Subject { view, bounds: Some(segment.bounds), cut_off: segment.cut_off })
            .collect(),
        library,
        assistant,
        watch,
    )
}

/// Recognises the object of a view.
pub fn classify_view(view: &View, library: &Library) -> Answer {
    let watch = Stopwatch::start();
    answer(
        vec![Subject { view, bounds: OrientedBox::around(&view.sample_points(1500)), cut_off: false }],
        library,
        None,
        watch,
    )
}

fn answer(
    subjects: Vec<Subject>,
    library: &Library,
    assistant: Option<&dyn Assistant>,
    mut watch: Stopwatch,
) -> Answer {
    let segment = watch.lap_ms();
    let describe = |subject: &Subject| {
        (!library.objects().is_empty()).then(|| library.method().describe(subject.view))?
    };
    let descriptors: Vec<_> = subjects.par_iter().map(describe).collect();
    let describe = watch.lap_ms();
    let objects = subjects.par_iter().zip(&descriptors).map(|(subject, descriptor)| {
        let theirs = assistant
            .filter(|assistant| assistant.is_available())
            .and_then(|assistant| assistant.identify(subject.view, subject.cut_off, library));
        Found::new(
            theirs.unwrap_or_else(|| library.identify(descriptor.as_deref(), subject.cut_off)),
            subject.view.bbox_px(),
            subject.bounds.as_ref(),
        )
    });
    let objects = objects.collect();
    Answer {
        source: None,
        objects,
        timing_ms: Timing { segment, describe, matching: watch.lap_ms(), track: None },
    }
}
