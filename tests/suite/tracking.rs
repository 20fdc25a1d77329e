//! From frames to scenes and events, one step at a time and without threads.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use whatsit::frame::{Frame, OrientedBox, Rect, View};
use whatsit::library::Recipe;
use whatsit::methods::Identity;
use whatsit::perceive::{self, Perceiver};
use whatsit::recognise::{Lesson, Naming, Recogniser};
use whatsit::segment::{Segment, Segmenter};
use whatsit::sim::{Model, Paint, Part, Pattern, Scene, Solid, catalogue};
use whatsit::track::{Ballot, Look, Sighting, Tracker};

use crate::bench::installed_model;
use crate::rig::object;

struct Rig {
    perceiver: Perceiver,
    recogniser: Arc<Recogniser>,
    count: u64,
    scene: Option<perceive::Scene>,
    events: Vec<&'static str>,
}

/// When the frame with this number is taken, at thirty a second.
fn time_of(number: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(33 * number)
}

fn bench() -> Scene {
    Scene::table().with_lens([400, 300], 570.0)
}

fn alone(model: &Model, heading_deg: f32) -> Scene {
    bench().with(model, [0.0; 3], heading_deg)
}

/// A flat hand between the camera and the middle of the table. At `x_m` = 0 it hides what stands there.
fn with_hand(scene: Scene, x_m: f32) -> Scene {
    scene.with_furniture(Part::new(
        Solid::ellipsoid([0.14, 0.24, 0.03]).moved([x_m, -0.19, 0.22]),
        Paint::plain([224, 172, 140]),
    ))
}

impl Rig {
    fn knowing(models: &[Model], model_folder: Option<std::path::PathBuf>) -> Self {
        let lesson = |model: &Model| {
            let frames = (0..18).map(|stop| alone(model, 20.0 * stop as f32).shoot(1000 + stop).frame);
            let views = frames.map(|frame| Segmenter::default().segment(&frame).views(&frame).remove(0));
            Lesson { name: model.name.parse().unwrap(), category: None, views: views.collect() }
        };
        let model = whatsit::model::Settings {
            enabled: model_folder.is_some(),
            folder: model_folder.unwrap_or_default(),
        };
        let method = Recipe { model, ..Recipe::default() }.method().unwrap();
        let recogniser = Recogniser::learn(method, &Vec::from_iter(models.iter().map(lesson)), &()).unwrap();
        let perceiver = Perceiver::new(Segmenter::default());
        Self { perceiver, recogniser: recogniser.into(), count: 0, scene: None, events: Vec::new() }
    }

    /// The next frame, a thirtieth of a second after the last: each track's id and name.
    fn show_frame(&mut self, mut frame: Frame) -> Vec<(u64, String)> {
        self.count += 1;
        frame.time = time_of(self.count);
        let (scene, events) = self.perceiver.step(&frame, &self.recogniser);
        self.events.extend(events.iter().map(|event| event.kind.name()));
        let name = |object: &perceive::Tracked| {
            object.found.identity.name.as_ref().map_or("?".into(), |name| name.to_string())
        };
        self.scene.insert(scene).objects.iter().map(|object| (object.track, name(object))).collect()
    }

    fn show(&mut self, scene: &Scene) -> Vec<(u64, String)> {
        self.show_frame(scene.shoot(self.count + 1).frame)
    }

    fn show_for(&mut self, scene: &Scene, frames: usize) -> Vec<(u64, String)> {
        (0..frames).map(|_| self.show(scene)).last().unwrap()
    }

    /// Does the slow work that is wanted now. An assistant would say `theirs`.
    fn answer_request(&mut self, theirs: Option<&Identity>) {
        if let Some(request) = self.perceiver.take_request() {
            self.perceiver.accept(request.answer(&|_, _| theirs.cloned()));
        }
    }

    fn scene(&self) -> &perceive::Scene {
        self.scene.as_ref().unwrap()
    }

    fn is_settled(&self) -> bool {
        self.scene().settled
    }

    fn events(&self) -> &[&'static str] {
        &self.events
    }

    fn views(&self) -> Arc<[View]> {
        self.perceiver.cut().unwrap().views.clone()
    }
}

#[test]
fn a_label_comes_within_three_frames_and_holds_while_the_object_turns_and_slides() {
    let mug = object("blue mug");
    let mut rig = Rig::knowing(&[mug.clone(), object("spotted mug")], None);
    let first = rig.show_for(&alone(&mug, 0.0), 3);
    assert_eq!(first, [(1, "blue mug".into())]);
    for step in 0..90 {
        assert_eq!(
            rig.show(&bench().with(&mug, [0.001 * step as f32, 0.0, 0.0], 4.0 * step as f32)),
            first,
            "step {step}"
        );
    }
    assert!(!rig.is_settled());
    rig.show_for(&bench().with(&mug, [0.09, 0.0, 0.0], 0.0), 12);
    assert!(rig.is_settled());
    assert_eq!(rig.show_for(&bench(), 12), []);
    assert_eq!(rig.events(), ["appear", "disappear"]);
}

#[test]
fn a_label_survives_a_hand_that_passes_over_and_lingers() {
    let scene = alone(&object("tea box"), 30.0);
    let mut rig = Rig::knowing(&[object("tea box"), object("soup can")], None);
    let first = rig.show_for(&scene, 6);
    let path = (-20..0).chain([0; 30]).chain(0..=20);
    for x_m in path.map(|step| 0.01 * step as f32) {
        assert_eq!(rig.show(&with_hand(scene.clone(), x_m)), first, "the hand is at {x_m}");
        assert!(x_m != 0.0 || !rig.is_settled());
    }
    assert_eq!(rig.events(), ["appear"]);
}

#[test]
fn a_label_does_not_pass_to_another_object_in_the_same_place() {
    let can = object("soup can");
    let same_colours = catalogue::can(
        "other can",
        0.068,
        0.102,
        Paint::new([190, 36, 40], [236, 234, 226], Pattern::Stripes { period_m: 0.05 }),
    );
    for (successor, name) in [(object("tea box"), "tea box"), (same_colours, "?")] {
        for is_behind_a_hand in [false, true] {
            let mut rig = Rig::knowing(&[can.clone(), object("tea box")], None);
            let (track, _) = rig.show_for(&alone(&can, 0.0), 6)[0];
            if is_behind_a_hand {
                rig.show_for(&with_hand(alone(&can, 0.0), 0.0), 10);
            }
            let seen = rig.show_for(&alone(&successor, 0.0), 4);
            assert!(
                seen.len() == 1 && seen[0].0 != track && seen[0].1 == name,
                "{seen:?} for {}, hand: {is_behind_a_hand}",
                successor.name
            );
        }
    }
}

#[test]
fn a_still_scene_settles_although_a_thing_at_the_limit_of_sight_flickers() {
    let mut rig = Rig::knowing(&[object("tea box")], None);
    let beside = |thickness_m: f32| {
        alone(&object("tea box"), 0.0).with(
            &catalogue::carton("", [0.06, 0.05, thickness_m], Paint::plain([150, 120, 85])),
            [0.15, 0.0, 0.0],
            0.0,
        )
    };
    // The camera's noise hides the difference between the two, but only the thicker counts as an object.
    let mut step =
        |frame: usize| (rig.show(&beside(if frame % 8 < 4 { 0.008 } else { 0.003 })).len(), rig.is_settled());
    let seen: Vec<(usize, bool)> = (0..60).map(&mut step).collect();
    assert!(
        seen[..25].iter().all(|&(_, is_settled)| !is_settled)
            && seen[40..].iter().all(|&seen| seen == (2, true)),
        "{seen:?}"
    );
}

#[test]
#[ignore = "needs the model"]
fn the_model_works_beside_the_loop_and_a_scene_settles_once_it_has_spoken() {
    let (mug, can) = (object("blue mug"), object("soup can"));
    let scene = bench().with(&mug, [-0.08, 0.0, 0.0], 10.0).with(&can, [0.08, 0.0, 0.0], 10.0);
    let mut rig = Rig::knowing(&[mug, can], Some(installed_model()));
    let first = rig.show_for(&scene, 3);
    assert_eq!(first, [(1, "blue mug".into()), (2, "soup can".into())]);
    for _track in 0..2 {
        assert_eq!(rig.show_for(&scene, 8), first);
        assert!(!rig.is_settled(), "a track still waits for the model");
        rig.answer_request(None);
    }
    assert_eq!(rig.show_for(&scene, 4), first);
    assert!(rig.is_settled());
    assert_eq!(rig.events(), ["appear", "appear"]);
}

#[test]
fn one_request_is_out_at_a_time_and_an_assistants_answer_outvotes_the_stations_own() {
    let scene = alone(&object("tea box"), 30.0);
    let mut rig = Rig::knowing(&[object("tea box"), object("soup can")], None);
    rig.perceiver.has_assistant = true;
    assert_eq!(rig.show_for(&scene, 8), [(1, "tea box".into())]);
    let request = rig.perceiver.take_request().unwrap();
    rig.show(&scene);
    assert!(!rig.is_settled() && rig.perceiver.take_request().is_none());
    let can = &rig.recogniser.labels()[1];
    let theirs = Identity { id: Some(can.id), name: Some(can.name.clone()), ..Identity::default() };
    rig.perceiver.accept(request.answer(&|_, _| Some(theirs.clone())));
    assert_eq!(rig.show_for(&scene, 4), [(1, "soup can".into())]);
    assert!(rig.is_settled());

    // The answer was given for another recogniser, and goes with it.
    let naming = Naming { among: vec!["tea box".parse().unwrap()], ..Naming::default() };
    rig.recogniser = rig.recogniser.narrowed(&naming).into();
    assert_eq!(rig.show(&scene), [(1, "tea box".into())]);
    assert_eq!(rig.events(), ["appear", "change", "change"]);
}

#[test]
fn a_frame_describes_no_more_tracks_than_it_may_and_the_others_follow() {
    let (mug, can) = (object("blue mug"), object("soup can"));
    let scene = bench().with(&mug, [-0.08, 0.0, 0.0], 10.0).with(&can, [0.08, 0.0, 0.0], 10.0);
    let mut rig = Rig::knowing(&[mug, can], None);
    rig.perceiver.most_described = 1;
    for _ in 0..10 {
        rig.show(&scene);
        assert!(rig.perceiver.described() <= 1);
    }
    assert_eq!(rig.show(&scene), [(1, "blue mug".into()), (2, "soup can".into())]);
    assert!(rig.is_settled());
}

#[test]
fn nothing_disappears_while_no_surface_is_found() {
    let scene = alone(&object("tea box"), 30.0);
    let mut rig = Rig::knowing(&[object("tea box")], None);
    let first = rig.show_for(&scene, 8);
    let seen = scene.shoot(0).frame;
    let blind = Frame::new(seen.rgb().clone(), seen.depth().map(|_| 0), *seen.intrinsics()).unwrap();
    // Longer than anything that is merely hidden is kept.
    for _ in 0..40 {
        rig.count += 9;
        assert_eq!(rig.show_frame(blind.clone()), first);
        assert!(!rig.scene().surface_found && rig.scene().objects[0].covered);
    }
    assert!(rig.is_settled(), "a client that waits has to learn of it");
    assert_eq!(rig.show_for(&scene, 8), first);
    assert!(rig.scene().surface_found && !rig.scene().objects[0].covered);
    assert_eq!(rig.events(), ["appear"]);

    rig.show_frame(blind);
    assert_eq!(rig.show_for(&bench(), 12), []);
    assert_eq!(rig.events(), ["appear", "disappear"]);
}

#[test]
fn a_thing_without_depth_is_followed_and_is_kept_behind_a_hand() {
    let (can, mut tracker, mut events, mut count) = (object("soup can"), Tracker::default(), Vec::new(), 0);
    let mut show = |x_m: f32, is_behind_a_hand: bool| {
        count += 1;
        let scene = bench().with(&can, [x_m, 0.0, 0.0], 0.0);
        let shot = if is_behind_a_hand { with_hand(scene, 0.0) } else { scene }.shoot(count);
        let mut depth = shot.frame.depth().clone();
        shot.labels.map(|&label| label == 1).set_pixels().for_each(|at| depth[at] = 0);
        let mut frame = Frame::new(shot.frame.rgb().clone(), depth, *shot.frame.intrinsics()).unwrap();
        frame.time = time_of(count);
        let seen = shot.view(1).map(|whole| {
            let bounds = OrientedBox::around(&whole.sample_points(1500)).unwrap();
            let segment = Segment {
                label: 1,
                bbox_px: whole.bbox_px(),
                bounds,
                on_platter: false,
                is_flat: false,
                cut_off: false,
            };
            (frame.cut(&shot.labels, 1, segment.bbox_px).unwrap(), segment)
        });
        assert_eq!(seen.as_ref().map(|(view, _)| view.point_count()), (!is_behind_a_hand).then_some(0));
        let sightings = (seen.iter()).map(|(view, segment)| Sighting {
            segment,
            look: Look::of(view, &segment.bounds, frame.depth()),
        });
        let matches = tracker.associate(&frame, &shot.labels, sightings.collect());
        let ballots =
            matches.iter().map(|it| Ballot { track: it.track, identity: Identity::default(), weight: 1 });
        events.extend(tracker.conclude(ballots.collect()).into_iter().map(|(change, _)| change.name()));
        (Vec::from_iter(tracker.tracks().map(|track| track.id)), tracker.is_settled(|_| true))
    };
    assert_eq!((0..10).map(|step| show(0.004 * (step - 10) as f32, false)).last(), Some((vec![1], false)));
    assert_eq!((0..8).map(|_| show(0.0, false)).last(), Some((vec![1], true)));
    assert_eq!((0..20).map(|_| show(0.0, true)).last(), Some((vec![1], false)));
    assert_eq!((0..8).map(|_| show(0.0, false)).last(), Some((vec![1], true)));
    assert_eq!(events, ["appear"]);
}

#[test]
fn a_still_scene_is_segmented_seldom_and_a_newcomer_at_once() {
    let (mug, mut rig) = (object("blue mug"), Rig::knowing(&[], None));
    let one = alone(&mug, 0.0);
    rig.show_for(&one, 10);
    let mut is_fresh = |scene: &Scene| {
        let before = rig.views();
        rig.show(scene);
        !Arc::ptr_eq(&before, &rig.views())
    };
    assert_eq!((0..12).filter(|_| is_fresh(&one)).count(), 2);
    assert!(is_fresh(&one.clone().with(&mug, [0.16, 0.05, 0.0], 0.0)));
    assert_eq!(rig.views().len(), 2);
}

#[test]
fn a_frame_of_another_size_is_segmented_afresh_although_its_intrinsics_are_the_same() {
    let whole = Scene::table().shoot(0).frame;
    let top = Rect { height: 400, ..whole.bounds() };
    let cropped = Frame::new(whole.rgb().crop(top), whole.depth().crop(top), *whole.intrinsics()).unwrap();
    for frames in [[&cropped, &whole], [&whole, &cropped]] {
        let mut rig = Rig::knowing(&[], None);
        for frame in frames.into_iter().flat_map(|frame| [frame; 4]) {
            rig.show_frame(frame.clone());
            assert_eq!(rig.perceiver.cut().unwrap().segmentation.labels.size(), frame.depth().size());
        }
    }
}
