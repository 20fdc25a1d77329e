//! Writes what the frame loop sees to the history, without ever holding it up.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use super::{Event, Live, Station, Tracked};
use crate::history::{Doubt, Error, Sighting};
use crate::methods::Reason;
use crate::track::Change;

const POLL: Duration = Duration::from_millis(200);
const UPKEEP: Duration = Duration::from_secs(5);
/// A track's answer has to last this long before its view is worth reviewing, and as long again for each further view.
const DWELL: Duration = Duration::from_millis(1500);
const VIEWS_A_TRACK: usize = 12;
const LEAST_CONFIDENCE: f32 = 0.6;

struct Present {
    sighting: i64,
    /// When it got its answer, or last gave a view.
    since: Instant,
    views: usize,
}

#[derive(Default)]
struct Historian {
    last_event: u64,
    present: BTreeMap<u64, Present>,
    /// The latest frame in which they were.
    seen: Option<SystemTime>,
}

pub(super) fn run(station: &Station) {
    let _ = rustix::process::nice(5);
    let (mut historian, mut upkept, mut failure) = (Historian::default(), None::<Instant>, None);
    loop {
        let is_last = station.is_stopping();
        let is_due = is_last || upkept.is_none_or(|time| time.elapsed() > UPKEEP);
        upkept = if is_due { Some(Instant::now()) } else { upkept };
        let error = historian.catch_up(station, is_due).err().map(|error| error.to_string());
        if let Some(error) = error.filter(|error| failure.as_ref() != Some(error)) {
            tracing::warn!("the history is not being kept: {error}");
            failure = Some(error);
        }
        if is_last {
            return;
        }
        std::thread::sleep(POLL);
    }
}

impl Historian {
    fn catch_up(&mut self, station: &Station, is_upkeep_due: bool) -> Result<(), Error> {
        let (history, log) = (&station.history, station.events.subscribe());
        while let Some(event) = { log.borrow().after(self.last_event) } {
            self.last_event = event.id;
            self.note(station, &event)?;
        }
        let live = station.live.borrow().clone();
        if let Some(live) = live {
            self.seen = Some(live.scene.time);
            live.scene.objects.iter().try_for_each(|object| self.review(station, &live, object))?;
        }
        if is_upkeep_due {
            self.seen.map_or(Ok(()), |seen| {
                history.prolong(self.present.values().map(|present| present.sighting), seen)
            })?;
            history.prune(SystemTime::now())?;
        }
        Ok(())
    }

    fn note(&mut self, station: &Station, Event { kind, time, object, .. }: &Event) -> Result<(), Error> {
        let history = &station.history;
        history.prolong(self.present.remove(&object.track).map(|present| present.sighting), *time)?;
        if *kind == Change::Disappear {
            station.review_groups.lock().remove(&object.track);
            return Ok(());
        }
        let identity = &object.found.identity;
        let sighting = Sighting {
            id: 0,
            track: object.track,
            object: identity.id,
            name: identity.name.as_ref().map(ToString::to_string),
            category: identity.category.as_ref().map(ToString::to_string),
            confidence: identity.confidence,
            reason: identity.reason.map(code),
            first_seen: *time,
            last_seen: *time,
            position_m: object.found.position_m,
        };
        let sighting = history.add_sightings(&[sighting])?[0];
        self.present.insert(object.track, Present { sighting, since: Instant::now(), views: 0 });
        Ok(())
    }

    fn review(&mut self, station: &Station, live: &Live, object: &Tracked) -> Result<(), Error> {
        let identity = &object.found.identity;
        let reason = match identity.reason {
            Some(Reason::TooSmall | Reason::CutOff) => return Ok(()),
            Some(reason) => code(reason),
            None if identity.confidence.is_some_and(|confidence| confidence < LEAST_CONFIDENCE) => {
                "doubtful".into()
            }
            None => return Ok(()),
        };
        let is_due =
            |present: &&mut Present| present.since.elapsed() > DWELL && present.views < VIEWS_A_TRACK;
        let (Some(present), Some(size_m)) =
            (self.present.get_mut(&object.track).filter(is_due), object.found.size_m)
        else {
            return Ok(());
        };
        let Ok(view) = live.clear_view(object.track) else { return Ok(()) };
        (present.since, present.views) = (Instant::now(), present.views + 1);
        let candidate = identity.candidates.first().map(|candidate| candidate.name.to_string());
        let group = station.review_groups.lock().get(&object.track).copied();
        let group = station.history.add_doubt(&Doubt {
            view: &view,
            size_m,
            time: live.scene.time,
            reason,
            candidate,
            group,
        })?;
        station.review_groups.lock().extend(group.map(|group| (object.track, group)));
        Ok(())
    }
}

/// As it is in JSON.
fn code(reason: Reason) -> String {
    serde_json::json!(reason).as_str().unwrap_or_default().into()
}
