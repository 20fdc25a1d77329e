use whatsit::segment::{Segmentation, Segmenter};
use whatsit::sim::catalogue::{self, ball, carton};
use whatsit::sim::{Model, Paint, Part, Scene, Solid, show};

use crate::bench::match_labels;
use crate::rig::object;

fn red() -> Paint {
    Paint::plain([200, 40, 40])
}

/// Every object of the scene is found as one segment with at least this F, and nothing else is found.
#[track_caller]
fn finds_all(scene: &Scene, least_f: f64) -> Segmentation {
    let shot = scene.shoot(1);
    let found = Segmenter::default().segment(&shot.frame);
    let matches = match_labels(&shot.labels, &found.labels);
    assert!(
        matches.iter().all(|&(f, _)| f > least_f) && found.segments.len() == matches.len(),
        "{matches:.2?} of {} found",
        found.segments.len()
    );
    found
}

#[test]
fn every_object_stays_whole_on_the_platter_from_every_height() {
    for (index, model) in catalogue::objects().iter().enumerate() {
        for elevation_deg in [30.0, 45.0, 60.0] {
            let scene = show::on_platter(
                show::bench().seen_from(0.8, elevation_deg, 10.0),
                model,
                40.0 * index as f32 + elevation_deg,
            );
            let found = finds_all(&scene, 0.88);
            let platter = found.surface.unwrap().platter.unwrap();
            assert!(
                found.segments[0].on_platter
                    && (platter.centre_m - scene.in_camera([0.0, 0.0, Scene::PLATTER_HEIGHT_M])).norm()
                        < 0.015
            );
        }
    }
}

#[test]
fn an_empty_bench_shows_no_object() {
    for (distance_m, elevation_deg) in [(0.6, 20.0), (0.85, 45.0), (1.5, 30.0), (1.0, 90.0)] {
        assert!(finds_all(&show::bench().seen_from(distance_m, elevation_deg, 15.0), 1.0).surface.is_some());
    }
}

#[test]
fn the_table_is_found_under_a_larger_wall_and_above_a_larger_floor() {
    let side_table = Part::new(Solid::cuboid([0.45, 0.4, 0.03]).moved([0.0, 0.0, -0.03]), red());
    let floor = Part::new(Solid::cuboid([8.0, 8.0, 0.01]).moved([0.0, 0.0, -0.7]), red());
    let stool = Scene::void().with_furniture(side_table).with_furniture(floor);
    let on_floor = Part::new(Solid::cuboid([0.3, 0.3, 0.3]).moved([0.55, 0.6, -0.7]), red());
    for scene in [
        stool.clone().with_wall(0.25).seen_from(0.7, 15.0, 0.0),
        stool.with_furniture(on_floor).seen_from(1.1, 50.0, 0.0),
    ] {
        let scene = scene.with(&object("cereal box"), [0.0; 3], 20.0);
        assert!(
            finds_all(&scene, 0.93).surface.unwrap().table.height_m(&scene.in_camera([0.0; 3])).abs() < 0.003
        );
    }
}

#[test]
fn the_table_is_followed_as_the_camera_moves() {
    let mut segmenter = Segmenter::default();
    for step in (0..20).chain([60]) {
        let scene =
            show::at(0.0).seen_from(0.85 + 0.004 * step as f32, 45.0 + 0.4 * step as f32, 0.7 * step as f32);
        let found = segmenter.segment(&scene.shoot(step).frame);
        assert!(
            found.surface.unwrap().table.height_m(&scene.in_camera([0.3, 0.0, 0.0])).abs() < 0.002,
            "step {step}"
        );
        assert!(found.surface.unwrap().platter.is_some() && found.segments.len() >= 6, "step {step}");
    }
}

#[test]
fn touching_twins_are_counted() {
    for (name, pitch_m) in [("soup can", 0.068), ("orange ball", 0.078), ("teal bowl", 0.15)] {
        for [across, away] in [[1.0, 0.0], [0.0, 1.0], [0.8, 0.6]] {
            let row = (-1..=1).fold(Scene::table(), |scene, place| {
                scene.with(
                    &object(name),
                    [across, away, 0.0].map(|along| along * pitch_m * place as f32),
                    0.0,
                )
            });
            finds_all(&row, 0.75);
        }
    }
}

#[test]
fn stacked_and_leaning_things_come_apart() {
    let base = Scene::table().with(&carton("", [0.25, 0.16, 0.05], red()), [0.0; 3], 20.0);
    finds_all(
        &base.with(&object("soup can"), [-0.05, -0.01, 0.05], 0.0).with(
            &object("orange ball"),
            [0.06, 0.02, 0.05],
            0.0,
        ),
        0.88,
    );
    finds_all(
        &Scene::table().with(&object("cereal box"), [0.0, 0.06, 0.0], 0.0).with(
            &object("tea box"),
            [0.03, 0.0, 0.0],
            0.0,
        ),
        0.9,
    );
    finds_all(
        &Scene::table()
            .with(&object("teal bowl"), [0.0; 3], 0.0)
            .with(&ball("", 0.05, red()), [0.0, 0.0, 0.006], 0.0)
            .seen_from(0.8, 60.0, 0.0),
        0.8,
    );
}

#[test]
fn a_box_that_is_hidden_in_the_middle_is_one_box() {
    let long_box = Scene::table().with(&carton("", [0.28, 0.07, 0.05], red()), [0.0, 0.08, 0.0], 5.0);
    finds_all(&long_box.with(&catalogue::can("", 0.07, 0.2, red()), [0.0, -0.02, 0.0], 0.0), 0.9);
}

#[test]
fn a_phone_a_sponge_and_a_die_are_kept() {
    let things = [([0.14, 0.07, 0.008], -0.16), ([0.1, 0.07, 0.02], 0.0), ([0.016; 3], 0.14)];
    finds_all(
        &things.iter().fold(Scene::table(), |scene, &(size_m, x)| {
            scene.with(&carton("", size_m, red()), [x, 0.0, 0.0], 25.0)
        }),
        0.8,
    );
}

#[test]
fn parts_in_a_tray_are_found_one_by_one() {
    for floor_m in [0.002, 0.01] {
        let tray = Part::new(Solid::cuboid([0.32, 0.24, 0.035]), red())
            .hollowed(Solid::cuboid([0.308, 0.228, 0.05]).moved([0.0, 0.0, floor_m]));
        let mut scene =
            Scene::table().with(&Model { parts: vec![tray], ..object("tea box") }, [0.0; 3], 10.0);
        for part in 0..6 {
            let at_m = [0.08 * (part % 3 - 1) as f32, 0.08 * (part / 3) as f32 - 0.035, floor_m];
            scene = scene.with(&carton("", [0.035, 0.03, 0.02], red()), at_m, 20.0 * part as f32);
        }
        // A thin floor cannot be told from the table, so then the tray is only its walls.
        finds_all(&scene, 0.35);
    }
}

#[test]
fn a_hand_in_the_air_is_no_object() {
    let hand = Part::new(Solid::ellipsoid([0.09, 0.16, 0.03]).moved([0.15, 0.0, 0.18]), red());
    finds_all(&Scene::table().with(&object("tea box"), [-0.1, 0.0, 0.0], 0.0).with_furniture(hand), 0.9);
}

#[test]
fn a_mug_seldom_loses_its_handle_to_noise() {
    let scene = show::turntable(&object("cereal box"), [0.0; 2], 45.0, 0.0);
    let is_split = |&seed: &u64| Segmenter::default().segment(&scene.shoot(seed).frame).segments.len() != 6;
    let split = (1000..1200).filter(is_split).count();
    assert!(split < 24, "{split} of 200 frames");
}
