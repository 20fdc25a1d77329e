//! The last stage of the frame loop: tracks, their descriptors and their votes.

use std::sync::Arc;

use crossbeam_channel::Receiver;
use rayon::prelude::*;

use super::rest::Cut;
use super::slow::Part;
use super::stages::Segmented;
use super::{Live, Scene, Station, Timing, Tracked, slow};
use crate::frame::View;
use crate::library::Library;
use crate::recognise::Stopwatch;
use crate::track::{Ballot, Look, Match, Sighting, Track, Tracker};

/// What a frame may spend on describing and matching. Tracks that do not fit wait for the next.
const BUDGET_MS: f32 = 12.0;
/// A ballot that had the model's help counts for this many without.
const INFORMED_WEIGHT: u32 = 4;

pub(super) fn run(station: &Station, frames: &Receiver<Segmented>, slow: slow::Client) {
    let mut stage = Stage { station, tracker: Tracker::default(), slow, library: None, track_cost_ms: 1.0 };
    for segmented in frames {
        station.metrics.set_depth("recognise", frames.len());
        let library = station.library.borrow().clone();
        if let Some(library) = library {
            stage.adopt(&library);
            stage.process(segmented, &library);
        }
        station.pulse.lock().frame_waiting_since = None;
    }
}

struct Stage<'a> {
    station: &'a Station,
    tracker: Tracker,
    slow: slow::Client,
    library: Option<Arc<Library>>,
    /// What describing and matching one track has lately taken.
    track_cost_ms: f32,
}

impl Stage<'_> {
    fn adopt(&mut self, library: &Arc<Library>) {
        if let Some(old) = self.library.replace(library.clone()).filter(|old| !Arc::ptr_eq(old, library)) {
            self.tracker.reopen();
            self.slow.change_library(&old, library);
        }
    }

    fn process(&mut self, segmented: Segmented, library: &Arc<Library>) {
        let Segmented { number, frame, cut: Cut { segmentation, views }, segment_ms } = segmented;
        let (method, mut watch) = (library.method(), Stopwatch::start());
        let has_slow_part =
            (method.has_slow_part() || self.station.assistant().is_some()) && !library.objects().is_empty();
        if let Some(track) = self.slow.collect(library) {
            self.tracker.recheck(track);
        }
        let seen = segmentation.segments.iter().zip(views.iter()).filter_map(|(segment, view)| {
            Some((Sighting { segment, look: Look::of(view, frame.depth())? }, (view, segment.cut_off)))
        });
        let (sightings, seen): (Vec<_>, Vec<(&View, bool)>) = seen.unzip();
        let matches = self.tracker.associate(&frame, &segmentation.labels, sightings);
        let mut track_ms = watch.lap_ms();

        let mut wanted: Vec<(&Match, &(&View, bool))> =
            matches.iter().zip(&seen).filter(|(subject, _)| subject.urgency.is_some()).collect();
        wanted.sort_by_key(|(subject, _)| std::cmp::Reverse(subject.urgency));
        if !self.tracker.is_slow() {
            wanted.truncate(((BUDGET_MS / self.track_cost_ms) as usize).max(1));
        }
        let describe = |&(subject, (view, _)): &(&Match, &(&View, bool))| {
            let mut descriptor = (!library.objects().is_empty()).then(|| method.describe_quickly(view))??;
            if let Some(Part::Descriptor(rest)) = self.slow.part(subject) {
                descriptor.extend(rest);
            }
            Some(descriptor)
        };
        let descriptors: Vec<_> = wanted.par_iter().map(describe).collect();
        let describe = watch.lap_ms();

        let ballots = wanted.par_iter().zip(&descriptors).map(|(&(subject, &(_, cut_off)), descriptor)| {
            let own = || library.identify(descriptor.as_deref(), cut_off);
            let (identity, weight) = match self.slow.part(subject) {
                Some(Part::Answer(Some(theirs))) => (theirs.clone(), INFORMED_WEIGHT),
                Some(Part::Descriptor(_)) => (own(), INFORMED_WEIGHT),
                _ => (own(), 1),
            };
            Ballot { track: subject.track, identity, weight }
        });
        let ballots = ballots.collect();
        let matching = watch.lap_ms();
        if !wanted.is_empty() {
            self.track_cost_ms += 0.2 * ((describe + matching) / wanted.len() as f32 - self.track_cost_ms);
        }

        let table = segmentation.surface.map(|surface| surface.table);
        let tracked = |track: &Track| Tracked::new(track, table.as_ref(), self.station.robot);
        for (change, track) in self.tracker.conclude(ballots) {
            self.station.events.publish(change, number, frame.time, tracked(&track));
        }
        if has_slow_part {
            self.slow.retain(|id| self.tracker.is_alive(id));
            self.slow
                .request(library, &matches.iter().copied().zip(seen.iter().copied()).collect::<Vec<_>>());
        }
        let objects = self.tracker.tracks().map(tracked).collect();
        let is_informed = |track: u64| {
            matches.iter().any(|subject| subject.track == track && self.slow.part(subject).is_some())
        };
        let settled = self.tracker.is_settled(|track| !has_slow_part || is_informed(track));
        track_ms += watch.lap_ms();
        let timing_ms = Timing { segment: segment_ms, describe, matching, track: Some(track_ms) };
        let camera_from_table = table.map(|table| super::camera_from_table(&table).into());
        let scene = Scene {
            source: None,
            frame: number,
            time: frame.time,
            settled,
            objects,
            camera_from_table,
            timing_ms,
        };
        self.station.publish(Live { scene, frame, segmentation, views });
    }
}
