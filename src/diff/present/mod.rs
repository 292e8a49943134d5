//! A comparison as text, as a pull request comment, or as JSON.

mod json;
mod markdown;
mod summary;
mod text;
mod wording;

pub use self::json::ChangeJson;

/// How to show the feature gates whose defaults an upgrade turns.
#[derive(Clone, Copy, PartialEq)]
pub enum Gates {
    Counted,
    Listed,
}
