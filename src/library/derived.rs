//! Descriptors and dictionaries on disk. They only save time: whatever is missing, stale or damaged is made again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Error, Object, Store};
use crate::durable;
use crate::methods::{Descriptor, Member, Method, Trained};
use crate::name::Name;
use crate::progress::Progress;
use crate::sparse::Dictionary;

/// A hash of all that something was derived from.
pub(super) type Origin = blake3::Hash;

pub(super) struct Derived<'a> {
    pub store: &'a Store,
    pub method: &'a dyn Method,
    pub progress: &'a dyn Progress,
}

impl Derived<'_> {
    pub fn origin_of(&self, object: &Object) -> Origin {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.method.version().as_bytes());
        object.views.iter().for_each(|key| _ = hasher.update(key.as_bytes()));
        hasher.finalize()
    }

    pub fn stored_object(&self, object: &Object, origin: Origin) -> Option<Trained> {
        read(&self.object_path(object, ""), origin)
    }

    /// `None` if none of the object's views can be used.
    pub fn train_object(&self, object: &Object, origin: Origin) -> Result<Option<Trained>, Error> {
        let (descriptors, is_whole) = self.descriptors(object)?;
        if descriptors.is_empty() {
            tracing::warn!(
                "{:?} has no usable view, so it cannot be recognised; teach it again",
                object.name.as_str()
            );
        }
        let trained = (!descriptors.is_empty()).then(|| self.method.train_object(&descriptors));
        if let Some(trained) = trained.as_ref().filter(|_| is_whole) {
            write(&self.object_path(object, ""), origin, trained);
        }
        Ok(trained)
    }

    pub fn stored_category(&self, name: &Name, origin: Origin) -> Option<Trained> {
        read(&self.category_path(name), origin)
    }

    pub fn train_category(
        &self,
        name: &Name,
        members: &[(&Object, &Trained)],
        origin: Origin,
    ) -> Result<Trained, Error> {
        let quiet = Derived { progress: &Muted(self.progress), ..*self };
        let descriptors_of = |object: &Object| match self.method.categories_need_views() {
            true => quiet.descriptors(object).map(|(descriptors, _)| descriptors),
            false => Ok(Vec::new()),
        };
        let descriptors: Vec<_> =
            members.iter().map(|(object, _)| descriptors_of(object)).collect::<Result<_, _>>()?;
        let members: Vec<Member> = members
            .iter()
            .zip(&descriptors)
            .map(|((_, trained), descriptors)| Member { trained, descriptors })
            .collect();
        if self.method.categories_need_views() && descriptors.iter().all(Vec::is_empty) {
            return Err(Error::Changed);
        }
        let trained = self.method.train_category(&members);
        write(&self.category_path(name), origin, &trained);
        Ok(trained)
    }

    /// The descriptors of the views that have one, and whether every view could be read.
    fn descriptors(&self, object: &Object) -> Result<(Vec<Descriptor>, bool), Error> {
        let (path, origin) =
            (self.object_path(object, ".descriptors"), blake3::hash(self.method.version().as_bytes()));
        let stored = read(&path, origin).unwrap_or_default();
        let stored: BTreeMap<&str, &Dictionary> = stored.iter().collect();
        let outcomes = object.views.par_iter().map(|key| {
            if self.progress.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let descriptor = match stored.get(key.to_string().as_str()) {
                Some(descriptor) => Ok(Some(descriptor.values().to_vec())),
                None => self.store.read_view(object.id, *key).map(|view| self.method.describe(&view)),
            };
            self.progress.advance(1);
            Ok(descriptor.inspect_err(|error| {
                tracing::warn!("a view of {:?} is left out: {error}", object.name.as_str())
            }))
        });
        let outcomes: Vec<Result<Option<Descriptor>, Error>> = outcomes.collect::<Result<_, _>>()?;
        let is_whole = outcomes.iter().all(Result::is_ok);
        let keyed: Vec<_> = object
            .views
            .iter()
            .zip(outcomes)
            .filter_map(|(key, descriptor)| Some((key.to_string(), descriptor.ok()??)))
            .collect();
        if keyed.iter().any(|(key, _)| !stored.contains_key(key.as_str())) {
            let file = keyed.iter().map(|(key, descriptor)| {
                (key.clone(), Dictionary::new(descriptor.len(), descriptor.clone()))
            });
            write(&path, origin, &file.collect());
        }
        Ok((keyed.into_iter().map(|(_, descriptor)| descriptor).collect(), is_whole))
    }

    fn object_path(&self, object: &Object, kind: &str) -> PathBuf {
        self.store
            .object_folder(object.id)
            .join(format!("derived/{}{kind}.safetensors", self.method.variant()))
    }

    fn category_path(&self, name: &Name) -> PathBuf {
        let key = blake3::hash(name.as_str().as_bytes()).to_hex();
        self.store.root().join(format!("derived/{}.{}.safetensors", &key[..24], self.method.variant()))
    }
}

/// Passes on a cancellation, but no steps.
struct Muted<'a>(&'a dyn Progress);

impl Progress for Muted<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

fn read(path: &Path, origin: Origin) -> Option<Trained> {
    let (trained, metadata) = Trained::from_bytes(&fs::read(path).ok()?)
        .inspect_err(|damage| tracing::warn!("{} is being rebuilt: {damage}", path.display()))
        .ok()?;
    (*metadata.get("origin")? == origin.to_string()).then_some(trained)
}

/// A folder that is read-only or full still serves; it only starts slowly.
fn write(path: &Path, origin: Origin, trained: &Trained) {
    // Not its parents too: that would bring back the folder of an object that has just been removed.
    let _ = path.parent().map(fs::create_dir);
    let metadata = BTreeMap::from([("origin".into(), origin.to_string())]);
    if let Err(error) = durable::replace_unsynced(path, &trained.to_bytes(&metadata)) {
        tracing::debug!("could not keep {}: {error}", path.display());
    }
}
