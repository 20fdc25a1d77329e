//! What grows with the library and the history.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use whatsit::history::{History, Sighting};

use crate::bench::{Bench, eventually};
use crate::{ms, once_ms, stock, table};

fn figures(count: usize) -> Vec<(&'static str, f64)> {
    let (bench, data) = (Bench::new(), stock::library(count));
    let run = |arguments: &[&str]| bench.json(&[&["--data", &data], arguments].concat());
    stock::record(&bench, "five", [stock::table(5, 0.0)]);
    stock::record(
        &bench,
        "new",
        (0..36).map(|step| {
            whatsit::sim::Scene::table().with(&stock::object(50_000), [0.0; 3], 10.0 * step as f32)
        }),
    );
    let timing = &run(&["classify", "five"])[0]["timing_ms"];
    let mut figures = vec![
        ("Matching 5 objects", timing["match"].as_f64().unwrap()),
        ("`classify` of one frame", ms(|| run(&["classify", "five"]))),
        ("`objects list`", ms(|| run(&["objects", "list"]))),
        ("`teach` of 36 frames", once_ms(|| run(&["teach", "new", "--name", "new"]))),
        ("`objects export` of one", once_ms(|| run(&["objects", "export", "new", "--out", "packs"]))),
        ("`objects remove`", once_ms(|| run(&["objects", "remove", "new"]))),
        ("`objects import` of one", once_ms(|| run(&["objects", "import", "packs"]))),
        ("`check`", once_ms(|| run(&["check"]))),
    ];
    let mut started = None;
    let start_up = once_ms(|| {
        started.insert(bench.daemon(&["--data", &data, "serve", "--source", "five"])).get("scene")
    });
    let daemon = started.unwrap();
    eventually("the library was ready", || {
        (daemon.get("status")["library"]["state"] == "ready").then_some(())
    });
    let new = format!("objects/{}", daemon.get("objects?search=new")["objects"][0]["id"].as_str().unwrap());
    let get = |route: &str| ms(|| daemon.get(route));
    figures.extend([
        ("`serve`, to its first scene", start_up),
        ("Its resident MB", crate::live::resident_mb(&daemon)),
        ("`GET objects?limit=100`", get("objects?limit=100")),
        ("`GET objects`, all", get("objects")),
        ("`GET objects/{id}/views`", get(&format!("{new}/views"))),
        ("`GET objects/{id}/advice`", get(&format!("{new}/advice"))),
        ("`GET confusions?limit=10`", get("confusions?limit=10")),
        (
            "`GET trash`, `review`, `captures`, `recordings`",
            ["trash", "review", "captures", "recordings"].map(get).into_iter().fold(0.0, f64::max),
        ),
        (
            "A rename, until it shows in the scene",
            once_ms(|| daemon.api("PATCH", &new, json!({"name": "newer"})).json()),
        ),
    ]);
    daemon.api("DELETE", &new, Value::Null);
    std::fs::remove_dir_all(format!("{data}/trash")).unwrap();
    figures
}

fn history_figures(count: u32) -> Vec<(&'static str, f64)> {
    let (bench, now) = (Bench::new(), SystemTime::now());
    let sighting = |number: u32| {
        let (time, name) =
            (now - Duration::from_secs((count - number).into()), Some(format!("thing {}", number % 1000)));
        let (object, category, reason) = Default::default();
        Sighting {
            id: 0,
            track: number.into(),
            object,
            name,
            category,
            confidence: Some(0.9),
            reason,
            first_seen: time,
            last_seen: time,
            position_m: Some([0.1; 3]),
        }
    };
    History::new(&bench.data(), Default::default())
        .add_sightings(&(0..count).map(sighting).collect::<Vec<_>>())
        .unwrap();
    let daemon = bench.daemon(&["serve", "--source", "push"]);
    let oldest = (now - Duration::from_secs(u64::from(count) - 500))
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap()
        .as_secs();
    let get = |route: &str| ms(|| daemon.api("GET", route, Value::Null).body.len());
    vec![
        ("The newest page", get("sightings")),
        ("A page of one object", get("sightings?object=thing%207")),
        ("The oldest page, by time", get(&format!("sightings?until={oldest}"))),
        ("A category that was never seen", get("sightings?category=none")),
        ("All as CSV", get("sightings.csv")),
    ]
}

pub fn run() {
    table(&["By objects taught; ms", "10", "1,000", "10,000"], &[10, 1000, 10_000].map(figures));
    table(&["By sightings; ms", "100,000", "1,000,000"], &[100_000, 1_000_000].map(history_figures));
}
