//! From a camera's frames to scenes and events, in one synchronous call: [`Perceiver::step`].
//!
//! What it decides depends on the frames and their times, and never on a clock. Work that is too slow for a frame
//! leaves it as a [`Request`] and comes back as a [`Reply`], at once or from another thread.

mod placement;
mod rest;
mod scene;
mod slow;

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

pub use placement::{ForRobot, OnTable, Placement, Robot, camera_from_table};
pub use rest::Cut;
pub use scene::{Event, Scene, Tracked};
pub use slow::{Reply, Request};

use crate::frame::{Frame, View};
use crate::methods::Descriptor;
use crate::recognise::{Recogniser, Stopwatch, Timing};
use crate::segment::Segmenter;
use crate::track::{Ballot, Look, Match, Sighting, Track, Tracker};
use rest::RestingSegmenter;
use slow::{Part, SlowWork};

/// A ballot that had the model's or an assistant's help counts for this many without.
const INFORMED_WEIGHT: u32 = 4;

/// Follows and names the things before one camera.
pub struct Perceiver {
    /// With it, places are given in the robot's frame too.
    pub robot: Option<Robot>,
    /// Whether someone who can tell better what a view is stands ready to answer [`Request`]s.
    pub has_assistant: bool,
    /// How many tracks a frame may describe. The most urgent go first, and the others wait for a later frame.
    pub most_described: usize,
    segmenter: RestingSegmenter,
    tracker: Tracker,
    slow: SlowWork,
    frames: u64,
    described: usize,
    /// Every track is in sight and has its answer, so that none needs a fresh view.
    is_content: bool,
}

/// A track, as the present frame shows it.
struct Subject<'a> {
    track: Match,
    view: &'a View,
    is_cut_off: bool,
}

impl Perceiver {
    /// With no robot, no assistant, and no limit on the work of a frame.
    pub fn new(segmenter: Segmenter) -> Self {
        Self {
            robot: None,
            has_assistant: false,
            most_described: usize::MAX,
            segmenter: RestingSegmenter::new(segmenter),
            tracker: Tracker::default(),
            slow: SlowWork::default(),
            frames: 0,
            described: 0,
            is_content: false,
        }
    }

    /// Takes the next frame. With another `recogniser` than the last, every track is voted on anew.
    pub fn step(&mut self, frame: &Frame, recogniser: &Arc<Recogniser>) -> (Scene, Vec<Event>) {
        let mut watch = Stopwatch::start();
        self.frames += 1;
        if self.slow.adopt(recogniser) {
            self.tracker.reopen();
        }
        let cut = self.segmenter.cut(frame, self.is_content);
        let segment_ms = watch.lap_ms();

        let subjects = self.follow(frame, &cut);
        let due = self.due(&subjects);
        self.described = due.len();
        let follow_ms = watch.lap_ms();

        let descriptors: Vec<_> = due.par_iter().map(|subject| self.describe(subject, recogniser)).collect();
        let describe_ms = watch.lap_ms();
        let ballots = (due.par_iter().zip(&descriptors))
            .map(|(subject, descriptor)| self.ballot(subject, descriptor.as_deref(), recogniser))
            .collect();
        let match_ms = watch.lap_ms();

        let changes = self.tracker.conclude(ballots);
        let settled = self.plan_slow_work(&subjects, recogniser);
        let table = cut.segmentation.surface.map(|surface| surface.table);
        let tracked = |track: &Track| Tracked::new(track, table.as_ref(), self.robot);
        let event =
            |(kind, track)| Event { kind, frame: self.frames, time: frame.time, object: tracked(&track) };
        let events = changes.into_iter().map(event).collect();
        let scene = Scene {
            source: None,
            frame: self.frames,
            time: frame.time,
            surface_found: table.is_some(),
            settled,
            objects: self.tracker.tracks().map(tracked).collect(),
            camera_from_table: table.map(|table| camera_from_table(&table).into()),
            timing_ms: Timing {
                segment: segment_ms,
                describe: describe_ms,
                matching: match_ms,
                track: Some(follow_ms + watch.lap_ms()),
            },
        };
        self.is_content = settled && scene.objects.iter().all(|object| object.label.is_some());
        (scene, events)
    }

    /// The slow work that is most needed. There is no further request until this one's reply has been accepted.
    pub fn take_request(&mut self) -> Option<Request> {
        self.slow.take_request()
    }

    /// Takes in finished work, which counts from the next frame on.
    pub fn accept(&mut self, reply: Reply) {
        if let Some(track) = self.slow.accept(reply) {
            self.tracker.recheck(track);
        }
    }

    /// Segments the next frames in another way, as with a new background. The tracks go on.
    pub fn set_segmenter(&mut self, segmenter: Segmenter) {
        self.segmenter = RestingSegmenter::new(segmenter);
    }

    /// Counts frames that were dropped, so that [`Scene::frame`] stays the camera's own count.
    pub fn skip(&mut self, frames: u64) {
        self.frames += frames;
    }

    /// The segmentation that the latest scene rests on.
    pub fn cut(&self) -> Option<&Cut> {
        self.segmenter.latest()
    }

    /// How many tracks the latest frame described.
    pub fn described(&self) -> usize {
        self.described
    }

    /// Gives each segment a track.
    fn follow<'a>(&mut self, frame: &Frame, Cut { segmentation, views }: &'a Cut) -> Vec<Subject<'a>> {
        if segmentation.surface.is_none() {
            self.tracker.hold(frame);
            return Vec::new();
        }
        let segments = || segmentation.segments.iter().zip(views.iter());
        let sightings = segments().map(|(segment, view)| Sighting {
            segment,
            look: Look::of(view, &segment.bounds, frame.depth()),
        });
        let tracks = self.tracker.associate(frame, &segmentation.labels, sightings.collect());
        let subjects = tracks.into_iter().zip(segments());
        subjects
            .map(|(track, (segment, view))| Subject { track, view, is_cut_off: segment.cut_off })
            .collect()
    }

    /// Those to be recognised in this frame.
    fn due<'a>(&self, subjects: &'a [Subject<'a>]) -> Vec<&'a Subject<'a>> {
        let mut due: Vec<&Subject> =
            subjects.iter().filter(|subject| subject.track.urgency.is_some()).collect();
        due.sort_by_key(|subject| Reverse(subject.track.urgency));
        // With a slow camera there is time for all, and the next frame is far off.
        if !self.tracker.is_slow() {
            due.truncate(self.most_described.max(1));
        }
        due
    }

    fn describe(&self, subject: &Subject, recogniser: &Recogniser) -> Option<Descriptor> {
        if recogniser.labels().is_empty() {
            return None;
        }
        let mut descriptor = recogniser.method().describe_quickly(subject.view)?;
        if let Some(Part::Descriptor(rest)) = self.slow.part(&subject.track) {
            descriptor.extend(rest);
        }
        Some(descriptor)
    }

    fn ballot(&self, subject: &Subject, descriptor: Option<&[f32]>, recogniser: &Recogniser) -> Ballot {
        let own = || recogniser.identify(descriptor, subject.is_cut_off);
        let (identity, weight) = match self.slow.part(&subject.track) {
            Some(Part::Answer(Some(theirs))) => (theirs.clone(), INFORMED_WEIGHT),
            Some(Part::Descriptor(_)) => (own(), INFORMED_WEIGHT),
            Some(Part::Answer(None)) | None => (own(), 1),
        };
        Ballot { track: subject.track.track, identity, weight }
    }

    /// Chooses the next request, and says whether the scene is settled, which it is not while a track waits for one.
    fn plan_slow_work(&mut self, subjects: &[Subject], recogniser: &Arc<Recogniser>) -> bool {
        let can_be_helped =
            (recogniser.method().has_slow_part() || self.has_assistant) && !recogniser.labels().is_empty();
        self.slow.retain(|track| self.tracker.is_alive(track));
        self.slow.plan(if can_be_helped { subjects } else { &[] }, recogniser);
        let is_informed = |track: u64| {
            subjects
                .iter()
                .any(|subject| subject.track.track == track && self.slow.part(&subject.track).is_some())
        };
        self.tracker.is_settled(|track| !can_be_helped || is_informed(track))
    }
}
