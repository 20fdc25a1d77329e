//! A capture as those who start, watch and steer it see it.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{LeftOut, MotionError};
use crate::camera::Blind;
use crate::library::{self, Motion, Omission, Pass, Summary};
use crate::name::Name;
use crate::{formats, turntable};

/// How many views a capture may ask for.
const VIEWS_A_TURN: std::ops::RangeInclusive<usize> = 1..=360;

/// Why a capture could not begin, or ended early.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    #[error(transparent)]
    Motion(MotionError),
    #[error(transparent)]
    Library(#[from] library::Error),
    #[error(transparent)]
    Recording(#[from] formats::Error),
    #[error("{0}")]
    Request(&'static str),
    #[error("there is no view to take: {0}")]
    NoView(LeftOut),
    #[error("view after view fails: {0}")]
    Failing(LeftOut),
    #[error(
        "the platter did not turn; check the motor's power and `whatsit turntable calibrate`. \
         If it did turn, put the object a little off the middle, where that shows"
    )]
    NotTurning,
    #[error("the camera's size or intrinsics have changed")]
    CameraChanged,
    #[error(
        "the unfinished capture of this name shows another object; put that one back, \
         or end that capture: --finish teaches its views and --restart discards them"
    )]
    AnotherObject,
    #[error("cancelled")]
    Cancelled,
}

impl From<MotionError> for CaptureError {
    fn from(error: MotionError) -> Self {
        match error {
            MotionError::Turntable(turntable::Error::Stopped) => Self::Cancelled,
            error => Self::Motion(error),
        }
    }
}

impl From<turntable::Error> for CaptureError {
    fn from(error: turntable::Error) -> Self {
        MotionError::from(error).into()
    }
}

impl From<Blind> for CaptureError {
    fn from(blind: Blind) -> Self {
        MotionError::Blind(blind).into()
    }
}

/// What becomes of an unfinished capture of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unfinished {
    #[default]
    Resume,
    /// It goes to the trash.
    Restart,
    /// Its views are taught, and no more are taken.
    Finish,
}

/// What a user asks to have captured.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = CaptureRequest)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub name: Name,
    pub category: Option<Name>,
    /// A word for the side that the object rests on.
    pub side: Option<Name>,
    /// For one turn; 36 if it is left out.
    pub views: Option<usize>,
    /// The motor does not stop for the views.
    #[serde(default)]
    pub continuous: bool,
    #[serde(default)]
    pub unfinished: Unfinished,
}

impl Request {
    /// With the defaults, resuming an unfinished capture of that name.
    pub fn new(name: Name, category: Option<Name>) -> Self {
        Self { name, category, side: None, views: None, continuous: false, unfinished: Unfinished::Resume }
    }

    pub(super) fn views(&self) -> usize {
        self.views.unwrap_or(36)
    }
}

/// Where a capture stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = JobState)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Paused,
    Done,
    Cancelled,
    Failed,
}

impl State {
    /// Neither running nor paused.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Running | Self::Paused)
    }
}

/// What a running capture is told to do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Resume,
    Pause,
    /// Take no more views, and teach those that there are.
    Finish,
    /// Stop. The views stay, and capturing the name again goes on from them.
    Cancel,
}

/// How far a capture has come.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Capture)]
pub struct Report {
    pub id: Uuid,
    pub name: Name,
    pub category: Option<Name>,
    pub side: Option<Name>,
    pub state: State,
    /// Why it failed.
    pub reason: Option<String>,
    pub motion: Option<Motion>,
    /// What it is doing or waiting for, in words for the user.
    pub activity: Option<String>,
    /// It goes on once a manual platter's turn is confirmed.
    pub needs_confirmation: bool,
    pub views: usize,
    pub views_wanted: usize,
    /// For each view. Until the end they are the motor's or a first estimate.
    pub angles_deg: Vec<Option<f32>>,
    pub left_out: Vec<Omission>,
    pub warnings: Vec<String>,
    /// Of the camera, from the platter's plane.
    pub elevation_deg: Option<f32>,
    /// How many views have a camera pose.
    pub posed: usize,
    /// Whether the poses are in the frame of an earlier pass. Null if there is none with poses.
    pub registered: Option<bool>,
    /// Once it is taught.
    pub object: Option<Summary>,
    /// Those that it is hard to tell from.
    pub lookalikes: Vec<Name>,
    #[schema(value_type = Option<String>)]
    pub contact_sheet: Option<String>,
}

/// One capture, shared between the thread that runs it and those that watch.
pub struct Job {
    pub request: Request,
    report: Mutex<Report>,
    order: Mutex<Order>,
    pass: Mutex<Option<Pass>>,
}

impl Job {
    /// Refuses a request that is out of bounds.
    pub fn new(request: Request) -> Result<Self, CaptureError> {
        if !VIEWS_A_TURN.contains(&request.views()) {
            return Err(CaptureError::Request("views has to be from 1 to 360"));
        }
        let report = Report {
            id: Uuid::new_v4(),
            name: request.name.clone(),
            category: request.category.clone(),
            side: request.side.clone(),
            state: State::Running,
            reason: None,
            motion: None,
            activity: None,
            needs_confirmation: false,
            views: 0,
            views_wanted: request.views(),
            angles_deg: Vec::new(),
            left_out: Vec::new(),
            warnings: Vec::new(),
            elevation_deg: None,
            posed: 0,
            registered: None,
            object: None,
            lookalikes: Vec::new(),
            contact_sheet: None,
        };
        Ok(Self {
            request,
            report: Mutex::new(report),
            order: Mutex::new(Order::Resume),
            pass: Mutex::default(),
        })
    }

    /// Where the job stands now.
    pub fn report(&self) -> Report {
        self.report.lock().clone()
    }

    /// As it was last written.
    pub fn pass(&self) -> Option<Pass> {
        self.pass.lock().clone()
    }

    /// An order to end is not taken back.
    pub fn give(&self, order: Order) {
        let mut current = self.order.lock();
        if matches!(*current, Order::Resume | Order::Pause) {
            *current = order;
        }
    }

    pub(super) fn order(&self) -> Order {
        *self.order.lock()
    }

    /// Changes the report under its lock.
    pub fn update(&self, change: impl FnOnce(&mut Report)) {
        change(&mut self.report.lock());
    }

    pub(super) fn say(&self, activity: impl ToString) {
        self.update(|report| report.activity = Some(activity.to_string()));
    }

    pub(super) fn warn(&self, warning: impl ToString) {
        self.update(|report| report.warnings.push(warning.to_string()));
    }

    pub(super) fn show(&self, pass: &Pass) {
        *self.pass.lock() = Some(pass.clone());
        self.update(|report| {
            (report.views, report.views_wanted) = (pass.shots.len(), pass.views_wanted);
            report.angles_deg = pass.shots.iter().map(|shot| shot.angle_deg).collect();
            report.posed = pass.shots.iter().filter(|shot| shot.camera_from_object.is_some()).count();
            report.left_out.clone_from(&pass.left_out);
            (report.motion, report.elevation_deg) = (Some(pass.motion), Some(pass.elevation_deg));
            report.contact_sheet = Some(pass.sheet_path())
                .filter(|path| path.exists())
                .map(|path| path.to_string_lossy().into());
        });
    }

    /// Records how it has ended.
    pub fn end(&self, outcome: Result<(), CaptureError>) {
        self.update(|report| {
            (report.activity, report.needs_confirmation) = (None, false);
            (report.state, report.reason) = match outcome {
                Ok(()) => (State::Done, None),
                Err(CaptureError::Cancelled) => (State::Cancelled, None),
                Err(error) => (State::Failed, Some(error.to_string())),
            };
        });
    }
}
