//! The camera's thread.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TrySendError};

use super::{CameraState, Station};
use crate::camera::{Blind, Camera};
use crate::frame::Frame;

/// A camera that has been silent for this long is blind.
const SILENCE: Duration = Duration::from_secs(3);

pub(super) struct Numbered {
    pub number: u64,
    pub frame: Arc<Frame>,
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
