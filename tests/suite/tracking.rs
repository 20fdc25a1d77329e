//! The whole pipeline, on a camera that the test hands one frame at a time.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crossbeam_channel::{Receiver, Sender, bounded};
use whatsit::camera::{Blind, Camera};
use whatsit::frame::Frame;
use whatsit::library::{Library, Recipe, Store};
use whatsit::pipeline::{Pipeline, Station};
use whatsit::segment::Segmenter;
use whatsit::sim::{Model, Paint, Part, Pattern, Scene, Solid, catalogue};

use crate::bench::{eventually, installed_model};
use crate::rig::object;

struct Handed(Receiver<Frame>);

impl Camera for Handed {
    fn name(&self) -> String {
        "handed".into()
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        Ok(self.0.recv_timeout(Duration::from_millis(20)).ok())
    }
}

struct Rig {
    station: Arc<Station>,
    frames: Sender<Frame>,
    count: u64,
    _pipeline: Pipeline,
    _folder: tempfile::TempDir,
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
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        for model in models {
            let frames = (0..18).map(|stop| alone(model, 20.0 * stop as f32).shoot(1000 + stop).frame);
            let views: Vec<_> =
                frames.map(|frame| Segmenter::default().segment(&frame).views(&frame).remove(0)).collect();
            store.teach(&model.name.parse().unwrap(), None, &views).unwrap();
        }
        let model = whatsit::model::Settings {
            enabled: model_folder.is_some(),
            folder: model_folder.unwrap_or_default(),
        };
        let recipe = Recipe { model, ..Recipe::default() };
        let library = Library::empty(recipe.method().unwrap());
        let (frames, handed) = bounded(1);
        let camera = Box::new(Handed(handed));
        let station = Station::new(store, recipe, Default::default(), &*camera, None);
        let pipeline = Pipeline::start(&station, camera, library).unwrap();
        eventually("the library was ready", || station.generation.borrow().clone());
        Self { station, frames, count: 0, _pipeline: pipeline, _folder: folder }
    }

    /// The next frame, a thirtieth of a second after the last: each track's id and name.
    fn show(&mut self, scene: &Scene) -> Vec<(u64, String)> {
        self.count += 1;
        let mut frame = scene.shoot(self.count).frame;
        frame.time = SystemTime::UNIX_EPOCH + Duration::from_millis(33 * self.count);
        self.frames.send(frame).unwrap();
        let live = loop {
            match self.station.live.borrow().clone() {
                Some(live) if live.scene.frame == self.count => break live,
                _ => assert!(!self.station.is_stopping()),
            }
            std::thread::sleep(Duration::from_millis(1));
        };
        let name = |object: &whatsit::pipeline::Tracked| {
            object.found.identity.name.as_ref().map_or("?".into(), |name| name.to_string())
        };
        live.scene.objects.iter().map(|object| (object.track, name(object))).collect()
    }

    fn show_for(&mut self, scene: &Scene, frames: usize) -> Vec<(u64, String)> {
        (0..frames).map(|_| self.show(scene)).last().unwrap()
    }

    fn is_settled(&self) -> bool {
        self.station.live.borrow().as_ref().unwrap().scene.settled
    }

    fn events(&self) -> Vec<&'static str> {
        let log = self.station.events.subscribe();
        let log = log.borrow();
        std::iter::successors(log.after(0), |event| log.after(event.id))
            .map(|event| event.kind.name())
            .collect()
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
        Paint::new([190, 36, 40], [236, 234, 226], Pattern::Checks { side_m: 0.02 }),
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
                seen.len() == 1 && seen[0].1 == name && (name == "?" || seen[0].0 != track),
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
    assert!(!rig.is_settled(), "two runs of the model need more than three frames");
    eventually("the scene settled", || (rig.show(&scene) == first && rig.is_settled()).then_some(()));
    assert_eq!(rig.events(), ["appear", "appear"]);
}
