use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::client::Daemon;
use super::output::to_stderr;
use super::rig::{Rig, RigFlags};
use super::{Context, Usage};
use crate::capture::{calibrate, jog};
use crate::library::{Claim, Store};
use crate::progress::Progress;
use crate::turntable::{Calibration, Error, Kind, MAX_MOVE_DEG, State};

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
        anyhow::bail!(Usage(Error::TooFar.to_string()));
    }
    let (output, store, rig) = (&context.output, context.store()?, Rig::new(context, rig));
    let reply = match Daemon::of(&store, &context.config) {
        _ if matches!(command, Command::Stop) && store.is_motor_claimed() => stop_other_command(&store)?,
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
    output.either(&reply, text)?;
    anyhow::ensure!(
        !matches!(command, Command::Status) || reply["state"] != "offline",
        "the turntable is offline"
    );
    Ok(())
}

fn stop_other_command(store: &Store) -> anyhow::Result<Value> {
    store.revoke_motor()?;
    let deadline = Instant::now() + Duration::from_secs(15);
    while store.is_motor_claimed() {
        anyhow::ensure!(
            Instant::now() < deadline,
            "the command that is moving the turntable does not stop it"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(json!({"state": "idle", "angle_deg": null}))
}

/// Ctrl-C needs no handling here: the daemon stops the motor when its client hangs up.
fn through_daemon(daemon: &Daemon, command: Command) -> anyhow::Result<Value> {
    match command {
        Command::Move { degrees } => {
            if daemon.get("turntable")?["kind"] == "manual" {
                let daemon = daemon.clone();
                // Without a terminal, someone may still confirm through the API.
                ask_for_a_hand(degrees, move |is_entered| {
                    !is_entered || daemon.post("turntable/confirm", &json!({})).is_ok()
                });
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
    let claim = match command {
        Command::Move { .. } | Command::Calibrate => Some(store.claim_motor()?.ok_or(Error::Busy)?),
        Command::Stop | Command::Status => None,
    };
    let cancel = || output.is_cancelled() || claim.as_ref().is_some_and(Claim::is_revoked);
    Ok(match command {
        Command::Move { degrees } => {
            let mut camera = rig.camera(daemon)?;
            if kind == Kind::Manual {
                let drive = drive.clone();
                ask_for_a_hand(degrees, move |is_entered| {
                    if is_entered {
                        drive.confirm()
                    } else {
                        drive.status().state == State::Waiting && drive.stop().is_ok()
                    }
                });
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

/// `answer` is told whether Enter came or the input ended. It is called until the move has begun to wait for it.
fn ask_for_a_hand(degrees: f64, answer: impl Fn(bool) -> bool + Send + 'static) {
    to_stderr(format_args!("{}, then press Enter.", crate::turntable::ask_to_turn(degrees)));
    std::thread::spawn(move || {
        let is_entered = std::io::stdin().lines().next().is_some();
        while !answer(is_entered) {
            std::thread::sleep(Duration::from_millis(50));
        }
    });
}
