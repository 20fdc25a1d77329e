//! The first two stages of the frame loop.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TrySendError};

use super::rest::{Cut, RestingSegmenter};
use super::{CameraState, Station};
use crate::camera::{Blind, Camera};
use crate::frame::Frame;
use crate::recognise::Stopwatch;
use crate::segment::Segmenter;

/// A camera that has been silent for this long is blind.
const SILENCE: Duration = Duration::from_secs(3);

pub(super) struct Numbered {
    pub number: u64,
    pub frame: Arc<Frame>,
}

pub(super) struct Segmented {
    pub number: u64,
    pub frame: Arc<Frame>,
    pub cut: Cut,
    pub segment_ms: f32,
}

/// When `frames` is full, its oldest frame is taken out through `overflow`: the newest frame wins.
pub(super) fn watch_camera(
    station: &Station,
    mut camera: Box<dyn Camera>,
    frames: &Sender<Numbered>,
    overflow: &Receiver<Numbered>,
) {
    let (mut number, mut last_frame) = (0, Instant::now());
    while !station.is_stopping() {
        let asked = Instant::now();
        camera.hold_exposure(station.exposure_holds.load(Ordering::SeqCst) > 0);
        *station.camera_health.lock() = camera.health();
        station.pulse.lock().camera_asked = asked;
        let outcome = camera.next_frame().map(|frame| frame.map(Arc::new));
        match outcome {
            Ok(Some(frame)) => {
                station.set_camera(CameraState::Streaming);
                station.pulse.lock().frame_waiting_since.get_or_insert_with(Instant::now);
                station.outlets.feed(&frame);
                (number, last_frame) = (number + 1, Instant::now());
                if let Err(TrySendError::Full(newest)) = frames.try_send(Numbered { number, frame }) {
                    station.frames_dropped.fetch_add(overflow.try_recv().is_ok().into(), Ordering::Relaxed);
                    let _ = frames.try_send(newest);
                }
            }
            Ok(None)
                if last_frame.elapsed() > SILENCE
                    && station.inlet.is_none()
                    && *station.camera.borrow() == CameraState::Streaming =>
            {
                station.set_camera(CameraState::Blind(format!(
                    "no frame has come for {} seconds",
                    SILENCE.as_secs()
                )));
            }
            Ok(None) => {}
            Err(Blind(reason)) => station.set_camera(CameraState::Blind(reason)),
        }
    }
}

pub(super) fn segment(station: &Station, frames: &Receiver<Numbered>, segmented: &Sender<Segmented>) {
    let mut template = station.segmenter.load_full();
    let mut segmenter = RestingSegmenter::new(Segmenter::clone(&template));
    for Numbered { number, frame } in frames {
        station.metrics.set_depth("segment", frames.len());
        if !Arc::ptr_eq(&template, &station.segmenter.load()) {
            template = station.segmenter.load_full();
            segmenter = RestingSegmenter::new(Segmenter::clone(&template));
        }
        let mut watch = Stopwatch::start();
        let is_content = station.live.borrow().as_ref().is_some_and(|live| {
            live.scene.settled && live.scene.objects.iter().all(|object| object.label.is_some())
        });
        let cut = segmenter.cut(&frame, is_content);
        if segmented.send(Segmented { number, frame, cut, segment_ms: watch.lap_ms() }).is_err() {
            return;
        }
    }
}
