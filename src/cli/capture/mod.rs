//! `whatsit capture`: one object or a list, on this process's devices or on the daemon's.

mod operator;

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use serde_json::json;

use super::output::counted;
use super::rig::RigFlags;
use super::{Context, MethodFlags};
use crate::capture::{Report, Request, State, Unfinished};
use crate::formats::{self, list};
use crate::library::Store;
use crate::name::Name;
use operator::Operator;

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).args(["name", "list", "empty"])))]
pub(super) struct Arguments {
    /// The object's name. Capturing a name again adds a pass, or goes on with an unfinished one
    name: Option<Name>,
    /// The object's category
    #[arg(long)]
    category: Option<Name>,
    /// A CSV file with the columns name, category and side. Objects that have a pass from this height are skipped
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Take a picture of the empty platter, against which the masks of dark and shiny objects are completed
    #[arg(long)]
    empty: bool,
    /// How many views one turn gives [default: 36]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=360))]
    views: Option<u16>,
    /// Do not stop the platter for each view
    #[arg(long)]
    continuous: bool,
    /// A word for the side that the object rests on, such as "lid"
    #[arg(long)]
    side: Option<Name>,
    /// Discard an unfinished capture of this name, and begin again
    #[arg(long)]
    restart: bool,
    /// Teach the views of an unfinished capture, and take no more
    #[arg(long, conflicts_with_all = ["restart", "list", "empty"])]
    finish: bool,
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    method: MethodFlags,
}

impl Arguments {
    fn request(&self, list::Entry { name, category, side }: list::Entry) -> Request {
        Request {
            name,
            category: category.or(self.category.clone()),
            side: side.or(self.side.clone()),
            views: self.views.map(usize::from),
            continuous: self.continuous,
            unfinished: match (self.restart, self.finish) {
                (true, _) => Unfinished::Restart,
                (_, true) => Unfinished::Finish,
                _ => Unfinished::Resume,
            },
        }
    }
}

pub(super) fn run(context: &Context, arguments: &Arguments) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    let entries = arguments.list.as_deref().map(|path| formats::read(path, list::decode)).transpose()?;
    output.catch_signals()?;
    let mut operator = Operator::new(context, &store, arguments)?;
    match (&arguments.name, entries.zip(arguments.list.as_deref())) {
        (Some(name), _) => {
            let report = operator.capture(arguments.request(list::Entry {
                name: name.clone(),
                category: None,
                side: None,
            }))?;
            tell(context, &report)
        }
        (None, Some((entries, path))) => walk(
            context,
            &store,
            &mut operator,
            entries.into_iter().map(|entry| arguments.request(entry)).collect(),
            path,
        ),
        (None, None) => {
            operator.keep_empty_platter()?;
            Ok(output.either(&json!({"empty_platter": true}), "the picture of the empty platter is kept")?)
        }
    }
}

/// What has been captured from this height is in the data folder, so a list needs no bookmark.
fn walk(
    context: &Context,
    store: &Store,
    operator: &mut Operator,
    requests: Vec<Request>,
    path: &Path,
) -> anyhow::Result<()> {
    let (output, tripod) = (&context.output, operator.tripod()?);
    let is_done = |request: &Request| {
        let object = store.named(&request.name).ok().flatten();
        object.is_some_and(|object| {
            store
                .passes(object.id)
                .iter()
                .any(|pass| pass.side == request.side && pass.tripod.is_like(&tripod))
        })
    };
    let done = requests.iter().filter(|request| is_done(request)).count();
    output.note(format_args!(
        "{}: {done} of {} have a pass from this height.",
        path.display(),
        counted(requests.len(), "object")
    ));
    for (number, request) in (1..).zip(&requests).filter(|(_, request)| !is_done(request)) {
        let side = request.side.as_ref().map(|side| format!(", resting on its {side}")).unwrap_or_default();
        // After a failure the user mends the cause and tries again, or skips it.
        while operator.ask_for(
            &request.name,
            &format!("[{number}/{}] Put {:?} on the platter{side}", requests.len(), request.name.as_str()),
        )? {
            let report = operator.capture(request.clone())?;
            match tell(context, &report) {
                Err(error) if report.state == State::Failed && operator.is_attended() => output.warn(error),
                outcome => {
                    outcome?;
                    break;
                }
            }
        }
    }
    let left = requests.iter().filter(|request| !is_done(request)).count();
    match left {
        0 => output.note("The list is done at this height. Move the camera and run it again for the next."),
        _ => output.warn(format_args!("{} skipped", counted(left, "object"))),
    }
    Ok(())
}

fn tell(context: &Context, report: &Report) -> anyhow::Result<()> {
    let (output, name, views) = (&context.output, report.name.as_str(), counted(report.views, "view"));
    report
        .left_out
        .iter()
        .for_each(|omission| output.warn(format_args!("{} is left out: {}", omission.at, omission.reason)));
    report.warnings.iter().for_each(|warning| output.warn(warning));
    report
        .lookalikes
        .iter()
        .for_each(|other| output.warn(format_args!("{name:?} is hard to tell from {:?}", other.as_str())));
    if report.state != State::Done {
        if output.is_json {
            output.json(report)?;
        }
        let kept = format!(
            ". Kept so far: {views}; the same command goes on from there, and --finish teaches them as they are"
        );
        anyhow::bail!(
            "{}{}",
            report.reason.as_deref().unwrap_or("cancelled"),
            if report.views > 0 { &kept } else { "" }
        );
    }
    let registration =
        if report.registered == Some(true) { ", registered to the earlier passes" } else { "" };
    let text = format!(
        "{name}: {views} from {:.0}° up, {} with a pose{registration}\nmasks: {}",
        report.elevation_deg.unwrap_or_default(),
        report.posed,
        report.contact_sheet.as_deref().unwrap_or_default()
    );
    Ok(output.either(report, text)?)
}
