//! The state of the DINOv2 model, and fetching it.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use crate::library::MethodName;
use crate::model;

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
    pub(super) fn model_status(&self) -> ModelStatus {
        let (recipe, download) = (&self.station.recipe, &self.download);
        let state = match () {
            () if self.station.has_model() => ModelState::InUse,
            () if recipe.uses_model() => ModelState::Loading,
            () if download.is_running() => ModelState::Fetching,
            () if recipe.name != MethodName::Fused || !recipe.model.enabled => ModelState::Off,
            () => ModelState::NotInstalled,
        };
        ModelStatus {
            name: model::NAME,
            hint: matches!(state, ModelState::NotInstalled).then_some(
                "`whatsit model fetch` gets it (88 MB); it makes categories and look-alikes surer",
            ),
            progress: matches!(state, ModelState::Fetching).then_some(download.share_done()),
            reason: download.failure().filter(|_| matches!(state, ModelState::NotInstalled)),
            state,
        }
    }
}

/// Start to download the model. `status` shows the progress
#[utoipa::path(post, path = "/model/fetch", tag = "daemon", responses((status = ACCEPTED, body = ModelStatus)))]
pub(super) async fn fetch_model(State(app): State<App>) -> (StatusCode, Json<ModelStatus>) {
    if !app.station.recipe.model.is_installed() {
        app.download.start(&app.station);
    }
    (StatusCode::ACCEPTED, Json(app.model_status()))
}

/// Cancel the download
#[utoipa::path(post, path = "/model/cancel", tag = "daemon", responses((status = NO_CONTENT)))]
pub(super) async fn cancel_fetch(State(app): State<App>) -> StatusCode {
    app.download.cancel();
    StatusCode::NO_CONTENT
}
