//! The library at one moment, ready to answer.

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use uuid::Uuid;

use super::derived::{Derived, Origin, Rival};
use super::{Error, Object, Store, ViewKey};
use crate::methods::{Method, Trained};
use crate::name::Name;
use crate::progress::Progress;
use crate::recognise::{Naming, Recogniser};

/// Things that a method has learned, in three lists of one length.
#[derive(Clone)]
struct Shelf<T> {
    labels: Vec<T>,
    origins: Vec<Origin>,
    trained: Vec<Arc<Trained>>,
}

impl<T> FromIterator<(T, Origin, Arc<Trained>)> for Shelf<T> {
    fn from_iter<I: IntoIterator<Item = (T, Origin, Arc<Trained>)>>(items: I) -> Self {
        let (labels, origins, trained) = items.into_iter().collect();
        Self { labels, origins, trained }
    }
}

impl<T> Shelf<T> {
    fn by_origin(&self) -> HashMap<Origin, &Arc<Trained>> {
        self.origins.iter().copied().zip(&self.trained).collect()
    }
}

/// An immutable snapshot of a [`Store`], as one method has learned it. It serves wherever a [`Recogniser`] is wanted.
#[derive(Clone)]
pub struct Library {
    method: Arc<dyn Method>,
    objects: Shelf<Arc<Object>>,
    categories: Shelf<Name>,
    naming: Naming,
    /// Made of all the above.
    recogniser: Arc<Recogniser>,
    fingerprint: OnceLock<String>,
}

impl Deref for Library {
    type Target = Recogniser;

    fn deref(&self) -> &Recogniser {
        &self.recogniser
    }
}

fn learnable(store: &Store, method: &dyn Method) -> Result<Vec<Arc<Object>>, Error> {
    Ok(store.objects()?.into_iter().filter(|object| object.is_learnable(method)).collect())
}

impl Library {
    /// A library that knows nothing.
    pub fn empty(method: Arc<dyn Method>) -> Self {
        Self::new(method, Shelf::from_iter([]), Shelf::from_iter([]), Naming::default())
    }

    fn new(
        method: Arc<dyn Method>,
        objects: Shelf<Arc<Object>>,
        categories: Shelf<Name>,
        naming: Naming,
    ) -> Self {
        let recogniser = Recogniser::new(
            method.clone(),
            objects.labels.iter().map(|object| object.label()).zip(objects.trained.iter().cloned()),
            categories.labels.iter().cloned().zip(categories.trained.iter().cloned()),
        );
        let recogniser = Arc::new(recogniser.narrowed(&naming));
        Self { method, objects, categories, naming, recogniser, fingerprint: OnceLock::new() }
    }

    /// The same objects, named as `naming` asks from now on.
    pub fn with_naming(&self, naming: Naming) -> Self {
        Self::new(self.method.clone(), self.objects.clone(), self.categories.clone(), naming)
    }

    /// Reads what `method` has learned of the store's objects, and has it learn what is missing.
    pub fn load(store: &Store, method: Arc<dyn Method>, progress: &dyn Progress) -> Result<Self, Error> {
        Self::empty(method).with_current_objects(store, progress)?.with_current_categories(store, progress)
    }

    /// The store's objects as they are now, with this snapshot's categories. What has not changed is shared.
    pub fn with_current_objects(&self, store: &Store, progress: &dyn Progress) -> Result<Self, Error> {
        let derived = Derived { store, method: &*self.method, progress };
        let in_memory = self.objects.by_origin();
        let look_up = |(object, origin): (Arc<Object>, Origin)| {
            let known = in_memory.get(&origin).map(|&trained| trained.clone());
            let trained = known.or_else(|| derived.stored_object(&object, origin).map(Arc::new));
            (object, origin, trained)
        };
        let objects = learnable(store, &*self.method)?;
        let origins = derived.among_rivals(objects.iter().map(|object| derived.origin_of(object)).collect());
        let mut objects: Vec<_> = objects.into_par_iter().zip(origins).map(look_up).collect();
        let untrained: Vec<_> = objects.iter_mut().filter(|(.., trained)| trained.is_none()).collect();
        match self.method.contrastive() {
            _ if untrained.is_empty() => {}
            Some(contrastive) => {
                let rivals: Vec<Rival> = (objects.iter())
                    .map(|(object, origin, _)| Rival {
                        path: derived.object_path(object),
                        origin: *origin,
                        objects: vec![object],
                    })
                    .collect();
                let learned = derived.train_rivals(contrastive, "Learning objects", &rivals)?;
                objects.iter_mut().zip(learned).for_each(|((.., trained), new)| *trained = new.map(Arc::new));
            }
            None => {
                let views = untrained.iter().map(|(object, ..)| object.views.len()).sum();
                progress.begin("Learning objects", views);
                untrained.into_par_iter().try_for_each(|(object, origin, trained)| {
                    derived.train_object(object, *origin).map(|new| *trained = new.map(Arc::new))
                })?;
            }
        }
        let objects = objects
            .into_iter()
            .filter_map(|(object, origin, trained)| Some((object, origin, trained?)))
            .collect();
        Ok(Self::new(self.method.clone(), objects, self.categories.clone(), self.naming.clone()))
    }

    /// This snapshot's objects, with the categories that they now make up.
    pub fn with_current_categories(&self, store: &Store, progress: &dyn Progress) -> Result<Self, Error> {
        let derived = Derived { store, method: &*self.method, progress };
        let in_memory = self.categories.by_origin();
        let mut members = BTreeMap::<&Name, Vec<usize>>::new();
        for (index, object) in self.objects.labels.iter().enumerate() {
            object.category.iter().for_each(|category| members.entry(category).or_default().push(index));
        }
        let origin_of = |members: &mut Vec<usize>| {
            // Renaming a member must not change the outcome.
            members.sort_by_key(|&member| self.objects.origins[member].as_bytes());
            let origins: Vec<[u8; 32]> =
                members.iter().map(|&member| self.objects.origins[member].into()).collect();
            blake3::hash(origins.as_flattened())
        };
        let origins = derived.among_rivals(members.values_mut().map(origin_of).collect());
        let look_up = |((name, members), origin): ((&Name, Vec<usize>), Origin)| {
            let known = in_memory.get(&origin).map(|&trained| trained.clone());
            (
                name.clone(),
                origin,
                known.or_else(|| derived.stored_category(name, origin).map(Arc::new)),
                members,
            )
        };
        let mut categories: Vec<_> =
            Vec::from_iter(members).into_par_iter().zip(origins).map(look_up).collect();
        let untrained: Vec<_> =
            categories.iter_mut().filter(|(_, _, trained, _)| trained.is_none()).collect();
        match self.method.contrastive() {
            _ if untrained.is_empty() => {}
            Some(contrastive) => {
                let rivals: Vec<Rival> = (categories.iter())
                    .map(|(name, origin, _, members)| Rival {
                        path: derived.category_path(name),
                        origin: *origin,
                        objects: members.iter().map(|&member| &*self.objects.labels[member]).collect(),
                    })
                    .collect();
                let learned = derived.train_rivals(contrastive, "Learning categories", &rivals)?;
                for ((_, _, trained, _), new) in categories.iter_mut().zip(learned) {
                    *trained = new.map(Arc::new);
                }
            }
            None => {
                progress.begin("Learning categories", untrained.len());
                untrained.into_par_iter().try_for_each(|(name, origin, trained, members)| {
                    if progress.is_cancelled() {
                        return Err(Error::Cancelled);
                    }
                    let members: Vec<_> = members
                        .iter()
                        .map(|&member| (&*self.objects.labels[member], &*self.objects.trained[member]))
                        .collect();
                    *trained = derived.train_category(name, &members, *origin)?.map(Arc::new);
                    progress.advance(1);
                    Ok(())
                })?;
            }
        }
        let categories = categories
            .into_iter()
            .filter_map(|(name, origin, trained, _)| Some((name, origin, trained?)))
            .collect();
        Ok(Self::new(self.method.clone(), self.objects.clone(), categories, self.naming.clone()))
    }

    /// What gives its answers.
    pub fn recogniser(&self) -> &Arc<Recogniser> {
        &self.recogniser
    }

    /// What has been asked of its names.
    pub fn naming(&self) -> &Naming {
        &self.naming
    }

    /// Sorted by name. Those that [`Self::naming`] rules out are among them.
    pub fn objects(&self) -> &[Arc<Object>] {
        &self.objects.labels
    }

    /// What the method has learned of each object, and of each category.
    pub fn trained(&self) -> [&[Arc<Trained>]; 2] {
        [&self.objects.trained, &self.categories.trained]
    }

    /// Sorted by name.
    pub fn categories(&self) -> &[Name] {
        &self.categories.labels
    }

    /// The same on two stations that have the same method and the same objects, with the same labels and views.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| {
            let mut hasher = blake3::Hasher::new();
            hasher.update(self.method.name().as_bytes());
            for object in &self.objects.labels {
                let mut views = object.all_views();
                views.sort_unstable();
                hasher.update(
                    format!(
                        "{:?}",
                        (object.id, object.name.as_str(), object.category.as_ref().map(Name::as_str))
                    )
                    .as_bytes(),
                );
                views.iter().for_each(|key| _ = hasher.update(key.as_bytes()));
            }
            hasher.finalize().to_string()
        })
    }

    /// For a user: which of the store's objects it cannot recognise until their views come, if any.
    pub fn gap(&self, store: &Store) -> Result<Option<String>, Error> {
        let mut waiting = store.objects()?;
        waiting.retain(|object| !object.is_learnable(&*self.method));
        let Some(first) = waiting.first() else { return Ok(None) };
        let others =
            if waiting.len() > 1 { format!(" and {} more", waiting.len() - 1) } else { String::new() };
        Ok(Some(format!(
            "{:?}{others} came without views and with no dictionary for this version of {}, \
             and cannot be recognised until the views are imported or come from the fleet",
            first.name.as_str(),
            self.method.name()
        )))
    }

    /// The views of `object` that `method` keeps, if it chooses among them and has learned the store as it is now.
    pub fn key_views(
        store: &Store,
        method: &dyn Method,
        object: &Object,
    ) -> Result<Option<Vec<ViewKey>>, Error> {
        let (derived, objects) = (Derived { store, method, progress: &() }, learnable(store, method)?);
        let origins = derived.among_rivals(objects.iter().map(|other| derived.origin_of(other)).collect());
        let own = objects.iter().zip(origins).find(|(other, _)| other.id == object.id);
        let trained = own.and_then(|(_, origin)| derived.stored_object(object, origin));
        trained.map_or(Ok(None), |trained| derived.key_views(object, &trained))
    }

    /// The objects that are hard to tell from the one with `id`, judged on a few of its views.
    pub fn lookalikes(&self, store: &Store, id: Uuid) -> Vec<Arc<Object>> {
        const VIEWS: usize = 6;
        let Some(own) = self.objects.labels.iter().position(|object| object.id == id) else {
            return Vec::new();
        };
        let keys = &self.objects.labels[own].views;
        let sample: Vec<_> = keys.iter().step_by(keys.len().div_ceil(VIEWS).max(1)).collect();
        let rivals_in = |key| {
            let descriptor = self.method.describe(&store.read_view(id, key).ok()?)?;
            let best = self.method.score(&descriptor, &self.objects.trained, &[]).objects;
            let own_score = best.iter().find(|&&(index, _)| index == own).or(best.last())?.1;
            Some(
                best.into_iter()
                    .filter(move |&(index, score)| index != own && self.method.is_close(own_score, score)),
            )
        };
        let rivals: Vec<usize> = sample
            .par_iter()
            .filter_map(|&&key| rivals_in(key))
            .flatten_iter()
            .map(|(index, _)| index)
            .collect();
        let mut counts = BTreeMap::<usize, usize>::new();
        rivals.into_iter().for_each(|rival| *counts.entry(rival).or_default() += 1);
        counts
            .into_iter()
            .filter(|&(_, count)| 3 * count >= sample.len())
            .map(|(rival, _)| self.objects.labels[rival].clone())
            .collect()
    }
}
