//! What the frame loop measures for Prometheus.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::Scene;

type Label = [(&'static str, &'static str); 1];

pub(crate) struct Metrics {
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

    pub fn register(&self, registry: &mut Registry) {
        registry.register(
            "stage_seconds",
            "Time that a frame spends in each stage",
            self.stage_seconds.clone(),
        );
        registry.register(
            "frame_latency_seconds",
            "From a frame's capture to its scene and events",
            self.latency_seconds.clone(),
        );
        registry.register("queue_depth", "Frames that wait before each stage", self.queue_depths.clone());
    }
}
