//! Runs captures, here or in the daemon, and stands between them and the person at the terminal.

use std::io::IsTerminal;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use serde_json::json;

use super::Arguments;
use crate::camera::Camera;
use crate::capture::{self, Bench, Job, Order, Preview, Report, Request, Unfinished};
use crate::cli::Context;
use crate::cli::client::Daemon;
use crate::cli::rig::Rig;
use crate::library::{Library, Motion, Recipe, Store, Tripod};
use crate::name::Name;
use crate::progress::Progress;
use crate::turntable::{self, Drive};

const POLL: Duration = Duration::from_millis(50);

enum Devices {
    Own { camera: Box<dyn Camera>, drive: Option<Box<Drive>> },
    Daemons(Daemon),
}

pub(super) struct Operator<'a> {
    store: &'a Store,
    rig: Rig<'a>,
    recipe: Recipe,
    devices: Devices,
    terminal: Terminal<'a>,
}

struct Terminal<'a> {
    context: &'a Context,
    /// Standard input is read only once it is needed, so that a capture in a shell's loop leaves it alone.
    lines: std::sync::OnceLock<Receiver<String>>,
}

impl<'a> Operator<'a> {
    pub fn new(context: &'a Context, store: &'a Store, arguments: &'a Arguments) -> anyhow::Result<Self> {
        let rig = Rig::new(context, &arguments.rig).for_capture();
        if arguments.list.is_none() {
            rig.lay_simulated_platter(arguments.name.as_ref());
        }
        let devices = match Daemon::of(store, &context.config) {
            Some(daemon) if rig.is_daemons(&daemon)? => Devices::Daemons(daemon),
            daemon => Devices::Own {
                camera: rig.camera(daemon.as_ref())?,
                drive: rig.own_turntable(store)?.map(Box::new),
            },
        };
        let terminal = Terminal { context, lines: Default::default() };
        Ok(Self { store, rig, recipe: context.recipe(&arguments.method), devices, terminal })
    }

    pub fn is_attended(&self) -> bool {
        std::io::stdin().is_terminal()
    }

    /// Waits until the object is on the platter. False if the user skips it.
    pub fn ask_for(&self, name: &Name, prompt: &str) -> anyhow::Result<bool> {
        if matches!(self.devices, Devices::Own { .. }) && self.rig.put_on_simulated_platter(name) {
            return Ok(true);
        }
        let output = &self.terminal.context.output;
        output.note(format_args!("{prompt}, then press Enter. s and Enter skips it."));
        loop {
            anyhow::ensure!(!output.is_cancelled(), "cancelled; the same command goes on from here");
            match self.terminal.lines().recv_timeout(POLL) {
                Ok(line) => return Ok(!["s", "skip"].contains(&line.trim().to_lowercase().as_str())),
                Err(RecvTimeoutError::Disconnected) => {
                    anyhow::bail!("the input has ended; the same command goes on from here")
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    pub fn tripod(&mut self) -> anyhow::Result<Tripod> {
        let tripod = match &mut self.devices {
            Devices::Daemons(daemon) => {
                serde_json::from_value(daemon.get("captures/preview")?["tripod"].take())?
            }
            Devices::Own { camera, .. } => {
                let frame = capture::next_frame(&mut **camera)?;
                Preview::of(&frame, &self.terminal.context.config.segment, self.store).tripod
            }
        };
        tripod.ok_or_else(|| anyhow::anyhow!("the camera sees no table"))
    }

    pub fn keep_empty_platter(&mut self) -> anyhow::Result<()> {
        match &mut self.devices {
            Devices::Daemons(daemon) => daemon.post("captures/empty-platter", &json!({})).map(drop),
            Devices::Own { camera, .. } => {
                camera.hold_exposure(true);
                Ok(capture::keep_empty_platter(
                    &mut **camera,
                    &self.terminal.context.config.segment,
                    self.store,
                )?)
            }
        }
    }

    pub fn capture(&mut self, request: Request) -> anyhow::Result<Report> {
        let (store, terminal) = (self.store, &self.terminal);
        let (context, output) = (terminal.context, &terminal.context.output);
        let (camera, drive) = match &mut self.devices {
            Devices::Own { camera, drive } => (&mut **camera, drive.as_deref()),
            Devices::Daemons(daemon) => {
                let id = serde_json::from_value::<Report>(daemon.post("captures", &json!(request))?)?.id;
                return terminal.attend(
                    || Ok(serde_json::from_value(daemon.get(&format!("captures/{id}"))?)?),
                    |order| {
                        _ = daemon.post(
                            &format!("captures/{id}/{}", json!(order).as_str().unwrap_or_default()),
                            &json!({}),
                        )
                    },
                    || daemon.post("turntable/confirm", &json!({})).is_ok(),
                );
            }
        };
        let needs_motor = drive.is_some() && request.unfinished != Unfinished::Finish;
        let claim = needs_motor
            .then(|| store.claim_motor()?.ok_or_else(|| anyhow::Error::from(turntable::Error::Busy)))
            .transpose()?;
        let (job, method) = (Job::new(request)?, self.recipe.method()?);
        let mut report = std::thread::scope(|scope| {
            let cancel = || claim.as_ref().is_some_and(|claim| claim.is_revoked());
            let (bench, job) = (Bench { store, camera, drive, segment: &context.config.segment }, &job);
            let worker = scope.spawn(move || job.end(capture::capture(job, bench, &cancel)));
            let report = || {
                let has_died = worker.is_finished() && !job.report().state.is_over();
                if has_died { Err(anyhow::anyhow!("the capture failed")) } else { Ok(job.report()) }
            };
            terminal.attend(report, |order| job.give(order), || drive.is_some_and(Drive::confirm))
        })?;
        if let Some(object) = report.object.as_ref().filter(|_| !output.is_cancelled()) {
            let lookalikes = Library::load(store, method, output)?.lookalikes(store, object.id);
            report.lookalikes = lookalikes.iter().map(|other| other.name.clone()).collect();
            output.end_stage();
        }
        Ok(report)
    }
}

impl Terminal<'_> {
    fn lines(&self) -> &Receiver<String> {
        self.lines.get_or_init(|| {
            let (sender, lines) = bounded(0);
            std::thread::spawn(move || {
                std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            lines
        })
    }

    /// Shows a capture's progress until it is over, and passes on Ctrl-C and Enter.
    fn attend(
        &self,
        report: impl Fn() -> anyhow::Result<Report>,
        give: impl Fn(Order),
        confirm: impl Fn() -> bool,
    ) -> anyhow::Result<Report> {
        let output = &self.context.output;
        let (mut said, mut is_confirming, mut has_begun) = (None, false, false);
        output.begin("Capturing", 1);
        loop {
            let report = report()?;
            if report.state.is_over() {
                output.end_stage();
                return Ok(report);
            }
            output.show(report.views, report.views_wanted);
            let may_finish = report.motion == Some(Motion::Shown) && std::io::stdin().is_terminal();
            let is_showing = report.motion == Some(Motion::Shown) && report.views > 0;
            if is_showing && !std::mem::replace(&mut has_begun, true) {
                output.note("There is no turntable, so each new pose that you show is a view. Enter ends it, and so does half a minute without one.");
            }
            let news = report
                .activity
                .filter(|activity| report.needs_confirmation || activity.starts_with("waiting"));
            if let Some(news) = news.as_ref().filter(|&news| said != Some((news.clone(), report.views))) {
                output.note(if report.needs_confirmation {
                    format!("{news}, then press Enter.")
                } else {
                    news.clone()
                });
                said = Some((news.clone(), report.views));
            }
            if output.is_cancelled() {
                give(Order::Cancel);
            } else if is_confirming {
                // It is taken only once the move has begun to wait for it.
                is_confirming = !confirm();
                said = said.filter(|_| is_confirming);
                std::thread::sleep(4 * POLL);
            } else if report.needs_confirmation || may_finish {
                match self.lines().try_recv() {
                    Ok(_) if may_finish => give(Order::Finish),
                    Ok(_) => is_confirming = true,
                    Err(error) if error.is_disconnected() && !may_finish => give(Order::Cancel),
                    Err(_) => {}
                }
            }
            std::thread::sleep(POLL);
        }
    }
}
