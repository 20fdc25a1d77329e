//! Results on stdout; progress, warnings and errors on stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use comfy_table::{Row, Table, presets};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use crate::progress::Progress;

pub(super) struct Output {
    pub is_json: bool,
    bar: ProgressBar,
    failures: AtomicUsize,
    is_interrupted: Arc<AtomicBool>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let style = ProgressStyle::with_template("{msg:20} {wide_bar} {percent:>3}% {eta:>4}")
            .expect("the template is valid");
        Self {
            is_json,
            bar: ProgressBar::hidden().with_style(style),
            failures: AtomicUsize::new(0),
            is_interrupted: Arc::default(),
        }
    }

    pub fn line(&self, text: impl Display) -> io::Result<()> {
        self.bar.suspend(|| writeln!(io::stdout(), "{text}"))
    }

    pub fn json(&self, value: &impl Serialize) -> io::Result<()> {
        self.line(serde_json::to_string(value)?)
    }

    /// `value` with `--json`, and otherwise `text`.
    pub fn either(&self, value: &impl Serialize, text: impl Display) -> io::Result<()> {
        if self.is_json { self.json(value) } else { self.line(text) }
    }

    /// Says something on stderr that is no warning.
    pub fn note(&self, text: impl Display) {
        self.bar.suspend(|| to_stderr(text));
    }

    /// Sets the progress bar.
    pub fn show(&self, done: usize, steps: usize) {
        self.bar.set_length(steps as u64);
        self.bar.set_position(done as u64);
    }

    pub fn warn(&self, text: impl Display) {
        self.note(format_args!("warning: {text}"));
    }

    /// Reports an input that could not be used. The command goes on with the others, and fails in the end.
    pub fn report(&self, error: impl Display) {
        self.failures.fetch_add(1, Ordering::Relaxed);
        self.note(format_args!("error: {error}"));
    }

    /// The value, or else [`Self::report`].
    pub fn or_report<T>(&self, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|error| self.report(error)).ok()
    }

    /// From now on Ctrl-C and the like only cancel the work, so that it can stop a motor or finish its files.
    pub fn catch_signals(&self) -> io::Result<()> {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        [SIGINT, SIGTERM]
            .into_iter()
            .chain((!crate::hangup::is_ignored()).then_some(SIGHUP))
            .try_for_each(|signal| signal_hook::flag::register(signal, self.is_interrupted.clone()).map(drop))
    }

    pub fn end_stage(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    pub fn finish(&self) -> anyhow::Result<()> {
        match self.failures.load(Ordering::Relaxed) {
            0 => Ok(()),
            count => anyhow::bail!("{} could not be used", counted(count, "input")),
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.end_stage();
    }
}

impl Progress for Output {
    fn begin(&self, stage: &str, steps: usize) {
        self.end_stage();
        self.bar.reset();
        self.bar.set_length(steps as u64);
        self.bar.set_message(stage.to_owned());
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
    }

    fn is_cancelled(&self) -> bool {
        self.is_interrupted.load(Ordering::SeqCst)
    }

    fn advance(&self, steps: usize) {
        self.bar.inc(steps as u64);
    }
}

/// `eprintln!` panics once the terminal or the pipe has closed, which would cut the work short.
pub(super) fn to_stderr(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table_of(header, rows)
}

/// [`table`], for columns whose number is not known beforehand.
pub(super) fn table_of(header: impl Into<Row>, rows: impl IntoIterator<Item: Into<Row>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// A table's cell for what may be unknown.
pub(super) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
