//! One thing on the table: its shape for a robot, and teaching it by pointing.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::body::Body;
use super::images::{self, Binary};
use super::problem::Problem;
use crate::formats::{ply, png};
use crate::frame::View;
use crate::library::{Summary, Taught};
use crate::name::Name;
use crate::pipeline::{Live, Tracked, Unseen, camera_from_table};
use crate::pose::Pose;

const VIEWS_A_LESSON: usize = 4;
const BETWEEN_VIEWS: Duration = Duration::from_millis(80);
const LONGEST_WAIT_FOR_A_VIEW: Duration = Duration::from_millis(200);

impl From<Unseen> for Problem {
    fn from(unseen: Unseen) -> Self {
        match unseen {
            Unseen::NoSuchTrack(_) => Self::not_found(unseen),
            _ => Self::conflict(unseen),
        }
    }
}

/// One object of the scene
#[utoipa::path(get, path = "/tracks/{track}", tag = "scene", responses((status = OK, body = Tracked)))]
pub(super) async fn get_track(
    State(app): State<App>,
    Path(track): Path<u64>,
) -> Result<Json<Tracked>, Problem> {
    Ok(Json(app.live(|_| true).await?.tracked(track)?.clone()))
}

/// An object's mask, as large as the frame
#[utoipa::path(get, path = "/tracks/{track}/mask", tag = "scene", responses((status = OK, body = Binary, content_type = "image/png")))]
pub(super) async fn get_mask(
    State(app): State<App>,
    Path(track): Path<u64>,
) -> Result<impl IntoResponse, Problem> {
    let live = app.live(|_| true).await?;
    let label = live.segment(track)?.label;
    app.blocking(move |_| {
        Ok(images::png(png::encode_mask(&live.segmentation.labels.map(|&pixel| pixel == label))))
    })
    .await
}

/// An object's picture, with all else transparent
#[utoipa::path(get, path = "/tracks/{track}/picture", tag = "scene", responses((status = OK, body = Binary, content_type = "image/png")))]
pub(super) async fn get_cutout(
    State(app): State<App>,
    Path(track): Path<u64>,
) -> Result<impl IntoResponse, Problem> {
    let live = app.live(|_| true).await?;
    app.blocking(move |_| Ok(images::cutout(&live.view(track)?))).await
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Space {
    #[default]
    Camera,
    Table,
    Robot,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct CloudParameters {
    /// The frame that the points are in.
    #[serde(default)]
    #[param(inline)]
    frame: Space,
}

/// An object's coloured points as PLY, in metres
#[utoipa::path(get, path = "/tracks/{track}/cloud", tag = "scene", params(CloudParameters), responses((status = OK, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn get_cloud(
    State(app): State<App>,
    Path(track): Path<u64>,
    Query(CloudParameters { frame }): Query<CloudParameters>,
) -> Result<impl IntoResponse, Problem> {
    let live = app.live(|_| true).await?;
    let space_from_camera = match frame {
        Space::Camera => Pose::identity(),
        Space::Table => camera_from_table(
            &live.segmentation.surface.ok_or_else(|| Problem::conflict("no table is in view"))?.table,
        )
        .inverse(),
        Space::Robot => {
            app.station
                .robot
                .ok_or_else(|| {
                    Problem::conflict("the config has no [robot] table, which says where the camera is")
                })?
                .0
        }
    };
    app.blocking(move |_| {
        let view = live.view(track)?;
        let vertex = |(x, y)| {
            Some((
                space_from_camera.transform_point(&view.point(x, y)?.into()).coords,
                None,
                view.rgb()[(x, y)],
            ))
        };
        let cloud = ply::encode(&view.mask().set_pixels().filter_map(vertex).collect::<Vec<_>>(), &[]);
        Ok(([(header::CONTENT_DISPOSITION, format!("attachment; filename=\"track-{track}.ply\""))], cloud))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Lesson {
    /// A new name makes a new object.
    pub name: Name,
    pub category: Option<Name>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Learned {
    #[serde(flatten)]
    object: Summary,
    /// How many of the views were new.
    added: usize,
}

impl From<Taught> for Learned {
    fn from(Taught { object, added }: Taught) -> Self {
        Self { object: object.summary(), added }
    }
}

/// Teach, confirm or correct an object of the scene
///
/// A few views of it go to the object of this name. Those that it gave to another name before are taken back.
#[utoipa::path(post, path = "/tracks/{track}/teach", tag = "scene", request_body = Lesson, responses((status = OK, body = Learned)))]
pub(super) async fn teach_track(
    State(app): State<App>,
    Path(track): Path<u64>,
    Body(Lesson { name, category }): Body<Lesson>,
) -> Result<Json<Learned>, Problem> {
    let mut moments = vec![app.live(|_| true).await?];
    moments[0].tracked(track)?;
    for _ in 1..VIEWS_A_LESSON {
        tokio::time::sleep(BETWEEN_VIEWS).await;
        // In a still scene, several frames in a row have the same views.
        let is_fresh = |live: &Live| moments.iter().all(|old| !Arc::ptr_eq(&old.views, &live.views));
        let fresh = tokio::time::timeout(LONGEST_WAIT_FOR_A_VIEW, app.live(is_fresh)).await;
        moments.extend(fresh.ok().and_then(Result::ok));
    }
    let teacher = app.clone();
    app.changing(move |store| {
        let outcomes: Vec<Result<View, Unseen>> =
            moments.iter().map(|live| Live::clear_view(live, track)).collect();
        let views: Vec<View> = outcomes.iter().flatten().cloned().collect();
        if let (true, Err(unseen)) = (views.is_empty(), &outcomes[0]) {
            return Err((*unseen).into());
        }
        let taught = store.teach(&name, category.as_ref(), &views)?;
        teacher.lessons.take_back_and_note(&teacher.station, track, taught.object.id, &views)?;
        // What waited for review as this thing has its name now. Other things of its group may not be the same.
        let (station, group) = (&teacher.station, teacher.station.review_groups.lock().remove(&track));
        if let Some(group) =
            group.and_then(|group| station.history.group(group).ok()).filter(|group| group.items.len() <= 2)
        {
            station.history.dismiss(&group.items.iter().map(|item| item.id).collect::<Vec<_>>())?;
        }
        Ok(Json(taught.into()))
    })
    .await
}
