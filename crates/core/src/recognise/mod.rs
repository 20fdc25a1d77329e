//! Puts a name to a view, and answers for one frame on its own.

mod answer;
mod learn;
mod naming;

use std::sync::Arc;

use uuid::Uuid;

pub(crate) use answer::Stopwatch;
pub use answer::{
    Answer, Found, SecondOpinion, Timing, classify_frame, classify_frame_asking, classify_view,
};
pub use learn::Lesson;
pub use naming::{BadNaming, Confidence, Naming};

use crate::methods::{
    CANDIDATES, Candidate, CategoryCandidate, CategoryVerdict, Identity, Method, Reason, Scores, Trained,
};
use crate::name::Name;

/// What a taught object is called.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// Stays the same when the object is renamed.
    pub id: Uuid,
    /// The name that answers give.
    pub name: Name,
    /// Objects with the same one make up a category.
    pub category: Option<Name>,
}

/// A method, with what it has learned of some objects and of their categories.
#[derive(Clone)]
pub struct Recogniser {
    method: Arc<dyn Method>,
    labels: Vec<Label>,
    /// One for each of `labels`.
    objects: Vec<Arc<Trained>>,
    category_names: Vec<Name>,
    /// One for each of `category_names`.
    categories: Vec<Arc<Trained>>,
    min_confidence: Option<Confidence>,
}

impl Recogniser {
    /// From what `method` has learned before. [`Self::learn`] starts from views.
    pub fn new(
        method: Arc<dyn Method>,
        objects: impl IntoIterator<Item = (Label, Arc<Trained>)>,
        categories: impl IntoIterator<Item = (Name, Arc<Trained>)>,
    ) -> Self {
        let (labels, objects) = objects.into_iter().unzip();
        let (category_names, categories) = categories.into_iter().unzip();
        Self { method, labels, objects, category_names, categories, min_confidence: None }
    }

    /// One that answers as `naming` asks. Names that it does not know are passed over; see [`Naming::check`].
    pub fn narrowed(&self, naming: &Naming) -> Self {
        let objects = self.labels.iter().cloned().zip(self.objects.iter().cloned());
        let categories = self.category_names.iter().cloned().zip(self.categories.iter().cloned());
        let mut narrowed = if naming.among.is_empty() {
            self.clone()
        } else {
            let allowed = naming.allowed(&self.labels);
            let has_member = |name: &Name| allowed.iter().any(|label| label.category.as_ref() == Some(name));
            Self::new(
                self.method.clone(),
                objects.filter(|(label, _)| allowed.contains(&label)),
                categories.filter(|(name, _)| has_member(name)),
            )
        };
        narrowed.min_confidence = naming.min_confidence;
        narrowed
    }

    /// The one that has learned it, and whose descriptors [`Self::identify`] takes.
    pub fn method(&self) -> &Arc<dyn Method> {
        &self.method
    }

    /// The objects that it can name.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// Whether an answer from elsewhere speaks only of the objects and categories that this one can name.
    pub fn could_give(&self, identity: &Identity) -> bool {
        let mut objects = identity
            .candidates
            .iter()
            .map(|candidate| (candidate.id, &candidate.name))
            .chain(identity.id.zip(identity.name.as_ref()));
        let mut categories =
            identity.category_candidates.iter().map(|candidate| &candidate.name).chain(&identity.category);
        let is_sure_enough = identity.name.is_none()
            || self.min_confidence.is_none_or(|least| least.is_met_by(identity.confidence));
        identity.candidates.len().max(identity.category_candidates.len()) <= CANDIDATES
            && identity.id.is_some() == identity.name.is_some()
            && identity.confidence.is_none_or(|confidence| (0.0..=1.0).contains(&confidence))
            && is_sure_enough
            && objects.all(|(id, name)| self.labels.iter().any(|label| (label.id, &label.name) == (id, name)))
            && categories.all(|name| self.labels.iter().any(|label| label.category.as_ref() == Some(name)))
    }

    /// What a view is, from its descriptor, or from `None` if it was too small to have one.
    pub fn identify(&self, descriptor: Option<&[f32]>, is_cut_off: bool) -> Identity {
        let unknown = |reason: Reason| Identity { reason: Some(reason), ..Identity::default() };
        if self.labels.is_empty() {
            return unknown(Reason::EmptyLibrary);
        }
        let Some(descriptor) = descriptor else { return unknown(Reason::TooSmall) };
        let scores = self.method.score(descriptor, &self.objects, &self.categories);
        let reason = match self.doubt(&scores) {
            Some(Reason::Stranger) if is_cut_off => Some(Reason::CutOff),
            doubt => doubt,
        };
        let first = scores.objects.first().map(|&(index, _)| &self.labels[index]);
        let named = if reason.is_none() { first } else { None };
        let candidate = |&(index, score): &(usize, f32)| {
            let Label { id, name, .. } = &self.labels[index];
            Candidate { id: *id, name: name.clone(), score }
        };
        let category_candidate = |&(index, score): &(usize, f32)| CategoryCandidate {
            name: self.category_names[index].clone(),
            score,
        };
        Identity {
            id: named.map(|label| label.id),
            name: named.map(|label| label.name.clone()),
            category: self.category(&scores, named).cloned(),
            confidence: named.and(scores.confidence),
            reason,
            candidates: scores.objects.iter().map(candidate).collect(),
            category_candidates: scores.categories.iter().map(category_candidate).collect(),
        }
    }

    /// Why the first candidate is not named. A least confidence takes the place of the method's own limits.
    fn doubt(&self, scores: &Scores) -> Option<Reason> {
        match self.min_confidence {
            None => scores.doubt,
            Some(least) if least.is_met_by(scores.confidence) => None,
            Some(_) => scores.doubt.or(Some(Reason::LowConfidence)),
        }
    }

    fn category<'a>(&'a self, scores: &Scores, named: Option<&'a Label>) -> Option<&'a Name> {
        let own = named.and_then(|label| label.category.as_ref());
        let is_named_despite_doubt = named.is_some() && scores.doubt.is_some();
        match scores.category {
            _ if is_named_despite_doubt => own,
            CategoryVerdict::Unknown => None,
            CategoryVerdict::OfObject => own,
            // A category whose members all came without views may have no dictionary to win with.
            CategoryVerdict::First if own.is_some_and(|name| !self.category_names.contains(name)) => own,
            CategoryVerdict::First => {
                scores.categories.first().map(|&(index, _)| &self.category_names[index])
            }
        }
    }
}
