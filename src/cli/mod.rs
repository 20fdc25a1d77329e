//! The command line: flags and glue.

mod background;
mod capture;
mod check;
mod classify;
mod client;
mod dataset;
mod demo;
mod devices;
mod eval;
mod inputs;
mod manual;
mod model;
mod naming;
mod objects;
mod output;
mod packs;
mod record;
mod rig;
mod segment;
mod serve;
mod status;
mod teach;
mod turntable;
mod worker;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::config::Config;
use crate::library::{MethodName, Recipe, Store};
use crate::segment::Segmenter;
use output::Output;

/// Teach objects to an RGB-D camera and recognise them live.
#[derive(Parser)]
#[command(name = "whatsit", version)]
struct Cli {
    /// The data folder, which holds the library [default: $XDG_DATA_HOME/whatsit]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The config file [default: ~/.config/whatsit/whatsit.toml, or else /etc/whatsit/whatsit.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Teach a simulated rig some objects, and watch it recognise them
    Demo(demo::Arguments),
    /// Run the daemon, with its dashboard and its API
    Serve(serve::Arguments),
    /// Answer for the stations of a fleet that lack the model
    Worker(MethodFlags),
    /// Ask the running daemon about its camera, turntable, library and model
    Status,
    /// Take views of an object on the turntable, and learn it
    Capture(Box<capture::Arguments>),
    /// Publish the library as a dataset
    #[command(subcommand)]
    Dataset(dataset::Command),
    /// Add views of objects, and learn them
    Teach(teach::Arguments),
    /// Recognise every object in frames or views, each frame on its own
    Classify(classify::Arguments),
    /// Write a label image for each frame
    Segment(segment::Arguments),
    /// Run the experiments of the papers on a dataset
    Eval(Box<eval::Arguments>),
    /// List, show, rename, remove, export and import taught objects
    #[command(subcommand)]
    Objects(objects::Command),
    /// Declare what a camera sees to be background, or undo that
    #[command(subcommand)]
    Background(background::Command),
    /// Write a camera's frames to a folder, without loss
    Record(record::Arguments),
    /// Move, stop and calibrate the turntable
    Turntable(turntable::Arguments),
    /// Verify the data folder
    Check(check::Arguments),
    /// List cameras and serial ports, and say what blocks each
    Devices,
    /// Write the man pages and the shell completions to a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
    /// Get the DINOv2 model
    #[command(subcommand)]
    Model(model::Command),
}

#[derive(Args)]
struct MethodFlags {
    /// How to recognise [default: fused]
    #[arg(long)]
    method: Option<MethodName>,
    /// Do not use DINOv2, even if it is installed
    #[arg(long)]
    no_model: bool,
}

/// A call that is wrong in a way that the parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// What every command has.
struct Context {
    config: Config,
    output: Output,
}

impl Context {
    fn store(&self) -> anyhow::Result<Store> {
        Ok(Store::open(self.config.data_folder())?)
    }

    fn recipe(&self, flags: &MethodFlags) -> Recipe {
        let mut recipe = self.config.recipe();
        recipe.name = flags.method.unwrap_or(recipe.name);
        recipe.model.enabled &= !flags.no_model;
        recipe
    }

    fn segmenter(&self, store: &Store) -> anyhow::Result<Segmenter> {
        let mut segmenter = Segmenter::new(self.config.segment.clone());
        segmenter.set_background(store.background()?.as_ref());
        Ok(segmenter)
    }
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,whatsit=info".into());
    // The client of NATS would log credentials at its lower levels, and every retry at its higher ones.
    let filter = filter.add_directive("async_nats=off".parse().expect("the directive is valid"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        // It would report a closed stderr on stderr, and panic.
        .log_internal_errors(false)
        .init();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output, such as `head`, has seen enough.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::to_stderr(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

/// A data folder that is set-group-id and writable by its group, as the service's is, is shared: what one user
/// creates there, the others and the daemon have to be able to change.
fn share_with_group(data: &std::path::Path) {
    use std::os::unix::fs::PermissionsExt;

    use rustix::fs::Mode;
    use rustix::process::umask;
    if data.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o2020 == 0o2020) {
        umask(umask(Mode::empty()) & !Mode::RWXG);
    }
}

fn run(Cli { data, config, json, command }: Cli) -> anyhow::Result<()> {
    let mut config = Config::find(config.as_deref())?;
    let is_data_named = data.is_some();
    config.data = data.or(config.data);
    if matches!(command, Command::Demo(_)) && !is_data_named {
        // It speaks of the user's library, and the demo has one of its own.
        config.among.clear();
    }
    share_with_group(&config.data_folder());
    let context = Context { config, output: Output::new(json) };
    match command {
        Command::Demo(arguments) => demo::run(&context, &arguments, is_data_named),
        Command::Serve(arguments) => serve::run(&context, &arguments),
        Command::Worker(flags) => worker::run(&context, &flags),
        Command::Status => status::run(&context),
        Command::Capture(arguments) => capture::run(&context, &arguments),
        Command::Dataset(command) => dataset::run(&context, command),
        Command::Teach(arguments) => teach::run(&context, &arguments),
        Command::Classify(arguments) => classify::run(&context, &arguments),
        Command::Segment(arguments) => segment::run(&context, &arguments),
        Command::Eval(arguments) => eval::run(&context, &arguments),
        Command::Objects(command) => objects::run(&context, command),
        Command::Background(command) => background::run(&context, &command),
        Command::Record(arguments) => record::run(&context, &arguments),
        Command::Turntable(arguments) => turntable::run(&context, &arguments),
        Command::Check(arguments) => check::run(&context, &arguments),
        Command::Devices => devices::run(&context),
        Command::Manual { folder } => manual::write(&folder),
        Command::Model(command) => model::run(&context, &command),
    }?;
    context.output.finish()
}
