//! What the daemon and a driver say to each other, over the socket that is the driver's standard input.
//!
//! The daemon sends one line of JSON, an [`Order`], and closes the socket to end the driver. The driver sends
//! lines of JSON, each a [`Report`]; after a frame's line come its colour bytes and its little-endian depth.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{DeviceInfo, Settings};
use crate::formats::png::MAX_SIDE_PX;
use whatsit_core::frame::{Frame, Image, Intrinsics};

const LONGEST_LINE: u64 = 1 << 16;

/// What a driver is to open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    /// The config's `[camera]`, without the keys that only the daemon needs.
    pub settings: Settings,
    /// A file to play in place of a device.
    pub file: Option<PathBuf>,
    /// The device froze the last time.
    pub reset_first: bool,
}

/// A camera's own count of its frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    /// The number or the stamp of the colour image, and of the depth image.
    pub numbers: [u64; 2],
    /// How many frames the driver missed just before this one.
    pub lost: u64,
}

/// What a driver tells the daemon.
#[derive(Debug)]
pub enum Report {
    /// It comes before the first frame, and again with each new warning.
    Opened(DeviceInfo),
    /// The next frame, undistorted and aligned.
    Frame(Frame, Counters),
    /// Why the driver is giving up.
    Fault(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Opened(DeviceInfo),
    Frame { size_px: [usize; 2], intrinsics: Intrinsics, counters: Counters },
    Fault(String),
}

fn write_line(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    output.write_all(&line)
}

fn read_line<T: serde::de::DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    match input.take(LONGEST_LINE).read_until(b'\n', &mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(serde_json::from_slice(&line)?),
    }
}

impl Order {
    /// As one line of JSON.
    pub fn write(&self, output: &mut impl Write) -> io::Result<()> {
        write_line(output, self)
    }

    /// The reverse of [`Self::write`].
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        read_line(input)
    }
}

impl Report {
    /// As one line of JSON, which for a frame is followed by its pixels.
    pub fn write(&self, output: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Opened(device) => write_line(output, &Line::Opened(device.clone())),
            Self::Fault(reason) => write_line(output, &Line::Fault(reason.clone())),
            Self::Frame(frame, counters) => {
                write_line(
                    output,
                    &Line::Frame {
                        size_px: frame.depth().size(),
                        intrinsics: *frame.intrinsics(),
                        counters: *counters,
                    },
                )?;
                output.write_all(frame.rgb().pixels().as_flattened())?;
                output.write_all(frame.depth().map(|depth| depth.to_le_bytes()).pixels().as_flattened())
            }
        }
    }

    /// A frame's time is that of its arrival.
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let ([width, height], intrinsics, counters) = match read_line(input)? {
            Line::Opened(device) => return Ok(Self::Opened(device)),
            Line::Fault(reason) => return Ok(Self::Fault(reason)),
            Line::Frame { size_px, intrinsics, counters } => (size_px, intrinsics, counters),
        };
        if ![width, height].iter().all(|side| (1..=MAX_SIDE_PX as usize).contains(side)) {
            return Err(io::Error::other(format!("a frame cannot be {width}×{height}")));
        }
        let (mut rgb, mut depth) = (vec![[0; 3]; width * height], vec![[0; 2]; width * height]);
        input.read_exact(rgb.as_flattened_mut())?;
        input.read_exact(depth.as_flattened_mut())?;
        let depth = Image::new(width, height, depth.into_iter().map(u16::from_le_bytes).collect());
        Ok(Self::Frame(
            Frame::new(Image::new(width, height, rgb), depth, intrinsics).map_err(io::Error::other)?,
            counters,
        ))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(200))]

        #[test]
        fn a_frame_arrives_whole_or_not_at_all(width in 1..9usize, height in 1..9usize, seed: u64, cut: prop::sample::Index) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (rgb, depth) = (Image::from_fn(width, height, |_, _| [rng.u8(..); 3]), Image::from_fn(width, height, |_, _| rng.u16(..)));
            let sent = Frame::new(rgb, depth, crate::formats::washington::INTRINSICS).unwrap();
            let mut bytes = Vec::new();
            Report::Frame(sent.clone(), Counters { numbers: [seed, 2], lost: 3 }).write(&mut bytes).unwrap();
            let Report::Frame(frame, counters) = Report::read(&mut bytes.as_slice()).unwrap() else { panic!("not a frame") };
            prop_assert_eq!((frame.rgb(), frame.depth(), counters.numbers[0]), (sent.rgb(), sent.depth(), seed));
            prop_assert!(Report::read(&mut &bytes[..cut.index(bytes.len())]).is_err());
        }
    }
}
