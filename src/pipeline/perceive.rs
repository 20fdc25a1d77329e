//! The threads that feed the core: one steps it through the frames, and one answers its requests.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};

use super::watch::Numbered;
use super::{Live, Station, Timing, background_pool};
use crate::library::Library;
use crate::perceive::{Cut, Perceiver, Reply, Request};
use crate::segment::Segmenter;

/// What a frame may spend on describing and matching.
const NAMING_BUDGET_MS: f32 = 12.0;
/// What it may spend on that and on segmenting, of the 33 ms that it has at 30 frames a second.
const FRAME_BUDGET_MS: f32 = 28.0;

/// With the library that an assistant has to answer from.
pub(super) type Errand = (Request, Arc<Library>);

pub(super) fn run(
    station: &Station,
    frames: &Receiver<Numbered>,
    errands: &Sender<Errand>,
    replies: &Receiver<Reply>,
) {
    let mut segmenter = station.segmenter.load_full();
    let mut perceiver = Perceiver::new(Segmenter::clone(&segmenter));
    perceiver.robot = station.robot;
    let (mut costs, mut last_number) = (Costs { segment_ms: 0.0, track_ms: 1.0 }, 0);
    for Numbered { number, frame } in frames {
        station.metrics.set_depth("segment", frames.len());
        let library = station.library.borrow().clone();
        if let Some(library) = library {
            if !Arc::ptr_eq(&segmenter, &station.segmenter.load()) {
                segmenter = station.segmenter.load_full();
                perceiver.set_segmenter(Segmenter::clone(&segmenter));
            }
            perceiver.has_assistant = station.assistant().is_some();
            perceiver.most_described = costs.affordable_tracks();
            perceiver.skip(number - last_number - 1);
            last_number = number;
            replies.try_iter().for_each(|reply| perceiver.accept(reply));

            let (scene, events) = perceiver.step(&frame, library.recogniser());

            costs.note(&scene.timing_ms, perceiver.described());
            if let Some(request) = perceiver.take_request() {
                // One is out at a time, so there is room. It fails only when the daemon is stopping.
                let _ = errands.send((request, library));
            }
            events.into_iter().for_each(|event| station.events.publish(event));
            let Cut { segmentation, views } = perceiver.cut().expect("a frame has been through").clone();
            station.publish(Live { scene, frame, segmentation, views });
        }
        station.pulse.lock().frame_waiting_since = None;
    }
}

/// Runs the model, or asks the assistant, at a low priority.
pub(super) fn answer_requests(station: &Station, errands: &Receiver<Errand>, replies: &Sender<Reply>) {
    let pool = background_pool("model", 10);
    for (request, library) in errands {
        let reply = pool.install(|| {
            request.answer(&|view, is_cut_off| station.assistant()?.identify(view, is_cut_off, &library))
        });
        if replies.send(reply).is_err() {
            return;
        }
    }
}

/// What the work has lately taken on this machine, so that a crowded table does not cost frames.
struct Costs {
    segment_ms: f32,
    /// Of describing and matching one track.
    track_ms: f32,
}

impl Costs {
    fn affordable_tracks(&self) -> usize {
        (NAMING_BUDGET_MS.min(FRAME_BUDGET_MS - self.segment_ms) / self.track_ms) as usize
    }

    fn note(&mut self, timing: &Timing, described: usize) {
        const WEIGHT_OF_LATEST: f32 = 0.2;
        self.segment_ms += WEIGHT_OF_LATEST * (timing.segment - self.segment_ms);
        if described > 0 {
            let track_ms = (timing.describe + timing.matching) / described as f32;
            self.track_ms += WEIGHT_OF_LATEST * (track_ms - self.track_ms);
        }
    }
}
