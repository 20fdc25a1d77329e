//! A new station takes in a shared library, and a change spreads. It needs `nats-server`.

use std::time::Duration;

use crate::bench::{Bench, Daemon};
use crate::nats::Server;
use crate::{once_ms, stock, table};

fn wait_until(daemon: &Daemon, route: &str, is_there: impl Fn(&serde_json::Value) -> bool) {
    while !is_there(&daemon.get(route)) {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn figures(count: usize) -> Vec<(&'static str, f64)> {
    let (server, old, new, data) = (Server::new(&[]), Bench::new(), Bench::new(), stock::library(count));
    [&old, &new]
        .iter()
        .for_each(|bench| bench.configure(&format!("fleet.url = '127.0.0.1:{}'", server.port)));
    stock::record(&old, "one", [stock::table(1, 0.0)]);
    old.json(&["--data", &data, "classify", "one"]);
    let first = old.daemon(&["--data", &data, "serve", "--source", "push"]);
    let filling = once_ms(|| {
        wait_until(&first, "status", |status| {
            status["fleet"]["state"] == "connected" && status["fleet"]["pending"] == 0
        })
    });
    // Its views would otherwise still be on their way.
    drop(first);
    let second = new.daemon(&["serve", "--source", "push"]);
    let intake = once_ms(|| wait_until(&second, "status", |status| status["library"]["objects"] == count));
    wait_until(&second, "status", |status| status["library"]["state"] == "ready");

    let first = old.daemon(&["--data", &data, "serve", "--source", "push"]);
    wait_until(&first, "status", |status| {
        status["fleet"]["state"] == "connected" && status["library"]["state"] == "ready"
    });
    let spreading = std::thread::scope(|scope| {
        scope.spawn(|| old.json(&["--data", &data, "teach", "one", "--name", "new"]));
        once_ms(|| wait_until(&second, "status", |status| status["library"]["objects"] == count + 1))
    });
    drop(first);
    old.json(&["--data", &data, "objects", "remove", "new"]);
    std::fs::remove_dir_all(format!("{data}/trash")).unwrap();
    ["", "-wal", "-shm"]
        .iter()
        .for_each(|suffix| _ = std::fs::remove_file(format!("{data}/fleet.sqlite{suffix}")));
    vec![
        ("Filling an empty server", filling),
        ("A new station, until it recognises all", intake),
        ("From the start of `teach`, until another station recognises it", spreading),
    ]
}

pub fn run() {
    table(&["A fleet, by objects; ms", "1,000", "10,000"], &[1000, 10_000].map(figures));
}
