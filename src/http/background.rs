use axum::extract::State;
use axum::http::StatusCode;

use super::App;
use super::problem::Problem;
use crate::segment::Background;

/// Declares what the camera sees now to be background.
pub(super) async fn put(State(app): State<App>) -> Result<StatusCode, Problem> {
    let first = app.live(|_| true).await?.scene.frame;
    // The frames that go into it were all taken after the request.
    app.live(|live| live.scene.frame >= first + 7).await?;
    set(&app, |app| Background::of(app.station.recent_frames().iter().map(|frame| &**frame))).await
}

pub(super) async fn delete(State(app): State<App>) -> Result<StatusCode, Problem> {
    set(&app, |_| None).await
}

async fn set(app: &App, background: fn(&App) -> Option<Background>) -> Result<StatusCode, Problem> {
    app.blocking(move |app| Ok(app.station.store.set_background(background(app).as_ref())?)).await?;
    app.catch_up(15).await;
    Ok(StatusCode::NO_CONTENT)
}
