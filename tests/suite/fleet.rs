//! Stations that share a library, against a real server.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use whatsit::library::Pack;

use crate::bench::{Bench, Daemon, eventually, fixture, names};
use crate::naming::upload_desk;
use crate::nats::{Line, Server};
use crate::releases::make_foreign;

struct Station {
    daemon: Daemon,
    bench: Bench,
}

fn configured(name: &str, port: u16, more: &str) -> Bench {
    let bench = Bench::new();
    bench.configure(&format!("[fleet]\nurl = 'nats://127.0.0.1:{port}'\nstation = '{name}'\n{more}"));
    bench
}

impl Station {
    fn new(name: &str, port: u16) -> Self {
        Self::of(configured(name, port, ""), &["--source", "push"])
    }

    fn of(bench: Bench, flags: &[&str]) -> Self {
        Self { daemon: bench.daemon(&[&["serve"], flags].concat()), bench }
    }

    /// Some frames of one of the fixtures.
    fn teach(&self, name: &str, recording: &str, frames: std::ops::Range<usize>) {
        let files = whatsit::formats::scan_frames(fixture(recording).as_ref()).unwrap();
        let paths: Vec<&str> = files
            .iter()
            .take(frames.end)
            .skip(frames.start)
            .map(|files| files.rgb.to_str().unwrap())
            .collect();
        self.bench.json(&[&["teach", "--name", name], &paths[..]].concat());
    }

    /// Each object's name, and its views here and elsewhere.
    fn library(&self) -> Value {
        let row = |object: &Value| {
            json!([
                object["name"],
                object["views"].as_u64().unwrap() + object["views_elsewhere"].as_u64().unwrap()
            ])
        };
        self.daemon.get("objects")["objects"].as_array().unwrap().iter().map(row).collect()
    }

    #[track_caller]
    fn has(&self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        eventually(&format!("the fleet's {key} was {value}"), || {
            (self.daemon.get("status")["fleet"][key] == value).then_some(())
        });
    }

    fn classify_desk(&self) -> Value {
        eventually("the library was ready", || {
            (self.daemon.get("status")["library"]["state"] == "ready").then_some(())
        });
        upload_desk(&self.daemon, "classify").json()
    }
}

#[track_caller]
fn agree(stations: &[&Station], library: &Value) {
    for station in stations {
        let mut last = Value::Null;
        let is_there = || (std::mem::replace(&mut last, station.library()) == *library).then_some(());
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            eventually("the stations agreed", is_there)
        }));
        assert!(outcome.is_ok(), "{last} is not {library}\n{}", station.daemon.log());
        station.has("pending", 0);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn three_stations_agree_after_teaching_on_each_a_restart_and_a_new_server() {
    let mut server = Server::new(&[]);
    let [a, b, c] = ["a", "b", "c"].map(|name| Station::new(name, server.port));
    for (station, name) in [(&a, "blue mug"), (&b, "orange ball"), (&c, "tea box")] {
        station.teach(name, &name.replace(' ', "-"), 0..8);
    }
    agree(&[&a, &b, &c], &json!([["blue mug", 8], ["orange ball", 8], ["tea box", 8]]));
    assert_eq!(names(&a.classify_desk()), ["?", "blue mug", "orange ball", "tea box"]);
    assert!(
        a.classify_desk()["objects"] == b.classify_desk()["objects"]
            && a.classify_desk()["objects"] == c.classify_desk()["objects"]
    );
    let members = b.daemon.get("fleet")["stations"].take();
    assert_eq!(
        members
            .as_array()
            .unwrap()
            .iter()
            .map(|member| json!([member["name"], member["online"]]))
            .collect::<Value>(),
        json!([["a", true], ["b", true], ["c", true]])
    );

    server.kill();
    b.has("state", "offline");
    b.bench.json(&["objects", "rename", "blue mug", "mug"]);
    b.has("pending", 1);
    server.start();
    c.bench.json(&["objects", "remove", "orange ball"]);
    agree(&[&a, &b, &c], &json!([["mug", 8], ["tea box", 8]]));
    assert_eq!(b.daemon.get("trash")["trash"][0]["object"]["views"], 8, "its own views are not lost");

    // The newcomer's method cannot use packs, so it needs the views from the new server too.
    server.replace();
    let d = Station::of(configured("d", server.port, ""), &["--source", "push", "--method", "nic"]);
    agree(&[&a, &b, &c, &d], &json!([["mug", 8], ["tea box", 8]]));
    eventually("the views were fetched", || {
        d.daemon.get("objects")["objects"].as_array()?.iter().all(|object| object["views"] == 8).then_some(())
    });
    assert!(names(&d.classify_desk()).contains(&"tea box"));
    b.daemon
        .api(
            "POST",
            &format!("trash/{}/restore", b.daemon.get("trash")["trash"][0]["id"].as_str().unwrap()),
            Value::Null,
        )
        .json();
    agree(&[&a, &d], &json!([["mug", 8], ["orange ball", 8], ["tea box", 8]]));
    assert_eq!(a.daemon.get("fleet")["clashes"], json!([]));
}

#[test]
#[ignore = "needs nats-server"]
fn changes_on_both_sides_of_a_cut_are_all_kept_and_the_clashes_shown() {
    let server = Server::new(&[]);
    let line = Line::to(&server);
    let [a, b, c] = [("a", server.port), ("b", server.port), ("c", line.port)]
        .map(|(name, port)| Station::new(name, port));
    a.teach("mug", "blue-mug", 0..4);
    a.teach("ball", "orange-ball", 0..4);
    agree(&[&a, &b, &c], &json!([["ball", 4], ["mug", 4]]));

    line.cut();
    c.has("state", "offline");
    for (station, new_name, frames) in [(&a, "cup", 4..6), (&c, "beaker", 6..8)] {
        station.teach("mug", "blue-mug", frames.clone());
        station.bench.json(&["objects", "rename", "mug", new_name]);
        station.teach("box", "tea-box", frames);
    }
    b.bench.json(&["objects", "remove", "ball"]);
    c.teach("ball", "orange-ball", 4..5);
    assert!(names(&c.classify_desk()).contains(&"beaker"));
    agree(&[&a, &b], &json!([["box", 2], ["cup", 6]]));
    let second_box =
        format!("box ({})", &c.bench.json(&["objects", "show", "box"])[0]["id"].as_str().unwrap()[..4]);

    line.mend();
    agree(&[&a, &b, &c], &json!([["ball", 5], ["box", 2], [second_box, 2], ["cup", 8]]));
    b.has("clashes", 3);
    let clashes = b.daemon.get("fleet")["clashes"].take();
    assert!(
        ["beaker", "removed on b", "Both are kept"].iter().all(|words| clashes.to_string().contains(words)),
        "{clashes}"
    );
    b.daemon.api("DELETE", &format!("fleet/clashes/{}", clashes[0]["object"].as_str().unwrap()), Value::Null);
    c.has("clashes", 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_bucket_that_is_emptied_or_holds_rubbish_is_mended_and_events_name_their_station() {
    let server = Server::new(&[]);
    let mut events = server.talk("SUB whatsit.events.> 1\r\n");
    let a = Station::of(configured("bench 1.>", server.port, ""), &["--source", &fixture("desk")]);
    assert!(events.next().unwrap().starts_with("MSG whatsit.events.bench_1__.appear "));
    assert_eq!(serde_json::from_str::<Value>(&events.next().unwrap()).unwrap()["station"], "bench 1.>");
    a.teach("mug", "blue-mug", 0..4);
    let id = a.daemon.get("objects")["objects"][0]["id"].as_str().unwrap().to_owned();
    for command in [
        format!("PUB $KV.whatsit.{id} 3\r\nbad\r\nPUB $KV.whatsit.junk 0\r\n\r\n"),
        "PUB $JS.API.STREAM.PURGE.KV_whatsit reply 0\r\n\r\n".into(),
    ] {
        agree(&[&Station::new("before", server.port), &a], &json!([["mug", 4]]));
        drop(server.talk(&command));
        agree(&[&Station::new("after", server.port), &a], &json!([["mug", 4]]));
    }
    assert!(a.daemon.log().contains("is left out"));
}

/// Makes the bucket's pack of an object what a station of another release would have written.
fn make_foreign_on_server(server: &Server, id: &str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = async_nats::connect(format!("127.0.0.1:{}", server.port)).await.unwrap();
        let bucket = async_nats::jetstream::new(client).get_key_value("whatsit").await.unwrap();
        let mut pack = Pack::from_bytes(&bucket.get(id).await.unwrap().unwrap()).unwrap();
        make_foreign(&mut pack);
        bucket.put(id, pack.to_bytes().into()).await.unwrap();
    });
}

#[test]
#[ignore = "needs nats-server"]
fn a_station_fetches_the_views_of_another_releases_pack_and_learns_it_again() {
    let server = Server::new(&[]);
    let old = Station::new("old", server.port);
    old.teach("blue mug", "blue-mug", 0..8);
    old.teach("tea box", "tea-box", 0..8);
    let library = json!([["blue mug", 8], ["tea box", 8]]);
    agree(&[&Station::new("witness", server.port), &old], &library);
    make_foreign_on_server(&server, old.daemon.get("objects")["objects"][0]["id"].as_str().unwrap());

    let new = Station::new("new", server.port);
    agree(&[&new, &old], &library);
    eventually("the mug was learned", || {
        (names(&new.classify_desk()) == ["?", "?", "blue mug", "tea box"]).then_some(())
    });
    let objects = new.daemon.get("objects")["objects"].take();
    assert_eq!([&objects[0]["views"], &objects[1]["views"]], [8, 0], "only what is needed is fetched");
    assert_eq!(new.classify_desk()["objects"], old.classify_desk()["objects"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_keeps_to_what_the_station_asks_of_names() {
    let server = Server::new(&[]);
    let small = Station::new("small", server.port);
    small.teach("Müsli 碗", "blue-mug", 0..8);
    small.teach("tea box", "tea-box", 0..8);
    let _worker = Worker::new(server.port, "");
    small.daemon.api("PUT", "naming", json!({"min_confidence": 0, "among": ["Müsli 碗"]})).json();
    small.has("answered_by", "workers");
    let replies = server.talk("SUB _INBOX.> 1\r\n");
    assert_eq!(names(&small.classify_desk()), ["Müsli 碗"; 4]);
    for reply in replies.filter(|line| line.starts_with("{\"identity\"")).take(4) {
        let identity = &serde_json::from_str::<Value>(&reply).unwrap()["identity"];
        assert!(identity["name"] == "Müsli 碗" && !reply.contains("tea box"), "{reply}");
    }
}

struct Worker(Child, #[expect(dead_code, reason = "it holds the folder")] Bench);

impl Worker {
    fn new(port: u16, more: &str) -> Self {
        let bench = configured("big", port, more);
        Self(bench.command(&["worker"]).stderr(Stdio::null()).spawn().unwrap(), bench)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
#[ignore = "needs nats-server and the model"]
fn a_worker_with_the_model_answers_until_it_is_killed_in_mid_request() {
    let server = Server::new(&[]);
    let small = Station::of(configured("small", server.port, ""), &["--source", &fixture("desk")]);
    small.teach("blue mug", "blue-mug", 0..8);
    let own = small.classify_desk()["objects"].take();
    small.has("answered_by", "station");

    let model = format!("[model]\nfolder = {:?}", crate::bench::installed_model());
    let worker = Worker::new(server.port, &model);
    let with_model = Bench::new();
    with_model.configure(&model);
    let flags = ["--data", small.bench.data().to_str().unwrap(), "classify", &fixture("desk/rgb/0.png")]
        .map(String::from);
    let best = with_model.json(&flags.each_ref().map(String::as_str))[0]["objects"].take();
    assert_ne!(own, best);
    eventually("the worker's answer was the model's", || {
        (small.classify_desk()["objects"] == best).then_some(())
    });
    small.has("answered_by", "workers");
    small.daemon.sees(&["?", "?", "?", "blue mug"]);

    // Stopped, it holds whatever it is sent until it dies.
    let mut requests = server.talk("SUB whatsit.classify 1\r\n");
    kill_process(Pid::from_child(&worker.0), Signal::STOP).unwrap();
    std::thread::scope(|scope| {
        let answer = scope.spawn(|| small.classify_desk()["objects"].take());
        assert!(requests.any(|line| line.contains("rgb.png")));
        drop(worker);
        assert_eq!(answer.join().unwrap(), own);
    });
    small.has("answered_by", "station");
    small.daemon.sees(&["?", "?", "?", "blue mug"]);
    let _next = Worker::new(server.port, "");
    small.has("answered_by", "workers");
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn credentials_and_tls_are_used_and_never_shown() {
    let keys = tempfile::tempdir().unwrap();
    let [key, cert] = ["key.pem", "cert.pem"].map(|name| keys.path().join(name).to_str().unwrap().to_owned());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        std::process::Command::new("openssl")
            .args(request.split(' '))
            .args(["-keyout", &key, "-out", &cert])
            .output()
            .unwrap()
            .status
            .success()
    );
    let server = Server::new(&[
        "--user",
        "bench",
        "--pass",
        "right-secret",
        "--tls",
        "--tlscert",
        &cert,
        "--tlskey",
        &key,
    ]);
    for (password, state) in [("right-secret", "connected"), ("wrong-secret", "offline")] {
        let bench = Bench::new();
        bench.configure(&format!(
            "[fleet]\nurl = 'tls://bench:{password}@127.0.0.1:{}'\ntls_ca = {cert:?}",
            server.port
        ));
        let mut command = bench.command(&["serve", "--source", "push"]);
        command.env("RUST_LOG", "trace");
        let station = Station { daemon: Daemon::start(command, bench.path("log")), bench };
        station.has("state", state);
        let status = station.daemon.get("status").to_string();
        assert!(
            !(station.daemon.log() + &status).contains("-secret")
                && status.contains("authoriz") == (state == "offline"),
            "{status}"
        );
    }
    let bench = Bench::new();
    bench.fails(&["worker"], 2, &["[fleet]"]);
    bench.configure("[fleet]\npassword = unquoted-secret");
    assert!(!bench.fails(&["worker"], 1, &["line 2"]).stderr.contains("-secret"));
}
