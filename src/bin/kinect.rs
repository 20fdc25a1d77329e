//! The Kinect driver. whatsit starts it; see `whatsit::camera::wire`.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use freenectrs::freenect::{FreenectContext, FreenectDepthFormat, FreenectResolution, FreenectVideoFormat};
use whatsit::camera::DeviceInfo;
use whatsit::camera::driver::{self, Link};
use whatsit::camera::wire::{Counters, Order, Report};
use whatsit::frame::{Frame, Image, Intrinsics};

const SIZE_PX: [usize; 2] = [640, 480];
/// Stamps count at 60 MHz.
const TICKS_A_FRAME: u32 = 2_000_000;
const SILENCE: Duration = Duration::from_secs(5);

fn main() {
    driver::run(stream)
}

fn stream(order: &Order, link: &mut Link) -> Result<()> {
    let settings = &order.settings;
    let context = FreenectContext::init_with_video()?;
    let count = context.num_devices()? as usize;
    ensure!(count > 0, "no Kinect was found");
    ensure!(
        settings.serial.is_some() || settings.index < count,
        "there is no Kinect of index {}; {count} found",
        settings.index
    );
    sdk::want_serial(settings.serial.as_deref())?;
    let device = context
        .open_device(if settings.serial.is_some() { 0 } else { settings.index as u32 })
        .with_context(|| match &settings.serial {
            Some(serial) => format!("the Kinect with the serial {serial} could not be opened"),
            None => "the Kinect could not be opened".into(),
        })?;
    device.set_depth_mode(FreenectResolution::Medium, FreenectDepthFormat::Registered)?;
    device.set_video_mode(FreenectResolution::Medium, FreenectVideoFormat::Rgb)?;
    let (depths, colours) = (device.depth_stream()?, device.video_stream()?);
    context.spawn_process_thread()?;

    let outcome = forward(order, &depths.receiver, &colours.receiver, link);
    // Said before the teardown, which can block for a minute.
    if let Err(error) = &outcome {
        let _ = link.send(&Report::Fault(format!("{error:#}")));
    }
    // The streams must outlive the thread, or its callbacks panic.
    let _ = context.stop_process_thread();
    outcome
}

fn forward(
    order: &Order,
    depths: &Receiver<(&[u16], u32)>,
    colours: &Receiver<(&[u8], u32)>,
    link: &mut Link,
) -> Result<()> {
    let ([width, height], lens) = (SIZE_PX, &order.settings.kinect);
    let intrinsics = Intrinsics {
        fx: lens.focal_px,
        fy: lens.focal_px,
        cx: lens.centre_px[0],
        cy: lens.centre_px[1],
        depth_unit_m: 0.001,
    };
    let mut device =
        DeviceInfo { model: "Kinect".into(), serial: order.settings.serial.clone(), ..DeviceInfo::default() };
    link.send(&Report::Opened(device.clone()))?;
    let (mut depth, mut colour) = (None, None);
    let (mut last_stamp, mut last_arrival) = (None::<u32>, Instant::now());
    for sent in 1.. {
        let ((depth, depth_stamp), (colour, colour_stamp)) = loop {
            // The library overwrites these slices, so only the newest counts and it is copied at once.
            depth = depths.try_iter().last().map(|(pixels, stamp)| (pixels.to_vec(), stamp)).or(depth);
            colour = colours
                .try_iter()
                .last()
                .map(|(bytes, stamp)| (bytes.as_chunks().0.to_vec(), stamp))
                .or(colour);
            match (depth.take(), colour.take()) {
                (Some(newer), Some(older)) if is_later(newer.1, older.1) => depth = Some(newer),
                (Some(older), Some(newer)) if is_later(newer.1, older.1) => colour = Some(newer),
                (Some(depth), Some(colour)) => break (depth, colour),
                waiting => (depth, colour) = waiting,
            }
            // The library's thread dies without a word when the device goes.
            ensure!(
                last_arrival.elapsed() < SILENCE,
                "the Kinect sends no frames; check its cable and its power supply"
            );
            std::thread::sleep(Duration::from_millis(2));
        };
        let gap = last_stamp.replace(depth_stamp).map_or(0, |last| {
            depth_stamp.wrapping_sub(last).saturating_add(TICKS_A_FRAME / 2) / TICKS_A_FRAME
        });
        let counters = Counters {
            numbers: [colour_stamp.into(), depth_stamp.into()],
            lost: if gap < 150 { gap.saturating_sub(1).into() } else { 0 },
        };
        link.send(&Report::Frame(
            Frame::new(Image::new(width, height, colour), Image::new(width, height, depth), intrinsics)?,
            counters,
        ))?;
        last_arrival = Instant::now();
        if sent == driver::FRAMES_BEFORE_LOCK && order.settings.lock_exposure && !sdk::lock_exposure() {
            device.warnings.push("this libfreenect or this Kinect cannot lock the exposure".into());
            link.send(&Report::Opened(device.clone()))?;
        }
    }
    Ok(())
}

/// The two streams run freely, so a pair may be over half a frame apart, but never a whole one. Stamps wrap.
fn is_later(stamp: u32, other: u32) -> bool {
    stamp.wrapping_sub(other).cast_signed() > (TICKS_A_FRAME * 3 / 4).cast_signed()
}

/// What `freenectrs` lacks: opening by serial, and the device's pointer, which locking the exposure needs.
/// `build.rs` has the linker send the crate's call of `freenect_open_device` here.
#[expect(unsafe_code, reason = "libfreenect is a C library")]
mod sdk {
    use std::ffi::{CString, c_char, c_int, c_void};
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicPtr, Ordering};

    static SERIAL: OnceLock<Option<CString>> = OnceLock::new();
    static DEVICE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

    unsafe extern "C" {
        fn __real_freenect_open_device(context: *mut c_void, device: *mut *mut c_void, index: c_int)
        -> c_int;
        fn freenect_open_device_by_camera_serial(
            context: *mut c_void,
            device: *mut *mut c_void,
            serial: *const c_char,
        ) -> c_int;
    }

    pub fn want_serial(serial: Option<&str>) -> Result<(), std::ffi::NulError> {
        let _ = SERIAL.set(serial.map(CString::new).transpose()?);
        Ok(())
    }

    // SAFETY: the name is the linker's for this wrapper, and nothing else defines it.
    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_freenect_open_device(
        context: *mut c_void,
        device: *mut *mut c_void,
        index: c_int,
    ) -> c_int {
        // SAFETY: both functions ask of `context` and `device` just what the wrapped one does, the serial is a
        // C string that lives for ever, and on success `device` has been written.
        unsafe {
            let status = match SERIAL.get().and_then(Option::as_ref) {
                Some(serial) => freenect_open_device_by_camera_serial(context, device, serial.as_ptr()),
                None => __real_freenect_open_device(context, device, index),
            };
            if status >= 0 {
                DEVICE.store(*device, Ordering::SeqCst);
            }
            status
        }
    }

    /// Holds the exposure and the white balance where they are. Call it only while the device is open.
    pub fn lock_exposure() -> bool {
        const AUTO_EXPOSURE: c_int = 1 << 14;
        const AUTO_WHITE_BALANCE: c_int = 1 << 1;
        type SetFlag = unsafe extern "C" fn(*mut c_void, c_int, c_int) -> c_int;
        let device = DEVICE.load(Ordering::SeqCst);
        // SAFETY: the symbol, which fakenect lacks, has this signature in libfreenect.h, and a null pointer is
        // `None`. The device is open, and libusb allows a control transfer beside the event thread.
        unsafe {
            let set_flag = std::mem::transmute::<*mut c_void, Option<SetFlag>>(libc::dlsym(
                libc::RTLD_DEFAULT,
                c"freenect_set_flag".as_ptr(),
            ));
            !device.is_null()
                && set_flag.is_some_and(|set_flag| {
                    [AUTO_EXPOSURE, AUTO_WHITE_BALANCE].into_iter().all(|flag| set_flag(device, flag, 0) >= 0)
                })
        }
    }
}
