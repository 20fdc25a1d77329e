//! What Prometheus is told.

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use super::App;
use crate::pipeline::CameraState;

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "daemon", responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
pub(super) async fn get_metrics(State(App { station, .. }): State<App>) -> impl IntoResponse {
    let (mut registry, health) = (Registry::with_prefix("whatsit"), station.camera_health.lock().clone());
    for (name, help, count) in [
        ("frames_processed", "Frames that went through the whole loop", station.frames_processed()),
        ("frames_dropped", "Frames that a newer one overtook", station.frames_dropped()),
        ("camera_frames_lost", "Frames that the camera took and that never arrived", health.frames_lost),
        ("camera_restarts", "Starts of the camera's driver after a failure", health.restarts),
        ("panics", "Requests and jobs that ended in a panic", station.panics()),
    ] {
        registry.register(name, help, ConstCounter::new(count));
    }
    let is_streaming = *station.camera.borrow() == CameraState::Streaming;
    let tracks = station.live.borrow().as_ref().map_or(0, |live| live.scene.objects.len());
    for (name, help, value) in [
        ("camera_streaming", "1 while frames come", usize::from(is_streaming)),
        ("objects", "Taught objects", station.object_count()),
        ("tracks", "Things in view", tracks),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    station.metrics.register(&mut registry);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any write");
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
