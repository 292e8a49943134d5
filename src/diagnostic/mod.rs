//! Findings: what is wrong with an input, where, and what to do about it.

mod finding;
mod judge;
pub mod machine;
mod report;
mod rule;
pub mod sarif;
pub mod text;
pub mod waiver;

pub use self::finding::{Finding, Severity};
pub use self::report::Report;
pub(crate) use self::rule::rules;
pub use self::rule::{Level, Rule, Tag};
pub use crate::base::text::{counted, quoted, some_of};
