//! Follows things from frame to frame, and votes on what they are.
//!
//! For each frame, [`Tracker::associate`] says which sightings need to be recognised, and
//! [`Tracker::conclude`] takes their identities.

mod look;
mod probes;
mod votes;

use std::time::{Duration, SystemTime};

use serde::Serialize;

pub use look::Look;
pub use look::cover;
use probes::Stillness;
pub use probes::{has_patch_changed, has_segment_changed};
use votes::Votes;

use crate::frame::{Frame, LabelImage};
use crate::methods::Identity;
use crate::segment::Segment;

/// A track is reported from this sighting on, which keeps specks of noise out.
pub const CONFIRMING_SIGHTINGS: u32 = 3;
/// A track that has not moved for this many frames is still.
const STILL_FRAMES: u32 = 5;
/// A camera that is slower than this has its word taken at once.
const SLOW_FRAME: Duration = Duration::from_millis(200);
/// In a picture that has been still for this long, whatever comes and goes is the segmentation's noise.
const LONG_STILL: Duration = Duration::from_secs(1);
const FORGET_MISSING: Duration = Duration::from_millis(300);
const FORGET_HIDDEN: Duration = Duration::from_secs(10);
/// What stays partly covered for this long is judged as it is.
const ACCEPT_COVERED: Duration = Duration::from_secs(3);
/// A still track that has its answer is recognised again every so many frames.
const RECHECK_FRAMES: u32 = 30;

/// One object in one frame.
pub struct Sighting<'a> {
    /// Where it is.
    pub segment: &'a Segment,
    /// Made from that segment's view.
    pub look: Look,
}

/// One thing, followed across frames.
#[derive(Clone)]
pub struct Track {
    /// Counted from 1, and never given twice.
    pub id: u64,
    /// As it was last seen whole.
    pub segment: Segment,
    /// Its label in the latest frame's label image, if it was seen there.
    pub label: Option<u16>,
    /// Something is in front of it.
    pub is_covered: bool,
    /// Goes up whenever it looks different enough to need describing afresh.
    pose: u32,
    first_sure_pose: u32,
    look: Look,
    look_at_pose: Look,
    /// Its [`Look::cover`] when it is as plain to see as it gets.
    usual_cover: f32,
    votes: Votes,
    sightings: u32,
    still_frames: u32,
    frames_since_vote: u32,
    last_seen: SystemTime,
    last_whole: SystemTime,
    /// Since its last vote it has been out of sight or has changed, so it may be something else now.
    is_in_doubt: bool,
    /// What the latest event said of it.
    announced: Option<Identity>,
}

impl Track {
    /// The voted identity.
    pub fn identity(&self) -> &Identity {
        self.votes.verdict()
    }

    /// It is in view, it does not move, and its answer is in.
    fn is_settled(&self) -> bool {
        self.label.is_some()
            && !self.is_covered
            && self.still_frames >= STILL_FRAMES
            && self.votes.is_decided()
    }
}

/// What the tracker makes of a sighting.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    /// Its [`Track::id`].
    pub track: u64,
    /// Goes up whenever the thing looks different enough to need describing afresh.
    pub pose: u32,
    /// Earlier poses may have been those of another thing.
    pub first_sure_pose: u32,
    /// Nothing is in front of it.
    pub is_whole: bool,
    /// How badly [`Tracker::conclude`] wants its identity, if at all. Higher is sooner.
    pub urgency: Option<u32>,
}

/// An identity for a track, and how many votes it counts for.
pub struct Ballot {
    /// Its [`Track::id`].
    pub track: u64,
    /// What this frame alone says.
    pub identity: Identity,
    /// A better informed answer counts for more than 1.
    pub weight: u32,
}

/// What can happen to a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It has been seen often enough to be reported, and has an answer.
    Appear,
    /// Its name or its category is another.
    Change,
    /// It has gone, or another thing has taken its place.
    Disappear,
}

impl Change {
    /// As it is in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Appear => "appear",
            Self::Change => "change",
            Self::Disappear => "disappear",
        }
    }
}

/// The tracks of one camera.
#[derive(Default)]
pub struct Tracker {
    tracks: Vec<Track>,
    ended: Vec<Track>,
    last_id: u64,
    last_frame: Option<SystemTime>,
    is_slow: bool,
    stillness: Stillness,
    still_for: Duration,
    /// Nothing could be seen in the latest frame.
    is_holding: bool,
}

impl Tracker {
    /// The tracks that have been announced, oldest first.
    pub fn tracks(&self) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(|track| track.announced.is_some())
    }

    /// The latest frame came long after the one before.
    pub fn is_slow(&self) -> bool {
        self.is_slow
    }

    /// Whether the track has not ended. It need not have been announced.
    pub fn is_alive(&self, id: u64) -> bool {
        self.tracks.iter().any(|track| track.id == id)
    }

    /// Nothing moves, and every track has its answer. `is_informed` says of a track whether the model has spoken.
    pub fn is_settled(&self, is_informed: impl Fn(u64) -> bool) -> bool {
        if self.is_holding {
            // No answer is on its way, so a client that waits for one should learn that nothing can be seen.
            return self.tracks.is_empty() || self.still_for > LONG_STILL;
        }
        let is_speck = |track: &Track| track.announced.is_none() && track.segment.bounds.size_m[0] < 0.03;
        let flickers = |track: &Track| {
            let is_unsteady = track.label.is_none()
                || track.sightings < 3 * STILL_FRAMES
                || (track.first_sure_pose == track.pose && track.still_frames < 3 * STILL_FRAMES);
            self.still_for > LONG_STILL && is_unsteady && !track.is_covered
        };
        self.tracks
            .iter()
            .all(|track| (track.is_settled() && is_informed(track.id)) || is_speck(track) || flickers(track))
    }

    /// Has every track voted on anew, as when the library has changed.
    pub fn reopen(&mut self) {
        self.tracks.iter_mut().for_each(|track| track.votes.reopen());
    }

    /// Has one track recognised again in the next frame.
    pub fn recheck(&mut self, id: u64) {
        self.tracks.iter_mut().filter(|track| track.id == id).for_each(|track| track.votes.reopen());
    }

    /// Takes a frame in which nothing can be seen, as when no surface is found. That says nothing of what is there,
    /// so the announced tracks stay, for however long it lasts.
    pub fn hold(&mut self, frame: &Frame) {
        self.begin_frame(frame);
        self.is_holding = true;
        self.tracks.retain(|track| track.announced.is_some());
        for track in &mut self.tracks {
            (track.label, track.is_covered, track.last_seen) = (None, true, frame.time);
            (track.is_in_doubt, track.still_frames) = (true, 0);
        }
    }

    fn begin_frame(&mut self, frame: &Frame) {
        let gap = self.last_frame.replace(frame.time).and_then(|last| frame.time.duration_since(last).ok());
        self.is_slow = gap.is_some_and(|gap| gap > SLOW_FRAME);
        self.still_for = self.stillness.update(frame);
        self.is_holding = false;
    }

    /// Gives each sighting a track. `labels` is the image that the sightings' segments are labelled in.
    pub fn associate(&mut self, frame: &Frame, labels: &LabelImage, sightings: Vec<Sighting>) -> Vec<Match> {
        let since = |earlier: SystemTime| frame.time.duration_since(earlier).unwrap_or_default();
        self.begin_frame(frame);
        let owners = self.pair_up(&sightings);
        for track in &mut self.tracks {
            track.label = None;
        }
        let mut matches = Vec::with_capacity(sightings.len());
        for (sighting, owner) in sightings.into_iter().zip(owners) {
            let index = owner.unwrap_or_else(|| self.begin(&sighting, frame.time));
            let track = &mut self.tracks[index];
            let is_covered =
                track.is_more_covered(&sighting.look) && since(track.last_whole) < ACCEPT_COVERED;
            track.see(sighting, frame, is_covered);
            let is_due =
                !track.votes.is_decided() || track.frames_since_vote >= RECHECK_FRAMES || track.is_in_doubt;
            // Most specks never get a second sighting, so a first one is at the back of the queue.
            let is_new = track.votes.is_empty() && (track.sightings > 1 || self.is_slow);
            let urgency = if is_new || (track.is_in_doubt && !track.votes.is_empty()) {
                u32::MAX
            } else {
                track.frames_since_vote
            };
            matches.push(Match {
                track: track.id,
                pose: track.pose,
                first_sure_pose: track.first_sure_pose,
                is_whole: !track.is_covered,
                urgency: (is_due && !track.is_covered).then_some(urgency),
            });
        }
        let is_over = |track: &mut Track| {
            if track.label.is_some() {
                return false;
            }
            (track.is_in_doubt, track.still_frames) = (true, 0);
            let has_successor = || track.look.taken_share(labels) > 0.5;
            track.is_covered = track.look.hidden_share(frame) > 0.3;
            let patience = if track.is_covered { FORGET_HIDDEN } else { FORGET_MISSING };
            track.announced.is_none()
                || since(track.last_seen) > patience
                || (has_successor() && since(track.last_seen) > FORGET_MISSING / 4)
        };
        self.ended.extend(self.tracks.extract_if(.., is_over));
        matches
    }

    /// Counts the ballots of the frame that was just associated, and says what has changed.
    pub fn conclude(&mut self, ballots: Vec<Ballot>) -> Vec<(Change, Track)> {
        for Ballot { track: id, identity, weight } in ballots {
            let Some(track) = self.tracks.iter_mut().find(|track| track.id == id) else { continue };
            let was_in_doubt = std::mem::take(&mut track.is_in_doubt);
            if was_in_doubt && identity.id != track.identity().id {
                track.votes.put_on_probation();
            }
            if was_in_doubt && track.votes.is_contradicted_by(&identity) {
                // Something else has been put in its place: a new track, which owes the old one nothing.
                self.ended.push(track.clone());
                self.last_id += 1;
                (track.id, track.votes, track.announced) = (self.last_id, Votes::default(), None);
            }
            track.votes.cast(identity, weight);
            track.frames_since_vote = 0;
        }
        let gone = self.ended.drain(..).filter(|track| track.announced.is_some());
        let mut changes: Vec<_> = gone.map(|track| (Change::Disappear, track)).collect();
        for track in &mut self.tracks {
            let now = track.votes.verdict();
            let change = match &track.announced {
                None if track.votes.is_empty() => continue,
                None if track.sightings >= CONFIRMING_SIGHTINGS || self.is_slow => Change::Appear,
                Some(before)
                    if (before.id, &before.name, &before.category) != (now.id, &now.name, &now.category) =>
                {
                    Change::Change
                }
                _ => continue,
            };
            track.announced = Some(now.clone());
            changes.push((change, track.clone()));
        }
        changes
    }

    /// For each sighting, the index of its track. The likeliest pairs are made first.
    fn pair_up(&self, sightings: &[Sighting]) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (index, track) in self.tracks.iter().enumerate() {
            for (other, sighting) in sightings.iter().enumerate() {
                let (old, new) = (&track.segment.bounds, &sighting.segment.bounds);
                let distance = (old.centre_m - new.centre_m).norm() / (0.04 + 0.5 * old.size_m[0]);
                if distance > 1.0 {
                    continue;
                }
                // A part of a thing is smaller than the whole, and may have only some of its colours.
                let is_part =
                    sighting.look.area_m2 < track.look.area_m2 && track.is_more_covered(&sighting.look);
                let difference = if is_part {
                    0.5 * track.look.colour_change(&sighting.look)
                } else {
                    track.look.change(&sighting.look)
                };
                if difference < 1.0 {
                    pairs.push((distance + difference, index, other));
                }
            }
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut owners, mut is_taken) = (vec![None; sightings.len()], vec![false; self.tracks.len()]);
        for (_, track, sighting) in pairs {
            if owners[sighting].is_none() && !std::mem::replace(&mut is_taken[track], true) {
                owners[sighting] = Some(track);
            }
        }
        owners
    }

    fn begin(&mut self, sighting: &Sighting, time: SystemTime) -> usize {
        self.last_id += 1;
        self.tracks.push(Track {
            id: self.last_id,
            segment: sighting.segment.clone(),
            label: None,
            is_covered: false,
            pose: 0,
            first_sure_pose: 0,
            look: sighting.look.clone(),
            look_at_pose: sighting.look.clone(),
            usual_cover: sighting.look.cover,
            votes: Votes::default(),
            sightings: 0,
            still_frames: 0,
            frames_since_vote: 0,
            last_seen: time,
            last_whole: time,
            is_in_doubt: false,
            announced: None,
        });
        self.tracks.len() - 1
    }
}

impl Track {
    fn is_more_covered(&self, look: &Look) -> bool {
        look.cover > self.usual_cover + 0.1
    }

    fn see(&mut self, sighting: Sighting, frame: &Frame, is_covered: bool) {
        let time = frame.time;
        (self.label, self.last_seen, self.is_covered) = (Some(sighting.segment.label), time, is_covered);
        self.sightings += 1;
        self.frames_since_vote += 1;
        if is_covered {
            (self.is_in_doubt, self.still_frames) = (true, 0);
            return;
        }
        // It follows slowly, or a hand that creeps in would never be noticed.
        let is_accepted = self.is_more_covered(&sighting.look);
        self.usual_cover += (sighting.look.cover - self.usual_cover) * if is_accepted { 1.0 } else { 0.02 };
        let has_moved = self.look_at_pose.has_moved(&sighting.look, frame);
        self.is_in_doubt |=
            self.look.change(&sighting.look) > 0.35 || (has_moved && self.still_frames >= STILL_FRAMES);
        self.still_frames += 1;
        if self.is_in_doubt || has_moved {
            (self.pose, self.still_frames, self.look_at_pose) = (self.pose + 1, 0, sighting.look.clone());
            self.frames_since_vote = self.frames_since_vote.max(RECHECK_FRAMES);
            self.first_sure_pose = if self.is_in_doubt { self.pose } else { self.first_sure_pose };
        }
        (self.segment, self.look, self.last_whole) = (sighting.segment.clone(), sighting.look, time);
    }
}
