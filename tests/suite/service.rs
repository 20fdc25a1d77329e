//! Finding devices, and living under systemd.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use whatsit::devices::{self, Obstacle};

use crate::bench::{Bench, Daemon, fixture};

fn plug_in(root: &Path, port: &str, [vendor, product, speed, number]: [&str; 4]) {
    let folder = root.join("sys/bus/usb/devices").join(port);
    fs::create_dir_all(&folder).unwrap();
    for (name, value) in
        [("idVendor", vendor), ("idProduct", product), ("speed", speed), ("busnum", "1"), ("devnum", number)]
    {
        fs::write(folder.join(name), format!("{value}\n")).unwrap();
    }
    fs::create_dir_all(root.join("dev/bus/usb/001")).unwrap();
    fs::write(root.join(format!("dev/bus/usb/001/00{number}")), "").unwrap();
}

fn hold(root: &Path, pid: u32, program: &str, node: &str) {
    fs::create_dir_all(root.join(format!("proc/{pid}/fd"))).unwrap();
    fs::write(root.join(format!("proc/{pid}/comm")), program).unwrap();
    symlink(root.join(node).canonicalize().unwrap(), root.join(format!("proc/{pid}/fd/7"))).unwrap();
}

#[test]
fn what_blocks_each_device_is_named() {
    let bench = Bench::new();
    let root = &bench.path("root");
    plug_in(root, "1-1", ["8086", "0b07", "480", "2"]);
    plug_in(root, "1-2", ["8086", "0b5c", "5000", "3"]);
    plug_in(root, "1-3", ["8086", "0adb", "480", "4"]);
    plug_in(root, "1-4", ["045e", "02b0", "12", "5"]);
    plug_in(root, "1-5", ["046d", "c077", "1.5", "6"]);
    hold(root, 41, "realsense-viewer", "dev/bus/usb/001/003");
    let cameras = || -> Vec<(String, Vec<Obstacle>)> {
        let is_of_device = |obstacle: &Obstacle| !matches!(obstacle, Obstacle::NoDriver(_));
        devices::cameras(root)
            .into_iter()
            .map(|camera| (camera.model, camera.obstacles.into_iter().filter(is_of_device).collect()))
            .collect()
    };
    let held = Obstacle::Held { program: "realsense-viewer".into(), pid: 41 };
    let expected = [
        ("RealSense D435", Obstacle::Usb2),
        ("RealSense D455", held),
        ("RealSense", Obstacle::Recovery),
        ("Kinect", Obstacle::NoPower),
    ];
    assert_eq!(cameras(), expected.map(|(model, obstacle)| (model.into(), vec![obstacle])));
    plug_in(root, "1-6", ["045e", "02ae", "480", "7"]);
    assert_eq!(cameras()[3..], [("Kinect".into(), vec![])]);

    fs::create_dir_all(root.join("dev/serial/by-id")).unwrap();
    ["ttyACM0", "ttyS0", "ttyUSB0"]
        .iter()
        .for_each(|name| fs::write(root.join("dev").join(name), "").unwrap());
    symlink("../../ttyUSB0", root.join("dev/serial/by-id/usb-1a86")).unwrap();
    hold(root, 42, "ModemManager", "dev/ttyACM0");
    let ports: Vec<_> =
        devices::serial_ports(root).into_iter().map(|port| (port.path, port.obstacles.len())).collect();
    assert_eq!(ports, [(root.join("dev/ttyACM0"), 1), (root.join("dev/serial/by-id/usb-1a86"), 0)]);
}

#[test]
fn a_node_that_the_user_may_not_open_is_named_with_the_group_to_join() {
    let bench = Bench::new();
    fs::write(bench.path("ttyUSB0"), "").unwrap();
    fs::set_permissions(bench.path("ttyUSB0"), fs::Permissions::from_mode(0o000)).unwrap();
    let as_a_user = || {
        // Root may open anything. The change holds for this thread alone.
        if rustix::process::getuid().is_root() {
            rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(65534)).unwrap();
        }
        devices::node_obstacles(&bench.path("root"), &bench.path("ttyUSB0"), "dialout")
    };
    let obstacles = std::thread::scope(|scope| scope.spawn(as_a_user).join().unwrap());
    assert!(
        obstacles.len() == 1 && obstacles[0].to_string().contains("join the group dialout"),
        "{obstacles:?}"
    );
}

#[test]
fn devices_says_that_a_driver_is_missing() {
    let bench = Bench::new();
    // Alone in a folder, the program has no drivers beside it.
    let lone = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_whatsit"), lone.path().join("whatsit")).unwrap();
    let output = std::process::Command::new(lone.path().join("whatsit"))
        .arg("devices")
        .env("PATH", "")
        .env("XDG_CONFIG_HOME", bench.path(".config"))
        .output()
        .unwrap();
    assert!(
        output.status.success()
            && String::from_utf8(output.stdout).unwrap().contains("the driver whatsit-kinect is missing")
    );
}

#[test]
fn systemd_hears_of_readiness_and_life_although_the_camera_is_blind() {
    let bench = Bench::new();
    bench.configure("[camera]\nsource = 'kinect'\ndriver = 'absent'");
    let systemd = UnixDatagram::bind(bench.path("notify")).unwrap();
    systemd.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    let mut command = std::process::Command::new("sh");
    command
        .args([
            "-c",
            "WATCHDOG_PID=$$ exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_whatsit"),
            "serve",
            "--no-model",
            "--data",
        ])
        .arg(bench.data());
    command
        .env("XDG_CONFIG_HOME", bench.path(".config"))
        .env("NOTIFY_SOCKET", bench.path("notify"))
        .env("WATCHDOG_USEC", "200000");
    let mut daemon = Daemon::start(command, bench.path("log"));
    let mut messages = std::iter::repeat_with(|| {
        let mut bytes = [0; 64];
        let length = systemd.recv(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes[..length]).trim().to_owned()
    });
    assert_eq!(messages.by_ref().take(3).collect::<Vec<_>>(), ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]);
    let listener = std::thread::scope(|scope| {
        let listener = scope.spawn(|| messages.any(|message| message == "STOPPING=1"));
        assert_eq!(daemon.terminate(), Some(0));
        listener.join()
    });
    assert!(listener.unwrap());
}

#[test]
fn all_that_is_written_in_a_shared_data_folder_is_open_to_its_group() {
    let bench = Bench::new();
    fs::create_dir_all(bench.data()).unwrap();
    fs::set_permissions(bench.data(), fs::Permissions::from_mode(0o2770)).unwrap();
    bench.json(&["teach", &fixture("tea-box"), "--name", "box", "--category", "box"]);
    for entry in walkdir::WalkDir::new(bench.data()).into_iter().map(Result::unwrap) {
        assert_eq!(
            entry.path().metadata().unwrap().permissions().mode() & 0o060,
            0o060,
            "{}",
            entry.path().display()
        );
    }
}

#[test]
fn the_udev_rules_cover_every_camera_that_devices_knows() {
    let (bench, rules) = (Bench::new(), include_str!("../../udev/60-whatsit.rules"));
    for vendor in ["045e", "8086"] {
        let line =
            rules.lines().find(|line| line.contains(&format!("ATTR{{idVendor}}==\"{vendor}\""))).unwrap();
        let products: Vec<String> = (0x02a0..0x02d0)
            .chain(0x0ad0..0x0b60)
            .chain([0x1155])
            .map(|product: u16| format!("{product:04x}"))
            .collect();
        products
            .iter()
            .for_each(|product| plug_in(&bench.path(vendor), product, [vendor, product, "5000", "1"]));
        let known = devices::cameras(&bench.path(vendor));
        assert!(known.len() >= 2 && known.iter().all(|camera| line.contains(&camera.port)), "{vendor}");
    }
}
