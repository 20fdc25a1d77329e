//! Writes a camera's frames to a recording, without loss.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crossbeam_channel::{Sender, bounded};

use crate::camera::{Blind, Camera};
use crate::formats::{self, recording};
use crate::frame::Frame;
use crate::progress::Progress;

/// Two seconds of frames ride out a slow moment of the disk.
const QUEUE: usize = 60;
/// A recording leaves this much of the disk, which the library may be on too.
const RESERVE_BYTES: u64 = 256 << 20;
const WRITERS: usize = 2;

/// Why a recording could not be made.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The folder has a part of a recording in it, which is never overwritten.
    #[error("{} already holds a recording; name another folder", .0.display())]
    Occupied(PathBuf),
    /// A frame could not be written.
    #[error(transparent)]
    Write(#[from] formats::Error),
    /// The camera has failed, or has long sent nothing.
    #[error("the camera is blind: {0}")]
    Blind(Blind),
    /// A recording has one `camera.json` for all its frames.
    #[error("the camera's size or intrinsics have changed")]
    CameraChanged,
    /// It stops while the library still has room.
    #[error("less than {} MB are free on the disk", RESERVE_BYTES >> 20)]
    DiskFull,
}

/// How far a recording has come.
#[derive(Debug, Default)]
pub struct Tally {
    /// Those that are on disk.
    pub frames: AtomicU64,
    /// Frames that the camera took and that are not in the recording.
    pub dropped: AtomicU64,
}

/// Records until there are `most` frames, or until it is cancelled. After an error, what was written stays.
pub fn record(
    camera: &mut dyn Camera,
    folder: &Path,
    most: Option<u64>,
    tally: &Tally,
    progress: &dyn Progress,
) -> Result<(), RecordError> {
    if ["rgb", "depth", "camera.json"].iter().any(|part| folder.join(part).exists()) {
        return Err(RecordError::Occupied(folder.into()));
    }
    let (queue, frames) = bounded::<(u64, Frame)>(QUEUE);
    std::thread::scope(|scope| {
        let write = |frames: crossbeam_channel::Receiver<(u64, Frame)>| {
            frames.iter().try_for_each(|(number, frame)| {
                recording::write_frame(folder, &format!("{number:06}"), &frame)?;
                tally.frames.fetch_add(1, Ordering::Relaxed);
                progress.advance(1);
                let is_full = rustix::fs::statvfs(folder)
                    .is_ok_and(|disk| disk.f_bavail * disk.f_frsize < RESERVE_BYTES);
                if is_full { Err(RecordError::DiskFull) } else { Ok(()) }
            })
        };
        let writers = [(); WRITERS].map(|()| frames.clone()).map(|frames| scope.spawn(move || write(frames)));
        drop(frames);
        let has_failed = || writers.iter().any(|writer| writer.is_finished());
        let taken =
            take(camera, queue, most.unwrap_or(u64::MAX), tally, &|| progress.is_cancelled() || has_failed());
        writers.into_iter().try_for_each(|writer| writer.join().expect("a writer does not panic")).and(taken)
    })
}

fn take(
    camera: &mut dyn Camera,
    queue: Sender<(u64, Frame)>,
    most: u64,
    tally: &Tally,
    is_over: &dyn Fn() -> bool,
) -> Result<(), RecordError> {
    let (mut count, mut last_frame) = (0, Instant::now());
    let (mut lost_before, mut lens) = (None, None);
    while count < most && !is_over() {
        let Some(frame) = camera.next_frame().map_err(RecordError::Blind)? else {
            super::check_silence(last_frame).map_err(RecordError::Blind)?;
            continue;
        };
        let this_lens = (*frame.intrinsics(), frame.depth().size());
        if *lens.get_or_insert(this_lens) != this_lens {
            return Err(RecordError::CameraChanged);
        }
        let lost = camera.health().frames_lost;
        let mut dropped = lost - lost_before.replace(lost).unwrap_or(lost);
        match queue.try_send((count, frame)) {
            Ok(()) => count += 1,
            Err(_) => dropped += 1,
        }
        tally.dropped.fetch_add(dropped, Ordering::Relaxed);
        last_frame = Instant::now();
    }
    Ok(())
}
