//! Runs a method's slow part on tracks, beside the frame loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::background_pool;
use crate::frame::View;
use crate::methods::{Descriptor, Method};
use crate::track::Match;

/// A turning object's slow part serves for this many of its poses.
const POSES_SERVED: u32 = 6;

struct Request {
    subject: Match,
    view: View,
    method: Arc<dyn Method>,
}

struct Reply {
    subject: Match,
    part: Descriptor,
    method: Arc<dyn Method>,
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
    parts: BTreeMap<u64, (u32, Descriptor)>,
}

pub(super) fn channel() -> (Client, Worker) {
    let ((requests, inbox), (outbox, replies)) = (bounded(1), bounded(1));
    (
        Client { requests, replies, is_waiting: false, parts: BTreeMap::new() },
        Worker { requests: inbox, replies: outbox },
    )
}

impl Worker {
    pub fn run(self) {
        let pool = background_pool("model", 10);
        for Request { subject, view, method } in self.requests {
            let part = pool.install(|| method.describe_slowly(&view));
            if self.replies.send(Reply { subject, part, method }).is_err() {
                return;
            }
        }
    }
}

impl Client {
    /// Takes in a finished part. Returns its track if it is the first for that track.
    pub fn collect(&mut self, method: &Arc<dyn Method>) -> Option<u64> {
        let reply = self.replies.try_recv().ok()?;
        self.is_waiting = false;
        let Match { track, pose, .. } = reply.subject;
        (Arc::ptr_eq(&reply.method, method) && self.parts.insert(track, (pose, reply.part)).is_none())
            .then_some(track)
    }

    /// The part that goes with a track's present pose, or with a recent one.
    pub fn part(&self, subject: &Match) -> Option<&Descriptor> {
        let is_fit = |pose: u32| pose >= subject.first_sure_pose && subject.pose - pose <= POSES_SERVED;
        self.parts.get(&subject.track).filter(|(pose, _)| is_fit(*pose)).map(|(_, part)| part)
    }

    /// Asks for the part of the track that needs it most: one that has none, or else the one that has changed most.
    pub fn request(&mut self, method: &Arc<dyn Method>, subjects: &[(Match, &View)]) {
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
        if let Some(&(subject, view)) =
            neediest.filter(|(subject, _)| !self.is_waiting && urgency(subject) > 0)
        {
            self.is_waiting = self
                .requests
                .try_send(Request { subject, view: view.clone(), method: method.clone() })
                .is_ok();
        }
    }

    pub fn retain(&mut self, is_alive: impl Fn(u64) -> bool) {
        self.parts.retain(|&track, _| is_alive(track));
    }
}
