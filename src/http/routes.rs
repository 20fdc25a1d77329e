//! Every route. The OpenAPI description is made from this same list.

use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::{Router, middleware};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{
    App, captures, dashboard, events, fleet, guard, metrics, model, naming, objects, packs, panics, picture,
    problem, recordings, review, scene, sightings, status, tracks, turntable, upload, workspace,
};

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(problem::Document, crate::pipeline::Event, objects::Order)))]
struct Description;

fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(status::get_status))
        .routes(routes!(guard::sign_in, guard::sign_out))
        .routes(routes!(model::fetch_model))
        .routes(routes!(model::cancel_fetch))
        .routes(routes!(get_description))
        .routes(routes!(scene::get_scene))
        .routes(routes!(events::stream_events))
        .routes(routes!(picture::get_picture))
        .routes(routes!(picture::get_snapshot))
        .routes(routes!(picture::stream_pictures))
        .routes(routes!(upload::classify))
        .routes(routes!(upload::push))
        .routes(routes!(tracks::get_track))
        .routes(routes!(tracks::get_mask))
        .routes(routes!(tracks::get_cutout))
        .routes(routes!(tracks::get_cloud))
        .routes(routes!(tracks::teach_track))
        .routes(routes!(workspace::set_background, workspace::clear_background))
        .routes(routes!(workspace::get_workspace, workspace::set_workspace, workspace::clear_workspace))
        .routes(routes!(naming::get_naming, naming::set_naming))
        .routes(routes!(objects::list_objects))
        .routes(routes!(objects::get_object, objects::edit_object, objects::remove_object))
        .routes(routes!(objects::merge_object))
        .routes(routes!(objects::list_views))
        .routes(routes!(objects::get_view, objects::remove_view))
        .routes(routes!(objects::get_advice))
        .routes(routes!(objects::list_confusions))
        .routes(routes!(objects::list_trash))
        .routes(routes!(objects::restore))
        .routes(routes!(packs::export_object))
        .routes(routes!(packs::import_object))
        .routes(routes!(fleet::get_fleet))
        .routes(routes!(fleet::dismiss_clash))
        .routes(routes!(review::list_review))
        .routes(routes!(review::dismiss_group))
        .routes(routes!(review::teach_group))
        .routes(routes!(review::get_item, review::dismiss_item))
        .routes(routes!(sightings::list_sightings))
        .routes(routes!(sightings::export_sightings))
        .routes(routes!(captures::list_captures, captures::start_capture))
        .routes(routes!(captures::preview_capture))
        .routes(routes!(captures::keep_empty_platter))
        .routes(routes!(captures::get_capture))
        .routes(routes!(captures::steer_capture))
        .routes(routes!(captures::get_capture_view))
        .routes(routes!(recordings::stream_frames))
        .routes(routes!(recordings::list_recordings, recordings::start_recording))
        .routes(routes!(recordings::get_recording, recordings::delete_recording))
        .routes(routes!(recordings::cancel_recording))
        .routes(routes!(turntable::get_turntable))
        .routes(routes!(turntable::move_turntable))
        .routes(routes!(turntable::stop_turntable))
        .routes(routes!(turntable::confirm_turn))
        .routes(routes!(turntable::calibrate_turntable))
}

/// The routes that need the token, those that do not, and the description of both.
fn parts() -> (Router<App>, Router<App>, OpenApi) {
    let base = OpenApiRouter::with_openapi(<Description as utoipa::OpenApi>::openapi());
    let (guarded, mut description) =
        base.nest("/api/v1", api()).routes(routes!(metrics::get_metrics)).split_for_parts();
    let (open, rest) = OpenApiRouter::new().routes(routes!(status::get_health)).split_for_parts();
    description.merge(rest);

    let failure = ResponseBuilder::new()
        .description("What went wrong")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for item in description.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete]
            .into_iter()
            .flatten()
        {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    description.security =
        Some(vec![SecurityRequirement::default(), SecurityRequirement::new("token", [""; 0])]);
    (guarded, open.merge(dashboard::routes()), description)
}

/// This description
#[utoipa::path(get, path = "/openapi.json", tag = "daemon", responses((status = OK, body = Object)))]
async fn get_description() -> impl axum::response::IntoResponse {
    static TEXT: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| parts().2.to_json().expect("the description has only string keys"));
    ([(header::CONTENT_TYPE, "application/json")], TEXT.as_str())
}

pub(super) fn router(app: App) -> Router {
    let (guarded, open, _) = parts();
    open.merge(
        guarded
            .fallback(async || axum::http::StatusCode::NOT_FOUND)
            .layer(middleware::from_fn_with_state(app.guard.clone(), guard::require_token)),
    )
    .layer(DefaultBodyLimit::max(upload::MAX_BYTES))
    .layer(middleware::from_fn_with_state(app.station.clone(), panics::contain_request))
    .layer(middleware::map_response(problem::for_every_error))
    .layer(app.guard.cors())
    .layer(middleware::from_fn_with_state(app.guard.clone(), guard::require_own_site))
    .layer(middleware::map_response(guard::add_headers))
    .with_state(app)
}
