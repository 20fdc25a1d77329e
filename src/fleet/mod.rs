//! Stations that share one library, events and workers through NATS. `docs/fleet.md` has the set-up and the subjects.
//!
//! `sync` keeps the data folder in step with a key-value bucket, by the rules of `version` and the notes in `ledger`.
//! `views` does the same for the object store. `remote` asks and answers for workers, and `presence` tells the others
//! of this station. Each is a plain thread that waits for the `link`.

mod ledger;
mod link;
mod presence;
mod remote;
mod settings;
mod sync;
mod version;
mod views;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub(crate) use presence::Member;
pub use settings::Settings;

use crate::name::Name;
use crate::pipeline::{Assistant, Pipeline, Station};
use link::Link;

/// What a member of the fleet does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It has a camera, and publishes its events.
    Station,
    /// It has no camera, and answers for the stations' views.
    Worker,
}

/// This station's link to the fleet.
#[derive(Serialize, ToSchema)]
#[schema(as = FleetStatus)]
pub(crate) struct Status {
    /// `connecting`, `connected` or `offline`.
    pub state: &'static str,
    pub reason: Option<String>,
    pub station: Name,
    /// `workers`, or `station` if it answers by itself.
    pub answered_by: &'static str,
    /// The objects whose changes wait to be sent.
    pub pending: usize,
    pub clashes: usize,
}

/// An object that stations changed without knowing of each other.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct Clash {
    pub object: Uuid,
    pub name: Name,
    /// What happened, and what was done about it.
    pub notes: Vec<String>,
}

/// This station's part in a fleet.
pub struct Fleet {
    link: Arc<Link>,
    role: Role,
    workers: Arc<remote::Workers>,
    /// `None` until the first try. An error says why the library is not being shared.
    sharing: Mutex<Option<Result<(), String>>>,
    pending: AtomicUsize,
    clashes: Mutex<Vec<Clash>>,
    /// The objects whose clashes a user has seen.
    dismissed: Mutex<Vec<Uuid>>,
}

impl Fleet {
    /// Adds the fleet's threads to `pipeline`. The server need not be there yet.
    pub fn join(
        settings: &Settings,
        role: Role,
        station: &Station,
        pipeline: &mut Pipeline,
    ) -> anyhow::Result<Arc<Self>> {
        let link = Arc::new(Link::new(settings)?);
        let (sharing, pending, clashes, dismissed) = Default::default();
        let fleet = Arc::new(Self {
            workers: remote::Workers::new(&link).into(),
            link,
            role,
            sharing,
            pending,
            clashes,
            dismissed,
        });
        let mut start = |name: &str, work: fn(&Fleet, &Station)| {
            let fleet = fleet.clone();
            pipeline.spawn(name, move |station| {
                let (_runtime, _) = (fleet.link.enter(), rustix::process::nice(3));
                work(&fleet, station);
            })
        };
        start("fleet-link", |fleet, station| fleet.link.keep(station.stopped()))?;
        start("fleet-sync", sync::run)?;
        start("fleet-presence", presence::announce)?;
        match role {
            Role::Worker => start("fleet-worker", remote::serve)?,
            Role::Station => start("fleet-events", presence::publish_events)?,
        }
        if role == Role::Station && settings.use_workers {
            start("fleet-probe", remote::probe)?;
            let _ = station.assistant.set(fleet.workers.clone());
        }
        Ok(fleet)
    }

    pub(crate) fn status(&self) -> Status {
        let sharing =
            self.link.client().map_or_else(|offline| offline.map(Err), |_| self.sharing.lock().clone());
        Status {
            state: sharing
                .as_ref()
                .map_or("connecting", |outcome| if outcome.is_ok() { "connected" } else { "offline" }),
            reason: sharing.and_then(Result::err),
            station: self.link.station.clone(),
            answered_by: if self.workers.is_available() { "workers" } else { "station" },
            pending: self.pending.load(Ordering::Relaxed),
            clashes: self.clashes.lock().len(),
        }
    }

    /// The objects that two stations changed apart.
    pub(crate) fn clashes(&self) -> Vec<Clash> {
        self.clashes.lock().clone()
    }

    /// Takes a clash off every station's list. False if the object has none.
    pub(crate) fn dismiss(&self, object: Uuid) -> bool {
        let had_clash = self.clashes.lock().extract_if(.., |clash| clash.object == object).count() > 0;
        self.dismissed.lock().extend(had_clash.then_some(object));
        had_clash
    }

    /// The stations and workers that have been heard from in the last week, by name. Empty while offline.
    pub(crate) fn members(&self) -> Vec<Member> {
        presence::list(&self.link).unwrap_or_default()
    }
}

/// Sleeps, and says whether the station is still running.
fn rest(station: &Station, period: Duration) -> bool {
    const SPELL: Duration = Duration::from_millis(50);
    (0..period.as_millis().div_ceil(SPELL.as_millis()))
        .take_while(|_| !station.is_stopping())
        .for_each(|_| std::thread::sleep(SPELL));
    !station.is_stopping()
}
