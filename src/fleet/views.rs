//! Views in the object store, each under its key. A station sends those that it has, and fetches those that it needs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::ensure;
use async_nats::jetstream::object_store::{InfoErrorKind, ObjectStore};
use futures_util::future::{join_all, try_join_all};
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use super::ledger::Ledger;
use super::link::Link;
use super::{Fleet, rest};
use crate::frame::View;
use crate::library::{Object, StoredView, ViewKey};
use crate::pipeline::Station;

const SHELF: &str = "views";
const AT_ONCE: usize = 8;
const LARGEST_VIEW_BYTES: u64 = 32 << 20;
/// What could not be done, such as fetching a view that is still on its way, is tried again after this.
const RETRY: Duration = Duration::from_secs(2);
/// Views may never come, as those of a pack that was imported without them. They are asked for at least this often.
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// When an object's absent views were first and last asked for in vain.
struct Shortage {
    revision: u64,
    first: Instant,
    last: Instant,
}

impl Shortage {
    /// The pauses double, until the object changes.
    fn is_due(&self, object: &Object) -> bool {
        self.revision != object.revision || self.last.elapsed() >= (self.last - self.first).min(LONGEST_RETRY)
    }
}

pub(super) fn run(fleet: &Fleet, station: &Station, ledger: &Ledger) {
    let _runtime = fleet.link.enter();
    let (mut sent, mut last) = (ledger.all(SHELF).unwrap_or_default(), None);
    let mut shortages = BTreeMap::new();
    while rest(station, Duration::from_millis(100)) {
        let generation = station.store.generation();
        if last
            .as_ref()
            .is_none_or(|(seen, time): &(_, Instant)| *seen != generation || time.elapsed() > RETRY)
        {
            if let Err(error) = exchange(&fleet.link, station, ledger, &mut sent, &mut shortages) {
                tracing::debug!("views are not being exchanged: {error:#}");
            }
            last = Some((generation, Instant::now()));
        }
    }
}

/// `sent` has, for each object, the store and the revision at which all its views were last known to be there.
fn exchange(
    link: &Link,
    station: &Station,
    ledger: &Ledger,
    sent: &mut BTreeMap<Uuid, (String, u64)>,
    shortages: &mut BTreeMap<Uuid, Shortage>,
) -> anyhow::Result<()> {
    let ((store, epoch), library) = (link.views()?, station.library.borrow().clone());
    for object in station.store.objects()?.iter().take_while(|_| !station.is_stopping()) {
        let is_sent = sent
            .get(&object.id)
            .is_some_and(|(store, revision)| (store, *revision) == (&epoch, object.revision));
        if !is_sent && !object.views.is_empty() {
            for keys in object.views.chunks(AT_ONCE) {
                link.wait(try_join_all(keys.iter().map(|&key| send(&store, station, object, key))))?;
            }
            ledger.set(SHELF, object.id, &(&epoch, object.revision))?;
            sent.insert(object.id, (epoch.clone(), object.revision));
        }
        let is_wanted = library.as_ref().is_some_and(|library| object.wants_views_for(&**library.method()));
        if is_wanted && shortages.get(&object.id).is_none_or(|shortage| shortage.is_due(object)) {
            let (views, earlier) = (fetch_absent(link, &store, object)?, shortages.remove(&object.id));
            if views.is_empty() {
                let (revision, last) = (object.revision, Instant::now());
                let first = earlier.filter(|it| it.revision == revision).map_or(last, |it| it.first);
                shortages.insert(object.id, Shortage { revision, first, last });
            } else {
                station.store.add_absent_views(object.id, &views)?;
            }
        }
    }
    Ok(())
}

/// Those of the object's absent views that the server has. One that it lacks does not keep the others out.
fn fetch_absent(link: &Link, store: &ObjectStore, object: &Object) -> anyhow::Result<Vec<View>> {
    let mut views = Vec::new();
    for keys in object.absent_views().chunks(AT_ONCE) {
        let all = async { anyhow::Ok(join_all(keys.iter().map(|&key| fetch(store, key))).await) };
        let Ok(outcomes) = link.wait(all) else { break };
        for outcome in outcomes {
            match outcome {
                Ok(view) => views.push(view),
                Err(error) => {
                    tracing::debug!("a view of {:?} could not be fetched: {error:#}", object.name.as_str());
                    link.client().map_err(|_| error)?;
                }
            }
        }
    }
    Ok(views)
}

async fn send(store: &ObjectStore, station: &Station, object: &Object, key: ViewKey) -> anyhow::Result<()> {
    match store.info(key.to_string()).await {
        Ok(info) if !info.deleted => Ok(()),
        Err(error) if error.kind() != InfoErrorKind::NotFound => Err(error.into()),
        // One that is damaged, or has just been removed, must not hold up the others.
        _ => match station.store.read_stored_view(object.id, key) {
            Ok(view) => Ok(_ = store.put(key.to_string().as_str(), &mut view.to_bytes().as_slice()).await?),
            Err(_) => Ok(()),
        },
    }
}

async fn fetch(store: &ObjectStore, key: ViewKey) -> anyhow::Result<View> {
    let mut bytes = Vec::new();
    store.get(key.to_string()).await?.take(LARGEST_VIEW_BYTES).read_to_end(&mut bytes).await?;
    let view = StoredView::from_bytes(&bytes)?.decode()?;
    ensure!(ViewKey::of(&view) == key, "the view {key} is not what its key says");
    Ok(view)
}
