//! What a typed host holds for one key: its value, and the place that set it.

use std::ops::Deref;

use crate::base::source::{Span, Spanned};

/// A key that has no value unless a profile sets it.
pub enum Optional<T> {
    Absent,
    /// A layer set it to `null`, which also cancels a value that would follow from other keys.
    Removed,
    /// It is set, but its value has been refused, and nothing more should be said about it.
    Refused(Span),
    Stated(Spanned<T>),
}

impl<T> Optional<T> {
    pub fn stated(&self) -> Option<&Spanned<T>> {
        match self {
            Self::Stated(stated) => Some(stated),
            _ => None,
        }
    }

    pub fn value(&self) -> Option<&T> {
        self.stated().map(|stated| &stated.value)
    }

    /// Gives the place of the value, even of one that was refused.
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Absent | Self::Removed => None,
            Self::Refused(span) | Self::Stated(Spanned { span, .. }) => Some(span),
        }
    }

    /// Says whether no layer has it, not even as `null`.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Says whether a profile sets it, even to a value that was refused.
    pub fn is_set(&self) -> bool {
        self.span().is_some()
    }
}

impl Optional<String> {
    pub fn text(&self) -> Option<&str> {
        self.value().map(String::as_str)
    }
}

impl<T> Optional<Vec<T>> {
    /// Gives the items of a list or the entries of a map, and none where it is not set.
    pub fn items(&self) -> &[T] {
        self.value().map_or(&[], Vec::as_slice)
    }
}

/// A key that always has a value: the one that a profile sets, or else its default.
pub struct Defaulted<T> {
    pub(super) value: T,
    pub(super) span: Option<Span>,
}

impl<T> Defaulted<T> {
    /// Gives the place of the value, unless it is the default.
    pub fn span(&self) -> Option<&Span> {
        self.span.as_ref()
    }
}

impl Defaulted<bool> {
    /// Gives the place that switches it on, if one does.
    pub fn span_if_on(&self) -> Option<&Span> {
        if self.value { self.span() } else { None }
    }
}

impl<T: Copy> Defaulted<T> {
    pub fn get(&self) -> T {
        self.value
    }
}

impl<T> Deref for Defaulted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A key whose value becomes a field or flag of the kubelet.
pub struct Mapped<S> {
    pub(super) slot: S,
    /// The field's path, or the flag's name with its dashes.
    pub field: &'static str,
}

impl<S> Deref for Mapped<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.slot
    }
}

pub trait Slot {
    /// Says whether the key is left without a value because the one that it was given was refused.
    fn is_refused(&self) -> bool {
        false
    }
}

impl<T> Slot for Optional<T> {
    fn is_refused(&self) -> bool {
        matches!(self, Self::Refused(_))
    }
}

impl<S: Slot> Slot for Mapped<S> {
    fn is_refused(&self) -> bool {
        self.slot.is_refused()
    }
}

impl<T> Slot for Defaulted<T> {}

impl<T> Slot for Spanned<T> {}
