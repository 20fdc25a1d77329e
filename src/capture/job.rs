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
    /// The turntable or the camera has failed.
    #[error(transparent)]
    Motion(MotionError),
    /// The data folder could not be read or written.
    #[error(transparent)]
    Library(#[from] library::Error),
    /// A frame of the recording could not be read.
    #[error(transparent)]
    Recording(#[from] formats::Error),
    /// What is asked cannot be done, for this reason.
    #[error("{0}")]
    Request(&'static str),
    /// There is not even a first view.
    #[error("there is no view to take: {0}")]
    NoView(LeftOut),
    /// Too many stops in a row gave no view. This is the last one's reason.
    #[error("view after view fails: {0}")]
    Failing(LeftOut),
    /// The picture stayed as it was where a turn would have shown.
    #[error(
        "the platter did not turn; check the motor's power and `whatsit turntable calibrate`. \
         If it did turn, put the object a little off the middle, where that shows"
    )]
    NotTurning,
    /// All views of a pass have to come through one lens.
    #[error("the camera's size or intrinsics have changed")]
    CameraChanged,
    /// What is on the platter is unlike the views that were to be resumed.
    #[error(
        "the unfinished capture of this name shows another object; put that one back, \
         or end that capture: --finish teaches its views and --restart discards them"
    )]
    AnotherObject,
    /// It was ordered to end, or its motor was stopped.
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
    /// It goes on from its views.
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
    /// A name that exists gets another pass.
    pub name: Name,
    /// Left out, an object keeps the one that it has.
    pub category: Option<Name>,
    /// A word for the side that the object rests on.
    pub side: Option<Name>,
    /// For one turn; 36 if it is left out.
    pub views: Option<usize>,
    /// The motor does not stop for the views.
    #[serde(default)]
    pub continuous: bool,
    /// What becomes of an unfinished capture of this name.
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
    /// At work, or waiting for the user.
    Running,
    /// Until it is told to resume.
    Paused,
    /// It has run to its end.
    Done,
    /// It was ended early, and what it had taken stays.
    Cancelled,
    /// Its `reason` says why.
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
    /// Go on after a pause.
    Resume,
    /// Take no views for now, and stop a motor that turns continuously.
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
    /// Of the job, and of the pass if it begins one.
    pub id: Uuid,
    /// The object's.
    pub name: Name,
    /// As it was asked for.
    pub category: Option<Name>,
    /// The user's word for the side that the object rests on.
    pub side: Option<Name>,
    /// Whether it runs, or how it has ended.
    pub state: State,
    /// Why it failed.
    pub reason: Option<String>,
    /// How the object is turned. Null until the capture has begun.
    pub motion: Option<Motion>,
    /// What it is doing or waiting for, in words for the user.
    pub activity: Option<String>,
    /// It goes on once a manual platter's turn is confirmed.
    pub needs_confirmation: bool,
    /// How many it has so far.
    pub views: usize,
    /// For one turn. A capture that is resumed keeps its own number.
    pub views_wanted: usize,
    /// For each view. Until the end they are the motor's or a first estimate.
    pub angles_deg: Vec<Option<f32>>,
    /// The stops or frames that gave no view.
    pub left_out: Vec<Omission>,
    /// In words for the user.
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
    /// The path of a picture of all its masks, once it is taught.
    #[schema(value_type = Option<String>)]
    pub contact_sheet: Option<String>,
}

/// One capture, shared between the thread that runs it and those that watch.
pub struct Job {
    /// What it was made from.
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
