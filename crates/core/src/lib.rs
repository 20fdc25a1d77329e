//! From a frame to a scene: segment, describe, recognise, track.
//!
//! [`perceive::Perceiver::step`] is the whole way for a camera, and [`recognise::classify_frame`] for a frame on its own.
//! All of it is plain functions over plain data. It has no files, no async and no threads but rayon's.

pub mod any_case;
pub mod describe;
pub mod frame;
pub mod mesh;
pub mod methods;
pub mod name;
pub mod perceive;
pub mod pose;
pub mod progress;
pub mod recognise;
pub mod segment;
pub mod simd;
pub mod sparse;
pub mod track;
