//! A fresh home for the built program, and a client for its daemon.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use whatsit::frame::LabelImage;

/// What a taught bench sees in the `desk` fixture.
pub const DESK: [&str; 4] = ["?", "blue mug", "orange ball", "tea box"];

pub fn fixture(name: &str) -> String {
    format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn first_frame(recording: &str) -> whatsit::frame::Frame {
    whatsit::formats::scan_frames(fixture(recording).as_ref()).unwrap()[0].load().unwrap()
}

pub fn dataset(name: &str) -> String {
    format!(
        "{}/{name}",
        std::env::var("WHATSIT_DATASETS").expect("WHATSIT_DATASETS names the folder of the datasets")
    )
}

pub fn installed_model() -> PathBuf {
    let settings = whatsit::model::Settings::default();
    assert!(settings.is_installed(), "run `whatsit model fetch`");
    settings.folder
}

pub fn copy_folder(from: impl AsRef<Path>, to: impl AsRef<Path>) {
    for entry in walkdir::WalkDir::new(&from).into_iter().map(Result::unwrap) {
        let target = to.as_ref().join(entry.path().strip_prefix(&from).unwrap());
        if entry.file_type().is_dir() {
            std::fs::create_dir_all(target).unwrap();
        } else {
            std::fs::write(target, std::fs::read(entry.path()).unwrap()).unwrap();
        }
    }
}

/// Asks until `probe` has an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    while Instant::now() < deadline {
        if let Some(answer) = probe() {
            return answer;
        }
        std::thread::sleep(Duration::from_millis(30));
    }
    panic!("it never happened that {what}");
}

/// The names in an answer or a scene, sorted, with `?` for each object that has none.
pub fn names(answer: &Value) -> Vec<&str> {
    let objects = answer["objects"].as_array().unwrap_or_else(|| panic!("no objects in {answer}"));
    let mut names: Vec<&str> = objects.iter().map(|object| object["name"].as_str().unwrap_or("?")).collect();
    names.sort_unstable();
    names
}

/// For each true object in view, the F-measure of the found one that fits it best, and their common pixels.
/// No found object serves twice.
pub fn match_labels(truth: &LabelImage, found: &LabelImage) -> Vec<(f64, usize)> {
    let mut counts = std::collections::BTreeMap::<(u16, u16), usize>::new();
    truth
        .pixels()
        .iter()
        .zip(found.pixels())
        .filter(|&(&a, &b)| a + b > 0)
        .for_each(|(&a, &b)| *counts.entry((a, b)).or_default() += 1);
    let area = |is_it: &dyn Fn(&(u16, u16)) -> bool| {
        counts.iter().filter(|(pair, _)| is_it(pair)).map(|(_, count)| count).sum::<usize>()
    };
    let measure = |(&(a, b), &shared): (&(u16, u16), &usize)| {
        (2.0 * shared as f64 / (area(&|pair| pair.0 == a) + area(&|pair| pair.1 == b)) as f64, shared, a, b)
    };
    let mut pairs: Vec<_> = counts.iter().filter(|((a, b), _)| *a > 0 && *b > 0).map(measure).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut best: std::collections::BTreeMap<u16, (f64, usize)> =
        counts.keys().filter(|pair| pair.0 > 0).map(|pair| (pair.0, (0.0, 0))).collect();
    let mut taken = Vec::new();
    for (f, shared, a, b) in pairs {
        if best[&a].1 == 0 && !taken.contains(&b) {
            best.insert(a, (f, shared));
            taken.push(b);
        }
    }
    best.into_values().collect()
}

/// A home folder with no library, no model and an empty config.
pub struct Bench(tempfile::TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Bench {
    pub fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.configure("");
        bench
    }

    /// Knows the three objects of the fixtures.
    pub fn taught() -> Self {
        let bench = Self::new();
        for (name, category) in [("blue mug", "mug"), ("tea box", "box"), ("orange ball", "ball")] {
            bench.json(&["teach", &fixture(&name.replace(' ', "-")), "--name", name, "--category", category]);
        }
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn data(&self) -> PathBuf {
        self.path(".local/share/whatsit")
    }

    pub fn configure(&self, text: &str) {
        std::fs::create_dir_all(self.path(".config/whatsit")).unwrap();
        std::fs::write(self.path(".config/whatsit/whatsit.toml"), text).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.start(env!("CARGO_BIN_EXE_whatsit"), arguments)
    }

    /// A line for the shell, in which `$0` is the program.
    pub fn shell(&self, line: &str) -> Command {
        self.start("sh", &["-c", line, env!("CARGO_BIN_EXE_whatsit")])
    }

    fn start(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.path()).env("HOME", self.0.path()).stdin(Stdio::null());
        ["XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "RUST_LOG", "WHATSIT_TOKEN"]
            .iter()
            .for_each(|name| _ = command.env_remove(name));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    /// The lines that a successful command prints with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Vec<Value> {
        let outcome = self.run(&[&["--json"], arguments].concat());
        assert_eq!(outcome.code, Some(0), "{arguments:?}: {}", outcome.stderr);
        outcome.lines()
    }

    /// The command exits with `code`, and says all of `words` without a panic.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str], code: i32, words: &[&str]) -> Outcome {
        let outcome = self.run(arguments);
        assert_eq!(outcome.code, Some(code), "{arguments:?}: {}", outcome.stderr);
        assert!(
            words.iter().all(|word| outcome.stderr.contains(word)) && !outcome.stderr.contains("panicked"),
            "{words:?} in {}",
            outcome.stderr
        );
        outcome
    }

    /// Starts `serve` or `demo` on a free port.
    pub fn daemon(&self, arguments: &[&str]) -> Daemon {
        Daemon::start(self.command(arguments), self.path("daemon.log"))
    }
}

pub struct Daemon {
    pub child: Child,
    pub url: String,
    log: PathBuf,
    agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub content_type: String,
    headers: ureq::http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// Reads at most `most` bytes of the body.
    fn of(response: ureq::http::Response<ureq::Body>, most: u64) -> Self {
        let (head, content) = response.into_parts();
        let mut reply = Self {
            status: head.status.as_u16(),
            content_type: String::new(),
            headers: head.headers,
            body: Vec::new(),
        };
        content.into_reader().take(most).read_to_end(&mut reply.body).unwrap();
        Self { content_type: reply.header("content-type"), ..reply }
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> String {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap()).into()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    /// It is a problem document with this status, and says `words`.
    #[track_caller]
    pub fn is_problem(&self, status: u16, words: &str) {
        assert_eq!(
            (self.status, self.content_type.as_str()),
            (status, "application/problem+json"),
            "{}",
            self.text()
        );
        let problem: Value = serde_json::from_slice(&self.body).unwrap();
        assert!(
            problem["status"] == status && problem["detail"].as_str().unwrap().contains(words),
            "{words:?} in {problem}"
        );
    }
}

impl Daemon {
    pub fn start(mut command: Command, log: PathBuf) -> Self {
        command
            .args(["--json", "--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(90)));
        let mut daemon = Self { child, url: String::new(), log, agent: config.build().new_agent() };
        let greeting: Value =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("it did not start: {}", daemon.log()));
        daemon.url = greeting["url"].as_str().unwrap().into();
        daemon
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    fn open(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> ureq::http::Response<ureq::Body> {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = if body.is_empty() {
            self.agent.run(request.body(()).unwrap())
        } else {
            self.agent.run(request.body(body).unwrap())
        };
        response.unwrap_or_else(|error| panic!("{method} {path}: {error}\n{}", self.log()))
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        Reply::of(self.open(method, path, headers, body), u64::MAX)
    }

    /// The first bytes of a stream.
    pub fn peek(&self, path: &str) -> Reply {
        Reply::of(self.open("GET", path, &[], &[]), 8)
    }

    /// A request below `/api/v1`, with no body if `body` is null.
    pub fn api(&self, method: &str, route: &str, body: Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(
            method,
            &format!("/api/v1/{route}"),
            &[("content-type", "application/json")],
            body.as_bytes(),
        )
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        self.api("GET", route, Value::Null).json()
    }

    pub fn upload(&self, route: &str, parts: &[(&str, &[u8])]) -> Reply {
        let mut body = Vec::new();
        for (name, content) in parts {
            body.extend(
                format!("--boundary\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n").bytes(),
            );
            body.extend(content.iter().chain(b"\r\n"));
        }
        body.extend(b"--boundary--\r\n");
        self.send(
            "POST",
            &format!("/api/v1/{route}"),
            &[("content-type", "multipart/form-data; boundary=boundary")],
            &body,
        )
    }

    /// The data of each server-sent event.
    pub fn events(&self, headers: &[(&str, &str)]) -> impl Iterator<Item = Value> + use<> {
        let lines =
            BufReader::new(self.open("GET", "/api/v1/events", headers, &[]).into_body().into_reader())
                .lines();
        lines.map_while(Result::ok).filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
    }

    /// Waits for a settled scene with just these names, and returns it.
    #[track_caller]
    pub fn sees(&self, expected: &[&str]) -> Value {
        eventually(&format!("the daemon saw {expected:?}"), || {
            Some(self.get("scene?after=now")).filter(|scene| names(scene) == expected)
        })
    }

    /// Sends SIGTERM and returns the exit code.
    pub fn terminate(&mut self) -> Option<i32> {
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        eventually("the daemon ended", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
