//! The real drivers on the real SDKs: libfreenect through fakenect, and librealsense through `.bag` files.
//! They need a build with `--features kinect,realsense`, and `REALSENSE_PREFIX` for where librealsense is.

use std::fs;
use std::process::Command;

use whatsit::frame::Intrinsics;

use crate::bench::{Bench, Daemon, Outcome, dataset, eventually, fixture};
use crate::cameras::{frames_in, goes_blind, is_running, is_streaming};

fn compile(bench: &Bench, source: &str, output: &str, flags: &[&str]) {
    let source = format!("{}/tests/suite/sdk/{source}", env!("CARGO_MANIFEST_DIR"));
    assert!(
        Command::new("cc")
            .arg(source)
            .arg("-o")
            .arg(bench.path(output))
            .args(flags)
            .status()
            .unwrap()
            .success()
    );
}

/// The desk's frames in turn, each marked with its number in both images. The stamps wrap on the way, and
/// every fifth frame has no colour.
fn with_fakenect(bench: &Bench, frames: u32) -> impl Fn(&[&str]) -> Command {
    compile(bench, "fakenect_shim.c", "shim.so", &["-shared", "-fPIC"]);
    let (desk, mut index) = (frames_in(fixture("desk")), String::new());
    fs::create_dir(bench.path("dump")).unwrap();
    for number in 0..frames {
        let (mut rgb, mut depth) =
            (desk[number as usize % 2].rgb().clone(), desk[number as usize % 2].depth().clone());
        (rgb[(0, 0)], depth[(0, 0)]) = ([number as u8; 3], number as u16);
        let (secs, stamp) = (f64::from(number) / 15.0, number.wrapping_sub(10).wrapping_mul(2_000_000));
        let depth = [b"P5 640 480 65535\n", bytemuck::cast_slice(depth.pixels())].concat();
        let colour = (number % 5 != 4).then(|| {
            (
                format!("r-{:.6}-{}.ppm", secs + 0.01, stamp.wrapping_add(600_000)),
                [b"P6 640 480 255\n", rgb.pixels().as_flattened()].concat(),
            )
        });
        for (name, bytes) in [(format!("d-{secs:.6}-{stamp}.pgm"), depth)].into_iter().chain(colour) {
            fs::write(bench.path("dump").join(&name), bytes).unwrap();
            index += &format!("{name}\n");
        }
    }
    fs::write(bench.path("dump/INDEX.txt"), index).unwrap();
    |arguments| {
        let mut command = bench.command(&[arguments, &["--source", "kinect"]].concat());
        let library = format!("/usr/lib/{}-linux-gnu/fakenect", std::env::consts::ARCH);
        command
            .env("FAKENECT_PATH", bench.path("dump"))
            .env("LD_LIBRARY_PATH", library)
            .env("LD_PRELOAD", bench.path("shim.so"));
        command
    }
}

#[test]
#[ignore = "needs the drivers and their SDKs"]
fn kinect_frames_arrive_unchanged_and_in_pairs() {
    let bench = Bench::new();
    bench.configure("[camera]\nserial = 'A00361'\nlock_exposure = true");
    let outcome = Outcome::from(
        with_fakenect(&bench, 100)(&["record", "out", "--frames", "50", "--json"]).output().unwrap(),
    );
    assert!(
        outcome.code == Some(0) && outcome.lines()[0]["dropped"].as_u64() >= Some(12),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
    let (desk, frames) = (frames_in(fixture("desk")), frames_in(bench.path("out")));
    assert_eq!(
        *frames[0].intrinsics(),
        Intrinsics { fx: 525.0, fy: 525.0, cx: 319.5, cy: 239.5, depth_unit_m: 0.001 }
    );
    // The library may overwrite an image while it is being copied, if the driver is kept waiting.
    let is_sound = |frame: &&whatsit::frame::Frame| {
        let (number, original) = (frame.depth()[(0, 0)], &desk[usize::from(frame.depth()[(0, 0)] % 2)]);
        frame.rgb()[(0, 0)] == [number as u8; 3]
            && frame.rgb().pixels()[1..] == original.rgb().pixels()[1..]
            && frame.depth().pixels()[1..] == original.depth().pixels()[1..]
    };
    assert!(frames.iter().filter(is_sound).count() >= 49);
    assert_eq!(
        fs::read_to_string(bench.path("calls")).unwrap(),
        "depth format 4\nflag 16384 = 0\nflag 2 = 0\n"
    );
}

#[test]
#[ignore = "needs the drivers and their SDKs"]
fn a_kinect_that_stops_is_started_again_and_its_driver_dies_with_the_daemon() {
    let bench = Bench::taught();
    bench.configure("camera.kinect.focal_px = 570");
    let command = with_fakenect(&bench, 45);
    let mut daemon = Daemon::start(command(&["serve"]), bench.path("log"));
    let sees_the_desk = || {
        eventually("it saw the desk", || {
            let reply = daemon.api("GET", "scene", serde_json::Value::Null);
            (reply.status == 200
                && crate::bench::names(&reply.json()) == ["?", "blue mug", "orange ball", "tea box"])
            .then_some(())
        })
    };
    sees_the_desk();
    goes_blind(&daemon, "frozen or unplugged");
    sees_the_desk();

    let tasks = fs::read_dir(format!("/proc/{}/task", daemon.child.id())).unwrap();
    let driver: String =
        tasks.filter_map(|task| fs::read_to_string(task.unwrap().path().join("children")).ok()).collect();
    assert!(is_running(&driver), "{driver:?}");
    daemon.child.kill().unwrap();
    eventually("the driver had ended", || (!is_running(&driver)).then_some(()));

    bench.configure("camera.serial = 'B77'");
    goes_blind(&Daemon::start(command(&["serve"]), bench.path("log")), "serial B77");
}

fn with_librealsense(bench: &Bench, arguments: &[&str]) -> Command {
    let mut command = bench.command(arguments);
    command.env("LD_LIBRARY_PATH", format!("{}/lib", std::env::var("REALSENSE_PREFIX").unwrap()));
    command
}

/// Frames of a `.bag` that `write_bag.cpp` made, as they come out of the daemon.
fn played(k1: &str) -> Vec<whatsit::frame::Frame> {
    let (bench, prefix) = (Bench::new(), std::env::var("REALSENSE_PREFIX").unwrap());
    compile(
        &bench,
        "write_bag.cpp",
        "write_bag",
        &[
            &format!("-I{prefix}/include"),
            &format!("-L{prefix}/lib"),
            &format!("-Wl,-rpath,{prefix}/lib"),
            "-lrealsense2",
            "-lstdc++",
        ],
    );
    assert!(
        Command::new(bench.path("write_bag")).arg(bench.path("made.BAG")).arg(k1).status().unwrap().success()
    );
    let daemon =
        Daemon::start(with_librealsense(&bench, &["serve", "--source", "made.BAG"]), bench.path("log"));
    is_streaming(&daemon);
    bench.json(&["record", "out", "--frames", "45"]);
    frames_in(bench.path("out"))
}

#[test]
#[ignore = "needs the drivers and their SDKs"]
fn realsense_frames_arrive_aligned_in_their_own_unit_and_in_pairs() {
    for frame in played("0") {
        assert_eq!(
            *frame.intrinsics(),
            Intrinsics { fx: 300.0, fy: 301.0, cx: 161.0, cy: 119.0, depth_unit_m: 0.0001 }
        );
        let [number, half_x, y] = frame.rgb()[(200, 100)];
        assert_eq!((half_x, y, frame.depth()[(200, 100)]), (100, 100, 8000 + 10 * u16::from(number)));
        // The depth sensor's column 16 looks along the colour camera's column 24.
        assert!(frame.depth()[(19, 100)] == 0 && frame.depth()[(27, 100)] != 0);
    }
}

#[test]
#[ignore = "needs the drivers and their SDKs"]
fn a_realsense_lens_is_undistorted() {
    // The ray of (311, 119) has r² = 0.25, so k1 = −0.2 shows it 7.5 px nearer the middle.
    assert!((151..=152).contains(&played("-0.2")[0].rgb()[(311, 119)][1]));
}

#[test]
#[ignore = "needs the drivers and their SDKs"]
fn a_file_that_is_no_recording_is_named() {
    let bench = Bench::new();
    fs::write(bench.path("torn.bag"), "#ROSBAG V2.0\n").unwrap();
    goes_blind(
        &Daemon::start(with_librealsense(&bench, &["serve", "--source", "torn.bag"]), bench.path("log")),
        "torn.bag is not a RealSense recording",
    );
}

#[test]
#[ignore = "needs the drivers, their SDKs and the datasets"]
fn a_real_d435_recording_plays() {
    let bench = Bench::new();
    let daemon = Daemon::start(
        with_librealsense(&bench, &["serve", "--source", &dataset("files/d435.bag")]),
        bench.path("log"),
    );
    is_streaming(&daemon);
    assert!(daemon.get("status")["camera"]["device"]["model"].as_str().unwrap().contains("D435"));
    bench.json(&["record", "out", "--frames", "3"]);
    let frame = frames_in(bench.path("out")).remove(0);
    let mut depths_m: Vec<f32> = frame
        .depth()
        .pixels()
        .iter()
        .filter(|&&depth| depth != 0)
        .map(|&depth| f32::from(depth) * frame.intrinsics().depth_unit_m)
        .collect();
    depths_m.sort_by(f32::total_cmp);
    assert!(
        2 * depths_m.len() > frame.depth().pixels().len()
            && (0.3..4.0).contains(&depths_m[depths_m.len() / 2])
    );
    assert!(
        frame.rgb().size() == [640, 480] && (590.0..640.0).contains(&frame.intrinsics().fx),
        "{:?}",
        frame.intrinsics()
    );
}
