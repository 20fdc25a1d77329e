//! `whatsit eval`.

mod flags;
mod scenes;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::{ArgGroup, Args};

use super::output::{Output, table_of};
use super::{Context, Usage};
use crate::eval::{Dataset, Evaluation, Experiment, HeldOut, Level, Paper, Protocol, Study, Table, Thinning};
use crate::methods::Cues;
use flags::{Choice, MethodFlags, ProtocolFlag};
use scenes::SceneFlags;

#[derive(Args)]
#[command(group = ArgGroup::new("work").required(true).multiple(true))]
pub(super) struct Arguments {
    /// A folder of views in the Washington layout or, for --protocol scenes, a set of labelled scenes
    dataset: PathBuf,
    /// How to divide it; one or more, with commas
    #[arg(long, group = "work", value_delimiter = ',', ignore_case = true)]
    protocol: Vec<ProtocolFlag>,
    /// Run a paper's methods, protocols, trials, subsampling and studies. Other flags change these
    #[arg(long, group = "work", ignore_case = true)]
    paper: Option<Paper>,
    /// One or more, with commas. Without a protocol they take leave-instance-out
    #[arg(long, group = "work", value_delimiter = ',', ignore_case = true)]
    study: Vec<Study>,
    /// Write each kind of descriptor as a NumPy file, with a CSV file of its rows
    #[arg(long, group = "work", value_name = "DIR")]
    descriptors: Option<PathBuf>,
    /// Write a page with charts, and the splits and predictions as CSV and JSON; for scenes, a page with every frame
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Use every nth view of each video
    #[arg(long, value_name = "N")]
    every: Option<NonZero<usize>>,
    /// How many splits to draw [default: 10 for alternating-frames and leave-instance-out, or else 5]
    #[arg(long, value_name = "N")]
    trials: Option<NonZero<u16>>,
    /// The same seed draws the same splits
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The objects that leave-instance-out holds out [default: the dataset's testinstance_ids.txt, if it has one]
    #[arg(long, value_name = "FILE")]
    splits: Option<PathBuf>,
    /// The video that leave-sequence-out and open-set test on
    #[arg(long, value_name = "N", default_value_t = 2)]
    test_video: u32,
    #[command(flatten)]
    methods: MethodFlags,
    #[command(flatten)]
    scenes: SceneFlags,
}

impl Arguments {
    /// Each with its usual number of trials.
    fn protocols(&self) -> Vec<(Protocol, usize)> {
        let of_paper = self.paper.map_or(&[][..], Paper::protocols);
        let mut protocols: Vec<Protocol> = self.protocol.iter().filter_map(|flag| flag.of_views()).collect();
        if protocols.is_empty() {
            protocols.extend(of_paper.iter().map(|&(protocol, _)| protocol));
        }
        if protocols.is_empty() && !self.study.is_empty() {
            protocols.push(Protocol::LeaveInstanceOut);
        }
        let first_times =
            protocols.iter().enumerate().filter(|(index, protocol)| !protocols[..*index].contains(protocol));
        let with_trials = |(_, &protocol): (_, &Protocol)| {
            of_paper
                .iter()
                .copied()
                .find(|own| own.0 == protocol)
                .unwrap_or((protocol, protocol.usual_trials()))
        };
        first_times.map(with_trials).collect()
    }

    fn usual_methods(&self, configured: Choice) -> Vec<Choice> {
        let of_study = |study: &Study| match study {
            Study::Cues => vec![Choice::Covariance, Choice::Idl],
            Study::Categories => vec![Choice::Covariance],
            Study::ViewsKept => vec![Choice::Idl, Choice::IdlSparse],
        };
        match self.paper {
            Some(Paper::Covariance) => vec![Choice::Covariance, Choice::LogEuclidean],
            Some(Paper::Distance) => vec![Choice::Nic, Choice::EbLocal, Choice::Idl, Choice::IdlSparse],
            None if self.study.is_empty() => vec![configured],
            None => self.study.iter().flat_map(of_study).collect(),
        }
    }

    fn cues(&self, choice: Choice) -> Vec<Cues> {
        let is_in_paper =
            self.paper == Some(Paper::Distance) && choice == Choice::Idl && self.study.is_empty();
        match choice {
            Choice::Fused => vec![Cues::Both],
            _ if is_in_paper || self.study.contains(&Study::Cues) => {
                vec![Cues::Shape, Cues::Vision, Cues::Both]
            }
            _ => vec![self.methods.cues],
        }
    }

    /// A paper's own studies are on categories, and give way to those that are asked for.
    fn wants(&self, study: Study, paper: Paper, protocol: Protocol) -> bool {
        let is_of_paper =
            self.study.is_empty() && self.paper == Some(paper) && protocol.level() == Level::Category;
        is_of_paper || self.study.contains(&study)
    }

    fn check_for_scenes(&self, choices: &[Choice]) -> Result<(), Usage> {
        let of_views = [
            ("another protocol", !self.protocols().is_empty() && self.protocol.len() > 1),
            ("--paper", self.paper.is_some()),
            ("--study", !self.study.is_empty()),
            ("--descriptors", self.descriptors.is_some()),
            ("--every", self.every.is_some()),
            ("--trials", self.trials.is_some()),
            ("--splits", self.splits.is_some()),
            ("more than one method", choices.len() > 1),
        ];
        match of_views.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) => Err(Usage(format!("--protocol scenes does not go with {flag}"))),
            None => Ok(()),
        }
    }

    fn check(&self, choices: &[Choice]) -> Result<(), Usage> {
        let protocols = self.protocols();
        let has_categories = protocols.iter().any(|(protocol, _)| protocol.level() == Level::Category);
        let fault = if self.splits.is_some() && !has_categories {
            "--splits is for --protocol leave-instance-out"
        } else if self.study.contains(&Study::Categories) && !has_categories {
            "--study categories needs --protocol leave-instance-out"
        } else if self.study.contains(&Study::Cues) && choices == [Choice::Fused] {
            "--study cues is for the papers' methods; name one with --method"
        } else if self.scenes != SceneFlags::default() {
            "--teach, --untaught, --half-taught, --names, --min-confidence and --among are for --protocol scenes"
        } else if self.report.is_some() && protocols.is_empty() {
            "--report needs a --protocol or a --paper"
        } else {
            return Ok(());
        };
        Err(Usage(fault.into()))
    }

    fn experiment(
        &self,
        dataset: &Dataset,
        protocol: Protocol,
        usual_trials: usize,
        output: &Output,
    ) -> anyhow::Result<Experiment> {
        let asked = self.trials.map(|trials| usize::from(trials.get()));
        // The distance paper drew its own.
        let found = || HeldOut::file_in(&self.dataset).filter(|_| self.paper != Some(Paper::Distance));
        let Some(path) = self.splits.clone().or_else(found).filter(|_| protocol.level() == Level::Category)
        else {
            let splits =
                protocol.splits(dataset, asked.unwrap_or(usual_trials), self.seed, self.test_video)?;
            return Ok(Experiment { protocol, splits });
        };
        let HeldOut { mut splits, absent } = HeldOut::read(&path, dataset, self.seed)?;
        let (path, listed) = (path.display(), splits.len());
        tracing::info!("{protocol} takes its splits from {path}");
        if let Some(first) = absent.first() {
            output.warn(format_args!(
                "the dataset lacks {} of the objects in {path}, such as {first:?}",
                absent.len()
            ));
        }
        if let Some(asked) = asked.filter(|&asked| asked > listed) {
            anyhow::bail!(Usage(format!("--trials {asked} is more than the {listed} in {path}")));
        }
        splits.truncate(asked.unwrap_or(listed));
        Ok(Experiment { protocol, splits })
    }

    /// Of a paper's protocols, those that fit are enough.
    fn experiments(&self, dataset: &Dataset, output: &Output) -> anyhow::Result<Vec<Experiment>> {
        let (mut experiments, mut misfits) = (Vec::new(), Vec::new());
        for (protocol, trials) in self.protocols() {
            match self.experiment(dataset, protocol, trials, output) {
                Err(error)
                    if self.protocol.is_empty()
                        && matches!(error.downcast_ref(), Some(crate::eval::Error::Unfit { .. })) =>
                {
                    misfits.push(error.to_string());
                }
                experiment => experiments.push(experiment?),
            }
        }
        anyhow::ensure!(misfits.is_empty() || !experiments.is_empty(), "{}", misfits.join("\n"));
        misfits.iter().for_each(|misfit| output.warn(misfit));
        Ok(experiments)
    }
}

pub(super) fn run(context: &Context, arguments: &Arguments) -> anyhow::Result<()> {
    let Context { config, output } = context;
    let choices = arguments.methods.choices(&arguments.usual_methods(Choice::of(config.method)))?;
    let recipe = arguments.methods.settings(config.recipe(), &choices)?;
    if arguments.protocol.contains(&ProtocolFlag::Scenes) {
        arguments.check_for_scenes(&choices)?;
        let method = choices[0].contender(&recipe, arguments.methods.cues)?.method;
        return scenes::run(
            context,
            &arguments.dataset,
            &arguments.scenes,
            method,
            arguments.report.as_deref(),
        );
    }
    arguments.check(&choices)?;
    let variants =
        choices.iter().flat_map(|&choice| arguments.cues(choice).into_iter().map(move |cues| (choice, cues)));
    let contenders: Vec<_> =
        variants.map(|(choice, cues)| choice.contender(&recipe, cues)).collect::<Result<_, _>>()?;

    let every = arguments.every.map(|step| Thinning::Every(step.get()));
    let thinning = every.or(arguments.paper.map(Paper::thinning)).unwrap_or(Thinning::Every(1));
    let dataset = Dataset::open(&arguments.dataset, thinning)?;
    if dataset.without_mask > 0 {
        output.warn(format_args!("views without a _maskcrop.png file are skipped: {}", dataset.without_mask));
    }
    let experiments = arguments.experiments(&dataset, output)?;
    for folder in arguments.report.iter().chain(&arguments.descriptors) {
        make_folder(folder)?;
    }

    let mut evaluation = Evaluation::new(&dataset, &experiments, arguments.paper, output);
    contenders.iter().for_each(|contender| _ = evaluation.describe(&*contender.method));
    evaluation.unreadable().into_iter().for_each(|error| output.report(error));
    for experiment in &experiments {
        contenders.iter().for_each(|contender| evaluation.run(experiment, contender));
        if arguments.wants(Study::Categories, Paper::Covariance, experiment.protocol)
            && experiment.protocol.level() == Level::Category
        {
            evaluation.study_categories(experiment, recipe.covariance);
        }
        if arguments.wants(Study::ViewsKept, Paper::Distance, experiment.protocol) {
            evaluation.study_views_kept(experiment, recipe.distance);
        }
    }
    output.end_stage();
    // A reader that stops early must not cost the files, nor a full disk the figures.
    let printed = print(&evaluation, output);
    if let Some(folder) = &arguments.descriptors {
        evaluation.write_descriptors(folder)?;
        tracing::info!("the descriptors are in {}", folder.display());
    }
    if let Some(folder) = &arguments.report {
        evaluation.write_report(folder, arguments.seed)?;
        tracing::info!("the report is {}", folder.join("index.html").display());
    }
    Ok(printed?)
}

/// Makes sure that results can be written, before work that can take hours.
fn make_folder(folder: &Path) -> anyhow::Result<()> {
    let probe = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe.map(drop).with_context(|| format!("cannot write to {}", folder.display()))
}

fn print(evaluation: &Evaluation, output: &Output) -> std::io::Result<()> {
    if output.is_json {
        evaluation.outcomes.iter().try_for_each(|outcome| output.json(outcome))?;
        return evaluation.curves.iter().try_for_each(|curve| output.json(curve));
    }
    output.line(evaluation.summary())?;
    evaluation.paper_note().into_iter().try_for_each(|note| output.line(note))?;
    let tables = evaluation.studies().into_iter().map(|(_, table)| table);
    print_tables([evaluation.outcome_table()].into_iter().chain(tables), output)
}

fn print_tables(tables: impl IntoIterator<Item = Table>, output: &Output) -> std::io::Result<()> {
    for Table { header, rows } in tables.into_iter().filter(|table| !table.rows.is_empty()) {
        output.line(format_args!(
            "\n{}",
            table_of(Vec::from_iter(header.iter().map(|heading| heading.to_uppercase())), rows)
        ))?;
    }
    Ok(())
}
