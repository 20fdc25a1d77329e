//! Keeps the data folder and the bucket in step. Each object is one key, whose value is its pack without views.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use async_nats::jetstream::kv::{self, Operation, UpdateErrorKind};
use futures_util::StreamExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ledger::{Entry, Ledger};
use super::version::{Content, Lineage, Version};
use super::{Clash, Fleet, rest, views};
use crate::library::{Adoption, Flaw, Generation, Header, Object, Pack, packed_methods};
use crate::pipeline::{Station, StopOnExit};

const TICK: Duration = Duration::from_millis(40);
const CHECK: Duration = Duration::from_secs(2);
/// A change to an object that cannot be learned whole waits this long for its views to be fetched.
const WAIT_FOR_VIEWS: Duration = Duration::from_secs(10);
const BATCH: usize = 256;
const OBJECTS: &str = "objects";

/// How far this station has read which bucket.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Bookmark {
    /// When the bucket was made.
    created: String,
    revision: u64,
}

/// What a pack in the bucket has besides its object.
#[derive(Serialize, Deserialize)]
struct Stamp {
    is_removed: bool,
    #[serde(flatten)]
    lineage: Lineage,
}

struct Sync<'a> {
    fleet: &'a Fleet,
    station: &'a Station,
    ledger: &'a Ledger,
    entries: BTreeMap<Uuid, Entry>,
    bookmark: Bookmark,
    /// The data folder's when it was last looked through for changes.
    generation: Option<Generation>,
    /// Since when each object's change has waited for its views.
    held_back: BTreeMap<Uuid, Instant>,
}

pub(super) fn run(fleet: &Fleet, station: &Station) {
    let report = |outcome: anyhow::Result<()>| {
        let Err(reason) = outcome.map_err(|error| format!("{error:#}")) else { return };
        let is_known = fleet.sharing.lock().replace(Err(reason.clone())) == Some(Err(reason.clone()));
        if !is_known && !station.is_stopping() {
            tracing::warn!("the library is not being shared: {reason}");
        }
    };
    let share = || {
        // Of a daemon and a worker on one data folder, one does this for both.
        let Some(_claim) = station.store.claim_fleet()? else {
            return Ok(_ = fleet.sharing.lock().replace(Ok(())));
        };
        let ledger = &Ledger::open(station.store.root())?;
        let bookmark = ledger.get("bookmark", "")?.unwrap_or_default();
        let mut sync = Sync {
            fleet,
            station,
            ledger,
            entries: ledger.all(OBJECTS)?,
            bookmark,
            generation: None,
            held_back: BTreeMap::new(),
        };
        std::thread::scope(|scope| {
            // If either thread panics, the other has to end too, or the scope would wait for ever.
            scope.spawn(|| {
                let _stop = StopOnExit(station);
                views::run(fleet, station, ledger);
            });
            let _stop = StopOnExit(station);
            while rest(station, TICK) {
                report(sync.note_changes());
                match fleet.link.client() {
                    Ok(_) => report(sync.follow().inspect_err(|_| _ = rest(station, 10 * TICK))),
                    Err(fault) => report(fault.map_or(Ok(()), |fault| Err(anyhow::anyhow!(fault)))),
                }
            }
        });
        Ok(())
    };
    loop {
        report(share());
        if !rest(station, Duration::from_secs(1)) {
            return;
        }
    }
}

impl Sync<'_> {
    /// Reads and writes the bucket for as long as it stays the same one and the connection holds.
    fn follow(&mut self) -> anyhow::Result<()> {
        let link = &self.fleet.link;
        let (connection, bucket) = (link.connections(), link.key_values("", Duration::ZERO)?);
        let (_, mut last_revision) = self.check(&bucket)?;
        let mut watch =
            link.wait(bucket.watch_all_from_revision(self.bookmark.revision + 1))?.ready_chunks(BATCH);
        let (mut checked, mut is_current) = (Instant::now(), last_revision <= self.bookmark.revision);
        while !self.station.is_stopping() && link.connections() == connection && link.client().is_ok() {
            if let Some(batch) = link.within(TICK, watch.next()) {
                let batch: Vec<kv::Entry> =
                    batch.context("the watch has ended")?.into_iter().collect::<Result<_, _>>()?;
                is_current |= batch.iter().any(|entry| entry.seen_current);
                self.receive(&batch)?;
                checked = Instant::now();
            }
            if is_current {
                self.note_changes()?;
                self.send(&bucket)?;
                if self.fleet.sharing.lock().replace(Ok(())) != Some(Ok(())) {
                    tracing::info!("the library is being shared");
                }
            }
            if checked.elapsed() > CHECK {
                let is_stuck = last_revision > self.bookmark.revision;
                let (is_same, latest) = self.check(&bucket)?;
                if is_stuck || !is_same {
                    break;
                }
                (checked, last_revision) = (Instant::now(), latest);
            }
        }
        Ok(())
    }

    /// A bucket that is new or has lost keys is compared afresh, and so refilled. Also gives its last revision.
    fn check(&mut self, bucket: &kv::Store) -> anyhow::Result<(bool, u64)> {
        let info = self.fleet.link.wait(bucket.stream.get_info())?;
        let (created, state) = (format!("{} {}", info.config.name, info.created), info.state);
        let known = self.entries.values().filter(|entry| entry.revision > 0).count() as u64;
        let is_same = created == self.bookmark.created
            && state.last_sequence >= self.bookmark.revision
            && state.messages >= known;
        if !is_same {
            for id in Vec::from_iter(self.entries.keys().copied()) {
                self.update(id, |entry| (entry.revision, entry.unsent) = (0, Some(entry.latest().clone())))?;
            }
            (self.bookmark, self.generation) = (Bookmark { created, revision: 0 }, None);
            self.ledger.set("bookmark", "", &self.bookmark)?;
        }
        Ok((is_same, if state.messages == 0 { 0 } else { state.last_sequence }))
    }

    fn update(&mut self, id: Uuid, change: impl FnOnce(&mut Entry)) -> anyhow::Result<()> {
        let entry = self.entries.entry(id).or_default();
        change(entry);
        self.ledger.set(OBJECTS, id, entry)
    }

    /// This station's state of an object. `None` if it has been lost without being removed, and so says nothing.
    fn own_version(&self, id: Uuid, object: Option<&Object>) -> Option<Version> {
        let (store, latest) =
            (&self.station.store, self.entries.get(&id).map(Entry::latest).cloned().unwrap_or_default());
        let is_lost = object.is_none() && latest.content.is_some() && !store.was_removed(id);
        (!is_lost).then(|| {
            latest.changed_to(
                object.map(Content::of),
                latest.lineage.clashes.clone(),
                &self.fleet.link.station,
            )
        })
    }

    fn receive(&mut self, batch: &[kv::Entry]) -> anyhow::Result<()> {
        let is_news = |&(id, entry): &(Uuid, &kv::Entry)| {
            self.entries.get(&id).is_none_or(|known| known.revision < entry.revision)
        };
        let news: BTreeMap<Uuid, &kv::Entry> = batch
            .iter()
            .filter_map(|entry| Some((Uuid::try_parse(&entry.key).ok()?, entry)))
            .filter(is_news)
            .collect();
        let decoded: Vec<_> =
            news.into_par_iter().map(|(id, entry)| (id, entry, decode(id, entry))).collect();
        let (mut adoptions, mut outcomes) = (Vec::new(), Vec::new());
        for (id, entry, decoded) in decoded {
            let (theirs, pack) = match decoded {
                Ok(decoded) => decoded,
                Err(error) => {
                    tracing::warn!("what the server has for the object {id} is left out: {error}");
                    // A newer station's work is not overwritten. Anything else is mended.
                    if self.entries.contains_key(&id) && !matches!(error.downcast_ref(), Some(Flaw::Newer(_)))
                    {
                        self.update(id, |known| {
                            (known.revision, known.unsent) = (entry.revision, Some(known.latest().clone()))
                        })?;
                    }
                    continue;
                }
            };
            let object = self.station.store.object(id).ok();
            let agreed = self.entries.get(&id).map(|entry| entry.agreed.clone()).unwrap_or_default();
            let own = self.own_version(id, object.as_deref());
            let met = own
                .map_or_else(|| theirs.clone(), |own| own.meet(&theirs, &agreed, &self.fleet.link.station));
            let wanted = met.content.clone().map(|Content { name, category, views }| (name, category, views));
            adoptions.push(Adoption { pack, wanted, revision: object.map(|object| object.revision) });
            outcomes.push((
                id,
                Entry {
                    unsent: Some(met).filter(|met| *met != theirs),
                    agreed: theirs,
                    revision: entry.revision,
                    checked: None,
                },
            ));
        }
        // If a command has changed one of them meanwhile, this fails, and the batch is read again.
        self.station.store.adopt(adoptions)?;
        self.generation = None;
        outcomes.into_iter().try_for_each(|(id, outcome)| self.update(id, |entry| *entry = outcome))?;
        self.bookmark.revision = batch.last().map_or(self.bookmark.revision, |entry| entry.revision);
        self.ledger.set("bookmark", "", &self.bookmark)
    }

    /// Finds what has been changed on this station, whether or not the server is there.
    fn note_changes(&mut self) -> anyhow::Result<()> {
        let (store, name) = (&self.station.store, &self.fleet.link.station);
        let dismissed = std::mem::take(&mut *self.fleet.dismissed.lock());
        let generation = Some(store.generation());
        if self.generation == generation && dismissed.is_empty() {
            return Ok(());
        }
        let renamed = store.separate_names()?;
        let objects: BTreeMap<Uuid, Arc<Object>> =
            store.objects()?.into_iter().map(|object| (object.id, object)).collect();
        let gone = self
            .entries
            .iter()
            .filter(|(id, entry)| entry.latest().content.is_some() && !objects.contains_key(id))
            .map(|(&id, _)| id);
        let is_checked = |object: &Object| {
            self.entries.get(&object.id).is_some_and(|entry| entry.checked == Some(object.revision))
        };
        let changed = objects
            .values()
            .filter(|object| !is_checked(object) || dismissed.contains(&object.id))
            .map(|object| object.id);
        for id in gone.chain(changed).collect::<Vec<_>>() {
            let object = objects.get(&id).map(|object| &**object);
            let Some(own) = self.own_version(id, object) else {
                // Its folder has been lost, so the server's copy is read again.
                self.update(id, |entry| *entry = Entry::default())?;
                self.bookmark.created.clear();
                continue;
            };
            let mut clashes = if dismissed.contains(&id) || object.is_none() {
                Vec::new()
            } else {
                own.lineage.clashes.clone()
            };
            clashes.extend(renamed.get(&id).map(|old| {
                format!(
                    "Two stations taught a {:?} without knowing of each other. Both are kept.",
                    old.as_str()
                )
            }));
            let own = own.changed_to(own.content.clone(), clashes, name);
            self.update(id, |entry| {
                entry.checked = object.map(|object| object.revision);
                entry.unsent = if own == *entry.latest() { entry.unsent.take() } else { Some(own) };
            })?;
        }
        let clash = |(&object, entry): (&Uuid, &Entry)| {
            let Version { content, lineage } =
                Some(entry.latest()).filter(|version| !version.lineage.clashes.is_empty())?;
            Some(Clash { object, name: content.as_ref()?.name.clone(), notes: lineage.clashes.clone() })
        };
        *self.fleet.clashes.lock() = self.entries.iter().filter_map(clash).collect();
        self.fleet
            .pending
            .store(self.entries.values().filter(|entry| entry.unsent.is_some()).count(), Ordering::Relaxed);
        self.generation = generation;
        Ok(())
    }

    /// Each write is a compare-and-set. One that loses waits for the watch to bring what won.
    fn send(&mut self, bucket: &kv::Store) -> anyhow::Result<()> {
        let (Station { store, recipe, .. }, link) = (self.station, &self.fleet.link);
        let library = self.station.library.borrow().clone();
        let Some(library) = library.filter(|_| self.fleet.pending.load(Ordering::Relaxed) > 0) else {
            return Ok(());
        };
        // The station's own learning is waited for, and not done twice.
        let learned: BTreeMap<Uuid, u64> =
            library.objects().iter().map(|object| (object.id, object.revision)).collect();
        let is_idle = *self.station.generation.borrow() == Some(store.generation());
        let is_ready = |id: &Uuid, entry: &Entry| is_idle || entry.checked == learned.get(id).copied();
        let waiting = self.entries.iter().filter(|(id, entry)| entry.unsent.is_some() && is_ready(id, entry));
        let waiting: Vec<(Uuid, Entry)> =
            waiting.take(BATCH).map(|(&id, entry)| (id, entry.clone())).collect();
        let methods = packed_methods(library.method(), recipe);
        let method =
            methods.iter().find(|method| method.name() == library.method().name()).unwrap_or(&methods[0]);
        for (id, entry) in waiting {
            let version = entry.latest().clone();
            let mut pack = match (store.object(id).ok(), &version.content) {
                (Some(object), Some(content)) if Content::of(&object) == *content => {
                    if !object.is_as_packed()
                        && !object.is_wholly_known_to(&**method)
                        && self.held_back.entry(id).or_insert_with(Instant::now).elapsed() < WAIT_FOR_VIEWS
                    {
                        continue;
                    }
                    self.held_back.remove(&id);
                    store.pack(&object, std::slice::from_ref(method), false)?
                }
                (None, None) => Pack::empty(Header::new(id, "removed".parse()?)),
                _ => continue,
            };
            pack.header.fleet = serde_json::json!(Stamp {
                is_removed: version.content.is_none(),
                lineage: version.lineage.clone()
            });
            let write = async {
                Ok::<_, anyhow::Error>(
                    bucket.update(id.to_string(), pack.to_bytes().into(), entry.revision).await,
                )
            };
            match link.wait(write)? {
                Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => continue,
                revision => {
                    let revision = revision?;
                    self.update(id, |entry| {
                        (entry.agreed, entry.unsent, entry.revision) = (version, None, revision)
                    })?;
                    self.fleet.pending.fetch_sub(1, Ordering::Relaxed);
                }
            }
        }
        Ok(())
    }
}

fn decode(id: Uuid, entry: &kv::Entry) -> anyhow::Result<(Version, Pack)> {
    ensure!(entry.operation == Operation::Put, "its key was deleted by hand");
    let mut pack = Pack::from_bytes(&entry.value)?;
    let Stamp { is_removed, lineage } = serde_json::from_value(pack.header.fleet.take())?;
    ensure!(
        pack.header.id == id && lineage.is_sound() && (is_removed || !pack.keys.is_empty()),
        "it is not what a station writes"
    );
    pack.views.clear();
    let content = (!is_removed).then(|| Content {
        name: pack.header.name.clone(),
        category: pack.header.category.clone(),
        views: pack.keys.iter().copied().collect(),
    });
    Ok((Version { content, lineage }, pack))
}
