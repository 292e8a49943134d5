//! What a run takes from its surroundings. Only the command line looks these up.

use time::Date;

/// How much there is to do.
pub enum Work {
    Steps(usize),
    Bytes(u64),
}

/// Hears how far long work has got.
pub trait Progress: Sync {
    /// Announces work, under a word such as "Packing".
    fn begin(&self, action: &str, work: Work);
    fn advance(&self, amount: usize);
    fn end(&self);
    /// Says why nothing happens for now.
    fn waiting(&self, reason: &str);
    /// Reports a step in a line of its own, for those who watch or read a log.
    fn tell(&self, _news: &str) {}
}

#[derive(Clone, Copy)]
pub struct Ambient<'a> {
    /// Seconds since 1970, for what expires. It never reaches a rendered file.
    pub now: i64,
    /// The day by which a version is past its end of life or not.
    pub today: Date,
    /// Looks up an environment variable.
    pub variable: fn(&str) -> Option<String>,
    pub progress: &'a dyn Progress,
}
