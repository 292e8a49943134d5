//! A progress bar on standard error, where that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console;
use crate::base::ambient::{Progress, Work};

#[derive(Default)]
pub struct Bar(Mutex<Option<ProgressBar>>);

impl Bar {
    fn current(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Bar {
    fn begin(&self, action: &str, work: Work) {
        let (total, counter) = match work {
            // One step has no progress to show.
            Work::Steps(..2) => return,
            Work::Steps(steps) => (steps as u64, "{pos}/{len}"),
            Work::Bytes(bytes) => (bytes, "{bytes}/{total_bytes}"),
        };
        if !io::stderr().is_terminal() {
            return;
        }
        let style = ProgressStyle::with_template(&format!("{{msg}} [{{bar:30}}] {counter}"))
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar = ProgressBar::new(total)
            .with_style(style)
            .with_message(action.to_owned())
            .with_finish(ProgressFinish::AndClear);
        *self.current() = Some(bar);
    }

    fn advance(&self, amount: usize) {
        if let Some(bar) = &*self.current() {
            bar.inc(amount as u64);
        }
    }

    fn end(&self) {
        self.current().take();
    }

    fn waiting(&self, reason: &str) {
        console::say(reason);
    }

    fn tell(&self, news: &str) {
        match &*self.current() {
            Some(bar) => bar.suspend(|| console::say(news)),
            None => console::say(news),
        }
    }
}
