//! The settings of a kubelet, by their names.

use std::{slice, vec};

use crate::catalog::value::Setting;

/// Fields by their dotted path, in the order of those paths. Objects are flattened; maps and lists are values.
///
/// A host has a few dozen, and its rules look up hundreds. Along a list most comparisons end at the
/// length, while a `BTreeMap` compares bytes at every step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(Vec<(&'static str, Setting)>);

impl Fields {
    pub fn new() -> Self {
        Self::default()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(own, _)| *own == name)
    }

    pub fn get(&self, name: &str) -> Option<&Setting> {
        Some(&self.0[self.position(name)?].1)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Setting> {
        let position = self.position(name)?;
        Some(&mut self.0[position].1)
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// Sets a field, and gives the value that it had.
    pub fn insert(&mut self, name: &'static str, setting: Setting) -> Option<Setting> {
        // Files list their fields in order, so the place is mostly at the end.
        let before = self.0.iter().rposition(|(own, _)| *own <= name);
        match before {
            Some(position) if self.0[position].0 == name => {
                return Some(std::mem::replace(&mut self.0[position].1, setting));
            }
            Some(position) => self.0.insert(position + 1, (name, setting)),
            None => self.0.insert(0, (name, setting)),
        }
        None
    }

    /// Gives a field's value, which is `otherwise` if it had none.
    pub fn get_or_insert(&mut self, name: &'static str, otherwise: Setting) -> &mut Setting {
        let position = self.0.partition_point(|(own, _)| *own < name);
        if self.0.get(position).is_none_or(|(own, _)| *own != name) {
            self.0.insert(position, (name, otherwise));
        }
        &mut self.0[position].1
    }

    pub fn remove(&mut self, name: &str) -> Option<Setting> {
        Some(self.0.remove(self.position(name)?).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&&'static str, &mut Setting) -> bool) {
        self.0.retain_mut(|(name, setting)| keep(name, setting));
    }

    /// Removes the fields that pass a test, and gives them.
    pub fn take_if(&mut self, mut test: impl FnMut(&&'static str, &mut Setting) -> bool) -> Self {
        let taken = self.0.extract_if(.., |(name, setting)| test(name, setting));
        Self(taken.collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = &&'static str> {
        self.0.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl Iterator<Item = &Setting> {
        self.0.iter().map(|(_, setting)| setting)
    }

    pub fn iter(&self) -> slice::Iter<'_, (&'static str, Setting)> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut Setting)> {
        self.0.iter_mut().map(|(name, setting)| (*name, setting))
    }
}

impl<'a> IntoIterator for &'a Fields {
    type Item = &'a (&'static str, Setting);
    type IntoIter = slice::Iter<'a, (&'static str, Setting)>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for Fields {
    type Item = (&'static str, Setting);
    type IntoIter = vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
