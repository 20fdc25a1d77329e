//! The supervision of drivers, with shell scripts for drivers, and recording.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use whatsit::camera::wire::{Counters, Report};
use whatsit::formats;
use whatsit::frame::Frame;

use crate::bench::{Bench, Daemon, Outcome, eventually, fixture, names};

pub fn frames_in(recording: impl AsRef<std::path::Path>) -> Vec<Frame> {
    formats::scan_frames(recording.as_ref()).unwrap().iter().map(|files| files.load().unwrap()).collect()
}

/// Waits until the camera is blind for a reason that has these words.
#[track_caller]
pub fn goes_blind(daemon: &Daemon, words: &str) {
    eventually(&format!("the camera was blind with {words:?}"), || {
        daemon.get("status")["camera"]["reason"].as_str().filter(|reason| reason.contains(words)).map(drop)
    });
}

pub fn is_streaming(daemon: &Daemon) {
    eventually("the camera was streaming", || {
        (daemon.get("status")["camera"]["state"] == "streaming").then_some(())
    });
}

pub fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

/// The driver sends a frame in each turn of its loop, and then does whatever the file `mood` says.
fn scripted() -> Bench {
    let bench = Bench::new();
    for (name, numbers, lost) in
        [("a", [1, 1], 0), ("b", [2, 2], 0), ("old-colour", [2, 3], 0), ("after-a-gap", [3, 3], 4)]
    {
        let report =
            Report::Frame(frames_in(fixture("tea-box/rgb/0.png")).remove(0), Counters { numbers, lost });
        report.write(&mut fs::File::create(bench.path(name)).unwrap()).unwrap();
    }
    let script = "#!/bin/sh\nread order; echo \"$order\" > order; echo $$ > pid; . ./mood\nwhile cat a b >&0; do sleep 0.06; . ./mood; done\n";
    fs::write(bench.path("driver"), script).unwrap();
    fs::set_permissions(bench.path("driver"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(bench.path("mood"), "").unwrap();
    bench.configure(&format!(
        "[camera]\nsource = 'realsense'\nserial = '042'\ndriver = {:?}\nrealsense.preset = 'hand'",
        bench.path("driver")
    ));
    bench
}

#[test]
fn a_camera_that_fails_in_any_way_makes_the_scene_blind_and_comes_back() {
    let moods = [
        ("kill -SEGV $$", "crashed with SIGSEGV"),
        (r#"echo '{"fault": "no RealSense was found"}' >&0; exit"#, "no RealSense was found"),
        ("echo 'libusb: no such device' >&2; exit 1", "ended: libusb: no such device"),
        ("sleep 1000", "frozen or unplugged"),
        ("cat b >&0; while cat old-colour >&0; do sleep 0.03; done", "repeating one frame"),
        ("echo gibberish >&0", "nonsense"),
    ];
    std::thread::scope(|scope| {
        for (mood, words) in moods {
            scope.spawn(move || {
                let bench = scripted();
                let daemon = bench.daemon(&["serve"]);
                daemon.sees(&["?"]);
                let first_driver = fs::read_to_string(bench.path("pid")).unwrap();
                fs::write(bench.path("mood"), mood).unwrap();
                goes_blind(&daemon, words);
                daemon.api("GET", "scene", Value::Null).is_problem(503, "the camera is blind");
                assert!(
                    daemon.send("GET", "/healthz", &[], &[]).status == 200 && !is_running(&first_driver),
                    "{mood}"
                );

                fs::write(bench.path("mood"), "").unwrap();
                is_streaming(&daemon);
                daemon.sees(&["?"]);
                assert!(daemon.get("status")["camera"]["restarts"].as_u64() >= Some(1));
                let order: Value = serde_json::from_slice(&fs::read(bench.path("order")).unwrap()).unwrap();
                assert_eq!(
                    (&order["settings"]["serial"], &order["settings"]["realsense"]["preset"]),
                    (&json!("042"), &json!("hand"))
                );
            });
        }
    });
}

#[test]
fn a_driver_that_hangs_ends_with_the_daemon() {
    let bench = scripted();
    let mut daemon = bench.daemon(&["serve"]);
    is_streaming(&daemon);
    let driver = fs::read_to_string(bench.path("pid")).unwrap();
    kill_process(Pid::from_raw(driver.trim().parse().unwrap()).unwrap(), Signal::STOP).unwrap();
    assert_eq!(daemon.terminate(), Some(0));
    assert!(!is_running(&driver));
}

#[test]
fn a_missing_driver_leaves_the_daemon_up_and_is_named() {
    let bench = Bench::new();
    bench.configure("camera.driver = 'absent'");
    let mut daemon = bench.daemon(&["serve", "--source", "kinect"]);
    goes_blind(&daemon, "absent could not be started");
    let status = bench.run(&["status"]).stdout;
    assert!(status.contains("blind: ") && status.contains("absent could not be started"), "{status}");
    assert_eq!(bench.json(&["status"])[0]["camera"]["state"], "blind");
    daemon.terminate();
    bench.fails(&["status"], 1, &["no daemon runs on"]);
    bench.fails(&["record", "out", "--source", "kinect"], 1, &["absent could not be started"]);
    bench.fails(&["serve", "--source", "absent.bag"], 1, &["absent.bag", "No such file"]);
}

#[test]
fn a_recording_is_lossless_and_replays_to_the_same_answers() {
    let bench = Bench::taught();
    assert_eq!(
        bench.json(&["record", "copy", "--source", &fixture("desk"), "--frames", "6"]),
        [json!({"folder": "copy", "frames": 6, "dropped": 0})]
    );
    for (copy, original) in
        frames_in(bench.path("copy")).iter().zip(frames_in(fixture("desk")).iter().cycle())
    {
        assert!(
            (copy.rgb(), copy.depth(), copy.intrinsics())
                == (original.rgb(), original.depth(), original.intrinsics())
        );
    }
    assert_eq!(
        bench.json(&["classify", "copy"])[5]["objects"],
        bench.json(&["classify", &fixture("desk")])[1]["objects"]
    );
    bench.fails(&["record", "copy", "--source", "sim"], 1, &["already holds a recording"]);
}

#[test]
fn a_recording_ends_whole_at_ctrl_c_and_says_what_the_camera_lost() {
    let bench = scripted();
    fs::write(bench.path("mood"), "cat after-a-gap >&0").unwrap();
    let child = bench
        .command(&["record", "out", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("ten frames were written", || bench.path("out/rgb/000010.png").exists().then_some(()));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert!(outcome.code == Some(0) && outcome.stderr.contains("could not be kept"), "{}", outcome.stderr);
    assert!(
        outcome.lines()[0]["frames"] == frames_in(bench.path("out")).len()
            && outcome.lines()[0]["dropped"].as_u64() >= Some(12)
    );
}

#[test]
fn the_daemon_records_for_the_api_and_for_the_command_line() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("tea-box")]);
    assert_eq!(bench.json(&["record", "mine", "--frames", "5"])[0]["frames"], 5);
    assert!(bench.json(&["classify", "mine"]).iter().all(|answer| names(answer) == ["tea box"]));

    let start = |frames: u64| {
        format!(
            "recordings/{}",
            daemon.api("POST", "recordings", json!({"frames": frames})).json()["id"].as_str().unwrap()
        )
    };
    let short = start(8);
    let job = eventually("it was done", || Some(daemon.get(&short)).filter(|job| job["state"] == "done"));
    assert_eq!((frames_in(job["folder"].as_str().unwrap()).len(), &job["dropped"]), (8, &json!(0)));

    let long = start(100_000);
    daemon.api("POST", "recordings", json!({"frames": 1})).is_problem(409, "already running");
    eventually("it had begun", || (daemon.get(&long)["frames"].as_u64() > Some(0)).then_some(()));
    let job = daemon.api("POST", &format!("{long}/cancel"), Value::Null).json();
    assert!(job["state"] == "cancelled" && job["frames"] == frames_in(job["folder"].as_str().unwrap()).len());
    daemon
        .api("POST", "recordings", json!({"frames": 1, "folder": "/tmp"}))
        .is_problem(422, "unknown field `folder`");
    assert_eq!(daemon.get("recordings")["recordings"].as_array().unwrap().len(), 2);
}
