//! Teach objects to an RGB-D camera and recognise them live.
//!
//! ```
//! use std::sync::Arc;
//!
//! use whatsit::library::{Library, Store};
//! use whatsit::methods::Fused;
//! use whatsit::pipeline::classify_frame;
//! use whatsit::segment::Segmenter;
//! use whatsit::sim::{Scene, catalogue};
//!
//! # let folder = tempfile::tempdir()?;
//! let mug = catalogue::object("blue mug").unwrap();
//! let frame_at = |degrees: u64| Scene::table().with(&mug, [0.0; 3], degrees as f32).shoot(degrees).frame;
//!
//! let mut segmenter = Segmenter::default();
//! let frames = (0..360).step_by(20).map(frame_at);
//! let views: Vec<_> = frames.flat_map(|frame| segmenter.segment(&frame).views(&frame)).collect();
//! let store = Store::open(folder.path())?;
//! store.teach(&"blue mug".parse()?, None, &views)?;
//!
//! let library = Library::load(&store, Arc::new(Fused::new(None)), &())?;
//! let answer = classify_frame(&frame_at(10), &segmenter, &library);
//! assert_eq!(answer.objects[0].identity.name, Some("blue mug".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod capture;
#[doc(hidden)]
pub mod cli;
pub mod config;
pub mod dataset;
pub mod fleet;
mod hangup;
pub mod history;
pub mod http;
pub mod library;
pub mod pipeline;
pub mod secret;

use whatsit_core::any_case;
pub use whatsit_core::{
    describe, frame, mesh, methods, name, perceive, pose, progress, recognise, segment, simd, sparse, track,
};
pub use whatsit_eval as eval;
use whatsit_rig::durable;
pub use whatsit_rig::{camera, devices, drawing, formats, model, sim, turntable};
