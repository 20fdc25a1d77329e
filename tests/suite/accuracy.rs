//! The figures of `docs/accuracy.md`. Run with `--nocapture`, these tests print them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use whatsit::formats::washington::Label;
use whatsit::formats::{self, Input, recording};
use whatsit::frame::{Intrinsics, View};
use whatsit::library::{Library, Store, ViewKey};
use whatsit::methods::{Covariance, Descriptor, Fused, Identity, Member, Method, Scores, Trained};
use whatsit::pipeline::{classify_frame, classify_view};
use whatsit::segment::Segmenter;

use crate::bench::{Bench, dataset};

/// Describes each view once, however many experiments it is in.
struct Remembering(Box<dyn Method>, Mutex<HashMap<ViewKey, Option<Descriptor>>>);

impl Method for Remembering {
    fn name(&self) -> &'static str {
        self.0.variant()
    }

    fn version(&self) -> String {
        self.0.version()
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        let known = self.1.lock().get(&ViewKey::of(view)).cloned();
        known.unwrap_or_else(|| {
            let descriptor = self.0.describe(view);
            self.1.lock().insert(ViewKey::of(view), descriptor.clone());
            descriptor
        })
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        self.0.train_object(descriptors)
    }

    fn categories_need_views(&self) -> bool {
        self.0.categories_need_views()
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        self.0.train_category(members)
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        self.0.score(descriptor, objects, categories)
    }

    fn is_close(&self, own: f32, rival: f32) -> bool {
        self.0.is_close(own, rival)
    }
}

type Labelled = Vec<(Label, View)>;

fn load(name: &str) -> Labelled {
    let load = |input: Input| match input {
        Input::View(files) => (files.label.clone().unwrap(), files.load().unwrap()),
        Input::Frame(_) => panic!("{name} holds views"),
    };
    formats::scan(dataset(&format!("views/{name}")).as_ref()).unwrap().into_par_iter().map(load).collect()
}

/// The objects of labelled scenes, cut out by their true masks.
fn load_scenes(name: &str) -> Labelled {
    let mut views = Vec::new();
    for files in formats::scan_frames(dataset(&format!("scenes/{name}")).as_ref()).unwrap() {
        let frame = files.load().unwrap();
        for object in &files.annotated {
            let view = frame.masked(&object.mask_of(&frame).unwrap());
            views.extend(view.map(|view| (object.label.clone().unwrap(), view)));
        }
    }
    views
}

/// The same pictures of things `scale` times as large, and as many times as far away.
fn scaled(views: &Labelled, scale: f32) -> Labelled {
    let scaled = |view: &View| {
        let lens = Intrinsics { depth_unit_m: scale * view.intrinsics().depth_unit_m, ..*view.intrinsics() };
        let corner = [view.bbox_px().x, view.bbox_px().y];
        View::new(view.rgb().clone(), view.depth().clone(), view.mask().clone(), corner, lens).unwrap()
    };
    views.iter().map(|(label, view)| (label.clone(), scaled(view))).collect()
}

/// A data folder with all the objects of some views.
struct Taught {
    store: Store,
    _folder: tempfile::TempDir,
}

fn teach(views: &Labelled) -> Taught {
    let mut objects = BTreeMap::<_, Vec<View>>::new();
    for (label, view) in views {
        objects.entry((&label.instance, &label.category)).or_default().push(view.clone());
    }
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    for ((name, category), views) in objects {
        store
            .teach(&name.parse().unwrap(), Some(&category.as_ref().unwrap().parse().unwrap()), &views)
            .unwrap();
    }
    Taught { store, _folder: folder }
}

struct Experiments(Arc<dyn Method>);

fn percent<T>(items: &[T], test: impl Fn(&T) -> bool) -> f64 {
    100.0 * items.iter().filter(|item| test(item)).count() as f64 / items.len() as f64
}

fn is_named_right((label, identity): &(&Label, Identity)) -> bool {
    identity.name.as_ref().is_some_and(|name| name.as_str() == label.instance)
}

impl Experiments {
    fn of(method: impl Method + 'static) -> Self {
        Self(Arc::new(Remembering(Box::new(method), Mutex::default())))
    }

    #[track_caller]
    fn report(&self, what: &str, figure: f64, bounds: impl std::ops::RangeBounds<f64>) -> bool {
        let is_within = bounds.contains(&figure);
        println!("{}, {what}: {figure:.1}{}", self.0.name(), if is_within { "" } else { "  OUT OF BOUNDS" });
        is_within
    }

    /// A library of some of the objects. Its folder links to theirs, so each is stored and learned only once.
    fn library(&self, taught: &Taught, is_wanted: impl Fn(&str) -> bool) -> Library {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        std::fs::create_dir_all(folder.path().join("objects")).unwrap();
        for object in taught.store.objects().unwrap().iter().filter(|object| is_wanted(object.name.as_str()))
        {
            std::os::unix::fs::symlink(taught.store.object_folder(object.id), store.object_folder(object.id))
                .unwrap();
        }
        Library::load(&store, self.0.clone(), &()).unwrap()
    }

    fn ask<'a>(
        library: &Library,
        views: impl Iterator<Item = &'a (Label, View)>,
    ) -> Vec<(&'a Label, Identity)> {
        views
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(|(label, view)| (label, classify_view(view, library).objects.remove(0).identity))
            .collect()
    }

    fn first_candidate(&self, taught: &Taught, tested: &Labelled) -> f64 {
        percent(&Self::ask(&self.library(taught, |_| true), tested.iter()), |(label, identity)| {
            identity.candidates[0].name.as_str() == label.instance
        })
    }

    /// The percentage of views that are named right, and that of names that are wrong.
    fn named(&self, taught: &Taught, tested: &Labelled) -> [f64; 2] {
        let mut answers = Self::ask(&self.library(taught, |_| true), tested.iter());
        let right = percent(&answers, is_named_right);
        answers.retain(|(_, identity)| identity.name.is_some());
        [right, percent(&answers, |answer| !is_named_right(answer))]
    }

    /// Leaves out the first instance of every category, then the second, and so on. First candidate, then answer.
    fn category(&self, views: &Labelled) -> [f64; 2] {
        let taught = teach(views);
        let trial = |number: usize| {
            let is_left_out = |name: &str| name.ends_with(&format!("_{number}"));
            Self::ask(
                &self.library(&taught, |name| !is_left_out(name)),
                views.iter().filter(|(label, _)| is_left_out(&label.instance)),
            )
        };
        let answers: Vec<_> = (1..=6).flat_map(trial).collect();
        assert_eq!(answers.len(), views.len());
        [
            percent(&answers, |(label, identity)| {
                identity.category_candidates[0].name.as_str() == label.category.as_ref().unwrap()
            }),
            percent(&answers, |(label, identity)| {
                identity
                    .category
                    .as_ref()
                    .is_some_and(|name| name.as_str() == label.category.as_ref().unwrap())
            }),
        ]
    }

    /// Teaches every other object by name, and then the rest. Strangers named, and taught views named right.
    fn open_set<'a>(
        &self,
        taught: &Taught,
        tested: &'a Labelled,
        all_answers: &mut Vec<(&'a Label, Identity)>,
    ) -> [[f64; 2]; 2] {
        let mut names: Vec<String> =
            taught.store.objects().unwrap().iter().map(|object| object.name.to_string()).collect();
        names.sort();
        [0, 1].map(|parity| {
            let is_taught = |name: &str| names.iter().position(|other| other == name).unwrap() % 2 == parity;
            let answers = Self::ask(&self.library(taught, is_taught), tested.iter());
            all_answers.extend(answers.clone());
            let (known, strangers): (Vec<_>, Vec<_>) =
                answers.into_iter().partition(|(label, _)| is_taught(&label.instance));
            [percent(&strangers, |(_, identity)| identity.name.is_some()), percent(&known, is_named_right)]
        })
    }

    /// How many of the objects that the real frames list are some segment's first candidate.
    fn ycb_video(&self, taught: &Taught) -> f64 {
        let library = self.library(taught, |_| true);
        let found = |files: &recording::FrameFiles| {
            let answer = classify_frame(&files.load().unwrap(), &Segmenter::default(), &library);
            let listed = std::fs::read_to_string(
                files.rgb.to_str().unwrap().replace("/rgb/", "/objects/").replace(".png", ".txt"),
            )
            .unwrap();
            let is_found = |name: &&str| {
                answer.objects.iter().any(|object| {
                    object.identity.candidates.first().is_some_and(|first| first.name.as_str() == *name)
                })
            };
            listed.split_whitespace().filter(is_found).count() as f64
        };
        formats::scan_frames(dataset("frames/ycb-video").as_ref()).unwrap().iter().map(found).sum()
    }
}

/// The least that each figure may fall to, and the most for strangers.
struct Guards {
    washington: f64,
    moved: f64,
    category: f64,
    strangers: f64,
    known: f64,
    ycb_video: f64,
}

fn guard(method: Fused, guards: &Guards) {
    let run = Experiments::of(method);
    let (others, video_2) = load("washington").into_iter().partition(|(label, _)| label.video != 2);
    let (videos_1_and_4, turntable, moved) =
        (teach(&others), teach(&load("ycb-turntable")), load("ycb-moved"));
    let mut is_well = run.report(
        "washington, first candidate",
        run.first_candidate(&videos_1_and_4, &video_2),
        guards.washington..,
    );
    is_well &=
        run.report("ycb-moved, first candidate", run.first_candidate(&turntable, &moved), guards.moved..);
    let [first, answered] = run.category(&load("eth80"));
    is_well &= run.report("eth80, first category", first, guards.category..);
    is_well &= run.report("eth80, category answered", answered, guards.category - 5.0..);
    is_well &= run.report("ycb-video, found of ten", run.ycb_video(&turntable), guards.ycb_video..);

    let mut answers = Vec::new();
    for (name, taught, tested) in
        [("washington", &videos_1_and_4, &video_2), ("ycb-moved", &turntable, &moved)]
    {
        for (half, [strangers, known]) in
            ["odd", "even"].into_iter().zip(run.open_set(taught, tested, &mut answers))
        {
            is_well &= run.report(
                &format!("{name}, {half} objects taught, strangers named"),
                strangers,
                ..=guards.strangers,
            );
            is_well &=
                run.report(&format!("{name}, {half} objects taught, named right"), known, guards.known..);
        }
    }
    for bin in [0.5..0.85, 0.85..0.95, 0.95..1.01] {
        let within: Vec<_> = answers
            .iter()
            .filter(|(_, identity)| identity.confidence.is_some_and(|confidence| bin.contains(&confidence)))
            .cloned()
            .collect();
        let stated = 100.0
            * within.iter().map(|(_, identity)| f64::from(identity.confidence.unwrap())).sum::<f64>()
            / within.len() as f64;
        let what = format!("right among {} answers of mean confidence {stated:.1}", within.len());
        is_well &= within.len() < 30
            || run.report(&what, percent(&within, is_named_right), stated - 10.0..stated + 10.0);
    }
    assert!(is_well, "a figure above is out of bounds");
}

/// The least percentages that are named right after life has happened to an object.
struct LifeGuards {
    another_height: f64,
    hots: f64,
    ycbv: f64,
}

fn guard_against_life(method: Fused, guards: &LifeGuards) {
    let run = Experiments::of(method);
    let washington = load("washington");
    let video =
        |number| washington.iter().filter(|(label, _)| label.video == number).cloned().collect::<Labelled>();
    let (video_1, video_4) = (teach(&video(1)), video(4));
    let [right, wrong] = run.named(&video_1, &video_4);
    let mut is_well =
        run.report("washington, video 1 to video 4, named right", right, guards.another_height..);
    run.report("washington, video 1 to video 4, names that are wrong", wrong, ..);

    let (hots, hots_test) = (teach(&load_scenes("hots/teach")), load_scenes("hots/test"));
    let [right, wrong] = run.named(&hots, &hots_test);
    is_well &= run.report("hots, true masks, named right", right, guards.hots..);
    is_well &= run.report("hots, true masks, names that are wrong", wrong, ..=6.0);

    let names = std::fs::read(dataset("scenes/ycbv/turntable_names.json")).unwrap();
    let names: BTreeMap<String, String> = serde_json::from_slice(&names).unwrap();
    let mut ycbv = load_scenes("ycbv/test");
    ycbv.iter_mut().for_each(|(label, _)| label.instance = names[&label.instance].clone());
    let mut rendered = load("ycb-turntable");
    rendered.retain(|(label, _)| names.values().any(|name| *name == label.instance));
    is_well &=
        run.report("ycbv, true masks, named right", run.named(&teach(&rendered), &ycbv)[0], guards.ycbv..);

    // Any name counts, also that of another object which is of the new size.
    let mut is_named = Vec::new();
    for (name, taught, tested) in [("washington", &video_1, &video_4), ("hots", &hots, &hots_test)] {
        let library = run.library(taught, |_| true);
        for scale in [0.5, 2.0] {
            let views = scaled(tested, scale);
            let answers = Experiments::ask(&library, views.iter());
            let named: Vec<bool> = answers.iter().map(|(_, identity)| identity.name.is_some()).collect();
            run.report(&format!("{name} at {scale} times the size, named"), percent(&named, |&is| is), ..);
            is_named.extend(named);
        }
    }
    is_well &= run.report("at half or twice the size, named", percent(&is_named, |&is| is), ..=2.0);
    assert!(is_well, "a figure above is out of bounds");
}

#[test]
#[ignore = "needs the datasets"]
fn fused_names_real_things_without_the_model() {
    guard_against_life(Fused::new(None), &LifeGuards { another_height: 65.0, hots: 72.0, ycbv: 45.0 });
}

#[test]
#[ignore = "needs the datasets and the model"]
fn fused_names_real_things_with_the_model() {
    guard_against_life(with_the_model(), &LifeGuards { another_height: 80.0, hots: 80.0, ycbv: 68.0 });
}

fn with_the_model() -> Fused {
    Fused::new(Some(whatsit::model::Settings::default().load().unwrap().expect("run `whatsit model fetch`")))
}

#[test]
#[ignore = "needs the datasets"]
fn covariance() {
    let run = Experiments::of(Covariance::default());
    assert!(run.report(
        "ycb-moved",
        run.first_candidate(&teach(&load("ycb-turntable")), &load("ycb-moved")),
        97.0..
    ));
}

/// The accuracy per view in each row of `whatsit eval`.
fn evaluated<const N: usize>(name: &str, flags: &str) -> [f64; N] {
    let folder = dataset(&format!("views/{name}"));
    let rows = Bench::new().json(&["eval", &folder].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
    let figures: Vec<f64> = rows.iter().map(|row| row["per_view"]["mean"].as_f64().unwrap()).collect();
    println!("{name}, {flags}: {figures:.1?}");
    figures.try_into().unwrap()
}

#[test]
#[ignore = "needs the datasets"]
fn the_papers_methods() {
    let [covariance, nearest] =
        evaluated("washington", "--protocol leave-sequence-out --method covariance,log-euclidean");
    assert!(covariance > 93.0 && nearest > 85.0);
    // A third of the views and half the trials of the documented run.
    let [nic, eb_local, idl, sparse] = evaluated(
        "ycb-turntable",
        "--protocol leave-instance-out --every 3 --trials 5 --method nic,eb-local,idl,idl-sparse --lambda eb-local=10,idl=1,idl-sparse=0.3",
    );
    assert!(45.0 < nic && nic < eb_local && eb_local < idl && idl > 73.0 && sparse > idl - 3.0);
}

#[test]
#[ignore = "needs the datasets"]
fn fused_without_the_model() {
    guard(
        Fused::new(None),
        &Guards {
            washington: 97.0,
            moved: 99.0,
            category: 86.0,
            strangers: 10.0,
            known: 75.0,
            ycb_video: 7.0,
        },
    );
}

#[test]
#[ignore = "needs the datasets and the model"]
fn fused_with_the_model() {
    guard(
        with_the_model(),
        &Guards {
            washington: 99.5,
            moved: 99.5,
            category: 97.0,
            strangers: 10.0,
            known: 88.5,
            ycb_video: 8.0,
        },
    );
}
