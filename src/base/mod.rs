//! Small things that every other module may use, and that use no other.

pub mod ambient;
pub mod arch;
pub mod atomic;
pub mod digest;
pub mod duration;
pub mod embedding;
pub mod limits;
pub mod lookalike;
pub mod memo;
pub mod names;
pub mod quantity;
pub mod recent;
pub mod secret;
pub mod source;
pub mod suggest;
pub mod text;
