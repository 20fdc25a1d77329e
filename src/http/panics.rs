//! A panic in a request fails that request, is counted, and ends nothing else.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::FutureExt;

use super::problem::Problem;
use crate::pipeline::Station;

/// [`Station::contain`] for a future.
pub(super) async fn contain<T>(station: &Station, work: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(work).catch_unwind().await.inspect_err(|_| station.count_panic()).ok()
}

pub(super) async fn contain_request(
    State(station): State<Arc<Station>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    contain(&station, next.run(request)).await.ok_or_else(Problem::panicked)
}

#[cfg(test)]
mod tests {
    use axum::{Router, middleware, routing};
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;

    use super::*;
    use crate::camera::Pushed;
    use crate::library::Store;

    #[tokio::test]
    async fn a_handler_that_panics_gives_a_problem_and_is_counted() {
        async fn fail() {
            panic!("as this test wants")
        }
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let station = Station::new(store, Default::default(), Default::default(), &Pushed::default(), None);
        let router: Router = Router::new()
            .route("/", routing::get(fail))
            .layer(middleware::from_fn_with_state(station.clone(), contain_request));
        let reply =
            TowerToHyperService::new(router).call(Request::new(axum::body::Body::empty())).await.unwrap();
        assert_eq!(reply.headers()["content-type"], "application/problem+json");
        assert_eq!((reply.status().as_u16(), station.panics(), station.is_stopping()), (500, 1, false));
    }
}
