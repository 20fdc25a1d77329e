use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use whatsit::camera::{Blind, Camera};
use whatsit::capture::{MotionError, calibrate, turn_and_settle};
use whatsit::frame::{Frame, Image, Intrinsics};
use whatsit::sim::{Model, Paint, catalogue, show};
use whatsit::turntable::{Calibration, Drive, Kind, Settings};

use crate::bench::{Bench, Daemon, Outcome, eventually, fixture};
use crate::firmware::{Controller, Firmware};
use crate::rig::{motor, object};

const SERIAL: [(Firmware, &str); 5] = [
    (Firmware::Grbl, "grbl"),
    (Firmware::FluidNc, "fluidnc"),
    (Firmware::Marlin, "marlin"),
    (Firmware::Horus, "ciclop"),
    (Firmware::Sketch, "sketch"),
];

/// A bench whose camera sees a still scene, and whose turntable counts two units to the degree.
fn bench_with(firmware: Firmware, kind: &str) -> (Bench, Controller) {
    let bench = Bench::new();
    let controller = Controller::plug_in(firmware, &bench.path("tty"));
    let sketch = "send = 'TURN {steps}'\nreply = 'done'\nstop = 'STOP'\ntimeout_secs = 4";
    let turntable = format!(
        "kind = '{kind}'\nport = {:?}\nunits_per_revolution = 720\ndegrees_per_second = 200\n{sketch}",
        controller.port
    );
    bench
        .configure(&format!("camera.source = {:?}\n[turntable]\n{turntable}", fixture("blue-mug/rgb/0.png")));
    (bench, controller)
}

fn for_each_firmware(test: impl Fn(Bench, Controller) + Sync) {
    std::thread::scope(|scope| {
        for (firmware, kind) in SERIAL {
            let (bench, controller) = bench_with(firmware, kind);
            std::thread::Builder::new()
                .name(kind.into())
                .spawn_scoped(scope, || test(bench, controller))
                .unwrap();
        }
    });
}

/// Starts a move of ten turns, and returns once the platter is under way.
fn start_long_move(bench: &Bench, controller: &Controller) -> std::process::Child {
    let child = bench
        .command(&["turntable", "move", "3600"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let from = controller.board().position;
    eventually("it was under way", || (controller.board().position > from + 20.0).then_some(()));
    child
}

#[track_caller]
fn fails_with(child: std::process::Child, words: &str) {
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert!(outcome.code == Some(1) && outcome.stderr.contains(words), "{words:?} in {}", outcome.stderr);
}

fn is_ready(daemon: &Daemon) {
    eventually("the turntable was idle", || {
        (daemon.get("status")["turntable"]["state"] == "idle").then_some(())
    });
}

#[test]
fn a_move_ends_when_the_platter_has_arrived_and_nothing_moves_unasked() {
    for_each_firmware(|bench, controller| {
        let daemon = bench.daemon(&["serve"]);
        is_ready(&daemon);
        assert_eq!(controller.board().target, 0.0);
        assert_eq!(
            daemon.api("POST", "turntable/move", json!({"degrees": 200})).json(),
            json!({"angle_deg": 200.0, "settled": true, "unwatched": null})
        );
        assert_eq!(controller.board().position, 400.0);
        // The command goes through the daemon, so the port is not opened again.
        assert_eq!(bench.json(&["turntable", "move", "-230.5"])[0]["angle_deg"], 329.5);
        let board = controller.board();
        assert_eq!((board.position, board.boots, &board.complaints), (-61.0, 1, &vec![]));
    });
}

#[test]
fn stop_a_hang_up_and_shutdown_each_stop_the_motor() {
    for_each_firmware(|bench, controller| {
        let mut daemon = bench.daemon(&["serve"]);
        is_ready(&daemon);
        let mover = start_long_move(&bench, &controller);
        daemon.api("POST", "turntable/move", json!({"degrees": 1})).is_problem(409, "already moving");
        assert_eq!(bench.json(&["turntable", "stop"])[0]["angle_deg"], Value::Null);
        assert!(!controller.board().is_moving());
        fails_with(mover, "stopped");

        let mut mover = start_long_move(&bench, &controller);
        mover.kill().and_then(|()| mover.wait()).unwrap();
        is_ready(&daemon);
        assert!(!controller.board().is_moving());

        let mover = start_long_move(&bench, &controller);
        assert_eq!(daemon.terminate(), Some(0));
        let board = controller.board();
        assert!(
            !board.is_moving() && board.position < 7000.0 && board.complaints.is_empty(),
            "{:?}",
            board.complaints
        );
        fails_with(mover, "error");
    });
}

#[test]
fn ctrl_c_stops_the_motor_without_a_daemon() {
    for_each_firmware(|bench, controller| {
        let mover = start_long_move(&bench, &controller);
        kill_process(Pid::from_child(&mover), Signal::INT).unwrap();
        fails_with(mover, "stopped");
        let board = controller.board();
        assert!(!board.is_moving() && board.position < 7000.0);
    });
}

#[test]
fn a_cable_pulled_in_mid_move_is_an_error_and_the_daemon_finds_the_controller_again() {
    std::thread::scope(|scope| {
        for (firmware, kind) in SERIAL {
            scope.spawn(move || {
                let (bench, controller) = bench_with(firmware, kind);
                let daemon = bench.daemon(&["serve"]);
                is_ready(&daemon);
                let mover = start_long_move(&bench, &controller);
                drop(controller);
                fails_with(mover, "disconnected");
                assert_eq!(daemon.get("turntable")["state"], "offline");
                let controller = Controller::plug_in(firmware, &bench.path("tty"));
                is_ready(&daemon);
                assert_eq!(controller.board().target, 0.0, "the lost move is not taken up again");
                daemon.api("POST", "turntable/move", json!({"degrees": 10})).json();
                assert_eq!(controller.board().position, 20.0);
            });
        }
    });
}

#[test]
fn a_controller_that_falls_silent_is_given_up_and_told_to_stop() {
    for_each_firmware(|bench, controller| {
        controller.board().top_speed = Some(2.0);
        let mover = bench.command(&["turntable", "move", "90"]).stderr(Stdio::piped()).spawn().unwrap();
        eventually("it was under way", || controller.board().is_moving().then_some(()));
        controller.board().is_mute = true;
        fails_with(mover, "did not answer");
        assert!(!controller.board().is_moving());
    });
}

#[test]
fn a_capped_speed_is_waited_out_while_the_controller_shows_life() {
    std::thread::scope(|scope| {
        for (firmware, kind) in [SERIAL[0], SERIAL[2]] {
            scope.spawn(move || {
                let (bench, controller) = bench_with(firmware, kind);
                controller.board().top_speed = Some(8.33);
                bench.json(&["turntable", "move", "20"]);
                assert_eq!(controller.board().position, 40.0);
            });
        }
    });
}

#[test]
fn an_alarm_in_mid_move_is_reported_and_the_next_move_unlocks_it() {
    let (bench, controller) = bench_with(Firmware::Grbl, "grbl");
    let mover = start_long_move(&bench, &controller);
    controller.board().halt_with("ALARM:1");
    fails_with(mover, "ALARM:1");
    let halted = controller.board().position;
    bench.json(&["turntable", "move", "5"]);
    assert_eq!(controller.board().position, halted + 10.0);
}

#[test]
fn a_wrong_set_up_is_named() {
    let bench = Bench::new();
    bench.fails(&["turntable", "stop"], 2, &["--turntable"]);
    bench.fails(&["turntable", "move", "5", "--turntable", "lazy-susan"], 2, &["grbl"]);
    bench.fails(&["turntable", "move", "NaN", "--turntable", "sim"], 2, &["at most 3600"]);
    bench.fails(
        &["turntable", "move", "5", "--turntable", "grbl:absent", "--source", "sim"],
        1,
        &["absent could not be opened"],
    );
    bench.fails(
        &["turntable", "move", "5", "--turntable", "free", "--source", "sim"],
        1,
        &["spins by itself"],
    );
    bench.fails(
        &["serve", "--turntable", "sketch", "--source", "sim"],
        1,
        &["[turntable]", "send has to be set"],
    );
    bench
        .daemon(&["serve", "--source", &fixture("desk")])
        .api("POST", "turntable/stop", Value::Null)
        .is_problem(404, "no turntable");
}

#[test]
fn a_command_gets_the_angle_as_an_argument_and_is_stopped_when_it_fails_or_hangs() {
    let bench = Bench::new();
    let configure = |script: &str| {
        let turntable = format!(
            "kind = 'command'\nreverse = true\nunits_per_revolution = 200\ntimeout_secs = 1\nstop_command = ['touch', 'stopped']\ncommand = ['sh', '-c', '{script}', 'sh', '{{degrees}}; {{units}}', '{{steps}}']"
        );
        bench.configure(&format!(
            "camera.source = {:?}\n[turntable]\n{turntable}",
            fixture("blue-mug/rgb/0.png")
        ));
    };
    configure(r#"echo "$1 $2" > got"#);
    bench.json(&["turntable", "move", "10"]);
    assert_eq!(
        (std::fs::read_to_string(bench.path("got")).unwrap().as_str(), bench.path("stopped").exists()),
        ("-5.5556; -5.5556 -6\n", false)
    );
    for (script, words) in [("echo jammed >&2; exit 3", "jammed"), ("sleep 100", "more than 1 seconds")] {
        configure(script);
        bench.fails(&["turntable", "move", "10"], 1, &[words]);
        std::fs::remove_file(bench.path("stopped")).unwrap();
    }
}

#[test]
fn stop_reaches_another_command_and_all_that_its_program_has_started() {
    let bench = Bench::new();
    std::fs::write(bench.path("turn"), "sh -c 'trap \"\" TERM; echo $$ > motor; sleep 100' & wait").unwrap();
    let turntable = "kind = 'command'\ncommand = ['sh', 'turn', '{degrees}']";
    bench
        .configure(&format!("camera.source = {:?}\n[turntable]\n{turntable}", fixture("blue-mug/rgb/0.png")));
    let mover = bench.command(&["turntable", "move", "90"]).stderr(Stdio::piped()).spawn().unwrap();
    let motor = eventually("it ran", || {
        std::fs::read_to_string(bench.path("motor")).ok().filter(|pid| pid.ends_with('\n'))
    });
    bench.fails(&["turntable", "move", "45"], 1, &["already moving"]);
    bench.json(&["turntable", "stop"]);
    fails_with(mover, "stopped");
    eventually("the motor's program had ended", || (!crate::cameras::is_running(&motor)).then_some(()));
}

#[test]
fn another_port_than_the_daemons_is_another_turntable() {
    let (bench, daemons) = bench_with(Firmware::Grbl, "grbl");
    let (other, daemon) =
        (Controller::plug_in(Firmware::Grbl, &bench.path("other")), bench.daemon(&["serve"]));
    is_ready(&daemon);
    bench.json(&["turntable", "move", "10", "--turntable", "grbl:other"]);
    bench.json(&["turntable", "move", "20", "--turntable", "grbl:tty"]);
    assert_eq!((other.board().position, daemons.board().position), (20.0, 40.0));
}

#[test]
fn a_platter_that_is_turned_by_hand_waits_for_the_user() {
    let bench = Bench::new();
    let flags = ["--turntable", "manual", "--source", &fixture("blue-mug/rgb/0.png")];
    let press_enter = |is_asking: &dyn Fn()| {
        let mut child = bench
            .command(&[&["turntable", "move", "30"][..], &flags].concat())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        is_asking();
        child.stdin.take().unwrap().write_all(b"\n").unwrap();
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        assert!(
            outcome.code == Some(0) && outcome.stderr.contains("30° anticlockwise"),
            "{}",
            outcome.stderr
        );
    };
    press_enter(&|| ());
    bench.fails(&[&["turntable", "move", "30"][..], &flags].concat(), 1, &["stopped"]);
    let daemon = bench.daemon(&[&["serve"][..], &flags].concat());
    daemon.api("POST", "turntable/confirm", Value::Null).is_problem(409, "no move");
    press_enter(&|| {
        eventually("it waited", || (daemon.get("turntable")["state"] == "waiting").then_some(()))
    });
    assert_eq!(daemon.get("turntable")["angle_deg"], 30.0);
}

/// Shows `model` at whatever angle is asked for, ten times a second.
struct Watching<F>(Model, F, u64);

impl<F: FnMut() -> f64 + Send> Camera for Watching<F> {
    fn name(&self) -> String {
        "watching".into()
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        std::thread::sleep(Duration::from_millis(60));
        let (time, scene) = (SystemTime::now(), show::bench().with_lens([300, 240], 570.0));
        let angle = (self.1)().to_radians();
        let off_axis_m =
            [0.02 * angle.cos() as f32, 0.02 * angle.sin() as f32, whatsit::sim::Scene::PLATTER_HEIGHT_M];
        self.2 += 1;
        let mut frame = scene.with(&self.0, off_axis_m, angle.to_degrees() as f32).shoot(self.2).frame;
        frame.time = time;
        Ok(Some(frame))
    }
}

fn drive_of(controller: &Controller) -> Drive {
    let settings =
        Settings { port: Some(controller.port.clone()), degrees_per_second: 720.0, ..Settings::default() };
    Drive::new(Kind::Grbl, &settings, None, Default::default()).unwrap()
}

#[test]
fn a_move_is_not_done_while_the_object_still_rocks() {
    let (_bench, controller) = bench_with(Firmware::Grbl, "grbl");
    let (board, mut rocks_left) = (controller.board.clone(), 12);
    let angle = || {
        let position = board.lock().position;
        rocks_left -= i32::from(position == 90.0);
        position + f64::from(rocks_left.max(0) % 2 * 6)
    };
    let mut camera = Watching(object("tea box"), angle, 0);
    drive_of(&controller)
        .exclusively(&|| false, |turner, cancel| turn_and_settle(turner, 90.0, &mut camera, cancel))
        .unwrap();
    assert!(rocks_left < -2, "{rocks_left}");
}

#[test]
fn a_move_settles_although_one_frame_has_another_size() {
    struct Resizing(usize);
    impl Camera for Resizing {
        fn name(&self) -> String {
            "resizing".into()
        }

        fn is_live(&self) -> bool {
            false
        }

        fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
            self.0 += 1;
            let side_px = if self.0 == 2 { 8 } else { 64 };
            let (rgb, depth) = (Image::filled(side_px, side_px, [90; 3]), Image::filled(side_px, side_px, 0));
            let lens = Intrinsics { fx: 570.0, fy: 570.0, cx: 32.0, cy: 32.0, depth_unit_m: 0.001 };
            std::thread::sleep(Duration::from_millis(30));
            Ok(Frame::new(rgb, depth, lens).ok())
        }
    }
    let frame = motor(&Default::default(), 720.0)
        .exclusively(&|| false, |turner, cancel| turn_and_settle(turner, 1.0, &mut Resizing(0), cancel))
        .unwrap();
    assert_eq!(frame.rgb().size(), [64, 64]);
}

fn calibrated(model: Model, true_units: f64) -> Result<Calibration, MotionError> {
    let (_bench, controller) = bench_with(Firmware::Grbl, "grbl");
    let board = controller.board.clone();
    let mut camera = Watching(model, move || 360.0 * board.lock().position / true_units, 0);
    drive_of(&controller).exclusively(&|| false, |turner, cancel| calibrate(turner, &mut camera, &(), cancel))
}

#[test]
fn calibration_finds_the_gearing_and_the_direction() {
    std::thread::scope(|scope| {
        for (name, true_units) in [("cereal box", -12.8), ("spotted mug", 1111.0)] {
            scope.spawn(move || {
                let found = calibrated(object(name), true_units).unwrap();
                assert!(
                    (found.units_per_revolution / true_units.abs() - 1.0).abs() < 0.002
                        && found.reverse == (true_units < 0.0),
                    "{found:?}"
                );
            });
        }
    });
}

#[test]
fn calibration_says_when_it_cannot_tell() {
    let plain =
        calibrated(catalogue::ball("", 0.08, Paint::plain([200, 60, 60])), 360.0).unwrap_err().to_string();
    assert!(plain.contains("too much the same"), "{plain}");
    let stuck = calibrated(object("tea box"), f64::INFINITY).unwrap_err().to_string();
    assert!(stuck.contains("did not turn"), "{stuck}");
}

#[test]
fn what_calibration_finds_on_the_simulated_rig_is_kept() {
    let bench = Bench::new();
    bench.configure("[turntable]\nkind = 'sim'\ndegrees_per_second = 500");
    std::fs::create_dir_all(bench.data()).unwrap();
    std::fs::write(
        bench.data().join("turntable.json"),
        r#"{"sim": {"units_per_revolution": 250, "reverse": true}}"#,
    )
    .unwrap();
    let found = bench.json(&["turntable", "calibrate"]).remove(0);
    assert!(
        (found["units_per_revolution"].as_f64().unwrap() - 360.0).abs() < 1.0 && found["reverse"] == false,
        "{found}"
    );
    assert_eq!(
        bench.json(&["turntable", "status"])[0]["units_per_revolution"],
        found["units_per_revolution"]
    );
}
