use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::bench::{Bench, Outcome, eventually, fixture, installed_model, names};

fn fetch_command(bench: &Bench, hub: &TcpListener) -> Command {
    let mut command = bench.command(&["model", "fetch"]);
    command.env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap())).env("NO_PROXY", "127.0.0.1");
    command
}

/// The lines of its head.
fn read_request(stream: &TcpStream) -> Vec<String> {
    BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect()
}

/// Runs `model fetch` against a hub that answers one request. Returns the request's first line too.
fn fetch_from(bench: &Bench, status: &'static str, body: Vec<u8>) -> (Outcome, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut fetch = fetch_command(bench, &listener);
    let hub = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let request = read_request(&stream);
        write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len())
            .and_then(|()| stream.write_all(&body))
            .unwrap();
        request[0].clone()
    });
    (fetch.output().unwrap().into(), hub.join().unwrap())
}

#[test]
fn a_failed_or_wrong_download_installs_nothing() {
    let bench = Bench::new();
    let (outcome, request) = fetch_from(&bench, "404 Not Found", Vec::new());
    assert_eq!(request, "GET /facebook/dinov2-small/resolve/main/model.safetensors HTTP/1.1");
    assert!(outcome.code == Some(1) && outcome.stderr.contains("404"), "{}", outcome.stderr);
    let (outcome, _) = fetch_from(&bench, "200 OK", b"<html>sign in to the wifi</html>".to_vec());
    assert!(outcome.code == Some(1) && outcome.stderr.contains("checksum"), "{}", outcome.stderr);
    bench.fails(&["model", "fetch", "."], 1, &["model.safetensors", "No such file"]);
    assert_eq!(bench.path(".cache/whatsit/dinov2-small").read_dir().unwrap().count(), 0);
}

#[test]
fn a_download_that_is_killed_leaves_nothing_behind() {
    let (bench, hub) = (Bench::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut fetch = fetch_command(&bench, &hub).spawn().unwrap();
    let (mut stream, _) = hub.accept().unwrap();
    read_request(&stream);
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: 80000000\r\n\r\n").unwrap();
    // More than the sockets hold, so the download is under way.
    stream.write_all(&vec![0; 40_000_000]).unwrap();
    fetch.kill().and_then(|()| fetch.wait()).unwrap();
    assert_eq!(bench.path(".cache/whatsit/dinov2-small").read_dir().unwrap().count(), 0);
}

#[test]
fn a_damaged_model_is_reported_and_can_be_done_without() {
    let bench = Bench::taught();
    std::fs::create_dir_all(bench.path(".cache/whatsit/dinov2-small")).unwrap();
    std::fs::write(bench.path(".cache/whatsit/dinov2-small/model.safetensors"), "torn").unwrap();
    bench.fails(&["classify", &fixture("desk")], 1, &["damaged", "whatsit model fetch"]);
    assert!(names(&bench.json(&["classify", &fixture("desk"), "--no-model"])[0]).contains(&"tea box"));
}

#[test]
#[ignore = "needs the model"]
fn a_running_daemon_takes_up_the_model_and_relearns_its_views() {
    let bench = Bench::taught();
    let score = |flags: &[&str]| {
        bench.json(&[&["classify", &fixture("desk/rgb/0.png")], flags].concat())[0]["objects"][0]["candidates"][0]["score"].clone()
    };
    let before = score(&[]);
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk")]);
    bench.json(&["model", "fetch", installed_model().to_str().unwrap()]);
    eventually("the model was in use", || (daemon.get("status")["model"]["state"] == "in_use").then_some(()));
    daemon.sees(&["?", "blue mug", "orange ball", "tea box"]);
    assert_ne!(score(&[]), before);
    assert_eq!(score(&["--no-model"]), before);
}
