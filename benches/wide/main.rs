//! Times every feature through the command line, HTTP and the library, at the usual size and at ten times that.
//!
//!     cargo bench --bench wide [frames] [library] [files] [live] [fleet] [soak]
//!
//! Without a word it runs all but `soak`, and then `frames` again with AVX2 alone and on one thread. Everything is
//! simulated, from objects and seeds that no test and no constant uses. Libraries are kept under `target/tmp`.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

#[path = "../../tests/suite/bench.rs"]
#[expect(dead_code, reason = "it serves the tests too")]
mod bench;
mod files;
mod fleet;
mod frames;
mod library;
mod live;
#[path = "../../tests/suite/nats.rs"]
#[expect(dead_code, reason = "it serves the tests too")]
mod nats;
mod stock;

use std::time::{Duration, Instant};

/// The median of as many runs as fit in a second.
fn ms<T>(mut work: impl FnMut() -> T) -> f64 {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || (start.elapsed() < Duration::from_secs(1) && times.len() < 25) {
        times.push(once_ms(&mut work));
    }
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn once_ms<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed().as_secs_f64() * 1000.0
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

fn row(label: &str, figures: impl IntoIterator<Item = f64>) {
    let cell = |figure: f64| {
        if figure.is_nan() { " |".into() } else { format!(" {figure:.*} |", usize::from(figure < 100.0)) }
    };
    println!("| {label} |{}", figures.into_iter().map(cell).collect::<String>());
}

fn table(columns: &[&str], figures: &[Vec<(&str, f64)>]) {
    heading(columns);
    figures[0]
        .iter()
        .enumerate()
        .for_each(|(index, (label, _))| row(label, figures.iter().map(|column| column[index].1)));
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("\n{} threads, {}", rayon::current_num_threads(), whatsit::simd::name());
    let parts: [(&str, fn()); 6] = [
        ("frames", frames::run),
        ("library", library::run),
        ("files", files::run),
        ("live", live::run),
        ("fleet", fleet::run),
        ("soak", live::soak),
    ];
    let is_wanted =
        |name: &str| words.iter().any(|word| word == name) || (words.is_empty() && name != "soak");
    parts.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, run)| run());
    let limits = [("WHATSIT_SIMD", "avx2"), ("RAYON_NUM_THREADS", "1")]
        .into_iter()
        .skip(usize::from(whatsit::simd::name() != "AVX-512"));
    for (variable, value) in limits.filter(|_| words.is_empty()) {
        assert!(
            std::process::Command::new(std::env::current_exe().unwrap())
                .arg("frames")
                .env(variable, value)
                .status()
                .unwrap()
                .success()
        );
    }
}
