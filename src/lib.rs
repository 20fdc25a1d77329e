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

mod any_case;
pub mod camera;
pub mod capture;
#[doc(hidden)]
pub mod cli;
pub mod config;
pub mod dataset;
pub mod describe;
pub mod devices;
mod durable;
pub mod eval;
pub mod fleet;
pub mod formats;
pub mod frame;
mod hangup;
pub mod history;
pub mod http;
pub mod library;
pub mod mesh;
pub mod methods;
pub mod model;
pub mod name;
pub mod pipeline;
pub mod pose;
pub mod progress;
pub mod secret;
pub mod segment;
pub mod sim;
pub mod simd;
pub mod sparse;
pub mod track;
pub mod turntable;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
