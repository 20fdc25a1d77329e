//! The events, as a stream.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt};

use super::App;
use super::problem::Problem;

/// Objects that appear, change their label and disappear
///
/// A client reads from the shared log at its own pace, so a slow one holds no memory and delays nobody.
#[utoipa::path(get, path = "/events", tag = "scene", params(("Last-Event-ID" = Option<u64>, Header, description = "Resume after this event")),
    responses((status = OK, description = "Server-sent events; the data of each is an `Event`", body = String, content_type = "text/event-stream")))]
pub(super) async fn stream_events(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Sse<impl Stream<Item = Result<Event, axum::Error>>>, Problem> {
    let permit = app.stream_permit()?;
    let log = app.station.events.subscribe();
    let latest = log.borrow().last_id();
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.trim().parse::<u64>().ok());
    let events = futures_util::stream::unfold(
        (log, resumed.unwrap_or(latest).min(latest), permit),
        async |(mut log, seen, permit)| {
            let event = log.wait_for(|log| log.after(seen).is_some()).await.ok()?.after(seen)?;
            Some((
                Event::default().id(event.id.to_string()).event(event.kind.name()).json_data(&event),
                (log, event.id, permit),
            ))
        },
    );
    // The comment tells the client at once that it is connected.
    let greeting = futures_util::stream::iter([Ok(Event::default().comment("connected"))]);
    Ok(Sse::new(greeting.chain(events).take_until(app.station.stopped())).keep_alive(KeepAlive::default()))
}
