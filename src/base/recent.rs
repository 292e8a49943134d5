//! Remembers the recent results of a pure function, since one host's files are much like the next one's.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::Hash;
use std::mem;

use foldhash::fast::FixedState;

/// More than the results that one host needs of any function.
const GENERATION: usize = 128;
/// A larger input is worked on each time, which bounds the memory.
const LARGEST_INPUT_BYTES: usize = 16 << 10;

/// Meant for a `thread_local!`, so that it needs no lock.
pub struct Recent<K, V>(RefCell<Generations<K, V>>);

/// When the young generation is full it becomes the old one, and what nobody asked for again is dropped.
struct Generations<K, V> {
    young: HashMap<K, V, FixedState>,
    old: HashMap<K, V, FixedState>,
}

impl<K: Hash + Eq, V: Clone> Recent<K, V> {
    pub const fn new() -> Self {
        Self(RefCell::new(Generations {
            young: HashMap::with_hasher(FixedState::with_seed(0)),
            old: HashMap::with_hasher(FixedState::with_seed(0)),
        }))
    }

    /// Gives the result for an equal input of `bytes` bytes, or else works it out.
    pub fn get_or<Q>(&self, input: &Q, bytes: usize, work: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        let Ok(value) = self.get_or_try(input, bytes, || Ok::<_, Infallible>(work()));
        value
    }

    /// As [`Self::get_or`]. A failure is not remembered.
    pub fn get_or_try<Q, E>(
        &self,
        input: &Q,
        bytes: usize,
        work: impl FnOnce() -> Result<V, E>,
    ) -> Result<V, E>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if bytes > LARGEST_INPUT_BYTES {
            return work();
        }
        if let Some(value) = self.0.borrow().young.get(input) {
            return Ok(value.clone());
        }
        let older = self.0.borrow_mut().old.remove_entry(input);
        let (key, value) = match older {
            Some(entry) => entry,
            None => (input.to_owned(), work()?),
        };
        let Generations { young, old } = &mut *self.0.borrow_mut();
        if young.len() == GENERATION {
            mem::swap(young, old);
            young.clear();
        }
        young.insert(key, value.clone());
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_asked_for_again_and_forgets_the_rest() {
        let recent = Recent::new();
        let mut worked_out = Vec::new();
        let mut double = |number: usize| {
            recent.get_or(&number, 8, || {
                worked_out.push(number);
                number * 2
            })
        };
        for number in 1..=3 * GENERATION {
            assert_eq!((double(0), double(number)), (0, number * 2));
        }
        assert_eq!(double(1), 2);
        assert_eq!(worked_out, Vec::from_iter((0..=3 * GENERATION).chain([1])));
    }

    #[test]
    fn keeps_nothing_of_a_large_input() {
        let recent = Recent::new();
        let ask = |answer| recent.get_or("input", LARGEST_INPUT_BYTES + 1, || answer);
        assert_eq!((ask(1), ask(2)), (1, 2));
    }
}
