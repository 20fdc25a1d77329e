//! What is on the table now.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::App;
use super::problem::Problem;
use super::time::parse_time;
use crate::pipeline::{Live, Scene};

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    /// Wait for a settled scene that was captured after this time: RFC 3339, Unix seconds or `now`.
    after: Option<String>,
}

/// What is on the table now
///
/// A blind camera is a 503, never an empty table.
#[utoipa::path(get, path = "/scene", tag = "scene", params(Parameters), responses((status = OK, body = Scene)))]
pub(super) async fn get_scene(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<Json<Scene>, Problem> {
    let after = parameters.after.as_deref().map(parse_time).transpose()?;
    let is_wanted = |live: &Live| after.is_none_or(|after| live.scene.settled && live.scene.time > after);
    Ok(Json(app.live(is_wanted).await?.scene.clone()))
}
