//! The state of the DINOv2 model, and fetching it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::problem::Problem;
use crate::library::MethodName;
use crate::model;
use crate::progress::Progress;

#[derive(Default)]
pub(super) struct Download {
    is_running: AtomicBool,
    is_cancelled: AtomicBool,
    bytes: [AtomicUsize; 2],
    failure: parking_lot::Mutex<Option<String>>,
}

impl Progress for Download {
    fn begin(&self, _: &str, steps: usize) {
        self.bytes[1].store(steps, Ordering::Relaxed);
    }

    fn advance(&self, steps: usize) {
        self.bytes[0].fetch_add(steps, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ModelState {
    InUse,
    Loading,
    Fetching,
    NotInstalled,
    Off,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ModelStatus {
    name: &'static str,
    state: ModelState,
    hint: Option<&'static str>,
    /// From 0 to 1, while it is being fetched.
    progress: Option<f32>,
    /// Why the last fetch failed.
    reason: Option<String>,
}

impl App {
    pub(super) fn has_model(&self) -> bool {
        self.station.library.borrow().as_ref().is_some_and(|library| library.method().has_slow_part())
    }

    pub(super) fn model_status(&self) -> ModelStatus {
        let (recipe, download) = (&self.station.recipe, &self.download);
        let state = match () {
            () if self.has_model() => ModelState::InUse,
            () if recipe.uses_model() => ModelState::Loading,
            () if download.is_running.load(Ordering::SeqCst) => ModelState::Fetching,
            () if recipe.name != MethodName::Fused || !recipe.model.enabled => ModelState::Off,
            () => ModelState::NotInstalled,
        };
        let [done, all] = download.bytes.each_ref().map(|bytes| bytes.load(Ordering::Relaxed) as f32);
        ModelStatus {
            name: model::NAME,
            hint: matches!(state, ModelState::NotInstalled).then_some(
                "`whatsit model fetch` gets it (88 MB); it makes categories and look-alikes surer",
            ),
            progress: matches!(state, ModelState::Fetching).then_some(done / all.max(1.0)),
            reason: download.failure.lock().clone().filter(|_| matches!(state, ModelState::NotInstalled)),
            state,
        }
    }
}

/// Start to download the model. `status` shows the progress
#[utoipa::path(post, path = "/model/fetch", tag = "daemon", responses((status = ACCEPTED, body = ModelStatus)))]
pub(super) async fn fetch_model(State(app): State<App>) -> Result<(StatusCode, Json<ModelStatus>), Problem> {
    if !app.station.recipe.model.is_installed() && !app.download.is_running.swap(true, Ordering::SeqCst) {
        let (download, settings) = (app.download.clone(), app.station.recipe.model.clone());
        download.bytes[0].store(0, Ordering::Relaxed);
        download.is_cancelled.store(false, Ordering::SeqCst);
        std::thread::spawn(move || {
            let outcome = settings.download(&*download);
            *download.failure.lock() = outcome.err().map(|error| error.to_string());
            download.is_running.store(false, Ordering::SeqCst);
        });
    }
    Ok((StatusCode::ACCEPTED, Json(app.model_status())))
}

/// Cancel the download
#[utoipa::path(post, path = "/model/cancel", tag = "daemon", responses((status = NO_CONTENT)))]
pub(super) async fn cancel_fetch(State(app): State<App>) -> StatusCode {
    app.download.is_cancelled.store(true, Ordering::SeqCst);
    StatusCode::NO_CONTENT
}
