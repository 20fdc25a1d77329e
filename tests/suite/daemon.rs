//! The daemon on a recording: its scene, its events, and whom it refuses.

use std::fs;

use serde_json::{Value, json};

use crate::bench::{Bench, DESK, copy_folder, eventually, fixture, names};

#[test]
fn a_recording_is_recognised_live_with_stable_tracks_until_sigterm() {
    let bench = Bench::taught();
    let mut daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    assert_eq!(daemon.send("GET", "/healthz", &[], &[]).status, 200);
    let first = daemon.sees(&DESK);
    let later = daemon.get(&format!("scene?after={}", first["time"].as_str().unwrap()));
    assert!(
        later["frame"].as_u64() > first["frame"].as_u64()
            && later["settled"] == true
            && later["source"].is_null()
    );
    let tracks = |scene: &Value| {
        scene["objects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|object| json!([object["track"], object["name"]]))
            .collect::<Vec<_>>()
    };
    eventually("sixty frames had passed", || {
        (daemon.get("status")["frames_processed"].as_u64()? > 60).then_some(())
    });
    assert_eq!(tracks(&daemon.get("scene")), tracks(&first));

    let status = daemon.get("status");
    assert_eq!(
        (&status["camera"]["state"], &status["library"]["objects"], &status["model"]["state"]),
        (&json!("streaming"), &json!(3), &json!("not_installed"))
    );
    assert!(
        status["model"]["hint"].as_str().unwrap().contains("whatsit model fetch")
            && status["frames_dropped"].is_u64()
    );
    let picture = daemon.get("picture");
    assert!(
        picture["masks"].as_array().unwrap().iter().all(|runs| runs.as_array().unwrap().len() > 40)
            && picture["jpeg"].as_str().unwrap().starts_with("/9j/")
    );
    assert!(daemon.send("GET", "/", &[], &[]).text().contains("<title>whatsit</title>"));

    let events = daemon.events(&[]);
    assert_eq!(daemon.terminate(), Some(0), "{}", daemon.log());
    assert_eq!(events.count(), 0, "a still scene has no events, and the stream ends with the daemon");
}

#[test]
fn changes_by_the_command_line_and_the_api_reach_the_scene_and_the_events() {
    let bench = Bench::new();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    daemon.sees(&["?"; 4]);
    let id = bench.json(&["teach", &fixture("blue-mug"), "--name", "blue mug"])[0]["id"].clone();
    daemon.sees(&["?", "?", "?", "blue mug"]);
    assert_eq!(daemon.get("objects")["objects"][0]["id"], id);

    let route = format!("objects/{}", id.as_str().unwrap());
    assert_eq!(
        daemon.api("PATCH", &route, json!({"name": "<b>mine</b>", "category": "mug"})).json()["revision"],
        2
    );
    daemon.sees(&["<b>mine</b>", "?", "?", "?"]);
    assert_eq!(
        daemon.send("PATCH", &format!("/api/v1/{route}"), &[], b"{}").status,
        200,
        "it needs no Content-Type"
    );
    assert_eq!(daemon.api("PATCH", &route, json!({"category": null})).json()["category"], Value::Null);
    daemon.api("PATCH", &route, json!({"name": ""})).is_problem(422, "cannot be empty");
    assert_eq!(daemon.api("DELETE", &route, Value::Null).status, 204);
    daemon.api("GET", &route, Value::Null).is_problem(404, "no object");
    daemon.sees(&["?"; 4]);

    let first_five: Vec<Value> = daemon.events(&[("last-event-id", "0")]).take(5).collect();
    let kinds: Vec<_> = first_five.iter().map(|event| event["kind"].as_str().unwrap()).collect();
    assert_eq!(
        (kinds, &first_five[4]["object"]["name"]),
        (vec!["appear", "appear", "appear", "appear", "change"], &json!("blue mug"))
    );
    assert_eq!(
        daemon.events(&[("last-event-id", &first_five[3]["id"].to_string())]).next().unwrap(),
        first_five[4]
    );
}

#[test]
fn an_upload_gets_the_answer_that_the_command_line_gives() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("tea-box")]);
    let [rgb, depth, camera] = ["rgb/0.png", "depth/0.png", "camera.json"]
        .map(|file| fs::read(fixture(&format!("desk/{file}"))).unwrap());
    let answer = daemon.upload("classify", &[("rgb", &rgb), ("depth", &depth), ("camera", &camera)]).json();
    assert_eq!(names(&answer), DESK);
    assert_eq!(answer["objects"], bench.json(&["classify", &fixture("desk/rgb/0.png")])[0]["objects"]);

    daemon.upload("classify", &[("rgb", &rgb), ("depth", &depth)]).is_problem(400, "\"camera\" is missing");
    daemon
        .upload("classify", &[("rgb", &rgb), ("depth", &rgb), ("camera", &camera)])
        .is_problem(400, "depth: depth must be a 16-bit");
    daemon
        .upload("classify", &[("rgb", &rgb[..99]), ("depth", &depth), ("camera", &camera)])
        .is_problem(400, "rgb: not a whole PNG");
    daemon.api("POST", "classify", json!({})).is_problem(400, "multipart");
    daemon.api("GET", "classify", Value::Null).is_problem(405, "methods");
    daemon.api("GET", "nothing", Value::Null).is_problem(404, "no such route");
    daemon.api("GET", "scene?after=yesterday", Value::Null).is_problem(400, "not a time");
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let bench = Bench::new();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let with = |name: &str, value: &str| daemon.send("GET", "/api/v1/status", &[(name, value)], &[]);
    for host in ["rebound.example", "localhost.example:7340", "127.0.0.1.example"] {
        with("host", host).is_problem(403, "not this machine");
    }
    for origin in ["http://other.example", "http://127.0.0.1:1", "null"] {
        with("origin", origin).is_problem(403, "may not call");
    }
    with("sec-fetch-site", "cross-site").is_problem(403, "may not embed");
    assert_eq!(
        [
            with("origin", &daemon.url).status,
            with("host", "localhost:9000").status,
            with("host", "[::1]:7340").status
        ],
        [200; 3]
    );
}

#[test]
fn the_background_outlives_the_daemon_until_it_is_forgotten() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    daemon.sees(&DESK);
    assert_eq!(daemon.api("PUT", "background", Value::Null).status, 204);
    daemon.sees(&[]);
    drop(daemon);
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    daemon.sees(&[]);
    assert_eq!(daemon.api("DELETE", "background", Value::Null).status, 204);
    daemon.sees(&DESK);
}

#[test]
fn a_recording_that_vanishes_makes_the_camera_blind_and_not_the_table_empty() {
    let bench = Bench::new();
    // Too long to be kept in memory.
    for copy in 0..20 {
        copy_folder(fixture("desk"), bench.path(&format!("long/{copy}")));
    }
    let daemon = bench.daemon(&["serve", "--source", "long"]);
    daemon.sees(&["?"; 4]);
    fs::rename(bench.path("long"), bench.path("away")).unwrap();
    eventually("the camera was blind", || (daemon.get("status")["camera"]["state"] == "blind").then_some(()));
    daemon.api("GET", "scene", Value::Null).is_problem(503, "No such file");
    assert_eq!(daemon.send("GET", "/healthz", &[], &[]).status, 200);
    fs::rename(bench.path("away"), bench.path("long")).unwrap();
    eventually("the camera was back", || {
        (daemon.get("status")["camera"]["state"] == "streaming").then_some(())
    });
    daemon.sees(&["?"; 4]);
}

#[test]
fn the_demo_teaches_itself_and_leaves_nothing_behind() {
    let bench = Bench::new();
    fs::create_dir(bench.path("tmp")).unwrap();
    let mut command = bench.command(&["demo"]);
    command.env("TMPDIR", bench.path("tmp"));
    let mut daemon = crate::bench::Daemon::start(command, bench.path("demo.log"));
    eventually("five objects had names", || {
        (names(&daemon.get("scene")).iter().filter(|&&name| name != "?").count() >= 5).then_some(())
    });
    assert_eq!(daemon.get("objects")["objects"].as_array().unwrap().len(), 9);
    assert_eq!(daemon.terminate(), Some(0));
    assert!(!bench.data().exists() && bench.path("tmp").read_dir().unwrap().count() == 0);
}
