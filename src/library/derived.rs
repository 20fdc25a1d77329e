//! Descriptors and dictionaries on disk. They only save time: whatever is missing, stale or damaged is made again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Error, Object, Store, ViewKey};
use crate::durable;
use crate::methods::{Class, Contrastive, Descriptor, Member, Method, Trained};
use crate::name::Name;
use crate::progress::Progress;
use crate::sparse::Dictionary;

/// A hash of all that something was derived from.
pub(super) type Origin = blake3::Hash;

/// An object or a category that is learned against others: its file, its origin and its objects.
pub(super) struct Rival<'a> {
    pub path: PathBuf,
    pub origin: Origin,
    pub objects: Vec<&'a Object>,
}

/// The descriptors of an object's views.
struct Described {
    /// The views that have one.
    keys: Vec<ViewKey>,
    descriptors: Vec<Descriptor>,
    /// Whether every view could be read.
    is_whole: bool,
}

impl Described {
    fn slices(&self) -> Vec<&[f32]> {
        self.descriptors.iter().map(Vec::as_slice).collect()
    }
}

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
        object
            .pack
            .iter()
            .filter(|_| object.is_learned_from_pack(self.method))
            .for_each(|pack| _ = hasher.update(pack.id.as_bytes()));
        hasher.finalize()
    }

    /// The dictionaries of the object's pack, if the method starts from them.
    fn packed(&self, object: &Object) -> Option<Trained> {
        object
            .is_learned_from_pack(self.method)
            .then(|| self.store.kept_pack(object)?.dictionaries.remove(self.method.name()))?
    }

    /// The origin of each of some classes, given their own. For a contrastive method it takes in all the others.
    pub fn among_rivals(&self, own: Vec<Origin>) -> Vec<Origin> {
        if self.method.contrastive().is_none() {
            return own;
        }
        let mut all: Vec<[u8; 32]> = own.iter().map(|&origin| origin.into()).collect();
        all.sort_unstable();
        let all = blake3::hash(all.as_flattened());
        own.iter().map(|own| blake3::keyed_hash(all.as_bytes(), own.as_bytes())).collect()
    }

    pub fn stored_object(&self, object: &Object, origin: Origin) -> Option<Trained> {
        object
            .is_as_packed()
            .then(|| self.packed(object))
            .flatten()
            .or_else(|| read(&self.object_path(object), origin))
    }

    /// Learns all of `rivals`, each from where its file has it. `None` for one that has no usable view.
    pub fn train_rivals(
        &self,
        contrastive: &dyn Contrastive,
        stage: &str,
        rivals: &[Rival],
    ) -> Result<Vec<Option<Trained>>, Error> {
        // Renaming one must not change the outcome.
        let mut order: Vec<usize> = (0..rivals.len()).collect();
        order.sort_by_key(|&index| rivals[index].origin.as_bytes());
        let objects = rivals.iter().flat_map(|rival| &rival.objects);
        self.progress.begin("Describing views", objects.map(|object| object.views.len()).sum());
        let describe = |&index: &usize| -> Result<Vec<Described>, Error> {
            rivals[index].objects.iter().map(|object| self.describe(object)).collect()
        };
        let described: Vec<Vec<Described>> = order.par_iter().map(describe).collect::<Result<_, _>>()?;
        let is_whole = described.iter().flatten().all(|object| object.is_whole);
        let (order, classes): (Vec<usize>, Vec<Class>) = (order.into_iter().zip(&described))
            .map(|(index, objects)| {
                let usable = objects.iter().filter(|object| !object.keys.is_empty());
                (index, usable.map(Described::slices).collect::<Class>())
            })
            .filter(|(_, class)| !class.is_empty())
            .unzip();

        let earlier: Vec<Trained> =
            rivals.par_iter().filter_map(|rival| Some(read_any(&rival.path)?.0)).collect();
        self.progress.begin(stage, classes.iter().map(Vec::len).sum());
        let learned = contrastive.train(&classes, &earlier.iter().collect::<Vec<_>>(), self.progress);
        let mut all = vec![None; rivals.len()];
        for (index, trained) in order.into_iter().zip(learned.ok_or(Error::Cancelled)?) {
            if is_whole {
                write(&rivals[index].path, rivals[index].origin, &trained);
            }
            all[index] = Some(trained);
        }
        Ok(all)
    }

    /// The views of `object` that a contrastive method has kept.
    pub fn key_views(&self, object: &Object, trained: &Trained) -> Result<Option<Vec<ViewKey>>, Error> {
        let Some(contrastive) = self.method.contrastive() else { return Ok(None) };
        let described = self.describe(object)?;
        let kept = contrastive.key_views(trained, &described.slices());
        Ok(Some(kept.into_iter().map(|index| described.keys[index]).collect()))
    }

    /// `None` if none of the object's views can be used.
    pub fn train_object(&self, object: &Object, origin: Origin) -> Result<Option<Trained>, Error> {
        let Described { keys, descriptors, is_whole } = self.describe(object)?;
        let trained = match self.packed(object).zip(object.pack.as_ref()) {
            Some((learned, pack)) => {
                let new: Vec<_> = keys
                    .iter()
                    .zip(descriptors)
                    .filter(|(key, _)| !pack.views.contains(key))
                    .map(|(_, descriptor)| descriptor)
                    .collect();
                Some(if new.is_empty() { learned } else { self.method.extend(&learned, &new) })
            }
            None => (!descriptors.is_empty()).then(|| self.method.train_object(&descriptors)),
        };
        if let Some(trained) = trained.as_ref().filter(|_| is_whole) {
            write(&self.object_path(object), origin, trained);
        }
        Ok(trained)
    }

    pub fn stored_category(&self, name: &Name, origin: Origin) -> Option<Trained> {
        read(&self.category_path(name), origin)
    }

    /// `None` if the method needs views for it, and its members have none here.
    pub fn train_category(
        &self,
        name: &Name,
        members: &[(&Object, &Trained)],
        origin: Origin,
    ) -> Result<Option<Trained>, Error> {
        let quiet = Derived { progress: &Muted(self.progress), ..*self };
        let descriptors_of = |object: &Object| match self.method.categories_need_views() {
            true => quiet.describe(object).map(|described| described.descriptors),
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
            return Ok(None);
        }
        let trained = self.method.train_category(&members);
        write(&self.category_path(name), origin, &trained);
        Ok(Some(trained))
    }

    fn describe(&self, object: &Object) -> Result<Described, Error> {
        let (kind, version) = self.method.descriptor_kind();
        let path =
            self.store.object_folder(object.id).join(format!("derived/{kind}.descriptors.safetensors"));
        let origin = blake3::hash(version.as_bytes());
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
            .filter_map(|(key, descriptor)| Some((*key, descriptor.ok()??)))
            .collect();
        if keyed.iter().any(|(key, _)| !stored.contains_key(key.to_string().as_str())) {
            let file = keyed.iter().map(|(key, descriptor)| {
                (key.to_string(), Dictionary::new(descriptor.len(), descriptor.clone()))
            });
            write(&path, origin, &file.collect());
        }
        if keyed.is_empty() && !object.lacks_views() {
            tracing::warn!(
                "{:?} has no usable view, so it cannot be recognised; teach it again",
                object.name.as_str()
            );
        }
        let (keys, descriptors) = keyed.into_iter().unzip();
        Ok(Described { keys, descriptors, is_whole })
    }

    pub fn object_path(&self, object: &Object) -> PathBuf {
        self.store.object_folder(object.id).join(format!("derived/{}.safetensors", self.method.variant()))
    }

    pub fn category_path(&self, name: &Name) -> PathBuf {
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

fn read_any(path: &Path) -> Option<(Trained, BTreeMap<String, String>)> {
    Trained::from_bytes(&fs::read(path).ok()?)
        .inspect_err(|damage| tracing::warn!("{} is being rebuilt: {damage}", path.display()))
        .ok()
}

fn read(path: &Path, origin: Origin) -> Option<Trained> {
    let (trained, metadata) = read_any(path)?;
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
