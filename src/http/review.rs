//! Strangers and doubtful sightings that wait for a name.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::images::{self, Binary};
use super::page::{Page, Paging};
use super::problem::Problem;
use super::tracks::{Learned, Lesson};
use crate::history::{Error, Group};

#[derive(Serialize, ToSchema)]
pub(super) struct Review {
    groups: Vec<Group>,
    #[serde(flatten)]
    page: Page,
}

/// List the groups of views that wait for a name
#[utoipa::path(get, path = "/review", tag = "review", params(Paging), responses((status = OK, body = Review)))]
pub(super) async fn list_review(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Review>, Problem> {
    app.blocking(move |app| {
        paging
            .cut(app.station.history.groups()?.into_iter())
            .map(|(groups, page)| Json(Review { groups, page }))
    })
    .await
}

impl App {
    fn items_of(&self, group: i64) -> Result<Vec<i64>, Error> {
        Ok(self.station.history.group(group)?.items.iter().rev().map(|item| item.id).collect())
    }
}

/// Teach a whole group under one name
#[utoipa::path(post, path = "/review/{group}/teach", tag = "review", request_body = Lesson, responses((status = OK, body = Learned)))]
pub(super) async fn teach_group(
    State(app): State<App>,
    Path(group): Path<i64>,
    Body(Lesson { name, category }): Body<Lesson>,
) -> Result<Json<Learned>, Problem> {
    let teacher = app.clone();
    app.changing(move |store| {
        let (history, items) = (&teacher.station.history, teacher.items_of(group)?);
        let views: Vec<_> = items.iter().map(|&item| history.item_view(item)).collect::<Result<_, _>>()?;
        let taught = store.teach(&name, category.as_ref(), &views)?;
        history.dismiss(&items)?;
        Ok(Json(taught.into()))
    })
    .await
}

/// Dismiss a group
#[utoipa::path(delete, path = "/review/{group}", tag = "review", responses((status = NO_CONTENT)))]
pub(super) async fn dismiss_group(
    State(app): State<App>,
    Path(group): Path<i64>,
) -> Result<StatusCode, Problem> {
    app.blocking(move |app| {
        Ok(app.station.history.dismiss(&app.items_of(group)?).map(|_| StatusCode::NO_CONTENT)?)
    })
    .await
}

/// One view of a group, with all but the object transparent
#[utoipa::path(get, path = "/review/items/{item}", tag = "review", responses((status = OK, body = Binary, content_type = "image/png")))]
pub(super) async fn get_item(
    State(app): State<App>,
    Path(item): Path<i64>,
) -> Result<impl IntoResponse, Problem> {
    app.blocking(move |app| Ok(images::cutout(&app.station.history.item_view(item)?))).await
}

/// Dismiss one view, such as one that does not belong to its group
#[utoipa::path(delete, path = "/review/items/{item}", tag = "review", responses((status = NO_CONTENT)))]
pub(super) async fn dismiss_item(
    State(app): State<App>,
    Path(item): Path<i64>,
) -> Result<StatusCode, Problem> {
    app.blocking(move |app| match app.station.history.dismiss(&[item])? {
        0 => Err(Error::NoSuchItem(item).into()),
        _ => Ok(StatusCode::NO_CONTENT),
    })
    .await
}
