//! Kills, full and read-only disks, damage, rivals and bad clients, against the built program.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use whatsit::library::Store;

use crate::bench::{Bench, copy_folder, eventually, fixture, names};

fn listed(bench: &Bench, data: &str) -> BTreeSet<String> {
    let objects = bench.json(&["--data", data, "objects", "list"]).remove(0);
    objects.as_array().unwrap().iter().map(|object| object["name"].as_str().unwrap().into()).collect()
}

/// Makes changes of every kind, and knows what they must have left.
struct Changer {
    bench: Bench,
    data: String,
    /// Those whose last change was acknowledged, and whether they are there after it.
    certain: std::collections::BTreeMap<String, bool>,
}

impl Changer {
    fn new(data: Option<String>) -> Self {
        let bench = Bench::new();
        bench.json(&["--data", "home", "teach", &fixture("orange-ball/rgb/0.png"), "--name", "ball"]);
        Self {
            data: data.unwrap_or_else(|| bench.data().to_str().unwrap().into()),
            bench,
            certain: Default::default(),
        }
    }

    /// Runs the change of this round. `end` waits for the command, and says whether it was acknowledged.
    fn change(&mut self, round: usize, end: impl FnOnce(&mut std::process::Child) -> bool) -> bool {
        let (new, recording, frame) = (
            format!("thing {round}"),
            fixture("tea-box"),
            fixture(&format!("blue-mug/rgb/{}.png", round % 12)),
        );
        let old = self.certain.iter().find(|(_, is_there)| **is_there).map(|(name, _)| name.clone());
        let (arguments, gone, made): (Vec<&str>, _, _) = match (round % 5, &old) {
            (1, _) => (vec!["capture", &new, "--source", &recording, "--views", "2"], None, Some(&new)),
            (2, Some(old)) => (vec!["objects", "rename", old, &new], Some(old), Some(&new)),
            (3, _) => {
                let mut pack = Store::open(self.bench.path("home"))
                    .and_then(|home| home.pack(&*home.find("ball")?, &[], true))
                    .unwrap();
                (pack.header.id, pack.header.name) = (uuid::Uuid::new_v4(), new.parse().unwrap());
                fs::write(self.bench.path("pack.safetensors"), pack.to_bytes()).unwrap();
                (vec!["objects", "import", "pack.safetensors"], None, Some(&new))
            }
            (4, Some(old)) => (vec!["objects", "remove", old], Some(old), None),
            _ => (vec!["teach", &frame, "--name", &new], None, Some(&new)),
        };
        let mut command = self.bench.command(&[&["--data", &self.data], &arguments[..]].concat());
        let is_acknowledged = end(&mut command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        for (name, is_there) in [(gone, false), (made, true)]
            .into_iter()
            .filter_map(|(name, is_there)| Some((name?.clone(), is_there)))
        {
            self.certain.remove(&name);
            self.certain.extend(is_acknowledged.then_some((name, is_there)));
        }
        if let (Some(gone), Some(made), false) = (gone, made, is_acknowledged) {
            let names = listed(&self.bench, &self.data);
            assert!(names.contains(gone) != names.contains(made), "a rename was left half done");
        }
        is_acknowledged
    }

    #[track_caller]
    fn assert_whole(&self) {
        assert_eq!(self.bench.json(&["--data", &self.data, "check"])[0]["faults"], json!([]));
        let names = listed(&self.bench, &self.data);
        assert!(
            self.certain.iter().all(|(name, &is_there)| names.contains(name) == is_there),
            "{:?} and {names:?}",
            self.certain
        );
    }
}

#[test]
fn two_hundred_kills_lose_nothing_that_was_acknowledged() {
    let (mut changer, mut rng, mut usual) =
        (Changer::new(None), fastrand::Rng::with_seed(1), [Duration::ZERO; 5]);
    let (mut kills, mut round) = (0, 0);
    while kills < 200 {
        let is_acknowledged = changer.change(round, |child| {
            let start = Instant::now();
            // Now and then each kind runs to its end, which says how long it takes.
            if round % 50 >= 5 {
                std::thread::sleep(usual[round % 5].mul_f32(1.1 * rng.f32()));
                child.kill().unwrap();
                return child.wait().unwrap().success();
            }
            assert!(
                child.wait().unwrap().success(),
                "{}",
                std::io::read_to_string(child.stderr.take().unwrap()).unwrap()
            );
            usual[round % 5] = start.elapsed();
            true
        });
        (kills, round) = (kills + usize::from(!is_acknowledged), round + 1);
    }
    changer.assert_whole();
    assert_eq!(changer.bench.run(&["classify", &fixture("desk")]).stderr, "");
}

#[test]
#[ignore = "needs unshare, and the right to mount in a namespace"]
fn a_full_disk_and_a_read_only_one_refuse_changes_and_lose_nothing() {
    let mount = tempfile::tempdir().unwrap();
    let script = "mount -t tmpfs -o size=1500k none \"$0\" && echo && while read options; do mount -o \"remount,$options\" \"$0\"; echo; done";
    let mut holder = Command::new("unshare")
        .args(["-rm", "sh", "-c", script])
        .arg(mount.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut replies = BufReader::new(holder.stdout.take().unwrap()).lines();
    replies.next().unwrap().unwrap();
    let mut changer =
        Changer::new(Some(format!("/proc/{}/root{}/data", holder.id(), mount.path().display())));
    let mut rounds = 0..;
    for (options, cause) in [("size=1500k", "No space left"), ("ro", "Read-only"), ("rw,size=40m", "")] {
        writeln!(holder.stdin.as_ref().unwrap(), "{options}").unwrap();
        replies.next().unwrap().unwrap();
        let end = |child: &mut std::process::Child| {
            let (said, code) = (
                std::io::read_to_string(child.stderr.take().unwrap()).unwrap(),
                child.wait().unwrap().code(),
            );
            assert!(code == Some(0) || (code == Some(1) && said.contains(cause)), "{said}");
            code == Some(0)
        };
        let refusals = rounds
            .by_ref()
            .take(if cause == "No space left" { 30 } else { 5 })
            .filter(|&round| !changer.change(round, end))
            .count();
        assert!(if cause.is_empty() { refusals == 0 } else { refusals >= 5 }, "{refusals} with {options}");
        changer.assert_whole();
        assert_eq!(changer.bench.run(&["--data", &changer.data, "classify", &fixture("desk")]).code, Some(0));
    }
    drop(holder.stdin.take());
    holder.wait().unwrap();
}

#[test]
fn check_names_damage_and_sets_a_damaged_view_aside() {
    let bench = Bench::taught();
    let store = Store::open(bench.data()).unwrap();
    let [mug, ball] = ["blue mug", "orange ball"].map(|name| store.find(name).unwrap());
    let view = store.object_folder(mug.id).join(format!("views/{}.rgb.png", mug.views[3]));
    fs::write(&view, "torn").unwrap();
    assert!(bench.fails(&["check"], 1, &["--repair"]).stdout.contains(view.to_str().unwrap()));
    assert_eq!(bench.json(&["check", "--repair"])[0]["views"], 35);
    assert_eq!(store.trash()[0].object.views, 1);
    fs::write(store.object_folder(ball.id).join("object.json"), "{").unwrap();
    assert!(bench.fails(&["check"], 1, &["faults"]).stdout.contains("object.json"));
    assert_eq!(
        names(&bench.json(&["classify", &fixture("desk/rgb/0.png")])[0]),
        ["?", "?", "blue mug", "tea box"]
    );
}

#[test]
fn a_data_folder_and_a_pack_of_format_1_open_whole() {
    let bench = Bench::new();
    copy_folder(fixture("format-1/data"), bench.data());
    let findings = &bench.json(&["check"])[0];
    assert_eq!(
        (&findings["objects"], &findings["views"], &findings["faults"]),
        (&json!(2), &json!(4), &json!([]))
    );
    assert_eq!(bench.json(&["objects", "import", &fixture("format-1/blue-mug.safetensors")])[0]["views"], 1);
    bench.configure("history.sightings_days = 40000\nhistory.review_days = 40000");
    let (store, daemon) = (Store::open(bench.data()).unwrap(), bench.daemon(&["serve", "--source", "push"]));
    assert_eq!(
        daemon
            .api(
                "GET",
                &format!("review/items/{}", daemon.get("review")["groups"][0]["items"][0]["id"]),
                Value::Null
            )
            .status,
        200
    );
    assert!(
        store.passes(store.find("orange ball").unwrap().id)[0]
            .shots
            .iter()
            .all(|shot| shot.camera_from_object.is_some())
    );
    assert!(daemon.get("trash")["total"] == 1 && daemon.get("sightings")["sightings"][0]["track"].is_u64());
    assert_eq!(names(&bench.json(&["classify", &fixture("blue-mug/rgb/0.png")])[0]), ["blue mug"]);
    // It has no views. A build that cannot use its dictionaries has to keep it and say so.
    let bare = &bench.json(&["objects", "show", "tea box"])[0];
    let is_named = names(&bench.json(&["classify", &fixture("tea-box/rgb/0.png")])[0]) == ["tea box"];
    assert!(bare["views_elsewhere"] == 1 && bare["needs_views"] != is_named);
}

#[test]
fn two_commands_and_a_daemon_at_once_lose_nothing_and_like_names_stay_apart() {
    let bench = Bench::new();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let track = daemon.sees(&["?"; 4])["objects"][0]["track"].take();
    let teach = |frames: std::ops::Range<usize>, name: &str| {
        frames.for_each(|frame| {
            _ = bench.json(&["teach", &fixture(&format!("blue-mug/rgb/{frame}.png")), "--name", name])
        })
    };
    let added: u64 = std::thread::scope(|scope| {
        scope.spawn(|| teach(0..6, "Caf\u{e9}"));
        scope.spawn(|| teach(6..12, "Cafe\u{301}"));
        (0..3)
            .map(|_| {
                daemon.api("POST", &format!("tracks/{track}/teach"), json!({"name": "Café"})).json()["added"]
                    .as_u64()
                    .unwrap()
            })
            .sum()
    });
    teach(0..1, "CAFÉ");
    let rows: Value = daemon.get("objects")["objects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|object| json!([object["name"], object["views"]]))
        .collect();
    assert_eq!(rows, json!([["CAFÉ", 1], ["Café", 12 + added]]));
    bench.json(&["objects", "export", "--out", "packs"]);
    let folded: BTreeSet<_> = bench
        .path("packs")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().file_name().to_ascii_lowercase())
        .collect();
    assert!(folded.len() == 2 && bench.json(&["check"])[0]["faults"] == json!([]));
}

#[test]
fn clients_that_never_read_or_never_finish_hold_up_nobody_and_are_bounded() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    let client = |request: &str| {
        let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let get = |route: &str| client(&format!("GET /api/v1/{route} HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    let upload =
        "POST /api/v1/objects/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\nhalf";
    let mut clients: Vec<TcpStream> = (0..128).flat_map(|_| [get("stream"), get("events")]).collect();
    clients.extend((0..70).flat_map(|_| [client("GET /api/v1/sta"), client(upload)]));
    eventually("the streams were used up", || (daemon.peek("/api/v1/events").status == 503).then_some(()));
    eventually("the queue of uploads was full", || {
        let mut status = [0; 12];
        let mut next = client(upload);
        next.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
        let is_refused = next.read_exact(&mut status).is_ok() && status.ends_with(b"503");
        clients.push(next);
        is_refused.then_some(())
    });
    daemon.sees(&["?", "blue mug", "orange ball", "tea box"]);
    daemon
        .api("PATCH", "objects/00000000-0000-0000-0000-000000000000", json!({"name": "x".repeat(70_000)}))
        .is_problem(413, "64 kB");
    drop(clients);
    eventually("there was room again", || (daemon.peek("/api/v1/events").status == 200).then_some(()));
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_panic_in_any_of_its_threads_ends_the_daemon_with_an_error() {
    for thread in ["camera", "perceive", "model", "library", "history", "turntable"] {
        let bench = Bench::new();
        let mut serve = bench.command(&["serve", "--turntable", "sim", "--listen", "127.0.0.1:0"]);
        let mut child = serve
            .env("WHATSIT_PANIC_IN", thread)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let status = eventually("the daemon ended", || child.try_wait().unwrap());
        let log = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
        assert_eq!(status.code(), Some(1), "{thread}: {log}");
        assert!(log.contains("names this thread") && log.contains("a thread of the daemon failed"), "{log}");
    }
}
