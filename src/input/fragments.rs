//! Other tools' documents as input. Each fragment in them is a node.

use std::collections::HashMap;
use std::mem;

use super::{Holder, Input, Node};
use crate::component::kubelet::fragment::{self, Found};
use crate::diagnostic::Level;

impl Input<'_> {
    /// Takes other tools' documents out of the nodes' loose files, and adds their fragments.
    pub fn with_fragments(mut self) -> Self {
        let mut found = mem::take(&mut self.documents);
        self.nodes.retain(|_, node| {
            let Holder::Files(files) = &mut node.holder else {
                return true;
            };
            files.retain(|file| {
                let document = file.as_ref().ok().and_then(fragment::read);
                let is_the_nodes = document.is_none();
                found.extend(document);
                is_the_nodes
            });
            !files.is_empty()
        });
        self.add_fragments(found);
        self
    }

    pub(super) fn add_fragments(&mut self, found: Vec<Found>) {
        let mut counts: HashMap<String, usize> = HashMap::new();
        for fragment in fragment::gather(found, &mut self.findings) {
            let namesakes = counts.entry(fragment.label.clone()).or_default();
            *namesakes += 1;
            let mut name = fragment.label.clone();
            if *namesakes > 1 {
                name += &format!("#{namesakes}");
            }
            // A file that was given beside the documents may have any name.
            while self.nodes.contains_key(name.as_str()) {
                name.push('#');
            }
            let version = fragment.own_version().cloned();
            let holder = Holder::Fragment(Box::new(fragment));
            self.nodes.insert(name.into(), Node { holder, version });
        }
        self.is_single = self.nodes.len() == 1;
        self.is_complete &= self
            .findings
            .iter()
            .all(|finding| finding.rule.level != Level::Blocking);
    }

    /// Counts the nodes that are fragments.
    pub fn fragments(&self) -> usize {
        let nodes = self.nodes.values();
        nodes
            .filter(|node| matches!(node.holder, Holder::Fragment(_)))
            .count()
    }
}
