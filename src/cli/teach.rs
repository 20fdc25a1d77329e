use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use super::inputs::{LensFlags, Loaded, load, scan_all};
use super::output::{Output, or_dash, table};
use super::{Context, MethodFlags, Usage};
use crate::capture::{Contenders, LeftOut, pick};
use crate::formats::Input;
use crate::formats::washington::Label;
use crate::frame::View;
use crate::library::{Library, Summary};
use crate::name::Name;
use crate::progress::Progress;
use crate::segment::Segmenter;

#[derive(Args)]
pub(super) struct Arguments {
    /// Files or folders of frames or views
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The object's name. Without it, a dataset's file names give names and categories
    #[arg(long)]
    name: Option<Name>,
    /// The object's category
    #[arg(long)]
    category: Option<Name>,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    lens: LensFlags,
}

/// What is to be taught as one object.
#[derive(Default)]
struct Lesson {
    category: Option<Name>,
    inputs: Vec<Input>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    object: Summary,
    added: usize,
    left_out: Vec<Omission>,
    /// The objects that it is hard to tell from.
    lookalikes: Vec<Name>,
}

#[derive(Serialize)]
struct Omission {
    source: String,
    reason: String,
}

pub(super) fn run(context: &Context, arguments: &Arguments) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    // Where a dataset has masks, they say what is meant, unless one name is given for several.
    let with_masks = |input: Input| match input {
        Input::Frame(files)
            if files.annotated.len() == 1 || (arguments.name.is_none() && !files.annotated.is_empty()) =>
        {
            files.annotated.into_iter().map(Input::View).collect()
        }
        input => vec![input],
    };
    let inputs: Vec<Input> =
        scan_all(&arguments.paths, &arguments.lens, output)?.into_iter().flat_map(with_masks).collect();
    let count = inputs.len();
    let lessons = group(inputs, arguments)?;
    // Without the background: were the object a part of it, only scraps of it would be taught.
    let segmenter = Segmenter::new(context.config.segment.clone());
    let method = context.recipe(&arguments.method).method()?;

    output.begin("Reading", count);
    let mut reports = Vec::new();
    for (name, Lesson { category, inputs }) in lessons {
        let (views, left_out) = views_of(&inputs, &segmenter, output);
        left_out.iter().for_each(|Omission { source, reason }| {
            output.warn(format_args!("{source} is left out: {reason}"))
        });
        if views.is_empty() {
            output.report(format_args!("there is no view of {:?} to teach", name.as_str()));
            continue;
        }
        if let Some(other) = store.find(name.as_str()).ok().filter(|other| other.name != name) {
            output.warn(format_args!(
                "{:?} is a new object, beside {:?}",
                name.as_str(),
                other.name.as_str()
            ));
        }
        let taught = store.teach(&name, category.as_ref(), &views)?;
        reports.push(Report {
            object: taught.object.summary(),
            added: taught.added,
            left_out,
            lookalikes: Vec::new(),
        });
    }
    if reports.is_empty() {
        return Ok(());
    }

    let library = Library::load(&store, method, output)?;
    output.begin("Comparing", reports.len());
    reports.par_iter_mut().for_each(|report| {
        report.lookalikes =
            library.lookalikes(&store, report.object.id).iter().map(|other| other.name.clone()).collect();
        output.advance(1);
    });
    output.end_stage();
    for report in &reports {
        for other in &report.lookalikes {
            output.warn(format_args!(
                "{:?} is hard to tell from {:?}",
                report.object.name.as_str(),
                other.as_str()
            ));
        }
    }
    if output.is_json {
        return Ok(reports.iter().try_for_each(|report| output.json(report))?);
    }
    let row = |Report { object, added, left_out, .. }: &Report| {
        [
            object.name.to_string(),
            or_dash(object.category.as_ref()),
            object.views.to_string(),
            added.to_string(),
            left_out.len().to_string(),
        ]
    };
    Ok(output.line(table(["NAME", "CATEGORY", "VIEWS", "ADDED", "LEFT OUT"], reports.iter().map(row)))?)
}

fn group(inputs: Vec<Input>, arguments: &Arguments) -> anyhow::Result<BTreeMap<Name, Lesson>> {
    let mut lessons = BTreeMap::<Name, Lesson>::new();
    for input in inputs {
        let label = match &input {
            Input::View(files) => files.label.clone(),
            Input::Frame(files) => {
                files.rgb.file_stem().and_then(|stem| Label::parse(&stem.to_string_lossy()))
            }
        };
        let (name, category) = match (&arguments.name, label) {
            (Some(name), _) => (name.clone(), None),
            (None, Some(label)) => {
                (label.instance.parse()?, label.category.as_deref().map(str::parse).transpose()?)
            }
            (None, None) => anyhow::bail!(Usage(format!(
                "{} does not say which object it shows; give --name",
                input.source().display()
            ))),
        };
        let lesson = lessons.entry(name).or_default();
        lesson.category = arguments.category.clone().or(category);
        lesson.inputs.push(input);
    }
    Ok(lessons)
}

/// The views among `inputs`, and those of the object that the frames among them are about.
fn views_of<'a>(inputs: &'a [Input], segmenter: &Segmenter, output: &Output) -> (Vec<View>, Vec<Omission>) {
    use rayon::iter::Either;
    let read = |input: &'a Input| {
        let read = load(input).map(|loaded| match loaded {
            Loaded::View(view) => {
                Either::Left((input, Some(view).filter(View::is_usable).ok_or(LeftOut::TooSmall)))
            }
            Loaded::Frame(frame) => {
                Either::Right((input, Contenders::of(&frame, &segmenter.clone().segment(&frame))))
            }
        });
        output.advance(1);
        output.or_report(read)
    };
    let (views, (frames, contenders)): (Vec<_>, (Vec<&Input>, Vec<_>)) =
        inputs.par_iter().filter_map(read).partition_map(|read| read);
    let (mut kept, mut left_out) = (Vec::new(), Vec::new());
    for (input, view) in views.into_iter().chain(frames.into_iter().zip(pick(contenders))) {
        match view {
            Ok(view) => kept.push(view),
            Err(reason) => left_out.push(Omission {
                source: input.source().to_string_lossy().into_owned(),
                reason: reason.to_string(),
            }),
        }
    }
    (kept, left_out)
}
