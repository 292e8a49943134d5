//! Remembers the last few results of a pure function, since one host's files are much like the next one's.

use std::cell::RefCell;
use std::collections::VecDeque;

/// More than the results that one host needs of any function.
const CAPACITY: usize = 64;

/// Meant for a `thread_local!`, so that it needs no lock and its memory is bounded.
pub struct Recent<K, V>(RefCell<VecDeque<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    /// Gives the result for an equal key, or else works it out. A failure is not remembered.
    pub fn get_or<E>(&self, key: K, work: impl FnOnce(&K) -> Result<V, E>) -> Result<V, E> {
        let value = match self.take(&key) {
            Some(value) => value,
            None => work(&key)?,
        };
        let mut entries = self.0.borrow_mut();
        entries.truncate(CAPACITY - 1);
        entries.push_front((key, value.clone()));
        Ok(value)
    }

    fn take(&self, key: &K) -> Option<V> {
        let mut entries = self.0.borrow_mut();
        let position = entries.iter().position(|(other, _)| other == key)?;
        entries.remove(position).map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_asked_for_again_and_forgets_the_rest() {
        let recent = Recent::new();
        let mut worked_out = Vec::new();
        let mut double = |key: usize| {
            recent.get_or(key, |key| {
                worked_out.push(*key);
                Ok::<_, ()>(key * 2)
            })
        };
        for key in 1..=2 * CAPACITY {
            assert_eq!((double(0), double(key)), (Ok(0), Ok(key * 2)));
        }
        assert_eq!(double(1), Ok(2));
        assert_eq!(worked_out, Vec::from_iter((0..=2 * CAPACITY).chain([1])));
    }
}
