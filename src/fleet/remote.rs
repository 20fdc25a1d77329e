//! Classification done elsewhere: a station sends a view, and one worker of the queue group answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use async_nats::{HeaderMap, Message};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::link::Link;
use super::{Fleet, rest};
use crate::frame::View;
use crate::library::{Library, StoredView};
use crate::methods::Identity;
use crate::pipeline::{Assistant, Station};

const SUBJECT: &str = "classify";
/// A worker answers only if it has the same objects and method, or it would call a new object a stranger.
const LIBRARY: &str = "Whatsit-Library";
const CUT_OFF: &str = "Whatsit-Cut-Off";
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// A worker says that it is busy rather than keep more than this many waiting.
const BACKLOG: usize = 16;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Identity(Identity),
    /// To a request without a view.
    Ready,
    Refused(String),
}

/// The workers, as a station sees them.
pub(super) struct Workers {
    link: Arc<Link>,
    are_there: AtomicBool,
}

impl Workers {
    pub fn new(link: &Arc<Link>) -> Self {
        Self { link: link.clone(), are_there: AtomicBool::new(false) }
    }

    /// Notes whether a worker has answered.
    fn ask(&self, library: &Library, payload: Vec<u8>, is_cut_off: bool) -> Option<Reply> {
        let mut headers = HeaderMap::new();
        headers.insert(LIBRARY, library.fingerprint());
        headers.insert(CUT_OFF, is_cut_off.to_string());
        let reply = self.link.client().ok().and_then(|client| {
            let request = client.request_with_headers(self.link.subject(SUBJECT), headers, payload.into());
            serde_json::from_slice(&self.link.within(LONGEST_WAIT, request)?.ok()?.payload).ok()
        });
        self.are_there.store(!matches!(reply, None | Some(Reply::Refused(_))), Ordering::Relaxed);
        reply
    }
}

impl Assistant for Workers {
    fn is_available(&self) -> bool {
        self.are_there.load(Ordering::Relaxed)
    }

    fn identify(&self, view: &View, is_cut_off: bool, library: &Library) -> Option<Identity> {
        let payload = StoredView::of(view).to_bytes();
        (payload.len() + 1024 < self.link.client().ok()?.server_info().max_payload).then_some(())?;
        let Reply::Identity(identity) = self.ask(library, payload, is_cut_off)? else { return None };
        library.could_give(&identity).then_some(identity)
    }
}

/// Looks for workers. A station that has the model needs none.
pub(super) fn probe(fleet: &Fleet, station: &Station) {
    while rest(station, Duration::from_millis(500)) {
        let library = station.library.borrow().clone();
        match library.filter(|library| !library.method().has_slow_part()) {
            Some(library) => _ = fleet.workers.ask(&library, Vec::new(), false),
            None => fleet.workers.are_there.store(false, Ordering::Relaxed),
        }
    }
}

/// Answers stations until it is stopped. The client subscribes again by itself after a lost connection.
pub(super) fn serve(fleet: &Fleet, station: &Station) {
    let link = &fleet.link;
    while rest(station, Duration::from_millis(100)) {
        let Ok(client) = link.client() else { continue };
        let Ok(requests) = link.wait(client.queue_subscribe(link.subject(SUBJECT), "workers".into())) else {
            continue;
        };
        tracing::info!("answering on {}", link.subject(SUBJECT));
        let mut batches = requests.ready_chunks(4096);
        while !station.is_stopping() {
            let Some(batch) = link.within(Duration::from_millis(100), batches.next()) else { continue };
            let Some(batch) = batch else { break };
            for (place, request) in batch.into_iter().enumerate() {
                let reply = if place < BACKLOG {
                    answer(station, &request)
                } else {
                    Err(anyhow::anyhow!("the worker is busy"))
                };
                let reply =
                    serde_json::json!(reply.unwrap_or_else(|error| Reply::Refused(error.to_string())))
                        .to_string();
                request
                    .reply
                    .into_iter()
                    .for_each(|subject| _ = link.wait(client.publish(subject, reply.clone().into())));
            }
        }
    }
}

fn answer(station: &Station, request: &Message) -> anyhow::Result<Reply> {
    let header = |name: &str| Some(request.headers.as_ref()?.get(name)?.as_str());
    let library = station
        .library
        .borrow()
        .clone()
        .filter(|library| header(LIBRARY).is_none_or(|theirs| theirs == library.fingerprint()));
    let library = library.context("the worker's library or method is another")?;
    if request.payload.is_empty() {
        return Ok(Reply::Ready);
    }
    let view = StoredView::from_bytes(&request.payload)?.decode()?;
    Ok(Reply::Identity(
        library.identify(library.method().describe(&view).as_deref(), header(CUT_OFF) == Some("true")),
    ))
}
