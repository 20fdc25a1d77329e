//! How the daemon is doing.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::model::ModelStatus;
use super::problem::Problem;
use crate::library::MethodName;
use crate::pipeline::CameraState;
use crate::simd;

#[derive(Serialize, ToSchema)]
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
    model: ModelStatus,
    /// Null unless the config has a `[fleet]` table.
    fleet: Option<crate::fleet::Status>,
    has_background: bool,
    /// Whether callers have to sign in.
    needs_token: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = CameraStatus)]
struct Camera {
    source: String,
    /// `starting`, `streaming` or `blind`.
    state: &'static str,
    reason: Option<String>,
    #[serde(flatten)]
    health: crate::camera::Health,
}

#[derive(Serialize, ToSchema)]
#[schema(as = LibraryStatus)]
struct Library {
    /// `ready`, `learning` or `failed`.
    state: &'static str,
    reason: Option<String>,
    method: MethodName,
    objects: usize,
    categories: usize,
}

/// The state of the camera, the turntable, the library and the model
#[utoipa::path(get, path = "/status", tag = "daemon", responses((status = OK, body = Status)))]
pub(super) async fn get_status(State(app): State<App>) -> Json<Status> {
    let station = &app.station;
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
    let reason = station.library_error.lock().clone();
    let is_current = *station.generation.borrow() == Some(station.store.generation())
        && station.has_model() == recipe.uses_model();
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
        model: app.model_status(),
        fleet: app.fleet.as_ref().map(|fleet| fleet.status()),
        needs_token: app.guard.needs_token(),
        has_background: station.segmenter.load().has_background(),
    })
}

/// Whether the frame loop runs
///
/// A blind camera does not count: restarting the daemon would not help it.
#[utoipa::path(get, path = "/healthz", tag = "daemon", security(), responses((status = OK, body = String, content_type = "text/plain")))]
pub(super) async fn get_health(State(app): State<App>) -> Result<&'static str, Problem> {
    match () {
        () if app.station.is_stopping() => Err(Problem::unavailable("the daemon is stopping")),
        () if app.station.is_stalled() => Err(Problem::unavailable("the frame loop has stalled")),
        () => Ok("ok\n"),
    }
}
