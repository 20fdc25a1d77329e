//! The flags that say how sure a name has to be, and which objects can be there.

use clap::Args;

use super::Usage;
use crate::name::Name;
use crate::recognise::{BadNaming, Confidence, Naming};

#[derive(Args, Default, PartialEq)]
pub(super) struct NamingFlags {
    /// Give a name exactly when it is at least this likely to be right, from 0 to 1 [default: the method's own limits]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    min_confidence: Option<Confidence>,
    /// Only these taught objects can be there
    #[arg(long, value_name = "NAME", num_args = 1..)]
    among: Vec<Name>,
}

impl NamingFlags {
    /// What the flags say, and `configured` where they are silent.
    pub fn over(&self, configured: Naming) -> Naming {
        Naming { min_confidence: self.min_confidence, among: self.among.clone() }.or(configured)
    }
}

impl From<BadNaming> for Usage {
    fn from(fault: BadNaming) -> Self {
        Self(fault.to_string())
    }
}
