//! The library: objects, their views, and the trash.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::App;
use super::body::Body;
use super::images::{self, Binary};
use super::page::{Page, Paging};
use super::problem::Problem;
use crate::library::{Advice, Edit, Error, Removed, Summary, ViewKey};
use crate::name::Name;

#[derive(Deserialize, IntoParams)]
pub(super) struct Search {
    /// Only those whose name or category has this in it, in any letter case.
    search: Option<String>,
    /// `name`, or `category` for by category and then by name.
    order: Option<Order>,
}

#[derive(Deserialize, ToSchema, PartialEq)]
#[schema(as = ObjectOrder)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order {
    Name,
    Category,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Objects {
    objects: Vec<Summary>,
    #[serde(flatten)]
    page: Page,
}

/// List the taught objects
#[utoipa::path(get, path = "/objects", tag = "library", params(Paging, Search), responses((status = OK, body = Objects)))]
pub(super) async fn list_objects(
    State(app): State<App>,
    Query(paging): Query<Paging>,
    Query(Search { search, order }): Query<Search>,
) -> Result<Json<Objects>, Problem> {
    let most = paging.limit.map_or(Ok(usize::MAX), |_| paging.limit())?;
    app.blocking(move |app| {
        let mut objects = app.station.store.objects()?;
        if let Some(search) =
            search.and_then(|text| text.parse::<Name>().ok()).map(|text| text.as_str().to_lowercase())
        {
            objects.retain(|object| {
                object
                    .category
                    .iter()
                    .chain([&object.name])
                    .any(|text| text.as_str().to_lowercase().contains(&search))
            });
        }
        if order == Some(Order::Category) {
            objects.sort_by_cached_key(|object| {
                (
                    object.category.is_none(),
                    object.category.as_ref().map(|name| (name.as_str().to_lowercase(), name.clone())),
                )
            });
        }
        let (objects, page) = paging.take(objects.iter(), most);
        Ok(Json(Objects { objects: objects.iter().map(|object| object.summary()).collect(), page }))
    })
    .await
}

/// One object
#[utoipa::path(get, path = "/objects/{id}", tag = "library", responses((status = OK, body = Summary)))]
pub(super) async fn get_object(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Summary>, Problem> {
    app.blocking(move |app| Ok(Json(app.station.store.object(id)?.summary()))).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ObjectPatch {
    name: Option<Name>,
    /// Null takes the category away; leaving the key out keeps it.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Name>)]
    category: Option<Option<Name>>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Name>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// Rename or recategorise an object
#[utoipa::path(patch, path = "/objects/{id}", tag = "library", request_body = ObjectPatch, responses((status = OK, body = Summary)))]
pub(super) async fn edit_object(
    State(app): State<App>,
    Path(id): Path<Uuid>,
    Body(ObjectPatch { name, category }): Body<ObjectPatch>,
) -> Result<Json<Summary>, Problem> {
    app.changing(move |store| Ok(Json(store.edit(id, Edit { name, category })?.summary()))).await
}

/// An empty reply that says how to undo a removal.
fn removed(grave: &std::path::Path) -> impl IntoResponse + use<> {
    let id = grave.file_name().unwrap_or_default().to_string_lossy();
    (StatusCode::NO_CONTENT, [(header::LOCATION, format!("/api/v1/trash/{id}"))])
}

/// Move an object to the trash
#[utoipa::path(delete, path = "/objects/{id}", tag = "library", responses((status = NO_CONTENT, headers(("Location" = String, description = "Its place in the trash")))))]
pub(super) async fn remove_object(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<impl IntoResponse, Problem> {
    app.changing(move |store| Ok(removed(&store.remove(id)?))).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Merge {
    /// The object that stays.
    into: Uuid,
}

/// Give an object's views to another, and remove it
#[utoipa::path(post, path = "/objects/{id}/merge", tag = "library", request_body = Merge, responses((status = OK, body = Summary)))]
pub(super) async fn merge_object(
    State(app): State<App>,
    Path(id): Path<Uuid>,
    Body(Merge { into }): Body<Merge>,
) -> Result<Json<Summary>, Problem> {
    app.changing(move |store| Ok(Json(store.merge(id, into)?.summary()))).await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Views {
    /// Their keys, in the order in which they were taught.
    #[schema(value_type = Vec<String>)]
    views: Vec<ViewKey>,
    #[serde(flatten)]
    page: Page,
}

/// List an object's views
#[utoipa::path(get, path = "/objects/{id}/views", tag = "library", params(Paging), responses((status = OK, body = Views)))]
pub(super) async fn list_views(
    State(app): State<App>,
    Path(id): Path<Uuid>,
    Query(paging): Query<Paging>,
) -> Result<Json<Views>, Problem> {
    app.blocking(move |app| {
        paging
            .cut(app.station.store.object(id)?.views.iter().copied())
            .map(|(views, page)| Json(Views { views, page }))
    })
    .await
}

/// A view, with all but the object transparent
#[utoipa::path(get, path = "/objects/{id}/views/{key}", tag = "library", params(("id" = Uuid, Path), ("key" = String, Path)), responses((status = OK, body = Binary, content_type = "image/png")))]
pub(super) async fn get_view(
    State(app): State<App>,
    Path((id, key)): Path<(Uuid, ViewKey)>,
) -> Result<impl IntoResponse, Problem> {
    app.blocking(move |app| {
        let store = &app.station.store;
        store
            .object(id)?
            .views
            .contains(&key)
            .then_some(())
            .ok_or_else(|| Error::NoSuchView(key.to_string()))?;
        // A key names its content for good.
        Ok(([(header::CACHE_CONTROL, "private, max-age=86400")], images::cutout(&store.read_view(id, key)?)))
    })
    .await
}

/// Move a view to the trash. With its last view, the object goes too
#[utoipa::path(delete, path = "/objects/{id}/views/{key}", tag = "library", params(("id" = Uuid, Path), ("key" = String, Path)),
    responses((status = NO_CONTENT, headers(("Location" = String, description = "Its place in the trash")))))]
pub(super) async fn remove_view(
    State(app): State<App>,
    Path((id, key)): Path<(Uuid, ViewKey)>,
) -> Result<impl IntoResponse, Problem> {
    app.changing(move |store| Ok(removed(&store.remove_views(id, &[key])?))).await
}

/// Whether more views of an object would help
#[utoipa::path(get, path = "/objects/{id}/advice", tag = "library", responses((status = OK, body = Advice)))]
pub(super) async fn get_advice(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Advice>, Problem> {
    app.computing(move |app| Ok(Json(app.station.store.advice(&*app.station.store.object(id)?)))).await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Confusion {
    object: Summary,
    lookalikes: Vec<Summary>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Confusions {
    confusions: Vec<Confusion>,
    #[serde(flatten)]
    page: Page,
}

/// The objects that are easily confused
///
/// A page covers `limit` objects of the library, and lists those of them that have look-alikes.
#[utoipa::path(get, path = "/confusions", tag = "library", params(Paging), responses((status = OK, body = Confusions)))]
pub(super) async fn list_confusions(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Confusions>, Problem> {
    let library = app.library().await?;
    app.computing(move |app| {
        let (objects, page) = paging.cut(library.objects().iter())?;
        let confusions = objects.par_iter().filter_map(|object| {
            let lookalikes: Vec<Summary> = library
                .lookalikes(&app.station.store, object.id)
                .iter()
                .map(|other| other.summary())
                .collect();
            (!lookalikes.is_empty()).then(|| Confusion { object: object.summary(), lookalikes })
        });
        Ok(Json(Confusions { confusions: confusions.collect(), page }))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Trash {
    trash: Vec<Removed>,
    #[serde(flatten)]
    page: Page,
}

/// List what has been removed, newest first
#[utoipa::path(get, path = "/trash", tag = "library", params(Paging), responses((status = OK, body = Trash)))]
pub(super) async fn list_trash(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Trash>, Problem> {
    app.blocking(move |app| {
        paging.cut(app.station.store.trash().into_iter()).map(|(trash, page)| Json(Trash { trash, page }))
    })
    .await
}

/// Undo a removal
#[utoipa::path(post, path = "/trash/{id}/restore", tag = "library", responses((status = OK, body = Summary)))]
pub(super) async fn restore(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<Summary>, Problem> {
    app.changing(move |store| Ok(Json(store.restore(&id)?.summary()))).await
}
