//! The other stations, and what was changed on two at once.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Serialize;
use uuid::Uuid;

use super::App;
use super::page::{Page, Paging};
use super::problem::Problem;
use crate::fleet::{Clash, Member};

#[derive(Serialize, utoipa::ToSchema)]
pub(super) struct Stations {
    /// Empty while the station is offline, or in no fleet.
    stations: Vec<Member>,
    clashes: Vec<Clash>,
    #[serde(flatten)]
    page: Page,
}

/// List the fleet's stations and workers, and its clashes
#[utoipa::path(get, path = "/fleet", tag = "fleet", params(Paging), responses((status = OK, body = Stations)))]
pub(super) async fn get_fleet(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Stations>, Problem> {
    app.blocking(move |app| {
        let (members, clashes) =
            app.fleet.as_ref().map(|fleet| (fleet.members(), fleet.clashes())).unwrap_or_default();
        paging.cut(members.into_iter()).map(|(stations, page)| Json(Stations { stations, clashes, page }))
    })
    .await
}

/// Take an object's clash off every station's list
#[utoipa::path(delete, path = "/fleet/clashes/{object}", tag = "fleet", responses((status = NO_CONTENT)))]
pub(super) async fn dismiss_clash(
    State(app): State<App>,
    Path(object): Path<Uuid>,
) -> Result<StatusCode, Problem> {
    let is_dismissed = app.fleet.is_some_and(|fleet| fleet.dismiss(object));
    is_dismissed
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| Problem::not_found(format!("the object {object} has no clash")))
}
