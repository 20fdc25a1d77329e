//! Learns a recogniser from views in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use uuid::Uuid;

use super::{Label, Recogniser};
use crate::frame::View;
use crate::methods::{Class, Descriptor, Member, Method, Trained};
use crate::name::Name;
use crate::progress::Progress;

/// The views of one object.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// What the object is called.
    pub name: Name,
    /// Objects with the same one make up a category.
    pub category: Option<Name>,
    /// In any order.
    pub views: Vec<View>,
}

impl Recogniser {
    /// Learns an object from each lesson that has a view which `method` can describe. `None` if it was cancelled.
    pub fn learn(method: Arc<dyn Method>, lessons: &[Lesson], progress: &dyn Progress) -> Option<Self> {
        progress.begin("Describing views", lessons.iter().map(|lesson| lesson.views.len()).sum());
        let (mut labels, mut descriptors) = (Vec::new(), Vec::new());
        for Lesson { name, category, views } in lessons {
            if progress.is_cancelled() {
                return None;
            }
            let described: Vec<Descriptor> =
                views.par_iter().filter_map(|view| method.describe(view)).collect();
            progress.advance(views.len());
            if !described.is_empty() {
                let id = Uuid::from_u128(labels.len() as u128 + 1);
                labels.push(Label { id, name: name.clone(), category: category.clone() });
                descriptors.push(described);
            }
        }
        let mut categories = BTreeMap::<Name, Vec<usize>>::new();
        for (index, label) in labels.iter().enumerate() {
            if let Some(category) = &label.category {
                categories.entry(category.clone()).or_default().push(index);
            }
        }
        let members: Vec<&[usize]> = categories.values().map(Vec::as_slice).collect();
        let (objects, of_categories) = train(&*method, &descriptors, &members, progress)?;
        Some(Self::new(
            method,
            labels.into_iter().zip(objects.into_iter().map(Arc::new)),
            categories.into_keys().zip(of_categories.into_iter().map(Arc::new)),
        ))
    }
}

/// What is learned of each object, and of each category, which is given as the indices of its objects.
fn train(
    method: &dyn Method,
    objects: &[Vec<Descriptor>],
    categories: &[&[usize]],
    progress: &dyn Progress,
) -> Option<(Vec<Trained>, Vec<Trained>)> {
    if let Some(contrastive) = method.contrastive() {
        let views_of = |object: usize| objects[object].iter().map(Vec::as_slice).collect();
        let train = |stage: &str, classes: Vec<Class>| {
            progress.begin(stage, classes.iter().map(Vec::len).sum());
            if classes.is_empty() { Some(Vec::new()) } else { contrastive.train(&classes, &[], progress) }
        };
        let alone = (0..objects.len()).map(|object| vec![views_of(object)]);
        let grouped =
            categories.iter().map(|members| members.iter().map(|&object| views_of(object)).collect());
        return train("Learning objects", alone.collect())
            .zip(train("Learning categories", grouped.collect()));
    }
    progress.begin("Learning", objects.len() + categories.len());
    let advance = |_: &Trained| progress.advance(1);
    let trained: Vec<Trained> =
        objects.par_iter().map(|views| method.train_object(views)).inspect(advance).collect();
    let category = |members: &&[usize]| {
        let member = |&object: &usize| Member { trained: &trained[object], descriptors: &objects[object] };
        method.train_category(&members.iter().map(member).collect::<Vec<_>>())
    };
    let categories = categories.par_iter().map(category).inspect(advance).collect();
    Some((trained, categories))
}
