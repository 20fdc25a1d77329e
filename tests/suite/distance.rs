//! The methods of the distance paper.
