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
use crate::recognise::Naming;

const SUBJECT: &str = "classify";
/// A worker answers only if it has the same objects and method, or it would call a new object a stranger.
/// It has the library's fingerprint and, after a space, the method's version. A worker of 0.2 compares the whole of it,
/// and so refuses, as it should: it has other descriptors, and knows nothing of [`NAMING`].
const LIBRARY: &str = "Whatsit-Library";
/// What the station asks of names, as JSON.
const NAMING: &str = "Whatsit-Naming";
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

    /// False if the server would refuse a message with so many bytes, beside the short headers.
    fn fits(&self, bytes: usize) -> bool {
        self.link.client().map_or(true, |client| bytes + 1024 < client.server_info().max_payload)
    }

    /// Notes whether a worker has answered.
    fn ask(&self, library: &Library, payload: Vec<u8>, is_cut_off: bool) -> Option<Reply> {
        let naming = serde_json::json!(library.naming()).to_string();
        if !self.fits(payload.len() + naming.len()) {
            return None;
        }
        let mut headers = HeaderMap::new();
        headers.insert(LIBRARY, format!("{} {}", library.fingerprint(), library.method().version()));
        headers.insert(NAMING, naming);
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
        .filter(|library| header(LIBRARY).is_none_or(|theirs| is_alike(theirs, library)));
    let library = library.context("the worker's library or method is another")?;
    if request.payload.is_empty() {
        return Ok(Reply::Ready);
    }
    let view = StoredView::from_bytes(&request.payload)?.decode()?;
    let naming: Naming = header(NAMING).map(serde_json::from_str).transpose()?.unwrap_or_default();
    let descriptor = library.method().describe(&view);
    Ok(Reply::Identity(
        library.narrowed(&naming).identify(descriptor.as_deref(), header(CUT_OFF) == Some("true")),
    ))
}

/// Whether `library` can answer for a station that has sent this as [`LIBRARY`].
fn is_alike(theirs: &str, library: &Library) -> bool {
    let method = library.method();
    match theirs.split_once(' ') {
        Some((fingerprint, version)) => {
            fingerprint == library.fingerprint() && (version == method.version() || method.reads(version))
        }
        // A station of 0.2 names no version. It takes any answer about its own objects.
        None => theirs == library.fingerprint(),
    }
}
