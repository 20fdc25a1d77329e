//! Turntables. A positive angle is anticlockwise, seen from above.

mod command;
mod drive;
mod grbl;
mod horus;
mod marlin;
mod port;
mod settings;
mod simulated;
mod sketch;

use std::path::PathBuf;
use std::time::Duration;

pub use drive::{Drive, State, Status, Turner};
pub use settings::{Calibration, Choice, Kind, Settings};

/// Why the turntable could not be reached or moved.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The config is wrong, or does not say which port to take.
    #[error("{0}")]
    Setup(String),
    /// The port is missing, forbidden or taken.
    #[error("{} could not be opened: {cause}", port.display())]
    Open {
        /// The one that was tried.
        port: PathBuf,
        /// In words for the user.
        cause: String,
    },
    /// Reading or writing failed, as it does when the cable is pulled.
    #[error("the controller was disconnected: {0}")]
    Disconnected(String),
    /// No answer came within this time.
    #[error("the controller did not answer within {} seconds; check the kind of turntable and the baud rate", .0.as_secs())]
    Silent(Duration),
    /// The controller answered with this error, alarm or restart.
    #[error("the controller reports {0:?}")]
    Refused(String),
    /// The program of [`Kind::Command`] failed or took too long.
    #[error("the turntable's command {0}")]
    Command(String),
    /// The move was cancelled.
    #[error("the move was stopped")]
    Stopped,
    /// Something else has the drive.
    #[error("the turntable is already moving")]
    Busy,
    /// [`Kind::Free`] was asked to move.
    #[error("this platter spins by itself, so it cannot be told to move")]
    FreeRunning,
    /// The angle is beyond [`MAX_MOVE_DEG`], or is not a number.
    #[error("a move is at most {MAX_MOVE_DEG}° either way")]
    TooFar,
}

/// Ten turns.
pub const MAX_MOVE_DEG: f64 = 3600.0;

/// The words for a move of a manual platter.
pub fn ask_to_turn(degrees: f64) -> String {
    format!(
        "Turn the platter by {}° {}",
        degrees.abs(),
        if degrees < 0.0 { "clockwise" } else { "anticlockwise" }
    )
}

/// Says whether a move should be given up.
pub type Cancel<'a> = &'a (dyn Fn() -> bool + Sync);

/// A move in the controller's own units.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// From where it stands. The sign gives the direction.
    pub units: f64,
    /// Above 0.
    pub units_per_sec: f64,
}

impl Move {
    fn duration(&self) -> Duration {
        Duration::from_secs_f64((self.units / self.units_per_sec).abs())
    }
}

/// A connected controller.
pub trait Turntable: Send {
    /// Returns once the controller says that the move is done. After an error, the motor may still be running.
    fn turn(&mut self, by: &Move, cancel: Cancel) -> Result<(), Error>;

    /// Stops the motor and forgets any queued move.
    fn stop(&mut self) -> Result<(), Error>;

    /// Fails if the controller has gone while idle.
    fn check(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// Fills `{degrees}`, `{units}` and `{steps}` into a user's template. The first two are the same: a controller that
/// takes degrees has them for its units, and calibration corrects them like any others.
#[derive(Default)]
struct Filler {
    /// What rounding to whole steps has left over, so that it does not add up.
    owed_units: f64,
}

impl Filler {
    fn for_move(&mut self, by: &Move) -> impl Fn(&str) -> String + use<> {
        let steps = (by.units + self.owed_units).round();
        self.owed_units += by.units - steps;
        let values = [("{degrees}", by.units), ("{units}", by.units), ("{steps}", steps)]
            .map(|(key, value)| (key, number(value)));
        move |template| {
            values.iter().fold(template.into(), |text: String, (key, value)| text.replace(key, value))
        }
    }
}

/// To four decimals, without an exponent or trailing zeros.
fn number(value: f64) -> String {
    ((value * 1e4).round() / 1e4 + 0.0).to_string()
}

/// Sleeps in short spells until `is_done`.
fn wait_for(cancel: Cancel, mut is_done: impl FnMut() -> Result<bool, Error>) -> Result<(), Error> {
    while !is_done()? {
        if cancel() {
            return Err(Error::Stopped);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
