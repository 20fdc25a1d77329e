use axum::Json;
use axum::extract::State;
use serde::Serialize;

use super::App;
use super::problem::Problem;
use crate::library::MethodName;
use crate::pipeline::CameraState;
use crate::{model, simd};

#[derive(Serialize)]
pub(super) struct Status {
    version: &'static str,
    uptime_secs: u64,
    instruction_set: &'static str,
    frames_processed: u64,
    frames_dropped: u64,
    frames_per_second: f32,
    camera: Camera,
    turntable: Option<crate::turntable::Status>,
    library: Library,
    model: Model,
    has_background: bool,
}

#[derive(Serialize)]
struct Camera {
    source: String,
    /// `starting`, `streaming` or `blind`.
    state: &'static str,
    reason: Option<String>,
    #[serde(flatten)]
    health: crate::camera::Health,
}

#[derive(Serialize)]
struct Library {
    /// `ready`, `learning` or `failed`.
    state: &'static str,
    reason: Option<String>,
    method: MethodName,
    objects: usize,
    categories: usize,
}

#[derive(Serialize)]
struct Model {
    name: &'static str,
    /// `in_use`, `loading`, `not_installed` or `off`.
    state: &'static str,
    hint: Option<&'static str>,
}

pub(super) async fn get(State(App { station, .. }): State<App>) -> Json<Status> {
    let (state, reason) = match station.camera.borrow().clone() {
        CameraState::Starting => ("starting", None),
        CameraState::Streaming => ("streaming", None),
        CameraState::Blind(reason) => ("blind", Some(reason)),
    };
    let camera = Camera {
        source: station.camera_name.clone(),
        state,
        reason,
        health: station.camera_health.lock().clone(),
    };

    let (recipe, snapshot) = (&station.recipe, station.library.borrow().clone());
    let has_model = snapshot.as_ref().is_some_and(|library| library.method().has_slow_part());
    let (state, hint) = match () {
        () if has_model => ("in_use", None),
        () if recipe.uses_model() => ("loading", None),
        () if recipe.name != MethodName::Fused || !recipe.model.enabled => ("off", None),
        () => (
            "not_installed",
            Some("`whatsit model fetch` gets it (88 MB); it makes categories and look-alikes surer"),
        ),
    };
    let model = Model { name: model::NAME, state, hint };

    let reason = station.library_error.lock().clone();
    let is_current =
        *station.generation.borrow() == Some(station.store.generation()) && has_model == recipe.uses_model();
    let library = Library {
        state: if reason.is_some() {
            "failed"
        } else if is_current {
            "ready"
        } else {
            "learning"
        },
        reason,
        method: recipe.name,
        objects: snapshot.as_ref().map_or(0, |library| library.objects().len()),
        categories: snapshot.as_ref().map_or(0, |library| library.categories().len()),
    };
    Json(Status {
        version: env!("CARGO_PKG_VERSION"),
        uptime_secs: station.started.elapsed().as_secs(),
        instruction_set: simd::name(),
        frames_processed: station.frames_processed(),
        frames_dropped: station.frames_dropped(),
        frames_per_second: station.frame_rate(),
        camera,
        turntable: station.turntable.as_ref().map(|drive| drive.status()),
        library,
        model,
        has_background: station.segmenter.load().has_background(),
    })
}

/// A blind camera does not count: restarting the daemon would not help it.
pub(super) async fn health(State(app): State<App>) -> Result<&'static str, Problem> {
    match () {
        () if app.station.is_stopping() => Err(Problem::unavailable("the daemon is stopping")),
        () if app.station.is_stalled() => Err(Problem::unavailable("the frame loop has stalled")),
        () => Ok("ok\n"),
    }
}
