//! Work that is too slow for a frame: a method's slow part, or an assistant's answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Subject;
use crate::frame::View;
use crate::methods::{Descriptor, Identity};
use crate::recognise::{Recogniser, SecondOpinion};
use crate::track::Match;

/// A turning object's slow part serves for this many of its poses.
const POSES_SERVED: u32 = 6;

pub(super) enum Part {
    /// The rest of a descriptor.
    Descriptor(Descriptor),
    /// An assistant's answer, if one came. It holds only for the recogniser that it was given for.
    Answer(Option<Identity>),
}

impl Part {
    fn outlasts(&self, old: &Arc<Recogniser>, new: &Arc<Recogniser>) -> bool {
        Arc::ptr_eq(old, new)
            || (matches!(self, Self::Descriptor(_)) && Arc::ptr_eq(old.method(), new.method()))
    }
}

/// Slow work on one track. It has all that it needs, so any thread can answer it.
pub struct Request {
    track: Match,
    view: View,
    is_cut_off: bool,
    recogniser: Arc<Recogniser>,
}

/// What came of a [`Request`].
pub struct Reply {
    track: Match,
    part: Part,
    recogniser: Arc<Recogniser>,
}

impl Request {
    /// Runs the method's slow part or, if it has none, asks the assistant.
    pub fn answer(self, assistant: SecondOpinion) -> Reply {
        let Self { track, view, is_cut_off, recogniser } = self;
        let part = if recogniser.method().has_slow_part() {
            Part::Descriptor(recogniser.method().describe_slowly(&view))
        } else {
            Part::Answer(assistant(&view, is_cut_off))
        };
        Reply { track, part, recogniser }
    }
}

/// What has been asked and answered. One request is out at a time, so that the most urgent goes next.
#[derive(Default)]
pub(super) struct SlowWork {
    /// The one that `parts` hold for.
    recogniser: Option<Arc<Recogniser>>,
    next: Option<Request>,
    is_waiting: bool,
    /// For each track, its latest slow part and the pose that it was made from.
    parts: BTreeMap<u64, (u32, Part)>,
}

impl SlowWork {
    /// Forgets what does not hold for `recogniser`. Returns whether that takes another's place.
    pub fn adopt(&mut self, recogniser: &Arc<Recogniser>) -> bool {
        let Some(old) = self.recogniser.replace(recogniser.clone()) else { return false };
        self.parts.retain(|_, (_, part)| part.outlasts(&old, recogniser));
        !Arc::ptr_eq(&old, recogniser)
    }

    /// Takes in a finished part. Returns its track if it is the first for that track.
    pub fn accept(&mut self, Reply { track, part, recogniser }: Reply) -> Option<u64> {
        self.is_waiting = false;
        if !part.outlasts(&recogniser, self.recogniser.as_ref()?) {
            return None;
        }
        let earlier = self.parts.insert(track.track, (track.pose, part));
        earlier.is_none().then_some(track.track)
    }

    /// The part that goes with a track's present pose, or with a recent one.
    pub fn part(&self, track: &Match) -> Option<&Part> {
        let (pose, part) = self.parts.get(&track.track)?;
        (*pose >= track.first_sure_pose && track.pose - pose <= POSES_SERVED).then_some(part)
    }

    /// Prepares a request for the track that needs it most: one that has no part, or else the one that has changed most.
    pub fn plan(&mut self, subjects: &[Subject], recogniser: &Arc<Recogniser>) {
        let urgency = |track: &Match| match self.parts.get(&track.track) {
            Some((pose, _)) if self.part(track).is_some() => track.pose - pose,
            Some(_) => u32::MAX - 1,
            None => u32::MAX,
        };
        let needy = subjects.iter().filter(|subject| subject.track.is_whole && urgency(&subject.track) > 0);
        // Among equals the first wins, and that is the largest.
        self.next = match needy.rev().max_by_key(|subject| urgency(&subject.track)) {
            Some(&Subject { track, view, is_cut_off }) if !self.is_waiting => {
                Some(Request { track, view: view.clone(), is_cut_off, recogniser: recogniser.clone() })
            }
            _ => None,
        };
    }

    pub fn take_request(&mut self) -> Option<Request> {
        self.is_waiting |= self.next.is_some();
        self.next.take()
    }

    pub fn retain(&mut self, is_alive: impl Fn(u64) -> bool) {
        self.parts.retain(|&track, _| is_alive(track));
    }
}
