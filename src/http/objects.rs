use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer, Serialize};
use uuid::Uuid;

use super::App;
use super::body::Body;
use super::problem::Problem;
use crate::library::{Edit, Summary};
use crate::name::Name;

#[derive(Serialize)]
pub(super) struct List {
    objects: Vec<Summary>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    name: Option<Name>,
    /// Null takes the category away; leaving the key out keeps it.
    #[serde(default, deserialize_with = "present")]
    category: Option<Option<Name>>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Name>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

pub(super) async fn list(State(app): State<App>) -> Result<Json<List>, Problem> {
    app.blocking(|app| {
        Ok(Json(List {
            objects: app.station.store.objects()?.iter().map(|object| object.summary()).collect(),
        }))
    })
    .await
}

pub(super) async fn get(State(app): State<App>, Path(id): Path<Uuid>) -> Result<Json<Summary>, Problem> {
    app.blocking(move |app| Ok(Json(app.station.store.object(id)?.summary()))).await
}

pub(super) async fn patch(
    State(app): State<App>,
    Path(id): Path<Uuid>,
    Body(Patch { name, category }): Body<Patch>,
) -> Result<Json<Summary>, Problem> {
    let object = app.blocking(move |app| Ok(app.station.store.edit(id, Edit { name, category })?)).await?;
    app.catch_up(3).await;
    Ok(Json(object.summary()))
}

pub(super) async fn delete(State(app): State<App>, Path(id): Path<Uuid>) -> Result<StatusCode, Problem> {
    app.blocking(move |app| Ok(app.station.store.remove(id)?)).await?;
    app.catch_up(3).await;
    Ok(StatusCode::NO_CONTENT)
}
