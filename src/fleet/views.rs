//! Views in the object store, each under its key. A station sends those that it has, and fetches those that it needs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::ensure;
use async_nats::jetstream::object_store::{InfoErrorKind, ObjectStore};
use futures_util::future::try_join_all;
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

pub(super) fn run(fleet: &Fleet, station: &Station, ledger: &Ledger) {
    let _runtime = fleet.link.enter();
    let (mut sent, mut last) = (ledger.all(SHELF).unwrap_or_default(), None);
    while rest(station, Duration::from_millis(100)) {
        let generation = station.store.generation();
        if last
            .as_ref()
            .is_none_or(|(seen, time): &(_, Instant)| *seen != generation || time.elapsed() > RETRY)
        {
            if let Err(error) = exchange(&fleet.link, station, ledger, &mut sent) {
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
        if library.as_ref().is_some_and(|library| object.wants_views_for(&**library.method())) {
            let mut views = Vec::new();
            for keys in object.absent_views().chunks(AT_ONCE) {
                match link.wait(try_join_all(keys.iter().map(|&key| fetch(&store, key)))) {
                    Ok(fetched) => views.extend(fetched),
                    Err(error) => {
                        tracing::debug!(
                            "a view of {:?} could not be fetched: {error:#}",
                            object.name.as_str()
                        );
                        link.client().map_err(|_| error)?;
                        break;
                    }
                }
            }
            if !views.is_empty() {
                station.store.add_absent_views(object.id, &views)?;
            }
        }
    }
    Ok(())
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
