//! The latest events, kept so that a client that was away can catch up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use tokio::sync::watch;

use super::Tracked;
use crate::perceive;
use crate::track::Change;

const KEPT: usize = 1024;

/// A track has appeared, changed or gone.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Event {
    /// One more than the previous event's.
    pub id: u64,
    /// What has happened to the track.
    pub kind: Change,
    /// The `frame` of the scene in which it happened.
    pub frame: u64,
    /// When the frame was captured.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub time: SystemTime,
    /// As it is now or, if it has gone, as it last was.
    pub object: Tracked,
}

/// The latest events.
pub struct Log {
    events: VecDeque<Arc<Event>>,
    last_id: u64,
}

impl Log {
    /// The next event will have a higher id than this.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// The oldest event that is kept and is newer than `id`.
    pub fn after(&self, id: u64) -> Option<Arc<Event>> {
        self.events.get(self.events.partition_point(|event| event.id <= id)).cloned()
    }
}

/// Passes events on to any number of readers, and waits for none.
pub struct Events(watch::Sender<Log>);

impl Events {
    /// Ids start from the clock, so that they still go up after a restart.
    pub(super) fn new() -> Self {
        let last_id = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64 * 100;
        Self(watch::Sender::new(Log { events: VecDeque::new(), last_id }))
    }

    /// The receiver wakes when there are new events.
    pub fn subscribe(&self) -> watch::Receiver<Log> {
        self.0.subscribe()
    }

    pub(super) fn publish(&self, perceive::Event { kind, frame, time, object }: perceive::Event) {
        let name = object.found.identity.name.as_ref().map(|name| name.as_str());
        tracing::debug!(?kind, track = object.track, name);
        self.0.send_modify(|log| {
            log.last_id += 1;
            log.events.push_back(Arc::new(Event { id: log.last_id, kind, frame, time, object }));
            log.events.drain(..log.events.len().saturating_sub(KEPT));
        });
    }
}
