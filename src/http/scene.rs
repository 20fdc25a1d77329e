use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;

use super::problem::Problem;
use super::{App, stopped};
use crate::pipeline::{CameraState, Live, Scene};

const LONGEST_WAIT: Duration = Duration::from_secs(30);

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

pub(super) fn parse_time(text: &str) -> Result<SystemTime, Problem> {
    let from_seconds =
        || SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(text.parse().ok()?).ok()?);
    // A plus sign that was not escaped arrives as a space.
    let from_date =
        || text.parse::<jiff::Timestamp>().or_else(|_| text.replace(' ', "+").parse()).ok()?.try_into().ok();
    (text == "now").then(SystemTime::now).or_else(from_seconds).or_else(from_date).ok_or_else(|| {
        Problem::bad_request(format!(
            "{text:?} is not a time; give a scene's time, any RFC 3339 time, Unix seconds or \"now\""
        ))
    })
}

impl App {
    /// The latest frame that `is_wanted`, waiting for one if need be. A blind camera is an error at once.
    pub(super) async fn live(&self, is_wanted: impl Fn(&Live) -> bool) -> Result<Arc<Live>, Problem> {
        self.library().await?;
        let (mut live, mut camera) = (self.station.live.subscribe(), self.station.camera.subscribe());
        let blindness = async {
            match camera.wait_for(|state| matches!(state, CameraState::Blind(_))).await.as_deref() {
                Ok(CameraState::Blind(reason)) => format!("the camera is blind: {reason}"),
                _ => "the camera is blind".into(),
            }
        };
        let arrival =
            async { live.wait_for(|live| live.as_deref().is_some_and(&is_wanted)).await.ok()?.clone() };
        tokio::select! {
            biased;
            reason = blindness => Err(Problem::unavailable(reason)),
            Some(live) = arrival => Ok(live),
            () = stopped(self.station.clone()) => Err(Problem::unavailable("the daemon is stopping")),
            () = tokio::time::sleep(LONGEST_WAIT) => {
                Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, format!("no such scene came within {} seconds", LONGEST_WAIT.as_secs())))
            }
        }
    }
}
