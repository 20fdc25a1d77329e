//! What Prometheus is told.

use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{CameraState, Scene, Station};

type Label = [(&'static str, &'static str); 1];

pub(super) struct Metrics {
    stage_seconds: Family<Label, Histogram, fn() -> Histogram>,
    latency_seconds: Histogram,
    queue_depths: Family<Label, Gauge>,
}

fn histogram() -> Histogram {
    Histogram::new(exponential_buckets(1.0 / 3840.0, 2.0, 13))
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            stage_seconds: Family::new_with_constructor(histogram),
            latency_seconds: histogram(),
            queue_depths: Family::default(),
        }
    }

    pub fn observe(&self, scene: &Scene) {
        let timing = scene.timing_ms;
        for (stage, ms) in [
            ("segment", timing.segment),
            ("describe", timing.describe),
            ("match", timing.matching),
            ("track", timing.track.unwrap_or(0.0)),
        ] {
            self.stage_seconds.get_or_create(&[("stage", stage)]).observe(f64::from(ms) / 1000.0);
        }
        self.latency_seconds.observe(scene.time.elapsed().unwrap_or_default().as_secs_f64());
    }

    pub fn set_depth(&self, queue: &'static str, frames: usize) {
        self.queue_depths.get_or_create(&[("queue", queue)]).set(frames as i64);
    }
}

impl Station {
    /// In the OpenMetrics text format.
    pub fn metrics_text(&self) -> String {
        let (mut registry, health) = (Registry::with_prefix("whatsit"), self.camera_health.lock().clone());
        for (name, help, count) in [
            ("frames_processed", "Frames that went through the whole loop", self.frames_processed()),
            ("frames_dropped", "Frames that a newer one overtook", self.frames_dropped()),
            ("camera_frames_lost", "Frames that the camera took and that never arrived", health.frames_lost),
            ("camera_restarts", "Starts of the camera's driver after a failure", health.restarts),
            ("panics", "Requests and jobs that ended in a panic", self.panics()),
        ] {
            registry.register(name, help, ConstCounter::new(count));
        }
        for (name, help, value) in [
            (
                "camera_streaming",
                "1 while frames come",
                usize::from(*self.camera.borrow() == CameraState::Streaming),
            ),
            (
                "objects",
                "Taught objects",
                self.library.borrow().as_ref().map_or(0, |library| library.objects().len()),
            ),
            (
                "tracks",
                "Things in view",
                self.live.borrow().as_ref().map_or(0, |live| live.scene.objects.len()),
            ),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        registry.register(
            "stage_seconds",
            "Time that a frame spends in each stage",
            self.metrics.stage_seconds.clone(),
        );
        registry.register(
            "frame_latency_seconds",
            "From a frame's capture to its scene and events",
            self.metrics.latency_seconds.clone(),
        );
        registry.register(
            "queue_depth",
            "Frames that wait before each stage",
            self.metrics.queue_depths.clone(),
        );
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any write");
        text
    }
}
