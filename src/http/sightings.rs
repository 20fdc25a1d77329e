//! What was seen, and when.

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::page::Paging;
use super::problem::Problem;
use super::time::parse_time;
use crate::formats::spreadsheet::text_cell;
use crate::history::{Filter, Sighting};
use crate::name::Name;

const ROWS_A_CHUNK: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    /// An object's id, or the name that it had then.
    object: Option<Name>,
    category: Option<Name>,
    /// RFC 3339, Unix seconds or `now`.
    since: Option<String>,
    until: Option<String>,
    /// From 1 to 1000; 100 without it. The CSV has all.
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<i64>,
}

impl Parameters {
    fn filter(&self) -> Result<Filter, Problem> {
        let object = self.object.as_ref().and_then(|text| text.as_str().parse().ok());
        Ok(Filter {
            object,
            name: self.object.as_ref().filter(|_| object.is_none()).map(ToString::to_string),
            category: self.category.as_ref().map(ToString::to_string),
            since: self.since.as_deref().map(parse_time).transpose()?,
            until: self.until.as_deref().map(parse_time).transpose()?,
            before: self.cursor,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Sightings {
    sightings: Vec<Sighting>,
    /// The cursor of the next page. Null on the last.
    next: Option<i64>,
}

/// List what was seen, newest first
#[utoipa::path(get, path = "/sightings", tag = "history", params(Parameters), responses((status = OK, body = Sightings)))]
pub(super) async fn list_sightings(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<Json<Sightings>, Problem> {
    let (filter, limit) = (parameters.filter()?, Paging { limit: parameters.limit, cursor: None }.limit()?);
    let mut sightings =
        app.blocking(move |app| Ok(app.station.history.sightings(&filter, limit + 1)?)).await?;
    let next = (sightings.len() > limit).then(|| sightings[limit - 1].id);
    sightings.truncate(limit);
    Ok(Json(Sightings { sightings, next }))
}

/// All the sightings that match, as CSV
#[utoipa::path(get, path = "/sightings.csv", tag = "history", params(Parameters), responses((status = OK, body = String, content_type = "text/csv")))]
pub(super) async fn export_sightings(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, Problem> {
    // Without the byte-order mark, Excel takes UTF-8 for the machine's own encoding.
    let head = "\u{feff}first_seen,last_seen,name,category,confidence,reason,object,track,x_m,y_m,z_m\n";
    let chunks = futures_util::stream::try_unfold((app, parameters.filter()?), async |(app, filter)| {
        let chunk = app.blocking(move |app| {
            let rows = app.station.history.sightings(&filter, ROWS_A_CHUNK)?;
            Ok(rows
                .last()
                .map(|last| (csv(&rows), (app.clone(), Filter { before: Some(last.id), ..filter }))))
        });
        chunk.await.map_err(|problem| std::io::Error::other(problem.detail))
    });
    let rows = futures_util::stream::iter([Ok(Vec::from(head))]).chain(chunks);
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"sightings.csv\""),
    ];
    Ok((headers, Body::from_stream(rows)))
}

fn csv(sightings: &[Sighting]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for seen in sightings {
        let [first, last] = [seen.first_seen, seen.last_seen].map(humantime_serde::Serde::from);
        let [name, category] = [&seen.name, &seen.category].map(|text| text.as_deref().map(text_cell));
        let position_m = [0, 1, 2].map(|axis| seen.position_m.map(|position_m| position_m[axis]));
        let row =
            (first, last, name, category, seen.confidence, &seen.reason, seen.object, seen.track, position_m);
        writer.serialize(row).expect("memory takes any write");
    }
    writer.into_inner().expect("memory takes any write")
}
