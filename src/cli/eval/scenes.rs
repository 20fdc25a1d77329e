//! `whatsit eval --protocol scenes`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use clap::Args;

use super::{make_folder, print_tables};
use crate::cli::naming::NamingFlags;
use crate::cli::output::{Output, counted};
use crate::cli::{Context, Usage};
use crate::eval::scenes::{Figures, Half, Role, SceneSet, read_lessons, write_report};
use crate::methods::Method;
use crate::name::Name;
use crate::recognise::{Naming, Recogniser};
use crate::segment::Segmenter;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Scenes")]
pub(super) struct SceneFlags {
    /// Labelled scenes or views to teach [default: the set's folder `teach`]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    teach: Vec<PathBuf>,
    /// Leave these objects of the set untaught, and count how often they are named
    #[arg(long, value_name = "NAME", num_args = 1..)]
    untaught: Vec<Name>,
    /// Teach every other object by name, and leave the rest untaught
    #[arg(long, value_name = "HALF", num_args = 0..=1, default_missing_value = "odd", ignore_case = true, conflicts_with = "untaught")]
    half_taught: Option<Half>,
    /// A JSON object from the set's names to those that the objects are taught under
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    #[command(flatten)]
    naming: NamingFlags,
}

impl SceneFlags {
    fn open(&self, root: &Path) -> anyhow::Result<SceneSet> {
        let mut set = SceneSet::open(root)?;
        if let Some(path) = &self.names {
            set.read_taught_names(path)?;
        }
        set.leave_untaught(&self.half_taught.map_or(self.untaught.clone(), |half| set.other_half(half)))?;
        Ok(set)
    }

    fn teach(&self, set: &SceneSet, method: Arc<dyn Method>, output: &Output) -> anyhow::Result<Recogniser> {
        let own = [set.root.join("teach")];
        if self.teach.is_empty() && !own[0].exists() {
            anyhow::bail!(Usage(format!("there is no {}; --teach names what to teach", own[0].display())));
        }
        let mut lessons = read_lessons(if self.teach.is_empty() { &own } else { &self.teach }, output)?;
        lessons.retain(|lesson| !set.is_untaught(&lesson.name));
        Recogniser::learn(method, &lessons, output).context("cancelled")
    }
}

pub(super) fn run(
    Context { config, output }: &Context,
    root: &Path,
    flags: &SceneFlags,
    method: Arc<dyn Method>,
    report: Option<&Path>,
) -> anyhow::Result<()> {
    let set = flags.open(root)?;
    report.map(make_folder).transpose()?;
    let recogniser = flags.teach(&set, method, output)?;
    warn_of_absent(&set, &recogniser, output);
    // The config's `among` speaks of the user's library, which takes no part here.
    let naming = flags.naming.over(Naming { among: Vec::new(), ..config.naming() });
    naming.check(&**recogniser.method(), recogniser.labels()).map_err(Usage::from)?;
    let recogniser = recogniser.narrowed(&naming);
    let frames = set.judge(&Segmenter::new(config.segment.clone()), &recogniser, report, output)?;
    output.end_stage();

    let figures = Figures::of(&set, &frames);
    let summary = format!(
        "{}, answered by {} from {}.",
        counted(frames.len(), "frame"),
        recogniser.method().variant(),
        counted(recogniser.labels().len(), "taught object")
    );
    // A reader that stops early must not cost the files, nor a full disk the figures.
    let printed = if output.is_json {
        output.json(&figures)
    } else {
        output.line(&summary).and_then(|()| print_tables(figures.tables(), output))
    };
    if let Some(folder) = report {
        write_report(folder, &set, &frames, &summary)?;
        tracing::info!("the report is {}", folder.join("index.html").display());
    }
    Ok(printed?)
}

/// An object that counts as taught and was not can only be wrong.
fn warn_of_absent(set: &SceneSet, recogniser: &Recogniser, output: &Output) {
    let mut absent = set.shown();
    absent.retain(|object| {
        object.role == Role::Taught
            && recogniser.labels().iter().all(|label| label.name != *object.taught_name())
    });
    if let Some(first) = absent.first() {
        output.warn(format_args!(
            "nothing was taught of {} of the set, such as {:?}, which counts against the figures; \
             see --untaught and --names",
            counted(absent.len(), "object"),
            first.taught_name().as_str()
        ));
    }
}
