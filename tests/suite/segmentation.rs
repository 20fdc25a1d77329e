use whatsit::frame::{Frame, Image, Vec3};
use whatsit::segment::{Background, LITTER, Segmentation, Segmenter, Settings, Workspace};
use whatsit::sim::catalogue::{self, ball, carton};
use whatsit::sim::clutter::Clutter;
use whatsit::sim::{Model, Paint, Part, Pattern, Scene, Solid, show};

use crate::bench::{dataset, match_labels};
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
        finds_all(&scene, 0.4);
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
    let split = (1000..1100).filter(is_split).count();
    assert!(split < 8, "{split} of 100 frames");
}

fn pen() -> Model {
    let rod = Solid::rod(Vec3::new(-0.07, 0.0, 0.004), Vec3::new(0.07, 0.0, 0.004), 0.009);
    Model { parts: vec![Part::new(rod, Paint::plain([20, 30, 140]))], ..object("tea box") }
}

fn card() -> Model {
    carton("", [0.085, 0.055, 0.0008], Paint::plain([30, 160, 60]))
}

#[test]
fn a_pen_and_a_card_are_found_by_their_colour_and_placed_on_the_table() {
    let scene = Scene::table().with(&pen(), [-0.12, 0.0, 0.0], 35.0).with(&card(), [0.1, 0.05, 0.0], 10.0);
    let card = &finds_all(&scene, 0.8).segments[0];
    assert!(
        card.is_flat && (card.bounds.centre_m - scene.in_camera([0.1, 0.05, 0.0])).norm() < 0.005,
        "{card:?}"
    );
}

#[test]
fn a_black_thing_without_any_depth_is_found_and_has_a_place_and_a_distance() {
    let phone = carton("", [0.14, 0.07, 0.008], Paint::plain([15; 3]));
    let scene = Scene::table().with(&phone, [0.05, 0.0, 0.0], 0.0);
    let shot = scene.shoot(1);
    let (hole, mut depth) =
        (shot.view(1).unwrap().bbox_px().grown(2, [640, 480]), shot.frame.depth().clone());
    hole.pixels().for_each(|at| depth[at] = 0);
    let frame = Frame::new(shot.frame.rgb().clone(), depth, *shot.frame.intrinsics()).unwrap();
    let found = Segmenter::default().segment(&frame);
    assert!(found.segments.len() == 1 && match_labels(&shot.labels, &found.labels)[0].0 > 0.9);
    let centre_m = scene.in_camera([0.05, 0.0, 0.0]);
    assert!((found.segments[0].bounds.centre_m - centre_m).norm() < 0.015);
    assert!((found.views(&frame)[0].distance_m().unwrap() - centre_m.z).abs() < 0.015);
}

#[test]
fn the_pattern_of_a_tablecloth_is_no_thing() {
    for pattern in [Pattern::Checks { side_m: 0.05 }, Pattern::Blots { size_m: 0.04 }] {
        let cloth = Part::new(
            Solid::cuboid([1.2, 0.9, 0.03]).moved([0.0, 0.0, -0.03]),
            Paint::new([235; 3], [90, 40, 30], pattern),
        );
        finds_all(&Scene::void().with_furniture(cloth).with(&object("tea box"), [0.0; 3], 20.0), 0.9);
    }
}

#[test]
fn a_background_removes_a_mark_and_not_what_is_put_beside_it() {
    let marked = Scene::table().with(&card(), [0.1, 0.05, 0.0], 10.0);
    let mut segmenter = Segmenter::default();
    assert_eq!(segmenter.segment(&marked.shoot(1).frame).segments.len(), 1);
    segmenter.set_background(Background::of([&marked.shoot(2).frame]).as_ref());
    assert_eq!(segmenter.segment(&marked.shoot(3).frame).segments, []);
    let shot = marked.with(&pen(), [0.0, -0.02, 0.0], 35.0).shoot(4);
    let found = segmenter.segment(&shot.frame);
    assert!(found.segments.len() == 1 && match_labels(&shot.labels, &found.labels)[1].0 > 0.8);
}

#[test]
fn a_camera_may_be_rolled_by_any_angle_or_look_straight_down() {
    let scene = Scene::table().with_wall(0.3).with(&object("tea box"), [-0.08, 0.0, 0.0], 20.0);
    let scene = scene.with(&object("soup can"), [0.1, 0.0, 0.0], 0.0);
    for (elevation_deg, roll_deg) in [(25.0, 90.0), (25.0, 180.0), (45.0, -130.0), (90.0, 40.0)] {
        finds_all(&scene.clone().seen_from(0.8, elevation_deg, 0.0).rolled(roll_deg), 0.9);
    }
}

#[test]
fn a_workspace_steers_the_choice_between_two_surfaces() {
    let shelf = Part::new(Solid::cuboid([0.6, 0.6, 0.02]).moved([0.45, 0.0, 0.13]), Paint::plain([200; 3]));
    let scene = Scene::table().with_furniture(shelf).with(&object("cereal box"), [-0.1, 0.0, 0.0], 0.0);
    let scene = scene.with(&object("orange ball"), [0.28, -0.05, 0.15], 0.0);
    let (frame, ball_m) = (scene.shoot(1).frame, scene.in_camera([0.28, -0.05, 0.19]));
    let around = Workspace { min_m: ball_m.add_scalar(-0.06).into(), max_m: ball_m.add_scalar(0.06).into() };
    for (workspace, level_m) in [(None, 0.0), (Some(around), 0.15)] {
        let found = Segmenter::new(Settings { workspace }).segment(&frame);
        let off_m = found.surface.unwrap().table.height_m(&scene.in_camera([0.0, 0.0, level_m]));
        assert!(
            off_m.abs() < 0.005 && !found.segments.is_empty(),
            "{off_m} m off the surface at {level_m} m"
        );
    }
}

#[test]
fn the_box_follows_the_faces_of_a_carton_whose_top_is_out_of_sight() {
    for heading_deg in [20.0, 45.0, 65.0] {
        let scene = Scene::table().with(&carton("", [0.11, 0.07, 0.26], red()), [0.0; 3], heading_deg);
        let size_m = finds_all(&scene.seen_from(0.75, 14.0, 0.0), 0.9).segments[0].bounds.size_m;
        assert!(
            (Vec3::from(size_m) - Vec3::new(0.26, 0.11, 0.07)).amax() < 0.01,
            "{size_m:?} at {heading_deg}°"
        );
    }
}

#[test]
fn frames_of_any_small_size_and_of_noise_give_an_answer() {
    let (whole, mut rng) = (show::at(0.0).shoot(0).frame, fastrand::Rng::with_seed(0));
    for _ in 0..150 {
        let [width, height] =
            [(); 2].map(|()| 1 << rng.usize(..9)).map(|side: usize| side + rng.usize(..side.min(30)));
        let part =
            whatsit::frame::Rect { x: rng.usize(..640 - width), y: rng.usize(..480 - height), width, height };
        let (mut rgb, mut depth) = (whole.rgb().crop(part), whole.depth().crop(part));
        if rng.bool() {
            rgb = Image::from_fn(width, height, |_, _| [(); 3].map(|()| rng.u8(..)));
            depth.pixels_mut().iter_mut().for_each(|steps| *steps *= u16::from(rng.u8(..) > 80));
        }
        let frame = Frame::new(rgb, depth, *whole.intrinsics()).unwrap();
        let found = Segmenter::default().segment(&frame);
        assert_eq!((found.labels.size(), found.views(&frame).len()), ([width, height], found.segments.len()));
    }
}

/// The share of the things in some clutter that are found with an F above 0.7. No network was fitted to these seeds.
fn found_in_clutter(scans: &[std::sync::Arc<whatsit::mesh::Mesh>]) -> f64 {
    let mut scores = Vec::new();
    for seed in 1_000_000..1_000_012 {
        let shot = Clutter::random(seed, scans).shoot();
        let truth = shot.labels.map(|&label| if label == LITTER { 0 } else { label });
        scores.extend(match_labels(&truth, &Segmenter::default().segment(&shot.frame).labels));
    }
    scores.iter().filter(|&&(f, _)| f > 0.7).count() as f64 / scores.len() as f64
}

#[test]
fn clutter_is_the_same_for_a_seed_and_most_of_its_things_are_found() {
    let [first, again, other] = [7, 7, 8].map(|seed| Clutter::random(seed, &[]).shoot().frame);
    assert!(first.rgb() == again.rgb() && first.depth() == again.depth() && first.rgb() != other.rgb());
    let found = found_in_clutter(&[]);
    assert!(found > 0.65, "{found}");
}

#[test]
#[ignore = "needs the datasets"]
fn a_scan_is_rendered_at_its_true_size_with_its_texture_and_is_found() {
    use whatsit::formats::{glb, read};
    let path = dataset("meshes/ycb-other/tennis_ball.glb");
    let ball = Model::scanned("tennis ball", read(path.as_ref(), glb::decode).unwrap().into());
    let scene = Scene::table().with(&ball, [0.0; 3], 0.0);
    let size_m = finds_all(&scene, 0.9).segments[0].bounds.size_m[0];
    assert!((size_m - 0.067).abs() < 0.005, "{size_m}");
    let view = scene.shoot(1).view(1).unwrap();
    let [red, green, blue] =
        view.mask().set_pixels().map(|at| Vec3::from(view.rgb()[at].map(f32::from))).sum::<Vec3>().into();
    assert!(green > 0.9 * red && green > 1.3 * blue, "it is yellow-green");
    assert!(glb::decode(&std::fs::read(path).unwrap()[..200_000]).is_err());
    let found = found_in_clutter(&glb::read_folder(dataset("meshes/ycbv").as_ref()).unwrap());
    assert!(found > 0.65, "{found}");
}

#[test]
fn holes_that_have_no_colour_either_are_no_things() {
    let shot = Scene::table().with(&object("cereal box"), [0.1, 0.0, 0.0], 20.0).shoot(1);
    let mut depth = shot.frame.depth().clone();
    whatsit::frame::Rect { x: 150, y: 260, width: 70, height: 40 }.pixels().for_each(|at| depth[at] = 0);
    let rgb =
        Image::from_fn(640, 480, |x, y| if depth[(x, y)] == 0 { [0; 3] } else { shot.frame.rgb()[(x, y)] });
    let found = Segmenter::default().segment(&Frame::new(rgb, depth, *shot.frame.intrinsics()).unwrap());
    assert!(found.segments.len() == 1 && match_labels(&shot.labels, &found.labels)[0].0 > 0.95);
}
