//! What is not reported: the background, and all that is outside the workspace.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::problem::Problem;
use crate::pipeline::Station;
use crate::segment::{Background, Outline};

/// Tracks that have gone take this many frames to be dropped.
const FRAMES_TO_FORGET: u64 = 15;

/// Declare what the camera sees now to be background
#[utoipa::path(put, path = "/background", tag = "scene", responses((status = NO_CONTENT)))]
pub(super) async fn set_background(State(app): State<App>) -> Result<StatusCode, Problem> {
    let first = app.live(|_| true).await?.scene.frame;
    // The frames that go into it were all taken after the request.
    app.live(|live| live.scene.frame >= first + 7).await?;
    let frames = app.station.recent_frames();
    set(&app, move |station| {
        station.store.set_background(Background::of(frames.iter().map(|frame| &**frame)).as_ref())
    })
    .await
}

/// Forget the background
#[utoipa::path(delete, path = "/background", tag = "scene", responses((status = NO_CONTENT)))]
pub(super) async fn clear_background(State(app): State<App>) -> Result<StatusCode, Problem> {
    set(&app, |station| station.store.set_background(None)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Workspace {
    /// From 3 to 64 corners of a polygon in the picture. Empty if there is no workspace.
    corners_px: Vec<[f32; 2]>,
}

/// The workspace
#[utoipa::path(get, path = "/workspace", tag = "scene", responses((status = OK, body = Workspace)))]
pub(super) async fn get_workspace(State(app): State<App>) -> Result<Json<Workspace>, Problem> {
    app.blocking(|app| {
        Ok(Json(Workspace {
            corners_px: app.station.store.workspace()?.map(|outline| outline.corners_px).unwrap_or_default(),
        }))
    })
    .await
}

/// Report only the objects that stand inside a polygon of the picture
#[utoipa::path(put, path = "/workspace", tag = "scene", request_body = Workspace, responses((status = NO_CONTENT)))]
pub(super) async fn set_workspace(
    State(app): State<App>,
    Body(Workspace { corners_px }): Body<Workspace>,
) -> Result<StatusCode, Problem> {
    if !(3..=64).contains(&corners_px.len())
        || !corners_px.as_flattened().iter().all(|along| along.abs() < 1e5)
    {
        return Err(Problem::bad_request("corners_px has to hold from 3 to 64 pairs of pixel positions"));
    }
    let outline = Outline { corners_px, intrinsics: *app.live(|_| true).await?.frame.intrinsics() };
    set(&app, move |station| station.set_workspace(Some(&outline))).await
}

/// Report the whole table again
#[utoipa::path(delete, path = "/workspace", tag = "scene", responses((status = NO_CONTENT)))]
pub(super) async fn clear_workspace(State(app): State<App>) -> Result<StatusCode, Problem> {
    set(&app, |station| station.set_workspace(None)).await
}

async fn set(
    app: &App,
    change: impl FnOnce(&Station) -> Result<(), crate::library::Error> + Send + 'static,
) -> Result<StatusCode, Problem> {
    app.blocking(move |app| Ok(change(&app.station)?)).await?;
    app.catch_up(FRAMES_TO_FORGET).await;
    Ok(StatusCode::NO_CONTENT)
}
