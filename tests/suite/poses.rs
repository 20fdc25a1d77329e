//! The poses of captured views, against the simulator's.

use whatsit::capture::State;
use whatsit::frame::Vec3;
use whatsit::library::Pass;
use whatsit::pose::Pose;
use whatsit::sim::{Model, Paint, Part, Pattern, Scene, Solid, catalogue};

use crate::bench::{Bench, dataset, match_labels};
use crate::rig::{Rig, Setup, object, request, worst_errors};

/// A box with a block on one corner, which looks different from every side.
fn lopsided() -> Model {
    let mut model = catalogue::carton(
        "lopsided",
        [0.11, 0.07, 0.05],
        Paint::new([40, 110, 190], [240, 220, 90], Pattern::Spots { spacing_m: 0.025 }),
    );
    model.parts.push(Part::new(
        Solid::cuboid([0.04, 0.04, 0.03]).moved([0.035, 0.015, 0.05]),
        Paint::plain([200, 60, 50]),
    ));
    model
}

/// `true_deg` gives the platter's angle for a shot's clock.
fn pairs(pass: &Pass, setup: &Setup, true_deg: impl Fn(f32) -> f32) -> Vec<(Pose, Pose)> {
    pass.shots
        .iter()
        .filter_map(|shot| {
            Some((shot.camera_from_object?.into(), setup.camera_from_model(true_deg(shot.clock))))
        })
        .collect()
}

#[track_caller]
fn assert_within_2_mm_and_1_degree(pairs: &[(Pose, Pose)], count: usize) {
    assert_eq!(pairs.len(), count);
    let (mm, deg) = worst_errors(pairs);
    println!("{mm:.2} mm, {deg:.2}°");
    assert!(mm < 2.0 && deg < 1.0, "{mm} mm, {deg}°");
}

#[test]
fn the_axis_and_every_pose_are_found_without_a_marker() {
    for (name, elevation_deg, offset_m) in
        [("blue mug", 30.0, [0.03, 0.01]), ("cereal box", 45.0, [0.0; 2]), ("teal bowl", 60.0, [0.0; 2])]
    {
        let (rig, setup) = (Rig::new(), Setup::new(object(name), elevation_deg, offset_m, 20.0));
        let report = rig.capture(name, 18, &setup);
        assert_eq!(
            (report.state, report.views, &report.left_out[..]),
            (State::Done, 18, &[][..]),
            "{report:?}"
        );
        let pass = &rig.passes(name)[0];
        assert_within_2_mm_and_1_degree(&pairs(pass, &setup, |clock| clock), 18);
        // The object's frame has its origin on the platter's axis, and that for its z.
        let (found, truth) =
            (Pose::from(pass.shots[0].camera_from_object.unwrap()), setup.bench().camera_from_world());
        let off_mm =
            (found.translation.vector - setup.bench().in_camera([0.0, 0.0, Scene::PLATTER_HEIGHT_M])).norm()
                * 1000.0;
        let tilt_deg = (found * Vec3::z()).angle(&(truth * Vec3::z())).to_degrees();
        println!("axis: {off_mm:.2} mm, {tilt_deg:.3}°");
        assert!(
            off_mm < 1.0 && tilt_deg < 0.1 && (pass.elevation_deg - elevation_deg).abs() < 0.5,
            "{name}: {off_mm} mm, {tilt_deg}°"
        );
    }
}

#[test]
fn a_motor_that_turns_too_far_or_backwards_is_not_believed() {
    for gain in [1.04, -1.0] {
        let (rig, setup) = (Rig::new(), Setup::new(object("tea box"), 45.0, [0.02, 0.0], 0.0));
        let shown = setup.clone();
        let report = rig.step(request("box", 18), move |angle_deg| shown.scene(gain * angle_deg));
        assert!(report.warnings.iter().any(|warning| warning.contains("calibrate")), "{report:?}");
        assert_within_2_mm_and_1_degree(&pairs(&rig.passes("box")[0], &setup, |clock| gain * clock), 18);
    }
}

fn recorded(rig: &Rig, setup: &Setup, angles_deg: &[f32]) -> whatsit::capture::Report {
    rig.replay((0..).zip(angles_deg).map(|(seed, &angle_deg)| setup.scene(angle_deg).shoot(seed).frame))
}

#[test]
fn a_recording_of_an_unsteady_platter_gives_one_turn_with_poses() {
    let (rig, setup) = (Rig::new(), Setup::new(object("soup can"), 40.0, [0.025, -0.02], 0.0));
    let angles_deg: Vec<f32> =
        (0..70).map(|frame| -6.0 * frame as f32 + 9.0 * (frame as f32 / 3.0).sin()).collect();
    let report = recorded(&rig, &setup, &angles_deg);
    assert_eq!((report.state, report.views), (State::Done, 18), "{report:?}");
    assert_within_2_mm_and_1_degree(
        &pairs(&rig.passes("it")[0], &setup, |frame| angles_deg[frame as usize]),
        18,
    );
}

#[test]
fn a_platter_that_starts_late_and_halts_for_a_while_gives_each_view_once() {
    let (rig, setup) = (Rig::new(), Setup::new(object("tea box"), 45.0, [0.02, 0.0], 0.0));
    let frames_at =
        |stop: usize| std::iter::repeat_n(20.5 * stop as f32, if stop.is_multiple_of(6) { 8 } else { 1 });
    let angles_deg: Vec<f32> = (0..12).flat_map(frames_at).collect();
    let report = recorded(&rig, &setup, &angles_deg);
    assert_eq!((report.state, report.views), (State::Done, 12), "{report:?}");
    let pass = &rig.passes("it")[0];
    let taken_deg: Vec<f32> = pass.shots.iter().map(|shot| angles_deg[shot.clock as usize]).collect();
    assert_eq!(taken_deg, Vec::from_iter((0..12).map(|stop| 20.5 * stop as f32)));
    assert_within_2_mm_and_1_degree(&pairs(pass, &setup, |frame| angles_deg[frame as usize]), 12);
}

#[test]
fn where_nothing_shows_the_angle_the_pose_is_unknown() {
    let rig = Rig::new();
    let angles_deg: Vec<f32> = (0..12).map(|frame| 30.0 * frame as f32).collect();
    let report = recorded(&rig, &Setup::new(object("coffee can"), 45.0, [0.0; 2], 0.0), &angles_deg);
    assert_eq!(
        (report.state, report.views, report.posed, &report.angles_deg[..]),
        (State::Done, 1, 0, &[None][..]),
        "{report:?}"
    );
    assert!(report.left_out.len() == 11 && report.left_out[0].reason.contains("repeats"));
}

#[test]
fn views_from_after_the_object_slid_get_no_pose() {
    let (rig, setup) = (Rig::new(), Setup::new(lopsided(), 45.0, [0.0; 2], 0.0));
    let (before, after) = (setup.clone(), Setup::new(lopsided(), 45.0, [0.012, 0.008], 0.0));
    rig.step(request("it", 18), move |angle_deg| {
        if angle_deg < 250.0 { &before } else { &after }.scene(angle_deg)
    });
    assert_within_2_mm_and_1_degree(&pairs(&rig.passes("it")[0], &setup, |clock| clock), 13);
}

#[test]
fn passes_from_another_height_and_on_another_side_are_registered() {
    let on_its_back = Pose::new([0.01, 0.04, 0.035].into(), Vec3::x() * 90f32.to_radians());
    let setups = [
        Setup::new(lopsided(), 30.0, [0.02, 0.0], 10.0),
        Setup::new(lopsided(), 60.0, [-0.01, 0.025], 137.0),
        Setup { platter_from_model: on_its_back, ..Setup::new(lopsided(), 45.0, [0.0; 2], 0.0) },
    ];
    let rig = Rig::new();
    let registered: Vec<_> = setups.iter().map(|setup| rig.capture("it", 12, setup).registered).collect();
    assert_eq!(registered, [None, Some(true), Some(true)]);
    let passes = rig.passes("it");
    let all: Vec<_> =
        passes.iter().zip(&setups).flat_map(|(pass, setup)| pairs(pass, setup, |clock| clock)).collect();
    assert_within_2_mm_and_1_degree(&all, 36);
    assert!(passes.iter().all(|pass| pass.frame == Some(passes[0].id)));
}

#[test]
fn passes_of_a_symmetric_object_are_marked_as_not_registered() {
    let plain_box = catalogue::carton("box", [0.12, 0.06, 0.08], Paint::plain([90, 150, 70]));
    for model in [object("coffee can"), plain_box] {
        let rig = Rig::new();
        rig.capture("it", 12, &Setup::new(model.clone(), 30.0, [0.02, 0.0], 0.0));
        let report = rig.capture("it", 12, &Setup::new(model, 55.0, [0.0, 0.02], 70.0));
        assert_eq!((report.posed, report.registered), (12, Some(false)), "{report:?}");
        assert_ne!(rig.passes("it")[0].frame, rig.passes("it")[1].frame);
    }
}

#[test]
#[ignore = "needs the datasets"]
fn a_real_recording_of_a_platter_is_captured_with_its_masks_and_angles() {
    let (bench, recording) = (Bench::new(), dataset("frames/turntable-apple_1-video1"));
    let report = &bench.json(&["capture", "apple", "--source", &recording])[0];
    let store = whatsit::library::Store::open(bench.data()).unwrap();
    let pass = &store.passes(store.find("apple").unwrap().id)[0];
    assert!(pass.shots.len() >= 18 && report["posed"] == pass.shots.len(), "{report}");
    for shot in &pass.shots {
        let path = format!("{recording}/label/{:03}.png", 10 * shot.clock as usize + 1);
        let truth = whatsit::formats::read(path.as_ref(), whatsit::formats::png::decode_labels).unwrap();
        let f = match_labels(&truth, &pass.read_frame(shot).unwrap().1.map(|&set| set.into()))[0].0;
        assert!(f > 0.9, "F is {f} in {path}");
    }
    // The platter turns steadily, once in about 200 frames, of which the recording has every tenth.
    let step_deg = |pair: &[whatsit::library::Shot]| {
        whatsit::pose::wrapped_deg(pair[1].angle_deg.unwrap() - pair[0].angle_deg.unwrap()).abs()
            / (pair[1].clock - pair[0].clock)
    };
    let steps_deg: Vec<f32> = pass.shots.windows(2).map(step_deg).collect();
    assert!(
        steps_deg.iter().all(|step_deg| (14.0..23.0).contains(step_deg))
            && (25.0..35.0).contains(&pass.elevation_deg),
        "{steps_deg:?} at {}°",
        pass.elevation_deg
    );
}
