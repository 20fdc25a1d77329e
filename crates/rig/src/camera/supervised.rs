//! A real camera: a driver executable that is started, watched, and started again.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;

use super::child::Child;
use super::driver::FRAMES_BEFORE_LOCK;
use super::wire::{Order, Report};
use super::{Blind, Camera, Health, Settings};
use crate::devices::{self, CameraKind};
use whatsit_core::frame::Frame;

const POLL: Duration = Duration::from_millis(100);
/// An SDK may need this long to reset and open a device, and to let its exposure settle.
const OPENING: Duration = Duration::from_secs(20);
const FROZEN: Duration = Duration::from_secs(2);
/// After this long of streaming, earlier failures are forgotten.
const STEADY: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

struct Run {
    child: Child,
    kind: CameraKind,
    started: Instant,
    /// The numbers and the arrival of the latest new frame.
    latest: Option<([u64; 2], Instant)>,
    is_repeating: bool,
    frames: u64,
}

/// A device's driver, run as a child process and started again when it fails.
pub struct Supervised {
    /// `None` takes whichever is plugged in.
    kind: Option<CameraKind>,
    order: Order,
    /// What the config says of the exposure.
    is_always_locked: bool,
    run: Option<Run>,
    next_start: Instant,
    failures: u32,
    reason: Option<Blind>,
    health: Health,
}

impl Supervised {
    /// With `None`, it takes whichever camera is plugged in.
    pub fn device(kind: Option<CameraKind>, settings: &Settings) -> Self {
        let order = Order { settings: settings.clone(), ..Order::default() };
        Self {
            kind,
            order,
            is_always_locked: settings.lock_exposure,
            run: None,
            next_start: Instant::now(),
            failures: 0,
            reason: None,
            health: Health::default(),
        }
    }

    /// A RealSense recording, looped.
    pub fn bag(path: &Path, settings: &Settings) -> Self {
        let mut camera = Self::device(Some(CameraKind::RealSense), settings);
        camera.order.file = Some(path.into());
        camera
    }

    fn start(&mut self) -> Result<(), String> {
        let plugged_in = || devices::cameras(Path::new("/")).first().map(|camera| camera.kind);
        let kind = self
            .kind
            .or_else(plugged_in)
            .ok_or("no Kinect or RealSense is plugged in; `--source sim` runs without one")?;
        let executable: PathBuf = self
            .order
            .settings
            .driver
            .clone()
            .map_or_else(|| kind.driver(), Ok)
            .map_err(|missing| missing.to_string())?;
        let child = Child::start(&executable, &self.order)
            .map_err(|error| format!("{} could not be started: {error}", executable.display()))?;
        self.run =
            Some(Run { child, kind, started: Instant::now(), latest: None, is_repeating: false, frames: 0 });
        self.order.reset_first = false;
        Ok(())
    }

    /// Ends the driver, if there is one, and plans the next start. Without a reason, the driver's death is the reason.
    fn fail(&mut self, reason: Option<String>) -> Blind {
        let (mut reasons, mut pause) = (Vec::from_iter(reason), Duration::from_secs(1));
        if let Some(Run { child, kind, started, latest, .. }) = self.run.take() {
            let death = child.cause_of_death();
            reasons.extend(reasons.is_empty().then_some(death));
            self.failures =
                if latest.is_some() && started.elapsed() > STEADY { 1 } else { self.failures + 1 };
            self.health.restarts += 1;
            pause = (Duration::from_millis(250) * 2u32.pow(self.failures.min(6))).min(LONGEST_PAUSE);
            if self.order.file.is_none() {
                let mut cameras = devices::cameras(Path::new("/"));
                cameras.retain(|camera| camera.kind == kind);
                reasons.extend(cameras.iter().flat_map(|camera| &camera.obstacles).map(ToString::to_string));
                reasons.extend(
                    (self.failures >= 5 && !cameras.is_empty())
                        .then(|| "it keeps failing, so unplug it and plug it in again".into()),
                );
                // There is no device to spare, and one that is plugged in should not have to wait.
                pause = if cameras.is_empty() { pause.min(Duration::from_secs(2)) } else { pause };
            }
        }
        (self.next_start, self.health.device) = (Instant::now() + pause, None);
        self.reason.insert(Blind(reasons.join("; "))).clone()
    }
}

impl Camera for Supervised {
    fn name(&self) -> String {
        match (&self.order.file, self.kind) {
            (Some(file), _) => file.display().to_string(),
            (None, kind) => kind.map_or("auto", CameraKind::name).into(),
        }
    }

    fn health(&self) -> Health {
        let is_early = self.run.as_ref().is_none_or(|run| run.frames <= FRAMES_BEFORE_LOCK);
        let is_adjusting = self.order.settings.lock_exposure && self.order.file.is_none() && is_early;
        Health { is_adjusting, ..self.health.clone() }
    }

    /// A driver takes its settings when it starts, so it is started again.
    fn hold_exposure(&mut self, is_held: bool) {
        let is_locked = is_held || self.is_always_locked;
        if self.order.file.is_none()
            && std::mem::replace(&mut self.order.settings.lock_exposure, is_locked) != is_locked
        {
            self.run = None;
        }
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        let Some(run) = &mut self.run else {
            if Instant::now() < self.next_start {
                std::thread::sleep(POLL);
                return self.reason.clone().map_or(Ok(None), Err);
            }
            return self.start().map(|()| None).map_err(|reason| self.fail(Some(reason)));
        };
        match run.child.reports.recv_timeout(POLL) {
            Ok(Ok(Report::Opened(device))) => self.health.device = Some(device),
            Ok(Ok(Report::Frame(frame, counters))) => {
                // A short file repeats itself by right.
                let is_old = |(numbers, _): ([u64; 2], Instant)| {
                    numbers.iter().zip(counters.numbers).any(|(&old, new)| old == new)
                };
                run.is_repeating = self.order.file.is_none() && run.latest.is_some_and(is_old);
                if !run.is_repeating {
                    run.latest = Some((counters.numbers, Instant::now()));
                    run.frames += 1;
                    self.health.frames_lost += counters.lost;
                    return Ok(Some(frame));
                }
            }
            Ok(Ok(Report::Fault(reason))) => return Err(self.fail(Some(reason))),
            Ok(Err(error))
                if [std::io::ErrorKind::InvalidData, std::io::ErrorKind::Other].contains(&error.kind()) =>
            {
                return Err(self.fail(Some(format!("the driver sent nonsense: {error}"))));
            }
            Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => return Err(self.fail(None)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let stall = match run.latest {
            Some((_, arrival)) if arrival.elapsed() > FROZEN && run.is_repeating => {
                "the camera keeps repeating one frame"
            }
            Some((_, arrival)) if arrival.elapsed() > FROZEN => {
                "the camera has stopped sending frames: it is frozen or unplugged"
            }
            None if run.started.elapsed() > OPENING => "the camera was opened but sends no frames",
            _ => return Ok(None),
        };
        self.order.reset_first = true;
        Err(self.fail(Some(stall.into())))
    }
}
