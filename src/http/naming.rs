//! How sure a name has to be, and which objects can be there.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;

use super::App;
use super::body::Body;
use super::problem::Problem;
use crate::library::Library;
use crate::recognise::Naming;

/// The tracks take this many frames to be voted on anew.
const FRAMES_TO_FOLLOW: u64 = 3;

/// What is asked of names
#[utoipa::path(get, path = "/naming", tag = "scene", responses((status = OK, body = Naming)))]
pub(super) async fn get_naming(State(app): State<App>) -> Json<Naming> {
    Json(app.station.naming())
}

/// Set how sure a name has to be, and which objects can be there, until the daemon stops
#[utoipa::path(put, path = "/naming", tag = "scene", request_body = Naming, responses((status = OK, body = Naming)))]
pub(super) async fn set_naming(
    State(app): State<App>,
    Body(naming): Body<Naming>,
) -> Result<Json<Naming>, Problem> {
    app.check_naming(&naming).await?;
    app.station.set_naming(naming.clone());
    let mut library = app.station.library.subscribe();
    let is_applied =
        |library: &Option<Arc<Library>>| library.as_ref().is_some_and(|it| *it.naming() == naming);
    let _ = tokio::time::timeout(Duration::from_secs(3), library.wait_for(is_applied)).await;
    app.catch_up(FRAMES_TO_FOLLOW).await;
    Ok(Json(naming))
}

impl App {
    async fn check_naming(&self, naming: &Naming) -> Result<(), Problem> {
        let (naming, library) = (naming.clone(), self.library().await?);
        self.blocking(move |app| {
            naming.check(&**library.method(), &app.station.store.labels()?).map_err(Problem::bad_request)
        })
        .await
    }

    /// The library for one request, whose `min_confidence` and `among` come before the daemon's own.
    pub(super) async fn library_for(&self, query: &[(String, String)]) -> Result<Arc<Library>, Problem> {
        let mut asked = Naming::default();
        for (key, value) in query {
            match key.as_str() {
                "min_confidence" => asked.min_confidence = Some(value.parse().map_err(Problem::bad_request)?),
                "among" => asked.among.push(value.parse().map_err(Problem::bad_request)?),
                _ => {
                    let help = "there are min_confidence and among";
                    return Err(Problem::bad_request(format!("the parameter {key:?} is unknown; {help}")));
                }
            }
        }
        if !query.is_empty() {
            self.check_naming(&asked).await?;
        }
        let (naming, library) = (asked.or(self.station.naming()), self.library().await?);
        Ok(if *library.naming() == naming { library } else { Arc::new(library.with_naming(naming)) })
    }
}
