//! The ways of dividing a dataset into training and test views.

use std::collections::BTreeSet;
use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;
use serde::Serialize;

use super::{Dataset, Error, Level};

/// How views are split into training and test sets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// Instances: test on one video of each object, and train on its others
    LeaveSequenceOut,
    /// Instances: cut each video in three, and test on two in nine of an object's parts
    AlternatingFrames,
    /// Categories: test on one object of each category, and train on the others
    LeaveInstanceOut,
    /// Instances: test on a fifth of each object's views
    RandomViews,
    /// Instances and strangers: teach half the objects, and test on views of all
    OpenSet,
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.to_possible_value().expect("none is hidden").get_name())
    }
}

/// One trial's views, as indices into [`Dataset::samples`], in order.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Split {
    /// All that the method may learn or choose from.
    pub train: Vec<usize>,
    /// None of these is in `train`.
    pub test: Vec<usize>,
    /// For whatever else the trial draws.
    #[serde(skip)]
    pub seed: u64,
}

impl Split {
    /// Tests on the views of `objects`, and trains on all others.
    pub fn leaving_out(dataset: &Dataset, objects: &BTreeSet<usize>, seed: u64) -> Self {
        let (test, train) =
            (0..dataset.samples.len()).partition(|&view| objects.contains(&dataset.samples[view].object));
        Self { train, test, seed }
    }
}

/// Some views, in order, to be divided. An error says why they cannot be.
struct Pool<'a> {
    dataset: &'a Dataset,
    views: &'a [usize],
}

type Tested = Result<Vec<usize>, String>;

impl Pool<'_> {
    fn objects(&self) -> Vec<&[usize]> {
        self.dataset.grouped(self.views, Level::Instance)
    }

    fn name(&self, views: &[usize]) -> &str {
        &self.dataset.objects[self.dataset.samples[views[0]].object]
    }

    fn split(&self, mut test: Vec<usize>, rng: &mut Rng) -> Split {
        test.sort_unstable();
        let train = self.views.iter().copied().filter(|view| test.binary_search(view).is_err()).collect();
        Split { train, test, seed: rng.u64(..) }
    }

    fn one_video(&self, video: u32) -> Tested {
        let video_of = |view: &usize| self.dataset.samples[*view].video;
        if let Some(views) =
            self.objects().iter().find(|views| views.iter().all(|view| video_of(view) == video))
        {
            return Err(format!(
                "{} has only video {video}, which leaves nothing to train on",
                self.name(views)
            ));
        }
        let test: Vec<usize> = self.views.iter().copied().filter(|view| video_of(view) == video).collect();
        if test.is_empty() {
            let videos: BTreeSet<u32> = self.views.iter().map(video_of).collect();
            return Err(format!(
                "it tests on video {video}, and there are only {videos:?}; --test-video names another"
            ));
        }
        Ok(test)
    }

    fn contiguous_parts(&self, rng: &mut Rng) -> Tested {
        let (samples, mut test) = (&self.dataset.samples, Vec::new());
        for object in self.objects() {
            let mut parts = Vec::new();
            for video in object.chunk_by(|&a, &b| samples[a].video == samples[b].video) {
                if video.len() < 3 {
                    let (name, number) = (self.name(video), samples[video[0]].video);
                    return Err(format!(
                        "video {number} of {name} has fewer than three views, so it cannot be cut in three"
                    ));
                }
                parts.extend((0..3).map(|part| &video[part * video.len() / 3..(part + 1) * video.len() / 3]));
            }
            rng.shuffle(&mut parts);
            test.extend(parts[..(2 * parts.len() + 4) / 9].concat());
        }
        Ok(test)
    }

    fn a_fifth(&self, rng: &mut Rng) -> Tested {
        let mut test = Vec::new();
        for object in self.objects().into_iter().filter(|views| views.len() > 1) {
            let mut views = object.to_vec();
            rng.shuffle(&mut views);
            test.extend(&views[..((views.len() + 2) / 5).max(1)]);
        }
        if test.is_empty() { Err("no object has two views".into()) } else { Ok(test) }
    }

    /// A category with a single object is trained, and never tested.
    fn one_object_a_category(&self, rng: &mut Rng) -> Tested {
        let categories = self.dataset.grouped(self.views, Level::Category);
        if categories.len() < 2 {
            return Err("there is only one category".into());
        }
        let members = categories.into_iter().map(|views| self.dataset.grouped(views, Level::Instance));
        let test: Vec<usize> = members
            .filter(|objects| objects.len() > 1)
            .flat_map(|objects| objects[rng.usize(..objects.len())])
            .copied()
            .collect();
        if test.is_empty() {
            Err("no category has two objects, so none can spare one".into())
        } else {
            Ok(test)
        }
    }

    fn with_strangers(&self, video: u32, rng: &mut Rng) -> Result<Split, String> {
        let mut split = self.split(self.one_video(video).or_else(|_| self.a_fifth(rng))?, rng);
        let object_of = |view: usize| self.dataset.samples[view].object;
        let mut strangers: Vec<usize> = self
            .dataset
            .grouped(&split.test, Level::Instance)
            .iter()
            .map(|views| object_of(views[0]))
            .collect();
        if strangers.len() < 2 {
            return Err("only one object has views to test on".into());
        }
        rng.shuffle(&mut strangers);
        strangers.truncate(strangers.len() / 2);
        split.train.retain(|&view| !strangers.contains(&object_of(view)));
        Ok(split)
    }
}

impl Protocol {
    /// Whether it tests instances or categories.
    pub fn level(self) -> Level {
        if self == Self::LeaveInstanceOut { Level::Category } else { Level::Instance }
    }

    /// As in the paper that uses it.
    pub fn usual_trials(self) -> usize {
        match self {
            Self::LeaveSequenceOut => 1,
            Self::AlternatingFrames | Self::LeaveInstanceOut => 10,
            Self::RandomViews | Self::OpenSet => 5,
        }
    }

    /// A split for each trial; just one if nothing is drawn. More trials leave the first ones as they were.
    pub fn splits(
        self,
        dataset: &Dataset,
        trials: usize,
        seed: u64,
        test_video: u32,
    ) -> Result<Vec<Split>, Error> {
        let (views, rng) = (Vec::from_iter(0..dataset.samples.len()), &mut Rng::with_seed(seed));
        let pool = Pool { dataset, views: &views };
        let draw = |_| {
            let test = match self {
                _ if dataset.objects.len() < 2 => Err("there is only one object".into()),
                Self::LeaveSequenceOut => pool.one_video(test_video),
                Self::AlternatingFrames => pool.contiguous_parts(rng),
                Self::LeaveInstanceOut => pool.one_object_a_category(rng),
                Self::RandomViews => pool.a_fifth(rng),
                Self::OpenSet => return pool.with_strangers(test_video, rng),
            };
            Ok(pool.split(test?, rng))
        };
        let trials = if self == Self::LeaveSequenceOut { 1 } else { trials };
        (0..trials)
            .map(draw)
            .collect::<Result<_, String>>()
            .map_err(|why| Error::Unfit { protocol: self, why })
    }

    /// A like split of a trial's training views alone, on which to choose a setting. `None` if they are too few.
    pub(super) fn validation(self, dataset: &Dataset, trial: &Split) -> Option<Split> {
        let (pool, rng) = (Pool { dataset, views: &trial.train }, &mut Rng::with_seed(trial.seed));
        let test = match self {
            Self::LeaveInstanceOut => pool.one_object_a_category(rng),
            Self::RandomViews => pool.a_fifth(rng),
            _ => pool.contiguous_parts(rng).or_else(|_| pool.a_fifth(rng)),
        };
        Some(pool.split(test.ok()?, rng))
    }
}
