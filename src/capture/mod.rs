//! Gets clean views of one object out of whole frames.

mod pick;

pub use pick::{Contenders, LeftOut, pick};
