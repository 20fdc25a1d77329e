use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::client::Daemon;
use super::rig::{Rig, RigFlags};
use super::{Context, Usage};
use crate::capture::{calibrate, jog};
use crate::library::Store;
use crate::progress::Progress;
use crate::turntable::{Calibration, Kind, MAX_MOVE_DEG};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    rig: RigFlags,
}

#[derive(Clone, Copy, Subcommand)]
enum Command {
    /// Turn the platter, and wait until the picture has settled
    Move {
        /// Anticlockwise, seen from above
        #[arg(allow_negative_numbers = true)]
        degrees: f64,
    },
    /// Stop the motor
    Stop,
    /// Find the units for one revolution, and the direction, by watching an object on the platter turn
    Calibrate,
    /// Say whether the controller answers
    Status,
}

pub(super) fn run(context: &Context, &Arguments { command, ref rig }: &Arguments) -> anyhow::Result<()> {
    if matches!(command, Command::Move { degrees } if !(-MAX_MOVE_DEG..=MAX_MOVE_DEG).contains(&degrees)) {
        anyhow::bail!(Usage(crate::turntable::Error::TooFar.to_string()));
    }
    let (output, store, rig) = (&context.output, context.store()?, Rig::new(context, rig));
    let reply = match Daemon::of(&store) {
        Some(daemon) if rig.is_daemons_turntable(&daemon)? => through_daemon(&daemon, command)?,
        daemon => directly(context, &store, &rig, daemon.as_ref(), command)?,
    };
    output.end_stage();
    let text = match command {
        Command::Move { degrees } => {
            reply["unwatched"].as_str().inspect(|reason| {
                output
                    .warn(format_args!("the picture was not checked, because the camera is blind: {reason}"))
            });
            format!("turned by {degrees}°")
        }
        Command::Stop => "stopped".into(),
        Command::Calibrate => {
            let found: Calibration = serde_json::from_value(reply.clone())?;
            if context.config.turntable.calibration(Some(found)) != found {
                output.warn("the config's own units_per_revolution or reverse comes first; take it out, or put these in");
            }
            format!("units_per_revolution = {}\nreverse = {}", found.units_per_revolution, found.reverse)
        }
        Command::Status => ["kind", "state", "reason"]
            .iter()
            .filter_map(|&key| reply[key].as_str())
            .collect::<Vec<_>>()
            .join(": "),
    };
    Ok(output.either(&reply, text)?)
}

/// Ctrl-C needs no handling here: the daemon stops the motor when its client hangs up.
fn through_daemon(daemon: &Daemon, command: Command) -> anyhow::Result<Value> {
    match command {
        Command::Move { degrees } => {
            if daemon.get("turntable")?["kind"] == "manual" {
                let daemon = daemon.clone();
                ask_for_a_hand(degrees, move || daemon.post("turntable/confirm", &json!({})).is_ok());
            }
            daemon.post("turntable/move", &json!({"degrees": degrees}))
        }
        Command::Stop => daemon.post("turntable/stop", &json!({})),
        Command::Calibrate => daemon.post("turntable/calibrate", &json!({})),
        Command::Status => daemon.get("turntable"),
    }
}

fn directly(
    context: &Context,
    store: &Store,
    rig: &Rig,
    daemon: Option<&Daemon>,
    command: Command,
) -> anyhow::Result<Value> {
    let drive = Arc::new(rig.own_turntable(store)?.ok_or_else(|| {
        Usage("say which turntable: --turntable, or `kind` in the config's [turntable]".into())
    })?);
    let (output, kind) = (&context.output, drive.status().kind);
    output.catch_signals()?;
    let cancel = || output.is_cancelled();
    Ok(match command {
        Command::Move { degrees } => {
            let mut camera = rig.camera(daemon)?;
            if kind == Kind::Manual {
                let drive = drive.clone();
                ask_for_a_hand(degrees, move || drive.confirm());
            }
            json!(drive.exclusively(&cancel, |turner, cancel| jog(turner, degrees, &mut *camera, cancel))?)
        }
        Command::Stop => json!(drive.stop().map(|()| drive.status())?),
        Command::Calibrate => {
            let mut camera = rig.camera(daemon)?;
            let found = drive
                .exclusively(&cancel, |turner, cancel| calibrate(turner, &mut *camera, output, cancel))?;
            store.set_calibration(kind, found)?;
            json!(found)
        }
        Command::Status => {
            drive.keep_connected(&cancel);
            json!(drive.status())
        }
    })
}

/// After Enter, `confirm` is called until the move has begun to wait for it.
fn ask_for_a_hand(degrees: f64, confirm: impl Fn() -> bool + Send + 'static) {
    eprintln!(
        "Turn the platter by {}° {}, then press Enter.",
        degrees.abs(),
        if degrees < 0.0 { "clockwise" } else { "anticlockwise" }
    );
    std::thread::spawn(move || {
        if std::io::stdin().lines().next().is_some() {
            while !confirm() {
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        }
    });
}
