//! Objects as files.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::images::Binary;
use super::problem::Problem;
use super::{App, upload};
use crate::library::{Error, Imported, Pack, packed_methods};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Contents {
    /// False leaves the views out.
    views: Option<bool>,
}

/// Export an object as a pack
#[utoipa::path(get, path = "/objects/{id}/pack", tag = "library", params(Contents), responses((status = OK, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn export_object(
    State(app): State<App>,
    Path(id): Path<Uuid>,
    Query(Contents { views }): Query<Contents>,
) -> Result<impl IntoResponse, Problem> {
    let library = app.library().await?;
    app.computing(move |app| {
        let object = app.station.store.object(id)?;
        let methods = packed_methods(library.method(), &app.station.recipe);
        let pack = app.station.store.pack(&object, &methods, views.unwrap_or(true))?;
        Ok((
            [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}\"", object.pack_file_name()))],
            pack.to_bytes(),
        ))
    })
    .await
}

/// Import a pack
#[utoipa::path(post, path = "/objects/import", tag = "library", request_body(content = Binary, content_type = "application/octet-stream"), responses((status = OK, body = Imported)))]
pub(super) async fn import_object(
    State(app): State<App>,
    body: axum::body::Body,
) -> Result<Json<Imported>, Problem> {
    let (bytes, turn) = app
        .receive(async {
            axum::body::to_bytes(body, upload::MAX_BYTES).await.map_err(|_| upload::too_large())
        })
        .await?;
    app.changing(move |store| {
        let _turn = turn;
        Ok(Json(store.import(Pack::from_bytes(&bytes).map_err(Error::Pack)?)?))
    })
    .await
}
