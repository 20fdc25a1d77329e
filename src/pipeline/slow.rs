//! Runs a method's slow part on tracks, or asks an assistant about them, beside the frame loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::{Station, background_pool};
use crate::frame::View;
use crate::library::Library;
use crate::methods::{Descriptor, Identity};
use crate::track::Match;

/// A turning object's slow part serves for this many of its poses.
const POSES_SERVED: u32 = 6;

pub(super) enum Part {
    /// The rest of a descriptor.
    Descriptor(Descriptor),
    /// An assistant's answer, if one came. It holds only for the library that it was given for.
    Answer(Option<Identity>),
}

struct Request {
    subject: Match,
    view: View,
    is_cut_off: bool,
    library: Arc<Library>,
}

struct Reply {
    subject: Match,
    part: Part,
    library: Arc<Library>,
}

impl Part {
    fn outlasts(&self, old: &Arc<Library>, new: &Arc<Library>) -> bool {
        Arc::ptr_eq(old, new)
            || (matches!(self, Self::Descriptor(_)) && Arc::ptr_eq(old.method(), new.method()))
    }
}

pub(super) struct Worker {
    requests: Receiver<Request>,
    replies: Sender<Reply>,
}

/// The frame loop's end. It never waits, and has one request out at a time so that the most urgent goes next.
pub(super) struct Client {
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    is_waiting: bool,
    /// For each track, its latest slow part and the pose that it was made from.
    parts: BTreeMap<u64, (u32, Part)>,
}

pub(super) fn channel() -> (Client, Worker) {
    let ((requests, inbox), (outbox, replies)) = (bounded(1), bounded(1));
    (
        Client { requests, replies, is_waiting: false, parts: BTreeMap::new() },
        Worker { requests: inbox, replies: outbox },
    )
}

impl Worker {
    pub fn run(self, station: &Station) {
        let pool = background_pool("model", 10);
        for Request { subject, view, is_cut_off, library } in self.requests {
            let part = match library.method().has_slow_part() {
                true => Part::Descriptor(pool.install(|| library.method().describe_slowly(&view))),
                false => Part::Answer(
                    station.assistant().and_then(|assistant| assistant.identify(&view, is_cut_off, &library)),
                ),
            };
            if self.replies.send(Reply { subject, part, library }).is_err() {
                return;
            }
        }
    }
}

impl Client {
    /// Takes in a finished part. Returns its track if it is the first for that track.
    pub fn collect(&mut self, library: &Arc<Library>) -> Option<u64> {
        let reply = self.replies.try_recv().ok()?;
        self.is_waiting = false;
        let Match { track, pose, .. } = reply.subject;
        (reply.part.outlasts(&reply.library, library)
            && self.parts.insert(track, (pose, reply.part)).is_none())
        .then_some(track)
    }

    /// The part that goes with a track's present pose, or with a recent one.
    pub fn part(&self, subject: &Match) -> Option<&Part> {
        let is_fit = |pose: u32| pose >= subject.first_sure_pose && subject.pose - pose <= POSES_SERVED;
        self.parts.get(&subject.track).filter(|(pose, _)| is_fit(*pose)).map(|(_, part)| part)
    }

    /// Asks for the part of the track that needs it most: one that has none, or else the one that has changed most.
    pub fn request(&mut self, library: &Arc<Library>, subjects: &[(Match, (&View, bool))]) {
        let urgency = |subject: &Match| match self.parts.get(&subject.track) {
            Some((pose, _)) if self.part(subject).is_some() => subject.pose - pose,
            Some(_) => u32::MAX - 1,
            None => u32::MAX,
        };
        // Among equals the first wins, and that is the largest.
        let neediest = subjects
            .iter()
            .rev()
            .filter(|(subject, _)| subject.is_whole)
            .max_by_key(|(subject, _)| urgency(subject));
        if let Some(&(subject, (view, is_cut_off))) =
            neediest.filter(|(subject, _)| !self.is_waiting && urgency(subject) > 0)
        {
            self.is_waiting = self
                .requests
                .try_send(Request { subject, view: view.clone(), is_cut_off, library: library.clone() })
                .is_ok();
        }
    }

    /// Forgets what does not hold for a new library.
    pub fn change_library(&mut self, old: &Arc<Library>, new: &Arc<Library>) {
        self.parts.retain(|_, (_, part)| part.outlasts(old, new));
    }

    pub fn retain(&mut self, is_alive: impl Fn(u64) -> bool) {
        self.parts.retain(|&track, _| is_alive(track));
    }
}
