//! A turntable that several threads share: it connects, converts degrees, and stops the motor after any failure.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use super::command::External;
use super::grbl::Grbl;
use super::horus::Horus;
use super::marlin::Marlin;
use super::simulated::Simulated;
use super::sketch::Sketch;
use super::{Calibration, Cancel, Error, Kind, MAX_MOVE_DEG, Move, Settings, Turntable, wait_for};
use crate::sim::Angle;

/// What the turntable is doing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = TurntableState)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It has not been connected yet, or the connection has gone.
    Offline,
    /// Ready for a move.
    Idle,
    /// A move or a capture has it, or the picture has yet to settle.
    Moving,
    /// For the user to turn it and confirm.
    Waiting,
}

/// The turntable, as `status` shows it.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[schema(as = TurntableStatus)]
pub struct Status {
    /// What drives the platter.
    pub kind: Kind,
    /// Null if it has none, or takes the only one that there is.
    pub port: Option<String>,
    /// What it is doing.
    pub state: State,
    /// Why it is offline, or why its last move failed.
    pub reason: Option<String>,
    /// From 0 to 360, counted from where it stood at the start. Null for good once a move has failed or
    /// been cut short, since a platter has no home to find it by.
    pub angle_deg: Option<f64>,
    /// What moves are converted by.
    #[serde(flatten)]
    pub calibration: Calibration,
}

/// The one owner of a turntable, which lends it to one user at a time.
pub struct Drive {
    kind: Kind,
    settings: Settings,
    sim_angle: Angle,
    /// Locked for the whole of a move.
    controller: Mutex<Option<Box<dyn Turntable>>>,
    status: Mutex<Status>,
    is_claimed: AtomicBool,
    stops: AtomicU64,
    is_confirmed: AtomicBool,
}

impl Drive {
    /// Opens nothing yet. `measured` is what `turntable calibrate` found, and `sim_angle` is what [`Kind::Sim`] turns.
    pub fn new(
        kind: Kind,
        settings: &Settings,
        measured: Option<Calibration>,
        sim_angle: Angle,
    ) -> Result<Self, Error> {
        settings.check(kind)?;
        let port = settings
            .port
            .as_ref()
            .map(|port| std::path::absolute(port).unwrap_or_else(|_| port.clone()).display().to_string());
        let status = Status {
            kind,
            port,
            state: State::Offline,
            reason: None,
            angle_deg: Some(0.0),
            calibration: settings.calibration(measured),
        };
        let (is_claimed, stops, is_confirmed) = Default::default();
        Ok(Self {
            kind,
            settings: settings.clone(),
            sim_angle,
            controller: Mutex::default(),
            status: Mutex::new(status),
            is_claimed,
            stops,
            is_confirmed,
        })
    }

    /// It does not wait for a move to end.
    pub fn status(&self) -> Status {
        let status = self.status.lock().clone();
        // A move is not over until the picture has settled.
        let is_settling = status.state == State::Idle && self.is_claimed.load(Ordering::SeqCst);
        Status { state: if is_settling { State::Moving } else { status.state }, ..status }
    }

    /// What the config sets still comes first.
    pub fn set_measured(&self, measured: Calibration) {
        self.status.lock().calibration = self.settings.calibration(Some(measured));
    }

    /// Connects, or notices that the connection has gone. Nothing moves.
    pub fn keep_connected(&self, cancel: Cancel) {
        if let Some(mut controller) = self.controller.try_lock() {
            let _ = self.connect(&mut controller, cancel);
        }
    }

    /// Runs some moves that nothing else may come between. The `Cancel` that `work` gets also heeds [`Self::stop`].
    pub fn exclusively<T, E: From<Error>>(
        &self,
        cancel: Cancel,
        work: impl FnOnce(&Turner, Cancel) -> Result<T, E>,
    ) -> Result<T, E> {
        // Read before the claim, or a stop that sees the claim could go unheeded.
        let stops = self.stops.load(Ordering::SeqCst);
        if self.is_claimed.swap(true, Ordering::SeqCst) {
            return Err(Error::Busy.into());
        }
        work(&Turner(self), &|| cancel() || self.stops.load(Ordering::SeqCst) != stops)
    }

    /// Stops the motor, whoever started it, and returns once it has been told.
    pub fn stop(&self) -> Result<(), Error> {
        self.stops.fetch_add(1, Ordering::SeqCst);
        if self.is_claimed.load(Ordering::SeqCst) {
            // A move of ours sees to it on its way out.
            let deadline = Instant::now() + Duration::from_secs(15);
            return wait_for(&|| Instant::now() > deadline, || Ok(!self.is_claimed.load(Ordering::SeqCst)));
        }
        let mut controller = self.controller.lock();
        self.connect(&mut controller, &|| false)?;
        controller.as_mut().map_or(Ok(()), |controller| controller.stop())
    }

    /// Waits for a move that has been cancelled to stop its motor.
    pub fn wait_until_stopped(&self) {
        drop(self.controller.lock());
    }

    /// The user has turned a manual platter. False if nobody was waiting for that.
    pub fn confirm(&self) -> bool {
        let is_waiting = self.status.lock().state == State::Waiting;
        self.is_confirmed.fetch_or(is_waiting, Ordering::SeqCst);
        is_waiting
    }

    fn connect(&self, controller: &mut Option<Box<dyn Turntable>>, cancel: Cancel) -> Result<(), Error> {
        if controller.as_mut().is_some_and(|controller| controller.check().is_ok()) {
            return Ok(());
        }
        *controller = None;
        let outcome = self.open(cancel).map(|opened| *controller = opened);
        let (mut status, reason) = (self.status.lock(), outcome.as_ref().err().map(ToString::to_string));
        (status.state, status.reason) = (if outcome.is_ok() { State::Idle } else { State::Offline }, reason);
        outcome
    }

    /// `None` for a platter without a controller.
    fn open(&self, cancel: Cancel) -> Result<Option<Box<dyn Turntable>>, Error> {
        Ok(Some(match self.kind {
            Kind::Grbl | Kind::FluidNc => Box::new(Grbl::connect(&self.settings, cancel)?),
            Kind::Marlin => Box::new(Marlin::connect(&self.settings, cancel)?),
            Kind::Horus => Box::new(Horus::connect(&self.settings, cancel)?),
            Kind::Sketch => Box::new(Sketch::connect(&self.settings, cancel)?),
            Kind::Command => Box::new(External::new(&self.settings)),
            Kind::Sim => Box::new(Simulated(self.sim_angle.clone())),
            Kind::Free | Kind::Manual => return Ok(None),
        }))
    }
}

/// The sole right to move a [`Drive`].
pub struct Turner<'a>(&'a Drive);

impl Drop for Turner<'_> {
    fn drop(&mut self) {
        self.0.is_claimed.store(false, Ordering::SeqCst);
    }
}

impl Turner<'_> {
    /// See [`Drive::status`].
    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// The speed that moves ask for. A controller may cap it.
    pub fn degrees_per_second(&self) -> f64 {
        self.0.settings.degrees_per_second
    }

    /// Connects ahead of a move that has to start at once.
    pub fn connect(&self, cancel: Cancel) -> Result<(), Error> {
        self.0.connect(&mut self.0.controller.lock(), cancel)
    }

    /// Returns once the controller, or the user, says that the move is done.
    pub fn turn(&self, degrees: f64, cancel: Cancel) -> Result<(), Error> {
        let drive = self.0;
        if drive.kind == Kind::Free {
            return Err(Error::FreeRunning);
        }
        if !(-MAX_MOVE_DEG..=MAX_MOVE_DEG).contains(&degrees) {
            return Err(Error::TooFar);
        }
        let mut controller = drive.controller.lock();
        drive.connect(&mut controller, cancel)?;
        if cancel() {
            return Err(Error::Stopped);
        }
        let Calibration { units_per_revolution, reverse } = drive.status().calibration;
        let (units_per_degree, signed) =
            (units_per_revolution / 360.0, if reverse { -degrees } else { degrees });
        let by = Move {
            units: signed * units_per_degree,
            units_per_sec: drive.settings.degrees_per_second * units_per_degree,
        };
        drive.is_confirmed.store(false, Ordering::SeqCst);
        drive.status.lock().state = if controller.is_some() { State::Moving } else { State::Waiting };
        let outcome = match &mut *controller {
            Some(controller) => controller.turn(&by, cancel),
            None => wait_for(cancel, || Ok(drive.is_confirmed.load(Ordering::SeqCst))),
        };
        let is_lost =
            outcome.is_err() && controller.take_if(|controller| controller.stop().is_err()).is_some();
        let mut status = drive.status.lock();
        status.state = if is_lost { State::Offline } else { State::Idle };
        status.reason = outcome.as_ref().err().map(ToString::to_string);
        status.angle_deg = status
            .angle_deg
            .filter(|_| outcome.is_ok())
            .map(|angle_deg| (angle_deg + degrees).rem_euclid(360.0));
        outcome
    }
}
