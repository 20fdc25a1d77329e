use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Error;

/// The firmwares and stand-ins that can drive a platter.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum, utoipa::ToSchema,
)]
#[schema(as = TurntableKind)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Kind {
    /// GRBL 1.1.
    Grbl,
    /// FluidNC, which is spoken to as GRBL is.
    FluidNc,
    /// The firmware of many 3D printers.
    Marlin,
    /// The firmware of the Ciclop scanner.
    #[serde(alias = "ciclop")]
    #[value(alias = "ciclop")]
    Horus,
    /// A home-made sketch on a serial port.
    Sketch,
    /// A program that is run for each move.
    Command,
    /// A platter that spins by itself.
    Free,
    /// A platter that is turned by hand.
    Manual,
    /// The platter of the simulated rig.
    Sim,
}

/// What `--turntable` takes: a kind, and perhaps a colon and a port.
#[derive(Clone, Debug)]
pub struct Choice {
    /// What stands before the colon.
    pub kind: Kind,
    /// `None` if there is no colon.
    pub port: Option<PathBuf>,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, port) =
            text.split_once(':').map_or((text, None), |(kind, port)| (kind, Some(port.into())));
        let unknown = "expected grbl, fluidnc, marlin, horus or sketch, each with an optional :PORT, or command, free, manual or sim";
        Ok(Self { kind: Kind::from_str(kind.trim(), true).map_err(|_| unknown)?, port })
    }
}

/// How the controller's units relate to the platter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Calibration {
    /// In whatever the controller counts: degrees, millimetres or steps.
    pub units_per_revolution: f64,
    /// Positive units turn it clockwise.
    pub reverse: bool,
}

/// The `[turntable]` table of the config. `config/whatsit.toml` explains each key.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `None` if there is no turntable.
    #[serde(deserialize_with = "whatsit_core::any_case::some_keyword")]
    pub kind: Option<Kind>,
    /// `None` takes the only one that there is.
    pub port: Option<PathBuf>,
    /// Of the serial port.
    pub baud: u32,
    /// The letter that GRBL, FluidNC and Marlin have the motor under.
    pub axis: char,
    /// In place of what was measured.
    pub units_per_revolution: Option<f64>,
    /// In place of what was measured.
    pub reverse: Option<bool>,
    /// From 0.1 to 720.
    pub degrees_per_second: f64,
    /// A sketch's line for a move, with `{degrees}`, `{units}` or `{steps}` in it.
    pub send: Option<String>,
    /// How the line starts by which a sketch says that it is done.
    pub reply: Option<String>,
    /// The line that stops a sketch. Without one, the board is reset.
    pub stop: Option<String>,
    /// The program for a move and its arguments, filled in like `send`.
    pub command: Vec<String>,
    /// A program that stops the motor, and its arguments. It may be empty.
    pub stop_command: Vec<String>,
    /// How long a sketch or a command may take over a move.
    pub timeout_secs: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kind: None,
            port: None,
            baud: 115_200,
            axis: 'X',
            units_per_revolution: None,
            reverse: None,
            degrees_per_second: 30.0,
            send: None,
            reply: None,
            stop: None,
            command: Vec::new(),
            stop_command: Vec::new(),
            timeout_secs: 60,
        }
    }
}

impl Settings {
    /// What the config sets; for the rest what was `measured`; and otherwise one unit a degree.
    pub fn calibration(&self, measured: Option<Calibration>) -> Calibration {
        let measured = measured.unwrap_or(Calibration { units_per_revolution: 360.0, reverse: false });
        Calibration {
            units_per_revolution: self.units_per_revolution.unwrap_or(measured.units_per_revolution),
            reverse: self.reverse.unwrap_or(measured.reverse),
        }
    }

    pub(super) fn check(&self, kind: Kind) -> Result<(), Error> {
        let has_amount =
            |text: &String| ["{degrees}", "{units}", "{steps}"].iter().any(|key| text.contains(key));
        let faults = [
            (
                self.units_per_revolution.is_some_and(|units| !(0.01..1e9).contains(&units)),
                "units_per_revolution has to be above 0; `reverse` sets the direction",
            ),
            (
                !(0.1..=720.0).contains(&self.degrees_per_second),
                "degrees_per_second has to be from 0.1 to 720",
            ),
            (
                !"XYZABCE".contains(self.axis.to_ascii_uppercase()),
                "axis has to be one of X, Y, Z, A, B, C and E",
            ),
            (
                kind == Kind::Sketch && !self.send.iter().any(has_amount),
                "send has to be set, with {degrees}, {units} or {steps} in it",
            ),
            (
                kind == Kind::Sketch && self.reply.as_ref().is_none_or(|reply| reply.trim().is_empty()),
                "reply has to be set",
            ),
            (
                kind == Kind::Command && !self.command.iter().any(has_amount),
                "command has to be set, with {degrees}, {units} or {steps} in it",
            ),
        ];
        faults
            .iter()
            .find(|(is_wrong, _)| *is_wrong)
            .map_or(Ok(()), |(_, fault)| Err(Error::Setup(format!("in the config's [turntable], {fault}"))))
    }
}
