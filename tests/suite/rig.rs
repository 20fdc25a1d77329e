//! Captures on a simulated rig that a test directs, and the truth to hold them against.

use whatsit::camera::{Camera, Replay, Simulated};
use whatsit::capture::{Bench, Job, Report, Request, capture};
use whatsit::formats::recording::write_frame;
use whatsit::frame::Frame;
use whatsit::library::{Pass, Store};
use whatsit::pose::Pose;
use whatsit::sim::{Angle, Model, Scene, catalogue, show};
use whatsit::turntable::{Drive, Kind, Settings};

pub struct Rig {
    pub store: Store,
    pub folder: tempfile::TempDir,
}

/// An object on the platter before a camera.
#[derive(Clone)]
pub struct Setup {
    pub model: Model,
    pub elevation_deg: f32,
    /// Where the object is when the platter is at 0°.
    pub platter_from_model: Pose,
}

impl Setup {
    pub fn new(model: Model, elevation_deg: f32, [x_m, y_m]: [f32; 2], heading_deg: f32) -> Self {
        let platter_from_model =
            Pose::new([x_m, y_m, 0.0].into(), [0.0, 0.0, heading_deg.to_radians()].into());
        Self { model, elevation_deg, platter_from_model }
    }

    pub fn bench(&self) -> Scene {
        show::bench().seen_from(0.8, self.elevation_deg, 0.0).with_lens([400, 360], 570.0)
    }

    fn world_from_model(&self, angle_deg: f32) -> Pose {
        Pose::new([0.0, 0.0, Scene::PLATTER_HEIGHT_M].into(), [0.0, 0.0, angle_deg.to_radians()].into())
            * self.platter_from_model
    }

    pub fn scene(&self, angle_deg: f32) -> Scene {
        self.bench().with_posed(&self.model, self.world_from_model(angle_deg))
    }

    pub fn camera_from_model(&self, angle_deg: f32) -> Pose {
        self.bench().camera_from_world() * self.world_from_model(angle_deg)
    }
}

/// One of the catalogue's.
pub fn object(name: &str) -> Model {
    catalogue::object(name).unwrap()
}

pub fn request(name: &str, views: usize) -> Request {
    Request { views: Some(views), ..Request::new(name.parse().unwrap(), None) }
}

pub fn motor(angle: &Angle, degrees_per_second: f64) -> Drive {
    Drive::new(Kind::Sim, &Settings { degrees_per_second, ..Settings::default() }, None, angle.clone())
        .unwrap()
}

impl Rig {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: Store::open(folder.path().join("data")).unwrap(), folder }
    }

    pub fn run(&self, job: &Job, camera: &mut dyn Camera, drive: Option<&Drive>) -> Report {
        job.end(capture(
            job,
            Bench { store: &self.store, camera, drive, segment: &Default::default() },
            &|| false,
        ));
        job.report()
    }

    /// A step-and-shoot capture of what `scene` shows for each angle of the motor.
    pub fn step(&self, request: Request, scene: impl Fn(f32) -> Scene + Send + 'static) -> Report {
        let angle = Angle::default();
        let drive = motor(&angle, 720.0);
        let mut camera = Simulated::new(move |_| scene(angle.degrees() as f32)).hurried();
        self.run(&Job::new(request).unwrap(), &mut camera, Some(&drive))
    }

    pub fn capture(&self, name: &str, views: usize, setup: &Setup) -> Report {
        let setup = setup.clone();
        self.step(request(name, views), move |angle_deg| setup.scene(angle_deg))
    }

    /// A capture of 18 views, called "it", from a recording of `frames`.
    pub fn replay(&self, frames: impl IntoIterator<Item = Frame>) -> Report {
        let folder = self.folder.path().join("recording");
        for (number, frame) in frames.into_iter().enumerate() {
            write_frame(&folder, &number.to_string(), &frame).unwrap();
        }
        self.run(&Job::new(request("it", 18)).unwrap(), &mut Replay::open(&folder).unwrap(), None)
    }

    pub fn passes(&self, name: &str) -> Vec<Pass> {
        self.store.passes(self.store.find(name).unwrap().id)
    }
}

/// The worst errors, in millimetres at the object and in degrees, among pairs of a found `camera_from_object` and the
/// true `camera_from_model`. The object's frame is free, so the first pair says how it lies in the model's.
pub fn worst_errors(pairs: &[(Pose, Pose)]) -> (f32, f32) {
    let object_from_model = pairs[0].0.inv_mul(&pairs[0].1);
    let errors = pairs.iter().map(|(found, truth)| truth.inv_mul(&(found * object_from_model)));
    errors.fold((0.0, 0.0), |(mm, deg), error| {
        (mm.max(error.translation.vector.norm() * 1000.0), deg.max(error.rotation.angle().to_degrees()))
    })
}
