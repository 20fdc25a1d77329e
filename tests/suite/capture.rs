//! Captures: what is kept, what is left out, and how they stop and go on.

use std::fs;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use whatsit::camera::Simulated;
use whatsit::capture::{Job, Order, Request, State};
use whatsit::frame::{Frame, Image};
use whatsit::library::Store;
use whatsit::sim::{Angle, Paint, Part, Scene, Shot, Solid, catalogue};
use whatsit::turntable::{self, Drive, Kind};

use crate::bench::{Bench, eventually, match_labels, names};
use crate::rig::{Rig, Setup, motor, object, request};

const QUICK_SIM: &str = "camera.source = 'sim'\n[turntable]\nkind = 'sim'\ndegrees_per_second = 720\n";

fn setup(name: &str) -> Setup {
    Setup::new(object(name), 45.0, [0.02, 0.0], 0.0)
}

/// A hand on the object's side, with an arm that leaves the picture.
fn with_arm(scene: Scene) -> Scene {
    let skin = Paint::plain([224, 172, 140]);
    scene
        .with_furniture(Part::new(Solid::ellipsoid([0.12, 0.08, 0.04]).moved([0.09, 0.0, 0.1]), skin))
        .with_furniture(Part::new(Solid::cuboid([0.6, 0.055, 0.04]).moved([0.42, 0.0, 0.1]), skin))
}

fn turning(setup: &Setup, count: usize) -> Vec<Shot> {
    (0..count).map(|stop| setup.scene(20.0 * stop as f32).shoot(stop as u64)).collect()
}

#[test]
fn a_capture_keeps_whole_frames_and_teaches_the_object_on_the_platter_alone() {
    let bench = Bench::new();
    bench.configure(QUICK_SIM);
    let report = &bench.json(&["capture", "../x/Müsli 碗", "--category", "box", "--views", "8"])[0];
    assert_eq!(
        (&report["views"], &report["posed"], &report["object"]["category"]),
        (&json!(8), &json!(8), &json!("box")),
        "{report}"
    );
    assert_eq!(report["angles_deg"], json!([0.0, 45.0, 90.0, 135.0, 180.0, 225.0, 270.0, 315.0]));
    let sheet = std::path::Path::new(report["contact_sheet"].as_str().unwrap());
    assert_eq!(whatsit::formats::read(sheet, whatsit::formats::png::decode_rgb).unwrap().size(), [648, 324]);
    // The pass is a recording like any other. Five more objects stand around the platter.
    let answers = bench.json(&["classify", sheet.parent().unwrap().to_str().unwrap()]);
    assert_eq!(answers.len(), 8);
    answers.iter().for_each(|answer| assert_eq!(names(answer), ["../x/Müsli 碗", "?", "?", "?", "?", "?"]));

    bench.configure(&format!("camera.sim.elevation_deg = 60\n{QUICK_SIM}"));
    let second = &bench.json(&["capture", "../x/Müsli 碗", "--views", "8"])[0];
    assert_eq!(
        (&second["object"]["views"], second["elevation_deg"].as_f64().unwrap().round()),
        (&json!(16), 60.0)
    );
    bench.fails(&["capture", "x", "--views", "0"], 2, &["views"]);
    bench.fails(&["capture", "x", "--finish"], 1, &["no unfinished capture"]);
}

#[test]
fn a_stopped_view_has_less_noise_than_one_frame() {
    let (rig, setup) = (Rig::new(), setup("tea box"));
    rig.capture("it", 1, &setup);
    let pass = &rig.passes("it")[0];
    let (ideal, (median, mask)) =
        (setup.scene(0.0).shoot_ideal().frame, pass.read_frame(&pass.shots[0]).unwrap());
    let error = |frame: &Frame| {
        let errors = mask
            .set_pixels()
            .filter(|&at| frame.depth()[at] != 0)
            .map(|at| frame.depth()[at].abs_diff(ideal.depth()[at]).min(5).pow(2));
        errors.map(f32::from).sum::<f32>()
    };
    assert!(error(&median) < 0.7 * error(&setup.scene(0.0).shoot(1).frame));
}

#[test]
fn a_killed_capture_goes_on_from_its_finished_views() {
    let bench = Bench::new();
    bench.configure(QUICK_SIM);
    let mut child =
        bench.command(&["capture", "box", "--views", "12"]).stderr(Stdio::null()).spawn().unwrap();
    let store = Store::open(bench.data()).unwrap();
    eventually("four views were kept", || store.drafts().pop().filter(|pass| pass.shots.len() >= 4));
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = store.drafts().remove(0).shots;

    bench.configure(&format!("camera.sim.on_platter = 'purple ball'\n{QUICK_SIM}"));
    bench.fails(&["capture", "box"], 1, &["another object", "--restart"]);
    bench.configure(QUICK_SIM);
    let report = &bench.json(&["capture", "box"])[0];
    assert_eq!(
        (&report["views"], &report["posed"], &report["warnings"]),
        (&json!(12), &json!(12), &json!([])),
        "{report}"
    );
    let object = store.find("box").unwrap();
    assert!(
        kept.iter().all(|shot| object.views.contains(&shot.key))
            && store.drafts().is_empty()
            && store.passes(object.id).len() == 1
    );
}

#[test]
fn a_capture_that_cannot_write_keeps_its_views_and_goes_on_later() {
    let (rig, setup) = (Arc::new(Rig::new()), setup("tea box"));
    let (shown, saboteur) = (setup.clone(), rig.clone());
    // A folder where the fourth picture belongs fails its write, as a full disk does.
    let report = rig.step(request("it", 8), move |angle_deg| {
        saboteur
            .store
            .drafts()
            .iter()
            .for_each(|pass| fs::create_dir_all(pass.folder.join("rgb/000003.png")).unwrap());
        shown.scene(angle_deg)
    });
    assert!(
        report.state == State::Failed
            && report.views == 3
            && report.reason.as_ref().unwrap().contains("000003.png"),
        "{report:?}"
    );
    fs::remove_dir(rig.store.drafts()[0].folder.join("rgb/000003.png")).unwrap();
    let report = rig.step(request("it", 8), move |angle_deg| setup.scene(135.0 + angle_deg));
    assert_eq!((report.state, report.views, report.posed), (State::Done, 8, 8), "{report:?}");
}

#[test]
fn a_platter_that_does_not_turn_is_noticed() {
    for name in ["cereal box", "blue mug", "orange ball"] {
        let (rig, stuck) = (Rig::new(), Setup::new(object(name), 45.0, [0.0; 2], 0.0));
        let report = rig.step(request("it", 36), move |_| stuck.scene(0.0));
        assert!(
            report.reason.as_ref().is_some_and(|reason| reason.contains("did not turn")),
            "{name}: {report:?}"
        );
        assert!(rig.store.objects().unwrap().is_empty());
    }
}

#[test]
fn a_platter_that_does_not_turn_is_noticed_in_a_continuous_capture() {
    let (rig, stuck) = (Rig::new(), setup("tea box"));
    let mut camera = Simulated::new(move |_| stuck.scene(0.0));
    let job = Job::new(Request { continuous: true, ..request("it", 36) }).unwrap();
    let report = rig.run(&job, &mut camera, Some(&motor(&Angle::default(), 10.0)));
    assert!(
        report.views == 1 && report.reason.as_ref().is_some_and(|reason| reason.contains("did not turn")),
        "{report:?}"
    );
    assert!(rig.store.objects().unwrap().is_empty());
}

#[test]
fn an_object_too_close_to_the_camera_is_noticed() {
    for distance_m in [0.3, 0.42] {
        let near = setup("cereal box");
        let report = Rig::new().step(request("it", 8), move |angle_deg| {
            near.scene(angle_deg).with_lens([640, 480], 570.0).seen_from(distance_m, 45.0, 0.0)
        });
        assert!(
            report.reason.as_ref().is_some_and(|reason| reason.contains("move the camera back")),
            "{distance_m}: {report:?}"
        );
    }
}

#[test]
fn a_view_with_a_hand_is_taken_again_once_the_hand_has_left() {
    let (rig, setup, frames_with_hand) = (Rig::new(), setup("tea box"), AtomicUsize::new(0));
    let shown = setup.clone();
    let report = rig.step(request("it", 6), move |angle_deg| match shown.scene(angle_deg) {
        scene if angle_deg == 120.0 && frames_with_hand.fetch_add(1, Ordering::SeqCst) < 12 => {
            with_arm(scene)
        }
        scene => scene,
    });
    assert_eq!((report.views, report.posed), (6, 6), "{report:?}");
    let pass = &rig.passes("it")[0];
    let found = pass.read_frame(&pass.shots[2]).unwrap().1.map(|&set| set.into());
    assert!(match_labels(&setup.scene(120.0).shoot_ideal().labels, &found)[0].0 > 0.95);
}

#[test]
fn flawed_frames_of_a_recording_are_left_out_with_their_reasons() {
    let (rig, setup) = (Rig::new(), setup("tea box"));
    let mut frames: Vec<Frame> = turning(&setup, 12).into_iter().map(|shot| shot.frame).collect();
    frames[3] = with_arm(setup.scene(60.0)).shoot(3).frame;
    let smeared = |x: usize, y: usize| {
        [0, 1, 2].map(|channel| {
            ((0..9)
                .map(|dx| usize::from(frames[6].rgb()[((x + dx).clamp(4, 403) - 4, y)][channel]))
                .sum::<usize>()
                / 9) as u8
        })
    };
    frames[6] =
        Frame::new(Image::from_fn(400, 360, smeared), frames[6].depth().clone(), *frames[6].intrinsics())
            .unwrap();
    frames[8] = setup.scene(140.0).shoot(8).frame;
    let tower = catalogue::carton("", [0.07, 0.07, 0.4], Paint::plain([36, 120, 72]));
    frames[10] = Setup { model: tower, ..setup }.scene(0.0).shoot(10).frame;
    let report = rig.replay(frames);
    let reasons: Vec<_> =
        report.left_out.iter().map(|omission| format!("{}: {}", omission.at, omission.reason)).collect();
    let expected =
        ["3.png: a hand", "6.png: it is blurred", "8.png: it repeats", "10.png: the object runs out"];
    assert!(
        report.views == 8
            && reasons.len() == 4
            && reasons.iter().zip(expected).all(|(reason, start)| reason.starts_with(start)),
        "{report:?}"
    );
}

#[test]
fn the_mask_of_a_dark_object_is_completed_from_colour() {
    let dark = Setup::new(
        catalogue::carton("", [0.1, 0.06, 0.12], Paint::plain([22, 22, 26])),
        40.0,
        [0.02, 0.0],
        0.0,
    );
    for (has_empty_platter, rows_without_depth) in [(true, 0..360), (false, 0..360), (false, 0..150)] {
        let (rig, shots) = (Rig::new(), turning(&dark, 4));
        let without_depth = |Shot { frame, labels }: &Shot| {
            let depth = Image::from_fn(400, 360, |x, y| {
                if labels[(x, y)] != 0 && rows_without_depth.contains(&y) { 0 } else { frame.depth()[(x, y)] }
            });
            Frame::new(frame.rgb().clone(), depth, *frame.intrinsics()).unwrap()
        };
        let report = rig.replay(
            has_empty_platter
                .then(|| dark.bench().shoot(9).frame)
                .into_iter()
                .chain(shots.iter().map(without_depth)),
        );
        assert!(report.views >= 3, "{report:?}");
        let pass = &rig.passes("it")[0];
        for shot in &pass.shots {
            let truth = &shots[shot.clock as usize - usize::from(has_empty_platter)].labels;
            let f = match_labels(truth, &pass.read_frame(shot).unwrap().1.map(|&set| set.into()))[0].0;
            assert!(f > 0.96, "F is {f} with {has_empty_platter} and {rows_without_depth:?}");
        }
        assert_eq!(pass.folder.join("empty-platter.png").exists(), has_empty_platter);
    }
}

#[test]
fn without_a_turntable_each_new_pose_is_one_view() {
    let (rig, mug, frames) = (Rig::new(), object("spotted mug"), AtomicUsize::new(0));
    // The second pose is held by a hand at first, and the third is the first again.
    let mut camera = Simulated::new(move |_| {
        let moment = frames.fetch_add(1, Ordering::SeqCst) / 12;
        let scene = Scene::table().with_lens([400, 360], 570.0).with(
            &mug,
            [0.0; 3],
            [0.0, 80.0, 80.0, 0.0, 200.0][moment.min(4)],
        );
        if moment == 1 {
            scene.with_furniture(Part::new(
                Solid::cuboid([0.6, 0.05, 0.04]).moved([0.33, 0.0, 0.04]),
                Paint::plain([224, 172, 140]),
            ))
        } else {
            scene
        }
    })
    .hurried();
    let report = rig.run(&Job::new(request("it", 3)).unwrap(), &mut camera, None);
    assert_eq!((report.state, report.views), (State::Done, 3), "{report:?}");
    let pass = &rig.passes("it")[0];
    for (shot, heading_deg) in pass.shots.iter().zip([0.0, 80.0, 200.0]) {
        let truth = Scene::table()
            .with_lens([400, 360], 570.0)
            .with(&object("spotted mug"), [0.0; 3], heading_deg)
            .shoot_ideal();
        let f = match_labels(&truth.labels, &pass.read_frame(shot).unwrap().1.map(|&set| set.into()))[0].0;
        assert!(f > 0.95, "F is {f} at {heading_deg}°");
    }
}

#[test]
fn a_continuous_capture_spreads_its_views_around_and_survives_a_pause() {
    let (rig, setup, angle) = (Rig::new(), setup("tea box"), Angle::default());
    let drive = motor(&angle, 45.0);
    let mut camera = Simulated::new(move |_| setup.scene(angle.degrees() as f32));
    let job = Job::new(Request { continuous: true, ..request("it", 12) }).unwrap();
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("there were four views", || (job.report().views >= 4).then_some(()));
            job.give(Order::Pause);
            eventually("it paused", || (job.report().state == State::Paused).then_some(()));
            job.give(Order::Resume);
        });
        rig.run(&job, &mut camera, Some(&drive))
    });
    let angles_deg: Vec<f32> = report.angles_deg.iter().flatten().copied().collect();
    assert!(
        report.state == State::Done
            && angles_deg.len() >= 9
            && angles_deg.is_sorted()
            && angles_deg[angles_deg.len() - 1] > 290.0,
        "{report:?}"
    );
}

#[test]
fn a_continuous_capture_goes_on_if_it_is_resumed_while_its_motor_is_still_stopping() {
    let (rig, setup) = (Rig::new(), setup("tea box"));
    let file = |name: &str| rig.folder.path().join(name);
    let shell = |script: &str| {
        ["sh", "-c", script, rig.folder.path().to_str().unwrap(), "{degrees}"].map(String::from).to_vec()
    };
    let settings = turntable::Settings {
        command: shell(r#"cd "$0"; if [ -e began ]; then touch went-on; else touch began; sleep 50; fi"#),
        stop_command: shell(r#"cd "$0"; touch stopping; until [ -e resumed ]; do sleep 0.02; done"#),
        degrees_per_second: 0.1,
        ..Default::default()
    };
    let drive = Drive::new(Kind::Command, &settings, None, Angle::default()).unwrap();
    let mut camera = Simulated::new(move |_| setup.scene(0.0));
    let job = Job::new(Request { continuous: true, ..request("it", 12) }).unwrap();
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("the move began", || file("began").exists().then_some(()));
            job.give(Order::Pause);
            eventually("the motor was stopping", || file("stopping").exists().then_some(()));
            job.give(Order::Resume);
            fs::write(file("resumed"), "").unwrap();
        });
        rig.run(&job, &mut camera, Some(&drive))
    });
    assert!(report.state == State::Done && file("went-on").exists(), "{report:?}");
}

#[test]
fn a_list_from_a_spreadsheet_is_walked_once_for_each_height() {
    let bench = Bench::new();
    bench.configure(QUICK_SIM);
    fs::write(
        bench.path("objects.csv"),
        "\u{feff}NAME;Category\r\nblue mug;mug\r\n;\r\n\r\n tea box ;box\r\n",
    )
    .unwrap();
    let walk = || {
        bench
            .json(&["capture", "--list", "objects.csv", "--views", "3"])
            .iter()
            .map(|report| json!([report["name"], report["object"]["views"]]))
            .collect::<Value>()
    };
    bench.configure(&format!("camera.sim.on_platter = 'blue mug'\n{QUICK_SIM}"));
    bench.json(&["capture", "blue mug", "--views", "3"]);
    assert_eq!(walk(), json!([["tea box", 3]]));
    assert_eq!(walk(), json!([]));
    bench.configure(&format!("camera.sim.elevation_deg = 30\n{QUICK_SIM}"));
    assert_eq!(walk(), json!([["blue mug", 6], ["tea box", 6]]));
    bench.fails(
        &["capture", "--list", "objects.csv", "--source", &crate::bench::fixture("tea-box"), "--side", "lid"],
        1,
        &["input has ended"],
    );
}

#[test]
fn the_daemon_captures_as_a_job_that_can_be_paused_cancelled_and_resumed() {
    let bench = Bench::new();
    bench.configure(QUICK_SIM);
    let daemon = bench.daemon(&["serve"]);
    assert!(daemon.get("captures/preview")["problem"].is_null());
    let job = daemon.api("POST", "captures", json!({"name": "box", "views": 12})).json();
    let route = format!("captures/{}", job["id"].as_str().unwrap());
    daemon.api("POST", "captures", json!({"name": "other"})).is_problem(409, "already running");
    eventually("two views were kept", || (daemon.get(&route)["views"].as_u64()? >= 2).then_some(()));
    daemon.api("POST", &format!("{route}/pause"), Value::Null).json();
    let paused = eventually("it paused", || Some(daemon.get(&route)).filter(|job| job["state"] == "paused"));
    daemon.api("POST", "turntable/move", json!({"degrees": 5})).is_problem(409, "already moving");
    assert_eq!(daemon.api("GET", &format!("{route}/views/1"), Value::Null).content_type, "image/png");
    let cancelled = daemon.api("POST", &format!("{route}/cancel"), Value::Null).json();
    assert_eq!((&cancelled["state"], &cancelled["views"]), (&json!("cancelled"), &paused["views"]));
    assert_eq!(daemon.get("captures")["unfinished"][0]["name"], "box");

    // The command goes through the daemon, which has the devices.
    assert_eq!(bench.json(&["capture", "box"])[0]["object"]["views"], 12);
    assert_eq!(daemon.get("captures")["captures"][0]["state"], "done");
    daemon.sees(&["?", "?", "?", "?", "?", "box"]);
    daemon.api("POST", "captures", json!({"name": "box", "views": 5000})).is_problem(400, "from 1 to 360");
}

#[test]
fn the_simulated_platter_is_emptied_and_then_carries_the_object_that_is_named() {
    let bench = Bench::new();
    bench.configure(QUICK_SIM);
    bench.json(&["capture", "--empty"]);
    bench.json(&["capture", "Orange ball", "--views", "8"]);
    let answer = &bench.json(&["classify", &crate::bench::fixture("orange-ball/rgb/0.png")])[0];
    assert_eq!(crate::bench::names(answer), ["Orange ball"]);
}
