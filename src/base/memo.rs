//! Remembers every result of work that is too dear to do for each host.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Values by key, each made once even if many threads ask.
pub struct Memo<K, T>(Mutex<HashMap<K, Arc<OnceLock<T>>>>);

impl<K: Eq + Hash, T: Clone> Memo<K, T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> T) -> T {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = Arc::clone(cells.entry(key).or_default());
        // Other keys need not wait while this value is made.
        drop(cells);
        cell.get_or_init(make).clone()
    }
}
