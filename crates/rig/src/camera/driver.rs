//! The driver's side of [`super::wire`], and what both drivers need.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::wire::{Order, Report};
use whatsit_core::frame::{Frame, Image, Intrinsics, RgbImage};

/// Once the daemon has let go, the SDK gets this long to close the device. Its teardown can hang.
pub(super) const TEARDOWN: Duration = Duration::from_millis(1500);

/// A driver that is to lock the exposure has done so after this many frames.
pub const FRAMES_BEFORE_LOCK: u64 = 45;

/// A driver's line to the daemon.
pub struct Link(UnixStream);

impl Link {
    /// Fails once the daemon has let go, which is the sign to close the device.
    pub fn send(&mut self, report: &Report) -> io::Result<()> {
        report.write(&mut self.0)
    }
}

/// The whole life of a driver executable. `stream` opens what is ordered and sends frames until something fails.
pub fn run(stream: impl FnOnce(&Order, &mut Link) -> anyhow::Result<()>) -> ! {
    let connect = || -> io::Result<(Order, Link)> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr()?;
        let mut input = BufReader::new(socket.try_clone()?);
        let order = Order::read(&mut input)?;
        // The socket closes however the daemon ends, even by SIGKILL.
        std::thread::spawn(move || {
            let _ = io::copy(&mut input, &mut io::sink());
            std::thread::sleep(TEARDOWN);
            signal_hook::low_level::exit(0);
        });
        Ok((order, Link(socket)))
    };
    let Ok((order, mut link)) = connect()
        .inspect_err(|error| eprintln!("this is a camera driver, which whatsit starts by itself ({error})"))
    else {
        std::process::exit(2)
    };
    if let Err(error) = stream(&order, &mut link) {
        let _ = link.send(&Report::Fault(format!("{error:#}")));
    }
    // Without the exit handlers, in which an SDK may hang.
    signal_hook::low_level::exit(0)
}

/// Takes Brown-Conrady distortion out of frames.
pub struct Undistortion {
    /// For each pixel of the pinhole grid, where it is in the camera's image.
    sources: Image<[f32; 2]>,
}

impl Undistortion {
    /// `None` if the lens needs none. The coefficients are k1, k2, p1, p2 and k3. In librealsense's modified and
    /// inverse models, the tangential terms apply to the point that the radial ones have moved.
    pub fn new(
        camera: &Intrinsics,
        [width, height]: [usize; 2],
        coefficients: [f32; 5],
        is_modified: bool,
    ) -> Option<Self> {
        let [k1, k2, p1, p2, k3] = coefficients;
        let source = |column: usize, row: usize| {
            let ray = camera.backproject(column as f32, row as f32, 1.0);
            let r2 = ray.xy().norm_squared();
            let radial = ray.xy() * (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3)));
            let [x, y] = if is_modified { radial } else { ray.xy() }.into();
            let tangential =
                [2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x), 2.0 * p2 * x * y + p1 * (r2 + 2.0 * y * y)];
            camera.project(&[radial.x + tangential[0], radial.y + tangential[1], 1.0].into())
        };
        (coefficients != [0.0; 5]).then(|| Self { sources: Image::from_fn(width, height, source) })
    }

    /// Depth is taken from the nearest pixel, since a blend of two surfaces lies on neither.
    pub fn apply(&self, frame: &Frame) -> Result<Frame, whatsit_core::frame::Error> {
        let [right, bottom] = frame.depth().size().map(|side| (side - 1) as f32);
        let depth = self.sources.map(|&[x, y]| {
            let is_inside = (-0.5..right + 0.5).contains(&x) && (-0.5..bottom + 0.5).contains(&y);
            if is_inside { frame.depth()[((x + 0.5) as usize, (y + 0.5) as usize)] } else { 0 }
        });
        let rgb = self.sources.map(|&[x, y]| {
            let (x, y) = (x.clamp(0.0, right - 0.001), y.clamp(0.0, bottom - 0.001));
            let (column, row) = (x as usize, y as usize);
            let mix = |first: f32, second: f32, share: f32| first + (second - first) * share;
            let along = |row: usize, channel: usize| {
                mix(
                    frame.rgb()[(column, row)][channel].into(),
                    frame.rgb()[(column + 1, row)][channel].into(),
                    x - column as f32,
                )
            };
            std::array::from_fn(|channel| {
                (mix(along(row, channel), along(row + 1, channel), y - row as f32) + 0.5) as u8
            })
        });
        Frame::new(rgb, depth, *frame.intrinsics())
    }
}

/// Finds the manual exposure that gives the picture that the automatic one gave, which a RealSense does not tell.
pub struct ExposureSearch {
    target: f32,
    exposure: f32,
    frames: u32,
}

impl ExposureSearch {
    /// A new exposure takes a few frames to show.
    const FRAMES_A_ROUND: u32 = 6;
    const ROUNDS: u32 = 8;

    /// `automatic` is a picture from before the switch to `exposure`.
    pub fn new(automatic: &RgbImage, exposure: f32) -> Self {
        Self { target: brightness(automatic), exposure, frames: 0 }
    }

    /// Whether every round has been tried.
    pub fn is_done(&self) -> bool {
        self.frames >= Self::FRAMES_A_ROUND * Self::ROUNDS
    }

    /// Takes the next picture, and now and then returns an exposure to try.
    pub fn step(&mut self, rgb: &RgbImage) -> Option<f32> {
        self.frames += 1;
        (self.frames.is_multiple_of(Self::FRAMES_A_ROUND) && !self.is_done()).then(|| {
            // Pixel values grow about as the square root of the light.
            self.exposure *= (self.target / brightness(rgb)).powf(1.5).clamp(0.25, 4.0);
            self.exposure
        })
    }
}

fn brightness(rgb: &RgbImage) -> f32 {
    let channels = rgb.pixels().as_flattened();
    1.0 + channels.iter().map(|&channel| u64::from(channel)).sum::<u64>() as f32 / channels.len() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undistortion_straightens_what_the_lens_has_bent() {
        let camera = Intrinsics { fx: 100.0, fy: 100.0, cx: 60.0, cy: 40.0, depth_unit_m: 0.001 };
        // The ray (0.5, 0.2) has r² = 0.29, so k1 = −0.2 shows it at (107.1, 58.84) and not at (110, 60).
        let depth = Image::from_fn(120, 80, |x, y| if (x, y) == (107, 59) { 900 } else { 500 });
        let bent =
            Frame::new(Image::from_fn(120, 80, |x, y| [2 * x as u8, 2 * y as u8, 0]), depth, camera).unwrap();
        let straight = Undistortion::new(&camera, [120, 80], [-0.2, 0.0, 0.0, 0.0, 0.0], true)
            .unwrap()
            .apply(&bent)
            .unwrap();
        assert_eq!((straight.depth()[(110, 60)], straight.rgb()[(110, 60)]), (900, [214, 118, 0]));
        assert!(Undistortion::new(&camera, [120, 80], [0.0; 5], true).is_none());
    }

    #[test]
    fn the_search_finds_the_exposure_that_the_camera_had_chosen() {
        for (chosen, gamma) in [(20.0f32, 0.45f32), (156.0, 0.45), (700.0, 1.0)] {
            let picture =
                |exposure: f32| Image::filled(2, 2, [(120.0 * (exposure / chosen).powf(gamma)) as u8; 3]);
            let (mut exposure, mut search) = (156.0, ExposureSearch::new(&picture(chosen), 156.0));
            while !search.is_done() {
                exposure = search.step(&picture(exposure)).unwrap_or(exposure);
            }
            assert!((exposure / chosen - 1.0).abs() < 0.05, "{exposure} for {chosen}");
        }
    }
}
