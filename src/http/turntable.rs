//! Moving, stopping and calibrating the turntable.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use super::App;
use super::body::Body;
use super::problem::Problem;
use crate::capture::{MotionError, Moved, calibrate as find_calibration, jog};
use crate::pipeline::Tap;
use crate::turntable::{Calibration, Cancel, Drive, Error, Status, Turner};

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    /// Anticlockwise, seen from above.
    degrees: f64,
}

impl From<MotionError> for Problem {
    fn from(error: MotionError) -> Self {
        let status = match &error {
            MotionError::Turntable(Error::TooFar) => StatusCode::BAD_REQUEST,
            MotionError::Turntable(Error::Busy | Error::Stopped | Error::FreeRunning)
            | MotionError::Calibration(_)
            | MotionError::NoObject(_) => StatusCode::CONFLICT,
            MotionError::Turntable(_) | MotionError::Blind(_) => StatusCode::SERVICE_UNAVAILABLE,
            MotionError::Restless => StatusCode::GATEWAY_TIMEOUT,
        };
        Self::new(status, error)
    }
}

impl App {
    fn drive(&self) -> Result<&Drive, Problem> {
        self.station.turntable.as_deref().ok_or_else(|| {
            Problem::not_found("the daemon has no turntable; --turntable or the config names one")
        })
    }

    /// The motor stops if the client hangs up or the daemon stops.
    async fn with_turner<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Turner, &mut Tap, Cancel) -> Result<T, MotionError> + Send + 'static,
    ) -> Result<T, Problem> {
        struct HangUp(Arc<AtomicBool>);
        impl Drop for HangUp {
            fn drop(&mut self) {
                self.0.store(true, Ordering::SeqCst);
            }
        }
        let hang_up = HangUp(Arc::default());
        let has_hung_up = hang_up.0.clone();
        self.blocking(move |app| {
            let cancel = || has_hung_up.load(Ordering::SeqCst) || app.station.is_stopping();
            Ok(app
                .drive()?
                .exclusively(&cancel, |turner, cancel| work(turner, &mut Tap::new(&app.station), cancel))?)
        })
        .await
    }
}

/// The turntable's state
#[utoipa::path(get, path = "/turntable", tag = "turntable", responses((status = OK, body = Status)))]
pub(super) async fn get_turntable(State(app): State<App>) -> Result<Json<Status>, Problem> {
    Ok(Json(app.drive()?.status()))
}

/// Turn the platter. It answers once the picture has settled, and hanging up stops the motor
#[utoipa::path(post, path = "/turntable/move", tag = "turntable", request_body = Move, responses((status = OK, body = Moved)))]
pub(super) async fn move_turntable(
    State(app): State<App>,
    Body(Move { degrees }): Body<Move>,
) -> Result<Json<Moved>, Problem> {
    app.with_turner(move |turner, camera, cancel| jog(turner, degrees, camera, cancel)).await.map(Json)
}

/// Stop the motor
#[utoipa::path(post, path = "/turntable/stop", tag = "turntable", responses((status = OK, body = Status)))]
pub(super) async fn stop_turntable(State(app): State<App>) -> Result<Json<Status>, Problem> {
    app.blocking(|app| Ok(app.drive()?.stop().map_err(MotionError::from)?)).await?;
    get_turntable(State(app)).await
}

/// Say that a manual platter has been turned
#[utoipa::path(post, path = "/turntable/confirm", tag = "turntable", responses((status = NO_CONTENT)))]
pub(super) async fn confirm_turn(State(app): State<App>) -> Result<StatusCode, Problem> {
    let is_confirmed = app.drive()?.confirm();
    is_confirmed
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| Problem::conflict("no move is waiting for a hand"))
}

/// Find the units for one revolution, and the direction
#[utoipa::path(post, path = "/turntable/calibrate", tag = "turntable", responses((status = OK, body = Calibration)))]
pub(super) async fn calibrate_turntable(State(app): State<App>) -> Result<Json<Calibration>, Problem> {
    let calibration =
        app.with_turner(|turner, camera, cancel| find_calibration(turner, camera, &(), cancel)).await?;
    app.blocking(move |app| {
        app.drive()?.set_measured(calibration);
        app.station.store.set_calibration(app.drive()?.status().kind, calibration)?;
        Ok(Json(calibration))
    })
    .await
}
