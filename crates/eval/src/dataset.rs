//! The labelled views of a dataset, and their descriptors.

use std::path::{Path, PathBuf};
use std::time::Instant;

use rayon::prelude::*;

use super::Error;
use whatsit_core::frame;
use whatsit_core::methods::{Descriptor, Method};
use whatsit_core::progress::Progress;
use whatsit_rig::formats::washington::{Label, ViewFiles};
use whatsit_rig::formats::{self, Fault, Input};

/// Which of each video's views are used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thinning {
    /// The first, and every so many after it.
    Every(usize),
    /// Those whose frame number is a multiple of this past the first. A set that is already so thinned stays whole.
    FrameNumbers(u32),
    /// At most so many, evenly spaced.
    AtMost(usize),
}

impl Thinning {
    /// `frames` are a video's numbers, in order.
    fn keeps(self, index: usize, frames: &[u32]) -> bool {
        match self {
            Self::Every(step) => index.is_multiple_of(step),
            Self::FrameNumbers(step) => (frames[index] - frames[0]).is_multiple_of(step),
            Self::AtMost(most) => index * most % frames.len() < most,
        }
    }
}

/// One view, and what it shows.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Read only when they are needed.
    pub files: ViewFiles,
    /// An index into [`Dataset::objects`].
    pub object: usize,
    /// Its number in the file's name.
    pub video: u32,
    /// Its number in that video.
    pub frame: u32,
}

/// What an answer names.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// One physical object.
    Instance,
    /// A kind of object.
    Category,
}

/// Views in the Washington layout, not yet read.
pub struct Dataset {
    /// The folder that was opened.
    pub root: PathBuf,
    /// By category, object, video and frame.
    pub samples: Vec<Sample>,
    /// Their names, in the order of `samples`.
    pub objects: Vec<String>,
    /// Likewise. Objects without one are in `(none)`.
    pub categories: Vec<String>,
    /// For each object, an index into `categories`.
    pub category_of: Vec<usize>,
    /// How many views were skipped for want of a mask.
    pub without_mask: usize,
}

impl Dataset {
    /// Lists the labelled views under `root`.
    pub fn open(root: &Path, thinning: Thinning) -> Result<Self, Error> {
        let labelled = |input: Input| match input {
            Input::Frame(_) => None,
            Input::View(files) => Some(match files.label.clone() {
                Some(label) => Ok((label, files)),
                None => Err(Error::Unnamed(files.rgb)),
            }),
        };
        let mut views: Vec<(Label, ViewFiles)> =
            formats::scan(root)?.into_iter().filter_map(labelled).collect::<Result<_, _>>()?;
        views.sort_by(|(a, _), (b, _)| {
            (a.category.cmp(&b.category))
                .then_with(|| natord::compare(&a.instance, &b.instance))
                // The natural order ignores spaces, and would mix the views of "mug 1" and "mug1".
                .then_with(|| (&a.instance, a.video, a.frame).cmp(&(&b.instance, b.video, b.frame)))
        });
        // A copy could land on both sides of a split.
        if let Some(pair) = views.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::Twice(pair[0].1.rgb.clone(), pair[1].1.rgb.clone()));
        }
        let mut dataset = Self {
            root: root.into(),
            samples: Vec::new(),
            objects: Vec::new(),
            categories: Vec::new(),
            category_of: Vec::new(),
            without_mask: 0,
        };
        let is_one_video =
            |a: &Label, b: &Label| (&a.category, &a.instance, a.video) == (&b.category, &b.instance, b.video);
        for video in views.chunk_by(|(a, _), (b, _)| is_one_video(a, b)) {
            let frames: Vec<u32> = video.iter().map(|(label, _)| label.frame).collect();
            let kept = video.iter().enumerate().filter(|&(index, _)| thinning.keeps(index, &frames));
            kept.for_each(|(_, (label, files))| dataset.add(label, files));
        }
        match (dataset.samples.len(), dataset.without_mask) {
            (0, 0) => Err(Error::NoViews(root.into())),
            (0, _) => Err(Error::NoMasks(root.into())),
            _ => Ok(dataset),
        }
    }

    fn add(&mut self, label: &Label, files: &ViewFiles) {
        if !files.has_mask() {
            self.without_mask += 1;
            return;
        }
        let category = label.category.as_deref().unwrap_or("(none)");
        let is_new_category = self.categories.last().is_none_or(|last| last != category);
        if is_new_category {
            self.categories.push(category.into());
        }
        if is_new_category || self.objects.last() != Some(&label.instance) {
            self.objects.push(label.instance.clone());
            self.category_of.push(self.categories.len() - 1);
        }
        let object = self.objects.len() - 1;
        self.samples.push(Sample { files: files.clone(), object, video: label.video, frame: label.frame });
    }

    /// The names that [`Self::label`] counts.
    pub fn names(&self, level: Level) -> &[String] {
        match level {
            Level::Instance => &self.objects,
            Level::Category => &self.categories,
        }
    }

    /// The index of a view's object or category.
    pub fn label(&self, view: usize, level: Level) -> usize {
        match level {
            Level::Instance => self.samples[view].object,
            Level::Category => self.category_of[self.samples[view].object],
        }
    }

    /// Cuts views that are in order into those of each object, or of each category.
    pub(crate) fn grouped<'a>(&self, views: &'a [usize], level: Level) -> Vec<&'a [usize]> {
        views.chunk_by(|&a, &b| self.label(a, level) == self.label(b, level)).collect()
    }

    /// A view's colour file, from the dataset's folder.
    pub fn source(&self, view: usize) -> String {
        let path = &self.samples[view].files.rgb;
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Reads and describes every view, and keeps no picture.
    pub fn describe(&self, method: &dyn Method, progress: &dyn Progress) -> Descriptors {
        progress.begin("Describing views", self.samples.len());
        let start = Instant::now();
        let describe = |sample: &Sample| {
            let descriptor = match sample.files.load() {
                Err(formats::Error { fault: Fault::Frame(frame::Error::EmptyMask), .. }) => Ok(None),
                view => view.map(|view| method.describe(&view)).map_err(|error| error.to_string()),
            };
            progress.advance(1);
            descriptor
        };
        let of_views = self.samples.par_iter().map(describe).collect();
        Descriptors {
            of_views,
            ms_per_view: 1000.0 * start.elapsed().as_secs_f64() / self.samples.len() as f64,
        }
    }
}

/// One kind of descriptor, for a whole dataset.
pub struct Descriptors {
    /// `None` for a view with too few points; an error says why one could not be read.
    pub of_views: Vec<Result<Option<Descriptor>, String>>,
    /// Wall time, with the reading of the files.
    pub ms_per_view: f64,
}

impl Descriptors {
    /// `None` for a view that could not be read or described.
    pub fn get(&self, view: usize) -> Option<&[f32]> {
        self.of_views[view].as_ref().ok()?.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_goes_by_place_or_by_number() {
        let kept = |thinning: Thinning, frames: &[u32]| -> Vec<u32> {
            (0..frames.len())
                .filter(|&index| thinning.keeps(index, frames))
                .map(|index| frames[index])
                .collect()
        };
        let (whole, thinned) = (Vec::from_iter(1..=12), [1, 6, 11]);
        assert_eq!(kept(Thinning::FrameNumbers(5), &whole), thinned);
        assert_eq!(kept(Thinning::FrameNumbers(5), &thinned), thinned);
        assert_eq!(kept(Thinning::Every(2), &thinned), [1, 11]);
        assert_eq!(kept(Thinning::AtMost(5), &whole), [1, 4, 6, 9, 11]);
        assert_eq!(kept(Thinning::AtMost(5), &thinned), thinned);
    }
}
