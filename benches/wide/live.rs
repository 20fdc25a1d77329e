//! The daemon at 30 frames a second, with a client that asks for what the dashboard asks for.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::bench::{Bench, Daemon, installed_model};
use crate::{heading, row, stock};

const SPAN: Duration = Duration::from_secs(12);

pub fn resident_mb(daemon: &Daemon) -> f64 {
    let pages = std::fs::read_to_string(format!("/proc/{}/statm", daemon.child.id())).unwrap();
    pages.split(' ').nth(1).unwrap().parse::<f64>().unwrap() * 4096.0 / 1e6
}

/// Frames processed and dropped, those that were answered within two frame times, and processor seconds.
fn counters(daemon: &Daemon) -> [f64; 4] {
    let metrics = daemon.send("GET", "/metrics", &[], &[]).text();
    let value = |start: &str| {
        metrics
            .lines()
            .find(|line| line.starts_with(start))
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", daemon.child.id())).unwrap();
    let ticks: f64 = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum();
    [
        value("whatsit_frames_processed_total"),
        value("whatsit_frames_dropped_total"),
        value("whatsit_frame_latency_seconds_bucket{le=\"0.066"),
        ticks / 100.0,
    ]
}

fn watched<T>(daemon: &Daemon, work: impl FnOnce() -> T) -> T {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for tick in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                let start = Instant::now();
                daemon.api("GET", if tick % 15 == 0 { "status" } else { "picture" }, Value::Null);
                std::thread::sleep(Duration::from_millis(66).saturating_sub(start.elapsed()));
            }
        });
        let outcome = work();
        is_over.store(true, Ordering::Relaxed);
        outcome
    })
}

/// `disturb` is called again and again while the figures are taken.
fn measure(label: &str, daemon: &Daemon, mut disturb: impl FnMut()) {
    watched(daemon, || {
        std::thread::sleep(Duration::from_secs(2));
        let (start, before) = (Instant::now(), counters(daemon));
        while start.elapsed() < SPAN {
            disturb();
            std::thread::sleep(Duration::from_millis(100));
        }
        let (after, secs) = (counters(daemon), start.elapsed().as_secs_f64());
        let [frames, dropped, prompt, busy_secs] = [0, 1, 2, 3].map(|index| after[index] - before[index]);
        row(
            label,
            [
                frames / secs,
                100.0 * dropped / (frames + dropped),
                100.0 * prompt / frames,
                100.0 * busy_secs / secs,
                resident_mb(daemon),
            ],
        );
    });
}

fn start(bench: &Bench, objects: usize, source: &str, has_model: bool) -> Daemon {
    bench.configure(&if has_model {
        format!("model.folder = {:?}", installed_model())
    } else {
        String::new()
    });
    let data = stock::library(objects);
    bench.json(&["--data", &data, "classify", "still/rgb/0.png"]);
    let daemon = bench.daemon(&["--data", &data, "serve", "--source", source]);
    daemon.get("scene");
    daemon
}

/// Ten objects that stand, and the same ten sliding to and fro.
fn recorded() -> Bench {
    let bench = Bench::new();
    stock::record(&bench, "still", (0..8).map(|_| stock::table(10, 0.0)));
    stock::record(&bench, "moving", (0..30).map(|step| stock::table(10, 0.003 * (step as f32 - 15.0).abs())));
    stock::record(
        &bench,
        "turning",
        (0..30).map(|step| {
            whatsit::sim::show::turntable(&stock::object(50_000), [0.02, 0.0], 45.0, 12.0 * step as f32)
        }),
    );
    bench
}

pub fn run() {
    let bench = recorded();
    heading(&[
        "Ten objects in view, dashboard open",
        "Frames a second",
        "Dropped, %",
        "Within 67 ms, %",
        "Core, %",
        "MB",
    ]);
    let daemon = start(&bench, 300, "still", false);
    measure("Still, 300 taught", &daemon, || ());
    let requests = [
        "GET /api/v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /api/v1/sc",
    ];
    let connect = |request: &&str| {
        TcpStream::connect(daemon.url.trim_start_matches("http://"))
            .inspect(|mut stream| stream.write_all(request.as_bytes()).unwrap())
    };
    let clients: Vec<_> = requests.iter().cycle().take(200).map(connect).collect();
    measure("The same, with 200 clients that never read or never finish", &daemon, || ());
    drop((clients, daemon));
    measure("All moving, 300 taught", &start(&bench, 300, "moving", false), || ());
    measure("Still, 1,000 taught, with the model", &start(&bench, 1000, "still", true), || ());

    let daemon = start(&bench, 1000, "moving", true);
    measure("All moving, 1,000 taught, with the model", &daemon, || ());
    let remove = |daemon: &Daemon, object: &Value| {
        _ = daemon.api("DELETE", &format!("objects/{}", object["id"].as_str().unwrap()), Value::Null)
    };
    measure("The same while `teach` runs", &daemon, || {
        remove(
            &daemon,
            &bench.json(&["--data", &stock::library(1000), "teach", "turning", "--name", "new"])[0],
        )
    });
    drop(daemon);
    let daemon = start(&bench, 1000, "turning", true);
    measure("Six objects, while a capture runs", &daemon, || {
        let route = format!(
            "captures/{}",
            daemon.api("POST", "captures", json!({"name": "new"})).json()["id"].as_str().unwrap()
        );
        remove(
            &daemon,
            &crate::bench::eventually("the capture was done", || {
                Some(daemon.get(&route)).filter(|job| job["state"] == "done")
            })["object"],
        );
    });
    std::fs::remove_dir_all(format!("{}/trash", stock::library(1000))).unwrap();
}

/// Objects come and go every half second, so that tracks, events, sightings and the review queue never rest.
pub fn soak() {
    let bench = recorded();
    stock::record(&bench, "changing", (0..30).map(|step| stock::table(if step < 15 { 3 } else { 4 }, 0.0)));
    let daemon = start(&bench, 300, "changing", false);
    heading(&["Minutes", "Resident MB"]);
    watched(&daemon, || {
        for minutes in (5..=30).step_by(5) {
            std::thread::sleep(Duration::from_secs(300));
            row(&minutes.to_string(), [resident_mb(&daemon)]);
        }
    });
}
