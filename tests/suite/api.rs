//! Teaching by pointing, review, history, the robot's routes and the token.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use whatsit::formats::recording::write_frame;
use whatsit::formats::{png, scan_frames};
use whatsit::history::{Doubt, Filter, History, Settings, Sighting};
use whatsit::sim::{Scene, catalogue, show};

use crate::bench::{Bench, Daemon, eventually, fixture, names};

pub const ODD_NAMES: [&str; 4] = ["<img src=x onerror=alert(1)>", "../../x", "=1+1", "Müsli 碗"];

fn tracks(scene: &Value) -> Vec<String> {
    scene["objects"].as_array().unwrap().iter().map(|object| format!("tracks/{}", object["track"])).collect()
}

#[test]
fn a_thing_is_taught_and_corrected_by_its_track_and_its_name_stays_text() {
    let bench = Bench::new();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let tracks = tracks(&daemon.sees(&["?"; 4]));
    daemon.api("POST", &format!("{}/teach", tracks[0]), json!({"name": "a slip"})).json();
    daemon.sees(&["?", "?", "?", "a slip"]);
    for (track, name) in tracks.iter().zip(ODD_NAMES) {
        assert_eq!(daemon.api("POST", &format!("{track}/teach"), json!({"name": name})).json()["name"], name);
    }
    daemon.sees(&["../../x", "<img src=x onerror=alert(1)>", "=1+1", "Müsli 碗"]);
    assert_eq!(
        (&daemon.get("objects")["total"], &daemon.get("trash")["trash"][0]["object"]["name"]),
        (&json!(4), &json!("a slip"))
    );
    daemon.api("POST", "tracks/999/teach", json!({"name": "x"})).is_problem(404, "no track 999");

    let first = daemon.get("objects?limit=3");
    let second = daemon.get(&format!("objects?limit=3&cursor={}", first["next"]));
    assert!(
        first["objects"].as_array().unwrap().len() == 3
            && second["objects"][0]["name"] == "Müsli 碗"
            && second["next"].is_null()
    );
    assert_eq!(daemon.get("objects?search=M%C3%9CSLI")["total"], 1);
    let csv = eventually("all four were in the history", || {
        Some(daemon.api("GET", "sightings.csv", Value::Null).text()).filter(|csv| csv.contains("碗"))
    });
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .into_records()
        .map(|row| row.unwrap()[2].to_owned())
        .collect();
    assert!(ODD_NAMES.iter().all(|name| rows.contains(&name.replace("=1", "'=1"))), "{csv}");
    assert_eq!(daemon.get("sightings?object=a%20slip")["sightings"].as_array().unwrap().len(), 1);
    assert_eq!(daemon.get("sightings?until=2001-01-01T00:00:00Z")["sightings"], json!([]));
    let is_in_data = |entry: walkdir::DirEntry| {
        entry.file_type().is_dir()
            || entry.path().starts_with(bench.data())
            || entry.depth() == 1
            || entry.path().ends_with("whatsit.toml")
    };
    assert!(walkdir::WalkDir::new(bench.path("")).into_iter().flatten().all(is_in_data));
    let has_frame = |entry: walkdir::DirEntry| {
        fs::read(entry.path())
            .is_ok_and(|bytes| png::decode_rgb(&bytes).is_ok_and(|image| image.width() >= 320))
    };
    assert!(
        !walkdir::WalkDir::new(bench.data()).into_iter().flatten().any(has_frame),
        "no whole frame is stored"
    );
}

#[test]
fn a_lesson_takes_four_different_views_although_a_still_scene_is_segmented_seldom() {
    let (bench, scene) =
        (Bench::new(), Scene::table().with(&catalogue::object("tea box").unwrap(), [0.0; 3], 30.0));
    // They differ by the sensor's noise alone. A rest is six frames long, so it does not land on the same one again.
    for number in 0..11 {
        write_frame(&bench.path("still"), &format!("{number:02}"), &scene.shoot(number).frame).unwrap();
    }
    let (daemon, mut lessons) = (bench.daemon(&["serve", "--source", "still"]), 0);
    // On a busy machine, a lesson gives up waiting for a view.
    eventually("a lesson had four views", || {
        let track = tracks(&daemon.get("scene?after=now")).pop()?;
        lessons += 1;
        let lesson = json!({"name": format!("box {lessons}")});
        (daemon.api("POST", &format!("{track}/teach"), lesson).json()["added"] == 4).then_some(())
    });
}

#[test]
fn a_recording_is_deleted_only_once_it_has_ended_and_takes_no_other_with_it() {
    let bench = Bench::new();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let start = |frames: u64| {
        let job = daemon.api("POST", "recordings", json!({"frames": frames})).json();
        let route = format!("recordings/{}", job["id"].as_str().unwrap());
        eventually("it had a frame", || (daemon.get(&route)["frames"] != 0).then_some(()));
        (route, bench.data().join("recordings").join(job["id"].as_str().unwrap()))
    };
    let (short, short_folder) = start(1);
    eventually("it was done", || (daemon.get(&short)["state"] == "done").then_some(()));
    let (long, long_folder) = start(100_000);
    daemon.api("DELETE", &long, Value::Null).is_problem(409, "cancel it first");
    daemon.api("POST", &format!("{long}/cancel"), Value::Null).json();
    assert!(long_folder.exists());

    assert_eq!(daemon.api("DELETE", &long, Value::Null).status, 204);
    assert!(!long_folder.exists() && scan_frames(&short_folder).unwrap().len() == 1);
    assert_eq!(daemon.get("recordings")["total"], 1);
    daemon.api("DELETE", &long, Value::Null).is_problem(404, "no recording");
}

#[test]
fn views_and_objects_are_removed_merged_and_brought_back() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let objects = daemon.get("objects")["objects"].take();
    let [mug, ball] = [0, 1].map(|index| format!("objects/{}", objects[index]["id"].as_str().unwrap()));
    let keys = |object: &str| {
        serde_json::from_value::<std::collections::BTreeSet<String>>(
            daemon.get(&format!("{object}/views"))["views"].take(),
        )
        .unwrap()
    };
    let undo = || {
        daemon.api(
            "POST",
            &format!("trash/{}/restore", daemon.get("trash")["trash"][0]["id"].as_str().unwrap()),
            Value::Null,
        )
    };
    let before = keys(&mug);
    let view = format!("{mug}/views/{}", before.first().unwrap());
    assert_eq!(daemon.api("DELETE", &view, Value::Null).status, 204);
    daemon.api("GET", &view, Value::Null).is_problem(404, "no view");
    undo().json();
    assert!(keys(&mug) == before && daemon.api("GET", &view, Value::Null).status == 200);

    daemon.api("DELETE", &mug, Value::Null);
    daemon.api("PATCH", &ball, json!({"name": "blue mug"})).json();
    undo().is_problem(409, "already called");
    daemon.api("PATCH", &ball, json!({"name": "ball"})).json();
    undo().json();
    daemon.sees(&["?", "ball", "blue mug", "tea box"]);
    daemon.api("POST", "trash/..%2Fobjects/restore", Value::Null).is_problem(404, "in the trash");

    let all = &before | &keys(&ball);
    daemon.api("POST", &format!("{ball}/merge"), json!({"into": objects[0]["id"]})).json();
    assert_eq!(keys(&mug), all);
    daemon.sees(&["?", "blue mug", "blue mug", "tea box"]);
}

#[test]
fn the_library_says_what_is_confused_and_what_needs_more_views() {
    let bench = Bench::taught();
    let store = whatsit::library::Store::open(bench.data()).unwrap();
    let views = show::true_views(&catalogue::object("soup can").unwrap(), 24);
    let ids = [
        ("can", &views[..]),
        ("twin", &views[4..]),
        ("glimpse", &show::true_views(&catalogue::object("teal bowl").unwrap(), 2)),
    ]
    .map(|(name, views)| store.teach(&name.parse().unwrap(), None, views).unwrap().object.id);
    let daemon = bench.daemon(&["serve", "--source", "push"]);
    let pair = |found: &Value| json!([found["object"]["name"], found["lookalikes"][0]["name"]]);
    assert_eq!(
        daemon.get("confusions")["confusions"].as_array().unwrap().iter().map(pair).collect::<Value>(),
        json!([["can", "twin"], ["twin", "can"]])
    );
    assert_eq!(
        [ids[0], ids[2]]
            .map(|id| daemon.get(&format!("objects/{id}/advice"))["more_views_would_help"].take()),
        [false, true]
    );
}

#[test]
fn strangers_are_grouped_across_restarts_and_one_name_teaches_a_group() {
    let bench = Bench::new();
    let can = catalogue::object("soup can").unwrap();
    let ball = catalogue::object("purple ball").unwrap();
    for (round, x_m) in [(1, -0.15), (2, 0.12)] {
        let scene = Scene::table().with(&can, [x_m, 0.05, 0.0], 400.0 * x_m).with(
            &ball,
            [0.0, -0.1 - x_m / 3.0, 0.0],
            0.0,
        );
        write_frame(&bench.path("table"), "0", &scene.shoot(round).frame).unwrap();
        let daemon = bench.daemon(&["serve", "--source", "table"]);
        let is_full = |review: &Value| {
            review["groups"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|group| group["items"].as_array().unwrap())
                .count()
                > round as usize
        };
        eventually("the strangers were queued", || Some(daemon.get("review")).filter(is_full));
    }
    let daemon = bench.daemon(&["serve", "--source", "table"]);
    let review = daemon.get("review");
    assert_eq!(review["total"], 2, "{review}");
    let group = review["groups"]
        .as_array()
        .unwrap()
        .iter()
        .max_by_key(|group| group["items"].as_array().unwrap().len())
        .unwrap();
    let taught = daemon.api("POST", &format!("review/{}/teach", group["id"]), json!({"name": "it"})).json();
    assert!(taught["added"].as_u64() >= Some(2) && daemon.get("review")["total"] == 1, "{taught}");
    daemon.sees(&["?", "it"]);
}

#[test]
fn the_history_keeps_to_its_bounds() {
    let folder = tempfile::tempdir().unwrap();
    let history = History::new(
        folder.path(),
        Settings { most_sightings: 5, most_review_views: 3, ..Settings::default() },
    );
    let (now, day) = (SystemTime::now(), Duration::from_secs(86_400));
    for number in 0..8 {
        let (time, views) =
            (now - day * (80 - 10 * number), show::true_views(&catalogue::random(number.into()), 1));
        let (object, name, category, confidence, reason, position_m) = Default::default();
        history
            .add_sightings(&[Sighting {
                id: 0,
                track: number.into(),
                object,
                name,
                category,
                confidence,
                reason,
                first_seen: time,
                last_seen: time,
                position_m,
            }])
            .unwrap();
        history
            .add_doubt(&Doubt {
                view: &views[0],
                size_m: [0.1; 3],
                time: now,
                reason: String::new(),
                candidate: None,
                group: None,
            })
            .unwrap();
    }
    let kept = |now: SystemTime| {
        history.prune(now).unwrap();
        let tracks: Vec<u64> =
            history.sightings(&Filter::default(), 100).unwrap().iter().map(|seen| seen.track).collect();
        (tracks, history.groups().unwrap().iter().map(|group| group.items.len()).sum::<usize>())
    };
    assert_eq!([kept(now), kept(now + 65 * day)], [(vec![7, 6, 5, 4, 3], 3), (vec![7, 6], 0)]);
}

#[test]
fn a_robot_pushes_frames_and_gets_shapes_in_its_own_frame() {
    let (bench, scene) =
        (Bench::new(), Scene::table().with(&catalogue::object("tea box").unwrap(), [0.1, 0.05, 0.0], 30.0));
    // The robot's frame is the simulator's.
    let mount = scene.camera_from_world().inverse();
    bench.configure(&format!(
        "[robot]\ncamera_position_m = {:?}\ncamera_rotation_xyzw = {:?}",
        mount.translation.vector.as_slice(),
        mount.rotation.coords.as_slice()
    ));
    let daemon = bench.daemon(&["serve", "--source", "push"]);
    daemon.api("GET", "scene", Value::Null).is_problem(503, "no frame has been pushed");
    let shot = scene.shoot(0);
    let mut camera = json!(shot.frame.intrinsics());
    let (rgb, depth) =
        (shot.frame.rgb().pixels().as_flattened(), bytemuck::cast_slice(shot.frame.depth().pixels()));
    daemon
        .upload("frames", &[("rgb", rgb), ("depth", depth), ("camera", camera.to_string().as_bytes())])
        .is_problem(400, "`width` and `height`");
    (camera["width"], camera["height"]) = (json!(640), json!(480));
    let camera = camera.to_string();
    daemon
        .upload("frames", &[("rgb", &rgb[3..]), ("depth", depth), ("camera", camera.as_bytes())])
        .is_problem(400, "has 921600 bytes");
    assert_eq!(
        daemon
            .upload(
                "frames",
                &[
                    ("rgb", &png::encode_rgb(shot.frame.rgb())),
                    ("depth", depth),
                    ("camera", camera.as_bytes())
                ]
            )
            .status,
        204
    );
    let push = || {
        daemon
            .upload("frames?wait=true", &[("rgb", rgb), ("depth", depth), ("camera", camera.as_bytes())])
            .json()
    };
    let answer = eventually("the box was tracked", || Some(push()).filter(|scene| names(scene).len() == 1));
    assert_eq!(daemon.events(&[("last-event-id", "0")]).next().unwrap()["kind"], "appear");

    let object = &answer["objects"][0];
    let is_near = |value: &Value, truth: f64, within: f64| (value.as_f64().unwrap() - truth).abs() < within;
    assert!(
        (0..3).all(|axis| is_near(&object["robot"]["position_m"][axis], [0.1, 0.05, 0.035][axis], 0.005)),
        "{object}"
    );
    assert!(
        is_near(&object["on_table"]["heading_deg"], 30.0, 4.0)
            && is_near(&object["on_table"]["position_m"][2], 0.035, 0.004),
        "{object}"
    );
    let track = &tracks(&answer)[0];
    let mask = png::decode_labels(&daemon.api("GET", &format!("{track}/mask"), Value::Null).body).unwrap();
    assert!(crate::bench::match_labels(&shot.labels, &mask)[0].0 > 0.95);
    let cloud = daemon.api("GET", &format!("{track}/cloud?frame=robot"), Value::Null).body;
    let cloud =
        ply_rs_bw::parser::Parser::<ply_rs_bw::ply::DefaultElement>::new().read_ply(&mut &cloud[..]).unwrap();
    let is_on_box = |point: &ply_rs_bw::ply::DefaultElement| {
        matches!(point["z"], ply_rs_bw::ply::Property::Float(-0.002..0.076))
    };
    assert!(cloud.payload["vertex"].len() > 3000 && cloud.payload["vertex"].iter().all(is_on_box));
    assert!(
        daemon
            .send("GET", "/metrics", &[], &[])
            .text()
            .contains("whatsit_stage_seconds_count{stage=\"segment\"}")
    );
}

#[test]
fn a_workspace_drawn_on_the_picture_hides_what_is_outside_and_outlives_the_daemon() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let scene = daemon.sees(&["?", "blue mug", "orange ball", "tea box"]);
    let mug =
        scene["objects"].as_array().unwrap().iter().find(|object| object["name"] == "blue mug").unwrap();
    let [x, y, width, height]: [u32; 4] = serde_json::from_value(mug["bbox_px"].clone()).unwrap();
    let corners = json!([[x, y], [x + width, y], [x + width, y + height], [x, y + height]]);
    assert_eq!(daemon.api("PUT", "workspace", json!({"corners_px": corners})).status, 204);
    drop(daemon);
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    daemon.sees(&["blue mug"]);
    daemon.api("PUT", "workspace", json!({"corners_px": [[0, 0]]})).is_problem(400, "from 3 to 64");
    daemon.api("DELETE", "workspace", Value::Null);
    daemon.sees(&["?", "blue mug", "orange ball", "tea box"]);
}

#[test]
fn with_a_token_only_those_who_have_it_get_in() {
    const TOKEN: &str = "a-token-for-this-test";
    let bench = Bench::new();
    bench.fails(&["serve", "--source", "push", "--listen", "0.0.0.0:0"], 2, &["needs a token"]);
    bench.configure("server.token = 'short'");
    bench.fails(&["serve", "--source", "push"], 2, &["at least 16"]);
    bench.configure(&format!(
        "[server]\ntoken = '{TOKEN}'\norigins = ['http://panel.example:3000/']\nhosts = ['Bench.example']"
    ));
    let daemon = bench.daemon(&["serve", "--source", "push"]);
    let (bearer, status) = (format!("Bearer {TOKEN}"), |path: &str, headers: &[(&str, &str)]| {
        daemon.send("GET", path, headers, &[]).status
    });
    for path in [
        "/api/v1/status",
        "/metrics",
        "/api/v1/openapi.json",
        "/api/v1/events",
        "/api/v1/snapshot",
        "/api/v1/nothing",
    ] {
        assert_eq!(
            [status(path, &[]), status(path, &[("authorization", "Bearer a-token-for-this-tesT")])],
            [401; 2],
            "{path}"
        );
    }
    assert_eq!(
        [
            status("/", &[]),
            status("/main.js", &[]),
            status("/healthz", &[]),
            status("/metrics", &[("authorization", &bearer)])
        ],
        [200; 4]
    );
    daemon.api("POST", "session", json!({"token": "wrong"})).is_problem(401, "not the daemon's token");
    let cookie = daemon.api("POST", "session", json!({"token": TOKEN})).header("set-cookie");
    assert!(
        cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict") && !cookie.contains(TOKEN),
        "{cookie}"
    );
    let cookie = format!("other=1; {}", cookie.split(';').next().unwrap());
    assert_eq!(status("/api/v1/status", &[("cookie", &cookie), ("host", "bench.example:7340")]), 200);
    assert_eq!(
        status(
            "/api/v1/status",
            &[("cookie", &cookie), ("origin", "http://panel.example:3000.evil.example")]
        ),
        403
    );
    let asked = [
        ("origin", "http://panel.example:3000"),
        ("access-control-request-method", "PATCH"),
        ("access-control-request-headers", "authorization"),
    ];
    assert_eq!(
        daemon.send("OPTIONS", "/api/v1/objects", &asked, &[]).header("access-control-allow-origin"),
        asked[0].1
    );
    assert_eq!(bench.json(&["status"])[0]["needs_token"], true);
    assert!(!daemon.log().contains(TOKEN));
}

/// Calls routes, and holds each reply against the description.
struct Examiner<'a> {
    daemon: &'a Daemon,
    description: Value,
    called: std::collections::BTreeSet<(String, String)>,
}

impl Examiner<'_> {
    /// `values` fill the template's parameters in order; one more is the query.
    #[track_caller]
    fn call(&mut self, method: &str, template: &str, values: &[&Value], body: Value) -> Value {
        let mut values =
            values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
        let path: Vec<String> = template
            .split('/')
            .map(|part| if part.starts_with('{') { values.next().unwrap() } else { part.into() })
            .collect();
        let path = path.join("/") + &values.collect::<String>();
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self.daemon.send(method, &path, &[], body.as_bytes());
        self.check(method, template, &reply)
    }

    #[track_caller]
    fn check(&mut self, method: &str, template: &str, reply: &crate::bench::Reply) -> Value {
        let (method, kind) = (method.to_lowercase(), reply.content_type.split(';').next().unwrap());
        let status = if reply.status < 400 { reply.status.to_string() } else { "default".into() };
        let response = &self.description["paths"][template][&method]["responses"][&status];
        assert!(
            response.is_object() && response["content"][kind].is_object() != reply.body.is_empty(),
            "{method} {template}: {status} {kind} is not described"
        );
        self.called.insert((method, template.into()));
        let Ok(value) = serde_json::from_slice::<Value>(&reply.body) else { return Value::Null };
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        let mut schema = response["content"][kind]["schema"].clone();
        // A key that is not described is as wrong as one that is missing.
        (schema["components"], schema["unevaluatedProperties"]) =
            (self.description["components"].clone(), json!(template.ends_with("openapi.json")));
        compiler.add_resource("urn:reply", schema).unwrap();
        let index = compiler.compile("urn:reply", &mut schemas).unwrap();
        schemas.validate(&value, index).unwrap_or_else(|error| panic!("{template}: {error:#}\n{value}"));
        value
    }
}

#[test]
fn every_route_answers_as_the_description_says() {
    let bench = Bench::taught();
    bench.configure("camera.source = 'sim'\n[turntable]\nkind = 'sim'\ndegrees_per_second = 720\n[robot]\ncamera_position_m = [0, 0, 1]\ncamera_rotation_xyzw = [1, 0, 0, 0]");
    let mut command = bench.command(&["serve"]);
    // The model's download gets a 404 from the daemon of another bench.
    let (other, none) = (Bench::new(), Value::Null);
    let hub = other.daemon(&["serve", "--source", "push"]);
    command.env("HF_ENDPOINT", &hub.url).env("NO_PROXY", "127.0.0.1");
    let daemon = Daemon::start(command, bench.path("log"));
    let mut exam =
        Examiner { daemon: &daemon, description: daemon.get("openapi.json"), called: Default::default() };
    let api = |route: &str| format!("/api/v1/{route}");

    let scene = exam.call("GET", &api("scene"), &[&json!("?after=now")], Value::Null);
    let track = &scene["objects"][0]["track"];
    eventually("two strangers were queued", || (daemon.get("review")["total"].as_u64()? >= 3).then_some(()));
    let review = exam.call("GET", &api("review"), &[], Value::Null)["groups"].take();
    let object = &daemon.get("objects")["objects"][0];
    let (id, key) = (&object["id"], &object["cover"]);
    for route in [
        "status",
        "openapi.json",
        "picture",
        "snapshot",
        "objects",
        "confusions",
        "sightings",
        "sightings.csv",
        "workspace",
        "naming",
        "turntable",
        "captures/preview",
    ] {
        exam.call("GET", &api(route), &[], Value::Null);
    }
    ["/healthz", "/metrics"].iter().for_each(|path| _ = exam.call("GET", path, &[], Value::Null));
    let taught = exam.call("POST", &api("tracks/{track}/teach"), &[track], json!({"name": "box"}));
    let recording = exam.call("POST", &api("recordings"), &[], json!({"frames": 2}));
    let capture = exam.call("POST", &api("captures"), &[], json!({"name": "box", "views": 2}));
    eventually("the capture was done", || {
        (exam.call("GET", &api("captures/{id}"), &[&capture["id"]], Value::Null)["state"] == "done")
            .then_some(())
    });
    let track = &daemon.get("scene?after=now")["objects"][0]["track"];
    let pack = daemon.api("GET", &format!("objects/{}/pack", id.as_str().unwrap()), Value::Null);
    exam.check("GET", &api("objects/{id}/pack"), &pack);
    exam.check("POST", &api("objects/import"), &daemon.send("POST", &api("objects/import"), &[], &pack.body));
    let successes: [(&str, &str, &[&Value], &Value); 32] = [
        ("GET", "tracks/{track}", &[track], &none),
        ("GET", "tracks/{track}/mask", &[track], &none),
        ("GET", "tracks/{track}/picture", &[track], &none),
        ("GET", "tracks/{track}/cloud", &[track], &none),
        ("GET", "captures", &[], &none),
        ("GET", "captures/{id}/views/{view}", &[&capture["id"], &json!(1)], &none),
        ("POST", "captures/{id}/{order}", &[&capture["id"], &json!("pause")], &none),
        ("GET", "recordings", &[], &none),
        ("GET", "recordings/{id}", &[&recording["id"]], &none),
        ("POST", "recordings/{id}/cancel", &[&recording["id"]], &none),
        ("DELETE", "recordings/{id}", &[&recording["id"]], &none),
        ("GET", "objects/{id}", &[id], &none),
        ("PATCH", "objects/{id}", &[id], &json!({"category": null})),
        ("GET", "objects/{id}/views", &[id], &none),
        ("GET", "objects/{id}/advice", &[id], &none),
        ("GET", "objects/{id}/views/{key}", &[id, key], &none),
        ("DELETE", "objects/{id}/views/{key}", &[id, key], &none),
        ("POST", "objects/{id}/merge", &[&taught["id"]], &json!({"into": id})),
        ("DELETE", "objects/{id}", &[id], &none),
        ("POST", "turntable/move", &[], &json!({"degrees": 5})),
        ("POST", "turntable/stop", &[], &none),
        ("PUT", "workspace", &[], &json!({"corners_px": [[0, 0], [640, 0], [0, 480]]})),
        ("DELETE", "workspace", &[], &none),
        ("PUT", "naming", &[], &json!({"min_confidence": 0.5})),
        ("PUT", "background", &[], &none),
        ("DELETE", "background", &[], &none),
        ("POST", "session", &[], &json!({"token": ""})),
        ("DELETE", "session", &[], &none),
        ("POST", "model/fetch", &[], &none),
        ("POST", "model/cancel", &[], &none),
        ("GET", "fleet", &[], &none),
        ("GET", "trash", &[], &none),
    ];
    for (method, route, values, body) in successes {
        let reply = exam.call(method, &api(route), values, body.clone());
        assert!(reply["detail"].is_null(), "{method} {route}: {reply}");
    }
    let waiting: Vec<&Value> = review
        .as_array()
        .unwrap()
        .iter()
        .filter(|group| {
            daemon.api("GET", &format!("review/items/{}", group["items"][0]["id"]), Value::Null).status == 200
        })
        .collect();
    exam.call("GET", &api("review/items/{item}"), &[&waiting[0]["items"][0]["id"]], Value::Null);
    assert_eq!(
        exam.call("POST", &api("review/{group}/teach"), &[&waiting[0]["id"]], json!({"name": "new"}))["name"],
        "new"
    );
    exam.call("DELETE", &api("review/items/{item}"), &[&waiting[1]["items"][0]["id"]], Value::Null);
    exam.call("DELETE", &api("review/{group}"), &[&waiting[1]["id"]], Value::Null);
    assert_eq!(
        exam.call("POST", &api("trash/{id}/restore"), &[&daemon.get("trash")["trash"][0]["id"]], Value::Null)
            ["id"],
        *id
    );
    assert_eq!(exam.call("DELETE", &api("fleet/clashes/{object}"), &[id], Value::Null)["status"], 404);
    for route in ["turntable/confirm", "captures/empty-platter"] {
        assert_eq!(exam.call("POST", &api(route), &[], Value::Null)["status"], 409);
    }
    let files = &scan_frames(fixture("desk").as_ref()).unwrap()[0];
    let [rgb, depth, camera] =
        [files.rgb.to_str().unwrap(), &fixture("desk/depth/0.png"), &fixture("desk/camera.json")]
            .map(|path| fs::read(path).unwrap());
    let parts = [("rgb", &rgb[..]), ("depth", &depth), ("camera", &camera)];
    exam.check("POST", &api("classify"), &daemon.upload("classify", &parts));
    exam.check("POST", &api("frames"), &hub.upload("frames?wait=true", &parts));
    exam.check("POST", &api("turntable/calibrate"), &hub.api("POST", "turntable/calibrate", Value::Null));
    for route in ["events", "stream", "camera/frames"] {
        exam.check("GET", &api(route), &daemon.peek(&api(route)));
    }
    eventually("the download had failed", || {
        daemon.get("status")["model"]["reason"].as_str()?.contains("404").then_some(())
    });

    let operations = exam.description["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(|method| (method.clone(), path.clone()))
    });
    assert_eq!(operations.filter(|operation| !exam.called.contains(operation)).collect::<Vec<_>>(), []);
}

#[test]
#[ignore = "needs curl, jq and python3"]
fn the_examples_in_the_manual_run() {
    let bench = Bench::new();
    crate::bench::copy_folder(fixture("desk"), bench.path("fixtures/desk"));
    let daemon = bench.daemon(&["serve", "--source", "fixtures/desk"]);
    for (language, program) in
        [("sh", &["bash", "-eo", "pipefail", "-c"][..]), ("python", &["python3", "-c"])]
    {
        let code = include_str!("../../docs/api.md")
            .split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let mut command = std::process::Command::new(program[0]);
        command
            .args(&program[1..])
            .arg(code)
            .current_dir(bench.path(""))
            .env("API", format!("{}/api/v1", daemon.url))
            .env("no_proxy", "127.0.0.1");
        let output = command.output().unwrap();
        assert!(output.status.success(), "{language}: {}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(
        daemon.get("objects")["total"] == 4 && fs::read(bench.path("box.ply")).unwrap().starts_with(b"ply")
    );
}
