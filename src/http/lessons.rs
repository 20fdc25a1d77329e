//! What has been taught by pointing, so that a correction can take it back.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use uuid::Uuid;

use crate::frame::View;
use crate::library::{Error, ViewKey};
use crate::pipeline::Station;

/// For each track, the views that it has given to each object.
#[derive(Default)]
pub(super) struct Lessons(Mutex<BTreeMap<u64, BTreeMap<Uuid, Vec<ViewKey>>>>);

impl Lessons {
    /// Were a mistaken name to keep its views of the track, the two names would tie for good.
    pub fn take_back_and_note(
        &self,
        station: &Station,
        track: u64,
        object: Uuid,
        views: &[View],
    ) -> Result<(), Error> {
        let (mut lessons, store) = (self.0.lock(), &station.store);
        let live = station.live.borrow().clone();
        lessons.retain(|&other, _| {
            other == track || live.as_ref().is_none_or(|live| live.tracked(other).is_ok())
        });
        let given = lessons.entry(track).or_default();
        for (mistaken, mut keys) in given.extract_if(.., |&other, _| other != object) {
            keys.retain(|key| store.object(mistaken).is_ok_and(|object| object.views.contains(key)));
            if !keys.is_empty() {
                store.remove_views(mistaken, &keys)?;
            }
        }
        let keys = given.entry(object).or_default();
        keys.extend(views.iter().map(ViewKey::of));
        keys.sort();
        keys.dedup();
        Ok(())
    }
}
